"""Which rate each table's ratios are taken against."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.tally import Tally
from fairness_checks.labels import label_key

LARGE_GROUP = 30
HIGHEST, OVERALL = "highest", "overall"
NO_LINE = -1


@dataclass(frozen=True)
class References:
    """By table: the reference's line (NO_LINE if it is `overall` or absent), and how it was chosen."""

    line: Ints
    named: Mask
    overall: Mask
    asked: list[str]

    def label(self, tally: Tally, table: int) -> str | None:
        line = self.line[table]
        return OVERALL if self.overall[table] else None if line == NO_LINE else tally.labels[line]


def choose_references(tally: Tally, reference: str | Mapping[str, str]) -> References:
    asked = [
        reference if isinstance(reference, str) else reference.get(head.attribute, HIGHEST)
        for head in tally.heads
    ]
    overall = np.array([name == OVERALL for name in asked])
    named = np.array([name not in (HIGHEST, OVERALL) for name in asked])
    line = np.where(overall | named, NO_LINE, highest(tally))
    if named.any():
        keys = {label: label_key(label) for label in {*tally.labels, *asked}}
        for at, (table, label) in enumerate(zip(tally.table.tolist(), tally.labels, strict=True)):
            if named[table] and keys[label] == keys[asked[table]]:
                line[table] = at
    return References(line, named, overall, asked)


def highest(tally: Tally, without: Ints | None = None, rates: Floats | None = None) -> Ints:
    """Each table's highest rate among large groups, or among all when fewer than two are large."""
    large = tally.total >= LARGE_GROUP
    eligible = large | (tally.by_table(large) < 2)[tally.table]
    if without is not None:
        eligible[without[without != NO_LINE]] = False
    # Ties go to the larger group, then to the earlier label.
    rates = tally.selected / tally.total if rates is None else rates
    order = np.lexsort((-tally.total, -rates, ~eligible, tally.table))
    first = np.append(order, NO_LINE)[tally.starts[:-1]]
    return np.where((tally.sizes > 0) & np.append(eligible, False)[first], first, NO_LINE)
