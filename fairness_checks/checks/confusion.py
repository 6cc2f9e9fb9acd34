"""Decisions against true outcomes: each group's confusion matrix, and the rates taken from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Ints, Mask
from fairness_checks.counting.conditions import EXCLUDED, NO, YES, judged
from fairness_checks.judging.lines import Figures, divide
from fairness_checks.judging.tally import Outcome, Tally, tally
from fairness_checks.policy.groups import Split

Metric = Literal["tpr", "fpr", "ppv"]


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

    def fraction(self, metric: Metric) -> tuple[Ints, Ints]:
        hits, others = {"tpr": (self.tp, self.fn), "fpr": (self.fp, self.tn), "ppv": (self.tp, self.fp)}[
            metric
        ]
        return hits, hits + others

    def figures(self) -> dict[str, Figures]:
        return {
            "tp": self.tp,
            "fn": self.fn,
            "fp": self.fp,
            "tn": self.tn,
            "base_rate": divide(self.tp + self.fn, self.labelled),
            "treatment_equality": divide(self.fp, self.fn),
            "unlabelled": self.open_positive + self.open_negative,
        }

    def where(self, kept: Mask) -> Matrix:
        return Matrix(*(counts[kept] for counts in self))

    @staticmethod
    def join(matrices: Sequence[Matrix]) -> Matrix:
        return Matrix(*map(np.concatenate, zip(*matrices, strict=True)))


@dataclass(frozen=True)
class Confusion:
    """`known` has a matrix for each line of `everyone` with a decision, and `unknown` one for each table."""

    everyone: Tally
    known: Matrix
    unknown: Matrix

    @staticmethod
    def count(
        batch: Batch, decided: Outcome, labels: Ints, by: tuple[Split, ...], positive: int
    ) -> Confusion:
        cells, head, states = decided
        said, true, labelled = states == positive, labels == positive, judged(labels)
        false = labelled & ~true
        kinds = said & true, ~said & true, said & false, ~said & false, said & ~labelled, ~said & ~labelled
        tallies = [
            tally(batch, cells, head, by, np.where(judged(states), np.where(kind, YES, NO), EXCLUDED))
            for kind in kinds
        ]
        known = Matrix(*(each.selected for each in tallies))
        return Confusion(tallies[0], known, Matrix(*(each.unknown_selected for each in tallies)))

    @staticmethod
    def join(parts: Sequence[tuple[Confusion, Metric]]) -> Confusion:
        """A copy of the tables for each metric, in which `everyone` holds that metric's counts."""
        tallies = []
        for confusion, metric in parts:
            (selected, total), bucket = confusion.known.fraction(metric), confusion.unknown.fraction(metric)
            tallies.append(
                replace(
                    confusion.everyone,
                    heads=[head._replace(metric=metric) for head in confusion.everyone.heads],
                    selected=selected,
                    total=total,
                    unknown_selected=bucket[0],
                    unknown_total=bucket[1],
                )
            )
        return Confusion(
            Tally.join(tallies),
            Matrix.join([confusion.known for confusion, _ in parts]),
            Matrix.join([confusion.unknown for confusion, _ in parts]),
        )
