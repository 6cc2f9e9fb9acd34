"""A batch whose counts can be worked out by hand, for the tests of Arrow sources and lakehouse tables."""

import datetime as dt
from collections import Counter
from decimal import Decimal

import pyarrow as pa

from fairness_checks import validate

POLICY = {"groups": ["sex"], "decision": "hired", "checks": ["disparate_impact"]}


def people(start=0, stop=400):
    """Women have the even ids. One in five of them is hired, and three in five of the men."""
    ids = range(start, stop)
    return pa.table(
        {
            "id": ids,
            "sex": ["M" if at % 2 else "F" for at in ids],
            "hired": [int(at % 5 < (3 if at % 2 else 1)) for at in ids],
        }
    )


def judged(rows, **data):
    return validate(rows, POLICY | {"data": data})


def counts(result):
    """Each group's hires and people, as the gate has them."""
    lines = result.checks[0].tables[0].groups
    return {line["group"]: (line["selected"], line["total"]) for line in lines if line["total"]}


def by_hand(table, without=()):
    """The same, of the rows whose id is not in `without`."""
    rows = [row for row in table.to_pylist() if row["id"] not in without]
    totals = Counter(row["sex"] for row in rows)
    hires = Counter(row["sex"] for row in rows if row["hired"])
    return {sex: (hires[sex], total) for sex, total in totals.items()}


def varied(rows=3000):
    """A column of each kind, with gaps, and people who appear twice."""
    every = range(rows)
    return pa.table(
        {
            "id": [at % 2500 for at in every],
            "Sex at.birth": [["F", "M", "F", "M", None][at % 5] for at in every],
            "age": [None if at % 50 == 0 else 20 + at % 45 for at in every],
            "score": [float("nan") if at % 97 == 0 else at * 37 % 100 / 100 for at in every],
            "pay": [Decimal(at % 9) / 4 for at in every],
            "open": [at % 11 > 0 for at in every],
            "seen": [dt.datetime(2026, 1, 1, tzinfo=dt.UTC) + dt.timedelta(hours=at) for at in every],
            "unread": [[at] for at in every],
        }
    )


# It takes several scans: for the ids, for the median, and for the counts.
VARIED_POLICY = {
    "data": {
        "id": "id",
        "latest_by": "seen",
        "where": [{"column": "open", "one_of": [True]}, {"column": "pay", "at_least": 0.25}],
    },
    "groups": {"sex": "Sex at.birth", "age": {"column": "age", "bins": [40]}},
    "decision": {"column": "score", "above": "median", "missing": "exclude"},
    "checks": ["disparate_impact", "min_group_count", "unknown_bucket"],
}
