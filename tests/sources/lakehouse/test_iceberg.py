"""Iceberg tables. PyIceberg writes no delete files, so they are built from the specification."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairness_checks import validate
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.gate.policy import load_policy
from fairness_checks.gate.runner import judge, occasion_of, open_data
from tests.sources.people import POLICY, VARIED_POLICY, by_hand, counts, judged, people, varied
from tests.support import comparable

pytestmark = pytest.mark.service


@pytest.fixture
def create(tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("tests", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=tmp_path.as_uri())
    catalog.create_namespace("hr")

    def create(rows):
        table = catalog.create_table("hr.hires", rows.schema)
        table.append(rows)
        return table

    yield create
    catalog.close()


def data_files(table):
    return [task.file.file_path for task in table.scan().plan_files()]


def commit_deletes(table, path, content, form="PARQUET", **fields):
    """A new snapshot, with the manifests of the last one and another for this delete file."""
    from pyiceberg import manifest
    from pyiceberg.table.snapshots import Operation, Snapshot, Summary
    from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
    from pyiceberg.typedef import Record

    class DeleteWriter(manifest.ManifestWriterV2):
        def content(self):
            return manifest.ManifestContent.DELETES

    parent = table.current_snapshot()
    number, sequence = parent.snapshot_id + 1, parent.sequence_number + 1
    own, listing = (table.io.new_output(f"{table.location()}/metadata/{uuid.uuid4()}.avro") for _ in range(2))
    file = manifest.DataFile.from_args(
        content=manifest.DataFileContent[content],
        file_path=str(path),
        file_format=manifest.FileFormat(form),
        partition=Record(),
        record_count=1,
        file_size_in_bytes=path.stat().st_size,
        **fields,
    )
    with DeleteWriter(table.spec(), table.schema(), own, number, "null") as writer:
        added = manifest.ManifestEntryStatus.ADDED
        writer.add_entry(manifest.ManifestEntry.from_args(status=added, snapshot_id=number, data_file=file))
    with manifest.write_manifest_list(2, listing, number, parent.snapshot_id, sequence, "null") as lister:
        lister.add_manifests([writer.to_manifest_file(), *parent.manifests(table.io)])
    snapshot = Snapshot(
        snapshot_id=number,
        parent_snapshot_id=parent.snapshot_id,
        sequence_number=sequence,
        manifest_list=listing.location,
        summary=Summary(Operation.DELETE),
        schema_id=parent.schema_id,
    )
    main = SetSnapshotRefUpdate(snapshot_id=number, ref_name="main", type="branch")
    table.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), main))
    table.refresh()


def test_each_snapshot_has_its_own_live_rows(create):
    table = create(people())
    first = table.current_snapshot().snapshot_id
    table.delete("id >= 300")
    results = [judged(table)]
    table.overwrite(people(0, 50))
    results += [judged(table), judged(table.scan(snapshot_id=first))]
    assert list(map(counts, results)) == [by_hand(people(0, stop)) for stop in (300, 50, 400)]
    assert [int(each.source_version) for each in results[1:]] == [table.current_snapshot().snapshot_id, first]
    assert {result.source for result in results} == {table.location()}


@pytest.mark.parametrize("kept", ["true", "id >= 0"])
def test_a_write_during_the_run_is_not_seen(create, kept):
    table, policy = create(people()), load_policy(POLICY)
    first = table.current_snapshot().snapshot_id
    with open_data(table.scan(kept), policy) as scanner:
        table.overwrite(people(0, 50))
        result = judge(scanner, policy, occasion_of(policy, {}))
    assert (counts(result), result.source_version) == (by_hand(people()), str(first))


@pytest.mark.parametrize("kept", ["true", "id >= 0"])
def test_the_same_result_as_parquet(create, tmp_path, kept):
    pq.write_table(varied(), tmp_path / "rows.parquet")
    expected = comparable(validate(tmp_path / "rows.parquet", VARIED_POLICY))
    assert (
        comparable(validate(create(varied()).scan(kept), VARIED_POLICY)) | {"source_version": None}
        == expected
    )


def test_a_table_that_was_partitioned_later(create):
    table = create(people(0, 100))
    with table.update_spec() as spec:
        spec.add_identity("sex")
    table.append(people(100, 400))
    assert len(data_files(table)) == 3
    assert counts(judged(table)) == by_hand(people())


def test_columns_that_were_renamed_widened_dropped_and_added(create):
    old = people(0, 100)
    table = create(pa.table({"id": old["id"], "sex": old["sex"], "offer": old["hired"].cast("int32")}))
    with table.update_schema() as schema:
        schema.rename_column("offer", "hired").delete_column("sex")
    with table.update_schema() as schema:
        schema.union_by_name(people().schema)
    table.append(people(100, 400))
    found = counts(judged(table))
    assert [found.pop("F"), found.pop("M"), *found.values()] == [(30, 150), (90, 150), (40, 100)]


def test_a_column_renamed_since_the_last_write(create):
    table = create(people().rename_columns(["id", "gender", "hired"]))
    with table.update_schema() as schema:
        schema.rename_column("gender", "sex")
    assert counts(judged(table)) == by_hand(people())


@pytest.mark.parametrize("added", [False, True])
def test_columns_that_swapped_names(create, tmp_path, added):
    """A file that was `added` as it was has no field ids."""
    rows = people().rename_columns(["hired", "sex", "id"])
    table = create(rows[:0] if added else rows)
    if added:
        pq.write_table(rows, tmp_path / "rows.parquet")
        table.add_files([str(tmp_path / "rows.parquet")])
    for old, new in [("hired", "spare"), ("id", "hired"), ("spare", "id")]:
        table.update_schema().rename_column(old, new).commit()
    if added:
        names = [{"field-id": at, "names": [name]} for at, name in enumerate(rows.column_names, 1)]
        table.transaction().set_properties(
            {"schema.name-mapping.default": json.dumps(names)}
        ).commit_transaction()
    assert counts(judged(table)) == by_hand(people())


def test_a_dropped_column_does_not_come_back_with_its_name(create):
    table = create(people(0, 100))
    table.update_schema().delete_column("sex").commit()
    table.update_schema().union_by_name(people().schema).commit()
    table.append(people(100, 400))
    assert counts(judged(table)) == {"F": (30, 150), "M": (90, 150), "(unknown)": (40, 100)}


def test_plain_files_are_read_without_the_library(create, monkeypatch):
    table = create(people())
    monkeypatch.delattr("pyiceberg.io.pyarrow.ArrowScan.to_record_batches")
    assert counts(judged(table)) == by_hand(people())


@pytest.mark.parametrize("size", [400, pytest.param(300_000, marks=pytest.mark.slow)])
def test_position_deletes(create, tmp_path, size):
    table = create(people(0, size))
    [file] = data_files(table)
    table.append(people(size, size + 100))
    parts = [range(0, size, 7), range(size - 30, size)]
    for at, positions in enumerate(parts):
        path = tmp_path / f"deletes{at}.parquet"
        pq.write_table(pa.table({"file_path": [file] * len(positions), "pos": positions}), path)
        commit_deletes(table, path, "POSITION_DELETES")
    assert counts(judged(table)) == by_hand(people(0, size + 100), without={*parts[0], *parts[1]})
    path.unlink()
    with pytest.raises(DataError, match="files are there"):
        judged(table)


def test_a_deletion_vector(create, tmp_path):
    from pyroaring import BitMap

    table, positions = create(people()), range(0, 400, 7)
    vector = bytes.fromhex("d1d33964") + struct.pack("<QI", 1, 0) + BitMap(positions).serialize()
    blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    entry = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
    properties = {"referenced-data-file": data_files(table)[0], "cardinality": str(len(positions))}
    footer = json.dumps({"blobs": [entry | {"offset": 4, "length": len(blob), "properties": properties}]})
    path = tmp_path / "deletes.puffin"
    path.write_bytes(b"PFA1".join([b"", blob, footer.encode() + struct.pack("<II", len(footer), 0), b""]))
    commit_deletes(table, path, "POSITION_DELETES", "PUFFIN")
    assert counts(judged(table)) == by_hand(people(), without=positions)


def test_equality_deletes_are_refused(create, tmp_path):
    table = create(people())
    pq.write_table(pa.table({"id": [1, 2]}), tmp_path / "deletes.parquet")
    commit_deletes(table, tmp_path / "deletes.parquet", "EQUALITY_DELETES", equality_ids=[1])
    with pytest.raises(DataError, match=r"equality deletes.*compact the table"):
        judged(table)


def test_a_lost_file_is_refused(create):
    table = create(people())
    table.append(people(400, 500))
    Path(data_files(table)[-1].removeprefix("file://")).unlink()
    with pytest.raises(DataError, match="files are there"):
        judged(table)


def test_a_scan_keeps_its_filter_and_may_have_no_limit(create, caplog):
    table = create(people())
    assert counts(judged(table.scan("id < 100 and sex in ('F', 'M')"))) == by_hand(people(0, 100))
    assert caplog.messages == []
    with pytest.raises(PolicyError, match="would leave people out"):
        judged(table.scan(limit=10))


def test_a_table_that_was_never_written(create):
    table = create(people()).catalog.create_table("hr.empty", people().schema)
    with pytest.raises(DataError, match="no rows"):
        judged(table)
