"""Each form of data, against the ordinary policy on the same file."""

from benchmarks.data import dataset
from benchmarks.timing import POLICY, gate, heading, row, times

TOTALS = {"data": {"count": "applicants"}}
AGE = {"column": "born", "age_at": "applied", "bins": [40]}
MONTHS = {"checks": [{"disparate_impact": {"by": {"column": "applied", "every": "month"}}}]}


def _race(**attribute: object) -> dict:
    return {"groups": POLICY["groups"] | {"race": attribute}}


FORMS = {
    "`decision: {count}`": ("totals", TOTALS | {"decision": {"count": "offered"}}),
    "`decision: {rate}`": ("totals", TOTALS | {"decision": {"rate": "rate"}}),
    "two stages of counts": (
        "totals",
        TOTALS
        | {"decision": None, "stages": [{"count": "screened"}, {"count": "offered"}], "checks": ["funnel"]},
    ),
    "`separator`": ("answers", _race(column="races", separator=";")),
    "`override`": ("answers", _race(column="race", override={"column": "hispanic", "label": "Hispanic"})),
    "`columns`": ("answers", _race(columns={"Asian": "asian", "Black": "black", "White": "white"})),
    "`withdrawn`": (
        "answers",
        {"decision": {"column": "status", "one_of": "Selected", "withdrawn": "Withdrew"}},
    ),
    "`present`": ("dates", {"decision": {"column": "hired_on", "present": True}}),
    "`age_at`": ("dates", _race(**AGE)),
    "`age_at`, dates as 4/19/2026": ("written_dates", _race(**AGE)),
    "`every`, dates as 4/19/2026": ("written_dates", MONTHS),
    "`id` of two columns": ("events", {"data": {"id": ["id", "event"]}}),
    "`keep: furthest`": ("events", {"data": {"id": "id", "keep": "furthest"}}),
}


def every_form() -> None:
    heading("Forms of data", "Form", "CSV", "Parquet")
    ordinary = {}
    for name, (shape, changes) in FORMS.items():
        paths = [dataset(shape, 10_000_000, suffix) for suffix in ("csv", "parquet")]
        ordinary |= {path: gate(path, budget=3) for path in paths if path not in ordinary}
        row(name, *(times(gate(path, POLICY | changes, budget=3), ordinary[path]) for path in paths))
