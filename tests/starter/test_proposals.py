"""What `init` proposes for each way of keeping data. Each table is lines of `row * copies`."""

import re

import pytest

from fairness_checks import DataError, PolicyError, validate
from fairness_checks.starter.writing import advice
from tests.safety.batches import counts

GAP = {"Female": (30, 150), "Male": (60, 150)}
AGE_GAP = {"40 and over": (30, 150), "under 40": (60, 150)}


def gap(header, low="Female", high="Male", yes="1", no="0"):
    """30 of 150 against 60 of 150."""
    return [header, f"{low},{yes} * 30", f"{low},{no} * 120", f"{high},{yes} * 60", f"{high},{no} * 90"]


@pytest.fixture
def draft_of(starter, tmp_path):
    def draft_of(lines):
        """`#` stands for the number of the copy."""
        parts = [line.partition(" * ") for line in lines]
        rows = [row.replace("#", str(copy)) for row, _, copies in parts for copy in range(int(copies or 1))]
        (tmp_path / "data.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
        return starter(tmp_path / "data.csv")

    return draft_of


SURE = {
    "camel case": (gap("applicantGender,isHired"), GAP),
    "sex by its values": (gap("q7,approved"), GAP),
    "a harm": (gap("Sex,Laid Off", yes="No", no="Yes"), GAP),
    "a negated benefit": (gap("sex,not_hired", yes="0", no="1"), GAP),
    "harms in a status": (gap("sex,status", yes="Retained", no="Laid off"), GAP),
    "a date": (gap("sex,Offer Date", yes="19 Apr 2026", no=""), GAP),
    "a status and its date": (gap("sex,hire_date,status", yes="2026-04-19,Hired", no=",Rejected"), GAP),
    "a benefit and its opposite": (gap("sex,approved,denied", yes="1,0", no="0,1"), GAP),
    "a time": (gap("sex,hired_at", yes="2026-04-19 10:00:00", no=""), GAP),
    "the date of a harm": (gap("sex,termination_date", yes="", no="2026-04-19"), GAP),
    "withdrawals": (
        [
            *gap("sex,Disposition", yes="Offer Accepted", no="Not Selected"),
            "Male,Withdrawn * 5",
            "Female,Withdrawn * 5",
        ],
        GAP,
    ),
    "totals": (["Gender,No. of Applicants,Number Selected", "Female,150,30", "Male,150,60"], GAP),
    "totals of a harm": (["sex,employees,layoffs", "Female,150,120", "Male,150,90"], GAP),
    "both totals": (["sex,total,approved,denied", "Female,150,30,120", "Male,150,60,90"], GAP),
    "stages of totals": (["sex,hires,interviews,applicants", "Female,30,70,150", "Male,60,90,150"], GAP),
    "percentages": (["sex,N,Selection Rate,Impact Ratio", "Female,150,20,0.5", "Male,150,40,1"], GAP),
    "the rate of a harm": (["sex,applications,denial_rate", "Female,150,0.8", "Male,150,0.6"], GAP),
    "stages": (gap("sex,offered,interviewed", yes="1,1", no=",0"), GAP),
    "a log": (
        [
            "Application ID,sex,Step",
            *("f#,Female,Applied * 150", "f#,Female,Hired * 30"),
            *("m#,Male,Applied * 150", "m#,Male,Hired * 60"),
        ],
        GAP,
    ),
    "ages": (gap("Age (years),hired", "40", "39"), AGE_GAP),
    "births": (gap("DOB,Application Date,hired", "25/03/1970,01/02/2026", "01/03/1999,01/02/2026"), AGE_GAP),
    "a yes/no age": (gap("Age >= 62,approved", "1", "0"), {"1": (30, 150), "0": (60, 150)}),
    "bands": (gap("age_group,hired", "40+", "18-39"), {"40+": (30, 150), "18-39": (60, 150)}),
    "boxes": (
        gap("Black or African American,White,race_other_text,hired", "x,,", ",x,"),
        {"Black or African American": (30, 150), "White": (60, 150)},
    ),
    "a box for Hispanic": (
        gap("race_white,race_black,race_hispanic,hired", "x,,x", "x,,"),
        {"Hispanic or Latino": (30, 150), "White": (60, 150)},
    ),
    "ethnicity": (
        [*gap("Race,Ethnicity,hired", "White,Hispanic/Latino", "White,Not Hispanic/Latino"), "Asian,,0"],
        {"Hispanic or Latino": (30, 150), "White": (60, 150), "Asian": (0, 1)},
    ),
    "several answers": (
        gap("race,hired", "Asian|White", "White"),
        {"Two or more": (30, 150), "White": (60, 150)},
    ),
}


@pytest.mark.parametrize(("lines", "expected"), SURE.values(), ids=SURE)
def test_a_sure_policy_blocks_unedited_with_the_right_counts(lines, expected, draft_of):
    draft, policy = draft_of(lines)
    assert draft.questions == []
    result = validate(None, policy)
    assert counts(result) == expected
    assert result.blocked


UNSURE = {
    "is yes (1, true) in it a harm": gap("sex,selected_for_audit"),
    "Is 'declined' the decision": gap("sex,declined"),
    "Is 'layoff_decision' the decision": gap("sex,layoff_decision", yes="selected", no="not selected"),
    "and not in 'prediction'": gap("sex,approved,prediction", yes="1,0", no="0,1"),
    "and not in 'hire_date'": [
        *gap("sex,hire_date,status", yes="2026-04-19,Hired", no=",Rejected"),
        "Male,,Hired",
    ],
    "and not in 'eingestellt'": gap("sex,interviewed,eingestellt", yes="1,1", no="0,0"),
    "Which of 'on hold'": [*gap("sex,status", yes="hired", no="rejected"), "Male,on hold * 5"],
    "What does a blank in 'hired' mean": gap("sex,hired", no=""),
    "What is the cutoff": ["sex,score", "Female,# * 99", "Male,# * 99"],
    "the furthest step": gap("sex,stage", yes="hired", no="interview"),
    "the rate of a harm": ["sex,applicants,rate", "Female,150,20%", "Male,150,40%"],
    "If it means 1%": ["sex,applicants,pct_hired", "Female,15000,0.2", "Male,15000,0.4"],
    "one of 'Personen'": ["sex,hired,Personen", "Female,1,30", "Female,0,120", "Male,1,60", "Male,0,90"],
    "a yes or no for the whole row": [
        "job,sex,applicants,hired",
        "a,Female,90,1",
        "a,Male,3,1",
        "b,Male,2,0",
    ],
    "the people in 'withdrew'": ["sex,applicants,withdrew,hired", "Female,150,2,30", "Male,150,75,30"],
    "Should each count once": gap("candidate_id,sex,hired", "f#,Female", "m#,Male"),
    "Should each application count": ["candidate,job,sex,hired", "#,a,Female,0 * 9", "#,b,Female,1 * 9"],
    "sampling weight": gap("weight,sex,hired", "1.5,Female", "1,Male"),
    "count as unknown": gap("race_black,race_asian,hired", "1,0", "0,0"),
    "hold race?": gap("sex,p_black,hired", "Female,0.7", "Male,0.2"),
    "hold age?": gap("sex,birth_year,hired", "Female,1960", "Male,1999"),
    "What do the codes": [*gap("race,hired", "1", "2"), "7,0"],
    "Do F and M": gap("degree,hired", "F", "M"),
    "has only one group": gap("veteran,hired", "Yes", ""),
    "does '999' mean no answer": [*gap("age,hired", "50", "30"), "999,1"],
    "On which day is age counted": gap("born,hired", "1960-01-01", "1999-01-01"),
    "the month or the day": gap("dob,applied,hired", "01/02/1960,03/04/2026", "01/02/1999,03/04/2026"),
    "hold the groups": gap("team,hired", "a", "b"),
}


@pytest.mark.parametrize(("question", "lines"), UNSURE.items(), ids=UNSURE)
def test_a_question_is_told_and_stops_the_run(question, lines, draft_of):
    draft, policy = draft_of(lines)
    assert question in "\n".join(advice(draft))
    with pytest.raises(PolicyError, match="TODO 1"):
        validate(None, policy)


def without_questions(policy):
    policy.write_text(re.sub(r"(?m)^TODO.*\n", "", policy.read_text()))
    return policy


@pytest.mark.parametrize(
    "lines", [gap("sex,flagged"), gap("sex,status", yes="A", no="B"), gap("sex,score", yes="7")]
)
def test_deleting_the_question_does_not_choose_what_is_favourable(lines, draft_of):
    with pytest.raises(PolicyError, match="decision"):
        validate(None, without_questions(draft_of(lines)[1]))


def test_the_remedy_for_a_box_that_is_blank_for_no_works(draft_of):
    policy = without_questions(draft_of(gap("veteran,hired", "Yes", ""))[1])
    policy.write_text(
        policy.read_text().replace("column: veteran", "column: veteran\n    labels: {'': 'No'}")
    )
    assert counts(validate(None, policy)) == {"Yes": (30, 150), "No": (60, 150)}


def test_the_last_row_counts_as_much_as_the_first(draft_of):
    early = "#,White,hired * 2500"
    draft, _ = draft_of(["id,race,status", early, "7,Asian;White,rejected", "x,White,withdrew"])
    assert draft.groups["race"]["separator"] == ";"
    assert draft.decision == {
        "column": "status",
        "one_of": ["hired"],
        "none_of": ["rejected"],
        "withdrawn": ["withdrew"],
    }
    assert draft.data["keep"] == "furthest"


def test_a_status_that_appears_later_is_an_error(draft_of, tmp_path):
    _, policy = draft_of(gap("sex,status", yes="hired", no="rejected"))
    with (tmp_path / "data.csv").open("a") as data:
        data.write("Male,paused\n")
    with pytest.raises(DataError, match="paused"):
        validate(None, policy)


def test_a_score_gets_the_range_of_its_scale(draft_of):
    assert draft_of(["sex,score", "Female,0.5 * 2500", "Male,61"])[0].decision["range"] == [0, 100]


def test_other_peoples_attributes_and_stand_ins_are_listed(draft_of):
    draft, _ = draft_of(gap("manager_gender,native_language,sex,hired", "Male,en,Female", "Female,es,Male"))
    assert draft.groups == {"sex": {"column": "sex"}}
    assert draft.left_out == ["manager_gender", "native_language"]


def test_no_value_of_one_person_is_printed(draft_of):
    lines = gap(
        "email,dob,sex,status", "f#@example.org,1961-02-03,Female", "m#@example.org,1999-02-03,Male", "hired"
    )
    draft, policy = draft_of([*lines, "q@example.org,1977-07-07,Ada Quill,ask Ada Quill"])
    assert not re.search("@|1961|1977|Quill", policy.read_text() + "".join(advice(draft)))


def test_a_header_stays_text(draft_of):
    _, policy = draft_of(gap('"sex: {a}, \u2028 &b",hired'))
    assert counts(validate(None, policy)) == GAP
