"""One row per person: joining demographics held apart, and refusing repeated keys."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from fairness_checks.counting.engines.base import Expr
from fairness_checks.counting.keys import Key
from fairness_checks.counting.reader import Reader
from fairness_checks.errors import DataError
from fairness_checks.policy.source import Attributes, Source
from fairness_checks.wording import counted


def join_attributes(
    rows: Reader, people: Reader, source: Source, columns: Sequence[str], group_columns: Collection[str]
) -> Reader:
    """Group columns come from the demographics where they are there, and other columns from the decisions."""
    assert source.attributes
    key = source.attributes.key
    rows.require([key])
    people.require([key])
    apart = [name for name in columns if people.has(name) and (name in group_columns or not rows.has(name))]
    own = [name for name in columns if name not in apart]
    if absent := [name for name in own if not rows.has(name)]:
        (people if absent[0] in group_columns else rows).require(absent[:1])
    rows.require(own)
    people.require(apart)

    kinds = {rows.kind(key), people.kind(key)}
    as_text = len(kinds) > 1
    on = rows.key(key, as_text=as_text), people.key(key, as_text=as_text)
    if repeats := people.engine.surplus(on[1]):
        raise DataError(
            f"The key {key!r} is repeated in {counted(repeats, 'row')} of {people.engine.source}, so the join "
            "would count people twice. Keep one row of demographics for each person."
        )
    keep = list(dict.fromkeys(map(rows.position, own))), list(dict.fromkeys(map(people.position, apart)))
    sides = dict.fromkeys(own, rows) | dict.fromkeys(apart, people)
    joined = Reader(rows.engine.join(people.engine, on, keep), source, sides)
    joined.notes = [
        f"Both sources have a column {name!r}. The one in the demographics was used."
        for name in apart
        if rows.has(name)
    ]
    return joined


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
