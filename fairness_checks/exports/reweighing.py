"""Kamiran and Calders' reweighing: the weights under which group and label are independent."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairness_checks.checks.disparate_impact import DisparateImpact
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.conditions import settle_missing
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.gate.policy import PolicyLike, load_policy
from fairness_checks.gate.runner import open_data
from fairness_checks.judging.lines import lines
from fairness_checks.judging.tally import Head, tally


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
    # Training data has no decisions yet, so ask the data only for the groups and the label.
    policy = policy.model_copy(update={"decision": label, "checks": (DisparateImpact(),)})
    factors = []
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
            counts = tally(batch, cells, Head(attribute), (), states)
            [groups] = lines(counts, {"yes": counts.selected}, {"yes": counts.unknown_selected})
            yes = sum(group["yes"] for group in groups)
            if yes in (0, rows):
                raise DataError(
                    f"Every row has the same label in {label.column!r}. Check the policy's `label`."
                )
            factors += [
                Factor(
                    attribute,
                    group["group"],
                    kind,
                    own,
                    group["total"] * overall / (rows * own) if own else None,
                )
                for group in groups
                for kind, own, overall in (
                    (True, group["yes"], yes),
                    (False, group["total"] - group["yes"], rows - yes),
                )
                if group["total"]
            ]
    return factors
