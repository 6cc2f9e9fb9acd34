"""Labels, conditions, numbers and scope."""

import statistics
import unicodedata
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, validate
from tests.engines.test_engines import POLICY, people
from tests.support import comparable


def run(columns, groups="g", decision="d", data=None, check="disparate_impact"):
    frame = pd.DataFrame({name: pd.Series(values, dtype=object) for name, values in columns.items()})
    frame = frame.assign(**{name: value for name, value in (("g", "A"), ("d", 1)) if name not in frame})
    return validate(frame, {"data": data or {}, "groups": groups, "decision": decision, "checks": [check]})


def figures(result, key="total"):
    return {row["group"]: row[key] for row in result.checks[0].tables[0].groups if row["total"]}


def test_spellings_merge_under_the_commonest_with_a_note():
    decomposed = unicodedata.normalize("NFD", "Métis")
    result = run({"g": ["Métis", decomposed, "MÉTIS", "a\u00a0b", " a b\0", 1, 1.0, "01", "1.0"]})
    assert figures(result) == {"1": 4, "a b": 2, "Métis": 3}
    assert "Column 'g': merged 'MÉTIS' into 'Métis'." in result.notes


def test_usual_spellings_of_unknown():
    unknown = [None, "", " ", float("nan"), "N/A", "?", "Decline to State", "I don\u2019t wish to answer"]
    result = run({"g": [*unknown, "Race Not Available", "Information not provided by applicant"]})
    assert figures(result) == {"(unknown)": 10}


def test_a_value_named_in_labels_is_never_unknown():
    groups = {"g": {"column": "g", "labels": {"declined": "No answer given", "m": "Male"}, "unknown": ["x"]}}
    assert figures(run({"g": ["Declined", "M", "male", "X"]}, groups)) == {
        "Male": 2,
        "No answer given": 1,
        "(unknown)": 1,
    }


def test_unknown_in_any_part_is_unknown_in_the_intersection():
    check = {"disparate_impact": {"groups": "g_by_h"}}
    result = run({"g": ["A", "A", None], "h": ["x", "?", "x"]}, ["g", "h", ["g", "h"]], check=check)
    assert figures(result) == {"A / x": 1, "(unknown)": 2}


def test_bins_take_unknown_spellings_and_refuse_other_text():
    groups = {"age": {"column": "g", "bins": [40]}}
    assert figures(run({"g": [39.9, "40", "declined"]}, groups)) == {
        "under 40": 1,
        "40 and over": 1,
        "(unknown)": 1,
    }
    with pytest.raises(DataError, match="text instead of a number in 1 row: '40-49'"):
        run({"g": [39, "40-49"]}, groups)


def test_yes_and_no_spellings():
    values = ["Yes", "TRUE", "Y", "1.0", " 1", "no", "False", "n", "0.0"]
    for decision in ("d", {"column": "d", "one_of": "yes"}, {"column": "d", "none_of": [False]}):
        assert figures(run({"d": values}, decision=decision), "selected") == {"A": 5}


@pytest.mark.parametrize(
    ("bounds", "selected"),
    [
        ({"at_least": 2}, 3),
        ({"above": 2}, 2),
        ({"at_most": 2}, 2),
        ({"below": 2}, 1),
        ({"above": 1, "at_most": 3}, 2),
    ],
)
def test_bounds(bounds, selected):
    result = run({"d": [1, 2, 3, 4]}, decision={"column": "d", **bounds})
    assert figures(result, "selected") == {"A": selected}


def test_a_mistyped_none_of_cannot_select_everyone():
    with pytest.raises(DataError, match=r"would count everyone as selected. Did you mean 'rejected'"):
        run({"d": ["hired", "rejected"]}, decision={"column": "d", "none_of": "rejectd"})


def test_na_is_not_a_favourable_outcome():
    with pytest.raises(DataError, match=r"missing .* in 1 row"):
        run({"d": ["hired", "rejected", "NA"]}, decision={"column": "d", "none_of": "rejected"})


def test_in_where_a_missing_value_meets_only_none_of():
    for test, judged in (({"none_of": 2}, 2), ({"one_of": 1}, 1), ({"at_most": 5}, 2)):
        assert run({"w": [1, 2, None]}, data={"where": {"column": "w", **test}}).accounting.judged == judged
    with pytest.raises(DataError, match="filters out the last of the 3 rows"):
        run({"w": [1, 2, None]}, data={"where": {"column": "w", "one_of": 9}})


def test_rows_out_of_scope_cannot_raise_errors():
    data = {"id": "id", "where": {"column": "w", "none_of": "duplicate"}}
    result = run(
        {"id": [1, 1], "w": [None, "duplicate"], "d": [1, "oops"]},
        decision={"column": "d", "above": 0},
        data=data,
    )
    assert result.accounting.filtered_out == 1


@pytest.mark.parametrize(
    ("values", "cutoff", "data"),
    [
        (["0,6", "0,59"], 0.6, {}),
        (["60%", "59.9 %"], 0.6, {}),
        (["60%", "59%"], 60, {"percent": "points"}),
        (["$1,200.00", "1,199"], 1200, {}),
        (["1 200", "999"], 1200, {}),
        (["1,200", "999"], 1200, {"decimal": "."}),
        (["1,200", "1"], 1.2, {"decimal": ","}),
        (["1.200", "999"], 1200, {"decimal": ","}),
    ],
)
def test_numbers_as_people_write_them(values, cutoff, data):
    result = run({"g": ["A", "B"], "d": values}, decision={"column": "d", "at_least": cutoff}, data=data)
    assert figures(result, "selected") == {"A": 1, "B": 0}


def test_a_number_style_that_first_shows_late_in_the_file():
    result = run({"d": ["1"] * 3000 + ["1.200", "999,5"]}, decision={"column": "d", "at_least": 1000})
    assert figures(result, "selected") == {"A": 1}


@pytest.mark.parametrize(
    ("values", "key"),
    [(["1,200", "999"], "`decimal"), (["60%", "10%"], "`percent"), (["0,5", "0.5"], "`decimal")],
)
def test_ambiguous_numbers_name_the_key_that_settles_them(values, key):
    with pytest.raises(DataError, match=key):
        run({"d": values}, decision={"column": "d", "at_most": 40})


@pytest.mark.parametrize("seed", range(12))
def test_the_median_is_exact(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([1, 2, 7, 5000, 30001]))
    values = [
        np.sort(rng.lognormal(0, 9, size)),
        1e12 + rng.normal(size=size),
        rng.integers(0, 3, size).astype(float),
        np.append(rng.normal(size=size + 4), [np.inf, -np.inf, np.inf]),
    ][seed % 4]
    policy = {"groups": "g", "decision": {"column": "d", "above": "median"}, "checks": ["disparate_impact"]}
    result = validate(pd.DataFrame({"g": "A", "d": values}), policy)
    assert result.cutoffs[0].value == statistics.median(values)
    assert figures(result, "selected") == {"A": (values > statistics.median(values)).sum()}


def test_a_total_row_is_never_a_group_or_a_rejection():
    with pytest.raises(DataError, match="looks like a spreadsheet's total"):
        run({"g": ["A", "B", "Total"]})
    with pytest.raises(DataError, match="looks like a spreadsheet's total"):
        run({"d": ["hired", "TOTAL"]}, decision={"column": "d", "one_of": "hired"})


@pytest.mark.parametrize(
    ("every", "names"), [("week", ["2026-W53", "2027-W01"]), ("month", ["2026-12", "2027-01"])]
)
def test_dates_split_by_period(every, names):
    check = {"disparate_impact": {"by": {"column": "on", "every": every}}}
    result = run({"on": ["2026-12-31", "2027-01-03T10:00", "2027-01-04"]}, check=check)
    assert [table.segment["on"] for table in result.checks[0].counted_tables] == names
    with pytest.raises(DataError, match="date_format"):
        run({"on": ["01/02/2027"]}, check=check)


@pytest.mark.parametrize("seed", range(4))
def test_order_spelling_and_aggregation_change_nothing(seed):
    rng = np.random.default_rng(seed)
    frame = people().drop(columns="id").assign(score=lambda rows: rows.score.round(1), day="2026-01-01")
    policy = {**POLICY, "data": {"where": POLICY["data"]["where"]}}
    result = validate(frame, policy)
    assert comparable(validate(frame.sample(frac=1, random_state=seed), policy)) == comparable(result)

    sex = frame['the "sex".1']
    respelled = frame.assign(**{sex.name: sex.mask(rng.random(len(sex)) < 0.2, "\u00a0" + sex.str.upper())})
    aggregated = frame.value_counts(dropna=False).reset_index(name="n")
    for other in (
        validate(respelled, policy),
        validate(aggregated, {**policy, "data": {**policy["data"], "count": "n"}}),
    ):
        assert (other.checks, other.fingerprint) == (result.checks, result.fingerprint)
    for check in result.checks:
        read, *parts = astuple(check.accounting)
        assert read == sum(parts) == len(frame)
        assert (
            check.accounting.judged in {sum(row["total"] for row in t.groups) for t in check.tables}
            or check.settings["by"]
        )


def test_labels_that_differ_only_in_punctuation_are_pointed_out():
    [note] = run({"g": ["Non-binary", "nonbinary"]}).notes
    assert "'Non-binary' and 'nonbinary' are counted apart" in note
