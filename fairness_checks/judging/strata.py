"""Comparable people: a tally's lines broken down by stratum, and the ratio of rates within the strata."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats, Ints, Mask, add_up, distinct
from fairness_checks.counting.groups import natural_order
from fairness_checks.counting.segments import BLANK_SEGMENT
from fairness_checks.errors import DataError
from fairness_checks.judging.measures import LOPSIDED, RateRatio, Survey, set_aside
from fairness_checks.judging.pairs import NO_LINE, Pairing, Pairs, batches, highest, ranges
from fairness_checks.judging.tables import Figures, divide
from fairness_checks.judging.tally import Cohort, Tally
from fairness_checks.labels import label_key
from fairness_checks.policy.groups import Split
from fairness_checks.privacy import is_identifier
from fairness_checks.stats.evidence import gain
from fairness_checks.stats.score import normal_cdf
from fairness_checks.stats.stratified import (
    EXACT_BELOW,
    Layers,
    Sums,
    exact_p_less,
    exact_sums,
    mantel_haenszel,
    ratio_z,
)

MAX_PAIRS = 3_000_000
MAX_COMPARISONS = 500_000_000
_AT_ONCE = 16_384
# Sums this close, relatively, are settled in fractions.
_NEAR = 1e-10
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
        self._starts = np.searchsorted(self.line, np.arange(tally.known + 1))
        self._keys = self.line * len(self.names) + self.stratum
        self._counts = self.selected.astype(np.float64), self.total.astype(np.float64)

    @property
    def title(self) -> str:
        return ", ".join(self.columns)

    def by_line(self, counts: Ints) -> Ints:
        return add_up(self.line, counts, self.tally.known)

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

    @cached_property
    def harms(self) -> Strata:
        """The same entries, counting those who were not selected."""
        return Strata(self.tally, self.names, self.line, self.stratum, self.total - self.selected, self.total)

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
    def _memory(self) -> tuple[Ints, Mask, Floats]:
        """A triangle of sums for each table: where each starts, which are done, and the sums."""
        sizes = self.tally.sizes
        offsets = np.concatenate([[0], np.cumsum(sizes * (sizes + 1) // 2)])
        comparisons = int(sizes[self.tally.table[self.line]].sum()) // 2
        if offsets[-1] > MAX_PAIRS or comparisons > MAX_COMPARISONS:
            raise DataError(
                f"Comparing within {self.title} means {offsets[-1]:,} pairs of groups, and "
                f"{comparisons:,} comparisons in their strata. The limits are {MAX_PAIRS:,} and "
                f"{MAX_COMPARISONS:,}. Use fewer `groups`, or coarser `by` and `within` columns."
            )
        return offsets, np.zeros(offsets[-1], dtype=bool), np.empty((len(Sums._fields), offsets[-1]))

    def _measure(self, low: Ints, high: Ints, statistic: Callable[[Layers, slice], Any]) -> Any:
        sizes = np.diff(self._starts)[low]
        results = [
            statistic(self._layers(low[span], high[span], sizes[span]), span)
            for span in batches(sizes, _AT_ONCE)
        ]
        return np.concatenate(results, axis=-1)

    def _layers(self, low: Ints, high: Ints, sizes: Ints) -> Layers:
        pair = np.repeat(np.arange(len(low)), sizes)
        own = ranges(self._starts[low], sizes)
        keys = np.repeat(high * len(self.names), sizes) + self.stratum[own]
        other = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        selected, total = self._counts
        y, m = selected[other], total[other] * (self._keys[other] == keys)
        if (high == NO_LINE).any():
            y, m = np.where(high[pair] == NO_LINE, [counts[own] for counts in self.rest], (y, m))
        layers = Layers(len(low), pair, selected[own], total[own], y, m)
        return layers if m.all() else layers[m > 0]


def stratify(batch: Batch, tally: Tally, within: tuple[Split, ...]) -> Strata:
    # Every cohort is counted over the same rows, so they all have the same strata.
    names = [name or {} for name in batch.strata(tally.cohorts[0].cells, within).names]
    entries = tally.sparse_sum(
        [Cohort.selected, Cohort.people], lambda cohort: batch.strata(cohort.cells, within).codes, len(names)
    )
    return Strata(tally, names, *entries)


def segments_as_strata(segments: Tally) -> Strata:
    """One table for each attribute and stage. The segments' counts are enough, so they may be pooled ones."""
    heads = list(dict.fromkeys(head._replace(segment=(), place=0) for head in segments.heads))
    # Each attribute and stage has a table for every segment.
    depth = len(segments.heads) // len(heads)
    table, stratum = np.divmod(segments.table, depth)
    labels, group = _merge_spellings(segments.labels)
    width = max(len(labels), 1)
    slots, line = distinct(table * width + group, len(heads) * width)
    every_line = np.concatenate([line, len(slots) + np.arange(len(segments.heads)) // depth])
    tally = Tally(
        heads,
        slots // width,
        [labels[code] for code in (slots % width).tolist()],
        add_up(every_line, segments.all_selected, len(slots) + len(heads)),
        add_up(every_line, segments.all_total, len(slots) + len(heads)),
    )
    names = [dict(head.segment) for head in segments.heads[:depth]]
    order = np.lexsort((stratum, line))
    return Strata(tally, names, line[order], stratum[order], segments.selected[order], segments.total[order])


def _merge_spellings(labels: Sequence[str]) -> tuple[list[str], Ints]:
    """The groups in order, and each label's place among them. Earlier runs may spell a group another way."""
    keys = {label: label_key(label) for label in dict.fromkeys(labels)}
    first_spellings: dict[str, str] = {}
    for label, key in keys.items():
        first_spellings.setdefault(key, label)
    places = {key: place for place, key in enumerate(sorted(first_spellings, key=natural_order))}
    codes = np.array([places[keys[label]] for label in labels], dtype=np.int64)
    return [first_spellings[key] for key in places], codes


@dataclass(frozen=True)
class StratifiedRatio(RateRatio):
    """The Mantel-Haenszel ratio of two groups' rates over their shared strata, and its test."""

    strata: Strata

    def comparable(self, pairs: Pairs) -> Mask:
        """Whether the two meet in a stratum where outcomes differ, or meet and have one outcome throughout."""
        sums, selected = self.strata.sums(pairs), pairs.x + pairs.y
        uniform = (selected == 0) | (selected == pairs.n + pairs.m)
        return np.where(uniform, sums.group_rows > 0, sums.variance > 0)

    def sums(self, pairs: Pairs) -> Sums:
        """Those of the result that the ratio is of."""
        return self._sums(pairs, self.adverse)

    def over_strata(self, pairs: Pairs, statistic: Callable[[Layers, slice], Any]) -> Any:
        """A statistic of the counts that the ratio is of."""
        return self.strata.measure(
            pairs, lambda layers, span: statistic(layers.as_harms() if self.adverse else layers, span)
        )

    def other_ratio(self, pairs: Pairs) -> Floats:
        sums = self._sums(pairs, not self.adverse)
        ratios = divide(sums.group, sums.other)
        return np.where(np.abs(ratios - LOPSIDED) < _NEAR, LOPSIDED, ratios)

    def gain(self, pairs: Pairs, tolerated: float, target: float) -> Floats:
        ratios = self._to_the_rest(tolerated, pairs), self._to_the_rest(target, pairs)

        def summed(layers: Layers, span: slice) -> Floats:
            by_layer = (each[span][layers.pair] for each in ratios)
            return layers.total(gain(layers.x, layers.n, layers.y, layers.m, *by_layer))

        found: Floats = self.over_strata(pairs, summed)
        return found

    def excess(self, pairs: Pairs) -> Floats:
        return self.strata.sums(pairs).excess

    def ratio(self, pairs: Pairs) -> Floats:
        sums = self.sums(pairs)
        ratios = divide(*self._terms(sums.group, sums.other, pairs.own_weight))
        if self.adverse:
            ratios[(pairs.x == pairs.n) & (pairs.y == pairs.m)] = 1
        ratios[~self.comparable(pairs)] = np.nan
        ratios[(pairs.low == pairs.high) & ((pairs.x > 0) | self.adverse)] = 1
        near = (np.abs(ratios - self.min_ratio) < _NEAR) & (pairs.low != pairs.high) & (sums.other > 0)
        ratios[near] = list(self._beside_the_line(pairs[near]))
        return ratios

    def p(self, pairs: Pairs) -> Floats:
        """The normal tail is far too thin where few outcomes could have differed, so there it is exact."""
        sums = self.strata.sums(pairs)
        p, few = normal_cdf(sums.z(continuity=0.5)), sums.variance < EXACT_BELOW
        if few.any():
            p[few] = self.strata.measure(pairs[few], lambda layers, _: exact_p_less(layers))
        return p

    def could_be_significant(self, pairs: Pairs) -> Mask:
        return self.comparable(pairs)

    def robust(self, pairs: Pairs) -> Mask:
        """Moving one selection, in any stratum, takes exactly one off the group's deficit."""
        sums = self.strata.sums(pairs)
        survives = sums.excess <= -1
        near = np.abs(sums.excess + 1) < _NEAR * sums.other
        survives[near] = [group + 1 <= other for group, other in self._exact_sums(pairs[near])]
        return survives

    def shortfall(self, pairs: Pairs) -> None:
        return None

    def facts(self, pairs: Pairs) -> Figures:
        return {**super().facts(pairs), "strata": [self.strata.title] * len(pairs)}

    def _what_would_settle(self, pairs: Pairs, tally: Tally) -> Figures:
        """The pooled counts do not say."""
        return {}

    def survey(self, pairing: Pairing) -> Survey:
        tally = pairing.tally
        comparable = np.zeros(tally.known, dtype=bool)
        for pairs in pairing.every_pair(self.pairs_at_once):
            comparable[pairs.low[self.comparable(pairs) & (pairs.x + pairs.y > 0)]] = True
        strangers = pairing.judged & (tally.by_table(comparable) == 0)
        reason = f"no stratum of {self.strata.title} holds two of the groups and both outcomes"
        return Survey(set_aside((strangers, reason)), self._leaders(pairing))

    def _leaders(self, pairing: Pairing) -> Ints:
        """Ratios are shown against the pooled leader, but another group may lead among comparable people."""
        references, table = pairing.references, pairing.tally.table
        pairs = pairing.against_reference()
        ratios = np.where(pairing.judged[table], self.ratio(pairs), np.nan)
        unbounded = np.isnan(ratios) & self.comparable(pairs) & (self.sums(pairs).group > 0)
        # Rounded, so that a tie goes to the larger group and not to the float's last digit.
        rates = np.where(unbounded, np.inf, np.nan_to_num(ratios, nan=-1).round(12))
        leader = highest(pairing.tally, rates=rates)
        free = ~(references.named | references.overall)[table]
        to_leader = pairing.pairs(pairs.low, np.where(free, leader[table], pairs.high))
        lower = self.ratio(to_leader) < np.nan_to_num(ratios, nan=np.inf)
        return np.where(lower, to_leader.high, pairs.high)

    def _against_the_rest(self, pairs: Pairs) -> tuple[Floats, Floats, Floats, Floats]:
        sums = self.sums(pairs)
        return *sums.interval(), sums.p_two_sided(), sums.z()

    def _z(self, pairs: Pairs, true_ratio: Floats) -> Floats:
        z = self.over_strata(pairs, lambda layers, span: ratio_z(layers, true_ratio[span]))
        return np.where(self.comparable(pairs), z, np.nan)

    def _sums(self, pairs: Pairs, of_harms: bool) -> Sums:
        return self.strata.harms.sums(pairs).swapped() if of_harms else self.strata.sums(pairs)

    def _terms(self, group: Any, other: Any, weight: Any) -> tuple[Any, Any]:
        """The ratio's two terms. With `overall`, the group has a `weight` in the one that it is held against."""
        if self.adverse:
            return weight * other + (1 - weight) * group, other
        return group, weight * group + (1 - weight) * other

    def _beside_the_line(self, pairs: Pairs) -> Iterator[float]:
        """Each ratio as a float on the same side of `min_ratio` as the exact one."""
        limit = Fraction(repr(self.min_ratio))
        for at, (group, other) in enumerate(self._exact_sums(pairs)):
            own = int(pairs.n[at]) if pairs.high[at] == NO_LINE else 0
            weight = Fraction(own, own + int(pairs.m[at]))
            top, bottom = self._terms(group, other, weight)
            exact = top / bottom
            rounded = float(exact)
            if rounded == self.min_ratio and exact != limit:
                rounded = float(np.nextafter(rounded, 2 if exact > limit else 0))
            yield rounded

    def _exact_sums(self, pairs: Pairs) -> list[tuple[Fraction, Fraction]]:
        if not pairs:
            return []
        return list(self.over_strata(pairs, lambda layers, _: np.array(exact_sums(layers)).T).T)
