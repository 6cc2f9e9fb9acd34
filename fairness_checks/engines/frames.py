"""Counting data frames through narwhals: pandas, Polars, Arrow and Spark."""

from __future__ import annotations

import copy
import operator
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, Self

import narwhals as nw

from fairness_checks.engines.base import BLANKS, Engine, Kind, Reduction, Row
from fairness_checks.engines.dialects import to_the_very_end
from fairness_checks.engines.duckdb_sql import exact_columns
from fairness_checks.errors import DataError, FairnessError
from fairness_checks.secrets import without_values

_BATCH_ROWS = 50_000
_ACCEPTED = "Pass a path, a URL, a pandas, Polars, Arrow or Spark frame, a Delta or Iceberg table, or an Arrow stream."
# An escaped character, a character class, or the bracket that opens a group.
_PATTERN_PART = re.compile(r"\\.|\[(?:\\.|[^\]])+\]|\((?!\?)")


def _names(width: int) -> list[str]:
    return [f"c{position}" for position in range(width)]


def is_frame(native: Any) -> bool:
    """Whether `FrameEngine` can count it."""
    # narwhals refuses repeated headers, which these may have.
    if (
        nw.dependencies.is_pandas_like_dataframe(native)
        or nw.dependencies.is_pyarrow_table(native)
        or nw.dependencies.is_duckdb_relation(native)
        or type(native).__module__.startswith("pyspark.sql")
    ):
        return True
    return isinstance(nw.from_native(native, pass_through=True), nw.DataFrame | nw.LazyFrame)


def _by_position(native: Any) -> tuple[Any, list[str]]:
    """The frame with its columns renamed c0, c1, ...: headers may repeat, hold dots or look like patterns."""
    if nw.dependencies.is_pandas_like_dataframe(native):
        return _pandas_by_position(native)
    if nw.dependencies.is_pyarrow_table(native):
        return native.rename_columns(_names(native.num_columns)), native.column_names
    if type(native).__module__.startswith("pyspark.sql"):
        return _without_collations(native.toDF(*_names(len(native.columns)))), native.columns
    if nw.dependencies.is_duckdb_relation(native):
        return native.project(exact_columns(native.types)), native.columns
    frame = nw.from_native(native)
    headers = frame.collect_schema().names()
    new_names = dict(zip(headers, _names(len(headers)), strict=True))
    return frame.rename(new_names).to_native(), headers


def _pandas_by_position(native: Any) -> tuple[Any, list[str]]:
    """A named level of the index counts as a column."""
    levels = [name for name in native.index.names if name is not None and name not in native.columns]
    if levels:
        native = native.reset_index(levels)
    renamed = native.copy(deep=False)
    renamed.columns = _names(native.shape[1])
    renamed.index = range(len(native))
    return renamed, [str(name) for name in native.columns]


def _without_collations(frame: Any) -> Any:
    """Under a column's own collation, Spark would merge Pena with Peña, and the ids a1 and A1."""
    plain = {}
    for field in frame.schema:
        if getattr(field.dataType, "collation", "UTF8_BINARY") != "UTF8_BINARY":
            plain[field.name] = frame[field.name].cast("STRING COLLATE UTF8_BINARY")
    return frame.withColumns(plain) if plain else frame


def _numbered(prefix: str, values: Iterable[nw.Expr]) -> dict[str, nw.Expr]:
    return {f"{prefix}{at}": value for at, value in enumerate(values)}


def _expression(value: nw.Expr | float) -> nw.Expr:
    return value if isinstance(value, nw.Expr) else nw.lit(value)


class FrameEngine(Engine):
    """Counts in the frame's own library, so a lazy frame stays lazy and Spark's rows stay on its executors."""

    def __init__(self, native: Any) -> None:
        if not is_frame(native):
            raise DataError(f"Cannot read data from a {type(native).__name__}. {_ACCEPTED}")
        renamed, self.headers = _by_position(native)
        self.frame: Any = nw.from_native(renamed)
        self.on_spark: bool = self.frame.implementation.is_spark_like()
        self.source = f"a {self.frame.implementation.value} frame"
        # From the file that the frame was read from, as demographics for Spark are.
        self.file_notes: Sequence[str] = ()

    def notes(self) -> Sequence[str]:
        return self.file_notes

    def column(self, position: int) -> nw.Expr:
        return nw.col(f"c{position}")

    def kind(self, position: int) -> Kind:
        dtype = self.frame.select(f"c{position}").collect_schema().dtypes()[0]
        if dtype.is_integer():
            return "integer"
        if dtype == nw.Float32:
            return "single"
        # Decimals go through text: Arrow's direct cast can land beside the nearest float.
        return "double" if dtype.is_float() else "text"

    def as_text(self, value: nw.Expr) -> nw.Expr:
        return self._text(value).str.strip_chars(BLANKS)

    def as_double(self, value: nw.Expr) -> nw.Expr:
        return value.cast(nw.Float64).fill_nan(None)

    def as_integer(self, value: nw.Expr) -> nw.Expr:
        return value.cast(nw.Int64)

    def replace(self, text: nw.Expr, old: str, new: str) -> nw.Expr:
        return text.str.replace_all(old, new, literal=True)

    def substring(self, text: nw.Expr, start: int, length: int) -> nw.Expr:
        return text.str.slice(start, length)

    def matches(self, text: nw.Expr, pattern: str) -> nw.Expr:
        # pandas warns of groups that capture.
        pattern = _PATTERN_PART.sub(lambda part: "(?:" if part[0] == "(" else part[0], pattern)
        if self.on_spark:
            pattern = to_the_very_end(pattern)
        return text.fill_null("").str.contains(pattern)

    def floor(self, number: nw.Expr) -> nw.Expr:
        return number.floor()

    def is_null(self, value: nw.Expr) -> nw.Expr:
        return value.is_null()

    def is_in(self, value: nw.Expr, options: Sequence[Any]) -> nw.Expr:
        return value.is_in(options)

    def case(
        self, *branches: tuple[nw.Expr, nw.Expr | float], otherwise: nw.Expr | float | None = None
    ) -> nw.Expr:
        chosen = None if otherwise is None else _expression(otherwise)
        for test, value in reversed(branches):
            branch = nw.when(test).then(_expression(value))
            chosen = branch if chosen is None else branch.otherwise(chosen)
        assert chosen is not None
        return chosen

    def rank(self, number: nw.Expr, tests: Sequence[nw.Expr]) -> nw.Expr:
        if self.on_spark or not tests:
            ranked: nw.Expr = super().rank(number, tests)
            return ranked
        # Frames evaluate every branch of a case, so a sum is cheaper than a search.
        passed = reduce(operator.add, (test.cast(nw.Int16) for test in tests))
        return nw.when(~number.is_null()).then(passed)

    def greatest_over(self, value: nw.Expr, partition: Sequence[nw.Expr]) -> nw.Expr:
        parts = _numbered("p", partition)
        self.frame = self.frame.with_columns(**parts, ordered=value)
        return nw.col("ordered").max().over(*parts)

    def group(
        self, keys: Sequence[nw.Expr], reductions: Sequence[tuple[Reduction, nw.Expr]], limit: int
    ) -> Iterator[Sequence[Row]]:
        with self._explained():
            yield from self._batches(self.merge(keys, reductions).frame.head(limit))

    def head(self, values: Sequence[nw.Expr], rows: int) -> Sequence[Row]:
        with self._explained():
            first = self.frame.head(rows).select(**_numbered("v", values))
            return [row for batch in self._batches(first) for row in batch]

    def merge(self, keys: Sequence[nw.Expr], reductions: Sequence[tuple[Reduction, nw.Expr]]) -> Self:
        named_keys = _numbered("k", keys)
        values = _numbered("v", [value for _, value in reductions])
        totals = [getattr(nw.col(f"v{at}"), function)() for at, (function, _) in enumerate(reductions)]
        merged = copy.copy(self)
        with self._explained():
            selected = _for_grouping(self.frame.select(**named_keys, **values), named_keys)
            grouped = selected.group_by(*named_keys).agg(nw.len().alias("n"), *totals)
            merged.frame = grouped.select(**_numbered("c", map(nw.col, [*named_keys, "n", *values])))
        return merged

    def date_number(self, position: int) -> nw.Expr | None:
        dtype = self.frame.select(f"c{position}").collect_schema().dtypes()[0]
        if not (dtype == nw.Date or (dtype == nw.Datetime and not self.on_spark)):
            return None
        date = self.column(position).dt
        year, month, day = (part.cast(nw.Float64) for part in (date.year(), date.month(), date.day()))
        return year * 10000 + month * 100 + day

    def join(
        self, other: Self, on: tuple[nw.Expr, nw.Expr], keep: tuple[Sequence[int], Sequence[int]]
    ) -> Self:
        joined = copy.copy(self)
        joined.headers = self.joined_headers(other, keep)
        joined.file_notes = [*self.file_notes, *other.file_notes]
        names = iter(_names(len(joined.headers)))
        left = self.frame.select(k=on[0], **{next(names): self.column(at) for at in keep[0]})
        right = other.frame.select(k=on[1], **{next(names): other.column(at) for at in keep[1]})
        joined.frame = left.join(right.with_columns(nw.lit(1).alias(next(names))), on="k", how="left")
        return joined

    def to_arrow(self, positions: Sequence[int]) -> Any:
        """The given columns as an Arrow table, named c0, c1, ... in the order given."""
        with self._explained():
            columns = []
            for position in positions:
                column = self.column(position)
                columns.append(self._text(column) if self.kind(position) == "text" else column)
            return self.frame.select(**_numbered("c", columns)).lazy().collect().to_arrow()

    def _text(self, value: nw.Expr) -> nw.Expr:
        text = value.cast(nw.String)
        if not self.frame.implementation.is_pandas_like():
            return text
        # pandas 2 spells a missing value out, as None or nan.
        return nw.when(~value.is_null()).then(text)

    def _batches(self, frame: Any) -> Iterator[Sequence[Row]]:
        if self.on_spark:
            yield frame.to_native().collect()
            return
        if isinstance(frame, nw.LazyFrame):
            streaming = {"engine": "streaming"} if frame.implementation.is_polars() else {}
            frame = frame.collect(None, **streaming)
        for start in range(0, len(frame), _BATCH_ROWS):
            batch = frame[start : start + _BATCH_ROWS]
            columns = [_values(column) for column in batch.iter_columns()]
            yield list(zip(*columns, strict=True))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FairnessError:
            raise
        except Exception as error:
            cause = without_values(str(error).strip().partition("\n")[0])
            raise DataError(
                f"Could not count {self.source}: {cause}. Check that it can be computed, and that the "
                "policy's columns hold plain text, numbers, booleans or dates."
            ) from None


def _for_grouping(frame: Any, keys: Collection[str]) -> Any:
    """Arrow groups faster than pandas, for columns that it can hold as they are."""
    if not (frame.implementation.is_pandas() or frame.implementation.is_pyarrow()):
        return frame
    import pyarrow as pa

    try:
        table = frame.to_arrow().unify_dictionaries()
    except (pa.ArrowException, OverflowError):
        return frame
    for at, field in enumerate(table.schema):
        kind = getattr(field.type, "value_type", field.type)
        if isinstance(kind, pa.BaseExtensionType) or pa.types.is_null(kind):
            return frame
        # Arrow's GROUP BY is many times slower on whole numbers held as floats.
        if field.name in keys and pa.types.is_float64(field.type):
            table = table.set_column(at, field.name, table[at].dictionary_encode())
    return nw.from_native(table)


def _values(column: Any) -> list[Any]:
    """Python values, with None for each of pandas' kinds of null."""
    nulls = column.is_null().to_list()
    return [None if null else value for value, null in zip(column.to_list(), nulls, strict=True)]
