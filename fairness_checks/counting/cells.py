"""The count table: one cell for each combination of keys that occurs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairness_checks.counting.keys import Key, Total
from fairness_checks.engines.base import Coded
from fairness_checks.errors import PolicyError
from fairness_checks.policy.conditions import Filter

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Cells:
    """A count table. Cells may be finer than was asked for, because needs share scans: always add them up.

    `counts` are the people in each cell, and `row_counts` the rows of data behind them. The two differ only
    where a `count` column says that a row stands for several people.
    """

    counts: Ints
    row_counts: Ints
    keyed: Mapping[Key, Coded]
    totals: Mapping[Total, Floats]
    line_of: Callable[[str], str | None]
    # The states under conditions that no key tells: those given as totals, and those of merged rows.
    states: Mapping[Filter, Ints] = field(default_factory=dict)

    def __getitem__(self, key: Key) -> Coded:
        if key not in self.keyed:
            raise PolicyError(
                f"With `keep: furthest`, column {key.column!r} cannot be both a group or an outcome and something "
                "else that a check reads. Move that check to a policy of its own."
            )
        return self.keyed[key]

    def where(self, kept: Mask) -> Cells:
        """Only these cells."""
        return self if kept.all() else self._picked(kept)

    def parts(self, origin: Ints, counts: Ints) -> Cells:
        """Cells with these `counts` of the people in their cell of `origin`, and that share of its sums."""
        whole = self._picked(origin)
        share = counts / whole.counts
        totals = {
            total: values * share if total.reduction == "sum" else values
            for total, values in whole.totals.items()
        }
        return replace(whole, counts=counts, totals=totals)

    def _picked(self, index: Mask | Ints) -> Cells:
        return replace(
            self,
            counts=self.counts[index],
            row_counts=self.row_counts[index],
            keyed={key: Coded(coded.values, coded.codes[index]) for key, coded in self.keyed.items()},
            totals={total: values[index] for total, values in self.totals.items()},
            states={condition: states[index] for condition, states in self.states.items()},
        )

    def rows(self, among: Mask | None = None) -> int:
        """The people in all the cells, or `among` some."""
        return int(self.counts.sum() if among is None else self.counts[among].sum())

    def rows_by_value(self, key: Key, among: Mask | None = None) -> dict[Any, int]:
        """The values that occur, commonest first, in an order that no engine can change."""
        coded = self[key]
        rows = add_up(coded.codes, self.counts if among is None else self.counts * among, len(coded.values))
        present = [(value, count) for value, count in zip(coded.values, rows.tolist(), strict=True) if count]
        return dict(sorted(present, key=lambda entry: (-entry[1], str(entry[0]))))


def add_up(bins: NDArray[np.integer[Any]], counts: Ints, size: int) -> Ints:
    """Counts summed by bin. Exact, since the rows in a run are capped below 2**53."""
    return np.bincount(bins, weights=counts, minlength=size).astype(np.int64)


def distinct(codes: Ints, span: int) -> tuple[Ints, Ints]:
    """The sorted values among codes in range(span), and each code's place among them.

    >>> values, places = distinct(np.array([7, 2, 7]), 10)
    >>> values.tolist(), places.tolist()
    ([2, 7], [1, 0, 1])
    """
    if span > 4 * len(codes) + 1024:
        return np.unique(codes, return_inverse=True)
    present = np.zeros(span, dtype=bool)
    present[codes] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[codes]
