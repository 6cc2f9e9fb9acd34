"""Iceberg tables, read by PyIceberg, which applies position deletes and refuses equality deletes."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
from pyiceberg.schema import Schema
from pyiceberg.table import DataScan, FileScanTask, Table

from fairness_checks.errors import PolicyError
from fairness_checks.secrets import redact
from fairness_checks.sources.arrow.handover import ArrowRows, explained
from fairness_checks.sources.arrow.plain import PlainFiles

_REMEDY = (
    "Check that the Iceberg table's files are there and may be read. If PyIceberg lacks one of its features, "
    "compact the table, or pass it as a Spark frame."
)
_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())

# PyIceberg warns for each column of each file that it is asked to read as a dictionary.
logging.getLogger("pyiceberg.io.pyarrow").addFilter(
    lambda record: not record.getMessage().startswith("Iceberg does not have a dictionary type")
)


def iceberg_rows(table: Table | DataScan) -> ArrowRows:
    """The live rows of a table's current snapshot, or of a scan's. The files are chosen once, here."""
    scan = table.scan() if isinstance(table, Table) else table
    name = redact(scan.table_metadata.location)
    if scan.limit is not None:
        raise PolicyError(f"The scan of {name} has a `limit`, so it would leave people out. Remove it.")
    with explained(name, _REMEDY):
        snapshot, schema = scan.snapshot(), scan.projection()
        # A catalog that plans scans itself would take its newest snapshot.
        pinned = scan.update(snapshot_id=snapshot.snapshot_id) if snapshot else None
        tasks = list(pinned.plan_files()) if pinned else []
        files = _plain_files(scan, tasks)

    def read(positions: Sequence[int]) -> Any:
        chosen = Schema(*(schema.fields[at] for at in positions))
        types = pa.schema(map(_as_read, schema_to_pyarrow(chosen, include_field_ids=False)))
        text = tuple(field.name for field in types if field.type == _CODED_TEXT)
        reader = ArrowScan(
            scan.table_metadata,
            scan.io,
            chosen,
            scan.row_filter,
            scan.case_sensitive,
            dictionary_columns=text,
        )

        def batches() -> Iterator[pa.RecordBatch]:
            # Given all the files at once, PyIceberg would hold them all in memory.
            for task in tasks:
                yield from (batch.cast(types) for batch in reader.to_record_batches([task]))

        return pa.RecordBatchReader.from_batches(types, batches())

    version = str(snapshot.snapshot_id) if snapshot else None
    headers = [field.name for field in schema.fields]
    return ArrowRows(
        name=name, headers=headers, read=read, remedy=_REMEDY, version=version, read_once=True, files=files
    )


def _plain_files(scan: DataScan, tasks: Sequence[FileScanTask]) -> PlainFiles | None:
    """None if a filter or a delete file leaves out some of the files' rows."""
    if scan.row_filter != AlwaysTrue() or any(task.delete_files for task in tasks):
        return None
    ids = {field.name: field.field_id for field in scan.projection().fields}
    # Files that were added as they were have no ids.
    mapping = scan.table_metadata.name_mapping() or ()
    mapped = {name: field.field_id for field in mapping for name in field.names}

    def is_column(header: str, field_id: int | None) -> bool:
        return ids[header] == (mapped.get(header) if field_id is None else field_id)

    return PlainFiles([task.file.file_path for task in tasks], is_column)


def _as_read(field: pa.Field) -> pa.Field:
    """Labels are several times quicker to read and to group as a dictionary."""
    return field.with_type(_CODED_TEXT) if pa.types.is_large_string(field.type) else field
