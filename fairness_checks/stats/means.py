"""Differences of means, as they stand or after a regression on one target."""

from collections.abc import Mapping

import numpy as np

from fairness_checks.stats.arrays import Counts, Floats, sum_by


def cautious_test(
    difference: Floats, robust: Floats, pooled: Floats, n: Counts, m: Counts
) -> tuple[Floats, Floats]:
    """The 95% margin and one-sided p, from the larger of two variances and the smaller group's freedom.

    A small group of skewed values usually lacks the tail, which fools the robust variance, and now and then
    holds an outlier, which fools the pooled one. No sample fools both. NaN where a group has one row.
    """
    from scipy.special import betaln, stdtr, stdtrit

    error = np.sqrt(np.maximum(np.maximum(robust, pooled), 0))
    freedom = np.where(np.minimum(n, m) > 1, np.minimum(n, m) - 1.0, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(difference == 0, 0.0, np.abs(difference) / error)
    # However the values fall, one of the ways to deal the rows into two groups gives this gap.
    one_deal = np.exp(betaln(n + 1.0, m + 1.0) + np.log(n + m + 1.0))
    margin = (stdtrit(freedom, 0.975) * error).astype(np.float64)
    return margin, np.maximum(stdtr(freedom, -t), one_deal)


class Regression:
    """In each table, a feature on a target, with one slope and an intercept for each line.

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
            # Squared residuals, times the target's deviation to the powers 0, 1 and 2.
            self._squares, self._skew, leverage = (
                central[2, k] - 2 * slope * central[1, k + 1] + slope**2 * central[0, k + 2] for k in range(3)
            )
            self._slope_variance = by_table(leverage) / self._target_squares**2
            self._residual_variance = by_table(self._squares) / freedom
            self._correction = total / freedom
            centred = means[0] - means[0][np.searchsorted(table, table)]
            centred -= (by_table(rows * centred) / total)[table]
            self.feature_sd: Floats = np.sqrt(by_table(central[2, 0] + rows * centred**2) / (total - 1))

    def contrast(self, first: Counts, second: Counts) -> tuple[Floats, Floats, Floats]:
        """The difference of two lines' intercepts, with its HC1 and its classical variance."""
        table, n, m = self._table[first], self._rows[first] * 1.0, self._rows[second] * 1.0
        feature, target = self._means[:, first] - self._means[:, second]
        robust = (
            self._squares[first] / n**2
            + self._squares[second] / m**2
            + target**2 * self._slope_variance[table]
            - 2 * target / self._target_squares[table] * (self._skew[first] / n - self._skew[second] / m)
        )
        classical = self._residual_variance[table] * (1 / n + 1 / m + target**2 / self._target_squares[table])
        return feature - self.slope[table] * target, robust * self._correction[table], classical
