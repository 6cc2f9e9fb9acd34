import numpy as np

from fairness_checks.history.series import Count, align
from fairness_checks.judging.tally import Head, Tally

SALES, DRIVERS = (Head("sex", segment=(("job", job),)) for job in ("Sales", "Drivers"))
TODAY = Tally([SALES], np.array([0, 0]), ["Female", "Male"], np.array([1, 2, 3]), np.array([10, 20, 30]))


def test_each_run_is_put_on_todays_lines_with_any_groups_of_its_own():
    respelled = Head("sex", segment=(("job", "SALES"),))
    runs = [
        [Count(respelled, "male", 4, 40), Count(SALES, None, 5, 50), Count(DRIVERS, "Male", 9, 90)],
        [Count(SALES, "Other", 6, 60), Count(SALES, "other", 1, 10)],
    ]
    series = align(TODAY, runs)
    assert series.now.labels == ["Female", "Male", "Other"]
    assert series.now.all_total.tolist() == [10, 20, 0, 30]
    assert [run.all_total.tolist() for run in series.earlier] == [[0, 40, 0, 50], [0, 0, 70, 0]]
    assert series.total().all_selected.tolist() == [1, 6, 7, 8]
