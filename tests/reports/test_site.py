import errno
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Barrier

import pandas as pd
import pytest

from fairness_checks import validate
from fairness_checks.cli import exit_code
from fairness_checks.errors import ReportError
from fairness_checks.reports import site
from fairness_checks.reports.site import rebuild, write_run
from fairness_checks.stored import stored_runs
from tests.reports.pages import BLOCKED, PASSED, WARNED, judged, text_of
from tests.support import ROOT, frame_of, judge_counts


def contents(out):
    return {path: path.is_file() and path.read_bytes() for path in out.rglob("*")}


def index(out):
    return (out / "index.html").read_text("utf-8")


def listed(out):
    return re.findall(r'<td><a href="runs/([^/]+)/report.html"', index(out))


def test_a_run_is_four_files_that_others_can_read(tmp_path):
    result, previous = judge_counts(BLOCKED), os.umask(0o027)
    try:
        page = write_run(result, tmp_path)
    finally:
        os.umask(previous)
    assert page == tmp_path / "runs" / result.run_id / "report.html"
    assert sorted(path.name for path in page.parent.iterdir()) == [
        "junit.xml",
        "report.html",
        "result.json",
        "summary.md",
    ]
    assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in contents(tmp_path)} == {
        (True, 0o750),
        (False, 0o640),
    }


def test_the_index_lists_each_policy_and_charts_its_worst_ratio(tmp_path):
    runs = [judged(frame_of(counts), name="Loans") for counts in (PASSED, WARNED, BLOCKED)]
    runs = [replace(run, created_at=f"2026-03-0{day}T09:30:00+00:00") for day, run in enumerate(runs, 1)]
    other = judged(frame_of(PASSED), name="Hiring")
    for run in (other, *runs):
        write_run(run, tmp_path)
    assert listed(tmp_path) == [run.run_id for run in (*runs[::-1], other)]
    assert re.findall(r"<title>2026-(.*?)</title>", index(tmp_path))[:3] == [
        "03-01 09:30:00 UTC: 0.96 for B (pass)",
        "03-02 09:30:00 UTC: 0.70 for B (warn)",
        "03-03 09:30:00 UTC: 0.60 for B (fail)",
    ]
    assert "1 of 3 runs blocked" in text_of(index(tmp_path))


def test_the_index_shows_batch_dates_and_models_and_charts_a_backfill_in_its_place(tmp_path):
    nights = [(PASSED, "02T00:00", "<v2>"), (BLOCKED, "03T06:30", "<v2>"), (WARNED, "01T00:00", "v1")]
    for counts, day, model in nights:
        write_run(
            replace(judge_counts(counts), as_of=f"2026-03-{day}:00+00:00", model_version=model), tmp_path
        )
    assert re.findall(r"<title>Batch of 2026-(.*?) for", index(tmp_path)) == [
        "03-01: 0.70",
        "03-02: 0.96",
        "03-03 06:30:00 UTC: 0.60",
    ]
    assert re.findall(r'dy="20"[^>]*>(.*?)<', index(tmp_path)) == ["2026-03-01", "2026-03-03"]
    assert re.findall(r">Model (.*?)<", index(tmp_path)) == ["v1", "&lt;v2&gt;", "&lt;v2&gt;"]
    assert ">Batch of 2026-03-01</span>" in index(tmp_path)


def test_the_index_shows_a_strict_warning_as_blocked_and_marks_a_changed_policy(tmp_path):
    write_run(replace(judge_counts(PASSED, min_ratio=0.7), created_at="2020-01-01T00:00:00+00:00"), tmp_path)
    write_run(judged(frame_of(WARNED), strict=True), tmp_path)
    assert re.search(r"blocked \S+ \S+ UTC policy changed g: B selected at 0\.70", text_of(index(tmp_path)))
    assert index(tmp_path).count("policy changed") == 1


def test_a_result_of_many_tables_is_stored_whole(tmp_path):
    result = judge_counts(BLOCKED)
    [check] = result.checks
    tables = [replace(check.tables[0], segment={"job": str(at)}) for at in range(501)]
    result = replace(result, checks=[replace(check, tables=tables[:size]) for size in (501, 0, 50)])
    stored = write_run(result, tmp_path).with_name("result.json")
    assert stored.read_text("utf-8") == result.to_json() + "\n"


def test_writing_a_run_twice_keeps_one(tmp_path):
    result = judge_counts(PASSED)
    assert write_run(result, tmp_path) == write_run(result, tmp_path)
    assert listed(tmp_path) == [result.run_id]


@pytest.mark.parametrize(
    ("trouble", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), ReportError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_full_disk_or_ctrl_c_leaves_the_folder_as_it_was(trouble, raised, tmp_path, monkeypatch):
    write_run(judge_counts(PASSED), tmp_path)
    before, move = contents(tmp_path), Path.replace

    def stop_at_the_result(path, target):
        if target.name == "result.json":
            raise trouble
        move(path, target)

    monkeypatch.setattr(Path, "replace", stop_at_the_result)
    with pytest.raises(raised):
        write_run(judge_counts(BLOCKED), tmp_path)
    assert contents(tmp_path) == before


def test_a_killed_run_is_never_listed_and_docs_clears_it_up(tmp_path):
    page = write_run(judge_counts(PASSED), tmp_path)
    script = """
import dataclasses, os, pathlib, sys
from fairness_checks.reports.site import write_run
from fairness_checks.stored import load_result
pathlib.Path.replace = lambda path, to: os._exit(9) if to.name == "result.json" else os.replace(path, to)
write_run(dataclasses.replace(load_result(sys.argv[1]), run_id="killed"), sys.argv[2])
"""
    assert subprocess.run([sys.executable, "-c", script, page.parent, tmp_path], check=False).returncode == 9
    leftover = tmp_path / "runs" / "killed"
    assert not rebuild(tmp_path).damaged
    assert listed(tmp_path) == [page.parent.name]
    assert leftover.exists(), "it could belong to a run that is still going"
    for path in (leftover, *leftover.iterdir()):
        os.utime(path, (0, 0))
    rebuild(tmp_path)
    assert not leftover.exists()


def test_docs_clears_up_nothing_that_a_run_did_not_write(tmp_path):
    write_run(judge_counts(PASSED), tmp_path)
    notes, staged = tmp_path / "runs" / "mine" / "notes.txt", tmp_path / ".partial-0" / "report.html"
    for file in (notes, staged):
        file.parent.mkdir()
        file.touch()
        for path in (file, file.parent):
            os.utime(path, (0, 0))
    rebuild(tmp_path)
    assert (notes.exists(), staged.parent.exists()) == (True, False)


def test_eight_runs_at_once_lose_none(tmp_path):
    runs, start = [judge_counts(PASSED) for _ in range(8)], Barrier(8)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda run: (start.wait(), write_run(run, tmp_path)), runs))
    assert sorted(listed(tmp_path)) == sorted(run.run_id for run in runs)


def test_a_slow_run_does_not_overwrite_the_index_with_a_stale_one(tmp_path, monkeypatch):
    slow, quick, render = judge_counts(PASSED), judge_counts(BLOCKED), site.render_index

    def overtaken(*arguments):
        monkeypatch.undo()
        write_run(quick, tmp_path)
        return render(*arguments)

    monkeypatch.setattr(site, "render_index", overtaken)
    write_run(slow, tmp_path)
    assert set(listed(tmp_path)) == {slow.run_id, quick.run_id}


def test_a_damaged_result_is_named_and_does_not_break_the_index(tmp_path):
    damaged = write_run(judge_counts(PASSED), tmp_path).parent
    (damaged / "result.json").write_text("{")
    sound = write_run(judge_counts(PASSED), tmp_path).parent
    assert listed(tmp_path) == [sound.name]
    assert re.search(f"1 stored run could not be read.*{damaged.name}", text_of(index(tmp_path)))


def test_docs_rebuilds_everything_from_the_results_and_skips_the_damaged(tmp_path, capsys):
    pages = [write_run(judge_counts(counts), tmp_path) for counts in (PASSED, BLOCKED)]
    before = contents(tmp_path)
    for path in (*pages, tmp_path / "index.html"):
        path.unlink()
    assert exit_code(["docs", "--out", str(tmp_path)]) == 0
    assert all(contents(tmp_path)[path] == before[path] for path in before if path.name != ".summaries.json")
    assert "Rebuilt 2 runs" in capsys.readouterr().out

    bad = shutil.copytree(pages[0].parent, tmp_path / "runs" / "bad") / "result.json"
    bad.write_text(bad.read_text().replace('"interval": [', '"interval": ["x", '))
    assert exit_code(["docs", "--out", str(tmp_path)]) == 0
    assert re.search("Skipped: .*bad", capsys.readouterr().err)
    assert len(listed(tmp_path)) == 2


def test_docs_needs_stored_runs(tmp_path, capsys):
    assert exit_code(["docs", "--out", str(tmp_path)]) == 2
    assert "holds no stored runs" in capsys.readouterr().err


def test_a_passing_run_that_cannot_be_written_keeps_its_verdict_and_exits_2(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert exit_code(["run", str(ROOT / "configs/hiring.yml"), "--out", str(tmp_path / "file")]) == 2
    shown = capsys.readouterr()
    assert "Not blocked" in shown.out
    assert "Cannot write the report" in shown.err


def test_another_sites_index_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(ReportError, match="another site"):
        write_run(judge_counts(PASSED), tmp_path)
    assert contents(tmp_path) == {tmp_path / "index.html": b"mine"}


@pytest.mark.parametrize("run_id", ["../elsewhere", "..", "", "a/b"])
def test_a_run_id_cannot_leave_the_folder(run_id, tmp_path):
    with pytest.raises(ReportError, match="cannot name a folder"):
        write_run(replace(judge_counts(PASSED), run_id=run_id), tmp_path / "out")
    assert contents(tmp_path) == {}


def test_the_index_shows_no_ratio_that_is_only_supposed(tmp_path):
    rows = [("A", 1, 200), ("A", 0, 200), ("B", 1, 100), ("B", 0, 100), ("B", None, 200)]
    decision = {"column": "hired", "missing": "exclude"}
    policy = {"data": {"count": "n"}, "groups": "g", "decision": decision, "checks": ["disparate_impact"]}
    result = validate(pd.DataFrame(rows, columns=["g", "hired", "n"]), policy)
    assert [(found.code, found.ratio) for found in result.findings("fail")] == [("uneven_loss", 0.5)]
    write_run(result, tmp_path)
    assert [worst.ratio for worst in stored_runs(tmp_path)[0].ratios] == [1]
