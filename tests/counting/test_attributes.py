"""Groups from several answers, from a column each, and with an override."""

import pandas as pd
import pytest

from fairness_checks import DataError, PolicyError, validate
from tests.safety.batches import counts, judge

HISPANIC = {"column": "hispanic", "label": "Hispanic"}


def sizes(values, place=lambda frame: frame, data=None, **attribute):
    rows = pd.DataFrame(values).assign(d=1)
    result = judge(place(rows.loc[rows.index.repeat(10)]), groups={"race": attribute}, data=data or {})
    return {group: total // 10 for group, (_, total) in counts(result).items()}


def test_several_answers(on_engine):
    race = [
        "White",
        "Asian; White",
        "white;ASIAN",
        "White;",
        "White;Declined",
        "Chinese;Asian",
        ";",
        None,
        "Two or more",
    ]
    found = sizes({"race": race}, on_engine, column="race", separator=";", labels={"Chinese": "Asian"})
    assert found == {"Asian": 1, "Two or more": 3, "White": 3, "(unknown)": 2}


def test_a_label_that_holds_the_separator_is_kept_whole_if_named():
    race = {"race": ["Black, not Hispanic", "Asian,White"]}
    found = sizes(
        race, column="race", separator=",", labels={"Black, not Hispanic": "Black"}, multiple="Several"
    )
    assert found == {"Black": 1, "Several": 1}


def test_a_doubtful_answer_does_not_make_two():
    with pytest.raises(DataError, match="'NA' in 10 rows, which could be a group"):
        sizes({"race": ["White;NA", "Asian"]}, column="race", separator=";")


def test_a_column_for_each_group(on_engine):
    boxes = {
        "a": [1, 0, 0, 1, 0, None],
        "b": ["", "X", "", "", "Black", None],
        "c": [False, False, False, True, True, False],
        "no": [0, 0, 1, 0, 0, 0],
    }
    columns = {"Asian": "a", "Black": "b", "Chinese": "c", "Declined": "no"}
    found = sizes(boxes, on_engine, columns=columns, labels={"Chinese": "Asian"})
    assert found == {"Asian": 2, "Black": 1, "Two or more": 1, "(unknown)": 2}


def test_a_box_that_is_neither_yes_nor_no():
    with pytest.raises(DataError, match="'a' must say yes or no to 'Asian'"):
        sizes({"a": [1, 2], "b": [0, 1]}, columns={"Asian": "a", "Black": "b"})


def test_an_override(on_engine):
    rows = {
        "race": ["White", "White", None, "Black", "Asian", "hispanic", "White"],
        "hispanic": ["No", "Yes", "Yes", "Declined", "Yes", "No", None],
    }
    found = sizes(rows, on_engine, column="race", override=HISPANIC)
    assert found == {"Black": 1, "Hispanic": 4, "White": 2}


def test_one_of_several_answers_meets_an_override():
    rows = {"race": ["White; Latino", "Latino", "White;Asian", "White"]}
    override = {"column": "race", "one_of": "Latino", "label": "Hispanic"}
    found = sizes(rows, column="race", separator=";", override=override)
    assert found == {"Hispanic": 2, "Two or more": 1, "White": 1}


def test_no_answer_does_not_meet_an_override():
    rows = {"race": "White", "hispanic": ["Not Hispanic", "Cuban", "Declined", None]}
    assert sizes(rows, column="race", override=HISPANIC | {"none_of": "Not Hispanic"}) == {
        "Hispanic": 1,
        "White": 3,
    }


@pytest.mark.parametrize(
    ("override", "says"), [({}, "must hold yes/no"), ({"one_of": "Latina"}, "Correct the spelling")]
)
def test_an_override_that_fits_no_row(override, says):
    with pytest.raises(DataError, match=says):
        sizes({"race": "White", "hispanic": ["Latino", "Other"]}, column="race", override=HISPANIC | override)


def test_every_form_may_be_held_apart(tmp_path):
    people = {"who": [1, 2, 3], "a": [1, 0, 0], "b": [0, 1, 1], "hispanic": [0, 0, 1]}
    pd.DataFrame(people | {"born": ["1 Jan 1980", "1 Jan 1990", "1 Jan 1990"]}).to_csv(
        tmp_path / "people.csv"
    )
    groups = {
        "race": {"columns": {"Asian": "a", "Black": "b"}, "override": HISPANIC},
        "age": {"column": "born", "age_at": "applied", "bins": 40},
    }
    data = {
        "attributes": {"path": str(tmp_path / "people.csv"), "key": "who"},
        "id": "who",
        "keep": "furthest",
    }
    rows = pd.DataFrame({"who": [1, 2, 3, 3], "applied": "2026-05-01", "d": [1, 0, 0, 1]})
    result = validate(rows, {"data": data, "groups": groups, "decision": "d", "checks": ["disparate_impact"]})
    assert counts(result) == {"Asian": (1, 1), "Black": (0, 1), "Hispanic": (1, 1)}
    assert counts(result, 1) == {"under 40": (1, 2), "40 and over": (1, 1)}


@pytest.mark.parametrize(
    ("attribute", "says"),
    [
        ({"column": "a", "columns": {"Asian": "a"}}, "takes the place of"),
        ({"column": "a", "multiple": "Several"}, "goes with"),
        ({"column": "a", "separator": ";", "bins": 1}, "not both"),
        ({"column": "a", "override": {"column": "a", "above": "median", "label": "High"}}, "median"),
    ],
)
def test_policies_that_cannot_be_right(attribute, says):
    with pytest.raises(PolicyError, match=says):
        sizes({"a": [1]}, **attribute)
