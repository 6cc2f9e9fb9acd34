"""Labels that are one group, no answer, a total or a person."""

import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, validate
from fairness_checks.starter import propose
from tests.safety.batches import FAIR, counts, judge, table


def beside(label, others=("Female", "Male")):
    return table("g d", *((group, d, 20) for group in (*others, label) for d in (0, 1)))


@pytest.mark.parametrize(
    "spellings",
    [("Female", "F"), ("Male", "m"), ("Asian", "Asian."), ("Two or more", "TWO_OR_MORE"), ("Female", "f.")],
)
def test_one_label(spellings):
    frame = table("g d", (spellings[0], 1, 30), (spellings[1], 0, 20), ("Other", 1, 5))
    assert counts(judge(frame))[spellings[0]] == (30, 50)
    assert judge(frame, data={"where": {"column": "g", "one_of": spellings[1]}}).accounting.judged == 50


@pytest.mark.parametrize(
    "label",
    [
        *("PREFER_NOT_TO_SAY", "not_specified", "Decline to self identify (United States of America)"),
        *("Not Specified [US]", "(not stated)", "Ethnicity - Not given", "Unknown."),
        *("I'd rather not say", "Refused to answer", "Declined to respond", "UNK", "U", "Other/Unknown"),
        *(
            "Keine Angabe",
            "Möchte ich nicht angeben",
            "unbekannt",
            "Non renseigné",
            "Je préfère ne pas répondre",
        ),
        *("Prefiero no decirlo", "Desconocido", "Não informado", "Prefiro não responder", "Onbekend"),
        "Wil ik niet zeggen",
    ],
)
def test_no_answer(label):
    assert list(counts(judge(beside(label)))) == ["Female", "Male", "(unknown)"]


@pytest.mark.parametrize(
    "label",
    [
        "Jewish",
        "Refugee",
        "Prefer to self-describe",
        "Asian (not Hispanic)",
        "White - Other",
        "(Other)",
        "Non-binary",
    ],
)
def test_an_answer(label):
    assert label in counts(judge(beside(label)))


@pytest.mark.parametrize("label", ["NA", "None", "X", "99", "-9", "Hispanic origin unknown"])
def test_a_doubtful_label_stops_run_and_init_alike_until_the_policy_settles_it(label, tmp_path):
    with pytest.raises(DataError, match=f"`unknown: \\['{label}'\\]`"):
        judge(beside(label))
    assert "(unknown)" in counts(judge(beside(label), groups={"g": {"column": "g", "unknown": label}}))
    assert label in counts(judge(beside(label), groups={"g": {"column": "g", "labels": {label: label}}}))
    beside(label).rename(columns={"g": "sex"}).to_csv(tmp_path / "data.csv", index=False)
    [(_, question)] = [
        each for each in propose(str(tmp_path / "data.csv"), {}).questions if each[0] == "groups"
    ]
    assert f"does {label!r} mean no answer" in question


@pytest.mark.parametrize(("label", "others"), [("9", ("7", "8")), ("x", ("y", "z"))])
def test_a_code_among_its_like_is_not_doubtful(label, others):
    assert len(counts(judge(beside(label, others)))) == 3


@pytest.mark.parametrize(
    "label", ["All", "All applicants", "Both sexes", "Overall", "Total applicants", "Gesamt"]
)
def test_a_group_that_adds_up_others(label):
    lines = [*FAIR, ("C", 1, 7), (None, 0, 9)]
    for selected, rejected in ((80, 120), (87, 129)):
        frame = table("g d", *lines, (label, 1, selected), (label, 0, rejected))
        with pytest.raises(DataError, match=f"'{label}', which looks like a spreadsheet's total"):
            judge(frame)
    assert label in counts(judge(frame, groups={"g": {"column": "g", "labels": {label: label}}}))
    assert label in counts(judge(table("g d", *lines, (label, 1, 81), (label, 0, 119))))


@pytest.mark.parametrize("label", ["C", "All other races"])
def test_a_sum_by_chance_is_a_group(label):
    assert label in counts(judge(table("g d", *FAIR, (label, 1, 80), (label, 0, 120))))


def test_a_segment_that_adds_up_others():
    lines = [
        (g, d, job, n * times) for g, d, n in FAIR for job, times in (("x", 1), ("y", 2), ("All jobs", 3))
    ]
    with pytest.raises(DataError, match="'All jobs', which looks like a spreadsheet's total"):
        judge(table("g d job", *lines), {"disparate_impact": {"by": "job"}})


def ids(people, copies):
    rng = np.random.default_rng(people)
    frame = pd.DataFrame({"id": np.arange(people) + 4_720_000, "g": rng.choice(["A", "B"], people)})
    return pd.concat([frame.assign(d=rng.integers(2, size=people))] * copies)


@pytest.mark.parametrize("copies", [1, 2, 3, 12])
@pytest.mark.parametrize("people", [20, 300])
@pytest.mark.parametrize("policy", [{"groups": "id"}, {"check": {"disparate_impact": {"by": "id"}}}], ids=str)
def test_an_id_is_refused_however_often_its_rows_repeat(policy, people, copies):
    with pytest.raises(DataError, match="looks like a name") as refusal:
        judge(ids(people, copies), **policy)
    assert "4720" not in str(refusal.value)


@pytest.mark.parametrize("policy", [{"groups": "id"}, {"check": {"min_group_count": {"by": "id"}}}], ids=str)
def test_an_id_is_refused_beside_a_stand_in_for_none(policy):
    with pytest.raises(DataError, match="looks like a name"):
        judge(pd.concat([ids(300, 2), ids(5000, 1).assign(id=0)]), **policy)


def test_small_groups_and_segments_are_no_ids():
    rng = np.random.default_rng(8)
    shares = 1 / np.arange(1, 61) ** 1.5
    frame = pd.DataFrame(
        {"g": rng.choice(60, 3000, p=shares / shares.sum()) + 100, "job": np.arange(3000) // 3}
    )
    frame["d"] = rng.random(3000) < 0.03
    assert len(judge(frame, {"disparate_impact": {"by": "job"}}).checks[0].tables) == 1001


def test_intersections_that_read_alike_stay_apart(tmp_path):
    frame = table(
        "a b d", ("x / y", "z", 1, 60), ("x / y", "z", 0, 40), ("x", "y / z", 1, 20), ("x", "y / z", 0, 80)
    )
    check = {"disparate_impact": {"groups": "a_by_b", "window": {"runs": 2}}}
    result = validate(
        frame,
        {"name": "Screen", "groups": ["a", "b", ["a", "b"]], "decision": "d", "checks": [check]},
        history=tmp_path,
    )
    assert counts(result) == {'"x / y" / z': (60, 100), 'x / "y / z"': (20, 100)}
    assert result.status == "fail"
