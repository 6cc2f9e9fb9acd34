"""Decisions against true outcomes: each group's confusion matrix, and the measures taken from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.counting.conditions import judged
from fairness_checks.judging.measures import NEAR_THE_LIMIT, RateRatio, Survey, set_aside
from fairness_checks.judging.pairs import NO_LINE, Pairing, Pairs
from fairness_checks.judging.tables import Figures, divide, plain
from fairness_checks.judging.tally import Cohort, Tally, tally_cohorts
from fairness_checks.policy.groups import Split
from fairness_checks.result import Code

Metric = Literal["tpr", "fpr", "ppv"]
DENOMINATORS = {"tpr": "a positive outcome", "fpr": "a negative outcome", "ppv": "a positive decision"}


class Matrix(NamedTuple):
    """Rows by decision and outcome. The last two have no label, and a positive or a negative decision."""

    tp: Ints
    fn: Ints
    fp: Ints
    tn: Ints
    open_positive: Ints
    open_negative: Ints

    @property
    def labelled(self) -> Ints:
        return self.tp + self.fn + self.fp + self.tn

    def take(self, lines: Mask | slice) -> Matrix:
        return Matrix(*(counts[lines] for counts in self))

    def figures(self) -> Figures:
        return {
            "tp": self.tp,
            "fn": self.fn,
            "fp": self.fp,
            "tn": self.tn,
            "base_rate": divide(self.tp + self.fn, self.labelled),
            "treatment_equality": divide(self.fp, self.fn),
            "unlabelled": self.open_positive + self.open_negative,
        }


@dataclass(frozen=True)
class Confusion:
    """A line for each group with a decision. Its x of n is its table's metric, so n may be zero."""

    tally: Tally
    matrix: Matrix

    @property
    def known(self) -> Matrix:
        return self.matrix.take(slice(self.tally.known))


def count_confusion(
    batch: Batch,
    cohorts: Sequence[Cohort],
    labels: Mapping[str, Ints],
    metrics: Sequence[Metric],
    by: tuple[Split, ...],
    positive: int,
) -> Confusion:
    """`labels` are the true outcomes of each attribute's cells, and `positive` is YES or NO."""

    def place_in_the_matrix(cohort: Cohort) -> Ints:
        truth = labels[cohort.head.attribute]
        if_positive: Ints = np.select([truth == positive, judged(truth)], [0, 2], 4)
        return np.where(cohort.states == positive, if_positive, if_positive + 1)

    copies = [
        cohort._replace(head=cohort.head._replace(metric=metric)) for cohort in cohorts for metric in metrics
    ]
    tally = tally_cohorts(batch, copies, by)
    matrix = Matrix(*tally.sum(Cohort.people, place_in_the_matrix, len(Matrix._fields)).astype(np.int64).T)
    metric = np.array([head.metric for head in tally.heads])[tally.all_tables]
    hits = np.where(metric == "fpr", matrix.fp, matrix.tp)
    others = np.select([metric == "tpr", metric == "fpr"], [matrix.fn, matrix.tn], matrix.fp)
    return Confusion(replace(tally, all_selected=hits, all_total=hits + others), matrix)


@dataclass(frozen=True)
class ErrorRatio(RateRatio):
    """The ratio of two error rates, where a rate that is higher is as unequal as one that is lower."""

    confusion: Confusion

    either_way = True

    def survey(self, pairing: Pairing) -> Survey:
        """Where every labelled row is alike, the rates are equal whatever the model does."""
        everyone = self.confusion.tally
        whole = Matrix(*map(everyone.by_table, self.confusion.known))
        metrics = np.array([head.metric for head in everyone.heads])
        several_groups, several_rates = everyone.sizes >= 2, pairing.tally.sizes >= 2
        flawless = several_rates & (metrics == "fpr") & (whole.fp == 0)
        one_decision = (metrics != "ppv") & ((whole.tp + whole.fp == 0) | (whole.fn + whole.tn == 0))
        one_outcome = (metrics == "ppv") & ((whole.tp + whole.fn == 0) | (whole.fp + whole.tn == 0))
        too_few_rates = [
            (
                several_groups & ~several_rates & (metrics == metric),
                f"fewer than two known groups have a labelled row with {rows}",
            )
            for metric, rows in DENOMINATORS.items()
        ]
        unjudged = set_aside(
            (flawless & (pairing.references.line != NO_LINE), None),
            (several_rates & (metrics != "fpr") & (whole.tp == 0), "there are no true positives"),
            *too_few_rates,
            (several_groups & one_decision, "every labelled row has the same decision"),
            (several_groups & one_outcome, "every labelled row has the same outcome"),
            (several_groups & (whole.labelled == 0), "no row of a known group has a label"),
        )
        return Survey(unjudged)


@dataclass(frozen=True)
class ErrorDifference(ErrorRatio):
    """The difference of two error rates."""

    max_difference: float

    failure = Code.ABOVE_MAX_DIFFERENCE

    def margin(self, pairs: Pairs) -> Floats:
        margin, limit = self.max_difference - difference(pairs), Fraction(repr(self.max_difference))
        near = np.abs(margin) < NEAR_THE_LIMIT
        counts = zip(*map(plain, pairs[near].counts), strict=True)
        margin[near] = [float(limit - Fraction(y, m) + Fraction(x, n)) for x, n, y, m in counts]
        return margin

    def facts(self, pairs: Pairs) -> Figures:
        return {
            **super().facts(pairs),
            "difference": difference(pairs),
            "past_limit": self.margin(pairs) < 0,
            "max_difference": [self.max_difference] * len(pairs),
        }


def difference(pairs: Pairs) -> Floats:
    return divide(pairs.y, pairs.m) - divide(pairs.x, pairs.n)
