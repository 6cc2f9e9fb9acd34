"""Synthetic batches for the safety tests."""

import pandas as pd

from fairness_checks import validate


def table(columns, *lines):
    """One row for each person, from lines of values that end in a number of people."""
    rows = [values for *values, people in lines for _ in range(people)]
    return pd.DataFrame(rows, columns=columns.split())


def judge(rows, check="disparate_impact", groups="g", decision="d", **more):
    checks = check if isinstance(check, list) else [check]
    return validate(rows, {"groups": groups, "decision": decision, "checks": checks, **more})


def counts(result, at=0):
    return {
        row["group"]: (row["selected"], row["total"])
        for row in result.checks[0].tables[at].groups
        if row["total"]
    }


def flags(result):
    return [
        (found.code, found.status, found.group)
        for status in ("fail", "warn")
        for found in result.findings(status)
    ]


FAIR = [("A", 1, 40), ("A", 0, 60), ("B", 1, 40), ("B", 0, 60)]
