"""Which line of which table each cell belongs to, for checks that add up more than 'x of n'."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import or_

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Floats, Ints, distinct
from fairness_checks.counting.conditions import judged
from fairness_checks.counting.groups import UNKNOWN
from fairness_checks.counting.keys import Need
from fairness_checks.errors import DataError
from fairness_checks.judging.check import Check
from fairness_checks.judging.lines import Figures, lines
from fairness_checks.judging.tally import Head, Tally, tally
from fairness_checks.result import GroupRow

MAX_SUMS = 20_000_000


def groups_need(check: Check, batch: Batch) -> Need:
    """All of a check's attributes and segments at once, so that a column is read once for them all."""
    attributes = map(batch.attribute_need, check.attributes(batch.definitions))
    return reduce(or_, attributes, batch.split_need(check.by))


class Layout:
    """The tally's lines, then each table's unknown bucket. A judged cell is on one line for each attribute."""

    def __init__(
        self, check: Check, batch: Batch, cells: Cells, states: Ints, metric: str | None = None
    ) -> None:
        attributes = check.attributes(batch.definitions)
        self.tally = Tally.join(
            [tally(batch, cells, Head(name, metric=metric), check.by, states) for name in attributes]
        )
        self.known = len(self.tally.table)
        self.total: Ints = np.concatenate([self.tally.total, self.tally.unknown_total])
        self.table: Ints = np.concatenate([self.tally.table, np.arange(len(self.tally.heads))])
        self.judged = judged(states)
        segments = batch.segments(cells, check.by)
        segment = segments.codes[self.judged]
        self.places: list[Ints] = []
        for at, attribute in enumerate(attributes):
            groups, first = batch.groups(cells, attribute), at * len(segments.names)
            group, width = groups.codes[self.judged], max(len(groups.labels), 1)
            known, place = group != UNKNOWN, self.known + first + segment
            _, line = distinct(segment[known] * width + group[known], len(segments.names) * width)
            place[known] = self.tally.starts[first] + line
            self.places.append(place)

    def add(self, values: Floats | Ints) -> Floats:
        """Each line's sum of a figure given by cell."""
        return self.spread(values, np.zeros(len(values), dtype=np.int64), 1)[:, 0]

    def spread(self, values: Floats | Ints, bins: Ints, width: int) -> Floats:
        """Each line's sums, one for each of `width` bins."""
        if (size := len(self.total) * width) > MAX_SUMS:
            raise DataError(
                f"This check would add up {size:,} figures, and the limit is {MAX_SUMS:,}. Give it fewer "
                "`groups`, or coarser `by` columns."
            )
        values, bins = values[self.judged], bins[self.judged]
        sums = np.zeros(size)
        for place in self.places:
            sums += np.bincount(place * width + bins, weights=values, minlength=size)
        return sums.reshape(-1, width)

    def least(self, values: Floats) -> Floats:
        least = np.full(len(self.total), np.inf)
        for place in self.places:
            np.minimum.at(least, place, values[self.judged])
        return least

    def lines(self, shared: Mapping[str, Figures], known: Mapping[str, Figures]) -> list[list[GroupRow]]:
        """Each table's lines. The `shared` figures cover the unknown buckets too."""
        return lines(
            self.tally,
            {**{key: figures[: self.known] for key, figures in shared.items()}, **known},
            {key: figures[self.known :] for key, figures in shared.items()},
        )
