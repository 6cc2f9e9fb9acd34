"""The applicant-tracking example's counts, worked out again in pandas."""

import pandas as pd
import pytest

from fairness_checks import validate
from tests.support import ROOT

DECLINED = "Decline To Self Identify"
STEPS = {"Phone Screen": 1, "Interview": 2, "Offer": 3, "Offer Declined": 3, "Hired": 3}


@pytest.fixture(scope="module")
def applications():
    events = pd.read_csv(ROOT / "configs/data/ats_export.csv")
    events["reached"] = events["Stage"].map(STEPS).fillna(0)
    events["withdrew"] = events["Stage"] == "Candidate Withdrew"
    each = events.groupby(["Candidate ID", "Job Req ID"])
    found = each.first().assign(reached=each["reached"].max(), withdrew=each["withdrew"].any())

    born, applied = (
        pd.to_datetime(found[name], format="%m/%d/%Y") for name in ("Date of Birth", "Date Applied")
    )
    is_older = born + pd.DateOffset(years=40) <= applied
    race = found["Race"].mask(found["Race"].str.contains(";", na=False), "Two or More Races")
    groups = {
        "sex": found["Gender"],
        "race": race.mask(found["Hispanic/Latino"] == "Yes", "Hispanic or Latino"),
        "age": is_older.map({True: "40 and over", False: "under 40"}).where(born.notna()),
    }
    return found.assign(
        **{name: labels.mask(labels == DECLINED).fillna("(unknown)") for name, labels in groups.items()}
    )


@pytest.fixture(scope="module")
def tables():
    funnel = validate(None, ROOT / "configs/ats_export.yml").checks[0]
    return {(table.attribute, table.stage): table.groups for table in funnel.tables}


@pytest.mark.parametrize("attribute", ["sex", "race", "age"])
@pytest.mark.parametrize(
    ("stage", "start", "end"),
    [("Phone Screen", 0, 1), ("Interview", 1, 2), ("Offer", 2, 3), ("end_to_end", 0, 3)],
)
def test_the_funnels_counts(applications, tables, attribute, stage, start, end):
    passed = applications["reached"] >= end
    judged = (applications["reached"] >= start) & (passed | ~applications["withdrew"])
    counts = passed[judged].groupby(applications[attribute]).agg(["sum", "size"])
    found = {row["group"]: [row["selected"], row["total"]] for row in tables[attribute, stage]}
    assert found == counts.T.to_dict("list")
