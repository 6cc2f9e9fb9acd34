"""A tally's lines, broken down by the `within` columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats, Ints, add_up, distinct
from fairness_checks.counting.conditions import YES, judged
from fairness_checks.counting.groups import UNKNOWN, natural_order
from fairness_checks.counting.segments import BLANK_SEGMENT
from fairness_checks.errors import DataError
from fairness_checks.judging.pairs import Pairs
from fairness_checks.judging.references import NO_LINE
from fairness_checks.judging.tally import Head, Outcome, Tally
from fairness_checks.labels import label_key
from fairness_checks.policy.groups import Split
from fairness_checks.privacy import is_identifier
from fairness_checks.stats.stratified import Layers, Sums, mantel_haenszel

MAX_PAIRS = 3_000_000
MAX_COMPARISONS = 500_000_000
_AT_ONCE = 16_384
# Finer strata than these would put individual people in the result.
_MOST_LISTED, _FEWEST_ROWS_A_LISTING, _MOST_LISTED_IN_ALL = 200, 10, 20_000


class Strata:
    """One entry for each line in each stratum where it occurs, sorted by line and then by stratum."""

    def __init__(
        self,
        tally: Tally,
        names: Sequence[dict[str, str]],
        line: Ints,
        stratum: Ints,
        selected: Ints,
        total: Ints,
    ) -> None:
        self.tally, self.names, self.columns = tally, names, list(names[0])
        self.line, self.stratum, self.selected, self.total = line, stratum, selected, total
        self._starts = np.searchsorted(self.line, np.arange(len(tally.table) + 1))
        self._keys = self.line * len(self.names) + self.stratum
        self._counts = self.selected.astype(np.float64), self.total.astype(np.float64)

    def by_line(self, counts: Ints) -> Ints:
        return add_up(self.line, counts, len(self.tally.table))

    @cached_property
    def rest(self) -> tuple[Ints, Ints]:
        """For each entry, the selected and total of the other known groups in its stratum."""
        width = len(self.names)
        places, place = distinct(
            self.tally.table[self.line] * width + self.stratum, len(self.tally.heads) * width
        )
        selected, total = (
            add_up(place, own, len(places))[place] - own for own in (self.selected, self.total)
        )
        return selected, total

    def blank_rows(self) -> Ints:
        """For each line, its rows with no value in a `within` column."""
        blank = np.array([BLANK_SEGMENT in name.values() for name in self.names])
        return self.by_line(self.total * blank[self.stratum])

    def listings(self) -> list[list[dict[str, Any]] | None]:
        """Each table's counts by stratum and group, where they are few and coarse enough to publish."""
        tally = self.tally
        listings: list[list[dict[str, Any]] | None] = [None] * len(tally.heads)
        if len(self.names) > _MOST_LISTED or len(self.line) > _MOST_LISTED_IN_ALL:
            return listings
        if any(is_identifier(label) for name in self.names for label in name.values()):
            return listings
        for table, (start, stop) in enumerate(pairwise(self._starts[tally.starts].tolist())):
            # Strata that each hold one group may be people, however many rows they have.
            shared = len(np.unique(self.stratum[start:stop])) < stop - start
            if shared and (stop - start) * _FEWEST_ROWS_A_LISTING <= tally.known_total[table]:
                listings[table] = [
                    {
                        "stratum": self.names[self.stratum[at]],
                        "group": tally.labels[self.line[at]],
                        "selected": int(self.selected[at]),
                        "total": int(self.total[at]),
                    }
                    for at in range(start, stop)
                ]
        return listings

    def measure(self, pairs: Pairs, statistic: Callable[[Layers, slice], Any]) -> Any:
        """A statistic of each pair's shared strata, along the last axis. It is told which pairs it has."""
        return self._measure(pairs.low, pairs.high, statistic)

    def sums(self, pairs: Pairs) -> Sums:
        """Worked out once for each pair of lines, whichever way round it is asked for."""
        offsets, done, sums = self._memory
        table = self.tally.table[pairs.low]
        # A line's place with itself holds its comparison with the rest.
        other = np.where(pairs.high == NO_LINE, pairs.low, pairs.high)
        later, earlier = np.maximum(pairs.low, other), np.minimum(pairs.low, other)
        row, column = later - self.tally.starts[table], earlier - self.tally.starts[table]
        places = offsets[table] + row * (row + 1) // 2 + column
        wanted = np.flatnonzero(~done[places])
        if wanted.size:
            new, first = np.unique(places[wanted], return_index=True)
            low, high = later[wanted[first]], earlier[wanted[first]]
            high = np.where(low == high, NO_LINE, high)
            sums[:, new] = self._measure(low, high, lambda layers, _: mantel_haenszel(layers))
            done[new] = True
        found = Sums(*sums[:, places])
        return Sums(*np.where(pairs.low == later, found, found.swapped()))

    @cached_property
    def _memory(self) -> tuple[Ints, np.typing.NDArray[np.bool_], Floats]:
        sizes = self.tally.sizes
        offsets = np.concatenate([[0], np.cumsum(sizes * (sizes + 1) // 2)])
        comparisons = int(sizes[self.tally.table[self.line]].sum()) // 2
        if offsets[-1] > MAX_PAIRS or comparisons > MAX_COMPARISONS:
            raise DataError(
                f"Comparing within {', '.join(self.columns)} means {offsets[-1]:,} pairs of groups, and "
                f"{comparisons:,} comparisons in their strata. The limits are {MAX_PAIRS:,} and "
                f"{MAX_COMPARISONS:,}. Use fewer `groups`, or coarser `by` and `within` columns."
            )
        return offsets, np.zeros(offsets[-1], dtype=bool), np.empty((len(Sums._fields), offsets[-1]))

    def _measure(self, low: Ints, high: Ints, statistic: Callable[[Layers, slice], Any]) -> Any:
        sizes = np.diff(self._starts)[low]
        breaks = np.flatnonzero(np.diff(np.cumsum(sizes) // _AT_ONCE)) + 1
        spans = [slice(start, stop) for start, stop in pairwise([0, *breaks.tolist(), len(low)])]
        results = [statistic(self._layers(low[span], high[span], sizes[span]), span) for span in spans]
        return np.concatenate(results, axis=-1)

    def _layers(self, low: Ints, high: Ints, sizes: Ints) -> Layers:
        pair = np.repeat(np.arange(len(low)), sizes)
        own = np.repeat(self._starts[low] - np.cumsum(sizes) + sizes, sizes) + np.arange(len(pair))
        keys = np.repeat(high * len(self.names), sizes) + self.stratum[own]
        other = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        selected, total = self._counts
        y, m = selected[other], total[other] * (self._keys[other] == keys)
        if (high == NO_LINE).any():
            y, m = np.where(high[pair] == NO_LINE, [counts[own] for counts in self.rest], (y, m))
        layers = Layers(len(low), pair, selected[own], total[own], y, m)
        return layers if m.all() else layers[m > 0]


def stratify(
    batch: Batch, outcomes: Sequence[Outcome], tally: Tally, by: tuple[Split, ...], within: tuple[Split, ...]
) -> Strata:
    """`tally` is that of the outcomes by `by`."""
    # Every outcome is counted over the same rows, so they all have the same strata.
    names = [name or {} for name in batch.strata(outcomes[0].cells, within).names]
    parts = [_entries(batch, outcome, by, within) for outcome in outcomes]
    first_of_line, *counts = map(np.concatenate, zip(*parts, strict=True))
    return Strata(tally, names, np.cumsum(first_of_line) - 1, *counts)


def segments_as_strata(segments: Tally) -> Strata:
    """One table for each attribute and stage. The segments' counts are enough, so they may be pooled ones."""
    heads = list(dict.fromkeys(Head(head.attribute, head.stage) for head in segments.heads))
    # Each attribute and stage has a table for every segment.
    depth = len(segments.heads) // len(heads)
    table, stratum = np.divmod(segments.table, depth)
    # Earlier runs may spell a group another way in another segment.
    spellings = {label_key(label): label for label in reversed(list(dict.fromkeys(segments.labels)))}
    keys = sorted(spellings, key=natural_order)
    places = {key: place for place, key in enumerate(keys)}
    by_label = {label: places[label_key(label)] for label in set(segments.labels)}
    group, width = np.array([by_label[label] for label in segments.labels], dtype=np.int64), max(len(keys), 1)
    lines, line = distinct(table * width + group, len(heads) * width)
    tally = Tally(
        heads,
        lines // width,
        [spellings[keys[place]] for place in (lines % width).tolist()],
        add_up(line, segments.selected, len(lines)),
        add_up(line, segments.total, len(lines)),
        segments.unknown_selected.reshape(-1, depth).sum(axis=1),
        segments.unknown_total.reshape(-1, depth).sum(axis=1),
    )
    names, order = [head.segment or {} for head in segments.heads[:depth]], np.lexsort((stratum, line))
    return Strata(tally, names, line[order], stratum[order], segments.selected[order], segments.total[order])


def _entries(
    batch: Batch, outcome: Outcome, by: tuple[Split, ...], within: tuple[Split, ...]
) -> tuple[Ints, Ints, Ints, Ints]:
    """Whether each entry starts a line, its stratum and its counts. The lines are in the tally's order."""
    cells, head, states = outcome
    groups, segments = batch.groups(cells, head.attribute), batch.segments(cells, by)
    strata = batch.strata(cells, within)
    known = (groups.codes != UNKNOWN) & judged(states) & (cells.counts > 0)
    width, depth = len(groups.labels), len(strata.names)
    codes = (segments.codes * width + groups.codes) * depth + strata.codes
    entries, entry = distinct(codes[known], len(segments.names) * width * depth)
    return (
        np.sign(np.diff(entries // depth, prepend=-1)),
        entries % depth,
        add_up(entry, (cells.counts * (states == YES))[known], len(entries)),
        add_up(entry, cells.counts[known], len(entries)),
    )
