"""Arrow datasets, scanners and streams."""

import sqlite3
import sys
import tempfile
from contextlib import closing

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from fairness_checks import validate
from fairness_checks.candidates import compare
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.gate.policy import load_policy
from fairness_checks.gate.runner import open_data
from tests.sources.people import POLICY, VARIED_POLICY, by_hand, counts, judged, people, varied
from tests.support import comparable


class Foreign:
    """Another library's stream, which has nothing but the protocol."""

    def __init__(self, reader):
        self._reader = reader

    def __arrow_c_stream__(self, requested_schema=None):
        return self._reader.__arrow_c_stream__(requested_schema)


def reader(table):
    return pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(64)))


ONE_SHOT = {
    "reader": reader,
    "foreign": lambda table: Foreign(reader(table)),
    "scanner of a reader": lambda table: ds.Scanner.from_batches(reader(table)),
}
FORMS = ONE_SHOT | {
    "dataset": ds.dataset,
    "scanner": lambda table: ds.dataset(table).scanner(),
    "batch": lambda table: table.to_batches()[0],
}


@pytest.mark.parametrize("form", FORMS)
def test_the_counts(form):
    result = judged(FORMS[form](people()))
    assert (counts(result), result.status) == ({"F": (40, 200), "M": (120, 200)}, "fail")
    assert result.source_version is None


@pytest.mark.parametrize("form", FORMS)
def test_every_scan_sees_all_the_rows(form, tmp_path, scans):
    pq.write_table(varied(), tmp_path / "rows.parquet")
    result = validate(FORMS[form](varied()), VARIED_POLICY)
    assert len(scans) > 1
    assert comparable(result) == comparable(validate(tmp_path / "rows.parquet", VARIED_POLICY))


def test_a_dataset_keeps_its_partitions_and_its_filter(tmp_path):
    pq.write_to_dataset(people(), tmp_path, partition_cols=["sex"])
    dataset = ds.dataset(tmp_path, partitioning="hive").filter(ds.field("id") < 100)
    assert counts(judged(dataset)) == by_hand(people(0, 100))


def test_a_dataset_whose_file_is_gone(tmp_path):
    pq.write_to_dataset(people(), tmp_path, partition_cols=["sex"])
    dataset = ds.dataset(tmp_path, partitioning="hive")
    next(tmp_path.glob("sex=M/*")).unlink()
    with pytest.raises(DataError, match=r"Could not read an Arrow dataset.*files are there"):
        judged(dataset)


@pytest.mark.parametrize("form", ONE_SHOT)
def test_a_stream_is_refused_the_second_time(form):
    stream = ONE_SHOT[form](people())
    judged(stream)
    with pytest.raises(DataError, match="can be read only once"):
        judged(stream)


class Flaky:
    """Fails once, part way, and would then go on."""

    def __init__(self, batches):
        self._batches = enumerate(batches)

    def __iter__(self):
        return self

    def __next__(self):
        at, batch = next(self._batches)
        if at == 2:
            raise ConnectionError("Lost the connection at 'Zelda Jones'")
        return batch


def test_a_stream_that_fails_gives_no_verdict_then_or_later():
    stream = pa.RecordBatchReader.from_batches(people().schema, Flaky(people().to_batches(64)))
    with pytest.raises(DataError, match=r"Could not read an Arrow stream: .*Lost the connection") as raised:
        judged(stream)
    assert "Zelda" not in str(raised.value)
    with pytest.raises(DataError, match="read part of this Arrow stream"):
        judged(stream)


def test_a_stream_is_read_in_the_callers_thread():
    """SQLite, for one, refuses any other."""
    with closing(sqlite3.connect(":memory:")) as database:
        people().to_pandas().to_sql("hires", database, index=False)
        pages = pd.read_sql("SELECT * FROM hires", database, chunksize=7)
        schema = people().schema
        batches = (pa.RecordBatch.from_pydict(page.to_dict("list"), schema) for page in pages)
        assert counts(judged(pa.RecordBatchReader.from_batches(schema, batches))) == by_hand(people())


def test_a_long_stream_whose_dictionaries_change():
    parts = [
        pa.record_batch({"sex": pa.array([sex] * 60_000).dictionary_encode(), "hired": [0, 1] * 30_000})
        for sex in "FMF"
    ]
    result = judged(pa.RecordBatchReader.from_batches(parts[0].schema, parts))
    assert counts(result) == {"F": (60_000, 120_000), "M": (30_000, 60_000)}


def test_a_wrong_column_leaves_the_stream_unread():
    stream = reader(people())
    with pytest.raises(DataError, match=r"no column 'hire'. Did you mean 'hired'"):
        validate(stream, POLICY | {"decision": "hire"})
    assert judged(stream).rows == 400


def test_only_the_needed_columns_are_copied_and_only_for_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with open_data(reader(people()), load_policy(POLICY)):
        [copy] = tmp_path.rglob("*.parquet")
        assert pq.read_table(copy).shape == (400, 2)
    assert list(tmp_path.iterdir()) == []


def test_candidates_share_one_stream():
    table = people().append_column("new", pa.array([int(at % 5 < 2) for at in range(400)]))
    ours, theirs = (compare(rows, POLICY, ["hired", "new"]) for rows in (reader(table), table))
    assert ours.rows == 400
    assert ours.candidates == theirs.candidates


@pytest.mark.parametrize("form", ["reader", "dataset"])
def test_demographics_held_apart(form, tmp_path):
    pq.write_table(people().select(["id", "sex"]), tmp_path / "sexes.parquet")
    attributes = {"path": str(tmp_path / "sexes.parquet"), "key": "id"}
    result = judged(FORMS[form](people().drop_columns("sex")), attributes=attributes)
    assert counts(result) == by_hand(people())


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, pd.DataFrame])
def test_a_frame_is_counted_in_its_own_library(make):
    assert judged(make(people().to_pydict())).source.endswith(" frame")


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Enum(["F", "M"])])
def test_text_as_polars_streams_it(kind):
    frame = pl.from_arrow(people()).cast({"sex": kind})
    assert counts(judged(Foreign(frame))) == by_hand(people())


def test_a_stream_of_one_column_is_no_table():
    with pytest.raises(DataError, match=r"Could not read an Arrow stream.*struct"):
        judged(people()["sex"])


def test_a_version_is_refused_of_anything_but_delta(tmp_path):
    path = str(tmp_path / "rows.parquet")
    pq.write_table(people(), path)
    for rows in (path, people(), reader(people())):
        with pytest.raises(PolicyError, match="`version` is for a Delta Lake table"):
            judged(rows, version=0)
    with pytest.raises(PolicyError, match="`version` is for a Delta Lake table"):
        judged(people(), attributes={"path": path, "key": "id", "version": 0})


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(PolicyError, match=r"is a Delta Lake table. Install .* its `delta` extra"):
        judged(tmp_path)
