"""People's ids: which rows repeat one."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from fairness_checks.counting.keys import Key
from fairness_checks.engines.base import Expr
from fairness_checks.errors import DataError
from fairness_checks.policy.source import Source
from fairness_checks.reading.reader import Reader
from fairness_checks.wording import counted, listed

# For each key, the values that keep a row.
Kept = Mapping[Key, Sequence[Any]]


def among(reader: Reader, kept: Kept) -> Expr:
    """Whether a row has a kept value of every key."""
    return reduce(operator.and_, (key.is_among(reader, values) for key, values in kept.items()))


def repeats(reader: Reader, person: Sequence[str], scope: Kept) -> int:
    """How many rows in scope repeat an earlier one's id."""
    engine, parts = reader.engine, list(map(reader.key, person))
    return engine.surplus(*(engine.case((among(reader, scope), part)) if scope else part for part in parts))


def refuse_repeats(reader: Reader, data: Source, scope: Kept) -> None:
    """Raise if a person would count twice."""
    assert data.id
    rows = repeats(reader, data.id, scope)
    if not rows:
        return
    remedy = (
        f"They tie on {data.latest_by!r}: order them by a finer column."
        if data.latest_by
        else f"Say what a repeat is, under `data`. `id: [{', '.join(data.id)}, requisition]` counts each "
        "application, by a second column that tells them apart. `keep: furthest` counts each person once, at their "
        "furthest stage or most favourable decision. `latest_by: updated_at` keeps only the last row, so a person "
        "who was hired and then turned down for another job counts as turned down."
    )
    raise DataError(
        f"The id {listed(data.id)} is repeated in {counted(rows, 'row')}, and the tests assume one row per "
        f"person. {remedy}"
    )
