"""Arrow's own sources: a dataset, which can be read again, and a scanner or stream, which may not be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from fairness_checks.errors import DataError
from fairness_checks.sources.arrow.handover import ArrowRows, explained
from fairness_checks.sources.arrow.spool import as_reader

_STREAM = "an Arrow stream"
_ONLY_ONCE = "A stream can be read only once, so make a new one for each run."
_REMEDY = f"Check what produces it, and the free space in the temporary folder. {_ONLY_ONCE}"
# Readers that were left part way, by their ids. Read again, each would pass its last rows off as the whole.
_unfinished: dict[int, object] = {}


def dataset_rows(dataset: Any) -> ArrowRows:
    """A `pyarrow.dataset.Dataset`, with any filter that it has."""
    from pyarrow.dataset import ParquetFileFormat, ParquetFragmentScanOptions

    headers = dataset.schema.names
    # By default, Arrow reads far ahead of the scan, and holds whole files in memory.
    options: dict[str, Any] = {"batch_readahead": 1, "fragment_readahead": 1, "use_threads": False}
    if isinstance(getattr(dataset, "format", None), ParquetFileFormat):
        options["fragment_scan_options"] = ParquetFragmentScanOptions(pre_buffer=False)

    def read(positions: Sequence[int]) -> Any:
        return dataset.scanner(columns=[headers[at] for at in positions], **options).to_reader()

    remedy = "Check that its files are there, and that they fit its schema."
    return ArrowRows(name="an Arrow dataset", headers=headers, read=read, remedy=remedy)


def scanner_rows(scanner: Any) -> ArrowRows:
    """A `pyarrow.dataset.Scanner`, which does not say whether it was made from a stream."""
    with explained(_STREAM, _REMEDY):
        return stream_rows(scanner.to_reader())


def stream_rows(stream: Any) -> ArrowRows:
    """Anything with `__arrow_c_stream__`."""
    if id(stream) in _unfinished:
        raise DataError("An earlier run read part of this Arrow stream. Make a new one for each run.")
    with explained(_STREAM, _REMEDY):
        reader = as_reader(stream)

    def batches(positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        _unfinished[id(stream)] = stream
        rows = 0
        for batch in reader:
            rows += batch.num_rows
            yield batch.select(positions)
        _unfinished.pop(id(stream), None)
        if not rows:
            raise DataError(f"There are no rows in {_STREAM}. {_ONLY_ONCE}")

    def read(positions: Sequence[int]) -> Any:
        schema = pa.schema(reader.schema.field(at) for at in positions)
        return pa.RecordBatchReader.from_batches(schema, batches(positions))

    return ArrowRows(name=_STREAM, headers=reader.schema.names, read=read, remedy=_REMEDY, read_once=True)
