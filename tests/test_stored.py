import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from fairness_checks.errors import ReportError
from fairness_checks.reports.page import render_page
from fairness_checks.reports.site import write_run
from fairness_checks.stored import Catalog, load_result, results, stored_runs
from tests.reports.pages import BLOCKED, PASSED, every_chart, example, marked_up
from tests.support import ROOT, judge_counts


@pytest.mark.parametrize("make", [lambda: example("hiring_blocked"), every_chart, marked_up])
def test_a_result_comes_back_exactly(make, tmp_path):
    result = make()
    folder = write_run(result, tmp_path).parent
    for path in (folder, str(folder / "result.json")):
        assert load_result(path).to_json() == result.to_json()
    assert render_page(load_result(folder)) == render_page(result)


def first_row(document):
    return document["checks"][0]["tables"][0]["groups"][0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda document: document.update(status="fine"), "damaged.*status"),
        (lambda document: document.pop("checks"), "damaged.*checks"),
        (lambda document: document.update(created_at="today"), "created_at is not a time"),
        (lambda document: first_row(document).pop("total"), "lacks its group"),
        (lambda document: first_row(document).update(ratio="low"), "not a number"),
        (lambda document: document.update(schema_version=2), "schema_version 2.*Upgrade"),
        (lambda document: document.update(schema_version=2, checks={}), "schema_version 2.*Upgrade"),
    ],
)
def test_a_wrong_result_is_refused(damage, message, tmp_path):
    document = judge_counts(BLOCKED).to_dict()
    damage(document)
    (tmp_path / "result.json").write_text(json.dumps(document))
    with pytest.raises(ReportError, match=message):
        load_result(tmp_path)


@pytest.mark.parametrize("content", [b"", b'{"status": "pa', b"[]", b"null", b"\xff\x00", b"[" * 5000])
def test_a_file_that_is_not_a_result_is_refused(content, tmp_path):
    (tmp_path / "result.json").write_bytes(content)
    with pytest.raises(ReportError, match=r"result\.json is damaged"):
        load_result(tmp_path)


def test_a_missing_result_is_named(tmp_path):
    with pytest.raises(ReportError, match=r"Cannot read .*result\.json: No such file"):
        load_result(tmp_path)


def test_runs_are_listed_oldest_first(tmp_path):
    assert stored_runs(tmp_path / "nothing") == []
    new, old = judge_counts(BLOCKED), replace(judge_counts(PASSED), created_at="2020-01-01T00:00:00+00:00")
    folders = [write_run(result, tmp_path).parent for result in (new, old)]
    assert [
        (run.run_id, run.folder, run.name, run.status, run.created_at, run.fingerprint, run.policy_hash)
        for run in stored_runs(tmp_path)
    ] == [
        (each.run_id, folder, each.name, each.status, each.created_at, each.fingerprint, each.policy_hash)
        for each, folder in ((old, folders[1]), (new, folders[0]))
    ]


def test_neither_listing_nor_adding_a_run_reads_the_earlier_results(tmp_path, monkeypatch):
    write_run(judge_counts(PASSED), tmp_path)
    monkeypatch.setattr(results, "_result_type", lambda: pytest.fail("a result was read"))
    write_run(judge_counts(BLOCKED), tmp_path)
    assert [run.ratios[0].ratio for run in stored_runs(tmp_path)] == [0.96, 0.6]


def test_the_list_follows_results_that_are_changed_removed_or_copied_in(tmp_path):
    changed, removed = (write_run(judge_counts(PASSED), tmp_path).parent for _ in range(2))
    (changed / "result.json").write_text(judge_counts(BLOCKED).to_json())
    shutil.rmtree(removed)
    shutil.copytree(changed, changed.with_name("copy"))
    assert {run.folder.name: run.status for run in stored_runs(tmp_path)} == {
        changed.name: "fail",
        "copy": "fail",
    }


def test_a_removed_run_has_vanished_until_the_next_is_written(tmp_path):
    removed, emptied, kept = (write_run(judge_counts(PASSED), tmp_path).parent for _ in range(3))
    shutil.rmtree(removed)
    (emptied / "result.json").unlink()
    catalog = Catalog(tmp_path)
    assert [run.folder for run in catalog.vanished] == [removed, emptied]
    assert ([run.folder for run in catalog.runs], catalog.damaged) == ([kept], {})
    write_run(judge_counts(PASSED), tmp_path)
    assert Catalog(tmp_path).vanished == []


@pytest.mark.parametrize("damage", [lambda text: text[:40], lambda text: text.replace('"rows"', '"r"')])
def test_damaged_summaries_are_ignored(damage, tmp_path):
    write_run(judge_counts(PASSED), tmp_path)
    expected, file = stored_runs(tmp_path), tmp_path / ".summaries.json"
    file.write_text(damage(file.read_text()))
    assert stored_runs(tmp_path) == expected


@pytest.mark.slow
def test_a_local_run_does_not_import_fsspec(tmp_path):
    script = (
        "import sys; from fairness_checks.cli import exit_code; "
        f"assert exit_code(['run', {str(ROOT / 'configs/rolling_window.yml')!r}]) == 0; "
        "assert not {'fsspec', 'upath'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0
