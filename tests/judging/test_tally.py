"""The tally's sums against pandas'."""

import numpy as np
import pandas as pd
import pytest

from fairness_checks import load_policy
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.keys import Need, Raw
from fairness_checks.gate.runner import open_data
from fairness_checks.judging.tally import Cohort

POLICY = load_policy(
    {
        "groups": ["sex", "race"],
        "decision": {"column": "hired", "missing": "exclude"},
        "checks": [{"disparate_impact": {"by": "site", "within": "grade"}}],
    }
)


@pytest.fixture(params=range(3))
def counted(request):
    """Random rows, their tally, each cell's grade, and each line's own rows."""
    random = np.random.default_rng(request.param)
    choices = {
        "sex": ["Female", "Male", None],
        "race": ["Asian", "Black", "White", None],
        "site": ["north", "south", "west"],
        "grade": [0, 1, 2, 3],
        "hired": [0, 1, 1, None],
    }
    frame = pd.DataFrame(
        {name: random.choice(np.array(values), 60).tolist() for name, values in choices.items()}
    )
    [check] = POLICY.checks
    with open_data(frame, POLICY) as scanner:
        batch = Batch(scanner, POLICY)
        cells = batch.cells(check.groups_need(batch) | batch.decision_need() | Need((Raw("grade"),)))
        tally = check.tally(batch, cells, batch.decision(cells))
    lines = []
    for line, table in enumerate(tally.all_tables):
        head = tally.heads[table]
        rows = frame[frame.hired.notna() & (frame.site == dict(head.segment)["site"])]
        groups = rows[head.attribute]
        lines.append(rows[groups == tally.labels[line] if line < tally.known else groups.isna()])
    return frame, tally, cells[Raw("grade")].map(int), lines


def test_every_judged_row_is_on_one_line_of_each_attribute(counted):
    frame, tally, _, lines = counted
    assert tally.all_total.tolist() == [len(rows) for rows in lines]
    assert tally.all_selected.tolist() == [rows.hired.sum() for rows in lines]
    assert tally.all_total.sum() == 2 * frame.hired.notna().sum()


def test_sums_by_bin(counted):
    _, tally, grade, lines = counted
    expected = [[(rows.grade == each).sum() for each in range(4)] for rows in lines]
    assert tally.sum(Cohort.people, grade, 4).tolist() == expected


def test_sparse_sums_list_the_known_entries_that_occur(counted):
    _, tally, grade, lines = counted
    expected = [
        (line, each, len(some), some.hired.sum())
        for line, rows in enumerate(lines[: tally.known])
        for each, some in rows.groupby("grade")
    ]
    assert list(zip(*tally.sparse_sum([Cohort.people, Cohort.selected], grade, 4), strict=True)) == expected


def test_least_values(counted):
    _, tally, grade, lines = counted
    assert tally.least(grade).tolist() == [min(rows.grade, default=np.inf) for rows in lines]
