"""Counting in DuckDB, for files, DuckDB databases and joins to in-memory frames."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, Self

import duckdb
import numpy as np

from fairness_checks.engines.base import BLANKS, PLAIN_NUMBER, Engine, Kind, Reduction, Row
from fairness_checks.engines.blocks import Block, Coded
from fairness_checks.engines.cancel import wait_for
from fairness_checks.engines.duckdb_sql import Sql, call, sql_text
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


def connect(cleanup: ExitStack) -> duckdb.DuckDBPyConnection:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "memory_limit": _MEMORY_LIMIT,
        "temp_directory": str(private_folder(cleanup)),
    }
    return cleanup.enter_context(duckdb.connect(config=settings))


class DuckEngine(Engine):
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        opened: Opened,
        source: str,
        progress: Progress | None = None,
    ) -> None:
        self.connection = connection
        self.source = source
        self.headers = opened.headers
        self.notes = list(opened.notes)
        self.delimiter = opened.delimiter
        self._opened = opened
        self._rows = opened.sql
        self._blank_row = opened.blank_row
        self._joined: Callable[[str], str] = str
        self._decimal_keys: set[int] = set()
        self._people: tuple[DuckEngine, Sequence[int]] | None = None
        self._shared: list[dict[str, str]] = []
        self._progress = progress

    @property
    def relation(self) -> str:
        return self._relation_of(self._rows)

    def _relation_of(self, rows: str) -> str:
        relation = f"({self._joined(rows)})"
        for layer in self._shared:
            names = "".join(f", {text} AS {name}" for text, name in layer.items())
            relation = f"(SELECT *{names} FROM {relation})"
        return relation

    def shared(self, value: Sql) -> Sql:
        """A name for the value, or DuckDB would work it out again in every branch of every CASE.

        A name's first number is its layer of subqueries, which lies above those of the names that it uses.
        """
        used = [depth for depth in range(len(self._shared)) if f"shared{depth}_" in value.text]
        if (depth := max(used, default=-1) + 1) == len(self._shared):
            self._shared.append({})
        layer = self._shared[depth]
        return Sql(layer.setdefault(value.text, f"shared{depth}_{len(layer)}"))

    @cached_property
    def _types(self) -> list[str]:
        with self._explained():
            types = [str(name) for name in self.connection.sql(self.relation).types]
            if any("TIME ZONE" in name for name in types):
                self.connection.execute("SET TimeZone = 'UTC'")
        return types

    def read_as_key(self, position: int) -> None:
        if self.kind(position) == "double" and self._types[position].startswith("DECIMAL"):
            self._decimal_keys.add(position)

    def column(self, position: int) -> Sql:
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

    def as_text(self, value: Sql) -> Sql:
        text = Sql(f"{value.text}::VARCHAR")
        # Trimming a set of characters is slow, and most values start and end with one that is plainly not in it.
        bare = Sql(
            f"(ascii({text.text}) BETWEEN 33 AND 127 AND ascii(right({text.text}, 1)) BETWEEN 33 AND 127)"
        )
        return self.case((bare | (text == ""), text), otherwise=call("trim", text, BLANKS))

    def as_double(self, value: Sql) -> Sql:
        # Not nullif: Parquet's statistics leave NaN out, so DuckDB would optimise that test away.
        number = Sql(f"{value.text}::DOUBLE")
        return self.shared(self.case((~call("isnan", number), number)))

    def as_integer(self, value: Sql) -> Sql:
        return Sql(f"{value.text}::BIGINT")

    def parse_number(self, text: Sql) -> Sql:
        """DuckDB's cast is far quicker than the pattern, but also takes 1_0, +-1, inf and 1e-9999."""
        text = self.shared(text)
        spelled = Sql(f"{text.text}::VARCHAR")
        cast = self.shared(Sql(f"TRY_CAST({spelled.text} AS DOUBLE)"))
        trimmed = self.as_text(text)
        by_pattern = self.case((self.matches(trimmed, PLAIN_NUMBER), Sql(f"{trimmed.text}::DOUBLE")))
        number = self.case(
            (call("contains", spelled, "_"), Sql("NULL")),
            ((cast > 0.0) & (cast < math.inf), cast),
            ((cast < 0.0) & (cast > -math.inf) & call("starts_with", spelled, "-"), cast),
            otherwise=by_pattern,
        )
        return self.shared(number)

    def replace(self, text: Sql, old: str, new: str) -> Sql:
        return call("replace", text, old, new)

    def prefix(self, text: Sql, length: int) -> Sql:
        return call("left", text, length)

    def matches(self, text: Sql, pattern: str) -> Sql:
        return call("regexp_matches", text, pattern)

    def floor(self, number: Sql) -> Sql:
        return call("floor", number)

    def is_null(self, value: Sql) -> Sql:
        return Sql(f"({value.text} IS NULL)")

    def is_in(self, value: Sql, options: Sequence[Any]) -> Sql:
        return Sql(f"({value.text} IN ({', '.join(map(sql_text, options))}))")

    def case(self, *branches: tuple[Sql, Sql | float], otherwise: Sql | float | None = None) -> Sql:
        tests = " ".join(f"WHEN {test.text} THEN {sql_text(value)}" for test, value in branches)
        return Sql(f"(CASE {tests} ELSE {sql_text(otherwise)} END)")

    def greatest_over(self, value: Sql, partition: Sql) -> Sql:
        return Sql(f"max({value.text}) OVER (PARTITION BY {partition.text})")

    def group(
        self, keys: Sequence[Sql], reductions: Sequence[tuple[Reduction, Sql]], limit: int
    ) -> Iterator[Sequence[Row]]:
        self._run(_grouping(self.relation, keys, reductions, limit))
        return self._batches()

    def blocks(
        self, keys: Sequence[Sql], reductions: Sequence[tuple[Reduction, Sql]], limit: int
    ) -> Iterator[Block]:
        size = self._scalar(
            f"CREATE OR REPLACE TEMP TABLE {_CELLS} AS {_grouping(self.relation, keys, reductions, limit)}"
        )
        # An answer that hit its limit will be refused, and the first batches are enough to say why.
        if size <= _BATCH_ROWS or size == limit:
            self._run(f"FROM {_CELLS}")
            yield from (Block.of(rows, len(keys)) for rows in self._batches())
            return
        with self._explained():
            figures = ", ".join(
                f"coalesce(t{at}::DOUBLE, 'NaN') AS t{at}" for at in range(len(reductions) + 1)
            )
            totals = self.connection.execute(f"SELECT {figures} FROM {_CELLS}").fetchnumpy()
            coded = [self._coded(f"k{at}", size) for at in range(len(keys))]
        yield Block(coded, list(map(np.asarray, totals.values())))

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

    def head(self, values: Sequence[Sql], rows: int) -> Sequence[Row]:
        self._run(f"SELECT {', '.join(map(sql_text, values))} FROM {self.relation} LIMIT {rows}")
        with self._explained():
            return self.connection.fetchall()

    def surplus(self, key: Sql) -> int:
        return self._scalar(
            f"SELECT count(k) - count(DISTINCT k) FROM (SELECT {key.text} AS k FROM {self.relation})"
        )

    def join(self, other: Self, on: tuple[Sql, Sql], keep: tuple[Sequence[int], Sequence[int]]) -> Self:
        columns = [*(f"l.c{at}" for at in keep[0]), *(f"r.c{at}" for at in keep[1]), "r.matched"]
        selected = ", ".join(f"{column} AS c{at}" for at, column in enumerate(columns))
        joined = copy.copy(self)
        joined.headers = self.joined_headers(other, keep)
        joined.notes = [*self.notes, *other.notes]
        joined._types = [
            *(self._types[at] for at in keep[0]),
            *(other._types[at] for at in keep[1]),
            "INTEGER",
        ]
        joined._shared = []
        joined._decimal_keys = {new for new, at in enumerate(keep[0]) if at in self._decimal_keys}
        joined._people = other, keep[1]
        joined._joined = lambda rows: (
            f"SELECT {selected} FROM (SELECT *, {on[0].text} AS k FROM {self._relation_of(rows)}) l "
            f"LEFT JOIN (SELECT *, {on[1].text} AS k, 1 AS matched FROM {other.relation}) r ON l.k = r.k"
        )
        return joined

    def drop_blank_rows(self) -> bool:
        blank_row, self._blank_row = self._blank_row, None
        blanks = self._scalar(f"SELECT count(*) FROM ({self._rows}) WHERE {blank_row}") if blank_row else 0
        if blanks:
            self._rows = f"SELECT * FROM ({self._rows}) WHERE NOT ({blank_row})"
            self.notes = [*self.notes, f"Skipped {counted(blanks, 'row')} with nothing in any column."]
        return blanks > 0

    def line_of(self, text: str) -> str | None:
        return self._opened.line_of(text) or (self._people[0].line_of(text) if self._people else None)

    def _scalar(self, query: str) -> int:
        self._run(query)
        return int(self.connection.fetchall()[0][0])

    def _run(self, query: str) -> None:
        try:
            self._execute(query)
        except DataError as error:
            repaired = self._with_people_read(query)
            if isinstance(error, ScanAgainError):
                stale, tidied = self._opened, error.opened
                self._opened, self._rows = tidied, self._rows.replace(stale.sql, tidied.sql)
                self.notes = [*tidied.notes, *(note for note in self.notes if note not in stale.notes)]
                repaired = repaired.replace(stale.sql, tidied.sql)
            elif repaired == query:
                raise
            self._execute(repaired)

    def _with_people_read(self, query: str) -> str:
        """A join's error may lie in either side. Read alone, the demographics name their fault or are tidied."""
        if self._people is None:
            return query
        people, positions = self._people
        stale = people._rows
        # A plain max() would be answered from Parquet's statistics, with no row read.
        hashes = "".join(f", max(hash(c{at}))" for at in positions)
        people._scalar(f"SELECT count(*){hashes} FROM ({stale})")
        self.notes = list(dict.fromkeys([*self.notes, *people.notes]))
        return query.replace(stale, people._rows)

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
            raise self._opened.explain(error) from None


def _grouping(
    relation: str, keys: Sequence[Sql], reductions: Sequence[tuple[Reduction, Sql]], limit: int
) -> str:
    inner = [f"{key.text} AS k{at}" for at, key in enumerate(keys)]
    inner += [f"{value.text} AS v{at}" for at, (_, value) in enumerate(reductions)]
    names = ", ".join(f"k{at}" for at in range(len(keys)))
    totals = "".join(f", {function}(v{at}) AS t{at + 1}" for at, (function, _) in enumerate(reductions))
    return (
        f"SELECT {names}, count(*) AS t0{totals} FROM (SELECT {', '.join(inner)} FROM {relation}) "
        f"GROUP BY {names} LIMIT {limit}"
    )
