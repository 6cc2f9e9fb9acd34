"""Demographics for a Spark frame, opened in its session so that the join runs on the executors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkException, PySparkTypeError
from pyspark.sql.pandas.types import from_arrow_schema

from fairness_checks.engines.base import Engine
from fairness_checks.engines.frames import FrameEngine
from fairness_checks.errors import DataError
from fairness_checks.policy.source import Location, Source
from fairness_checks.reading.columns import find_column
from fairness_checks.reading.reader import Reader
from fairness_checks.secrets import without_values
from fairness_checks.sources.databases.urls import describe, from_clause

# A file passes through the driver's memory on its way to Spark.
MAX_SENT_ROWS = 5_000_000
_ARROW_TYPES = {"integer": pa.string(), "single": pa.float32(), "double": pa.float64(), "text": pa.string()}


def open_table(rows: Any, location: Location) -> FrameEngine:
    """A table or query in the session of `rows`, a FrameEngine."""
    source = describe(location, "Spark")
    clause = from_clause(location, lambda name, _: "`" + name.replace("`", "``") + "`")
    try:
        people = FrameEngine(_session(rows).sql(f"SELECT * FROM {clause}"))
    except PySparkException as error:
        cause = without_values(str(error).strip().partition("\n")[0], known=clause)
        raise DataError(f"Could not read {source}: {cause}. Check `attributes` in the policy.") from None
    people.source = source
    return people


def send(rows: Any, file: Engine, wanted: Sequence[str], key: str) -> FrameEngine:
    """The wanted columns of a file, as a frame in the session of `rows`."""
    Reader(file, Source()).require([key])
    positions = sorted({at for name in wanted for at in find_column(name, file.headers)})
    table = _to_arrow(file, positions)
    if table.num_rows > MAX_SENT_ROWS:
        raise DataError(
            f"{file.source} has over {MAX_SENT_ROWS:,} rows, the most that the driver sends to Spark. "
            "Read it with Spark, register it as a view, and name that as `table` under `attributes`."
        )
    people = FrameEngine(_spark_frame(_session(rows), table))
    people.headers = [file.headers[at] for at in positions]
    people.source = file.source
    people.file_notes = file.notes()
    return people


def _spark_frame(session: Any, table: pa.Table) -> Any:
    try:
        return session.createDataFrame(table)
    except PySparkTypeError:
        # PySpark 3.5 takes no Arrow table. Rows are slower.
        rows = list(zip(*table.to_pydict().values(), strict=True))
        return session.createDataFrame(rows, from_arrow_schema(table.schema))


def _to_arrow(file: Engine, positions: Sequence[int]) -> pa.Table:
    """These columns' rows, in any order. It may stop short, but only past the most that are sent."""
    values = []
    for at in positions:
        # Whole numbers go as text, since a decimal id may be longer than any of Spark's integers.
        read = file.as_text if file.kind(at) in ("integer", "text") else file.as_double
        values.append(read(file.column(at)))
    schema = pa.schema([(f"c{at}", _ARROW_TYPES[file.kind(at)]) for at in positions])
    batches = []
    for cells in file.group(values, [], MAX_SENT_ROWS + 1):
        rows = []
        for cell in cells:
            rows += [cell[:-1]] * cell[-1]
        columns = [list(column) for column in zip(*rows, strict=True)]
        batches.append(pa.record_batch(columns, schema=schema))
    return pa.Table.from_batches(batches, schema)


def _session(rows: Any) -> Any:
    return rows.frame.to_native().sparkSession
