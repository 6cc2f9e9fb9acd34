"""Differences of means, as they stand or after a regression on one target."""

from collections.abc import Mapping

import numpy as np

from fairness_checks.stats.arrays import Counts, Floats, sum_by


def cautious_test(
    difference: Floats, robust: Floats, pooled: Floats, n: Counts, m: Counts
) -> tuple[Floats, Floats]:
    """A t test of a difference of means: its 95% margin of error and one-sided p. NaN where a group has one row.

    It takes the larger of the robust and pooled variances, and the smaller group's degrees of freedom. A
    small group of skewed values usually lacks the tail, which fools the robust variance, and now and then holds an
    outlier, which fools the pooled one. No sample fools both.
    """
    from scipy.special import betaln, stdtr, stdtrit

    error = np.sqrt(np.maximum(np.maximum(robust, pooled), 0))
    smaller = np.minimum(n, m)
    freedom = np.where(smaller > 1, smaller - 1.0, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(difference == 0, 0.0, np.abs(difference) / error)
    # However the values fall, one of the ways to deal the rows into two groups gives this gap.
    one_deal = np.exp(betaln(n + 1.0, m + 1.0) + np.log(n + m + 1.0))
    margin = (stdtrit(freedom, 0.975) * error).astype(np.float64)
    return margin, np.maximum(stdtr(freedom, -t), one_deal)


class Regression:
    """Analysis of covariance: in each table, a feature regressed on a target, with one slope and each line's intercept.

    `central[i, j]` is each line's sum of the feature's deviation to the power i times the target's to the j.
    """

    def __init__(
        self,
        table: Counts,
        tables: int,
        rows: Counts,
        means: Floats,
        central: Mapping[tuple[int, ...], Floats],
    ) -> None:
        def by_table(values: Floats | Counts) -> Floats:
            return sum_by(table, values, tables)

        self._table, self._rows, self._means = table, rows, means
        total = by_table(rows)
        freedom = total - np.bincount(table, minlength=tables) - 1
        with np.errstate(divide="ignore", invalid="ignore"):
            usable = (by_table(central[0, 2]) > 0) & (freedom > 0)
            self._target_squares = np.where(usable, by_table(central[0, 2]), np.nan)
            self.slope: Floats = by_table(central[1, 1]) / self._target_squares
            slope = self.slope[table]

            def squared_residuals(power: int) -> Floats:
                """Each line's sum of them, times the target's deviation to this power."""
                cross, target = central[1, power + 1], central[0, power + 2]
                return central[2, power] - 2 * slope * cross + slope**2 * target

            self._squares = squared_residuals(0)
            self._skew = squared_residuals(1)
            self._slope_variance = by_table(squared_residuals(2)) / self._target_squares**2
            self._residual_variance = by_table(self._squares) / freedom
            self._correction = total / freedom
            centred = means[0] - means[0][np.searchsorted(table, table)]
            centred -= (by_table(rows * centred) / total)[table]
            self.feature_sd: Floats = np.sqrt(by_table(central[2, 0] + rows * centred**2) / (total - 1))

    def contrast(self, first: Counts, second: Counts) -> tuple[Floats, Floats, Floats]:
        """The difference of two lines' intercepts, with its HC1 and its classical variance."""
        table = self._table[first]
        n, m = self._rows[first].astype(np.float64), self._rows[second].astype(np.float64)
        feature, target = self._means[:, first] - self._means[:, second]
        robust = (
            self._squares[first] / n**2
            + self._squares[second] / m**2
            + target**2 * self._slope_variance[table]
            - 2 * target / self._target_squares[table] * (self._skew[first] / n - self._skew[second] / m)
        )
        classical = self._residual_variance[table] * (1 / n + 1 / m + target**2 / self._target_squares[table])
        return feature - self.slope[table] * target, robust * self._correction[table], classical
