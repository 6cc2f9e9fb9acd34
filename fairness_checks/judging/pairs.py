"""The ordered pairs of groups that a table is judged on, and each pair's share of alpha."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.references import LARGE_GROUP, NO_LINE, References
from fairness_checks.judging.tally import Tally

_LARGE_PAIRS_PART = 0.9
_PAIRS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Pairs:
    """Is `low` (x of n) behind `high` (y of m)? Where `high` is NO_LINE, y of m is the rest of the table."""

    low: Ints
    high: Ints
    x: Ints
    n: Ints
    y: Ints
    m: Ints
    share: Floats

    @property
    def counts(self) -> tuple[Ints, Ints, Ints, Ints]:
        return self.x, self.n, self.y, self.m

    @property
    def ratio_counts(self) -> tuple[Ints, Ints, Ints, Ints]:
        """A group is tested against the rest, but its ratio is to the whole."""
        whole = self.high == NO_LINE
        return self.x, self.n, self.y + self.x * whole, self.m + self.n * whole

    @property
    def own_weight(self) -> Floats:
        """The low group's part in the rate that its ratio is to: none, unless that is the whole."""
        return np.where(self.high == NO_LINE, self.n / (self.n + self.m), 0.0)

    def worst_of_each_group(self, margin: Floats, most: int) -> Pairs:
        pairs = self[np.lexsort((margin, self.low))]
        place = np.arange(len(pairs.low)) - np.searchsorted(pairs.low, pairs.low)
        return pairs[place < most]

    def __getitem__(self, chosen: Mask | Ints) -> Pairs:
        return Pairs(*(getattr(self, field.name)[chosen] for field in fields(self)))


class Pairing:
    def __init__(self, tally: Tally, references: References, alpha: float) -> None:
        self._tally = tally
        self._references = references
        self.judgeable: Mask = tally.comparable & (references.overall | (references.line != NO_LINE))
        self._large_share, self._small_share = self._shares(alpha / max(int((tally.sizes >= 2).sum()), 1))

    def against_reference(self) -> Pairs:
        """One pair for every line. A reference is paired with itself, and an absent one with the rest."""
        return self.pairs(np.arange(len(self._tally.table)), self._references.line[self._tally.table])

    def judged(self) -> Iterator[Pairs]:
        """Every pair that counts, a bounded number at a time. A group's pairs as `low` come together."""
        tally, references = self._tally, self._references
        lines = np.flatnonzero(self.judgeable[tally.table])
        table = tally.table[lines]
        meets_all = ~references.overall[table] & (
            ~references.named[table] | (references.line[table] == lines)
        )
        partners = np.where(meets_all, tally.sizes[table], 1)
        first = np.where(meets_all, tally.starts[table], references.line[table])
        breaks = np.flatnonzero(np.diff(np.cumsum(partners) // _PAIRS_AT_ONCE)) + 1
        for start, stop in pairwise([0, *breaks.tolist(), len(lines)]):
            repeats = partners[start:stop]
            low = np.repeat(lines[start:stop], repeats)
            high = np.repeat(first[start:stop] - np.cumsum(repeats) + repeats, repeats) + np.arange(len(low))
            yield self.pairs(low[low != high], high[low != high])

    def pairs(self, low: Ints, high: Ints) -> Pairs:
        tally = self._tally
        table, x, n = tally.table[low], tally.selected[low], tally.total[low]
        y = np.where(high == NO_LINE, tally.known_selected[table] - x, tally.selected[high])
        m = np.where(high == NO_LINE, tally.known_total[table] - n, tally.total[high])
        large = (n >= LARGE_GROUP) & (m >= LARGE_GROUP)
        return Pairs(
            low, high, x, n, y, m, np.where(large, self._large_share[table], self._small_share[table])
        )

    def _shares(self, alpha: float) -> tuple[Floats, Floats]:
        tally, references = self._tally, self._references
        is_large = tally.total >= LARGE_GROUP
        groups, large_groups = tally.sizes, tally.by_table(is_large)
        large_with_rest = tally.by_table(
            is_large & (tally.known_total[tally.table] - tally.total >= LARGE_GROUP)
        )
        large_reference = np.append(is_large, False)[references.line]
        modes = [references.overall, references.named]
        pairs = np.select(modes, [groups, 2 * (groups - 1)], groups * (groups - 1))
        large = np.select(
            modes,
            [large_with_rest, 2 * (large_groups - 1) * large_reference],
            large_groups * (large_groups - 1),
        )
        small = pairs - large
        return (
            alpha * np.where(small > 0, _LARGE_PAIRS_PART, 1) / np.maximum(large, 1),
            alpha * np.where(large > 0, 1 - _LARGE_PAIRS_PART, 1) / np.maximum(small, 1),
        )
