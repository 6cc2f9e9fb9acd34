"""The base of the checks that compare a model's errors between groups."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from fairness_checks.checks.confusion import Confusion, Matrix, Metric
from fairness_checks.checks.error_rules import DifferenceRule, ErrorRatioRule, difference
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.conditions import NO, YES, judged, settle_missing
from fairness_checks.counting.keys import Need
from fairness_checks.judging.attrition import uneven_losses
from fairness_checks.judging.check import Judgement
from fairness_checks.judging.comparison import INTERVAL, P_VALUE, RATIO, Comparison, lowest_ratio
from fairness_checks.judging.lines import GROUP, RATE, divide, plain
from fairness_checks.judging.pair_findings import RATE_NAMES, Located
from fairness_checks.judging.pairwise_check import PairwiseCheck
from fairness_checks.judging.references import LARGE_GROUP, NO_LINE
from fairness_checks.judging.rule import Evidence, Rule
from fairness_checks.judging.tally import Outcome, decisions, with_findings
from fairness_checks.policy.base import MisplacedError, Ratio, Share
from fairness_checks.policy.conditions import american
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Accounting, Chart, Column, Finding, Table
from fairness_checks.wording import counted, ratio_text

_MIN_RATIO = 0.8
_MATRIX_COLUMNS = (
    *(Column(key, key.upper(), "count") for key in ("tp", "fn", "fp", "tn")),
    Column("base_rate", "Base rate", "percent"),
    Column("treatment_equality", "FP/FN", "number"),
    Column("unlabelled", "No label", "count"),
)
_DIFFERENCE = Column("difference", "Difference", "percent")
_DENOMINATORS = {"tpr": "a positive outcome", "fpr": "a negative outcome", "ppv": "a positive decision"}


class ErrorRateCheck(PairwiseCheck):
    min_ratio: Ratio | None = Field(default=None, description="The lowest acceptable ratio.")
    max_difference: Annotated[Share, Field(lt=1)] | None = Field(
        default=None, description="The largest acceptable difference in rates, in place of `min_ratio`."
    )
    evidence: Evidence = Field(default="significant", description="What it takes for a low ratio to fail.")
    positive: Annotated[Literal["favorable", "unfavorable"], BeforeValidator(american)] = Field(
        default="favorable", description="Which outcome counts as positive."
    )
    max_unlabelled: Share = Field(
        default=0.5, description="The largest acceptable share of rows with no true outcome."
    )

    @property
    @abstractmethod
    def metrics(self) -> Sequence[Metric]: ...

    @classmethod
    def expand(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("min_ratio") is None and given.get("max_difference") is None:
            return {**given, "min_ratio": _MIN_RATIO}
        return given

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if self.max_difference is not None and self.min_ratio is not None:
            raise MisplacedError("give `min_ratio` or `max_difference`, not both.", "max_difference")
        if self.max_difference is not None and self.evidence not in ("significant", "none"):
            raise MisplacedError("with `max_difference`, this is significant or none.", "evidence")
        return self

    def verify(self, definitions: Definitions) -> None:
        super().verify(definitions)
        if not definitions.label:
            raise MisplacedError("this check needs the true outcome. Add a `label`, such as `label: repaid`.")
        if definitions.decision and definitions.label.model_dump(
            exclude={"missing"}
        ) == definitions.decision.model_dump(exclude={"missing"}):
            raise MisplacedError("the `label` is the `decision` itself. Name the column of true outcomes.")

    def outcome_columns(self, definitions: Definitions) -> Iterator[str]:
        assert definitions.label
        yield from (*super().outcome_columns(definitions), definitions.label.column)

    def outcome_need(self, batch: Batch) -> Need:
        assert batch.definitions.label
        return batch.decision_need() | batch.condition_need(batch.definitions.label)

    def judge(self, batch: Batch) -> Judgement:
        outcomes, accounting = decisions(self, batch)

        def judge(others: Sequence[Outcome]) -> Sequence[Table]:
            return self._judge(batch, others, accounting).tables

        judgement = self._judge(batch, outcomes, accounting)
        losses = uneven_losses(batch, outcomes, self.by, self.alpha, judge)
        return replace(judgement, tables=with_findings(judgement.tables, losses))

    def _judge(self, batch: Batch, outcomes: Sequence[Outcome], accounting: Accounting) -> Judgement:
        confusion, unlabelled = self._count(batch, outcomes)
        accounting = replace(
            accounting, judged=accounting.judged - unlabelled, excluded=accounting.excluded + unlabelled
        )
        has_rate = confusion.everyone.total > 0
        comparison = Comparison(confusion.everyone.where(has_rate), self.reference, self._rule())
        _set_aside_empty_comparisons(comparison, confusion)
        pairs = comparison.pairing.against_reference()
        figures = {
            **comparison.figures(),
            "difference": np.where(pairs.high == NO_LINE, np.nan, np.abs(difference(pairs))),
            **confusion.known.where(has_rate).figures(),
        }
        findings = chain(comparison.findings(), self._absent_labels(confusion, comparison))
        tables = comparison.tables(findings, figures, confusion.unknown.figures())

        assert batch.definitions.label
        notes = [
            f"Positive means the {self.positive.replace('favor', 'favour')} result, both of the decision "
            f"and of the outcome in column {batch.definitions.label.column!r}.",
            f"No label yet, and so left out: {counted(unlabelled, 'row')}.",
            *self._trade_off(batch.definitions, tables),
        ]
        return self._judgement(tables, accounting, notes)

    def _rule(self) -> Rule:
        if self.max_difference is None:
            return ErrorRatioRule(self.min_ratio or _MIN_RATIO, self.alpha, self.evidence)
        return DifferenceRule(_MIN_RATIO, self.alpha, self.evidence, max_difference=self.max_difference)

    def _count(self, batch: Batch, outcomes: Sequence[Outcome]) -> tuple[Confusion, int]:
        label, parts = batch.definitions.label, []
        assert label
        for outcome in outcomes:
            cells, decided = outcome.cells, judged(outcome.states)
            labels = settle_missing(batch.states(cells, label), decided, label, cells, "The label")
            unlabelled = cells.rows(decided & ~judged(labels))
            confusion = Confusion.count(
                batch, outcome, labels, self.by, YES if self.positive == "favorable" else NO
            )
            parts += [(confusion, metric) for metric in self.metrics]
        return Confusion.join(parts), unlabelled

    def _absent_labels(self, confusion: Confusion, comparison: Comparison) -> Located:
        """Groups with no rate, and groups whose rate rests on the few rows that have a label."""
        everyone, known = confusion.everyone, confusion.known
        open_tables = (comparison.tally.sizes >= 2)[everyone.table]
        for line in plain(np.flatnonzero(open_tables & (everyone.total == 0))):
            table, group = int(everyone.table[line]), everyone.labels[line]
            head, rows = everyone.heads[table], sum(int(counts[line]) for counts in known)
            if rows == known.open_positive[line] + known.open_negative[line]:
                finding = head.no_evidence(f"none of {group}'s {counted(rows, 'row')} has a label", True)
                status = finding.status if rows >= LARGE_GROUP else "warn"
            else:
                reason = f"{group} has no labelled row with {_DENOMINATORS[head.metric or '']}"
                finding, status = head.no_evidence(reason, True), "warn"
            yield table, replace(finding, status=status, group=group)

        uses_negatives = np.array([head.metric != "ppv" for head in everyone.heads])[everyone.table]
        for side, absent, present, used in (
            ("positive", known.open_positive, known.tp + known.fp, True),
            ("negative", known.open_negative, known.fn + known.tn, uses_negatives),
        ):
            share = divide(absent, absent + present)
            for line in plain(
                np.flatnonzero(open_tables & used & (everyone.total > 0) & (share > self.max_unlabelled))
            ):
                table, group = int(everyone.table[line]), everyone.labels[line]
                message = (
                    f"{everyone.heads[table].title}: {share[line]:.1%} of {group}'s {side} decisions "
                    f"({absent[line]:,} of {absent[line] + present[line]:,}) have no label, over the limit of "
                    f"{self.max_unlabelled * 100:g}%, so its rate may not stand for the group"
                )
                yield table, Finding(code="few_labels", status="warn", message=message, group=group)

    def _trade_off(self, definitions: Definitions, tables: Sequence[Table]) -> Iterator[str]:
        declared = {check.type for check in getattr(definitions, "checks", ())}
        if not {"equalized_odds", "predictive_parity"} <= declared:
            return
        for table in tables:
            rates = sorted((row["base_rate"], row["group"]) for row in table.groups if not row["unknown"])
            if rates and f"{rates[0][0]:.1%}" != f"{rates[-1][0]:.1%}":
                (low, low_group), (high, high_group) = rates[0], rates[-1]
                yield (
                    f"Base rates differ ({table.attribute}: {low:.1%} for {low_group}, {high:.1%} for "
                    f"{high_group}), so equalized odds and predictive parity cannot both hold exactly unless "
                    "the model makes no false positives. Decide which matters more for this decision."
                )
                return

    def _judgement(self, tables: Sequence[Table], accounting: Accounting, notes: list[str]) -> Judgement:
        names, scope = (
            " or ".join(RATE_NAMES[metric] for metric in self.metrics),
            counted(len(tables), "table"),
        )
        if self.max_difference is None:
            limit, observed = self.min_ratio or _MIN_RATIO, lowest_ratio(tables)
            summary = f"No group's {names} is below {limit:g} of another's in {scope}"
            summary += "" if observed is None else f"; the lowest ratio is {ratio_text(observed, limit)}"
            chart = Chart(kind="intervals", x_label="Ratio of the rate to the reference's", rules=(limit,))
            measures: tuple[Column, ...] = (RATIO, INTERVAL)
        else:
            gaps = [row["difference"] for table in tables for row in table.groups]
            limit, observed = self.max_difference, max((gap for gap in gaps if gap is not None), default=None)
            summary = (
                f"No group's {names} is more than {limit * 100:g} points from another's in {scope}; the "
                f"widest gap is {(observed or 0) * 100:.1f}"
            )
            label = "Difference from the reference"
            chart = Chart(kind="bars", x_label=label, value="difference", interval=None, rules=(limit,))
            measures = (_DIFFERENCE,)
        return Judgement(
            tables=tables,
            summary=summary,
            accounting=accounting,
            columns=(GROUP, RATE, *measures, P_VALUE, *_MATRIX_COLUMNS),
            chart=chart,
            observed=observed,
            threshold=limit,
            notes=notes,
        )


def _set_aside_empty_comparisons(comparison: Comparison, confusion: Confusion) -> None:
    """Where every labelled row is alike, the rates are equal whatever the model does."""
    tally = comparison.tally
    whole = Matrix(*map(confusion.everyone.by_table, confusion.known))
    metrics = np.array([head.metric for head in tally.heads])
    several_groups = confusion.everyone.sizes >= 2
    flawless = (metrics == "fpr") & (tally.sizes >= 2) & (whole.fp == 0)
    comparison.set_aside(flawless & (comparison.references.line != NO_LINE), None)
    # A later reason replaces an earlier one.
    comparison.set_aside(
        ~flawless & (tally.sizes >= 2) & (whole.tp == 0) & (metrics != "fpr"), "there are no true positives"
    )
    for metric, denominator in _DENOMINATORS.items():
        reason = f"fewer than two known groups have a labelled row with {denominator}"
        comparison.set_aside(several_groups & (metrics == metric) & (tally.sizes < 2), reason)
    one_decision = (metrics != "ppv") & ((whole.tp + whole.fp == 0) | (whole.fn + whole.tn == 0))
    comparison.set_aside(several_groups & one_decision, "every labelled row has the same decision")
    one_outcome = (metrics == "ppv") & ((whole.tp + whole.fn == 0) | (whole.fp + whole.tn == 0))
    comparison.set_aside(several_groups & one_outcome, "every labelled row has the same outcome")
    comparison.set_aside(several_groups & (whole.labelled == 0), "no row of a known group has a label")
