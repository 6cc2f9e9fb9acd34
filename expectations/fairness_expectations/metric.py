"""The one metric: a batch's rows, ready to be counted where they lie."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from great_expectations.execution_engine.execution_engine import ExecutionEngine
from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.execution_engine.sparkdf_execution_engine import SparkDFExecutionEngine
from great_expectations.execution_engine.sqlalchemy_execution_engine import SqlAlchemyExecutionEngine
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider

from fairness_checks.adapters import SharedRows
from fairness_checks.errors import PolicyError
from fairness_checks.gate.policy import Policy
from fairness_checks.gate.runner import Run
from fairness_checks.result import Result
from fairness_checks.sources.opening import require_sqlalchemy

if TYPE_CHECKING:
    from sqlalchemy.engine import Connection

METRIC = "table.fairness_rows"
_SOURCE = "the batch"


class Domain:
    """The rows of one batch that meet one row condition.

    Great Expectations resolves a metric once in a validation and afresh in the next. So the expectations
    of one run share counts, and no count outlives the data that it came from.
    """

    def __init__(self, engine: ExecutionEngine[Any], selection: dict[str, Any]) -> None:
        self._engine = engine
        self._records = engine.get_domain_records(selection)

    def judge(self, policy: Policy, **run: Unpack[Run]) -> Result:
        if policy.data.attributes and isinstance(self._engine, SqlAlchemyExecutionEngine):
            raise PolicyError(
                "`attributes` cannot be joined to a SQL batch. Left-join the demographics in a query asset, and "
                "remove `attributes`."
            )
        return self._rows.judge(policy, **run)

    @cached_property
    def _rows(self) -> SharedRows:
        if not isinstance(self._engine, SqlAlchemyExecutionEngine):
            return SharedRows(self._records)
        require_sqlalchemy("a SQL batch")
        from sqlalchemy.sql import FromClause

        from fairness_checks.engines.sql import SqlEngine

        rows = self._records if isinstance(self._records, FromClause) else self._records.subquery()
        return SharedRows(SqlEngine(self._connect, rows, _SOURCE))

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        from fairness_checks.sources.databases.errors import explained

        assert isinstance(self._engine, SqlAlchemyExecutionEngine)
        with explained(_SOURCE, self._engine.engine.url), self._engine.get_connection() as connection:
            yield connection


class FairnessRows(TableMetricProvider):
    """Gives each expectation its `Domain`, on any of the three execution engines."""

    metric_name = METRIC

    @metric_value(engine=PandasExecutionEngine)
    def _pandas(cls, execution_engine: Any, metric_domain_kwargs: dict[str, Any], **_: Any) -> Domain:
        return Domain(execution_engine, metric_domain_kwargs)

    @metric_value(engine=SqlAlchemyExecutionEngine)
    def _sqlalchemy(cls, execution_engine: Any, metric_domain_kwargs: dict[str, Any], **_: Any) -> Domain:
        return Domain(execution_engine, metric_domain_kwargs)

    @metric_value(engine=SparkDFExecutionEngine)
    def _spark(cls, execution_engine: Any, metric_domain_kwargs: dict[str, Any], **_: Any) -> Domain:
        return Domain(execution_engine, metric_domain_kwargs)
