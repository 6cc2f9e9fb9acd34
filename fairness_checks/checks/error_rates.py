"""What the checks on a model's errors share: each group's confusion matrix, and the measures taken from it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.counting.conditions import NO, YES, judged, settle_missing
from fairness_checks.judging.attrition import uneven_losses
from fairness_checks.judging.check import (
    CheckEvidence,
    Input,
    Judgement,
    RateCheck,
    conditions,
    required_label,
)
from fairness_checks.judging.compare import compare
from fairness_checks.judging.findings import Observation, doubt, no_evidence
from fairness_checks.judging.measures import NEAR_THE_LIMIT, RateRatio, Survey, set_aside
from fairness_checks.judging.messages import RATE_NAMES
from fairness_checks.judging.pairs import LARGE_GROUP, NO_LINE, Pairing, Pairs
from fairness_checks.judging.rates import RateTables, lowest_ratio, rate_observations, ratio_figures
from fairness_checks.judging.tables import (
    ADJUSTED_P,
    GROUP,
    INTERVAL,
    P_VALUE,
    RATE,
    RATIO,
    Figures,
    Sheet,
    add_observations,
    divide,
    has_low_notes,
    indexes,
    plain,
)
from fairness_checks.judging.tally import Cohort, Tally, tally_cohorts
from fairness_checks.policy.base import MisplacedError, Ratio, Share
from fairness_checks.policy.conditions import Filter, Side
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.result import Accounting, Chart, Code, Column
from fairness_checks.wording import counted, ratio_text

Metric = Literal["tpr", "fpr", "ppv"]
DENOMINATORS = {"tpr": "a positive outcome", "fpr": "a negative outcome", "ppv": "a positive decision"}


_MIN_RATIO = 0.8
_MATRIX_COLUMNS = (
    *(Column(key, key.upper(), "count") for key in ("tp", "fn", "fp", "tn")),
    Column("base_rate", "Base rate", "percent"),
    Column("treatment_equality", "FP/FN", "number"),
    Column("unlabelled", "No label", "count"),
)
_DIFFERENCE = Column("difference", "Difference", "percent")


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
    has_other_result = False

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


class ErrorRateCheck(RateCheck):
    min_ratio: Ratio | None = Field(default=None, description="The lowest acceptable ratio.")
    max_difference: Annotated[Share, Field(lt=1)] | None = Field(
        default=None, description="The largest acceptable difference in rates, in place of `min_ratio`."
    )
    evidence: CheckEvidence = "significant"
    positive: Side = Field(default="favorable", description="Which outcome counts as positive.")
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

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        decision, label = definitions.decision, required_label(definitions)
        test = set(Filter.model_fields)
        if decision and label.model_dump(include=test) == decision.model_dump(include=test):
            raise MisplacedError("the `label` is the `decision` itself. Name the column of true outcomes.")
        yield conditions(*definitions.deciding, label)

    def judge(self, batch: Batch) -> Judgement:
        label = required_label(batch.definitions)
        decisions, accounting = self.decisions(batch)
        # `positive` says which result the rates are of, however the decision was stated.
        cohorts = [cohort._replace(head=cohort.head._replace(harm=None)) for cohort in decisions]
        sheets = self._sheets(batch, cohorts)
        cells, _, states = cohorts[0]
        unlabelled = cells.rows(judged(states) & ~judged(self._labels(batch, cohorts[0])))
        notes = [
            f"Positive means the {self.positive.replace('favor', 'favour')} result, both of the decision "
            f"and of the outcome in column {label.column!r}.",
            f"No label yet, and so left out: {counted(unlabelled, 'row')}.",
            *self._trade_off(batch.definitions, sheets),
        ]
        accounting = replace(
            accounting, judged=accounting.judged - unlabelled, excluded=accounting.excluded + unlabelled
        )
        judgement = self._judgement(sheets, accounting, notes)
        losses = uneven_losses(
            batch, cohorts, self.by, self.alpha, lambda others: self._sheets(batch, others)
        )
        add_observations(sheets, losses)
        return judgement

    def _labels(self, batch: Batch, cohort: Cohort) -> Ints:
        label, cells = required_label(batch.definitions), cohort.cells
        return settle_missing(batch.states(cells, label), judged(cohort.states), label, cells, "The label")

    def _sheets(self, batch: Batch, cohorts: Sequence[Cohort]) -> list[Sheet]:
        labels = {cohort.head.attribute: self._labels(batch, cohort) for cohort in cohorts}
        positive = YES if self.positive == "favorable" else NO
        confusion = count_confusion(batch, cohorts, labels, self.metrics, self.by, positive)
        has_rate = confusion.tally.total > 0
        if self.max_difference is None:
            measure = ErrorRatio(self.min_ratio or _MIN_RATIO, confusion)
        else:
            measure = ErrorDifference(_MIN_RATIO, confusion, self.max_difference)
        verdicts = compare(
            confusion.tally.where(has_rate), measure, replace(self.standard, evidence=self.evidence)
        )
        pairs = verdicts.pairing.against_reference()
        figures = {
            **ratio_figures(verdicts),
            "difference": np.where(pairs.high == NO_LINE, np.nan, np.abs(difference(pairs))),
            **confusion.matrix.take(confusion.tally.with_buckets(has_rate)).figures(),
        }
        open_lines = (verdicts.tally.sizes >= 2)[confusion.tally.table]
        observations = [
            *rate_observations(verdicts),
            *_groups_without_a_rate(confusion, open_lines & ~has_rate),
            *self._few_labels(confusion, open_lines & has_rate),
        ]
        return RateTables(verdicts, figures, observations).sheets()

    def _few_labels(self, confusion: Confusion, among: Mask) -> Iterator[Observation]:
        """Groups whose rate rests on the few rows that have a label."""
        tally, known = confusion.tally, confusion.known
        uses_negatives = np.array([head.metric != "ppv" for head in tally.heads])[tally.table]
        for side, absent, present, lines in (
            ("positive", known.open_positive, known.tp + known.fp, among),
            ("negative", known.open_negative, known.fn + known.tn, among & uses_negatives),
        ):
            rows = absent + present
            for line in indexes(lines & (divide(absent, rows) > self.max_unlabelled)):
                facts = {
                    "side": side,
                    "unlabelled": int(absent[line]),
                    "rows": int(rows[line]),
                    "limit": self.max_unlabelled,
                }
                head = tally.head_of(line)
                yield Observation(
                    head, Code.FEW_LABELS, doubt(head, rows[line]), tally.labels[line], facts=facts
                )

    def _trade_off(self, definitions: Definitions, sheets: Sequence[Sheet]) -> Iterator[str]:
        declared = {check.type for check in getattr(definitions, "checks", ())}
        if not {"equalized_odds", "predictive_parity"} <= declared:
            return
        for sheet in sheets:
            rates = sorted((row["base_rate"], row["group"]) for row in sheet.groups if not row["unknown"])
            if rates and f"{rates[0][0]:.1%}" != f"{rates[-1][0]:.1%}":
                (low, low_group), (high, high_group) = rates[0], rates[-1]
                yield (
                    f"Base rates differ ({sheet.head.attribute}: {low:.1%} for {low_group}, {high:.1%} for "
                    f"{high_group}), so equalized odds and predictive parity cannot both hold exactly unless "
                    "the model makes no false positives. Decide which matters more for this decision."
                )
                return

    def _judgement(self, sheets: Sequence[Sheet], accounting: Accounting, notes: list[str]) -> Judgement:
        names = " or ".join(RATE_NAMES[metric] for metric in self.metrics)
        scope = counted(len(sheets), "table")
        unclear = f"Nothing fails in {scope}" if has_low_notes(sheets) else ""
        if self.max_difference is None:
            limit, observed = self.min_ratio or _MIN_RATIO, lowest_ratio(sheets)
            summary = unclear or f"No group's {names} is below {limit:g} of another's in {scope}"
            summary += "" if observed is None else f"; the lowest ratio is {ratio_text(observed, limit)}"
            chart = Chart(kind="intervals", x_label="Ratio of the rate to the reference's", rules=(limit,))
            measures: tuple[Column, ...] = (RATIO, INTERVAL)
        else:
            gaps = [row["difference"] for sheet in sheets for row in sheet.groups]
            limit, observed = self.max_difference, max((gap for gap in gaps if gap is not None), default=None)
            summary = (
                unclear or f"No group's {names} is more than {limit * 100:g} points from another's in {scope}"
            )
            summary += f"; the widest gap is {(observed or 0) * 100:.1f}"
            label = "Difference from the reference"
            chart = Chart(kind="bars", x_label=label, value="difference", interval=None, rules=(limit,))
            measures = (_DIFFERENCE,)
        return Judgement(
            sheets=sheets,
            summary=summary,
            accounting=accounting,
            columns=(GROUP, RATE, *measures, P_VALUE, ADJUSTED_P, *_MATRIX_COLUMNS),
            chart=chart,
            observed=observed,
            threshold=limit,
            notes=notes,
        )


def _groups_without_a_rate(confusion: Confusion, lines: Mask) -> Iterator[Observation]:
    tally, known = confusion.tally, confusion.known
    for line in indexes(lines):
        head, group = tally.head_of(line), tally.labels[line]
        rows = sum(int(counts[line]) for counts in known)
        if rows == known.open_positive[line] + known.open_negative[line]:
            seen = no_evidence(
                head, f"none of {group}'s {counted(rows, 'row')} has a label", others_judged=True
            )
            yield replace(
                seen,
                status="fail" if head.is_whole and rows >= LARGE_GROUP else doubt(head, rows),
                group=group,
            )
        else:
            reason = f"{group} has no labelled row with {DENOMINATORS[head.metric or '']}"
            yield replace(
                no_evidence(head, reason, others_judged=True), status=doubt(head, rows), group=group
            )
