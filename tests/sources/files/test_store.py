import gzip
import io
import socket

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairness_checks.errors import SourceUnavailableError
from tests.sources.files.test_zips import zipped

pytestmark = pytest.mark.service

WOMAN = b"sex,hired\nF,1\n"


@pytest.fixture(scope="module")
def put(endpoint):
    import boto3

    client = boto3.Session().client("s3", endpoint_url=endpoint)
    client.create_bucket(Bucket="batches")
    return lambda key, body: client.put_object(Bucket="batches", Key=key, Body=body)


@pytest.mark.parametrize("key", ["one/a.csv", "one/a[1].csv"])
def test_one_object(read, put, key):
    put(key, WOMAN)
    assert read(f"s3://batches/{key}").rows == [("F", "1")]


@pytest.mark.parametrize("pattern", ["", "/", "/*", "/*/*.parquet", "/sex=?/*"])
def test_a_partitioned_prefix(read, put, pattern):
    for sex, hired in (("F", 1), ("M", 0)):
        pq.write_table(pa.table({"hired": [hired]}), body := io.BytesIO())
        put(f"run=1/sex={sex}/part.parquet", body.getvalue())
    put("run=1/_SUCCESS", b"")
    put("run=1/", b"")
    table = read(f"s3://batches/run=1{pattern}")
    assert (sorted(table.rows), table.headers) == ([("F", 1), ("M", 0)], ["hired", "sex"])


def test_a_later_run_sees_new_objects(read, put):
    put("grows/a.csv", WOMAN)
    assert len(read("s3://batches/grows").rows) == 1
    put("grows/b[1].csv.gz", gzip.compress(WOMAN + b"Total,1\n"))
    table = read("s3://batches/grows")
    assert len(table.rows) == 2
    assert "1 row of totals in s3://batches/grows/b[1].csv.gz" in table.notes


def test_errors_name_the_object(refusal, put):
    put("ragged/a.csv", WOMAN + b"Zelda\n")
    assert "s3://batches/ragged/a.csv, line 3" in refusal("s3://batches/ragged/*.csv")
    assert "s3://batches/absent.csv does not exist" in refusal("s3://batches/absent.csv")
    assert "No data file matches" in refusal("s3://batches/ragged/*.parquet")


@pytest.mark.parametrize("key", ["a.csv", "*.csv"])
def test_an_unreachable_store_can_be_retried(refusal, endpoint, monkeypatch, key):
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "try again" in refusal(f"s3://batches/{key}", kind=SourceUnavailableError)


def test_credentials_in_a_url_stay_out_of_messages(refusal, put):
    assert "@batches/a.csv" in refusal("s3://key:Zelda@batches/a.csv")
    assert "nosuch://batches/a.csv?token=*** is not a URL" in refusal("nosuch://batches/a.csv?token=Zelda")


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
@pytest.mark.parametrize(
    "given", ["", "/t", "/t/data/", "/t/data/k=1/a.csv", "/t/**/*.csv", "/*/data/*/*.csv"]
)
def test_nothing_is_read_from_inside_a_lake_table(refusal, put, log, kind, given):
    put(f"{kind}/t/data/k=1/a.csv", WOMAN)
    put(f"{kind}/t/{log}", b"{}")
    message = refusal(f"s3://batches/{kind}{given}")
    assert kind in message.partition(" reads the files of ")[2]
    assert "glob" not in message


@pytest.fixture
def requests(monkeypatch):
    """The keys that are asked about. Access is granted as by a policy on the prefix `granted/`."""
    from s3fs import S3FileSystem

    asked, call = [], S3FileSystem._call_s3

    async def guarded(self, method, *arguments, **options):
        asked.append(options.get("Key") or options.get("Prefix", ""))
        if not asked[-1].startswith("granted/") or (method == "head_object" and "_delta_log" in asked[-1]):
            raise PermissionError("Access Denied")
        return await call(self, method, *arguments, **options)

    monkeypatch.setattr(S3FileSystem, "_call_s3", guarded)
    return asked


def test_a_table_is_seen_where_its_log_may_only_be_listed(refusal, put, requests):
    put("granted/t/a.csv", WOMAN)
    put("granted/t/_delta_log/0.json", b"{}")
    assert "Delta Lake" in refusal("s3://batches/granted/t/a.csv")


def test_parents_need_not_be_listable_and_partitions_cost_no_requests(read, put, requests):
    for day in range(5):
        put(f"granted/scores/day={day}/a.csv", WOMAN)
    assert len(read("s3://batches/granted/scores").rows) == 5
    assert {key for key in requests if key.endswith("_delta_log")} == {"_delta_log", "granted/_delta_log"}


def test_zips(read, put):
    put("zipped/day=1/export.zip", zipped({"a.csv": WOMAN, "b.csv": b"sex,hired\nM,0\n"}))
    assert read("s3://batches/zipped", ["sex", "day"]).rows == [("F", "1"), ("M", "1")]
    assert read("s3://batches/zipped/day=1/export.zip/b.*").rows == [("M", "0")]
