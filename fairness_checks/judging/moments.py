"""Means and central moments for each line, from sums that keep their precision."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import or_

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Floats, Ints, Mask
from fairness_checks.counting.conditions import EXCLUDED, YES, range_cuts
from fairness_checks.counting.keys import Bands, Need, Sum
from fairness_checks.counting.numeric.ranges import LARGEST, amount_need, extremes, has_value, truth_values
from fairness_checks.errors import DataError
from fairness_checks.judging.check import Check
from fairness_checks.judging.tables import divide
from fairness_checks.judging.tally import Tally
from fairness_checks.wording import listed

# One exponent for each column.
Powers = tuple[int, ...]
Central = Mapping[Powers, Floats]

# Of a float's 16 digits, cancellation may take this many before the sums are taken again.
_DIGITS_LOST = 8
_MOST_RECOUNTS = 20
_EVERY_NTH_PEEKED = 20
_ROWS_TO_SHOW_A_SPREAD = 10


@dataclass(frozen=True)
class Moments:
    """By line of the tally: each column's mean and extremes, and sums of products of deviations from the means."""

    tally: Tally
    means: Floats
    least: Floats
    greatest: Floats
    central: Central


@dataclass(frozen=True)
class Summation:
    """The sums behind the `highest` powers of `columns` and all lower ones, for the check's groups.

    Rows whose number in the first column is outside `limits` are left out.
    """

    check: Check
    batch: Batch
    columns: tuple[str, ...]
    highest: tuple[Powers, ...]
    yes_no: bool = False
    metric: str | None = None
    limits: tuple[float, float] | None = None

    @property
    def need(self) -> Need:
        return self._need(self._guesses)

    def complete(self, cells: Cells) -> Mask:
        """The cells that have a value in every column."""
        present = [has_value(cells, column, yes_no=self.yes_no) for column in self.columns]
        return np.asarray(np.all(present, axis=0))

    def moments(self) -> Moments:
        """Lines whose mean is too far from the shift, beside their spread, are summed again around it."""
        moments, vague = self._attempt(self._guesses)
        for _ in range(_MOST_RECOUNTS):
            if not vague.any():
                return moments
            centre = moments.means[:, np.argmax(moments.tally.all_total * vague)]
            nearer, still_vague = self._attempt(centre.tolist())
            moments.means[:, vague] = nearer.means[:, vague]
            for powers, sums in moments.central.items():
                sums[vague] = nearer.central[powers][vague]
            vague &= still_vague
        raise DataError(
            f"The means of {listed(self.columns)} lie too far apart between groups or segments, beside their "
            "spread, to be compared precisely. Subtract each segment's level first, or use fewer `by` columns."
        )

    @property
    def _powers(self) -> list[Powers]:
        return sorted({low for top in self.highest for low in product(*(range(power + 1) for power in top))})

    @property
    def _guesses(self) -> list[float]:
        return [_middle(values[::_EVERY_NTH_PEEKED]) for values in self.batch.reader.peek(*self.columns)]

    def _sum(self, powers: Powers, shifts: Sequence[float]) -> Sum:
        factors = zip(self.columns, shifts, powers, strict=True)
        return Sum(tuple((column, shift) for column, shift, power in factors for _ in range(power)))

    def _need(self, shifts: Sequence[float]) -> Need:
        sums = tuple(self._sum(powers, shifts) for powers in self._powers if any(powers))
        bands = (Bands(self.columns[0], range_cuts(self.limits)),) if self.limits else ()
        columns = map(amount_need, self.columns)
        return reduce(or_, columns, self.check.groups_need(self.batch)) | Need(bands, sums)

    def _attempt(self, shifts: Sequence[float]) -> tuple[Moments, Mask]:
        """The moments from sums around these shifts, and the lines for which they are too imprecise."""
        cells = self.batch.cells(self._need(shifts))
        tally = self.check.tally(self.batch, cells, self._states(cells), self.metric)
        truths = [truth_values(cells, column, yes_no=self.yes_no) for column in self.columns]
        raw = {powers: tally.sum(self._by_cell(cells, powers, shifts, truths)) for powers in self._powers}
        offsets = np.array([divide(raw[self._only(at, 1)], tally.all_total) for at in range(len(truths))])
        central = {powers: _centred(raw, powers, offsets) for powers in self._powers}
        means = offsets + np.array(shifts)[:, None]

        least, greatest = np.empty((2, *means.shape))
        vague = np.zeros(len(tally.all_total), dtype=bool)
        precision = 10 ** (2 * _DIGITS_LOST / max(map(sum, self.highest)))
        for at, (column, truth) in enumerate(zip(self.columns, truths, strict=True)):
            lows, highs = (np.fmin(cells.totals[total], truth) for total in extremes(column))
            least[at], greatest[at] = tally.least(lows), -tally.least(-highs)
            # A column that is constant on a line has no spread there, whatever rounding left in the sums.
            constant = least[at] == greatest[at]
            means[at, constant] = least[at, constant]
            for powers, sums in central.items():
                sums[constant & bool(powers[at])] = 0.0
            square = self._only(at, 2)
            vague |= _too_vague(tally, central[square], np.where(constant, 0.0, raw[square]) / precision)
        return Moments(tally, means, least, greatest, central), vague

    def _states(self, cells: Cells) -> Ints:
        states = np.where(self.complete(cells), YES, EXCLUDED)
        if self.limits:
            bands = cells[Bands(self.columns[0], range_cuts(self.limits))]
            states[bands.map(lambda band: band in (0, 2)) == 1] = EXCLUDED
        return states

    def _only(self, column: int, power: int) -> Powers:
        return tuple(power if at == column else 0 for at in range(len(self.columns)))

    def _by_cell(
        self, cells: Cells, powers: Powers, shifts: Sequence[float], truths: Sequence[Floats]
    ) -> Floats:
        """A yes/no column is constant within a cell, so it multiplies the engine's sum over the others."""
        factor, summed = np.ones(len(cells.counts)), list(powers)
        for at, truth in enumerate(truths):
            if not np.isnan(truth).all():
                factor, summed[at] = factor * (truth - shifts[at]) ** powers[at], 0
        return factor * (cells.totals[self._sum(tuple(summed), shifts)] if any(summed) else cells.counts)


def _middle(values: Sequence[object]) -> float:
    numbers = []
    for value in values:
        with suppress(ValueError):
            numbers.append(float(str(value)))
    numbers = sorted(number for number in numbers if abs(number) <= LARGEST)
    return numbers[len(numbers) // 2] if numbers else 0.0


def _centred(raw: Central, powers: Powers, offsets: Floats) -> Floats:
    """The binomial expansion of the product of each (value - offset) to its power."""
    total = np.zeros(offsets.shape[1])
    for lower in product(*(range(power + 1) for power in powers)):
        term = raw[lower]
        for power, kept, offset in zip(powers, lower, offsets, strict=True):
            term = term * math.comb(power, kept) * (-offset) ** (power - kept)
        total += term
    return total


def _too_vague(tally: Tally, squares: Floats, floor: Floats) -> Mask:
    """A few rows can be close together by chance, so their table's spread speaks for them."""
    table = tally.all_tables
    whole_table = np.bincount(table, weights=np.nan_to_num(squares - floor)) < 0
    return (squares < floor) & ((tally.all_total >= _ROWS_TO_SHOW_A_SPREAD) | whole_table[table])
