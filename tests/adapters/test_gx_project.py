import shutil
from html import unescape
from pathlib import Path

import great_expectations as gx
import pytest
from great_expectations.expectations.row_conditions import Column

import fairness_checks
import fairness_expectations as fx
from fairness_checks.cli import exit_code
from tests.adapters.cases import (
    CONFIGS,
    FAILING,
    MESSAGE,
    SCREEN,
    WARNING,
    config_frame,
    intricate_batch,
    joined_config,
    people,
    run_python,
)
from tests.adapters.projects import Ratio, add_checkpoint
from tests.support import ROOT

RUN_CHECKPOINT = """
import great_expectations as gx, pandas as pd
result = gx.get_context(mode="file").checkpoints.get("gate").run({"dataframe": pd.read_csv("batch.csv")})
[validation] = result.run_results.values()
print(result.success, validation.results[0].result["details"]["message"])
"""
pytestmark = pytest.mark.usefixtures("no_project_after")


def data_docs(folder, frame, expectations, **run):
    """The validation's page and the suite's, with runs of white space made one."""
    suite = gx.ExpectationSuite("gate", expectations) if isinstance(expectations, list) else expectations
    add_checkpoint(fx.init_project(folder), suite).run({"dataframe": frame}, **run)
    site = folder / "gx/uncommitted/data_docs/local_site"
    pages = [next((site / part).rglob("*.html")) for part in ("validations", "expectations")]
    return [" ".join(page.read_text(encoding="utf-8").split()) for page in pages]


@pytest.mark.slow
def test_a_fresh_process_loads_the_plugin_or_cannot_open_the_project(tmp_path):
    assert exit_code(["gx-init", str(tmp_path)]) == 0
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    add_checkpoint(context, gx.ExpectationSuite("gate", [Ratio(**SCREEN)]))
    FAILING.to_csv(tmp_path / "batch.csv")

    assert run_python(RUN_CHECKPOINT, tmp_path).stdout == f"False {MESSAGE}\n"
    missing = run_python("import sys; sys.modules['fairness_expectations'] = None" + RUN_CHECKPOINT, tmp_path)
    assert (missing.returncode, missing.stdout) == (1, "")
    assert "fairness_expectations" in missing.stderr


def test_set_up_keeps_an_existing_project_and_can_be_repeated(tmp_path):
    gx.get_context(mode="file", project_root_dir=tmp_path).data_sources.add_pandas("mine")
    config = tmp_path / "gx/great_expectations.yml"
    before = config.read_text().splitlines()
    for folder in (tmp_path, tmp_path / "gx"):
        fx.init_project(folder)
        after = config.read_text().splitlines()
        after.remove("    module_name: fairness_expectations.store")
        assert after == before


def test_a_broken_project_is_explained(tmp_path, capsys):
    fx.init_project(tmp_path)
    (tmp_path / "gx/great_expectations.yml").write_text("config_version: [")
    assert exit_code(["gx-init", str(tmp_path)]) == 2
    assert "cannot open the project" in capsys.readouterr().err


def test_suites_round_trip(tmp_path):
    context = fx.init_project(tmp_path)
    suite = fx.suite_from_policy(intricate_batch()[1], history=Path("runs"))
    groups = {"race": {"column": "code", "labels": {3: "Black", 5: "White"}, "unknown": (6, 7)}}
    suite.add_expectation(Ratio(groups=groups, decision="hired", row_condition=Column("job") == "sales"))
    context.suites.add(suite)
    assert suite.is_fresh().success
    loaded = context.suites.get("Intricate")
    assert loaded.expectations == suite.expectations
    assert loaded.expectations[0].id_column == "person"


def test_a_saved_suite_with_a_bad_option_does_not_load(tmp_path):
    context = fx.init_project(tmp_path)
    context.suites.add(gx.ExpectationSuite("gate", [Ratio(**SCREEN, min_ratio=0.9)]))
    saved = tmp_path / "gx/expectations/gate.json"
    saved.write_text(saved.read_text().replace("0.9", "90"))
    with pytest.raises(fairness_checks.PolicyError, match="min_ratio"):
        context.suites.get("gate")


def test_the_example_suite_gates_the_example_data(tmp_path):
    context = fx.init_project(tmp_path)
    shutil.copy(ROOT / "expectations/hiring.json", tmp_path / "gx/expectations")
    suite = context.suites.get("hiring")
    assert len(suite.expectations) == 4
    for example, success in [("hiring.yml", True), ("hiring_blocked.yml", False)]:
        frame, _ = joined_config(ROOT / "configs" / example)
        outcome = context.data_sources.pandas_default.read_dataframe(frame).validate(suite)
        assert outcome.success == success
        assert "error" not in [each.result["details"]["status"] for each in outcome.results]


def test_data_docs_show_the_sentence_and_the_table_with_labels_intact(tmp_path):
    frame = people(**{"<$25k": (36, 120), "<b>$$ & $text</b>": (200, 400)}).rename(columns={"sex": "<i>$pay"})
    expectation = Ratio(groups="<i>$pay", decision="hired", min_ratio={"$PARAMETER": "floor"})
    page, suite_page = data_docs(tmp_path, frame, [expectation], expectation_parameters={"floor": 0.75})
    for text in ("&lt;$25k", "&lt;b&gt;$$ &amp; $text&lt;/b&gt;", "120", "30.0%", "0.60", "0.44 to 0.79"):
        assert f"> {text} </div>" in page
    assert "Failed: &lt;i&gt;$pay: &lt;$25k selected at 0.60" in page
    assert ">0.75</span> of any other's rate" in page
    assert ">the parameter floor</span> of any other's rate" in suite_page
    assert "<i>$pay" not in page + suite_page


def test_data_docs_show_warnings_errors_and_conditions(tmp_path):
    expectations = [
        Ratio(**SCREEN, row_condition=Column("hired") >= 0),
        Ratio(groups="<u>", decision="hired"),
    ]
    page, _ = data_docs(tmp_path, WARNING, expectations)
    assert "Warning: sex: Female selected at 0.25" in page
    assert "fa-exclamation-circle" in page
    assert "row_condition: hired &gt;= 0" in page
    assert "No verdict: " in page
    assert "<u>" not in page


def test_data_docs_cut_long_results_short_but_keep_what_is_flagged(tmp_path):
    frame = people(**{f"g{at}": (100, 200) for at in range(60)}, last=(1, 100))
    page, _ = data_docs(tmp_path, frame, [Ratio(**SCREEN)])
    assert "> last </div>" in page
    assert "holds 12 more rows" in page


@pytest.mark.filterwarnings("ignore:The policy's `notify`")
@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_data_docs_draw_every_example(tmp_path, path, caplog):
    frame = config_frame(path)
    page, _ = data_docs(tmp_path, frame, fx.suite_from_policy(path, name="gate", history=tmp_path / "runs"))
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
    for check in fairness_checks.validate(frame, path, history=tmp_path / "runs").checks:
        assert check.message in unescape(page)
        assert all(f"> {column.heading} </div>" in unescape(page) for column in check.columns)
