"""Which of a model's inputs reveal the group?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Mask
from fairness_checks.counting.conditions import YES
from fairness_checks.counting.keys import Need
from fairness_checks.counting.numeric.bins import MISSING, count_levels
from fairness_checks.counting.numeric.ranges import extremes
from fairness_checks.errors import did_you_mean
from fairness_checks.judging.check import Check, CheckAlpha, Input, Judgement, Severity
from fairness_checks.judging.findings import Observation, no_evidence
from fairness_checks.judging.tables import P_VALUE, Sheet, add_observations, indexes
from fairness_checks.judging.tally import Cohort, Head
from fairness_checks.judging.unknown import large_buckets
from fairness_checks.policy.base import Features, Many, MisplacedError, Name, Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Code, Column, GroupRow
from fairness_checks.stats.arrays import sum_by
from fairness_checks.stats.association import associations
from fairness_checks.wording import counted

COLUMNS = (
    Column("group", "Feature", "text"),
    Column("classed", "Classed", "text"),
    Column("total", "Rows", "count"),
    Column("association", "Cramér's V", "number"),
    P_VALUE,
    Column("reveals", "Reveals most", "text"),
    Column("group_association", "V for that group", "number"),
)
# In a smaller group, one row that happens to hold a rare value would outweigh everything else.
FEWEST_ROWS = 10


@dataclass(frozen=True)
class _Reading:
    """One test of one feature: against all of a table's groups, or against one `group` and the rest."""

    classed: str
    group: str | None
    strength: float
    p: float
    adjusted_p: float


class Proxies(Check):
    """No feature's association with the groups is significantly above `max_association`."""

    type = "proxies"

    severity: Severity = "warn"
    features: Features = Field(description="The model's input columns.")
    categorical: Many[Name] = Field(
        default=(), description="Features whose numbers are codes, and are not to be binned."
    )
    bins: Annotated[int, Field(ge=2, le=50)] = Field(
        default=10, description="How many bins to divide a numeric feature into."
    )
    max_association: Annotated[Share, Field(lt=1)] = Field(
        default=0.3, description="The largest acceptable association with the groups (Cramér's V)."
    )
    alpha: CheckAlpha = 0.05

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        for column in self.categorical:
            if column not in self.features:
                hint = did_you_mean(column, self.features) or " Add it there."
                raise MisplacedError(f"{column!r} is not among the `features`.{hint}", "categorical")
        # After the survey each feature is counted alone: together, their classes would multiply the cells.
        yield Input(self.features, survey=self._ranges_need)

    def judge(self, batch: Batch) -> Judgement:
        cells = batch.cells(self.groups_need(batch))
        everyone = np.full(len(cells.counts), YES)
        tally = self.tally(batch, cells, everyone)
        usable = tally.total >= FEWEST_ROWS
        judgeable = tally.by_table(usable) >= 2
        readings = {feature: self._read(batch, feature, usable, judgeable) for feature in self.features}
        totals, sheets = tally.by_table(tally.total * usable), []
        for at, (head, span) in enumerate(zip(tally.heads, tally.spans(), strict=True)):
            sheet = Sheet(head, [], details={"unknown_rows": int(tally.unknown_total[at])})
            if judgeable[at]:
                own = {feature: by_table[at] for feature, by_table in readings.items()}
                sheet.groups, sheet.observations = self._ranking(head, own, int(totals[at]))
            else:
                reason = f"fewer than two known groups have {FEWEST_ROWS} rows"
                sheet.observations.append(no_evidence(head, reason, others_judged=bool(judgeable.any())))
            if small := [tally.labels[span.start + line] for line in indexes(~usable[span])]:
                facts = {"groups": small, "least": FEWEST_ROWS}
                sheet.observations.append(Observation(head, Code.TOO_SMALL, "pass", facts=facts))
            sheets.append(sheet)
        add_observations(sheets, large_buckets(tally))
        leaders = [
            (sheet.groups[0]["association"], sheet.groups[0]["group"]) for sheet in sheets if sheet.groups
        ]
        observed, leader = max(leaders, default=(None, None))
        return Judgement(
            sheets=sheets,
            summary=f"None of {counted(len(self.features), 'feature')} has an association with a group that is both "
            f"significant and over {self.max_association:g}; {leader} leads at {observed or 0:.2f}",
            accounting=batch.accounting(cells, everyone),
            columns=COLUMNS,
            chart=Chart(
                kind="bars",
                x_label="Association with the group (Cramér's V)",
                value="association",
                interval=None,
                rules=(self.max_association,),
            ),
            observed=observed,
            threshold=self.max_association,
        )

    def _ranges_need(self, batch: Batch) -> Need:
        batch.reader.peek(*self.features)
        totals = [total for name in self.features if self._bins(name) for total in extremes(name)]
        return self.groups_need(batch) | Need((), tuple(totals))

    def _bins(self, feature: str) -> int | None:
        return None if feature in self.categorical else self.bins

    def _read(self, batch: Batch, feature: str, usable: Mask, judgeable: Mask) -> list[list[_Reading]]:
        """Each table's readings. There are none where the feature is missing throughout."""
        levels = count_levels(batch, self.groups_need(batch), feature, self._bins(feature))
        tally = self.tally(batch, levels.cells, np.full(len(levels.cells.counts), YES))
        tests = len(self.features) * len(levels.ways) * int(judgeable.sum())
        groups = tally.by_table(usable)
        readings: list[list[_Reading]] = [[] for _ in tally.heads]
        for classed, classes in levels.ways:
            entries = tally.sparse_sum([Cohort.people], classes, int(classes.max()) + 1)
            line, level, counts = (column[usable[entries[0]]] for column in entries)
            whole, alone = associations(level, line, counts, tally.table, len(tally.heads))
            filled = sum_by(tally.table[line], level != MISSING, len(tally.heads)) > 0
            # Of more than two groups each is also tested alone, on half of the table's alpha.
            for table in indexes(filled & judgeable):
                strength, p = float(whole.strength[table]), float(whole.p[table])
                parts = 2 if groups[table] > 2 else 1
                readings[table].append(_Reading(classed, None, strength, p, p * tests * parts))
            for at in indexes(usable & (filled & (groups > 2))[tally.table]):
                table, strength, p = tally.table[at], float(alone.strength[at]), float(alone.p[at])
                adjusted_p = p * tests * 2 * int(groups[table])
                readings[table].append(_Reading(classed, tally.labels[at], strength, p, adjusted_p))
        return readings

    def _ranking(
        self, head: Head, readings: dict[str, list[_Reading]], total: int
    ) -> tuple[list[GroupRow], list[Observation]]:
        """Features with a significant association come first, so that none leads by chance."""
        entries = []
        for feature, found in readings.items():
            row: GroupRow = {**dict.fromkeys(column.key for column in COLUMNS), "unknown": False}
            row |= {"group": feature, "total": total}
            if not found:
                absent = no_evidence(head, f"no row has a value for {feature}", others_judged=True)
                entries.append(((True, np.inf), row, [absent]))
                continue
            whole = self._firmest([reading for reading in found if reading.group is None])
            row |= {"classed": whole.classed, "association": whole.strength, "p_value": whole.p}
            tested = [whole]
            if singles := [reading for reading in found if reading.group is not None]:
                alone = self._firmest(singles)
                row |= {"reveals": alone.group, "group_association": alone.strength}
                tested.append(alone)
            flagged = [reading for reading in tested if self._flags(reading)]
            rank = (not (flagged or whole.adjusted_p < self.alpha), -round(whole.strength, 9))
            entries.append((rank, row, [_proxy(head, feature, reading) for reading in flagged[:1]]))
        entries.sort(key=lambda entry: entry[0])
        return [row for _, row, _ in entries], [seen for *_, observations in entries for seen in observations]

    def _firmest(self, readings: list[_Reading]) -> _Reading:
        """The strongest significant reading or, failing that, the strongest in the first way of classing."""
        significant = [reading for reading in readings if reading.adjusted_p < self.alpha]
        plain = [reading for reading in readings if reading.classed == readings[0].classed]
        return max(significant or plain, key=lambda reading: round(reading.strength, 9))

    def _flags(self, reading: _Reading) -> bool:
        return reading.strength > self.max_association and reading.adjusted_p < self.alpha


def _proxy(head: Head, feature: str, reading: _Reading) -> Observation:
    details = {"association": reading.strength, "reveals": reading.group}
    return Observation(head, Code.PROXY, "fail", feature, adjusted_p=reading.adjusted_p, details=details)
