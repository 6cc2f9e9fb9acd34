"""A copy of batches that are read only once."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_GROUP_ROWS = 100_000


def spool(stream: object, path: Path) -> None:
    """Write the batches as Parquet, with the columns c0, c1, ..."""
    reader = as_reader(stream)
    schema = pa.schema((f"c{at}", _storable(kind)) for at, kind in enumerate(reader.schema.types))
    with pq.ParquetWriter(path, schema, compression="none", write_statistics=False) as writer:
        for group in _row_groups(reader):
            writer.write_table(pa.table(list(map(_cast, group.columns, schema.types)), schema=schema))


def as_reader(stream: object) -> pa.RecordBatchReader:
    """Anything with `__arrow_c_stream__`. pyarrow's own reader stays as it is, and so keeps its errors."""
    return stream if isinstance(stream, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(stream)


def _storable(kind: pa.DataType) -> pa.DataType:
    """Parquet's writer takes views of text only in later releases, and never in a dictionary."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _storable(kind.value_type))
    return pa.string() if pa.types.is_string_view(kind) else kind


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    try:
        return column.cast(kind)
    except pa.ArrowNotImplementedError:
        # pyarrow 17 casts no views.
        return pa.chunked_array([column.to_pylist()], kind)


def _row_groups(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    """Small batches are gathered, since the writer keeps something of each group in memory."""
    batches, rows = [], 0
    for batch in reader:
        batches.append(batch)
        rows += batch.num_rows
        if rows >= _GROUP_ROWS:
            yield pa.Table.from_batches(batches)
            batches, rows = [], 0
    if batches:
        yield pa.Table.from_batches(batches)
