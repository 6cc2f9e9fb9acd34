"""Cell suppression: choosing the counts to hide.

For each small count, find another batch in which it is not small and whose tables differ as little as can be,
and hide every count on which the two differ. The published counts then fit both batches, so no arithmetic on
them can tell which is the real one.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array, eye_array, hstack, vstack

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.exports.suppression.ledger import Ledger, Line, inconsistent
from fairness_checks.exports.suppression.population import Population, too_large

# The small counts in one segment times all cells, which is what the time taken grows with.
MAX_WORK = 200_000
_GRAND_TOTAL_COST = 1e4
_TOLERANCE = 1e-6


def counts_to_hide(ledger: Ledger, below: int) -> tuple[set[Line], set[Line]]:
    """The lines whose total is hidden, and those whose selected count is: these include the first."""
    if not ledger.totals:
        return set(), set()
    people = Population(ledger)
    totals = np.array([ledger.totals[line] for line in people.lines], dtype=float)
    selections = np.array([ledger.selections.get(line, np.nan) for line in people.lines])
    search = _Search(people, totals, selections, below)
    exposed = np.ones(search.secrets.shape[0], dtype=bool)
    segment = people.segment[search.secrets.indices[search.secrets.indptr[:-1]]]
    most = np.bincount(segment).max(initial=0)
    if most * people.size > MAX_WORK:
        raise too_large(f"{most:,} small counts in one segment, and {people.size:,} kinds of people")

    # Segments hardly interact, so one batch can serve a secret from each. The order is mixed so that they
    # do not all lean on the same total.
    order = np.random.default_rng(0).permutation(len(exposed))
    while exposed.any():
        waiting = order[exposed[order]]
        _, first_of_each_segment = np.unique(segment[waiting], return_index=True)
        exposed &= ~search.protect(waiting[first_of_each_segment])

    hidden_totals, hidden_selections = np.split(search.hidden, 2)
    return (
        {people.lines[at] for at in np.flatnonzero(hidden_totals).tolist()},
        {people.lines[at] for at in np.flatnonzero(hidden_totals | hidden_selections).tolist()},
    )


class _Search:
    """A linear program over the change in each cell, and the rise and fall that it causes in each count.

    The counts are every line's total, then every line's selected count, then the grand totals.
    """

    def __init__(self, people: Population, totals: Floats, selections: Floats, below: int) -> None:
        self._below = below
        decided = ~np.isnan(selections)
        self._counts = vstack([people.totals, people.selections], format="csr")
        self._stated = np.concatenate([np.ones_like(decided), decided])
        values = np.concatenate([totals, selections])
        self._cells = cells = _cells_that_fit(people, self._counts[self._stated], values[self._stated])
        self.hidden = np.concatenate([totals, np.minimum(selections, totals - selections)]) < below
        self._cost = np.tile(np.log2(totals + 2), 2) * self._stated
        self._unsegmented = np.tile([not line.segment for line in people.lines], 2)

        # Differences between tables, such as women of unknown race, are made of cells too. Each small one
        # holds a small cell, so protecting those protects them all.
        listed = [self._counts[self._stated], (people.totals - people.selections)[decided]]
        secrets = vstack([*listed, eye_array(people.size, format="csr")[cells > 0]], format="csr")
        self.secrets = secrets[secrets @ cells < below]

        watched = vstack([self._counts, *people.grand_totals()], format="csr")
        self._grand_cost = np.full(watched.shape[0] - len(values), _GRAND_TOTAL_COST)
        identity = eye_array(watched.shape[0], format="csr")
        idle = csr_array((people.agreement.shape[0], 2 * watched.shape[0]))
        balance = vstack(
            [hstack([watched, -identity, identity]), hstack([people.agreement, idle])],
            format="csr",
        )
        self._balance = LinearConstraint(balance, 0, 0)
        # A reader may know that nobody left between stages, and sees that a listed group has someone in it.
        fixed = people.empty | (people.leavers & (cells == 0))
        falls = watched @ cells
        falls[: len(totals)] -= totals > 0
        self._bounds = Bounds(
            np.concatenate([-cells, np.zeros(2 * len(falls))]),
            np.concatenate([np.where(fixed, 0, np.inf), np.full(len(falls), np.inf), falls]),
        )

    def protect(self, chosen: Ints) -> Mask:
        """Hide what it takes to protect the chosen secrets. Returns all those that are settled by that."""
        change = self._change_that_raises(self.secrets[chosen])
        if change is not None:
            differing = (self._counts @ change != 0) & self._stated & ~self.hidden
            # Together, several secrets may cost a count of the whole batch that each alone would not.
            if len(chosen) == 1 or not (differing & self._unsegmented).any():
                self.hidden |= differing
                return np.asarray(self.secrets @ (self._cells + change)) >= self._below
        if len(chosen) > 1:
            return self.protect(chosen[::2]) | self.protect(chosen[1::2])
        if np.asarray(self.secrets[chosen] @ self._cells).any():
            raise inconsistent()
        # A zero that cannot rise is one that the tables show by not listing a group.
        return np.isin(np.arange(self.secrets.shape[0]), chosen)

    def _change_that_raises(self, secrets: csr_array) -> Floats | None:
        size = len(self._cells)
        cost = np.concatenate([np.where(self.hidden, 0, self._cost), self._grand_cost])
        rises = hstack([secrets, csr_array((secrets.shape[0], 2 * len(cost)))], format="csr")
        found = _solve(
            np.concatenate([np.zeros(size), cost, cost]),
            [self._balance, LinearConstraint(rises, self._below - secrets @ self._cells)],
            self._bounds,
        )
        return None if found is None else found[:size]


def _cells_that_fit(people: Population, counts: csr_array, values: Floats) -> Floats:
    """A result does not hold the real cells. Any that give its tables will do."""
    fit = [LinearConstraint(counts, values, values), LinearConstraint(people.agreement, 0, 0)]
    cells = _solve(people.leavers.astype(float), fit, Bounds(0, np.where(people.empty, 0, np.inf)))
    if cells is None:
        raise inconsistent()
    return cells


def _solve(cost: Floats, constraints: list[LinearConstraint], bounds: Bounds) -> Floats | None:
    """In whole people. The fractional program is far quicker, and is usually whole or near a whole answer."""
    fractional = milp(cost, constraints=constraints, bounds=bounds).x
    if fractional is None:
        return None
    rounded: Floats = np.rint(fractional)
    if np.abs(fractional - rounded).max() < _TOLERANCE:
        return rounded
    used = np.abs(fractional) > _TOLERANCE
    for reach in (2 * used, 2 * (used | (cost == 0)), np.inf):
        near = Bounds(np.maximum(bounds.lb, rounded - reach), np.minimum(bounds.ub, rounded + reach))
        # Any whole answer will do, so stop at the first.
        whole = milp(
            cost,
            constraints=constraints,
            bounds=near,
            integrality=np.ones(len(cost), dtype=int),
            options={"mip_rel_gap": 1},
        ).x
        if whole is not None:
            return np.rint(whole)
    return None
