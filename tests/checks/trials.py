"""Many simulated batches judged in one run, a segment each."""

import numpy as np
import pandas as pd

from fairness_checks import load_policy


def trials_policy(policy, check, trials, **options):
    """Each segment gets the usual 0.05. Alpha is split over them, after a ratio check's half for them together."""
    halves = 2 if check in ("disparate_impact", "threshold_sweep") else 1
    loaded = load_policy({**policy, "checks": [{check: {"by": "trial", **options}}]})
    return loaded.model_copy(
        update={"checks": (loaded.checks[0].model_copy(update={"alpha": 0.05 * trials * halves}),)}
    )


def trials_frame(selected, total, axes=("trial", "g")):
    """Arrays of counts as an aggregated table, with a column for each axis."""
    selected, total = np.broadcast_arrays(selected, total)
    keys = {
        name: np.tile(index.ravel(), 2) for name, index in zip(axes, np.indices(total.shape), strict=True)
    }
    counts = np.concatenate([selected.ravel(), (total - selected).ravel()])
    return pd.DataFrame({**keys, "hired": np.repeat([1, 0], total.size), "n": counts})


def share_flagged(result, code=None):
    """The share of trials that fail or have no evidence, or else that have a finding with this code."""
    flagged = {}
    for table in result.checks[0].counted_tables:
        if code:
            found = any(finding.code == code for finding in table.findings)
        else:
            found = table.status == "fail" or any(
                f.code == "no_evidence" and not f.group for f in table.findings
            )
        flagged[table.segment["trial"]] = found or flagged.get(table.segment["trial"], False)
    return np.mean(list(flagged.values()))
