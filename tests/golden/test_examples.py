"""Every example policy gives the result and the terminal text that are kept here.

After a change that is meant to alter them, run this file with FAIRNESS_UPDATE_GOLDEN=1 and read the diff.
"""

import json
import os
from pathlib import Path

import pytest

from fairness_checks import __version__
from fairness_checks.cli import exit_code
from tests.support import ROOT

GOLDEN = Path(__file__).parent
POLICIES = sorted((ROOT / "configs").glob("*.yml"))


def test_there_is_a_golden_result_for_each_policy_and_no_other():
    assert {file.stem for file in GOLDEN.glob("*.json")} == {policy.stem for policy in POLICIES}


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: policy.stem)
def test_an_example_gives_its_golden_output(policy, tmp_path, capsys):
    code = exit_code(["run", str(policy), "--out", str(tmp_path)])
    text = capsys.readouterr().out
    [stored] = tmp_path.glob("runs/*/result.json")
    result = json.loads(stored.read_text())
    assert result.pop("version") == __version__
    del result["run_id"], result["created_at"]

    result_file, text_file = GOLDEN / f"{policy.stem}.json", GOLDEN / f"{policy.stem}.txt"
    if os.environ.get("FAIRNESS_UPDATE_GOLDEN"):
        result_file.write_text(json.dumps(result, indent=1, ensure_ascii=False) + "\n")
        text_file.write_text(text)
    # The last digits of a sum depend on the order in which threads finish.
    expected = json.loads(
        result_file.read_text(), parse_float=lambda text: pytest.approx(float(text), rel=1e-7, abs=1e-12)
    )
    assert result == expected
    assert text == text_file.read_text()
    assert code == (1 if result["status"] == "fail" else 0)
