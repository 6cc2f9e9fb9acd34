"""Which of a model's inputs reveal the group?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Mask
from fairness_checks.counting.conditions import YES
from fairness_checks.counting.keys import Need
from fairness_checks.counting.numeric.levels import MISSING, count_levels
from fairness_checks.counting.numeric.ranges import extremes
from fairness_checks.errors import did_you_mean
from fairness_checks.judging.check import Check, Judgement
from fairness_checks.judging.comparison import P_VALUE
from fairness_checks.judging.gaps import large_buckets
from fairness_checks.judging.layout import Layout, groups_need
from fairness_checks.judging.tally import Head, Tally
from fairness_checks.policy.base import Alpha, Many, MisplacedError, Name, Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.features import Features
from fairness_checks.result import Chart, Column, Finding, GroupRow
from fairness_checks.stats.arrays import sum_by
from fairness_checks.stats.association import associations
from fairness_checks.wording import counted, listed, p_clause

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

    severity: Literal["fail", "warn"] = Field(
        default="warn", description="With warn, a failure of this check does not block."
    )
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
    alpha: Alpha = Field(
        default=0.05, description="The chance of a false flag that the whole check may take."
    )

    def verify(self, definitions: Definitions) -> None:
        super().verify(definitions)
        for column in self.categorical:
            if column not in self.features:
                hint = did_you_mean(column, self.features) or " Add it there."
                raise MisplacedError(f"{column!r} is not among the `features`.{hint}", "categorical")

    def outcome_columns(self, definitions: Definitions) -> Iterator[str]:
        return iter(self.features)

    def survey(self, batch: Batch) -> list[Need]:
        batch.reader.peek(*self.features)
        numeric = [name for name in self.features if self._bins(name)]
        return [
            groups_need(self, batch) | Need((), tuple(total for name in numeric for total in extremes(name)))
        ]

    def needs(self, batch: Batch) -> list[Need]:
        # Each feature is counted alone: together, their classes would multiply the cells.
        return []

    def judge(self, batch: Batch) -> Judgement:
        cells = batch.cells(groups_need(self, batch))
        everyone = np.full(len(cells.counts), YES)
        tally = Layout(self, batch, cells, everyone).tally
        usable = tally.total >= FEWEST_ROWS
        judgeable = tally.by_table(usable) >= 2
        readings = {feature: self._read(batch, feature, usable, judgeable) for feature in self.features}
        totals, buckets, tables = tally.by_table(tally.total * usable), dict(large_buckets(tally)), []
        for at, head in enumerate(tally.heads):
            rows: list[GroupRow] = []
            findings: list[Finding] = []
            if judgeable[at]:
                rows, findings = self._ranking(
                    head, {name: of[at] for name, of in readings.items()}, int(totals[at])
                )
            else:
                reason = f"fewer than two known groups have {FEWEST_ROWS} rows"
                findings.append(head.no_evidence(reason, bool(judgeable.any())))
            findings += [*_left_out(tally, at, usable), *([buckets[at]] if at in buckets else [])]
            tables.append(head.table(rows, findings, details={"unknown_rows": int(tally.unknown_total[at])}))
        leaders = [
            (table.groups[0]["association"], table.groups[0]["group"]) for table in tables if table.groups
        ]
        observed, leader = max(leaders, default=(None, None))
        return Judgement(
            tables=tables,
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

    def _bins(self, feature: str) -> int | None:
        return None if feature in self.categorical else self.bins

    def _read(self, batch: Batch, feature: str, usable: Mask, judgeable: Mask) -> list[list[_Reading]]:
        """Each table's readings. There are none where the feature is missing throughout."""
        levels = count_levels(batch, groups_need(self, batch), feature, self._bins(feature))
        layout = Layout(self, batch, levels.cells, np.full(len(levels.cells.counts), YES))
        tally, line = layout.tally, np.concatenate(layout.places)
        kept = np.append(usable, np.zeros(len(tally.heads), dtype=bool))[line]
        line, counts = line[kept], np.tile(levels.cells.counts, len(layout.places))[kept]
        tests = len(self.features) * len(levels.ways) * int(judgeable.sum())
        groups = tally.by_table(usable)
        readings: list[list[_Reading]] = [[] for _ in tally.heads]
        for classed, classes in levels.ways:
            level = np.tile(classes, len(layout.places))[kept]
            whole, alone = associations(level, line, counts, tally.table, len(tally.heads))
            filled = sum_by(tally.table[line], level != MISSING, len(tally.heads)) > 0
            # Of more than two groups each is also tested alone, on half of the table's alpha.
            for table in np.flatnonzero(filled & judgeable).tolist():
                strength, p = float(whole.strength[table]), float(whole.p[table])
                parts = 2 if groups[table] > 2 else 1
                readings[table].append(_Reading(classed, None, strength, p, p * tests * parts))
            for at in np.flatnonzero(usable & (filled & (groups > 2))[tally.table]).tolist():
                table, strength, p = tally.table[at], float(alone.strength[at]), float(alone.p[at])
                adjusted_p = p * tests * 2 * int(groups[table])
                readings[table].append(_Reading(classed, tally.labels[at], strength, p, adjusted_p))
        return readings

    def _ranking(
        self, head: Head, readings: dict[str, list[_Reading]], total: int
    ) -> tuple[list[GroupRow], list[Finding]]:
        """Features with a significant association come first, so that none leads by chance."""
        entries = []
        for feature, found in readings.items():
            row: GroupRow = {**dict.fromkeys(column.key for column in COLUMNS), "unknown": False}
            row |= {"group": feature, "total": total}
            if not found:
                absent = head.no_evidence(f"no row has a value for {feature}", others_judged=True)
                entries.append(((True, np.inf), row, [absent]))
                continue
            whole = self._firmest([reading for reading in found if reading.group is None])
            row |= {"classed": whole.classed, "association": whole.strength, "p_value": whole.p}
            if singles := [reading for reading in found if reading.group is not None]:
                alone = self._firmest(singles)
                row |= {"reveals": alone.group, "group_association": alone.strength}
            flagged = [
                reading for reading in ([whole, alone] if singles else [whole]) if self._flags(reading)
            ]
            rank = (not (flagged or whole.adjusted_p < self.alpha), -round(whole.strength, 9))
            entries.append((rank, row, [self._finding(head, feature, reading) for reading in flagged[:1]]))
        entries.sort(key=lambda entry: entry[0])
        return [row for _, row, _ in entries], [finding for *_, findings in entries for finding in findings]

    def _firmest(self, readings: list[_Reading]) -> _Reading:
        """The strongest significant reading or, failing that, the strongest in the first way of classing."""
        significant = [reading for reading in readings if reading.adjusted_p < self.alpha]
        plain = [reading for reading in readings if reading.classed == readings[0].classed]
        return max(significant or plain, key=lambda reading: round(reading.strength, 9))

    def _flags(self, reading: _Reading) -> bool:
        return reading.strength > self.max_association and reading.adjusted_p < self.alpha

    def _finding(self, head: Head, feature: str, reading: _Reading) -> Finding:
        revealed = "the group" if reading.group is None else f"who is {reading.group}"
        return Finding(
            code="proxy",
            status="fail",
            message=f"{head.title}: {feature} reveals {revealed}, with a Cramér's V of {reading.strength:.2f} "
            f"(adjusted {p_clause(reading.adjusted_p)})",
            group=feature,
            adjusted_p=reading.adjusted_p,
            details={"association": reading.strength, "reveals": reading.group},
        )


def _left_out(tally: Tally, table: int, usable: Mask) -> Iterator[Finding]:
    lines = range(tally.starts[table], tally.starts[table + 1])
    if small := [tally.labels[line] for line in lines if not usable[line]]:
        message = f"{tally.heads[table].title}: left out {listed(small)}, with under {FEWEST_ROWS} rows"
        yield Finding(code="too_small", status="pass", message=message)
