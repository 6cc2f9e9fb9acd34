"""From counts to verdicts: what the checks have in common."""
