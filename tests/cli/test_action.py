import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support import ROOT

WORKFLOW = (ROOT / "examples/deploy/deploy.yml").read_text()
STEPS = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]


@pytest.mark.service
def test_the_workflow_and_its_use_of_the_action_pass_actionlint(tmp_path):
    actionlint = shutil.which("actionlint") or pytest.skip("actionlint is not installed")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".github/workflows").mkdir(parents=True)

    def lint(text):
        (tmp_path / ".github/workflows/deploy.yml").write_text(
            text.replace("OWNER/fairness-checks@main", "./")
        )
        return subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True).stdout

    assert lint(WORKFLOW) == ""
    assert "polcy" in lint(WORKFLOW.replace("policy:", "polcy:"))
    assert yaml.safe_load(WORKFLOW)["jobs"]["deploy"]["needs"] == "gate"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "code", "status"),
    [("hiring", 0, "pass"), ("hiring_blocked", 1, "fail"), ("absent", 2, "error")],
)
def test_the_gate_step(tmp_path, policy, code, status):
    [script] = [step["run"] for step in STEPS if step.get("id") == "gate"]
    (tmp_path / "fairness-checks").symlink_to(sys.prefix)
    inputs = {"POLICY": ROOT / f"configs/{policy}.yml", "DATA": "", "OUT": "out dir", "STRICT": "false"}
    runner = {"RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "output"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=os.environ | inputs | runner
    )
    assert (done.returncode, (tmp_path / "output").read_text()) == (code, f"status={status}\n")
    assert (tmp_path / "summary").read_text().startswith(f"# {status.upper()}") == (code != 2)


def test_each_use_uploads_under_a_name_of_its_own(tmp_path):
    [script] = [step["run"] for step in STEPS if step.get("id") == "artifact"]
    same = {"ARTIFACT": "reports", "POLICY": "a/b: c.yml", "GITHUB_JOB": "gate", "GITHUB_OUTPUT": "output"}
    for _ in range(3):
        subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=os.environ | same, check=True
        )
    names = re.findall(
        r"^name=(reports-gate-b--c-[0-9a-f]{8})$", (tmp_path / "output").read_text(), re.MULTILINE
    )
    assert len(set(names)) == 3
    assert STEPS[-1]["with"]["name"] == "${{ steps.artifact.outputs.name }}"
