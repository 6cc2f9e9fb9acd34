"""The example project and the code in docs/dbt.md, run in order as a user would."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest

from tests.dbt.project import REPOSITORY, dbt
from tests.support import code_blocks

pytestmark = pytest.mark.service

EXAMPLE = REPOSITORY / "examples" / "dbt"
GATE, PUBLISH = "scored_applicants_disparate_impact", "published_decisions"
BIASED = ("--vars", "penalty: 0.15")


def blocks(language):
    return code_blocks("docs/dbt.md", language)


def commands(block):
    return [shlex.split(line, comments=True) for line in block.splitlines()]


def copy_example(root):
    generated = shutil.ignore_patterns("target", "logs", "dbt_packages", "*.duckdb", "package-lock.yml")
    shutil.copytree(REPOSITORY / "dbt", root / "dbt")
    return shutil.copytree(EXAMPLE, root / "examples" / "dbt", ignore=generated)


def published(folder):
    with duckdb.connect(folder / "hiring.duckdb") as connection:
        return connection.execute(f"select * from {PUBLISH} order by applicant_id").fetchall()


@pytest.fixture(scope="module")
def walkthrough(tmp_path_factory):
    """The example after the page's commands: a good batch is published, and a biased one is scored."""
    folder = copy_example(tmp_path_factory.mktemp("example"))
    deps, good, biased, show = (command[1:] for command in commands(blocks("sh")[0]))
    assert dbt(folder, *deps)[0].returncode == 0
    good_run = dbt(folder, *good)
    batch = published(folder)
    return SimpleNamespace(
        folder=folder,
        good=good_run,
        batch=batch,
        biased=dbt(folder, *biased),
        shown=dbt(folder, *show)[0].stdout,
    )


def test_the_page_shows_the_examples_own_files():
    assert blocks("yaml")[0] == (EXAMPLE / "packages.yml").read_text()
    assert blocks("sql") == [(EXAMPLE / "models" / f"{PUBLISH}.sql").read_text()]


def test_the_examples_tests_are_its_exported_policy(tmp_path):
    folder = copy_example(tmp_path)
    (folder / "models" / "fairness.yml").unlink()
    [[program, *arguments]] = commands(blocks("sh")[2])
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=folder, check=True)
    assert (folder / "models/fairness.yml").read_text() == (EXAMPLE / "models/fairness.yml").read_text()


def test_a_good_batch_is_published(walkthrough):
    process, results = walkthrough.good
    assert process.returncode == 0, process.stdout
    assert (results[GATE]["status"], len(walkthrough.batch)) == ("pass", 4000)


def test_a_failed_gate_skips_the_publish_and_keeps_the_last_batch(walkthrough):
    process, results = walkthrough.biased
    assert (process.returncode, results[GATE]["status"], results[PUBLISH]["status"]) == (1, "fail", "skipped")
    assert published(walkthrough.folder) == walkthrough.batch
    assert blocks("text")[0].strip() in walkthrough.shown


@pytest.mark.parametrize("command", [("run", *BIASED), ("build", "--select", PUBLISH)], ids=" ".join)
def test_false_pass_a_run_that_leaves_out_the_gate_does_not_publish(walkthrough, command):
    _, results = dbt(walkthrough.folder, *command)
    assert results[PUBLISH]["status"] == "error"
    assert f"dbt build --select +{PUBLISH}" in results[PUBLISH]["message"]
    assert published(walkthrough.folder) == walkthrough.batch


@pytest.fixture(scope="module")
def git_project(tmp_path_factory):
    """The page's hand-written test, with the package from a git subdirectory, beside some unsafe models."""
    root = tmp_path_factory.mktemp("git")
    folder = copy_example(root)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-b", "main"], ["add", "dbt"], [*author, "commit", "-m", "Package"]):
        subprocess.run(["git", *command], cwd=root, check=True, capture_output=True)
    shutil.rmtree(root / "dbt")
    (folder / "packages.yml").write_text(blocks("yaml")[1].replace("REPOSITORY_URL", root.as_uri()))
    files = {
        "fairness.yml": blocks("yaml")[2],
        "empty.yml": blocks("yaml")[2].replace("scored_applicants", "empty").replace("screen_", "empty_"),
        "empty.sql": "select * from {{ ref('scored_applicants') }} where false",
        "after_empty.sql": "select * from {{ fairness_checks.gated(ref('empty')) }}",
        "as_view.sql": "{{ config(materialized='view') }}" + blocks("sql")[0],
        "few.yml": blocks("yaml")[2].replace("scored_applicants", "few").replace("screen_", "few_"),
        "few.sql": "select i % 2 as gender, 30 as age, i % 2 as score from range(6) as ids (i)",
        "untested.sql": "select 1 as one",
        "after_untested.sql": "select * from {{ fairness_checks.gated(ref('untested')) }}",
    }
    for name, text in files.items():
        (folder / "models" / name).write_text(text)
    for command in ("deps", "compile"):
        process, _ = dbt(folder, command)
        assert process.returncode == 0, process.stdout
    return folder


@pytest.fixture(scope="module")
def from_git(git_project):
    return dbt(git_project, "build")[1]


def test_the_package_installs_from_a_git_subdirectory(from_git):
    assert (from_git["screen_impact"]["status"], from_git[PUBLISH]["status"]) == ("pass", "success")


def test_false_pass_an_empty_model_blocks(from_git):
    assert (from_git["empty_impact"]["status"], from_git["after_empty"]["status"]) == ("fail", "skipped")


def test_false_pass_a_view_cannot_be_the_published_model(from_git):
    assert "A view shows the new rows even when the gate fails" in from_git["as_view"]["message"]


def test_false_pass_a_model_with_no_test_is_not_a_gate(from_git):
    assert "untested has no fairness_checks test" in from_git["after_untested"]["message"]


def test_the_strict_variable_makes_warnings_block(git_project, from_git):
    [command] = commands(blocks("sh")[1])
    _, strict = dbt(git_project, *command[1:])
    assert (from_git["few_impact"]["status"], strict["few_impact"]["status"]) == ("pass", "fail")
    assert strict["screen_impact"]["status"] == "pass"
