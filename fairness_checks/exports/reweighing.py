"""Kamiran and Calders' reweighing: the weights under which group and label are independent."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairness_checks.checks.disparate_impact import DisparateImpact
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.conditions import settle_missing
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.gate.policy import PolicyLike, load_policy
from fairness_checks.gate.runner import open_data
from fairness_checks.judging.tally import Cohort, Head, Tally, tally_cohorts
from fairness_checks.wording import UNKNOWN_LABEL


class Factor(NamedTuple):
    """The weight of each of a group's `rows` with one label. None where there are no such rows."""

    attribute: str
    group: str
    favorable: bool
    rows: int
    weight: float | None


def reweighing_factors(data: object, policy: PolicyLike) -> list[Factor]:
    """P(group) P(label) / P(group, label), for each attribute. The unknown bucket is a group like any other."""
    policy = load_policy(policy)
    if not (label := policy.label):
        raise PolicyError(
            "Reweighing needs the true outcome. Add a `label` to the policy, such as `label: repaid`."
        )
    if policy.data.keep:
        raise PolicyError("Reweighing gives a factor to every row, so it cannot merge them. Remove `keep`.")
    # Training data has no decisions yet, so ask the data only for the groups and the label.
    policy = policy.model_copy(update={"decision": label, "checks": (DisparateImpact(),)})
    factors: list[Factor] = []
    with open_data(data, policy) as scanner:
        scanner.reader.require(policy.columns())
        batch = Batch(scanner, policy)
        needs = {name: batch.attribute_need(name) | batch.condition_need(label) for name in policy.groups}
        batch.prefetch(needs.values())
        for attribute, need in needs.items():
            cells = batch.cells(need)
            everyone = np.ones(len(cells.counts), dtype=bool)
            states = settle_missing(batch.states(cells, label), everyone, label, cells, "The label")
            rows = batch.accounting(cells, states).judged
            tally = tally_cohorts(batch, [Cohort(cells, Head(attribute), states)])
            if tally.all_selected.sum() in (0, rows):
                raise DataError(
                    f"Every row has the same label in {label.column!r}. Check the policy's `label`."
                )
            factors += _factors(attribute, tally)
    return factors


def _factors(attribute: str, tally: Tally) -> Iterator[Factor]:
    selected, totals = tally.all_selected.tolist(), tally.all_total.tolist()
    all_yes, rows = sum(selected), sum(totals)
    for group, yes, total in zip([*tally.labels, UNKNOWN_LABEL], selected, totals, strict=True):
        if total:
            for favorable, own, overall in ((True, yes, all_yes), (False, total - yes, rows - all_yes)):
                yield Factor(
                    attribute, group, favorable, own, total * overall / (rows * own) if own else None
                )
