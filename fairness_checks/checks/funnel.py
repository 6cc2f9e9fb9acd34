"""Disparate impact at every stage of a funnel, and from end to end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import Field

from fairness_checks.checks.ratios import RatioCheck
from fairness_checks.counting.batch import Batch
from fairness_checks.judging.check import Input, Judgement, conditions, strata
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.pairs import OVERALL
from fairness_checks.judging.tables import RATIO, Sheet
from fairness_checks.judging.tally import Cohort, Head
from fairness_checks.policy.base import MisplacedError
from fairness_checks.policy.conditions import Ladder, OutOfOrder
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Code, Column
from fairness_checks.wording import END_TO_END

_CUMULATIVE = Column("cumulative_ratio", "Cumulative", "ratio")


class Funnel(RatioCheck):
    """No group is significantly below `min_ratio` at any stage, or from the first stage to the last."""

    type = "funnel"

    out_of_order: OutOfOrder | None = Field(
        default=None, description="What to do with rows that pass a stage without the earlier ones."
    )

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        if not definitions.steps:
            raise MisplacedError("a funnel needs `stages`. List them, from first to last.")
        yield from super().inputs(definitions)
        yield conditions(*definitions.steps)
        yield strata(self.within)

    def judge(self, batch: Batch) -> Judgement:
        stages = batch.definitions.stages
        names = [*(stage.name for stage in batch.definitions.steps), END_TO_END]
        steps = stages.step_names if isinstance(stages, Ladder) else {}
        cohorts = []
        for attribute in self.attributes(batch.definitions):
            cells = batch.cells(self.need_by_group(batch, attribute))
            walk = batch.walk(cells, self.out_of_order)
            accounting = batch.accounting(cells, walk.end_to_end)
            for name, states in zip(names, (*walk.stages, walk.end_to_end), strict=True):
                cohorts.append(Cohort(cells, Head(attribute, name, step=steps.get(name)), states))

        judgement = self.judge_cohorts(batch, cohorts, accounting)
        funnels: dict[Head, list[Sheet]] = {}
        for sheet in judgement.sheets:
            funnels.setdefault(sheet.head._replace(stage=None, step=None), []).append(sheet)
        for *earlier, whole in funnels.values():
            _Trace(earlier, whole).annotate()
        columns = list(judgement.columns)
        columns.insert(columns.index(RATIO) + 1, _CUMULATIVE)
        return replace(
            judgement, sheets=[sheet for funnel in funnels.values() for sheet in funnel], columns=columns
        )


class _Trace:
    """One attribute's way through the stages, in one segment. `whole` is its table from end to end."""

    def __init__(self, stages: Sequence[Sheet], whole: Sheet) -> None:
        self._stages, self._whole = stages, whole
        self._rates = [_rates(stage) for stage in stages]

    def annotate(self) -> None:
        """Add cumulative ratios, all against the end-to-end reference, and name the stage most responsible."""
        whole = self._whole
        running: dict[str, float | None] = {}
        for stage, rates in zip(self._stages, self._rates, strict=True):
            for row in stage.groups:
                so_far, step = running.get(row["group"], 1.0), _ratio(rates, row["group"], whole.reference)
                row["cumulative_ratio"] = None if so_far is None or step is None else so_far * step
                running[row["group"]] = row["cumulative_ratio"]
        for row in whole.groups:
            row["cumulative_ratio"] = row["ratio"]

        if len(self._stages) > 1:
            whole.observations = [self._with_main_stage(seen) for seen in whole.observations]
        ranked = [(row["ratio"], row["group"]) for row in whole.groups if row["ratio"] is not None]
        lowest = min(ranked)[1] if ranked else None
        main = self._main_stage(lowest, whole.reference)
        whole.details |= {"lowest_group": lowest, "main_stage": main and main.stage}

    def _with_main_stage(self, seen: Observation) -> Observation:
        # The stages explain only the ratios that these tables show.
        other_rows = seen.code == Code.UNEVEN_LOSS or seen.details.keys() & {"pooled_ratio", "batch_alone"}
        if seen.ratio is None or other_rows:
            return seen
        main = self._main_stage(seen.group, seen.versus)
        if not main:
            return seen
        named = f"the step {main.step}" if main.step else f"stage {main.stage}"
        return seen.with_details(main_stage=main.stage).with_facts(main_stage=named)

    def _main_stage(self, group: str | None, versus: str | None) -> Head | None:
        """The stage at which the group is furthest behind, if there is one."""
        steps = [(_ratio(rates, group, versus), at) for at, rates in enumerate(self._rates)]
        behind = [(step, at) for step, at in steps if step is not None and step < 1]
        return self._stages[min(behind)[1]].head if behind else None


def _rates(stage: Sheet) -> dict[str | None, float]:
    known = [row for row in stage.groups if not row["unknown"]]
    if "within" in stage.details:
        # Pooled rates would blame a stage for its mix of strata. The ratios stand in for them.
        return {OVERALL: 1.0, **{row["group"]: row["ratio"] for row in known if row["ratio"] is not None}}
    rates: dict[str | None, float] = {row["group"]: row["rate"] for row in known}
    if known and stage.reference == OVERALL:
        rates[OVERALL] = sum(row["selected"] for row in known) / sum(row["total"] for row in known)
    return rates


def _ratio(rates: dict[str | None, float], group: str | None, versus: str | None) -> float | None:
    return rates[group] / rates[versus] if group in rates and rates.get(versus) else None
