"""No failure of a store may pass for an empty history or a damaged run."""

import sys

import pytest

from fairness_checks import DataError, ReportError, SourceUnavailableError, load_result, validate, write_run
from fairness_checks.cli import exit_code
from fairness_checks.reports.site import rebuild
from fairness_checks.stored import Catalog, stored_runs
from tests.reports.pages import PASSED
from tests.support import ROOT, judge_counts

pytestmark = pytest.mark.service

WINDOW = ROOT / "configs/rolling_window.yml"
USES = {
    "list": stored_runs,
    "load": lambda url: load_result(f"{url}/runs/one"),
    "write": lambda url: write_run(judge_counts(PASSED), url),
    "docs": rebuild,
    "window": lambda url: validate(None, WINDOW, history=url),
    "baseline": lambda url: judge_counts(PASSED, "drift", baseline=f"{url}/runs/one"),
}
every_use = pytest.mark.parametrize("use", USES.values(), ids=USES)


def fail(traffic, error, when=lambda method, url: True):
    def before(method, url):
        if when(method, url):
            raise error

    traffic.before = before


@every_use
def test_an_unreachable_store_can_be_retried(bucket, cut_off, use):
    cut_off()
    with pytest.raises(SourceUnavailableError, match="try again"):
        use(bucket.url)


@every_use
def test_a_missing_bucket_is_named_and_not_created(bucket, use):
    with pytest.raises(DataError, match=r"bucket of s3://absent/gate.* does not exist. Correct its name"):
        use("s3://absent/gate")
    assert "absent" not in [each["Name"] for each in bucket.client.list_buckets()["Buckets"]]


@every_use
def test_refused_credentials_are_named(bucket, monkeypatch, use):
    monkeypatch.setattr("moto.settings.INITIAL_NO_AUTH_ACTION_COUNT", 0)
    with pytest.raises(DataError, match=r"refused\. Check the store's credentials"):
        use(bucket.url)


def test_missing_credentials_are_named(bucket, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(DataError, match="credentials in the environment"):
        stored_runs(bucket.url)


def test_a_missing_library_or_an_unknown_scheme_is_named(bucket, monkeypatch):
    with pytest.raises(DataError, match="is not a URL that fsspec can open"):
        stored_runs("nosuch://bucket/gate")
    monkeypatch.setitem(sys.modules, "upath", None)
    with pytest.raises(DataError, match="`s3` extra"):
        stored_runs(bucket.url)


@pytest.mark.parametrize(
    ("error", "raised"), [(ConnectionResetError(), SourceUnavailableError), (PermissionError(), DataError)]
)
@pytest.mark.parametrize("use", ["list", "window", "docs"])
def test_a_result_that_cannot_be_fetched_is_not_damaged(bucket, traffic, use, error, raised):
    write_run(validate(ROOT / "configs/data/nights/2027-01-02.csv", WINDOW, history=bucket.url), bucket.url)
    if use == "list":
        bucket.delete(".summaries.json")
    fail(traffic, error, lambda _, url: url.endswith("result.json"))
    with pytest.raises(raised):
        USES[use](bucket.url)


def test_access_to_one_prefix_is_enough(bucket, traffic):
    """S3 then refuses a request for an absent key, and any about the bucket itself."""

    def beyond_the_grant(method, url):
        key = url.partition("/gate/")[2]
        absent = method != "PUT" and key and key not in bucket.keys()  # noqa: SIM118
        return absent or not (key or "prefix=gate%2F" in url)

    fail(traffic, PermissionError(), beyond_the_grant)
    assert stored_runs(bucket.url) == []
    write_run(judge_counts(PASSED), bucket.url)
    bucket.put("runs/unfinished/report.html", "")
    catalog = Catalog(bucket.url)
    assert (len(catalog.runs), catalog.damaged) == (1, {})


def test_a_write_that_breaks_off_can_be_retried_and_leaves_nothing(bucket, traffic):
    fail(traffic, ConnectionResetError(), lambda _, url: url.endswith("result.json"))
    with pytest.raises(SourceUnavailableError):
        write_run(judge_counts(PASSED), bucket.url)
    assert bucket.keys() == []


def test_writing_a_run_again_never_loses_it(bucket, traffic):
    result = judge_counts(PASSED)
    write_run(result, bucket.url)
    before = bucket.keys()
    fail(traffic, ConnectionResetError(), lambda _, url: url.endswith("result.json"))
    with pytest.raises(SourceUnavailableError):
        write_run(result, bucket.url)
    assert bucket.keys() == before


def test_an_absent_result_is_named(bucket):
    with pytest.raises(ReportError, match=f"Cannot read {bucket.url}/runs/one/result.json: No such file"):
        USES["load"](bucket.url)


@pytest.mark.parametrize(
    ("policy", "code", "verdict"),
    [("hiring", 2, True), ("hiring_blocked", 1, True), ("rolling_window", 2, False)],
)
def test_the_exit_code_with_an_unreachable_store(bucket, cut_off, capsys, policy, code, verdict):
    cut_off()
    assert exit_code(["run", str(ROOT / f"configs/{policy}.yml"), "--out", bucket.url]) == code
    shown = capsys.readouterr()
    assert "Could not reach" in shown.err
    assert bool(shown.out) == verdict
