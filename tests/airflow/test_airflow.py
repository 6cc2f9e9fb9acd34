"""Real DAG runs, in one Airflow home and one process, since each takes a while to start."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from fairness_checks import load_result
from tests.sources.databases.places import Place, write_csv
from tests.support import ROOT, code_blocks

pytestmark = pytest.mark.service
COLUMNS = {"gender": "text", "score": "real"}
HIDDEN_FAILURE = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from fairness_checks.airflow import FairnessGateOperator

with DAG("hidden"):
    gate = FairnessGateOperator(task_id="gate", policy="policy.yml")
    gate >> EmptyOperator(task_id="publish") >> EmptyOperator(task_id="clean_up", trigger_rule="all_done")
"""


def scored(women_selected):
    return [(sex, float(n < x)) for sex, x in (("F", women_selected), ("M", 25)) for n in range(50)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("airflow")


@pytest.fixture(scope="module")
def runs(home, postgres_url):
    dags = Path(shutil.copytree(ROOT / "examples" / "airflow", home / "dags"))
    script = shutil.copy(Path(__file__).with_name("airflow_dags.py"), dags)
    write_csv(home / "blocked.csv", COLUMNS, scored(5))
    write_csv(home / "warned.csv", COLUMNS, scored(17))
    write_csv(home / "commands.csv", COLUMNS, [(f"{sex}##[error]", score) for sex, score in scored(5)])
    postgres = Place("postgres", home, postgres_url)
    postgres.load("applicants", COLUMNS, scored(5))
    [documented] = code_blocks("docs/airflow.md", "python")
    (dags / "documented.py").write_text(documented.replace("hiring.", f"{postgres.schema}."))
    (dags / "hidden.py").write_text(HIDDEN_FAILURE)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = os.environ | {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "0",
            "AIRFLOW_CONN_WAREHOUSE": postgres_url.replace("postgresql+psycopg", "postgres"),
            "AIRFLOW_CONN_CLOSED": f"postgres://gate:secret@127.0.0.1:{closed.getsockname()[1]}/hr",
        }
        try:
            for command in (["-m", "airflow", "db", "migrate"], [script, home / "runs.json"]):
                done = subprocess.run(
                    [sys.executable, *command], env=environment, cwd=home, capture_output=True, text=True
                )
                assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
            (home / "output.log").write_text(done.stdout + done.stderr)
        finally:
            postgres.drop()
    return json.loads((home / "runs.json").read_text())


def outcome(run):
    return run["run"], run["gate"], run["tries"], run["publish"]


def report_of(run):
    return Path(unquote(urlsplit(run["xcoms"]["fairness_report"]).path))


def test_the_example_publishes_only_the_batch_that_passes(runs, home):
    assert outcome(runs["screen_applicants"]) == ("success", "success", 1, "success")
    assert outcome(runs["penalised"]) == ("failed", "failed", 1, "upstream_failed")
    assert len(list((home / "screen" / "scored").iterdir())) == 2
    [published] = (home / "screen" / "published").iterdir()
    assert "female,-0.2" not in published.read_text()


def test_a_blocked_gate_leaves_its_summary_report_and_link(runs, home):
    xcoms, report = runs["penalised"]["xcoms"], report_of(runs["penalised"])
    summary = xcoms["fairness_summary"]
    assert (summary["status"], summary["blocked"], summary["rows"]) == ("fail", True, 1100)
    assert sum("100/500 against 200/500" in cause for cause in summary["findings"]) == 1
    assert report.is_relative_to(home / "fairness-reports" / "screen_applicants" / "gate")
    assert load_result(report.with_name("result.json")).run_id == summary["run_id"]
    assert xcoms["_link_ReportLink"] == summary["report"] == report.as_uri()
    assert "fairness_checks.airflow.ReportLink" in runs["links"]


def test_skipping_reaches_every_later_task_but_a_teardown(runs):
    assert outcome(runs["skip"]) == ("success", "success", 1, "skipped")
    assert (runs["skip"]["announce"], runs["skip"]["clean_up"]) == ("skipped", "success")


def test_a_mapped_gate_fails_since_it_cannot_skip(runs):
    assert outcome(runs["mapped"]) == ("failed", "failed", 1, "upstream_failed")
    assert runs["mapped"]["xcoms"]["fairness_summary"]["blocked"]


def test_a_warning_passes_and_out_is_a_template(runs, home):
    assert outcome(runs["warned"]) == ("success", "success", 1, "success")
    assert runs["warned"]["xcoms"]["return_value"]["status"] == "warn"
    assert report_of(runs["warned"]).is_relative_to(home / "warned")


@pytest.mark.parametrize(
    "name", ["strict", "bad_policy", "unwritable", "no_connection", "no_data", "url_out"]
)
def test_what_another_try_cannot_mend_fails_once(runs, name):
    assert outcome(runs[name]) == ("failed", "failed", 1, "upstream_failed")


def test_a_verdict_outlives_an_unwritable_report(runs):
    summary = runs["unwritable"]["xcoms"]["fairness_summary"]
    assert (summary["status"], summary["report"]) == ("fail", None)


def test_a_label_is_no_command_in_the_log(runs, home):
    assert outcome(runs["log_command"]) == ("failed", "failed", 1, "upstream_failed")
    log = (home / "output.log").read_text()
    assert "F##\\u005berror]" in log
    assert "##[error]" not in log


def test_a_refused_connection_is_retried(runs):
    assert outcome(runs["refused"]) == ("failed", "failed", 2, "upstream_failed")


def test_the_documented_dag_reads_postgres_and_its_teardown_hides_nothing(runs):
    run = runs["nightly_screen"]
    assert (*outcome(run), run["clean_up"]) == ("failed", "failed", 1, "upstream_failed", "success")
    assert run["xcoms"]["fairness_summary"]["rows"] == 100
    assert run["xcoms"]["fairness_report"].startswith("https://reports.example.com/screen/runs/")


def test_all_done_cannot_turn_a_failed_gate_green(runs):
    [(file, error)] = runs["errors"].items()
    assert file.endswith("hidden.py")
    assert "'clean_up' (all_done). Mark a clean-up task with .as_teardown()" in error
    assert "hidden" not in runs
    assert outcome(runs["all_done_with_a_last_task"]) == ("failed", "failed", 1, "upstream_failed")
