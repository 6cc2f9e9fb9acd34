"""No copy of the rows outlives a run for long, however it ends."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager

import pytest

from fairness_checks import validate
from fairness_checks.engines.temporary import private_folder, remove_abandoned

POLICY = "groups: sex\ndecision: hired\nchecks: [disparate_impact]\n"
ROWS = "F,1\nF,0\nM,1\nM,0\n"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def copying(tmp_path, scratch):
    """A run that is part way through copying its rows from a pipe, which stays open until the block ends."""

    @contextmanager
    def copying(hang_up=signal.SIG_DFL):
        os.mkfifo(pipe := tmp_path / "pipe")
        (tmp_path / "gate.yml").write_text(POLICY)
        command = [sys.executable, "-m", "fairness_checks", "run", "gate.yml", "--data", pipe, "--no-report"]
        before = signal.signal(signal.SIGHUP, hang_up)
        run = subprocess.Popen(command, cwd=tmp_path)
        signal.signal(signal.SIGHUP, before)
        with run, pipe.open("w") as rows:
            rows.write("sex,hired\n" + ROWS * 200_000)
            rows.flush()
            assert copies(scratch)
            yield run

    return copying


def copies(scratch):
    return [path for path in scratch.rglob("*") if path.is_file() and ROWS.encode() in path.read_bytes()]


@pytest.mark.parametrize("stops", [[signal.SIGTERM], [signal.SIGHUP], [signal.SIGTERM, signal.SIGHUP]])
@pytest.mark.slow
def test_a_signal_cleans_up(copying, scratch, stops):
    with copying() as run:
        for stop in stops:
            run.send_signal(stop)
    assert (run.returncode, list(scratch.iterdir())) == (2, [])


@pytest.mark.slow
def test_nohup_is_honoured(copying):
    with copying(signal.SIG_IGN) as run:
        run.send_signal(signal.SIGHUP)
    assert run.returncode == 0


@pytest.mark.slow
def test_the_next_run_removes_what_a_kill_left_and_spares_a_live_run(copying, scratch, write):
    def next_run():
        policy = {"groups": "sex", "decision": "hired", "checks": ["disparate_impact"]}
        assert validate(write("sex,hired\n" + ROWS), policy).rows == 4

    with copying() as run:
        next_run()
        assert copies(scratch)
        run.kill()
    assert copies(scratch)
    next_run()
    assert not list(scratch.iterdir())


def test_a_run_in_the_same_process_is_spared(scratch):
    with ExitStack() as cleanup:
        folder = private_folder(cleanup)
        remove_abandoned()
        assert folder.is_dir()
        assert folder.parent.stat().st_mode & 0o077 == 0
    assert not list(scratch.iterdir())


@pytest.mark.slow
def test_what_is_not_ours_is_spared(copying, scratch, write, tmp_path, monkeypatch):
    with copying() as run:
        run.kill()
    [copy] = copies(scratch)
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        remove_abandoned()
    assert copy.exists()

    kept = copy.parent.parent.rename(tmp_path / "kept")
    (scratch / "fairness-checks-link").symlink_to(kept)
    for name in ("fairness-checks-main/lock", "fairness-checks-0.1/rows/a.csv", "fairness-checks-log"):
        write(ROWS, f"scratch/{name}")
    remove_abandoned()
    assert (len(copies(scratch)), len(copies(kept))) == (3, 1)
