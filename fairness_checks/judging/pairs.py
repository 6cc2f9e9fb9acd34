"""Who is compared with whom: each table's reference, its ordered pairs of groups, and their shares of alpha."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.tally import Tally
from fairness_checks.labels import label_key

LARGE_GROUP = 30
HIGHEST, OVERALL = "highest", "overall"
NO_LINE = -1
# Pairs of two large groups get this much of a table's alpha, so that tiny groups cannot dilute their test.
_LARGE_PAIRS_PART = 0.9

# `highest`, `overall` or a label, or one of those for each attribute. None is the largest group.
Reference = str | Mapping[str, str] | None


@dataclass(frozen=True)
class References:
    """By table: the reference's line (NO_LINE if it is `overall` or absent), and how it was chosen."""

    line: Ints
    named: Mask
    overall: Mask
    asked: Sequence[str]

    def labels(self, tally: Tally) -> list[str | None]:
        labels: list[str | None] = [
            None if line == NO_LINE else tally.labels[line] for line in self.line.tolist()
        ]
        for table in np.flatnonzero(self.overall).tolist():
            labels[table] = OVERALL
        return labels


def choose_references(tally: Tally, reference: Reference) -> References:
    if isinstance(reference, Mapping):
        asked = [reference.get(head.attribute, HIGHEST) for head in tally.heads]
    else:
        asked = [reference or HIGHEST] * len(tally.heads)
    overall = np.array([name == OVERALL for name in asked])
    named = np.array([name not in (HIGHEST, OVERALL) for name in asked])
    line = np.where(overall | named, NO_LINE, _largest(tally) if reference is None else highest(tally))
    if named.any():
        keys = {label: label_key(label) for label in {*tally.labels, *asked}}
        for at, (table, label) in enumerate(zip(tally.table.tolist(), tally.labels, strict=True)):
            if named[table] and keys[label] == keys[asked[table]]:
                line[table] = at
    return References(line, named, overall, asked)


def highest(tally: Tally, without: Ints | None = None, rates: Floats | None = None) -> Ints:
    """Each table's line with the highest rate among large groups, or among all when fewer than two are large."""
    large = tally.total >= LARGE_GROUP
    eligible = large | (tally.by_table(large) < 2)[tally.table]
    if without is not None:
        eligible[without[without != NO_LINE]] = False
    rates = tally.selected / tally.total if rates is None else rates
    # Ties go to the larger group, then to the earlier label.
    first = _first_of_each_table(tally, np.lexsort((-tally.total, -rates, ~eligible, tally.table)))
    return np.where(np.append(eligible, False)[first], first, NO_LINE)


def _largest(tally: Tally) -> Ints:
    return _first_of_each_table(tally, np.lexsort((-tally.total, tally.table)))


def _first_of_each_table(tally: Tally, order: Ints) -> Ints:
    first = np.append(order, NO_LINE)[tally.starts[:-1]]
    return np.where(tally.sizes > 0, first, NO_LINE)


@dataclass(frozen=True)
class Pairs:
    """Is line `low` (x of n) behind `high` (y of m)? Where `high` is NO_LINE, y of m is the rest of the table."""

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
        """For each low line, the pairs with the `most` lowest margins, the lowest first."""
        pairs = self[np.lexsort((margin, self.low))]
        place = np.arange(len(pairs)) - np.searchsorted(pairs.low, pairs.low)
        return pairs[place < most]

    @staticmethod
    def join(parts: Sequence[Pairs]) -> Pairs:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Pairs(*map(np.concatenate, columns))

    def __getitem__(self, chosen: Mask | Ints | slice) -> Pairs:
        return Pairs(*(column[chosen] for column in vars(self).values()))

    def __len__(self) -> int:
        return len(self.low)


@dataclass(frozen=True)
class Pairing:
    """The pairs of the `judged` tables. By table, a pair has one share of alpha if both its groups are large."""

    tally: Tally
    references: References
    judged: Mask
    large_share: Floats
    small_share: Floats

    def pairs(self, low: Ints, high: Ints) -> Pairs:
        tally = self.tally
        table, x, n = tally.table[low], tally.selected[low], tally.total[low]
        y = np.where(high == NO_LINE, tally.known_selected[table] - x, tally.selected[high])
        m = np.where(high == NO_LINE, tally.known_total[table] - n, tally.total[high])
        large = (n >= LARGE_GROUP) & (m >= LARGE_GROUP)
        share = np.where(large, self.large_share[table], self.small_share[table])
        return Pairs(low, high, x, n, y, m, share)

    def unshared(self, alpha: float) -> Pairing:
        """The same pairs, each with half of alpha to itself."""
        half = np.full(len(self.judged), alpha / 2)
        return replace(self, large_share=half, small_share=half)

    def turned(self, pairs: Pairs, which: Mask) -> Pairs:
        """The pairs, with low and high exchanged in some."""
        return self.pairs(np.where(which, pairs.high, pairs.low), np.where(which, pairs.low, pairs.high))

    def against_reference(self) -> Pairs:
        """One pair for every line. A reference is paired with itself, and an absent one with the rest."""
        return self.pairs(np.arange(self.tally.known), self.references.line[self.tally.table])

    def against(self, rivals: Ints | None = None) -> Pairs:
        """Each judged line with its rival, by default the reference, unless that is itself."""
        pairs = self.against_reference() if rivals is None else self.pairs(np.arange(len(rivals)), rivals)
        return pairs[self.judged[self.tally.table] & (pairs.low != pairs.high)]

    def every_pair(self, at_once: int) -> Iterator[Pairs]:
        """Every pair that counts, about so many at a time. A group's pairs as `low` come together."""
        tally, references = self.tally, self.references
        lines = np.flatnonzero(self.judged[tally.table])
        table = tally.table[lines]
        # With a named reference the others meet only it, and with `overall` only the rest.
        is_reference = references.line[table] == lines
        meets_all = ~references.overall[table] & (~references.named[table] | is_reference)
        partners = np.where(meets_all, tally.sizes[table], 1)
        first_partner = np.where(meets_all, tally.starts[table], references.line[table])
        for span in batches(partners, at_once):
            low = np.repeat(lines[span], partners[span])
            high = ranges(first_partner[span], partners[span])
            yield self.pairs(low[low != high], high[low != high])


def pair_up(tally: Tally, reference: Reference, alpha: float) -> Pairing:
    """Alpha is split equally over the tables that have two groups, and then over each table's pairs."""
    references = choose_references(tally, reference)
    table_alpha = alpha / max(int((tally.sizes >= 2).sum()), 1)
    large, small = _count_pairs(tally, references)
    return Pairing(
        tally,
        references,
        judged=tally.comparable & (references.overall | (references.line != NO_LINE)),
        large_share=table_alpha * np.where(small > 0, _LARGE_PAIRS_PART, 1) / np.maximum(large, 1),
        small_share=table_alpha * np.where(large > 0, 1 - _LARGE_PAIRS_PART, 1) / np.maximum(small, 1),
    )


def _count_pairs(tally: Tally, references: References) -> tuple[Ints, Ints]:
    """By table, the ordered pairs of two large groups, and the others."""
    is_large = tally.total >= LARGE_GROUP
    groups, large_groups = tally.sizes, tally.by_table(is_large)
    rest_is_large = tally.known_total[tally.table] - tally.total >= LARGE_GROUP
    reference_is_large = np.append(is_large, False)[references.line]
    modes = [references.overall, references.named]
    pairs = np.select(modes, [groups, 2 * (groups - 1)], groups * (groups - 1))
    large = np.select(
        modes,
        [tally.by_table(is_large & rest_is_large), 2 * (large_groups - 1) * reference_is_large],
        large_groups * (large_groups - 1),
    )
    return large, pairs - large


def batches(sizes: Ints, at_once: int) -> list[slice]:
    """Runs of items whose sizes add up to about `at_once`. There is always one.

    >>> batches(np.array([2, 2, 2, 2]), 5)
    [slice(0, 2, None), slice(2, 4, None)]
    """
    breaks = np.flatnonzero(np.diff(np.cumsum(sizes) // at_once)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *breaks.tolist(), len(sizes)])]


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """Several ranges, end to end.

    >>> ranges(np.array([10, 20]), np.array([2, 3])).tolist()
    [10, 11, 20, 21, 22]
    """
    offsets = np.cumsum(sizes) - sizes
    joined: Ints = np.repeat(starts - offsets, sizes) + np.arange(sizes.sum())
    return joined
