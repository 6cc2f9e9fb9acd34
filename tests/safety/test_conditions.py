"""Lists, ranges and filters that do not fit the data."""

from dataclasses import astuple

import pandas as pd
import pyarrow.parquet as pq
import pytest

from fairness_checks import DataError, PolicyError, load_policy, validate
from fairness_checks.reports.page import render_page
from fairness_checks.reports.terminal import terminal_text
from tests.safety.batches import FAIR, counts, judge, table


def statuses(*values):
    return table("g d", *((group, value, 40) for group in "AB" for value in values))


@pytest.mark.parametrize(
    ("listed", "found"),
    [
        ("declind", "declined"),
        ("hierd", "hired"),
        ("Dalas", "Dallas"),
        ("no-show", "No Show"),
        ("withdrawn", "withdrew"),
        ("reject", "rejection"),
        ("pass", "passed"),
        ("ofer acepted", "offer accepted"),
        ("levle 2", "level 2"),
        ("Montreal", "Montréal"),
    ],
)
@pytest.mark.parametrize("option", ["one_of", "none_of", "withdrawn", "where"])
def test_a_near_spelling_is_an_error(option, listed, found):
    stage, data = {"column": "d", "one_of": ["up"]}, {}
    if option == "where":
        data = {"where": {"column": "d", "one_of": ["up", "down", listed]}}
    elif option == "none_of":
        stage = {"column": "d", "none_of": ["down", listed]}
    else:
        stage[option] = [*stage.get(option, ()), listed]
    with pytest.raises(DataError, match=f"is '{listed}', but it holds '{found}' in 80 rows"):
        judge(statuses("up", "down", found), decision=None, stages=[stage], data=data)


@pytest.mark.parametrize(
    ("listed", "found"),
    [
        ("2", "3"),
        ("-1", "1"),
        ("1.5", "15"),
        ("grade 1", "grade 2"),
        ("site A", "site B"),
        ("tier II", "tier III"),
        ("NY", "NJ"),
        ("selected", "rejected"),
        ("inactive", "active"),
        ("ineligible", "eligible"),
        ("offer accepted", "offer declined"),
    ],
)
def test_a_value_that_is_only_absent_is_not(listed, found):
    result = judge(statuses("up", found), decision={"column": "d", "one_of": ["up", listed]})
    assert (result.status, result.notes) == ("pass", [f"No row of column 'd' is '{listed}'."])


def test_a_listed_value_that_occurs_only_out_of_scope_is_no_typo():
    frame = table(
        "g d site", *((g, d, "x", 40) for g in "AB" for d in ("hired", "fired")), ("A", "fixed", "y", 1)
    )
    decision = {"column": "d", "one_of": ["hired", "fixed"]}
    assert judge(frame, decision=decision, data={"where": {"column": "site", "one_of": "x"}}).status == "pass"


def test_a_rejection_that_is_mistyped_in_some_rows_is_no_selection():
    frame = table(
        "g d",
        ("A", "up", 200),
        *((g, "rejected", 200) for g in "AB"),
        ("B", "up", 100),
        ("B", "rejcted", 100),
    )
    with pytest.raises(DataError, match="Beside 'rejected', column 'd' holds 'rejcted' in 100 rows"):
        judge(frame, decision={"column": "d", "none_of": "rejected"})
    settled = judge(frame, decision={"column": "d", "none_of": ["rejected", "rejcted"]})
    assert counts(settled) == {"A": (200, 400), "B": (100, 400)}


def test_steps_that_look_alike_are_no_typo():
    ladder = {"column": "d", "order": ["screen", ["screened", "no_show", "no show"], "hired"]}
    assert judge(statuses("screen", "hired"), "funnel", decision=None, stages=ladder).status == "pass"


def test_a_closed_list_settles_a_near_spelling_in_an_outcome_or_a_filter():
    both = {"column": "d", "one_of": ["up", "hired"], "none_of": ["fired"]}
    assert counts(judge(statuses("up", "fired"), decision=both)) == {"A": (40, 80), "B": (40, 80)}
    assert judge(statuses("up", "fired", None), decision=both, data={"where": both}).accounting.judged == 80


def test_a_closed_list_leaves_blanks_to_missing():
    closed = {"column": "d", "one_of": "up", "none_of": "down", "missing": "exclude"}
    assert judge(statuses("up", "down", None), decision=closed).accounting.excluded == 80


@pytest.mark.parametrize(
    ("decision", "cause"),
    [
        ({"one_of": "yes", "none_of": "true"}, "'true' is under `one_of` too"),
        ({"range": [0, 1]}, "goes with a cutoff"),
        ({"at_least": 60, "range": [0, 1]}, "outside `range`"),
        ({"at_least": 60, "range": [100, 0]}, "the lowest and the highest"),
    ],
)
def test_a_condition_that_contradicts_itself(decision, cause):
    with pytest.raises(PolicyError, match=cause):
        load_policy({"groups": "g", "decision": {"column": "d", **decision}, "checks": "disparate_impact"})


def test_the_result_says_how_each_value_was_classed(on_engine):
    frame = table(
        "g d", ("A", "Hired", 7), ("B", "hired ", 2), ("B", "on hold", 6), ("A", None, 3), ("A", "left", 1)
    )
    stage = {"column": "d", "name": "screen", "one_of": "hired", "withdrawn": "left", "missing": "exclude"}
    result = judge(on_engine(frame), decision=None, stages=[stage])
    assert [astuple(value) for value in result.outcomes] == [
        ("screen", "d", "Hired", 9, "favorable"),
        ("screen", "d", "on hold", 6, "unfavorable"),
        ("screen", "d", "left", 1, "withdrawn"),
        ("screen", "d", "(blank)", 3, "missing"),
    ]
    for report in (terminal_text(result), render_page(result)):
        assert "favourable Hired (9); unfavourable on hold (6); withdrawn left (1)" in report


@pytest.mark.parametrize("outside", [-1, 100.5])
@pytest.mark.parametrize("check", ["disparate_impact", "score_gap", "threshold_sweep"])
def test_a_number_outside_its_range(check, outside):
    decision = {"column": "d", "at_least": 60, "range": [0, 100]}
    assert judge(statuses(0, 100), check, decision=decision).status == "pass"
    with pytest.raises(DataError, match=r"outside its `range: \[0, 100\]` in 80 rows"):
        judge(statuses(0, 100, outside), check, decision=decision)


def test_a_score_check_takes_a_range_of_its_own_at_the_scores_precision():
    check = {"score_gap": {"score": "d", "range": [0.1, 0.3]}}
    assert judge(statuses(0.1, 0.3).astype({"d": "float32"}), check, decision=None).status == "pass"
    with pytest.raises(DataError, match="outside its `range"):
        judge(statuses(0.1, 0.31), check, decision=None)


def test_a_withdrawn_code_or_a_filtered_row_may_be_outside_the_range():
    stage = {"column": "d", "at_least": 60, "range": [0, 100]}
    frame = statuses(0, 100, 999)
    assert judge(frame, decision=None, stages=[stage | {"withdrawn": 999}]).accounting.withdrawn == 80
    assert judge(frame, decision=stage, data={"where": {"column": "d", "below": 999}}).status == "pass"


def test_a_cutoff_on_another_scale():
    frame, fraction = statuses(0, 41, 82), {"column": "d", "at_most": 0.6}
    for policy in ({"decision": fraction}, {"decision": "g", "data": {"where": fraction}}):
        with pytest.raises(DataError, match=r"over 5, but its cutoff is 0\.6.*`range: "):
            judge(frame, **policy)
    assert judge(frame, decision=fraction | {"range": [0, 100]}).status == "pass"
    assert judge(statuses(0, 82), decision=fraction).status == "pass"


def test_the_result_shows_what_where_removed_from_each_group():
    kept = [(*line[:2], "x", line[2]) for line in FAIR]
    removed = [
        ("b", 1, "y", 30),
        ("C", 0, "y", 8),
        (None, 0, "y", 2),
        ("Ann Lee", 0, "y", 1),
        ("NA", 0, "y", 5),
    ]
    result = judge(table("g d site", *kept, *removed), data={"where": {"column": "site", "one_of": "x"}})
    assert [astuple(group)[1:] for group in result.filtered] == [
        ("A", 0, 100),
        ("B", 30, 130),
        ("C", 8, 8),
        ("NA", 5, 5),
        ("(unknown)", 3, 3),
    ]
    for report in (terminal_text(result), render_page(result)):
        assert "B 30 of 130, A 0 of 100" in report


@pytest.mark.parametrize("bad", ["n/a", "-5", "1,5", "1e30"])
def test_a_bad_count_out_of_scope_has_no_say(bad):
    rows = [("A", 1, "x", "1,000"), ("A", 0, "x", "50"), ("B", 1, "x", "1,000"), ("B", 1, "y", bad)]
    frame = pd.DataFrame(rows, columns=["g", "d", "site", "n"])
    result = judge(frame, data={"count": "n", "where": {"column": "site", "one_of": "x"}})
    assert (counts(result), result.rows) == ({"A": (1000, 1050), "B": (1000, 1000)}, 2050)


def test_a_repeated_header_must_hold_the_same_values(tmp_path):
    (path := tmp_path / "data.csv").write_text("g,d,note,note,d\n" + "A,1,x,y,1\nB,0,x,y,0\n" * 2000)
    assert counts(judge(path)) == {"A": (2000, 2000), "B": (0, 2000)}
    path.write_text(path.read_text() + "B,0,x,y,\n")
    with pytest.raises(DataError, match="2 columns named 'd', and their values differ"):
        judge(path)


def joined(tmp_path, people, **options):
    pd.DataFrame({"id": range(10_000), "d": [0, 1] * 5000}).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "people.csv").write_bytes(people)
    attributes = {"path": str(tmp_path / "people.csv"), "key": "id", **options}
    return validate(
        tmp_path / "data.csv",
        {"data": {"attributes": attributes}, "groups": "g", "decision": "d", "checks": "disparate_impact"},
    )


def demographics(rows):
    return b"id,g\n" + b"".join(b"%d,%c\n" % (key, b"AB"[key // 2 % 2]) for key in range(rows))


def test_at_most_half_of_the_rows_may_be_unmatched(tmp_path):
    assert joined(tmp_path, demographics(5000)).status == "pass"
    with pytest.raises(DataError, match=r"match 5,001 of 10,000 rows.*`max_unmatched"):
        joined(tmp_path, demographics(4999))
    assert joined(tmp_path, demographics(4999), max_unmatched="60%").accounting.judged == 10_000


def test_damage_in_a_column_of_the_demographics_is_blamed_on_them(tmp_path):
    path = tmp_path / "people.parquet"
    pd.DataFrame({"id": range(4000), "g": ["A", "B"] * 2000}).to_parquet(path, row_group_size=3000)
    start = pq.ParquetFile(path).metadata.row_group(1).column(1).dictionary_page_offset
    content = path.read_bytes()
    path.write_bytes(content[:start] + b"\xff" * 16 + content[start + 16 :])
    pd.DataFrame({"id": range(4000), "d": 1}).to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(DataError, match=r"people\.parquet could not be read"):
        judge(tmp_path / "data.csv", data={"attributes": {"path": str(path), "key": "id"}})


def test_a_bad_byte_in_the_demographics_is_blamed_on_them(tmp_path):
    with pytest.raises(DataError, match=r"people\.csv is not UTF-8"):
        joined(tmp_path, demographics(400_000) + b"400000,Pe\xf1a\n")
