"""Real files, read as they are, against their published counts."""

import pytest

from fairness_checks import validate

ADULT_COLUMNS = [f"c{number}" for number in range(1, 16)]
CASES = {
    "ricci.csv": (
        {"groups": "Race", "decision": {"column": "Combine", "at_least": 70}},
        {"W": (41, 68), "B": (9, 27), "H": (6, 23)},
        "H",
    ),
    "berkeley.csv": (
        {
            "data": {"count": "Freq"},
            "groups": "Gender",
            "decision": {"column": "Admit", "one_of": "Admitted"},
        },
        {"Female": (557, 1835), "Male": (1198, 2691)},
        "Female",
    ),
    "hmda_louisiana_2017.csv": (
        {
            "data": {"where": {"column": "action_taken", "one_of": [1, 2, 3]}},
            "groups": "applicant_race_name_1",
            "decision": {"column": "action_taken", "one_of": [1, 2]},
        },
        {
            "White": (3914, 4487),
            "Black or African American": (783, 1077),
            "Asian": (69, 76),
            "American Indian or Alaska Native": (28, 45),
            "Native Hawaiian or Other Pacific Islander": (8, 10),
            "(unknown)": (508, 626),
        },
        "American Indian or Alaska Native",
    ),
    "compas.csv": (
        {"groups": "race", "decision": {"column": "score_text", "one_of": "Low"}},
        {"African-American": (1522, 3696), "Caucasian": (1600, 2454)},
        "African-American",
    ),
    "adult.data": (
        {
            "data": {"columns": ADULT_COLUMNS},
            "groups": "c10",
            "decision": {"column": "c15", "one_of": ">50K"},
        },
        {"Female": (1179, 10771), "Male": (6662, 21790)},
        "Female",
    ),
}


def counts(table):
    return {row["group"]: (row["selected"], row["total"]) for row in table.groups if row["total"]}


@pytest.mark.parametrize("name", CASES)
def test_known_answers(public_data, name):
    policy, expected, behind = CASES[name]
    result = validate(public_data / name, {**policy, "checks": ["disparate_impact"]})
    assert counts(result.checks[0].tables[0]).items() >= expected.items()
    assert result.status == "fail"
    assert behind in {finding.group for finding in result.findings("fail")}


def test_ricci_by_position_only_warns(public_data):
    policy = {**CASES["ricci.csv"][0], "checks": [{"disparate_impact": {"by": "Position"}}]}
    result = validate(public_data / "ricci.csv", policy)
    assert result.status == "warn"
    assert [counts(table) for table in result.checks[0].tables] == [
        {"W": (16, 25), "B": (3, 8), "H": (3, 8)},
        {"W": (25, 43), "B": (6, 19), "H": (3, 15)},
        {"W": (41, 68), "B": (9, 27), "H": (6, 23)},
    ]
