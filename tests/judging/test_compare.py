"""The verdict rule, on a measure whose answers are given outright."""

import numpy as np
import pytest

from fairness_checks.judging.compare import Standard, compare
from fairness_checks.judging.measures import Measure
from fairness_checks.judging.tally import Head, Tally
from fairness_checks.result import Code

COUNTS = np.array([50, 50, 50, 0])
TALLY = Tally([Head("g")], np.zeros(3, dtype=int), ["A", "B", "C"], np.array([10, 20, 30, 0]), COUNTS)


class Given(Measure):
    """Only A against C is past the limit."""

    failure = Code.GAP
    estimate = facts = None

    def __init__(self, p, robust=True):
        self._p, self._robust = p, robust

    def margin(self, pairs):
        return np.where((pairs.low == 0) & (pairs.high == 2), -1.0, 1.0)

    def p(self, pairs):
        return np.full(len(pairs), self._p)

    def robust(self, pairs):
        return np.full(len(pairs), self._robust)


def rulings(measure, standard):
    found = compare(TALLY, measure, standard).rulings()
    return [(ruling.code, ruling.status, ruling.fragile) for ruling in found if len(ruling.pairs)]


FAILS, DOUBTED = [(Code.GAP, "fail", False)], [(Code.INCONCLUSIVE, "warn", False)]


@pytest.mark.parametrize(
    ("standard", "share"),
    [
        (Standard(0.06, "highest"), 0.06 / 6),
        (Standard(0.06, "C"), 0.06 / 4),
        (Standard(0.06, "highest").spending(1 / 2), 0.03 / 6),
    ],
)
def test_a_pair_fails_only_below_its_share_of_alpha(standard, share):
    assert rulings(Given(share * 0.99), standard) == FAILS
    assert rulings(Given(share * 1.01), standard) == DOUBTED


def test_a_gap_that_one_person_decides_only_warns():
    assert rulings(Given(0, robust=False), Standard(0.05, "highest")) == [(Code.INCONCLUSIVE, "warn", True)]


def test_without_evidence_the_limit_decides():
    assert rulings(Given(1, robust=False), Standard(0.05, "highest", "none")) == FAILS


def test_a_named_reference_that_is_behind_only_warns():
    assert rulings(Given(0), Standard(0.05, "A")) == [(Code.ABOVE_REFERENCE, "warn", False)]
