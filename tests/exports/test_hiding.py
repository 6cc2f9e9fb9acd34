"""A reader who has only the export, and knows how its tables relate, tries to work out the hidden counts."""

import io
import re
from collections import namedtuple
from functools import cache
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.stats import fisher_exact

from fairness_checks import ReportError, validate
from fairness_checks.exports.ll144 import ll144_tables
from fairness_checks.exports.model_card import model_card
from fairness_checks.exports.spreadsheets import tables_csv, tables_xlsx
from tests.support import judge_counts

N = 8
VALUES = {
    "sex": ["F", "M", "?"],
    "race": ["A", "B", "C / D", "?"],
    "job": ["x", "y"],
    "fate": ["screened out", "left", "turned down", "hired"],
}
KINDS = pd.DataFrame(product(*VALUES.values()), columns=list(VALUES))
STAGES = [
    {"name": "screen", "column": "fate", "none_of": "screened out"},
    {"name": "offer", "column": "fate", "one_of": "hired", "withdrawn": "left"},
]
# The fates that a stage counts, and those that it selects.
FATES = {
    "screen": (VALUES["fate"], VALUES["fate"][1:]),
    "offer": (["turned down", "hired"], ["hired"]),
    "end_to_end": (["screened out", "turned down", "hired"], ["hired"]),
}
CHECKS = {
    "margins": ["disparate_impact", "min_group_count", "unknown_bucket"],
    "segments": ["disparate_impact", {"disparate_impact": {"by": "job", "reference": "overall"}}],
    "funnel": ["funnel", {"min_group_count": {"by": "job", "groups": "race"}}],
    "screen": ["disparate_impact", {"funnel": {"by": "job", "groups": ["sex", "race"]}}],
}
Place = namedtuple("Place", "attribute unknown group segment stage")
CASES = list(product(CHECKS, range(2)))


@cache
def case(layout, seed):
    random = np.random.default_rng(seed)
    mean = KINDS.sex.map({"F": 1, "M": 1.3, "?": 0.3}) * KINDS.race.map(
        {"A": 60, "B": 25, "C / D": 1.5, "?": 12}
    )
    people = random.poisson(mean * np.where(KINDS.fate == "left", 0.3, 1))
    policy = {
        "data": {"count": "n"},
        "groups": {"sex": "sex", "race": "race", "both": ["sex", "race"]},
        "stages": STAGES,
        "checks": CHECKS[layout],
    }
    if layout == "screen":
        policy["decision"] = {"column": "fate", "none_of": "screened out"}
    return people, validate(KINDS.assign(n=people), policy)


@cache
def published(layout, seed):
    return read(tables_csv(case(layout, seed)[1], N))


def read(text):
    return pd.read_csv(io.StringIO(text))


@cache
def members(line, layout):
    """The kinds of people in a line's total and in its selected count."""
    parts = ["sex", "race"] if line.attribute == "both" else [line.attribute]
    unknown = (KINDS[parts] == "?").any(axis=1)
    mask = unknown if line.unknown else KINDS[parts].agg(" / ".join, axis=1) == line.group
    if isinstance(line.segment, str):
        mask &= "job = " + KINDS.job == line.segment
    stage = line.stage if isinstance(line.stage, str) else "screen" if layout == "screen" else "end_to_end"
    return [(mask & KINDS.fate.isin(fates)).to_numpy(float) for fates in FATES[stage]]


def exposed(table, people, layout):
    """The small counts that the table, with every grand total, proves to be small."""
    known, secrets = [], []
    for line in table.itertuples():
        total, selected = members(Place(*(getattr(line, key) for key in Place._fields)), layout)
        for vector, value in ((total, line.total), (selected, line.selected)):
            if not np.isnan(value):
                assert vector @ people == value
                known.append(vector)
        if line.total != 0:
            secrets += [total] if line.type == "min_group_count" else [total, selected, total - selected]
    known += [(KINDS.fate == fate).to_numpy(float) for fate in VALUES["fate"] if fate != "left"]
    # Counts that no table lists, but that are the difference of two that do.
    for sex, race, fate in product(*(VALUES[key] for key in ("sex", "race", "fate"))):
        cell = ((KINDS.sex == sex) & (KINDS.race == race) & (KINDS.fate == fate)).to_numpy(float)
        secrets += [cell] if cell @ people else []
    # Nobody is in a group that the tables leave out.
    absent = KINDS.assign(n=people).groupby(["sex", "race"]).n.transform("sum") == 0
    absent &= (KINDS.sex != "?") & (KINDS.race != "?")
    bounds = [(0, 0 if none else 10_000) for none in absent]
    known = np.unique(known, axis=0)
    small = np.unique([secret for secret in secrets if secret @ people < N], axis=0)
    assert len(small)
    return [s for s in small if -linprog(-s, A_eq=known, b_eq=known @ people, bounds=bounds).fun < N - 1e-6]


@pytest.mark.parametrize(("layout", "seed"), CASES)
def test_no_small_count_can_be_shown_to_be_small(layout, seed):
    people, result = case(layout, seed)
    table = published(layout, seed)
    assert not exposed(table, people, layout)
    assert set(table.check) == {check.name for check in result.checks}
    assert table.total.notna().mean() > 0.3


def test_the_same_reader_sees_through_hiding_only_the_small_lines():
    people, result = case("margins", 0)
    table = read(tables_csv(result))
    small = (table.total < N) | (table.selected < N) | (table.total - table.selected < N)
    table.loc[small, ["total", "selected"]] = np.nan
    assert exposed(table, people, "margins")


@pytest.mark.parametrize(("layout", "seed"), CASES)
def test_every_other_figure_follows_from_the_counts_that_are_shown(layout, seed):
    table = published(layout, seed)
    for _, lines in table.groupby(["check", "attribute", "stage", "segment"], dropna=False):
        for line in lines[lines.rate.notna()].itertuples():
            assert line.rate == pytest.approx(line.selected / line.total)
        pair = ["ratio", "interval_low", "interval_high", "p_value", "standard_deviations", "shortfall"]
        for line in lines[lines[pair].notna().any(axis=1)].itertuples():
            versus = lines[~lines.unknown if line.reference == "overall" else lines.group == line.reference]
            y, m = versus.selected.sum(skipna=False), versus.total.sum(skipna=False)
            assert line.ratio == pytest.approx(line.rate / (y / m))
            if line.reference != "overall" and not np.isnan(line.p_value):
                counts = [[line.selected, line.total - line.selected], [y, m - y]]
                assert line.p_value == pytest.approx(fisher_exact(counts).pvalue)
        if lines.total.isna().any():
            whole = lines.filter(["share", "cumulative_ratio", "worst_case_ratio", "tipping_point"])
            assert whole.isna().all(axis=None)


def hidden_groups(counts, below=10):
    table = read(tables_csv(judge_counts(counts), below))
    return set(table[table.selected.isna()].group)


@pytest.mark.parametrize("small", [(2, 5), (0, 60), (60, 60), (3, 60), (57, 60), (1, 1)])
def test_one_small_line_takes_the_next_smallest_with_it(small):
    assert hidden_groups({"A": (500, 1000), "B": (100, 200), "C": small, "D": (300, 700)}) == {"B", "C"}


def test_two_tiny_lines_do_not_cover_for_each_other():
    assert hidden_groups({"A": (500, 1000), "B": (100, 200), "C": (0, 1), "D": (0, 1)}) == {"B", "C", "D"}


def test_nothing_is_hidden_when_nothing_is_small():
    result = judge_counts({"A": (10, 20), "B": (100, 200)})
    shown, plain = read(tables_csv(result, 10)), read(tables_csv(result))
    pd.testing.assert_frame_equal(shown.drop(columns="hidden"), plain.drop(columns=["status", "adjusted_p"]))


def test_a_batch_that_is_small_all_over_shows_nothing():
    assert hidden_groups({"A": (1, 2), "B": (0, 3)}) == {"A", "B"}


def test_counts_of_warehouse_size():
    assert hidden_groups({"A": (5 * 10**9, 10**10), "B": (10**9, 3 * 10**9), "C": (1, 9)}) == {"B", "C"}


def test_a_group_that_nobody_passed_is_still_listed_at_the_next_stage():
    rows = [
        ("A", "hired", 90),
        ("A", "turned down", 80),
        ("A", "screened out", 70),
        ("B", "screened out", 40),
    ]
    policy = {"data": {"count": "n"}, "groups": "g", "stages": STAGES, "checks": "funnel"}
    table = read(tables_csv(validate(pd.DataFrame(rows, columns=["g", "fate", "n"]), policy), 5))
    [line] = table[(table.stage == "offer") & (table.group == "B")].itertuples()
    assert np.isnan(line.total)


def test_no_export_repeats_a_hidden_count_in_words_or_totals():
    rows = [("F", "A", 1, 3011), ("F", "A", 0, 2017), ("M", "A", 1, 4021), ("M", "A", 0, 1033)]
    rows += [("F", "B", 1, 137), ("F", "B", 0, 743), ("M", "B", 1, 2203), ("M", "B", 0, 1409)]
    policy = {
        "data": {"count": "n"},
        "groups": {"sex": "sex", "race": "race", "both": ["sex", "race"]},
        "decision": "hired",
        "checks": ["disparate_impact", {"min_group_count": {"min_count": 1000}}, "unknown_bucket"],
    }
    result = validate(pd.DataFrame(rows, columns=["sex", "race", "hired", "n"]), policy)

    def texts(below):
        book = openpyxl.load_workbook(io.BytesIO(tables_xlsx(result, below)))
        cells = " ".join(str(value) for sheet in book for row in sheet.values for value in row)
        return [cells, *(export(result, below) for export in (tables_csv, model_card, ll144_tables))]

    secret = re.compile(rf"(?<![\w.])(137|14,?574|{result.fingerprint})\b")
    assert all(secret.search(text) for text in texts(None))
    assert not any(secret.search(text.replace(result.created_at, "")) for text in texts(200))


def test_a_second_reading_of_one_column_is_withheld():
    frame = pd.DataFrame({"age": [30] * 100 + [40] + [50] * 100, "hired": [0, 1] * 100 + [1]})
    policy = {
        "groups": {"forty": {"column": "age", "bins": 40}, "more": {"column": "age", "bins": 41}},
        "decision": "hired",
        "checks": [{"disparate_impact": {"groups": name, "name": name}} for name in ("forty", "more")],
    }
    table = read(tables_csv(validate(frame, policy), 5)).set_index("check")
    assert table.loc["forty"].total.tolist() == [100, 101, 0]
    assert table.loc["more"].hidden == "all"


def test_a_funnel_that_the_decision_is_no_stage_of_is_withheld():
    policy = {
        "data": {"count": "n"},
        "groups": "sex",
        "stages": STAGES,
        "decision": {"column": "fate", "one_of": "hired"},
        "checks": ["disparate_impact", "funnel"],
    }
    card = model_card(validate(KINDS.assign(n=20), policy), 5)
    assert "withheld" in card.split("### funnel")[1]
    assert "sex (offer)" not in card


def test_a_group_whose_only_member_left():
    rows = [(g, fate, 30) for g in "AB" for fate in VALUES["fate"]] + [("C", "left", 1)]
    frame = pd.DataFrame(rows, columns=["g", "fate", "n"]).assign(job="x")
    checks = ["funnel", {"min_group_count": {"by": "job"}}]
    table = read(
        tables_csv(
            validate(frame, {"data": {"count": "n"}, "groups": "g", "stages": STAGES, "checks": checks}), 5
        )
    )
    assert table[table.group == "C"].total.isna().tolist() == [True] * 3


def test_ratios_within_strata_are_hidden():
    policy = {
        "data": {"count": "n"},
        "groups": "sex",
        "decision": {"column": "fate", "one_of": "hired"},
        "checks": {"disparate_impact": {"within": "job"}},
    }
    table = read(tables_csv(validate(KINDS.assign(n=20), policy), 5))
    assert table.selected.tolist() == [160] * 3
    assert table[["ratio", "p_value", "compared"]].isna().all(axis=None)


def test_a_result_too_finely_divided_is_refused():
    frame = pd.DataFrame(product(range(60), range(60), [0, 1]), columns=["g", "job", "hired"])
    policy = {"groups": "g", "decision": "hired", "checks": {"disparate_impact": {"by": "job"}}}
    with pytest.raises(ReportError, match="too finely divided"):
        tables_csv(validate(frame, policy), 5)
