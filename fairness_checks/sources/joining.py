"""Joining demographics that are held apart to the decisions."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from fairness_checks.errors import DataError
from fairness_checks.policy.source import Source
from fairness_checks.reading.reader import Reader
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
