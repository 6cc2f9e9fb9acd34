import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from fairness_checks import ReportError, load_result, validate, write_run
from fairness_checks.cli import exit_code
from fairness_checks.reports.site import rebuild
from fairness_checks.stored import Catalog, stored_runs
from tests.reports.pages import BLOCKED, PASSED
from tests.support import ROOT, frame_of, judge_counts

pytestmark = pytest.mark.service

WRITER = """
import dataclasses, os, sys, s3fs
from fairness_checks import load_result, write_run
source, out, name, fatal = sys.argv[1:]
result, put = dataclasses.replace(load_result(source), run_id=name), s3fs.S3FileSystem._pipe_file

async def put_or_die(self, path, *arguments, **options):
    if path.endswith(fatal):
        os._exit(9)
    await put(self, path, *arguments, **options)

s3fs.S3FileSystem._pipe_file = put_or_die
print("ready", flush=True)
sys.stdin.read()
write_run(result, out)
"""


def listed(bucket):
    return re.findall(r'<td><a href="runs/([^/]+)/report.html"', bucket.text("index.html"))


def write_in_processes(bucket, tmp_path, names, killed_at="nothing"):
    """The exit codes of writers that all start at the same moment."""
    source = write_run(judge_counts(PASSED), tmp_path).parent
    commands = [[sys.executable, "-c", WRITER, source, bucket.url, name, killed_at] for name in names]
    writers = [subprocess.Popen(each, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for each in commands]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    return [writer.wait() for writer in writers]


def test_a_run_is_stored_with_types_that_a_browser_opens(bucket):
    result = judge_counts(BLOCKED)
    page, run = write_run(result, bucket.url), f"runs/{result.run_id}"
    assert str(page) == f"{bucket.url}/{run}/report.html"
    assert {key: bucket.get(key)["ContentType"] for key in bucket.keys()} == {  # noqa: SIM118
        ".summaries.json": "application/json",
        "index.html": "text/html; charset=utf-8",
        f"{run}/report.html": "text/html; charset=utf-8",
        f"{run}/result.json": "application/json",
        f"{run}/junit.xml": "application/xml",
        f"{run}/summary.md": "text/markdown; charset=utf-8",
    }
    for location in (page.parent, f"{bucket.url}/{run}/", f"{bucket.url}/{run}/result.json"):
        assert load_result(location).to_json() == result.to_json()


def test_a_place_may_be_given_in_any_form(bucket, tmp_path, monkeypatch):
    from upath import UPath

    monkeypatch.chdir(tmp_path)
    forms = [f"{bucket.url}/", Path(bucket.url), UPath(bucket.url)]
    for count, form in enumerate(forms, 1):
        write_run(judge_counts(PASSED), form)
        assert len(stored_runs(form)) == count
    assert not list(tmp_path.iterdir())
    assert write_run(judge_counts(PASSED), tmp_path.as_uri()).is_relative_to(tmp_path)


@pytest.mark.parametrize("url", ["s3://{}", "s3://{}/été 1+1/a=b", "memory://{}/gate"])
def test_other_places(bucket, url):
    result, url = judge_counts(PASSED), url.format(bucket.name)
    assert stored_runs(url) == []
    assert str(write_run(result, url)) == f"{url}/runs/{result.run_id}/report.html"
    assert [run.run_id for run in rebuild(url).runs] == [result.run_id]


def test_a_paths_own_options_are_used_and_never_shown(bucket, endpoint, cut_off):
    from upath import UPath

    cut_off()
    page = write_run(judge_counts(PASSED), UPath(bucket.url, endpoint_url=endpoint, key="k", secret="Zelda"))
    assert listed(bucket) == [page.parent.name]
    assert "Zelda" not in str(page) + "".join(map(bucket.text, bucket.keys()))


def test_a_result_takes_one_request_from_any_thread(bucket, traffic):
    results = [judge_counts(PASSED) for _ in range(4)]
    for result in results:
        write_run(result, bucket.url)
    folders = [run.folder for run in stored_runs(bucket.url)]
    traffic.clear()
    with ThreadPoolExecutor(4) as pool:
        assert [each.run_id for each in pool.map(load_result, folders)] == [each.run_id for each in results]
    assert len(traffic) == 4


def test_a_long_lived_worker_sees_runs_come_and_go(bucket):
    gone = write_run(judge_counts(PASSED), bucket.url).parent
    out = gone.parent.parent
    assert len(Catalog(out).runs) == 1
    bucket.put("runs/copy/result.json", bucket.text(f"runs/{gone.name}/result.json"))
    bucket.put("runs/broken/result.json", b"")
    bucket.put("runs/", b"")
    bucket.delete(f"runs/{gone.name}")
    catalog = Catalog(out)
    assert [run.folder.name for run in catalog.runs] == ["copy"]
    assert [run.run_id for run in catalog.vanished] == [gone.name]
    assert list(catalog.damaged) == ["broken"]


@pytest.mark.slow
def test_writers_in_separate_processes_lose_no_run(bucket, tmp_path):
    names = [f"writer-{number}" for number in range(5)]
    assert write_in_processes(bucket, tmp_path, names) == [0] * 5
    assert sorted(listed(bucket)) == sorted(run.run_id for run in stored_runs(bucket.url)) == names


@pytest.mark.slow
def test_a_killed_writer_leaves_no_run_and_docs_clears_it_up(bucket, tmp_path, monkeypatch):
    assert write_in_processes(bucket, tmp_path, ["killed"], killed_at="result.json") == [9]
    kept = write_run(judge_counts(PASSED), bucket.url).parent.name
    assert not rebuild(bucket.url).damaged
    assert listed(bucket) == [kept]
    before = bucket.keys()
    assert "runs/killed/report.html" in before, "it could belong to a run that is still going"
    later = time.time() + 3700
    monkeypatch.setattr(time, "time", lambda: later)
    rebuild(bucket.url)
    assert bucket.keys() == [key for key in before if "killed" not in key]


@pytest.mark.slow
def test_a_writer_killed_before_the_index_has_stored_its_run(bucket, tmp_path):
    assert write_in_processes(bucket, tmp_path, ["killed"], killed_at="index.html") == [9]
    assert [run.run_id for run in stored_runs(bucket.url)] == ["killed"]


@pytest.mark.slow
def test_one_more_run_after_1100_takes_14_requests(bucket, traffic, tmp_path, capsys):
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends

    policy, nights = ROOT / "configs/rolling_window.yml", ROOT / "configs/data/nights"
    other, backend = judge_counts(PASSED), s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
    for number in range(1099):
        result = replace(other, run_id=f"0-{number}", created_at="2020-01-01T00:00:00+00:00")
        for name in ("result.json", "report.html", "junit.xml", "summary.md"):
            content = result.to_json().encode() if name == "result.json" else b""
            backend.put_object(bucket.name, f"gate/runs/{result.run_id}/{name}", content)
    # By its name, this run is on the listing's second page.
    earlier = write_run(validate(None, policy, history=tmp_path), bucket.url).parent.name
    traffic.clear()
    exit_code(["run", str(policy), "--data", str(nights / "2027-01-02.csv"), "--out", bucket.url])
    assert f"Report: {bucket.url}/runs/" in capsys.readouterr().err
    assert any("continuation-token" in url for _, url in traffic)
    assert [url.split("/")[-2] for method, url in traffic if method == "GET" and "result.json" in url] == [
        earlier
    ]
    assert len(traffic) == 14
    assert len(set(listed(bucket))) == 1101


def test_another_sites_index_is_left_alone(bucket):
    bucket.put("index.html", "mine")
    with pytest.raises(ReportError, match="another site"):
        write_run(judge_counts(PASSED), bucket.url)
    assert (bucket.keys(), bucket.text("index.html")) == (["index.html"], "mine")


def test_a_baseline_in_a_store_is_not_joined_to_the_policys_folder(bucket, tmp_path):
    baseline = write_run(judge_counts({"A": (500, 1000), "B": (500, 1000)}), bucket.url).parent
    checks = [{"drift": {"baseline": str(baseline)}}]
    policy = tmp_path / "policy.yml"
    policy.write_text(
        yaml.safe_dump({"data": {"count": "n"}, "groups": "g", "decision": "hired", "checks": checks})
    )
    [check] = validate(frame_of({"A": (500, 1000), "B": (300, 1000)}), policy).checks
    assert (check.status, check.observed) == ("fail", pytest.approx(0.4))


def test_docs_draws_the_pages_again(bucket, capsys):
    assert exit_code(["docs", "--out", bucket.url]) == 2
    assert "holds no stored runs" in capsys.readouterr().err
    page = f"runs/{write_run(judge_counts(BLOCKED), bucket.url).parent.name}/report.html"
    before = {key: bucket.text(key) for key in (page, "index.html")}
    for key in before:
        bucket.delete(key)
    assert exit_code(["docs", "--out", bucket.url]) == 0
    assert f"Rebuilt 1 run: {bucket.url}/index.html" in capsys.readouterr().out
    assert {key: bucket.text(key) for key in before} == before


def test_an_export_goes_from_and_to_a_store_but_not_over_its_source(bucket, tmp_path, capsys):
    result, file = judge_counts(BLOCKED), tmp_path / "tables.csv"
    local, stored = (str(write_run(result, out).parent) for out in (tmp_path, bucket.url))
    file.touch()
    assert exit_code(["export", "csv", stored, "--out", str(file)]) == 0
    assert exit_code(["export", "csv", local, "--out", f"{bucket.url}/tables.csv"]) == 0
    assert bucket.text("tables.csv") == file.read_bytes().decode() != ""
    assert exit_code(["export", "csv", stored, "--out", f"{stored}/result.json"]) == 2
    assert "is what this export is made from" in capsys.readouterr().err


@pytest.mark.parametrize("data", ["holdout.csv", "*.csv", ""])
def test_weights_are_not_written_over_their_data(bucket, tmp_path, capsys, data):
    bucket.put("holdout.csv", "g,y\nA,1\nA,0\nB,1\nB,0\n")
    policy = tmp_path / "policy.yml"
    policy.write_text("{groups: g, label: y, checks: [min_group_count]}")
    command = ["export", "reweighing", str(policy), "--data", f"{bucket.url}/{data}"]
    assert exit_code([*command, "--out", f"{bucket.url}-weights.csv"]) == 0
    assert exit_code([*command, "--out", f"{bucket.url}/holdout.csv"]) == 2
    assert "is what this export is made from" in capsys.readouterr().err
