"""One row per person: refusing repeated ids, and a join that leaves too many unmatched."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from fairness_checks.counting.keys import Key
from fairness_checks.engines.base import Expr
from fairness_checks.errors import DataError
from fairness_checks.policy.source import Attributes
from fairness_checks.reading.reader import Reader
from fairness_checks.wording import counted


def refuse_unmatched(attributes: Attributes, unmatched: int, rows: int) -> None:
    if unmatched > Fraction(repr(attributes.max_unmatched)) * rows:
        raise DataError(
            f"No demographics match {unmatched:,} of {counted(rows, 'row')} ({unmatched / rows:.1%}), and "
            f"`max_unmatched` is {attributes.max_unmatched:g}. Check that both sides write {attributes.key!r} the same "
            f"way and cover the same people. If so few have answered, raise it under `attributes`, as in "
            "`max_unmatched: 0.9`."
        )


def refuse_repeats(
    reader: Reader, column: str, scope: Mapping[Key, Sequence[Any]], latest_by: str | None
) -> None:
    """`scope` gives, for each filtering key, the values that keep a row."""
    engine = reader.engine
    person = reader.key(column)
    for key, kept in scope.items():
        person = engine.case((is_among(reader, key, kept), person))
    if repeats := engine.surplus(person):
        remedy = (
            f"They tie on {latest_by!r}: order them by a finer column."
            if latest_by
            else "Remove the repeats, or keep each person's latest row with `latest_by` under `data`."
        )
        raise DataError(
            f"The id {column!r} is repeated in {counted(repeats, 'row')}, and the tests assume one row per "
            f"person. {remedy}"
        )


def is_among(reader: Reader, key: Key, kept: Sequence[Any]) -> Expr:
    engine, value = reader.engine, key.expression(reader)
    values = [value for value in kept if value is not None and not (key.numeric and isinstance(value, str))]
    if not key.numeric and reader.kind(key.column) == "single":
        value, values = engine.as_double(value), [float(np.float32(kept)) for kept in values]
    if None not in kept:
        return engine.is_in(value, values)
    floats = not key.numeric and reader.kind(key.column) in ("double", "single")
    missing = engine.is_null(engine.as_double(value) if floats else value)
    return missing | engine.is_in(value, values) if values else missing
