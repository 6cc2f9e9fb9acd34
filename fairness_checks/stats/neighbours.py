"""Individual fairness as a Lipschitz condition: people who are alike should have scores that are alike."""

from typing import NamedTuple

import numpy as np

from fairness_checks.stats.arrays import Floats

# A score that rises at exactly the bound must not break it through rounding.
_ROUNDING = 1e-9


class Points(NamedTuple):
    """Each point stands for `people` people, who have the same features and score."""

    features: Floats
    scores: Floats
    people: Floats


def broken_share(asking: Points, among: Points | None, neighbours: int, lipschitz: float) -> float:
    """The share of pairs, of each person with their nearest neighbours, that break the Lipschitz bound.

    A pair breaks it if its scores differ by more than `lipschitz` times its Euclidean distance. With no `among`, the
    neighbours come from the other people in `asking`. NaN if there are no pairs.
    """
    from scipy.spatial import KDTree

    others = asking if among is None else among
    if not len(others.scores):
        return np.nan
    ranks = np.arange(min(neighbours + 1, len(others.scores))) + 1
    distance, index = KDTree(others.features).query(asking.features, ranks)
    people = others.people[index]
    if among is None:
        # Nobody is their own neighbour.
        people = people - (index == np.arange(len(asking.scores))[:, None])
    # People at the same distance are equally near, so they are taken or left together.
    further = np.diff(distance, axis=1, prepend=-1) > 0
    nearer = np.maximum.accumulate(np.where(further, np.cumsum(people, axis=1) - people, 0), axis=1)
    people = people * (nearer < neighbours)
    if not people.any():
        return np.nan
    gaps = np.abs(asking.scores[:, None] - others.scores[index])
    broken = gaps > lipschitz * distance * (1 + _ROUNDING) + 1e-13 * np.abs(asking.scores[:, None])
    shares = (people * broken).sum(axis=1) / people.sum(axis=1)
    return float(np.average(shares, weights=asking.people))
