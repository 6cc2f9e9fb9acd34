"""Counting through dbt, which takes a statement as text and has no parameters to bind."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultDialect

from fairness_checks.engines.base import PEEK_ROWS, Expr, Row
from fairness_checks.engines.dialects import DIALECTS
from fairness_checks.engines.sql import StatementEngine, Verbatim, spelled
from fairness_checks.errors import DataError

_ADAPTERS = ("postgres", "duckdb", "snowflake", "bigquery", "databricks", "spark")
# dbt prints a decimal as a float, which holds 15 digits.
_LONG_WHOLE_DECIMAL = re.compile(r"(numeric|decimal)\((1[6-9]|[2-9][0-9]|[0-9]{3,}), ?0\)")


@dataclass(frozen=True)
class Described:
    """A relation as dbt found it. `sample` has the first values of the columns that the policy names."""

    adapter: str
    relation: str
    columns: Sequence[tuple[str, str]]
    sample: Mapping[int, Sequence[Any]]


class DbtEngine(StatementEngine):
    """Counts in dbt's warehouse. `show` runs a statement there, and returns its rows."""

    def __init__(self, show: Callable[[str], Sequence[Row]], described: Described, source: str) -> None:
        if described.adapter not in _ADAPTERS:
            raise DataError(
                f"dbt's {described.adapter} adapter is not supported: only {', '.join(_ADAPTERS)} are. "
                "Read the model's table with `data.url`, or export it to a file."
            )
        dialect = DIALECTS["postgresql" if described.adapter == "postgres" else described.adapter]
        super().__init__(replace(dialect, binds=False), Verbatim(described.relation), source)
        self._show = show
        self.headers = [name for name, _ in described.columns]
        for name, declared in described.columns:
            self._add_column(spelled(dialect.identifier(name)), declared.lower())
        self._sample = {self._columns[at]: values for at, values in described.sample.items()}

    def _add_column(self, stored: Expr, declared: str) -> None:
        """As text, if dbt would not print it as it is: it rewords dates, and rounds decimals."""
        super()._add_column(stored, declared)
        is_read_as_text = self._dialect.reading(declared) == self._dialect.text
        is_reworded = self._kinds[-1] == "text" and not is_read_as_text and not declared.startswith("bool")
        if is_reworded or _LONG_WHOLE_DECIMAL.fullmatch(declared):
            self._columns[-1] = self._text(self._columns[-1])
            self._kinds[-1] = "text"

    def head(self, values: Sequence[Expr], rows: int) -> Sequence[Row]:
        if rows <= PEEK_ROWS and all(value in self._sample for value in values):
            columns = [self._sample[value][:rows] for value in values]
            return list(zip(*columns, strict=True))
        return super().head(values, rows)

    def _batches(self, query: sa.sql.Select[Any]) -> Iterator[Sequence[Row]]:
        statement = query.compile(dialect=_StandardSql(), compile_kwargs={"literal_binds": True})
        yield self._show(str(statement))


class _StandardSql(DefaultDialect):
    """SQLAlchemy writes only what every warehouse shares, so none needs its own SQLAlchemy package."""

    supports_native_boolean = True
    supports_statement_cache = False
