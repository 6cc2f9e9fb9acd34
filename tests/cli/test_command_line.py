import json
import re
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from fairness_checks import GateFailedError, validate
from fairness_checks import cli as command_line
from fairness_checks.reports.junit import junit_xml
from fairness_checks.reports.markdown import summary_markdown
from fairness_checks.reports.terminal import terminal_text
from tests.support import ROOT, cli, judge_counts

POLICY = "data: {path: data.csv%s}\ngroups: sex\ndecision: %s\nchecks: [disparate_impact]\n"
LOW = "sex,hired\n" + "M,1\n" * 4 + "M,0\nF,1\n" + "F,0\n" * 4


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, data=LOW, decision="hired", options=""):
        (tmp_path / "data.csv").write_text(data)
        (tmp_path / "gate.yml").write_text(POLICY % (options, decision))
        return command_line.exit_code(list(arguments or ("run", "gate.yml"))), *capsys.readouterr()

    return run


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yml")), ids=lambda path: path.stem)
def test_every_shipped_policy_runs_as_it_is(path, run):
    expected = re.match(r"# Expected: (\w+)", path.read_text())[1]
    code, out, _ = run("run", str(path), "--format", "json")
    assert (json.loads(out)["status"], code) == (expected, int(expected == "fail"))


def test_a_blocked_run_as_a_process(tmp_path):
    done = cli("run", ROOT / "configs/hiring_blocked.yml", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.startswith("FAIL  Hiring funnel, retrained model: Blocked")
    [folder] = (tmp_path / "fairness-reports/runs").iterdir()
    assert {file.name for file in folder.iterdir()} >= {
        "report.html",
        "result.json",
        "junit.xml",
        "summary.md",
    }
    assert (tmp_path / "fairness-reports/index.html").exists()


def test_a_warning_blocks_only_a_strict_run(run, tmp_path):
    assert run("run", "gate.yml", "--no-report")[0] == 0
    assert run("run", "gate.yml", "--no-report", "--strict")[0] == 1
    assert not (tmp_path / "fairness-reports").exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"data": "sex,hierd\nF,1\n"}, "no column 'hired'. Did you mean 'hierd'"),
        ({"data": "sex,hired\n"}, "no rows"),
        ({"data": "sex,hired\nF,\nM,NaN\nM,1\n"}, "decision is missing .* in 2 rows"),
        ({"data": "sex,hired\nF,1\nM,2\n"}, "holds '1', '2'. Say which are favourable with `one_of`"),
        ({"data": "sex,s\nF,1\nM,high\n", "decision": "{column: s, above: 0}"}, "text instead of a number"),
        ({"data": "sex,hired,n\nF,1,-3\nM,1,9\n", "options": ", count: n"}, "negative.*'-3'"),
        (
            {"data": "sex,hired,n\nF,1,2.5\nM,1,\n", "options": ", count: n"},
            "fractional or not a number in 2 rows",
        ),
        ({"data": "sex,hired,id\nF,1,1\nM,1,1\n", "options": ", id: id"}, "'id' is repeated"),
        ({"options": ", attributes: {path: data.csv, key: hired}"}, "'hired' is repeated"),
        ({"options": ", attributes: {path: nowhere.csv, key: hired}"}, "nowhere.csv"),
        ({"decision": "[unclosed"}, "gate.yml, line"),
    ],
)
def test_bad_input_is_one_message_and_exit_2(run, tmp_path, given, message):
    code, out, err = run(**given)
    assert (code, out) == (2, "")
    assert re.fullmatch(f"Error: .*{message}.*\n", err)
    assert not (tmp_path / "fairness-reports").exists()


def test_an_empty_data_option_does_not_fall_back_to_the_policys_file(run):
    assert run("run", "gate.yml", "--data", "")[0] == 2


@pytest.mark.parametrize("fault", [ZeroDivisionError, BaseException, SystemExit])
def test_a_bug_is_exit_2(run, monkeypatch, fault):
    monkeypatch.setattr("fairness_checks.gate.runner.judge", Mock(side_effect=fault))
    code, _, err = run()
    assert code == 2
    assert "a bug in fairness-checks" in err


def test_an_unwritable_report_keeps_the_verdict_and_never_exits_0(run):
    code, out, err = run("run", "gate.yml", "--out", "data.csv/reports")
    assert (code, out[:4], err[:6]) == (2, "WARN", "Error:")


def test_lint_reads_no_data(run):
    assert run("lint", "gate.yml", data="")[0] == 0
    assert run("lint", "gate.yml", decision="{colum: x}")[0] == 2


def test_init_writes_a_policy_that_runs_and_says_what_it_left_out(run):
    data = (
        "Gender,applicant_age,zip,hired\n" + "F,30,1,1\nM,50,1,1\nF,41,2,0\nM,22,2,0\nDeclined,30,1,1\n" * 30
    )
    code, out, err = run("init", "data.csv", data=data)
    assert code == 0
    assert "column: Gender" in out
    assert "Left out, and could be protected attributes: 'zip'." in err
    assert [table.attribute for table in validate(None, "policy.yml").checks[0].tables] == ["sex", "age"]
    assert "already exists" in run("init", "data.csv")[2]


def test_init_says_in_the_terminal_what_stops_the_run(run):
    code, _, err = run("init", "data.csv", data="sex,status\n" + "F,A\nM,B\n" * 5)
    assert code == 0
    assert "will not run yet" in err
    assert "1. Which of 'A', 'B' in 'status' are favourable?" in err
    code, _, err = run("lint", "policy.yml")
    assert code == 2
    assert "TODO 1" in err


def test_init_takes_the_names_of_a_file_with_no_header(run):
    assert run("init", "data.csv", "--columns", "sex, hired", data=LOW.partition("\n")[2])[0] == 0
    assert validate(None, "policy.yml").checks[0].tables[0].attribute == "sex"


def test_raise_for_status():
    assert judge_counts({"A": (4, 5), "B": (1, 5)}).raise_for_status() is None
    with pytest.raises(GateFailedError, match=r"B selected at 0\.60"):
        judge_counts({"A": (200, 400), "B": (36, 120)}).raise_for_status()


def test_labels_stay_text_in_the_short_reports():
    label = "<b>*a*|[x](y) &amp; `z` \\ _i_"
    result = judge_counts({"A": (200, 400), label + "\x1b[2J": (36, 120)})
    assert "\x1b[2J" not in terminal_text(result)
    failure = ElementTree.fromstring(junit_xml(result)).find("testsuite/testcase/failure")
    assert label in failure.text
    page = ElementTree.fromstring(f"<p>{MarkdownIt().enable('table').render(summary_markdown(result))}</p>")
    assert page.find("table/tbody/tr/td").text.startswith(label)
