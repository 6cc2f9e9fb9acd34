"""Delta Lake tables. What deltalake cannot write is built from the Delta protocol."""

import json
import shutil
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairness_checks import validate
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.gate.policy import load_policy
from fairness_checks.gate.runner import judge, occasion_of, open_data
from fairness_checks.reports.site import write_run
from tests.sources.people import POLICY, VARIED_POLICY, by_hand, counts, judged, people, varied
from tests.support import cli, comparable

pytestmark = pytest.mark.service

WITH_VECTORS = {"delta.enableDeletionVectors": "true"}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "hires"


@pytest.fixture
def write(folder):
    from deltalake import DeltaTable, write_deltalake

    def write(rows, mode="append", **options):
        write_deltalake(folder, rows, mode=mode, **options)
        return DeltaTable(folder)

    return write


def actions(folder, kind):
    lines = [
        line for log in sorted(folder.glob("_delta_log/*.json")) for line in log.read_text().splitlines()
    ]
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def commit(folder, *changes):
    version = len(list(folder.glob("_delta_log/*.json")))
    (folder / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, changes)))


def delete_by_vector(folder, add, positions):
    """Mark rows of one file as deleted, and leave the file as it is. Returns the vector's file."""
    from pyroaring import BitMap

    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + BitMap(positions).serialize()
    path = folder / f"deletion_vector_{uuid.uuid4()}.bin"
    path.write_bytes(b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    vector = {
        "storageType": "p",
        "pathOrInlineDv": path.as_uri(),
        "offset": 1,
        "sizeInBytes": len(bitmap),
        "cardinality": len(positions),
    }
    removed = {"path": add["path"], "dataChange": True, "deletionTimestamp": add["modificationTime"]}
    commit(folder, {"remove": removed}, {"add": add | {"deletionVector": vector}})
    return path


def test_each_version_has_its_own_live_rows(write, folder):
    table = write(people())
    table.delete("id >= 300")
    table.update({"hired": "1"}, predicate="sex = 'F'")
    write(people(0, 50), "overwrite")
    expected = [
        {"F": (40, 200), "M": (120, 200)},
        {"F": (30, 150), "M": (90, 150)},
        {"F": (150, 150), "M": (90, 150)},
        {"F": (5, 25), "M": (15, 25)},
    ]
    results = [judged(folder, version=version) for version in (0, 1, 2, None)]
    assert list(map(counts, results)) == expected
    assert [result.source_version for result in results] == ["0", "1", "2", "3"]
    assert {result.source for result in results} == {str(folder)}


def test_a_table_object_is_read_as_it_was_loaded(write, folder):
    first = write(people())
    second = write(people(400, 500))
    assert [(judged(table).rows, judged(table).source_version) for table in (first, second)] == [
        (400, "0"),
        (500, "1"),
    ]
    assert judged(first, version=0).source == judged(second).source == folder.as_uri()
    with pytest.raises(PolicyError, match=r"load_as_version\(0\)"):
        judged(second, version=0)


@pytest.mark.parametrize("configuration", [None, WITH_VECTORS])
def test_a_write_during_the_run_is_not_seen(write, folder, configuration):
    write(people(), configuration=configuration)
    policy = load_policy(POLICY)
    with open_data(folder, policy) as scanner:
        write(people(0, 50), "overwrite")
        result = judge(scanner, policy, occasion_of(policy, {}))
    assert (counts(result), result.source_version) == (by_hand(people()), "0")


def test_a_table_object_that_moves_during_the_run_is_refused(write):
    table, policy = write(people(), configuration=WITH_VECTORS), load_policy(POLICY)
    with open_data(table, policy) as scanner:
        table.delete("id < 100")
        with pytest.raises(DataError, match="updated during the run"):
            judge(scanner, policy, occasion_of(policy, {}))


@pytest.mark.parametrize("partitions", [None, ["Sex at.birth", "open"]])
def test_the_same_result_as_parquet(write, folder, tmp_path, partitions):
    write(varied(), partition_by=partitions)
    pq.write_table(varied(), tmp_path / "rows.parquet")
    expected = comparable(validate(tmp_path / "rows.parquet", VARIED_POLICY))
    assert comparable(validate(folder, VARIED_POLICY)) == expected | {"source_version": "0"}


def test_a_partitions_value_is_the_logs_even_if_its_file_has_one(write, folder):
    write(people(), partition_by=["sex"])
    changes = []
    for add in actions(folder, "add"):
        rows = pq.ParquetFile(folder / add["path"]).read()
        pq.write_table(rows.append_column("sex", pa.array(["X"] * len(rows))), folder / add["path"])
        changes.append({"add": add | {"size": (folder / add["path"]).stat().st_size}})
    commit(folder, *changes)
    assert counts(judged(folder)) == by_hand(people())


def test_a_column_added_later_is_unknown_in_earlier_rows(write, folder):
    write(people(0, 100).drop_columns("sex"))
    write(people(100, 400), schema_mode="merge")
    found = counts(judged(folder))
    assert [found.pop("F"), found.pop("M"), *found.values()] == [(30, 150), (90, 150), (40, 100)]
    with pytest.raises(DataError, match="has no column 'sex'"):
        judged(folder, version=0)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_columns_that_swapped_names(write, folder, mode):
    """The files keep their columns, and only the log says which is which now."""
    rows = people().rename_columns(["hired", "sex", "id"])
    write(rows, partition_by=["sex"], configuration={"delta.columnMapping.mode": mode})
    [metadata] = actions(folder, "metaData")
    schema = json.loads(metadata["schemaString"])
    for field in schema["fields"]:
        field["name"] = {"hired": "id", "id": "hired", "sex": "sex"}[field["name"]]
    commit(folder, {"metaData": metadata | {"schemaString": json.dumps(schema)}})
    assert counts(judged(folder)) == by_hand(people())


@pytest.mark.parametrize("size", [400, pytest.param(600_000, marks=pytest.mark.slow)])
def test_deletion_vectors(write, folder, size):
    from deltalake import WriterProperties

    small_groups = WriterProperties(max_row_group_size=size // 8)
    write(people(0, size), configuration=WITH_VECTORS, writer_properties=small_groups)
    write(people(size, size + 100))
    add = actions(folder, "add")[0]
    ids = pq.read_table(folder / add["path"])["id"].to_pylist()
    positions = [*range(0, size // 2, 7), *range(size - 30, size - 3)]
    delete_by_vector(folder, add, positions)
    assert counts(judged(folder)) == by_hand(people(0, size + 100), without={ids[at] for at in positions})
    assert judged(folder, version=1).rows == size + 100


def test_a_deletion_vector_where_only_partition_columns_are_read(write, folder):
    write(people(), configuration=WITH_VECTORS, partition_by=["sex", "hired"])
    [add] = [add for add in actions(folder, "add") if add["partitionValues"] == {"sex": "F", "hired": "1"}]
    delete_by_vector(folder, add, range(15))
    assert counts(judged(folder)) == {"F": (25, 185), "M": (120, 200)}


def test_a_lost_deletion_vector_is_refused(write, folder):
    write(people(), configuration=WITH_VECTORS)
    delete_by_vector(folder, actions(folder, "add")[0], [1, 2]).unlink()
    with pytest.raises(DataError, match=r"Could not read .*files are there"):
        judged(folder)


def test_a_vacuumed_version_is_refused(write, folder):
    write(people())
    write(people(400, 500))
    (folder / actions(folder, "add")[1]["path"]).unlink()
    with pytest.raises(DataError, match=r"Could not read .*files are there"):
        judged(folder)


def test_an_unknown_feature_is_refused(write, folder):
    write(people())
    features = {"readerFeatures": ["hiddenRows"], "writerFeatures": ["hiddenRows"]}
    commit(folder, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(DataError, match="supports its features"):
        judged(folder)


def test_a_version_that_is_not_there(write, folder):
    write(people())
    with pytest.raises(DataError, match="has this version"):
        judged(folder, version=7)


def test_a_table_with_no_live_rows(write, folder):
    write(people()).delete()
    with pytest.raises(DataError, match="no rows"):
        judged(folder)


@pytest.mark.parametrize("name", ["a b", "a#1", "50% [x]", "é"])
def test_any_folder_name(write, folder, name):
    write(people())
    moved = shutil.move(folder, folder.with_name(name))
    assert judged(moved).rows == judged(f"file://{moved}").rows == 400


def test_demographics_in_a_table(write, folder):
    write(people().select(["id", "sex"]))
    write(pa.table({"id": [0], "sex": ["X"]}), "overwrite")
    result = judged(people().drop_columns("sex"), attributes={"path": str(folder), "key": "id", "version": 0})
    assert counts(result) == by_hand(people())
    assert f"The demographics are version 0 of {folder}." in result.notes


def test_the_page_shows_the_version(write, folder, tmp_path):
    write(people())
    write_run(judged(folder), tmp_path / "reports")
    pages = [page.read_text() for page in (tmp_path / "reports").rglob("*.html")]
    assert any("<dt>Table version</dt><dd><code>0</code>" in page for page in pages)


@pytest.mark.slow
def test_from_the_command_line(write, tmp_path):
    write(people())
    assert cli("init", "hires", cwd=tmp_path).returncode == 0
    (tmp_path / "own.yml").write_text(json.dumps(POLICY | {"data": {"path": "hires", "version": 0}}))
    done = cli("run", "own.yml", cwd=tmp_path)
    assert done.returncode == 1
    assert "400 rows" in done.stdout


def test_a_url(write, folder, endpoint, monkeypatch):
    import boto3

    write(people()).delete("id >= 300")
    client = boto3.Session().client("s3", endpoint_url=endpoint)
    client.create_bucket(Bucket="lake")
    for file in folder.rglob("*.*"):
        client.upload_file(file, "lake", f"hires/{file.relative_to(folder)}")
    client.put_object(Bucket="lake", Key="plain/a.csv", Body=b"sex,hired\nF,1\nM,0\n")
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", endpoint)
    result = judged("s3://lake/hires/")
    assert (counts(result), result.source_version) == (by_hand(people(0, 300)), "1")
    assert judged("s3://lake/hires", version=0).rows == 400
    assert judged("s3://lake/plain").rows == 2


def test_a_stores_secrets_are_not_recorded(write, endpoint):
    import boto3
    from deltalake import DeltaTable, write_deltalake

    boto3.Session().client("s3", endpoint_url=endpoint).create_bucket(Bucket="private")
    options = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_METADATA_ENDPOINT": endpoint,
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "hunter2",
    }
    write_deltalake("s3://private/hires", people(), storage_options=options)
    result = judged(DeltaTable("s3://private/hires", storage_options=options))
    assert (result.source, result.rows) == ("s3://private/hires", 400)
    assert "hunter2" not in result.to_json()
