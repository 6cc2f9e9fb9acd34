"""The count table's cells, added up by group: 'x of n' and any other sum, for many tables at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Floats, Ints, Mask, add_up, distinct
from fairness_checks.counting.conditions import YES, judged
from fairness_checks.counting.groups import UNKNOWN
from fairness_checks.errors import DataError
from fairness_checks.labels import label_key
from fairness_checks.policy.groups import Split
from fairness_checks.result import Table
from fairness_checks.wording import END_TO_END, table_title

MAX_LINES = 1_000_000
MAX_SUMS = 20_000_000

# A label for each `by` column.
Segment = tuple[tuple[str, str], ...]
# The keys are the same in two runs that spell a label differently.
SegmentKey = frozenset[tuple[str, str]]
TableKey = tuple[str, str | None, SegmentKey]


def segment_key(segment: Iterable[tuple[str, str]]) -> SegmentKey:
    return frozenset((column, label_key(label)) for column, label in segment)


class Head(NamedTuple):
    """Which table this is.

    >>> Head("sex", "interview", (("job", "Sales"),)).title
    'sex (interview, job = Sales)'
    """

    attribute: str
    stage: str | None = None
    segment: Segment = ()
    metric: str | None = None
    # The segment's place among the batch's. It tells apart two whose labels read alike.
    place: int = 0
    # What the unfavourable result is called, where the ratios are of that.
    harm: str | None = None
    # What the stage is called, where it is a step between two values of a column.
    step: str | None = None

    @staticmethod
    def of(table: Table) -> Head:
        return Head(table.attribute, table.stage, tuple((table.segment or {}).items()), table.metric)

    @property
    def title(self) -> str:
        return table_title(self.attribute, self.step or self.stage, dict(self.segment), self.metric)

    @property
    def key(self) -> TableKey:
        return self.attribute, self.stage, segment_key(self.segment)

    @property
    def is_whole(self) -> bool:
        """Whether the table is about the whole batch, and not one segment or stage of it."""
        return not self.segment and self.stage in (None, END_TO_END)


class Cohort(NamedTuple):
    """The people behind one attribute's tables. Cells whose state is neither YES nor NO are left out."""

    cells: Cells
    head: Head
    states: Ints

    def people(self) -> Ints:
        return self.cells.counts

    def selected(self) -> Ints:
        return np.where(self.states == YES, self.cells.counts, 0)


# A figure for each cell. Cohorts may come from different scans, and then it is worked out for each.
PerCell = NDArray[Any] | Callable[[Cohort], NDArray[Any]]


class Placement(NamedTuple):
    """The `line` of each of a cohort's `counted` cells: one of its `known` lines, or a bucket after those."""

    cohort: Cohort
    counted: Mask
    line: Ints
    known: int
    size: int

    def take(self, figures: PerCell) -> NDArray[Any]:
        per_cell = figures(self.cohort) if callable(figures) else figures
        return per_cell[self.counted]


@dataclass(frozen=True)
class Tally:
    """Tables of groups, held as lines.

    First comes a line for each known group that occurs, sorted by `table`. Then comes one for each table's
    unknown bucket. `all_selected` and `all_total` cover both kinds, as do the sums; the rest covers the known.
    """

    heads: Sequence[Head]
    table: Ints
    labels: Sequence[str]
    all_selected: Ints
    all_total: Ints
    # Empty where the counts did not come straight from cells, as with those of a stored run.
    placements: Sequence[Placement] = ()

    @property
    def known(self) -> int:
        """The number of lines of known groups."""
        return len(self.labels)

    @property
    def adverse(self) -> bool:
        """Whether ratios are to be of the unfavourable result."""
        return bool(self.heads[0].harm)

    @property
    def cohorts(self) -> list[Cohort]:
        return [placement.cohort for placement in self.placements]

    @property
    def selected(self) -> Ints:
        return self.all_selected[: self.known]

    @property
    def total(self) -> Ints:
        return self.all_total[: self.known]

    @property
    def unknown_selected(self) -> Ints:
        return self.all_selected[self.known :]

    @property
    def unknown_total(self) -> Ints:
        return self.all_total[self.known :]

    @cached_property
    def all_tables(self) -> Ints:
        """The table of every line, the buckets included."""
        return np.concatenate([self.table, np.arange(len(self.heads))])

    @cached_property
    def sizes(self) -> Ints:
        """The number of known groups in each table."""
        return np.bincount(self.table, minlength=len(self.heads))

    @cached_property
    def starts(self) -> Ints:
        """Each table's first line, and then the end of the last."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def known_selected(self) -> Ints:
        return self.by_table(self.selected)

    @cached_property
    def known_total(self) -> Ints:
        return self.by_table(self.total)

    @cached_property
    def rows(self) -> Ints:
        """Each table's rows, known or not."""
        return self.known_total + self.unknown_total

    @cached_property
    def comparable(self) -> Mask:
        """Tables with two known groups, and someone selected."""
        return (self.sizes >= 2) & (self.known_selected > 0)

    def why_incomparable(self, table: int) -> str:
        if self.sizes[table] >= 2 and self.adverse:
            return "everyone in a known group had the adverse result"
        if self.sizes[table] >= 2:
            return "nobody in a known group was selected"
        if self.sizes[table] == 1:
            return f"{self.labels[self.starts[table]]} is the only known group"
        return "no row has a known group" if self.unknown_total[table] else "there are no rows"

    def head_of(self, line: int) -> Head:
        return self.heads[int(self.table[line])]

    def spans(self) -> list[slice]:
        """Each table's known lines."""
        return [slice(start, stop) for start, stop in pairwise(self.starts.tolist())]

    def by_table(self, counts: Ints | Mask) -> Ints:
        """A count for each known line, added up by table."""
        return add_up(self.table, counts.astype(np.int64), len(self.heads))

    def with_buckets(self, known: Mask) -> Mask:
        """These known lines, and every bucket."""
        return np.concatenate([known, np.ones(len(self.heads), dtype=bool)])

    def where(self, kept: Mask) -> Tally:
        """The same tables, with only these known lines."""
        labels = list(compress(self.labels, kept.tolist()))
        lines = self.with_buckets(kept)
        return Tally(self.heads, self.table[kept], labels, self.all_selected[lines], self.all_total[lines])

    def sum(self, per_cell: PerCell, bins: PerCell | None = None, width: int = 1) -> Floats:
        """Each line's sum of a figure. With `bins`, from 0 up to `width`, each line has a row of sums."""
        if (size := len(self.all_tables) * width) > MAX_SUMS:
            raise DataError(
                f"This check would add up {size:,} figures, and the limit is {MAX_SUMS:,}. Give it fewer "
                "`groups`, or coarser `by` columns."
            )
        sums = []
        for placement in self.placements:
            slots = placement.line if bins is None else placement.line * width + placement.take(bins)
            flat = np.bincount(slots, weights=placement.take(per_cell), minlength=placement.size * width)
            sums.append(flat if bins is None else flat.reshape(-1, width))
        return self._in_line_order(sums)

    def least(self, per_cell: PerCell) -> Floats:
        """Each line's least value of a figure, and infinity for an empty bucket."""
        found = []
        for placement in self.placements:
            least = np.full(placement.size, np.inf)
            np.minimum.at(least, placement.line, placement.take(per_cell))
            found.append(least)
        return self._in_line_order(found)

    def sparse_sum(self, per_cell: Sequence[PerCell], bins: PerCell, width: int) -> tuple[Ints, ...]:
        """As `sum`, for counts in many bins: the line, the bin and the sums of each entry that occurs.

        The entries are sorted. Buckets, and cells whose bin is negative, are left out.
        """
        parts, first_line = [], 0
        for placement in self.placements:
            cell_bins = placement.take(bins)
            kept = (placement.line < placement.known) & (cell_bins >= 0)
            slots, entry = distinct(placement.line[kept] * width + cell_bins[kept], placement.known * width)
            sums = [add_up(entry, placement.take(counts)[kept], len(slots)) for counts in per_cell]
            parts.append((first_line + slots // width, slots % width, *sums))
            first_line += placement.known
        return tuple(np.concatenate(column) for column in zip(*parts, strict=True))

    def _in_line_order(self, by_cohort: Sequence[NDArray[Any]]) -> Floats:
        cohorts = list(zip(by_cohort, self.placements, strict=True))
        known = [figures[: placement.known] for figures, placement in cohorts]
        buckets = [figures[placement.known :] for figures, placement in cohorts]
        return np.concatenate([*known, *buckets], dtype=np.float64)


def tally_cohorts(batch: Batch, cohorts: Iterable[Cohort], by: tuple[Split, ...] = ()) -> Tally:
    """One table for each cohort and segment: the people who are YES, out of those who are YES or NO."""
    heads: list[Head] = []
    labels: list[str] = []
    tables, placements = [], []
    for cohort in cohorts:
        cells, head, states = cohort
        groups, segments = batch.groups(cells, head.attribute), batch.segments(cells, by)
        counted = judged(states) & (cells.counts > 0)
        group, segment = groups.codes[counted], segments.codes[counted]
        known, width = group != UNKNOWN, max(len(groups.labels), 1)
        slots, place = distinct(segment[known] * width + group[known], len(segments.names) * width)
        line = len(slots) + segment
        line[known] = place
        placements.append(Placement(cohort, counted, line, len(slots), len(slots) + len(segments.names)))
        tables.append(len(heads) + slots // width)
        labels += [groups.labels[code] for code in (slots % width).tolist()]
        for at, name in enumerate(segments.names):
            heads.append(head._replace(segment=tuple(name.items()) if name else (), place=at))
    if (lines := len(labels) + len(heads)) > MAX_LINES:
        raise DataError(
            f"This check would have {lines:,} lines in its tables, and the limit is {MAX_LINES:,}. Give "
            "it fewer `groups`, or coarser `by` columns."
        )
    nobody = np.zeros(lines, dtype=np.int64)
    tally = Tally(heads, np.concatenate(tables), labels, nobody, nobody, placements)
    selected, total = tally.sum(Cohort.selected), tally.sum(Cohort.people)
    return replace(tally, all_selected=selected.astype(np.int64), all_total=total.astype(np.int64))
