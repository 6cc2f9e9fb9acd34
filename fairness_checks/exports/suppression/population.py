"""Every count in a ledger as a sum of cells: the kinds of people that its tables could tell apart."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import csr_array

from fairness_checks.counting.cells import Ints, Mask
from fairness_checks.errors import ReportError
from fairness_checks.exports.suppression.ledger import Ledger, Line
from fairness_checks.wording import END_TO_END

MAX_CELLS = 50_000
_NO_LINE = -1


class Population:
    """A cell is one segment, one fate, and one group of each attribute in a block of intersected attributes.

    `totals` and `selections` have a row for each of `lines`. Blocks describe the same people, so they agree
    on each segment and fate: `agreement` times the cells is zero. `empty` marks the cells that the tables
    show to be so, and `leavers` those of people who left between two stages.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.lines = list(ledger.totals)
        self._ledger = ledger
        self._segments: dict[str, dict[str, int]] = {}
        # Place 0 of every part is its unknown.
        self._parts: dict[str, dict[str | None, int]] = {}
        views: dict[tuple[str, str, tuple[str, ...]], list[int]] = {}
        for at, line in enumerate(self.lines):
            for column, label in line.segment:
                places = self._segments.setdefault(column, {})
                places.setdefault(label, len(places))
            for part, name in zip(ledger.parts(line.attribute), self._labels(line), strict=True):
                groups = self._parts.setdefault(part, {None: 0})
                groups.setdefault(name, len(groups))
            views.setdefault((line.attribute, line.stage, tuple(dict(line.segment))), []).append(at)

        stages = len(ledger.stages)
        # A fate is the stage at which someone stopped, and whether they left before its decision.
        self._stopped = np.array([*range(stages + 1), *range(1, stages)])
        self._left = np.arange(2 * stages) > stages
        shared = [2 * stages, *map(len, self._segments.values())]
        blocks = _blocks([ledger.parts(attribute) for attribute, _, _ in views])
        shapes = [(*shared, *(len(self._parts[part]) for part in block)) for block in blocks]
        self.size = sum(map(math.prod, shapes))
        if self.size > MAX_CELLS:
            raise too_large(f"{self.size:,} kinds of people, and the limit is {MAX_CELLS:,}")

        members: list[Ints] = []
        kinds: list[Ints] = []
        self.empty, self.leavers = np.zeros((2, self.size), dtype=bool)
        for block, shape in zip(blocks, shapes, strict=True):
            fate, *axes = np.indices(shape).reshape(len(shape), -1)
            cells = sum(map(len, kinds)) + np.arange(len(fate))
            kinds.append(np.ravel_multi_index([fate, *axes][: len(shared)], shared))
            self.leavers[cells] = self._left[fate]
            by_column = dict(zip(self._segments, axes, strict=False))
            by_part = dict(zip(block, axes[len(self._segments) :], strict=True))
            for (attribute, stage, columns), places_in_view in views.items():
                if ledger.parts(attribute)[0] in block:
                    where = [*map(by_column.get, columns), *map(by_part.get, ledger.parts(attribute))]
                    line_of_cell = self._lookup(places_in_view)[tuple(where)]
                    judged, passed = (mask[fate] for mask in self._fates(stage))
                    self.empty[cells[judged & (line_of_cell == _NO_LINE)]] = True
                    members.append(np.array([line_of_cell, cells, passed])[:, judged & (line_of_cell >= 0)])
        line_at, cell_at, passes = np.concatenate(members, axis=1)
        self.totals = csr_array((np.ones(len(passes)), (line_at, cell_at)), (len(self.lines), self.size))
        self.selections = csr_array((passes.astype(float), (line_at, cell_at)), self.totals.shape)
        self.segment = np.concatenate(kinds) % math.prod(shared[1:])
        span = math.prod(shared)
        by_block = _adding(np.concatenate([kind + at * span for at, kind in enumerate(kinds)]))
        self.agreement = by_block[span:] - by_block[: by_block.shape[0] - span]

    def grand_totals(self) -> list[csr_array]:
        """The sums of each table and of all segments together, which a reader may know from elsewhere."""
        keys: list[list[Hashable]] = [[line[:depth] for line in self.lines] for depth in (2, 3)]
        keys[0] = [(key, tuple(dict(line.segment))) for key, line in zip(keys[0], self.lines, strict=True)]
        sums = []
        for tables in keys:
            places = {table: at for at, table in enumerate(dict.fromkeys(tables))}
            adding = _adding(np.array([places[table] for table in tables]))
            sums += [adding @ self.totals, adding @ self.selections]
        return sums

    def _labels(self, line: Line) -> Sequence[str | None]:
        if line.group is None:
            return [None] * len(self._ledger.parts(line.attribute))
        return self._ledger.labels(line.attribute, line.group)

    def _lookup(self, view: Sequence[int]) -> Ints:
        """The line for each combination of segment and groups, among lines that are split the same way."""
        first = self.lines[view[0]]
        parts = [self._parts[part] for part in self._ledger.parts(first.attribute)]
        shape = [*(len(self._segments[column]) for column, _ in first.segment), *map(len, parts)]
        lookup = np.full(shape, _NO_LINE)
        any_unknown = (np.indices(shape[-len(parts) :]) == 0).any(axis=0)
        for at in view:
            line = self.lines[at]
            table = lookup[tuple(self._segments[column][label] for column, label in line.segment)]
            place = tuple(groups[label] for groups, label in zip(parts, self._labels(line), strict=True))
            table[any_unknown if line.group is None else place] = at
        return lookup

    def _fates(self, stage: str) -> tuple[Mask, Mask]:
        """Which fates a stage's table counts, and which of them it counts as selected."""
        if stage == END_TO_END:
            return ~self._left, self._stopped == len(self._ledger.stages)
        at = self._ledger.stages.index(stage)
        return (self._stopped > at) | ((self._stopped == at) & ~self._left), self._stopped > at


def too_large(measure: str) -> ReportError:
    """The error for a result that would take too long to protect."""
    return ReportError(
        f"This result is too finely divided to hide its small counts safely: {measure}. Export from a run "
        "with fewer `by` columns or intersections."
    )


def _adding(bins: Ints) -> csr_array:
    return csr_array((np.ones(len(bins)), (bins, np.arange(len(bins)))))


def _blocks(attributes: Sequence[Sequence[str]]) -> list[list[str]]:
    """Parts joined by an intersection go in one block."""
    blocks: list[set[str]] = []
    for parts in attributes:
        joined = set(parts).union(*(block for block in blocks if block.intersection(parts)))
        blocks = [*(block for block in blocks if not block & joined), joined]
    return sorted(map(sorted, blocks))
