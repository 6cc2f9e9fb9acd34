import datetime as dt
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest
import yaml

from fairness_checks import PolicyError, load_policy, validate
from fairness_checks.notify import notify
from tests.support import cli, frame_of

TODAY = dt.datetime.now(dt.UTC).date()
POLICY = {"data": {"count": "n"}, "groups": "g", "decision": "hired", "checks": ["disparate_impact"]}
BEHIND = {"A": (200, 400), "B": (36, 120)}
WAIVER = {
    "check": "disparate_impact",
    "attribute": "g",
    "group": "b",
    "owner": "Hiring analytics",
    "reason": "A licence is required",
    "expires": str(TODAY + dt.timedelta(days=1)),
    "min_ratio": 0.6,
}


def waived(counts=BEHIND, **changes):
    return validate(frame_of(counts), {**POLICY, "waivers": [{**WAIVER, **changes}]})


@pytest.mark.parametrize(
    ("changes", "status", "state"),
    [
        ({}, "warn", "applied"),
        ({"expires": TODAY - dt.timedelta(days=1)}, "fail", "expired"),
        ({"min_ratio": 0.61}, "fail", "below_floor"),
        ({"group": "A"}, "fail", "unused"),
        ({"stage": "screen"}, "fail", "unused"),
    ],
)
def test_what_a_waiver_covers(changes, status, state):
    result = waived(**changes)
    assert (result.status, result.waivers[0].state) == (status, state)


def test_a_waiver_covers_one_group_and_never_absent_evidence():
    result = waived({**BEHIND, "C": (72, 240)})
    assert [finding.group for finding in result.findings("fail")] == ["C"]
    assert "waived by Hiring analytics" in next(result.findings("warn")).message
    assert waived({"B": (36, 120)}).status == "fail"


def test_a_waiver_must_name_a_real_check():
    with pytest.raises(PolicyError, match="no check 'funnel'"):
        waived(check="funnel")


@pytest.fixture
def webhook():
    received, release = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if "hang" in self.path:
                release.wait(30)
                return
            # /answer/429,200/1 gives those answers in turn, with a Retry-After of 1.
            _, kind, answers, retry_after, *_ = [*self.path.split("/"), "", "", ""]
            if kind == "answer":
                self.send_response(int(answers.split(",")[len(received) - 1]))
                self.send_header("Location", "/elsewhere")
                self.send_header("Retry-After", unquote(retry_after))
            else:
                self.send_response(500 if kind == "broken" else 200)
            self.end_headers()

        def do_GET(self):
            received.append("followed")
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        release.set()
        server.shutdown()


def run_with_webhook(tmp_path, monkeypatch, url, counts):
    monkeypatch.setenv("HOOK", url)
    frame_of(counts).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "p.yml").write_text(
        yaml.safe_dump({**POLICY, "notify": {"webhook": "${HOOK}", "timeout": 2}})
    )
    return cli("run", "p.yml", "--data", "data.csv", "--no-report", cwd=tmp_path)


def test_only_a_blocked_run_notifies(tmp_path, monkeypatch, webhook):
    url, received = webhook
    assert run_with_webhook(tmp_path, monkeypatch, url, {"A": (50, 99), "B": (50, 99)}).returncode == 0
    assert received == []
    assert (
        run_with_webhook(tmp_path, monkeypatch, url, {"A": (200, 400), "<!here>": (36, 120)}).returncode == 1
    )
    assert "&lt;!here&gt; selected at 0.60 of A's rate" in received[0]["text"]


@pytest.mark.parametrize("fault", ["broken", "hang"])
def test_failing_to_deliver_changes_nothing_and_hides_the_url(tmp_path, monkeypatch, webhook, fault):
    run = run_with_webhook(tmp_path, monkeypatch, f"{webhook[0]}/{fault}/s3cret", BEHIND)
    assert run.returncode == 1
    assert "was not delivered" in run.stderr
    assert "s3cret" not in run.stdout + run.stderr


def deliver(url):
    policy = load_policy({**POLICY, "notify": {"webhook": url, "timeout": 30}})
    return notify(policy, validate(frame_of(BEHIND), policy))


@pytest.mark.parametrize("code", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_followed_and_is_no_delivery(webhook, code):
    url, received = webhook
    assert f"not delivered: the webhook answered {code}, a redirect" in deliver(f"{url}/answer/{code}")
    assert len(received) == 1


@pytest.mark.parametrize(
    ("answers", "retry_after", "waits", "problem"),
    [
        ("429,200", "7", [7], None),
        ("429,200", "", [1], None),
        ("429,200", "Wed, 21 Oct 2015 07:28:00 GMT", [0], None),
        ("429,429,200", "0", [0], "answered 429"),
        ("429,302", "0", [0], "answered 302"),
        ("429,200", "31", [], "answered 429"),
        ("429,200", "Fri, 01 Jan 2100 00:00:00 GMT", [], "answered 429"),
        ("503,200", "0", [], "answered 503"),
    ],
)
def test_a_429_is_retried_once_within_the_timeout(webhook, monkeypatch, answers, retry_after, waits, problem):
    url, received = webhook
    monkeypatch.setattr("time.sleep", (waited := []).append)
    outcome = deliver(f"{url}/answer/{answers}/{quote(retry_after)}")
    assert problem in outcome if problem else outcome is None
    assert (waited, received) == (waits, received[:1] * (len(waits) + 1))


@pytest.mark.parametrize(
    ("redirection", "blocked"),
    [
        ("| head -c1", True),
        ("2>&1 | head -c1", True),
        ("2>&1 | head -c1", False),
        (">/dev/full", False),
        (">/dev/full 2>&1", True),
        (">&- 2>&-", True),
    ],
)
def test_output_that_nobody_reads_changes_nothing(tmp_path, webhook, redirection, blocked):
    url, received = webhook
    # More than a pipe holds.
    counts = {f"{a}{b}x": (500, 1000) for a in "bcdefghijklmnopqrstu" for b in "bcdefghijklmnopqrstu"}
    frame_of(counts | {"low": (100 if blocked else 500, 1000)}).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "p.yml").write_text(yaml.safe_dump({**POLICY, "notify": {"webhook": url}}))
    script = f'"$0" -m fairness_checks run p.yml --data data.csv --format json {redirection}'
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script, sys.executable], cwd=tmp_path, env=buffered
    )
    assert (done.returncode, len(received)) == (blocked, blocked)
    [stored] = tmp_path.glob("fairness-reports/runs/*/result.json")
    assert len(json.dumps(json.loads(stored.read_text()), separators=(",", ":"))) > 1 << 16
