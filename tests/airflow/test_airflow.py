"""Real DAG runs on the Airflow that conftest.py starts."""

import json
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from fairness_checks import load_result

pytestmark = pytest.mark.service


def outcome(run):
    return run["run"], run["gate"], run["tries"], run["publish"]


def report_of(run):
    return Path(unquote(urlsplit(run["xcoms"]["fairness_report"]).path))


def stored(run, services):
    """The result beside the page that the run links to."""
    link = run["xcoms"]["fairness_report"]
    if link.startswith("s3://"):
        return json.loads(services.read(link.replace("report.html", "result.json")))
    return json.loads(report_of(run).with_name("result.json").read_text())


def test_the_example_publishes_only_the_batch_that_passes(runs, home):
    assert outcome(runs["screen_applicants"]) == ("success", "success", 1, "success")
    assert outcome(runs["penalised"]) == ("failed", "failed", 1, "upstream_failed")
    assert len(list((home / "screen" / "scored").iterdir())) == 2
    [published] = (home / "screen" / "published").iterdir()
    assert "female,-" not in published.read_text()


def test_a_blocked_gate_leaves_its_summary_report_and_link(runs, services):
    xcoms, result = runs["penalised"]["xcoms"], stored(runs["penalised"], services)
    summary = xcoms["fairness_summary"]
    assert (summary["status"], summary["blocked"], summary["rows"]) == ("fail", True, 2200)
    assert any("female" in cause for cause in summary["findings"])
    assert (result["as_of"], result["model_version"]) == ("2026-03-02T00:00:00+00:00", "2026.1")
    page = f"s3://reports/resume-screen/runs/{summary['run_id']}/report.html"
    assert xcoms["fairness_report"] == summary["report"] == runs["penalised"]["button"] == page
    assert b"Resume screen" in services.read(page)
    assert "fairness_checks.airflow.ReportLink" in runs["links"]


def test_reports_go_to_the_airflow_home_by_default(runs, home):
    report = report_of(runs["strict"])
    assert report.is_relative_to(home / "fairness-reports" / "strict" / "gate")
    assert load_result(report.parent).run_id == runs["strict"]["xcoms"]["fairness_summary"]["run_id"]


def test_a_served_bucket_is_linked_at_its_address(runs, services):
    summary = runs["served"]["xcoms"]["fairness_summary"]
    page = f"runs/{summary['run_id']}/report.html"
    assert summary["report"] == f"https://reports.example.com/a/{page}"
    assert b"<html" in services.read(f"s3://reports/a b/{page}")


def test_the_date_and_the_model_version_are_templates(runs, services):
    result = stored(runs["dated"], services)
    assert (result["as_of"], result["model_version"]) == ("2026-02-28T00:00:00+00:00", "7")


def test_a_run_given_no_date_is_dated_by_its_own_time(runs, services):
    assert stored(runs["undated"], services)["as_of"] == runs["undated"]["time"]


def test_the_copies_of_a_mapped_gate_are_batches_of_their_own(runs, home):
    folders = (home / "fairness-reports" / "regions" / "gate" / "runs").iterdir()
    results = {result.batch_id: result for result in map(load_result, folders)}
    assert sorted(results) == ["2026-03-01[0]", "2026-03-01[1]", "2026-03-02[0]", "2026-03-02[1]"]
    assert len({result.as_of for result in results.values()}) == 4
    assert "Pooled with 2 earlier runs" in " ".join(results["2026-03-02[0]"].checks[0].notes)


def test_a_steady_gap_is_blocked_by_the_history_in_the_bucket(runs, home):
    nights = [runs["nights"], *runs["later_nights"]]
    assert [night["publish"] for night in nights] == ["success", "success", "success", "upstream_failed"]
    assert not (home / "fairness-reports" / "nights").exists()
    # The same night, without the earlier ones.
    assert outcome(runs["lost"]) == ("success", "success", 1, "success")


def test_a_cleared_night_looks_only_at_the_nights_before_it(runs):
    """Any four of these nights block, and the bucket now holds three others."""
    first, again = (run["xcoms"]["fairness_summary"] for run in (runs["later_nights"][1], runs["cleared"]))
    assert outcome(runs["cleared"]) == ("success", "success", 1, "success")
    assert again["run_id"] != first["run_id"]
    assert again["findings"] == first["findings"]


def test_a_lost_history_warns_and_a_first_night_does_not(runs):
    lost, first = (
        " ".join(runs[name]["xcoms"]["fairness_summary"]["findings"]) for name in ("lost", "nights")
    )
    assert "this job has run before" in lost
    assert "history" not in first


@pytest.mark.parametrize("name", ["refused", "store_down", "history_down"])
def test_what_cannot_be_reached_is_retried(runs, name):
    assert outcome(runs[name]) == ("failed", "failed", 2, "upstream_failed")


def test_a_blocked_batch_stays_blocked_when_the_store_comes_back(runs):
    assert outcome(runs["store_back"]) == ("success", "success", 2, "skipped")


def test_a_retried_gate_calls_the_webhook_once(runs, services):
    back, down = sorted(services.announcements)
    assert back.startswith("Back: ")
    assert back.endswith(runs["store_back"]["xcoms"]["fairness_report"])
    assert down.startswith("Down: ")


def test_the_log_has_the_terminal_text_with_its_notes(runs, home):
    log = (home / "output.log").read_text()
    assert "FAIL  Nightly: Blocked: 1 check failed." in log
    assert "4,008 rows read" in log
    # No XCom or error, which Airflow may log too, holds a note.
    assert "Pooled with 2 earlier runs" in log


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


def test_out_may_be_an_object_storage_path(runs, services):
    assert runs["object_path"]["xcoms"]["fairness_report"].startswith("s3://reports/object_path/runs/")
    assert stored(runs["object_path"], services)["status"] == "warn"


@pytest.mark.parametrize(
    "name", ["strict", "bad_policy", "unwritable", "no_connection", "no_data", "no_version", "no_date"]
)
def test_what_another_try_cannot_mend_fails_once(runs, name):
    assert outcome(runs[name]) == ("failed", "failed", 1, "upstream_failed")


@pytest.mark.parametrize("name", ["unwritable", "store_down"])
def test_a_verdict_outlives_an_unwritable_report(runs, name):
    summary = runs[name]["xcoms"]["fairness_summary"]
    assert (summary["status"], summary["report"]) == ("fail", None)


def test_a_label_is_no_command_in_the_log(runs, home):
    assert outcome(runs["log_command"]) == ("failed", "failed", 1, "upstream_failed")
    log = (home / "output.log").read_text()
    assert "F##\\u005berror]" in log
    assert "##[error]" not in log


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
