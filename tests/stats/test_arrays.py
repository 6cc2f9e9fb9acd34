"""What every statistic promises about its arrays."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fairness_checks.stats import exact, fisher, power, score
from fairness_checks.stats.arrays import BLOCK
from tests.stats.samples import every_table, random_tables

pytestmark = pytest.mark.filterwarnings("error")

STATISTICS = {
    "compare_ratio": (lambda *t: exact.compare_ratio(*t, 0.8), np.int8),
    "ratio": (lambda *t: exact.ratio(*t, 0.8), np.float64),
    "survives_one_move": (exact.survives_one_move, np.bool_),
    "shortfall": (lambda *t: exact.shortfall(*t, 0.8), np.int64),
    "table_probability": (fisher.table_probability, np.float64),
    "fisher_less": (fisher.fisher_less, np.float64),
    "fisher_two_sided": (fisher.fisher_two_sided, np.float64),
    "pooled_z": (score.pooled_z, np.float64),
    "score_p": (lambda *t: score.normal_cdf(score.score_z(*t, 0.8)), np.float64),
    "koopman_low": (lambda *t: score.koopman_interval(*t)[0], np.float64),
    "koopman_high": (lambda *t: score.koopman_interval(*t)[1], np.float64),
    "tipping_point": (lambda x, n, y, m: exact.tipping_point(x, n, y, m, y, n, 0.8), np.int64),
    "detectable_ratio": (lambda x, n, y, m: power.detectable_ratio(n, y, m, 0.05 / (x + 1)), np.float64),
    "rows_needed": (lambda *t: power.rows_needed(*t, 0.025), np.float64),
}
each_statistic = pytest.mark.parametrize(("statistic", "dtype"), STATISTICS.values(), ids=STATISTICS)


@each_statistic
def test_a_result_does_not_depend_on_its_neighbours(statistic, dtype):
    tables = np.hstack([every_table(3, smallest=0), random_tables(1, BLOCK + 100, (0, 12))])
    together = statistic(*tables)
    assert together.dtype == dtype
    assert_array_equal(statistic(*tables[:, ::-1])[::-1], together)
    assert_array_equal([statistic(*table)[0] for table in tables.T[::71]], together[::71])


@each_statistic
def test_empty_arrays_and_scalars_broadcast(statistic, dtype):
    nothing = statistic(np.array([], dtype=np.int64), 10, 5, 10)
    assert (nothing.shape, nothing.dtype) == ((0,), dtype)
    x = np.arange(3)
    assert_array_equal(statistic(x, 90, 50, 100), statistic(x, *np.repeat([[90], [50], [100]], 3, axis=1)))


def test_scipy_is_not_imported():
    code = "import sys; from fairness_checks.stats import exact, fisher, power; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
