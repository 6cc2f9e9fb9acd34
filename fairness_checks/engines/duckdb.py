"""Counting in DuckDB, for files, DuckDB databases and joins to in-memory frames."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import duckdb
import numpy as np

from fairness_checks.engines.base import Block, Coded, Kind, Query, Reduction, Row
from fairness_checks.engines.cancel import wait_for
from fairness_checks.engines.duckdb_sql import (
    DuckExpressions,
    Sql,
    group_by,
    grouping_sets,
    projection,
    sql_text,
)
from fairness_checks.engines.opened import Opened, ScanAgainError
from fairness_checks.engines.temporary import private_folder
from fairness_checks.errors import DataError
from fairness_checks.wording import counted

# Called a few times a second during a long scan, with the share done where it is known.
Progress = Callable[[float | None], None]

_BATCH_ROWS = 50_000
_CELLS, _VALUES = "fairness_checks_cells", "fairness_checks_values"
# Past this DuckDB spills to a private folder, so joins and id checks do not grow with the rows.
_MEMORY_LIMIT = "512MB"
# GROUPING() takes no more.
_MOST_KEYS_AHEAD = 63
# Small row groups and dictionaries are quickest to write, and hold the least in memory.
_COPY_OPTIONS = (
    "FORMAT parquet, COMPRESSION uncompressed, PRESERVE_ORDER false, ROW_GROUP_SIZE 16384, "
    "DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false"
)


def connect(cleanup: ExitStack) -> duckdb.DuckDBPyConnection:
    """An in-memory database with a private folder, both of which last until `cleanup` closes."""
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "memory_limit": _MEMORY_LIMIT,
        "temp_directory": str(private_folder(cleanup)),
    }
    return cleanup.enter_context(duckdb.connect(config=settings))


class _Copy(NamedTuple):
    """A Parquet file in the private folder, with these columns and shared values of every row."""

    path: Path
    names: Sequence[str]


class DuckEngine(DuckExpressions):
    """Runs queries on what was `opened`. Only what `is_file` may be copied, to save parsing its text again."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        opened: Opened,
        source: str,
        progress: Progress | None = None,
        *,
        is_file: bool = False,
    ) -> None:
        super().__init__()
        self.connection = connection
        self.source = source
        self.headers = opened.headers
        self.delimiter = opened.delimiter
        self.source_version = opened.version
        self._opened = opened
        self._progress = progress
        self._is_file = is_file
        # None until they have been looked for.
        self._blank_rows: int | None = None
        self._decimal_keys: set[int] = set()
        self._columns_in_use: set[str] = set()
        self._copy: _Copy | None = None
        self._copy_failed = False
        # For each query that was answered ahead, a SELECT of its cells.
        self._answers: dict[str, str] = {}

    def notes(self) -> list[str]:
        blank = f"Skipped {counted(self._blank_rows or 0, 'row')} with nothing in any column."
        return [*self._opened.notes, *([blank] if self._blank_rows else [])]

    def read_as_key(self, position: int) -> None:
        if self.kind(position) == "double" and self._types[position].startswith("DECIMAL"):
            self._decimal_keys.add(position)

    def column(self, position: int) -> Sql:
        self._columns_in_use.add(f"c{position}")
        if position in self._decimal_keys:
            return Sql(f"rtrim(rtrim(c{position}::VARCHAR, '0'), '.')")
        # Fetching a zoned time would need pytz.
        zoned = "TIME ZONE" in self._types[position]
        return Sql(f"c{position}::TIMESTAMP" if zoned else f"c{position}")

    def kind(self, position: int) -> Kind:
        name = "VARCHAR" if position in self._decimal_keys else self._types[position]
        # Long whole decimals are often ids, which a float would run together.
        if name.endswith(("INT", "INTEGER")) or (name.startswith("DECIMAL") and name.endswith(",0)")):
            return "integer"
        if name == "FLOAT":
            return "single"
        return "double" if name.startswith(("DOUBLE", "DECIMAL")) else "text"

    def group(
        self, keys: Sequence[Sql], reductions: Sequence[tuple[Reduction, Sql]], limit: int
    ) -> Iterator[Sequence[Row]]:
        self._run(lambda: group_by(Query(keys, reductions), self._relation(), limit))
        return self._batches()

    def blocks(
        self, keys: Sequence[Sql], reductions: Sequence[tuple[Reduction, Sql]], limit: int
    ) -> Iterator[Block]:
        query = Query(keys, reductions)
        answer = self._answers.pop(projection(query), None)
        size = self._store(_CELLS, lambda: answer or group_by(query, self._relation(), limit))
        # An answer that hit its limit will be refused, and the first batches are enough to say why.
        if size <= _BATCH_ROWS or size == limit:
            self._execute(f"FROM {_CELLS}")
            yield from (Block.of(rows, len(keys)) for rows in self._batches())
            return
        figures = ", ".join(f"coalesce(t{at}::DOUBLE, 'NaN') AS t{at}" for at in range(len(reductions) + 1))
        with self._explained():
            totals = self.connection.execute(f"SELECT {figures} FROM {_CELLS}").fetchnumpy()
            coded = [self._coded(f"k{at}", size) for at in range(len(keys))]
        yield Block(coded, list(map(np.asarray, totals.values())))

    def group_ahead(self, queries: Iterable[Query], limit: int) -> None:
        """Text is parsed once for all the queries that only count rows."""
        if self._copy or not self._is_text:
            return
        counts = [query for query in queries if not query.reductions]
        keys = {key.text for query in counts for key in query.keys}
        if len(counts) < 2 or len(keys) > _MOST_KEYS_AHEAD:
            return
        table = _new_name()
        together, parts = grouping_sets(counts, table)
        if self._store(table, lambda: f"WITH rows AS {self._relation()} {together} LIMIT {limit}") < limit:
            self._answers = dict(zip(map(projection, counts), parts, strict=True))

    def keep(self, values: Sequence[Sql]) -> None:
        """Text is parsed once, into a file of the columns in use and of those values that are shared."""
        if self._is_text and not (self._answers or self._copy_failed or self._current_copy()):
            shared = [value.text for value in values if self._is_shared(value)]
            self._write_copy(sorted({*self._columns_in_use, *shared}))

    def head(self, values: Sequence[Sql], rows: int) -> Sequence[Row]:
        # Never from the copy, whose rows are in no order.
        selected = ", ".join(map(sql_text, values))
        self._run(lambda: f"SELECT {selected} FROM {self._with_shared(self._rows())} LIMIT {rows}")
        with self._explained():
            return self.connection.fetchall()

    def merge(self, keys: Sequence[Sql], reductions: Sequence[tuple[Reduction, Sql]]) -> DuckEngine:
        return _MergedEngine(self, Query(keys, reductions))

    def surplus(self, *keys: Sql) -> int:
        """Keys whose hashes all differ cannot repeat, and hashes are quicker to compare."""
        names = [f"k{at}" for at in range(len(keys))]
        alike = self._scalar(
            lambda: (
                f"SELECT count(*) - count(DISTINCT hash({', '.join(names)})) "
                f"FROM (SELECT {projection(Query(keys, ()))} FROM {self._relation()}) "
                f"WHERE {' OR '.join(f'{name} IS NOT NULL' for name in names)}"
            )
        )
        return alike and super().surplus(*keys)

    def date_number(self, position: int) -> Sql | None:
        if not self._types[position].startswith(("DATE", "TIMESTAMP")):
            return None
        date = self.column(position).text
        return Sql(f"((year({date}) * 10000 + month({date}) * 100 + day({date}))::DOUBLE)")

    def join(self, other: Self, on: tuple[Sql, Sql], keep: tuple[Sequence[int], Sequence[int]]) -> Any:
        return _JoinedEngine(self, other, on, keep)

    def drop_blank_rows(self) -> bool:
        if self._blank_rows is not None or not self._opened.blank_row:
            return False
        self._blank_rows = self._scalar(
            lambda: f"SELECT count(*) FROM ({self._opened.sql}) WHERE {self._opened.blank_row}"
        )
        if self._blank_rows:
            self._rows_changed()
        return self._blank_rows > 0

    def line_of(self, text: str) -> str | None:
        return self._opened.line_of(text)

    @cached_property
    def _types(self) -> list[str]:
        with self._explained():
            types = [str(name) for name in self.connection.sql(self._rows()).types]
            if any("TIME ZONE" in name for name in types):
                self.connection.execute("SET TimeZone = 'UTC'")
        return types

    @property
    def _is_text(self) -> bool:
        return self._is_file and set(self._types) == {"VARCHAR"}

    def _rows(self) -> str:
        """A SELECT of the source itself, with the columns c0, c1, ..."""
        if self._opened.rewind:
            self._opened.rewind()
        if self._blank_rows:
            return f"SELECT * FROM ({self._opened.sql}) WHERE NOT ({self._opened.blank_row})"
        return self._opened.sql

    def _relation(self) -> str:
        """What a scan reads: the copy or else the source, with the shared values."""
        copy = self._current_copy()
        if not copy:
            return self._with_shared(self._rows())
        pattern = sql_text(glob.escape(str(copy.path)))
        return self._with_shared(f"FROM read_parquet({pattern}, hive_partitioning = false)", copy.names)

    def _current_copy(self) -> _Copy | None:
        """The copy, unless a column that it lacks has since come into use."""
        return self._copy if self._copy and self._columns_in_use.issubset(self._copy.names) else None

    def _write_copy(self, names: Sequence[str]) -> None:
        if self._copy:
            self._copy.path.unlink()
        self._copy = None
        [(folder,)] = self.connection.execute("SELECT current_setting('temp_directory')").fetchall()
        path = Path(folder, _new_name())
        columns, target = ", ".join(names), sql_text(str(path))
        try:
            self._scalar(
                lambda: f"COPY (SELECT {columns} FROM {self._relation()}) TO {target} ({_COPY_OPTIONS})"
            )
        except DataError:
            # A full disk only costs time. If the fault is in the source, the next scan reports it.
            path.unlink(missing_ok=True)
            self._copy_failed = True
        else:
            self._copy = _Copy(path, names)

    def _rows_changed(self) -> None:
        self._answers.clear()
        if self._copy:
            self._write_copy(self._copy.names)

    def _coded(self, key: str, size: int) -> Coded:
        """Numbering a key's values here spares making a Python object for every cell."""
        values = self.connection.execute(
            f"CREATE OR REPLACE TEMP TABLE {_VALUES} AS SELECT DISTINCT {key} AS value FROM {_CELLS}; "
            f"FROM {_VALUES}"
        ).fetchall()
        matched = self.connection.execute(
            f"SELECT cell, code FROM (SELECT {key}, row_number() OVER () - 1 AS cell FROM {_CELLS}) "
            f"JOIN (SELECT value, row_number() OVER () - 1 AS code FROM {_VALUES}) ON {key} IS NOT DISTINCT FROM value"
        ).fetchnumpy()
        codes = np.empty(size, dtype=np.int32)
        codes[matched["cell"]] = matched["code"]
        return Coded([value for (value,) in values], codes)

    def _batches(self) -> Iterator[Sequence[Row]]:
        with self._explained():
            yield from iter(lambda: self.connection.fetchmany(_BATCH_ROWS), [])

    def _store(self, table: str, query: Callable[[], str]) -> int:
        """Keep a query's answer as a table, and return its number of rows."""
        return self._scalar(lambda: f"CREATE OR REPLACE TEMP TABLE {table} AS {query()}")

    def _scalar(self, query: Callable[[], str]) -> int:
        self._run(query)
        with self._explained():
            return int(self.connection.fetchall()[0][0])

    def _run(self, query: Callable[[], str]) -> None:
        """The query is a function, because it must be written again once an irregular file is repaired."""
        try:
            self._execute(query())
        except DataError as error:
            if not self._recover(error):
                raise
            self._execute(query())

    def _recover(self, error: DataError) -> bool:
        """Take up the repaired rows, if the error brings them."""
        if not isinstance(error, ScanAgainError):
            return False
        self._opened = error.opened
        return True

    def _execute(self, query: str) -> None:
        if self._progress:
            self.connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
        with self._explained():
            wait_for(lambda: self.connection.execute(query), self.connection.interrupt, self._report_progress)

    def _report_progress(self) -> None:
        if self._progress:
            percent = self.connection.query_progress()
            self._progress(percent / 100 if percent >= 0 else None)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except duckdb.OutOfMemoryException:
            raise DataError(
                f"Counting {self.source} ran out of memory. Check that no group, `by` or `where` column is "
                "really an id, or give the job more memory."
            ) from None
        except duckdb.Error as error:
            raise self._explain(error) from None

    def _explain(self, error: duckdb.Error) -> Exception:
        return self._opened.explain(error)


class _JoinedEngine(DuckEngine):
    """Decisions, each with the demographics that match it."""

    def __init__(
        self,
        rows: DuckEngine,
        people: DuckEngine,
        on: tuple[Sql, Sql],
        keep: tuple[Sequence[int], Sequence[int]],
    ) -> None:
        super().__init__(rows.connection, rows._opened, rows.source, rows._progress)
        self._sides = rows, people
        self._on = on
        self._kept = keep
        self.headers = rows.joined_headers(people, keep)
        self._types = [
            *(rows._types[at] for at in keep[0]),
            *(people._types[at] for at in keep[1]),
            "INTEGER",
        ]
        self._decimal_keys = {new for new, at in enumerate(keep[0]) if at in rows._decimal_keys}

    def notes(self) -> list[str]:
        """What opening or repairing each side found, and then its blank rows."""
        opening = [note for side in self._sides for note in side._opened.notes]
        later = [note for side in self._sides for note in side.notes()]
        return list(dict.fromkeys([*opening, *later]))

    def drop_blank_rows(self) -> bool:
        rows, _ = self._sides
        dropped = rows.drop_blank_rows()
        if dropped:
            self._rows_changed()
        return dropped

    def line_of(self, text: str) -> str | None:
        rows, people = self._sides
        return rows.line_of(text) or people.line_of(text)

    @property
    def _is_text(self) -> bool:
        return all(side._is_text for side in self._sides)

    def _rows(self) -> str:
        rows, people = self._sides
        columns = [*(f"l.c{at}" for at in self._kept[0]), *(f"r.c{at}" for at in self._kept[1]), "r.matched"]
        selected = ", ".join(f"{column} AS c{at}" for at, column in enumerate(columns))
        return (
            f"SELECT {selected} FROM (SELECT *, {self._on[0].text} AS k FROM {rows._relation()}) l "
            f"LEFT JOIN (SELECT *, {self._on[1].text} AS k, 1 AS matched FROM {people._relation()}) r ON l.k = r.k"
        )

    def _explain(self, error: duckdb.Error) -> Exception:
        rows, _ = self._sides
        return rows._explain(error)

    def _recover(self, error: DataError) -> bool:
        """The fault may lie in either side. Read alone, the demographics name theirs or are repaired."""
        rows, people = self._sides
        before = people._opened
        # A plain max() would be answered from Parquet's statistics, with no row read.
        hashes = "".join(f", max(hash(c{at}))" for at in self._kept[1])
        people._scalar(lambda: f"SELECT count(*){hashes} FROM ({people._rows()})")
        return rows._recover(error) or people._opened is not before


class _MergedEngine(DuckEngine):
    """One row for each combination of some keys."""

    def __init__(self, rows: DuckEngine, query: Query) -> None:
        super().__init__(rows.connection, rows._opened, rows.source, rows._progress)
        self._unmerged = rows
        self._query = query

    def _rows(self) -> str:
        names = ", ".join(f"c{at}" for at in range(len(self._query.keys) + 1 + len(self._query.reductions)))
        return f"SELECT * FROM ({group_by(self._query, self._unmerged._relation())}) AS merged({names})"

    def _explain(self, error: duckdb.Error) -> Exception:
        return self._unmerged._explain(error)

    def _recover(self, error: DataError) -> bool:
        return self._unmerged._recover(error)


def _new_name() -> str:
    return f"fairness_checks_{os.urandom(8).hex()}"
