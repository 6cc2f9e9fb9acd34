"""Where commands write, and what their output can do to a terminal or a log."""

import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
import yaml

from fairness_checks import ReportError, load_result, validate, write_run
from fairness_checks.cli import exit_code
from fairness_checks.exports.spreadsheets import csv_text, tables_xlsx
from fairness_checks.stored import place, stored_runs
from fairness_checks.wording import inert
from tests.support import frame_of, judge_counts

LABELS = ["::error::a", "b\n::stop-commands::x", "c ##[error]d", "e ##vso[task.complete]", "f\x1b[2J\x9b\x07"]
ACTIVE = re.compile(r"^\s*::|##\[|##vso\[|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)", re.MULTILINE)
URLS = [
    "s3://",
    "s3://key:s3cret@bucket/reports",
    "s3://bucket/reports?token=s3cret",
    "simplecache::s3://bucket/reports",
    "postgresql://gate:s3cret@host/hr",
    "postgresql+psycopg:/gate:s3cret@host/hr",
    "postgresql//gate:s3cret@host/hr",
    "postgresql:gate:s3cret@host",
    "host=db password=s3cret",
]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = frame_of({label: (20 + 30 * at, 200) for at, label in enumerate(LABELS)})
    frame = frame.rename(columns={"g": "::sex ##[x]"}).assign(**{"::other": frame.hired})
    frame.to_csv("data.csv", index=False)
    policy = {
        "name": "::warning::name",
        "data": {"path": "data.csv", "count": "n"},
        "groups": {"::sex": "::sex ##[x]"},
        "decision": "hired",
        "label": "::other",
        "checks": [{"disparate_impact": {"name": "::notice::check"}}],
    }
    Path("::gate.yml").write_text(yaml.safe_dump(policy))
    Path("result.json").write_text(validate(None, "::gate.yml").to_json())
    return tmp_path


@pytest.mark.parametrize(
    ("command", "code"),
    [
        *((f"run ::gate.yml --format {form}", 1) for form in ("text", "json", "markdown")),
        *((f"compare ::gate.yml hired ::other --format {form}", 0) for form in ("text", "json", "markdown")),
        *((f"export {kind} result.json", 0) for kind in ("csv", "model-card")),
        ("export reweighing ::gate.yml", 0),
        ("export dbt ::gate.yml --model m", 0),
        ("lint ::gate.yml", 0),
        ("init data.csv --out -", 0),
        ("run ::gate.yml --data a\n::error::\x1b[2J.csv", 2),
        ("run ::gate.yml a\n::error::b", 2),
    ],
)
def test_no_output_holds_a_log_command_or_a_control_character(project, capsys, command, code):
    assert exit_code(command.split(" ")) == code
    printed = "\n".join(capsys.readouterr())
    assert re.search("error|warning|notice|sex", printed)
    assert not ACTIVE.search(printed)


def test_printed_json_keeps_every_label(project, capsys):
    exit_code(["run", "::gate.yml", "--format", "json"])
    printed, stored = json.loads(capsys.readouterr().out), json.loads(Path("result.json").read_text())
    assert printed["checks"] == stored["checks"]


@pytest.mark.parametrize("text", [" \t::a", "\u00a0::a", "a\r::b", "a\x85::b", ":::a", "###[a", "##VSO[a"])
def test_what_a_runner_would_trim_hides_no_command(text):
    assert not ACTIVE.search(inert(text).lower())


def test_ordinary_text_is_printed_as_it_is():
    text = "## a::b [c]\r\n\té 日本\n"
    assert inert(text) == text


def test_spreadsheets_hold_no_control_characters():
    [_, row] = csv.reader(io.StringIO(csv_text(["h"], [["a\x1b[2J\x00", "b\x9b", "\x0b=1+1", -1]])))
    assert row == ["a\ufffd[2J\ufffd", "b\ufffd", "' =1+1", "-1"]
    book = openpyxl.load_workbook(io.BytesIO(tables_xlsx(judge_counts({"A": (5, 9), "b\x1b\x9b": (5, 9)}))))
    assert "b\ufffd\ufffd" in {cell for row in book.worksheets[1].values for cell in row}


@pytest.mark.parametrize(
    ("command", "code"),
    [("schema policy >/dev/full", 2), ("schema policy | true", 0), ("run 2>/dev/full", 2)],
)
def test_a_full_disk_fails_a_command_whose_output_is_its_work(command, code):
    script = f'PYTHONUNBUFFERED= "$0" -m fairness_checks {command}'
    assert subprocess.run(["bash", "-o", "pipefail", "-c", script, sys.executable]).returncode == code


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize(
    "command",
    [
        "run absent.yml --out",
        "docs --out",
        "init absent.csv --out",
        "export csv absent.json --out",
        "export reweighing absent.yml --out",
        "export dbt absent.yml --model m --out",
        "export csv",
    ],
)
def test_a_url_that_is_mistyped_or_holds_a_password_is_refused_before_anything_is_read(
    tmp_path, monkeypatch, capsys, command, url
):
    monkeypatch.chdir(tmp_path)
    assert exit_code([*command.split(), url]) == 2
    error = capsys.readouterr().err
    assert "looks like a URL" in error
    assert "s3cret" not in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("url", URLS[:-1])
@pytest.mark.parametrize("form", [str, Path, Path("policies").joinpath])
def test_the_library_refuses_such_a_url_too(tmp_path, monkeypatch, url, form):
    monkeypatch.chdir(tmp_path)
    result = judge_counts({"A": (5, 9), "B": (5, 9)})
    for use in (load_result, stored_runs, lambda out: write_run(result, out)):
        with pytest.raises(ReportError, match="looks like a URL") as raised:
            use(form(url))
        assert "s3cret" not in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_a_mistyped_url_is_not_an_empty_history():
    policy = {
        "name": "Nightly",
        "groups": "g",
        "decision": "hired",
        "checks": [{"disparate_impact": {"window": {"runs": 3}}}],
    }
    with pytest.raises(ReportError, match="`history` looks like a URL"):
        validate(frame_of({"A": (5, 9), "B": (5, 9)}), policy, history="s3:/bucket/reports")


def test_a_starter_policy_is_not_written_to_a_store(capsys):
    assert exit_code(["init", "absent.csv", "--out", "memory://policy.yml"]) == 2
    assert "only a path on this machine" in capsys.readouterr().err


@pytest.mark.parametrize(
    "path", ["C:/reports", r"C:\jobs\gate@2", "out/manual__2025-01-01T10:00:00+00:00", "gate@2/out", "a//b"]
)
def test_an_unusual_path_is_no_url(path):
    assert place(path, "--out") == Path(path)


def test_a_stray_argument_is_shown_without_its_password(capsys):
    assert exit_code(["run", "gate.yml", "postgresql://gate:s3cret@host/hr"]) == 2
    assert ":***@host" in capsys.readouterr().err
