import json
import runpy
import shutil
from pathlib import Path

import openpyxl
import pytest
import yaml

from fairness_checks import validate
from fairness_checks.cli import exit_code
from tests.support import ROOT, lines_of

CONFIGS = ROOT / "configs"


def run(*arguments):
    return exit_code(list(map(str, arguments)))


@pytest.fixture(scope="module")
def result():
    return validate(None, CONFIGS / "nyc_ll144.yml")


@pytest.fixture
def stored(result, tmp_path):
    (tmp_path / "result.json").write_text(result.to_json())
    return tmp_path / "result.json"


@pytest.mark.parametrize(
    ("kind", "text"), [("ll144", "Scoring rate"), ("model-card", "Resume scorer"), ("csv", "rate")]
)
def test_a_file_gets_what_standard_output_does(kind, text, stored, tmp_path, capsysbinary):
    assert run("export", kind, stored.parent) == 0
    printed = capsysbinary.readouterr().out
    assert run("export", kind, stored, "--out", tmp_path / "new" / "out") == 0
    assert (tmp_path / "new" / "out").read_bytes() == printed
    assert text.encode() in printed


def test_a_workbook_with_hidden_counts(stored, tmp_path):
    assert run("export", "xlsx", stored, "--out", tmp_path / "t.xlsx", "--hide-below", 10) == 0
    headings, *rows = openpyxl.load_workbook(tmp_path / "t.xlsx")["1 disparate_impact"].values
    totals = [row[headings.index("Total")] for row in rows]
    assert "hidden" in totals
    assert min(total for total in totals if total != "hidden") >= 10


def test_the_result_is_not_overwritten(stored, tmp_path, capsys):
    before = stored.read_bytes()
    (tmp_path / "link").symlink_to(stored)
    for source, out in ((stored, stored), (tmp_path, stored), (stored, tmp_path / "link")):
        assert run("export", "csv", source, "--out", out) == 2
        assert "made from" in capsys.readouterr().err
    assert stored.read_bytes() == before


def test_the_policy_and_its_data_are_not_overwritten(tmp_path, capsys):
    (tmp_path / "data").mkdir()
    policy = shutil.copy(CONFIGS / "candidates.yml", tmp_path)
    data = shutil.copy(CONFIGS / "data/holdout.csv", tmp_path / "data")
    for more in (
        [policy],
        [data],
        [data, "--data", tmp_path / "data"],
        [data, "--data", tmp_path / "*/*.csv"],
    ):
        assert run("export", "reweighing", policy, "--out", *more) == 2
        assert "made from" in capsys.readouterr().err
    assert run("export", "reweighing", policy) == 0
    assert capsys.readouterr().out.startswith("attribute,group,favorable,rows,weight\r\nsex,Female,True,")


def test_a_failed_write_leaves_the_earlier_file(stored, tmp_path, monkeypatch, capsys):
    out = tmp_path / "out.csv"
    out.write_text("earlier")

    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert run("export", "csv", stored, "--out", out) == 2
    assert "No space left" in capsys.readouterr().err
    assert out.read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"out.csv", "result.json"}


def test_a_policy_is_not_a_result(capsys):
    assert run("export", "csv", CONFIGS / "hmda.yml") == 2
    assert "not a result" in capsys.readouterr().err


def test_dbt_tests(capsys):
    assert run("export", "dbt", CONFIGS / "hmda.yml", "--model", "loans") == 0
    [model] = yaml.safe_load(capsys.readouterr().out)["models"]
    assert (model["name"], len(model["data_tests"])) == ("loans", 3)


def test_compare_in_each_format(capsys):
    command = ["compare", CONFIGS / "candidates.yml", "current", "no_proxy:0.45", "simple", "--format"]
    assert run(*command, "json") == 0
    assert [each["marked"] for each in json.loads(capsys.readouterr().out)["candidates"]] == [
        False,
        True,
        False,
    ]
    for form in ("text", "markdown"):
        assert run(*command, form) == 0
        assert "*: less discriminatory at no significant loss" in capsys.readouterr().out


def test_the_hmda_policy_on_a_real_file(public_data):
    result = validate(public_data / "hmda_louisiana_2017.csv", CONFIGS / "hmda.yml")
    race = result.checks[0].tables[0]
    assert {group: (row["selected"], row["total"]) for group, row in lines_of(race).items()} == {
        "White": (3914, 4487),
        "Black or African American": (783, 1077),
        "Asian": (69, 76),
        "American Indian or Alaska Native": (28, 45),
        "Native Hawaiian or Other Pacific Islander": (8, 10),
        "(unknown)": (508, 626),
    }
    assert (result.status, race.reference) == ("fail", "Asian")
    assert {found.group for found in race.findings if found.status == "fail"} == {
        "American Indian or Alaska Native"
    }


@pytest.mark.filterwarnings("ignore:::fairlearn")
@pytest.mark.slow
def test_the_mitigation_example_clears_the_retrained_models(capsys):
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(ROOT / "examples/candidates/mitigate.py"), run_name="__main__")
    assert capsys.readouterr().out.endswith("May replace the incumbent: reweighed, constrained\n")
