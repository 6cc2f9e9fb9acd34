"""Disparate impact at every stage of a funnel, and from end to end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import Field

from fairness_checks.checks.ratio_check import RatioCheck
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.keys import Need
from fairness_checks.judging.attrition import UNEVEN_LOSS
from fairness_checks.judging.check import Judgement
from fairness_checks.judging.references import OVERALL
from fairness_checks.judging.tally import Head, Outcome
from fairness_checks.policy.base import MisplacedError
from fairness_checks.policy.conditions import OutOfOrder
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Column, Table
from fairness_checks.wording import END_TO_END

_CUMULATIVE = Column("cumulative_ratio", "Cumulative", "ratio")


class Funnel(RatioCheck):
    """No group is significantly below `min_ratio` at any stage, or from the first stage to the last."""

    type = "funnel"

    out_of_order: OutOfOrder | None = Field(
        default=None, description="What to do with rows that pass a stage without the earlier ones."
    )

    def verify(self, definitions: Definitions) -> None:
        if not definitions.steps:
            raise MisplacedError("a funnel needs `stages`. List them, from first to last.")
        super().verify(definitions)

    def outcome_columns(self, definitions: Definitions) -> Iterator[str]:
        return (stage.column for stage in definitions.steps)

    def outcome_need(self, batch: Batch) -> Need:
        return batch.condition_need(*batch.definitions.steps)

    def judge(self, batch: Batch) -> Judgement:
        names = [*(stage.name for stage in batch.definitions.steps), END_TO_END]
        outcomes = []
        for attribute in self.attributes(batch.definitions):
            cells = batch.cells(self.need(batch, attribute))
            walk = batch.walk(cells, self.out_of_order)
            accounting = batch.accounting(cells, walk.end_to_end)
            for name, states in zip(names, (*walk.stages, walk.end_to_end), strict=True):
                outcomes.append(Outcome(cells, Head(attribute, name), states))

        judgement = self.compare(batch, outcomes, accounting)
        funnels: dict[object, list[Table]] = {}
        for table in judgement.tables:
            funnels.setdefault((table.attribute, *(table.segment or {}).values()), []).append(table)
        tables = [table for *stages, whole in funnels.values() for table in (*stages, _trace(stages, whole))]
        columns = judgement.columns
        return replace(judgement, tables=tables, columns=(*columns[:5], _CUMULATIVE, *columns[5:]))


def _trace(stages: Sequence[Table], whole: Table) -> Table:
    """Add cumulative ratios, all against the end-to-end reference, and name the stage most responsible."""
    rates = [_rates(stage) for stage in stages]
    running: dict[str, float | None] = {}
    for stage, rate in zip(stages, rates, strict=True):
        for row in stage.groups:
            so_far, step = running.get(row["group"], 1.0), _ratio(rate, row["group"], whole.reference)
            running[row["group"]] = row["cumulative_ratio"] = (
                None if so_far is None or step is None else so_far * step
            )
    for row in whole.groups:
        row["cumulative_ratio"] = row["ratio"]

    def main_stage(group: str, versus: str | None) -> str | None:
        steps = [(_ratio(rate, group, versus), at) for at, rate in enumerate(rates)]
        behind = [(step, at) for step, at in steps if step is not None and step < 1]
        return stages[min(behind)[1]].stage if behind else None

    findings = []
    for finding in whole.findings:
        # The stages explain only the ratios that these tables show.
        shown = finding.ratio is not None and not finding.details.keys() & {"pooled_ratio", "batch_alone"}
        shown &= finding.code != UNEVEN_LOSS
        stage_name = main_stage(finding.group, finding.versus) if shown and finding.group else None
        if stage_name and len(stages) > 1:
            message = f"{finding.message}; stage {stage_name} contributes most"
            finding = replace(finding, message=message, details={**finding.details, "main_stage": stage_name})
        findings.append(finding)
    ranked = [(row["ratio"], row["group"]) for row in whole.groups if row["ratio"] is not None]
    lowest = min(ranked)[1] if ranked else None
    details = {"lowest_group": lowest, "main_stage": lowest and main_stage(lowest, whole.reference)}
    return replace(whole, findings=findings, details=whole.details | details)


def _rates(stage: Table) -> dict[str | None, float]:
    known = [row for row in stage.groups if not row["unknown"]]
    if "within" in stage.details:
        # Pooled rates would blame a stage for its mix of strata. The ratios stand in for them.
        return {OVERALL: 1.0, **{row["group"]: row["ratio"] for row in known if row["ratio"] is not None}}
    rates: dict[str | None, float] = {row["group"]: row["rate"] for row in known}
    if known and stage.reference == OVERALL:
        rates[OVERALL] = sum(row["selected"] for row in known) / sum(row["total"] for row in known)
    return rates


def _ratio(rates: dict[str | None, float], group: str, versus: str | None) -> float | None:
    return rates[group] / rates[versus] if group in rates and rates.get(versus) else None
