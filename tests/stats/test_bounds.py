from fractions import Fraction

import numpy as np
import pytest

from fairness_checks.stats.exact import tipping_point


def brute_force(x, n, y, m, selected, rejected, line):
    a, b = np.ogrid[: rejected + 1, : selected + 1]
    below = x * (m + b) * line.denominator < line.numerator * (y + b) * (n + a)
    return (a + b)[below].min() if below.any() else -1


@pytest.mark.parametrize("typed", ["0.8", "0.5", "1"])
@pytest.mark.parametrize("largest", [6, 80])
def test_agrees_with_brute_force(typed, largest):
    n, m, selected, rejected = np.random.default_rng(1).integers(0, largest, (4, 2000))
    x, y = np.random.default_rng(2).integers(0, [n + 1, m + 1])
    cases = np.array([x, n, y, m, selected, rejected])
    expected = [brute_force(*case, Fraction(typed)) for case in cases.T]
    assert {-1, 0, 1, 2, 3} <= set(expected)
    assert tipping_point(*cases, float(typed)).tolist() == expected


def test_billions_of_rows():
    n = 10**11
    # Everyone known is selected, so only rejected rows matter: n / (n + a) < 4/5 from a = n/4 + 1.
    assert tipping_point(n, n, n, n, n, [n, n // 4], 0.8).tolist() == [n // 4 + 1, -1]
    # With no rejected rows, (n/2 + b) / (n + b) > 5/8 from b = n/3 + 1.
    assert tipping_point(n // 2, n, n // 2, n, n, 0, 0.8).tolist() == [n // 3 + 1]
