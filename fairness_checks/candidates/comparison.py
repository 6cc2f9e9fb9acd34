"""Judges every candidate on one shared scan, and holds each against the incumbent."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pydantic_core
from pydantic import ValidationError

from fairness_checks.candidates.paired import (
    Pair,
    View,
    difference_interval,
    improvement_p,
    mcnemar_p,
    widest_pairs,
)
from fairness_checks.checks.disparate_impact import DisparateImpact
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Mask
from fairness_checks.counting.conditions import EXCLUDED, YES, judged, settle_missing
from fairness_checks.counting.scanner import Scanner
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.gate.policy import Policy, PolicyLike, load_policy
from fairness_checks.gate.runner import judge, occasion_of, open_data
from fairness_checks.judging.check import needs, surveys
from fairness_checks.judging.pairs import LARGE_GROUP
from fairness_checks.judging.tally import Cohort, Head, tally_cohorts
from fairness_checks.policy.base import MisplacedError
from fairness_checks.policy.conditions import COMPARISONS, Decision
from fairness_checks.policy.problems import problems
from fairness_checks.result import SEVERITY, Result, Status
from fairness_checks.wording import counted

ALPHA, MAX_LOSS = 0.05, 0.05
MARK = "less discriminatory at no significant loss"


_OWN_TEST = re.compile(r"(.+?):(?:(\w+)=(.+)|([-+]?[0-9.]+%?|median))")


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """One candidate. Differences and p-values are against the incumbent, and None for the incumbent itself.

    `worst_ratio` is the rate of `group` over that of `versus` in `table`. `ratio_p` is adjusted for the number
    of pairs and candidates. `marked` says that it is less discriminatory at no significant loss.
    """

    name: str
    status: Status
    message: str
    selection_rate: float
    worst_ratio: float | None = None
    table: str | None = None
    group: str | None = None
    versus: str | None = None
    ratio_p: float | None = None
    accuracy: float | None = None
    accuracy_difference: float | None = None
    accuracy_interval: tuple[float, float] | None = None
    accuracy_p: float | None = None
    marked: bool = False
    conclusion: str = "the others are held against this one"


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """`rows` were decided by every candidate, and `labelled_rows` of them have a true outcome."""

    name: str
    source: str
    rows: int
    labelled_rows: int
    min_ratio: float | None
    max_loss: float
    candidates: Sequence[Candidate]
    notes: Sequence[str] = ()

    def to_json(self) -> str:
        return pydantic_core.to_json(self, inf_nan_mode="null").decode()


def compare(
    data: object,
    policy: PolicyLike,
    candidates: Sequence[str] | Mapping[str, Any],
    *,
    max_loss: float = MAX_LOSS,
) -> Comparison:
    """Judge each candidate by `policy` in place of its decision. The first is the incumbent.

    `candidates` are columns as the command line takes them, or a mapping from a name to a column or a
    condition. To be marked, a candidate's accuracy must be shown to be no more than `max_loss` lower.
    """
    policy = load_policy(policy)
    policies = candidate_policies(policy, candidates)
    label = policy.label
    columns = [each.decision.column for each in policies.values() if each.decision]
    columns += [label.column] if label else []
    incumbent = next(iter(policies.values()))
    with open_data(data, incumbent, also=columns) as scanner:
        scanner.reader.require(columns)
        rows = _Rows(scanner, list(policies.values()))
        results = [judge(scanner, each, occasion_of(each, {})) for each in policies.values()]
    standings = [
        rows.standing(name, at, result)
        for at, (name, result) in enumerate(zip(policies, results, strict=True))
    ]
    standings[1:] = [
        _conclude(rows.against_incumbent(standing, at), standings[0], max_loss)
        for at, standing in enumerate(standings[1:], 1)
    ]
    return Comparison(
        name=policy.name,
        source=results[0].source,
        rows=rows.cells.rows(rows.decided),
        labelled_rows=rows.cells.rows(rows.labelled),
        min_ratio=rows.min_ratio,
        max_loss=max_loss,
        candidates=standings,
        notes=list(dict.fromkeys([*rows.notes(), *(note for result in results for note in result.notes)])),
    )


class _Rows:
    """One count table of the groups, the label and every candidate's decision, so that tests can be paired."""

    def __init__(self, scanner: Scanner, policies: Sequence[Policy]) -> None:
        policy, label = policies[0], policies[0].label
        batches = [Batch(scanner, each, each.order_rule, each.folder) for each in policies]
        batch = batches[0]
        checks = [check for check in policy.checks if isinstance(check, DisparateImpact)] or [
            DisparateImpact()
        ]
        views = dict.fromkeys((name, check.by) for check in checks for name in check.attributes(policy))
        parts = [batch.attribute_need(name) | batch.split_need(by) for name, by in views]
        parts += [*(each.decision_need() for each in batches), batch.condition_need(*filter(None, [label]))]
        joint = reduce(operator.or_, parts)
        batch.prefetch([need for each in batches for need in surveys(each, policy.checks)])
        batch.prefetch([joint, *(need for each in batches for need in needs(each, policy.checks))])
        self.cells = cells = batch.cells(joint)
        decisions = [each.decision(cells) for each in batches]
        self.selected: list[Mask] = [states == YES for states in decisions]
        # With a harm, the least harmed over the most is the ratio, and the second of the two is behind.
        self.adverse = bool(policy.harm)
        self.rated = [~selected for selected in self.selected] if self.adverse else self.selected
        self.decided: Mask = np.all([judged(states) for states in decisions], axis=0)
        if not cells.rows(self.decided):
            raise DataError(
                "No row has a decision from every candidate. Score the same rows with each of them."
            )
        self.labelled = self.truth = np.zeros_like(self.decided)
        if label:
            states = settle_missing(batch.states(cells, label), self.decided, label, cells, "The label")
            self.labelled, self.truth = self.decided & judged(states), states == YES
        self.min_ratio = checks[0].min_ratio
        everyone = np.where(self.decided, YES, EXCLUDED)
        tallies = [tally_cohorts(batch, [Cohort(cells, Head(name), everyone)], by) for name, by in views]
        self.views = [View(tally, LARGE_GROUP) for tally in tallies]
        self.large = any(view.tables for view in self.views)
        if not self.large:
            self.views = [View(tally, 1) for tally in tallies]

    def notes(self) -> Iterator[str]:
        if left_out := self.cells.rows(~self.decided):
            yield f"The figures leave out {counted(left_out, 'row')} that not every candidate decided."
        if not self.cells.rows(self.labelled):
            yield "With no true outcomes (the policy's `label`), accuracy is not known and nothing is marked."
        if not self.large:
            yield f"No table has two groups of {LARGE_GROUP} or more, so nothing is marked."

    def worst(self, at: int) -> Pair | None:
        pairs = (pair for view in self.views for pair in widest_pairs(view, self.rated[at]))
        return min(pairs, key=lambda pair: pair.ratio, default=None)

    def right(self, at: int) -> Mask:
        right: Mask = self.labelled & (self.selected[at] == self.truth)
        return right

    def standing(self, name: str, at: int, result: Result) -> Candidate:
        rows, labelled, pair = self.cells.rows, self.cells.rows(self.labelled), self.worst(at)
        standing = Candidate(
            name=name,
            status=result.status,
            message=max(result.checks, key=lambda check: SEVERITY[check.status]).message,
            selection_rate=rows(self.decided & self.selected[at]) / rows(self.decided),
            accuracy=rows(self.right(at)) / labelled if labelled else None,
        )
        if pair is None:
            return standing
        tally = pair.view.tally
        group, versus = (pair.high, pair.low) if self.adverse else (pair.low, pair.high)
        return replace(
            standing,
            worst_ratio=pair.ratio,
            table=tally.head_of(pair.low).title,
            group=tally.labels[group],
            versus=tally.labels[versus],
        )

    def against_incumbent(self, standing: Candidate, at: int) -> Candidate:
        if self.large and (worst := self.worst(0)) and standing.worst_ratio is not None:
            p = improvement_p(self.views, worst, self.rated[0], self.rated[at])
            standing = replace(standing, ratio_p=min(1.0, p * (len(self.selected) - 1)))
        if not (rows := self.cells.rows(self.labelled)):
            return standing
        gained = self.cells.rows(self.right(at) & ~self.right(0))
        lost = self.cells.rows(self.right(0) & ~self.right(at))
        return replace(
            standing,
            accuracy_difference=(gained - lost) / rows,
            accuracy_interval=difference_interval(gained, lost, rows),
            accuracy_p=mcnemar_p(gained, lost),
        )


def _conclude(candidate: Candidate, incumbent: Candidate, max_loss: float) -> Candidate:
    higher = (candidate.worst_ratio or 0) > (incumbent.worst_ratio or 0)
    if candidate.worst_ratio is None or incumbent.worst_ratio is None:
        conclusion = "there is no ratio to compare"
    elif not higher:
        conclusion = "its worst ratio is no higher"
    elif candidate.ratio_p is None or candidate.ratio_p >= ALPHA:
        conclusion = "its worst ratio is higher, but that could be chance"
    elif SEVERITY[candidate.status] > SEVERITY[incumbent.status]:
        conclusion = "its worst ratio is higher, but its verdict is worse"
    elif candidate.accuracy_interval is None:
        conclusion = "its worst ratio is higher, and its accuracy is not known"
    elif (candidate.accuracy_difference or 0) < 0 and (candidate.accuracy_p or 0) < ALPHA:
        conclusion = "its worst ratio is higher, but it is significantly less accurate"
    elif candidate.accuracy_interval[0] < -max_loss:
        conclusion = (
            f"its worst ratio is higher, but a loss of over {max_loss * 100:g} points is not ruled out"
        )
    else:
        return replace(candidate, marked=True, conclusion=MARK)
    return replace(candidate, conclusion=conclusion)


def candidate_policies(policy: Policy, columns: Sequence[str] | Mapping[str, Any]) -> dict[str, Policy]:
    """The policy as it would be under each candidate, by the candidate's name."""
    if not policy.decision:
        raise PolicyError(
            "Candidates take the place of the policy's `decision`. Add one, such as `decision: hired`."
        )
    if policy.data.keep or policy.decision.is_total:
        raise PolicyError(
            "Candidates are compared row by row, so the policy cannot have `keep`, or a decision that is a total. "
            "Give each candidate's decision for each person."
        )
    if isinstance(columns, str) or len(set(columns)) < max(len(columns), 2):
        raise PolicyError("Name two or more different candidates, the incumbent first.")
    # Stored runs were decided by the incumbent, so no candidate can be pooled with them.
    checks = tuple(
        check.model_copy(update={"window": None}) if getattr(check, "window", None) else check
        for check in policy.checks
    )
    policies = {}
    for name in columns:
        try:
            given = columns[name] if isinstance(columns, Mapping) else name
            stated = _stated(given, policy.decision) if isinstance(given, str) else given
            inherited = policy.decision.model_dump(include={"missing", "adverse"})
            decision = Decision.model_validate(inherited | dict(stated))
            if decision.is_total:
                raise PolicyError(f"Candidate {name!r} is a total. Give its decision for each person.")
            policies[name] = policy.model_copy(
                update={"decision": decision, "checks": checks, "monitor": None}
            )
            for check in checks:
                list(check.inputs(policies[name]))
        except ValidationError as error:
            raise PolicyError(f"Candidate {name!r}: {next(problems(error))[1]}") from None
        except MisplacedError as error:
            raise PolicyError(f"Candidate {name!r}: {error}") from None
    return policies


def _stated(text: str, decision: Decision) -> dict[str, Any]:
    if not (own := _OWN_TEST.fullmatch(text)):
        return decision.model_dump(exclude_none=True) | {"column": text}
    column, key, value, cutoff = own.groups()
    if key:
        return {"column": column, key: value if key in COMPARISONS else value.split(",")}
    if len(decision.bounds) > 1:
        raise MisplacedError(
            f"the decision has two bounds. Say which is meant, as in {column}:at_least={cutoff}."
        )
    return {"column": column, next(iter(decision.bounds), "at_least"): cutoff}
