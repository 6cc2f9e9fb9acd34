"""Ordinary mistakes, each a policy and synthetic data with its right result."""

import json
from pathlib import Path

import pytest

from fairness_checks import DataError, PolicyError, validate, write_run
from tests.support import lines_of

CASES = sorted((Path(__file__).parent / "cases").iterdir())


def outcome(case, out):
    """What the command line would give: its exit code, what it says, and the result."""
    try:
        result = validate(None, case / "policy.yml")
    except (DataError, PolicyError) as error:
        return 2, str(error), None
    page = write_run(result, out)
    return int(result.blocked), "".join(file.read_text() for file in page.parent.iterdir()), result


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_case_has_its_right_result(case, tmp_path):
    code, said, result = outcome(case, tmp_path)
    acceptable = json.loads((case / "expected.json").read_text())
    by_code = {each["exit"]: each for each in (acceptable if isinstance(acceptable, list) else [acceptable])}
    assert code in by_code, said
    expected = by_code[code]
    assert [text for text in expected.get("says", ()) if text.lower() not in said.lower()] == []
    assert [text for text in expected.get("never", ()) if text in said] == []
    if "status" in expected:
        assert result.status == expected["status"]
    if "counts" in expected:
        named = expected.get("table", {}).items()
        tables = (each for each in result.checks[0].tables if all(getattr(each, k) == v for k, v in named))
        rows = next(tables).groups[:-1]
        assert {row["group"]: [row["selected"], row["total"]] for row in rows} == expected["counts"]
    if "code" in expected:
        assert expected["code"] in {found.code for found in result.findings(result.status)}
    for group, ratio in expected.get("ratios", {}).items():
        assert lines_of(result.checks[0].tables[0])[group]["ratio"] == pytest.approx(ratio, abs=1e-4)
