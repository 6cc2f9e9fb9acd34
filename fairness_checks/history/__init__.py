"""Earlier runs, for the checks that look back."""
