"""The SQL gives the Python library's findings. The tests here are written by `export dbt`."""

from contextlib import nullcontext
from decimal import Decimal

import pyarrow as pa
import pytest
import yaml

import fairness_checks
from fairness_checks.exports import dbt as dbt_export
from fairness_checks.labels import label_key
from tests.dbt import cases, direction, safety
from tests.dbt.cases import BOOLEAN, DOUBLE, REFERENCE, SINGLE, TEXT, WHOLE

pytestmark = pytest.mark.service

CASES = cases.CASES | safety.CASES | direction.CASES

ARROW = {
    TEXT: pa.string(),
    WHOLE: pa.int64(),
    DOUBLE: pa.float64(),
    SINGLE: pa.float32(),
    BOOLEAN: pa.bool_(),
}


def entries(name, case):
    """The export would refuse a policy that Python does, so that one is written by hand."""
    if name in safety.REFUSED:
        arguments = {key: case.policy[key] for key in ("groups", "decision")}
        return [{"fairness_checks.disparate_impact": {"arguments": arguments}}]
    exported = dbt_export.tests_yaml(fairness_checks.load_policy(case.policy), name)
    return yaml.safe_load(exported)["models"][0]["data_tests"]


@pytest.fixture(scope="module")
def results(project):
    tests = {name: entries(name, case) for name, case in CASES.items()}
    for name, case in CASES.items():
        [test] = tests[name][0].values()
        test["name"] = name
        test["arguments"]["strict"] = case.strict
    project.load({name: (case.types, case.rows) for name, case in CASES.items()})
    return project.test(tests)


def rows_of(results, name):
    assert "rows" in results[name], results[name]["message"]
    return results[name]["rows"]


def python_findings(case):
    columns = {}
    for at, (name, kind) in enumerate(case.types.items()):
        values = [row[at] for row in case.rows]
        columns[name] = pa.array(values, ARROW[kind]) if kind in ARROW else pa.array(map(Decimal, values))
    [check] = fairness_checks.validate(pa.table(columns), case.policy).checks
    for table in check.tables:
        segment = ", ".join(f"{column} = {label}" for column, label in (table.segment or {}).items())
        for found in table.findings:
            if found.status == "fail" or (found.status == "warn" and case.strict):
                yield (found.status, found.code, table.attribute, table.stage, segment or None), found


def identity(place, group, versus):
    """Spellings that are equally common may be shown either way, as the warehouse's collation has it."""
    versus = "overall" if versus == "all known rows" else versus
    return tuple(label_key(text) for text in (*place, group, versus))


@pytest.mark.parametrize("name", [name for name in CASES if name not in safety.REFUSED])
def test_sql_and_python_agree(results, name):
    case, rows = CASES[name], rows_of(results, name)
    if case.codes is not None:
        assert {row["code"] for row in rows} == case.codes
    if any(row["status"] == "error" for row in rows):
        assert case.codes or name in safety.EXPECTED, rows
        assert {row["status"] for row in rows} == {"error"}
        assert results[name]["status"] == "fail"
        with nullcontext() if case.stricter else pytest.raises(fairness_checks.DataError):
            list(python_findings(case))
        return

    expected = {identity(place, found.group, found.versus): found for place, found in python_findings(case)}
    place = ("status", "code", "attribute", "stage", "segment")
    actual = {identity([row[key] for key in place], row["group_name"], row["versus"]): row for row in rows}
    assert len(actual) == len(rows)
    assert sorted(actual) == sorted(expected)
    for key, found in expected.items():
        assert actual[key]["message"]
        if found.ratio is not None:
            assert actual[key]["ratio"] == pytest.approx(found.ratio, abs=0.00101)
        if found.adjusted_p is not None:
            assert actual[key]["adjusted_p"] == pytest.approx(found.adjusted_p, abs=2e-6, rel=1e-4)


@pytest.mark.parametrize(
    ("number", "case"), [*enumerate(REFERENCE)], ids=[case["case"] for case in REFERENCE]
)
def test_reference_verdicts(results, number, case):
    rows = rows_of(results, f"reference_{number}")

    def status(stage=...):
        found = {row["status"] for row in rows if stage in (..., row["stage"])}
        return next((status for status in ("error", "fail", "warn") if status in found), "pass")

    assert status() == case["status"]
    if "failing_pairs" in case:
        pairs = [[row["group_name"], row["versus"]] for row in rows if row["code"] == "below_threshold"]
        assert sorted(pairs) == case["failing_pairs"]
    elif "code" in case:
        assert [row["code"] for row in rows] == [case["code"]] * bool(case["code"])
    else:
        assert [status(f"stage_{at}") for at in range(len(case["stage_statuses"]))] == case["stage_statuses"]
        assert status("end_to_end") == case["end_to_end_status"]


@pytest.mark.parametrize("name", sorted(safety.REFUSED))
def test_a_policy_that_python_refuses_does_not_compile(results, name):
    with pytest.raises(fairness_checks.PolicyError):
        list(python_findings(CASES[name]))
    assert results[name]["status"] == "error"
    for text in ["Compilation Error", *safety.EXPECTED[name]["says"]]:
        assert text in results[name]["message"]


@pytest.mark.parametrize("name", [name for name in safety.EXPECTED if name not in safety.REFUSED])
def test_safety_cases(results, name):
    expected, rows = safety.EXPECTED[name], rows_of(results, name)
    statuses = {row["status"] for row in rows}
    assert (2 if "error" in statuses else int("fail" in statuses)) == expected["exit"]
    if "status" in expected:
        assert statuses == {expected["status"]} - {"pass"}
    if "code" in expected:
        assert expected["code"] in {row["code"] for row in rows}
    for row in rows:
        if row["group_name"] and "counts" in expected:
            assert [row["selected"], row["total"]] == expected["counts"][row["group_name"]]
        if row["group_name"] and "ratios" in expected:
            assert row["ratio"] == pytest.approx(expected["ratios"][row["group_name"]], abs=0.00101)
    assert [text for text in expected.get("says", ()) if text not in str(rows)] == []


def test_no_person_reaches_a_stored_failure_or_the_log(project, results):
    stored = str([result.get("rows") for result in results.values()])
    log = (project.folder / "logs" / "dbt.log").read_text(encoding="utf-8")
    assert "aaaaaa9@aaaaaaa.aaa" in stored
    assert [text for text in safety.PERSONAL if text in stored or text in log] == []


def test_margins_count_each_row_once(results):
    [missing] = rows_of(results, "missing_decision_in_margins")
    assert "in 2 of the rows" in missing["message"]
    [name] = rows_of(results, "name_as_a_decision_in_margins")
    assert "in 4 of the rows, such as a value shaped like Aaa Aaaaaaaa" in name["message"]


def test_segments_together_reach_the_exact_and_the_normal_test(results):
    for name in ("exact", "exact_overall", "exact_named", "normal"):
        rows = rows_of(results, f"together_{name}")
        assert any((row["adjusted_p"] or 0) > 1e-4 for row in rows if row["segment"] is None), name


def test_random_tables_reach_every_kind_of_finding(results):
    rows = [row for name in CASES if name.startswith(("messy", "near")) for row in rows_of(results, name)]
    assert {row["code"] for row in rows} >= {
        "below_threshold", "inconclusive", "above_reference", "no_evidence", "absent", "too_large", "skewed",
        "below_min_count", "adverse_gap",
    }  # fmt: skip
    assert any(0.01 < (row["adjusted_p"] or 0) < 0.05 for row in rows)


def test_a_failure_reads_as_a_sentence_and_never_rounds_up_to_the_line(results):
    number = next(at for at, case in enumerate(REFERENCE) if case["case"].startswith("0.7987"))
    [row] = rows_of(results, f"reference_{number}")
    assert row["message"] == "g: B selected at 0.798 of the rate of A (599/1000 against 750/1000), below 0.8."


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (
            "harm",
            "g: B: hired no at 3.0 times the rate of A (45/300 against 15/300), a ratio of 0.333, below 0.8.",
        ),
        (
            "harm_to_one_group",
            "g: B: hired no while the rate of A is zero (20/300 against 0/300), a ratio of 0.000, below 0.8.",
        ),
        (
            "gap",
            "g: B selected at 0.894 of the rate of A (255/300 against 285/300): not below 0.8, but it gets the "
            "unfavourable result at least twice as often.",
        ),
    ],
)
def test_a_harm_reads_in_its_own_direction(results, name, message):
    assert [row["message"] for row in rows_of(results, name)] == [message]


def test_a_funnel_in_one_column_names_the_step(results):
    [row] = [row for row in rows_of(results, "lost_at_a_step") if row["stage"] == "Interview"]
    assert row["message"].startswith("g, Assessment → Interview: B selected at 0.500")
