"""Ids of several columns, and `keep: furthest`."""

import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, PolicyError
from tests.safety.batches import counts, flags, judge, table

KEEP = {"id": "who", "keep": "furthest"}
STEPS = ["applied", "screened", "interviewed", "hired"]
LADDER = {"column": "stage", "order": [["applied", "rejected"], *STEPS[1:]], "withdrawn": "withdrew"}


def log():
    """A row for each event, in no order. Only some of a person's rows give their group."""
    draw, rows = np.random.default_rng(5), []
    for who, job in np.ndindex(150, 2):
        group = ["Female", "Male", None][who % 3]
        reached = STEPS[: draw.integers(1, 5)]
        events = [*reached, *draw.choice(["rejected", "withdrew"], draw.integers(2), p=[0.8, 0.2])]
        for at, stage in enumerate(events):
            spelled = draw.choice([group and group[0], "Declined", None]) if at else group
            rows.append((who, job, spelled, stage, "test" if draw.random() < 0.1 and at else "real"))
    return pd.DataFrame(rows, columns=["who", "job", "g", "stage", "kind"]).sample(frac=1, random_state=1)


@pytest.mark.parametrize("person", [["who"], ["who", "job"]], ids=str)
def test_a_log_of_events_is_what_pandas_makes_of_it(on_engine, person):
    rows = log()
    real = rows[rows.kind == "real"]
    real = real.assign(
        step=real.stage.map(dict(zip(STEPS, range(4), strict=True))), left=real.stage == "withdrew"
    )
    people = real.groupby(person).agg(step=("step", "max"), left=("left", "any")).reset_index()
    data = {"id": person, "keep": "furthest", "where": {"column": "kind", "none_of": "test"}}
    groups = {"g": {"column": "g", "labels": {"F": "Female", "M": "Male"}}}
    result = judge(on_engine(rows), "funnel", groups, decision=None, stages=LADDER, data=data)
    for step in 1, 2, 3:
        judged = people[(people.step >= step) | ((people.step == step - 1) & ~people.left)]
        passed = (judged.step >= step).groupby(judged.who % 3).agg(["sum", "size"])
        at = [each.stage for each in result.checks[0].tables].index(STEPS[step])
        assert list(counts(result, at).values()) == list(passed.itertuples(index=False, name=None))
    seen = result.accounting
    assert (seen.read, seen.filtered_out, seen.superseded) == (
        len(rows),
        len(rows) - len(real),
        len(real) - len(people),
    )
    assert seen.judged + seen.withdrawn == len(people)
    assert sum(each.rows for each in result.filtered) == seen.filtered_out


def test_the_best_score_counts_in_its_segment(on_engine):
    rows = pd.DataFrame(
        {
            "who": [1, 1, 2, 2, 3, 3, 4, 4],
            "g": list("AAAABBBB"),
            "site": "north",
            "score": ["0.9", "0.1", "", "0.2", "0.7", "left", "left", "0.1"],
        }
    )
    decision = {"column": "score", "at_least": 0.5, "withdrawn": "left"}
    result = judge(on_engine(rows), {"disparate_impact": {"by": "site"}}, decision=decision, data=KEEP)
    assert (counts(result), result.accounting.withdrawn) == ({"A": (1, 2), "B": (1, 1)}, 1)


def test_a_key_of_two_columns(on_engine):
    rows = pd.DataFrame(
        {"who": [1, 1, 2, 2], "job": ["x", "y", None, "x"], "g": list("AABB"), "d": [1, 0, 1, 0]}
    )
    data = {"id": ["who", "job"]}
    assert counts(judge(on_engine(rows), data=data)) == {"A": (1, 2), "B": (1, 2)}
    with pytest.raises(DataError, match="'who', 'job' is repeated in 2 rows"):
        judge(on_engine(rows.iloc[[0, 0, 1, 2, 2, 3]]), data=data)
    later = pd.concat([rows.assign(at=1), rows.assign(at=2, d=[0, 0, 1, 1])])
    assert counts(judge(on_engine(later), data=data | {"latest_by": "at"})) == {"A": (0, 2), "B": (2, 2)}


def twice(**changed):
    rows = table("g d", ("A", 1, 10), ("A", 0, 30), ("B", 1, 20), ("B", 0, 20))
    rows = rows.assign(who=range(80), site="north", pay=np.arange(80) % 7, repaid=np.arange(80) % 2)
    return pd.concat([rows, rows.assign(**{"d": 0} | changed)])


def test_a_repeated_id_offers_three_remedies():
    with pytest.raises(
        DataError, match=r"`id: \[who, requisition\]`.*`keep: furthest`.*`latest_by.*turned down"
    ):
        judge(twice(), data={"id": "who"})


@pytest.mark.parametrize(
    "check",
    [{"score_gap": {"score": "pay"}}, "equalized_odds", "min_group_count", {"proxies": {"features": "pay"}}],
    ids=str,
)
def test_other_checks_see_each_person_once(check):
    merged = judge(twice(repaid=None), [check, "disparate_impact"], data=KEEP, label="repaid")
    plain = judge(twice()[:80], [check, "disparate_impact"], label="repaid")
    assert [each.tables for each in merged.checks] == [each.tables for each in plain.checks]


@pytest.mark.parametrize(
    ("changed", "check", "says"),
    [
        ({"g": "A"}, "disparate_impact", "'g' differs between rows for 40 ids"),
        ({"site": "south"}, {"disparate_impact": {"by": "site"}}, "'site' differs between rows"),
        ({"pay": 3}, {"score_gap": {"score": "pay"}}, "'pay' differs between rows"),
        ({"repaid": 1}, "equalized_odds", "'repaid' differs between rows for 40 ids"),
        ({"who": None}, "disparate_impact", "is blank in some rows"),
        ({"d": 7}, "disparate_impact", "must hold yes/no"),
    ],
)
def test_rows_that_cannot_be_merged(changed, check, says):
    with pytest.raises(DataError, match=says):
        judge(twice(**changed), check, data=KEEP, label="repaid")


def test_a_column_may_both_filter_and_divide():
    rows = pd.concat([twice(), twice(site="south", d=1)[80:]])
    data = KEEP | {"where": {"column": "site", "one_of": "north"}}
    result = judge(rows, {"disparate_impact": {"by": "site"}}, data=data)
    assert counts(result) == {"A": (10, 40), "B": (20, 40)}


def test_blanks_that_are_filtered_unevenly_still_warn():
    rows = table("g d", ("A", 1, 50), ("A", 0, 50), ("A", None, 100), ("B", 1, 50), ("B", 0, 50))
    rows = rows.assign(who=range(300))
    result = judge(
        pd.concat([rows, rows[:100]]), data=KEEP | {"where": {"column": "d", "present": True, "one_of": 0}}
    )
    assert ("uneven_loss", "warn", "A") in flags(result)


@pytest.mark.parametrize(
    ("data", "decision", "says"),
    [
        ({"keep": "furthest"}, "d", "needs `id`"),
        (KEEP | {"latest_by": "pay"}, "d", "not both"),
        (KEEP, {"column": "pay", "above": "median"}, "median of people"),
    ],
)
def test_policies_that_cannot_be_right(data, decision, says):
    with pytest.raises(PolicyError, match=says):
        judge(twice(), decision=decision, data=data)
