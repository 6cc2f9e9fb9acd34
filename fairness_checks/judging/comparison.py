"""The comparison of rates that most checks share: a tally in, judged tables out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairness_checks.counting.cells import Mask
from fairness_checks.errors import did_you_mean
from fairness_checks.judging.bucket import Buckets
from fairness_checks.judging.lines import (
    GROUP,
    RATE,
    SELECTED,
    TOTAL,
    Figures,
    lines,
    plain,
    selection_figures,
)
from fairness_checks.judging.pair_findings import Located, PairFindings
from fairness_checks.judging.pairs import Pairing
from fairness_checks.judging.references import HIGHEST, NO_LINE, OVERALL, choose_references
from fairness_checks.judging.rule import Rule
from fairness_checks.judging.tally import Tally
from fairness_checks.result import Column, Finding, Table
from fairness_checks.stats.exact import shortfall

RATIO = Column("ratio", "Ratio", "ratio")
INTERVAL = Column("interval", "95% interval", "interval")
P_VALUE = Column("p_value", "p", "p")
DEVIATIONS = Column("standard_deviations", "Std. dev.", "number")
SHORTFALL = Column("shortfall", "Shortfall", "count")
COLUMNS = (GROUP, TOTAL, SELECTED, RATE, RATIO, INTERVAL, P_VALUE, DEVIATIONS, SHORTFALL)
_EVERYONE = "everyone in a known group was selected"
_IF_EXPECTED = "if that is expected, give the check `allow_all_selected: true`"


@dataclass(frozen=True)
class Compared:
    """Judged tables. `scope` ends a sentence about them, as in 'within dept'."""

    tables: Sequence[Table]
    columns: Sequence[Column] = COLUMNS
    scope: str = ""
    notes: Sequence[str] = field(default_factory=list)


class Comparison:
    """`part` is how much of the rule's alpha this comparison may spend."""

    def __init__(self, tally: Tally, reference: str | Mapping[str, str], rule: Rule, part: float = 1) -> None:
        self.tally = tally
        self.rule = rule
        self.part = part
        self.references = choose_references(tally, reference)
        self.pairing = Pairing(tally, self.references, rule.alpha * part)
        self.pair_findings = PairFindings(tally, self.references, self.pairing, rule)
        self._reasons: dict[int, str | None] = {}

    def set_aside(self, tables: Mask, reason: str | None) -> None:
        """Leave these tables unjudged: as `no_evidence` for a reason, or with nothing to report."""
        self._reasons |= dict.fromkeys(np.flatnonzero(tables).tolist(), reason)
        self.pairing.judgeable &= ~tables

    def findings(self) -> Located:
        """Each finding with its table."""
        tally, references, judgeable = self.tally, self.references, self.pairing.judgeable
        yield from self.absent_evidence()
        yield from self.pair_findings
        yield from Buckets(tally).findings("warn")
        unselected = judgeable & ~references.overall & (np.append(tally.selected, 1)[references.line] == 0)
        for table in np.flatnonzero(unselected & (not self.rule.either_way)).tolist():
            message = (
                f"{tally.heads[table].title}: nobody in the reference group, "
                f"{references.label(tally, table)}, was selected, so there are no ratios"
            )
            yield table, Finding(code="reference_unselected", status="warn", message=message)

    def absent_evidence(self) -> Located:
        tally, judgeable = self.tally, self.pairing.judgeable
        everyone = (
            judgeable & (tally.known_selected == tally.known_total) & (not self.rule.allow_all_selected)
        )
        any_judged = bool((judgeable & ~everyone).any())
        for table in np.flatnonzero(~judgeable).tolist():
            if reason := self._reasons[table] if table in self._reasons else self._why_unjudged(table):
                yield table, tally.heads[table].no_evidence(reason, any_judged)
        for table in np.flatnonzero(everyone).tolist():
            finding = tally.heads[table].no_evidence(_EVERYONE, any_judged)
            if finding.status == "fail":
                yield table, replace(finding, message=f"{finding.message} ({_IF_EXPECTED})")
            else:
                yield table, replace(finding, code="all_selected", status="pass")

    def figures(self) -> dict[str, Figures]:
        """Each line against its reference."""
        pairs, judged = self.pairing.against_reference(), self.pairing.judgeable[self.tally.table]
        compared = judged & (pairs.low != pairs.high)
        *limits, p, deviations = self.rule.estimates(pairs)
        if (overall := pairs.high == NO_LINE).any():
            # From the ratio to the rest to the ratio to the whole, which rises with it.
            weight = pairs.own_weight
            with np.errstate(divide="ignore", invalid="ignore"):
                limits = [np.where(overall, 1 / (weight + (1 - weight) / limit), limit) for limit in limits]
        intervals = zip((compared & ~np.isnan(limits[0])).tolist(), *map(plain, limits), strict=True)
        return {
            "ratio": np.where(judged, self.rule.ratio(pairs), np.nan),
            "interval": [(low, high) if shown else None for shown, low, high in intervals],
            "p_value": np.where(compared, p, np.nan),
            "standard_deviations": np.where(compared, deviations, np.nan),
        }

    def shortfalls(self) -> dict[str, Figures]:
        pairs = self.pairing.against_reference()
        compared = self.pairing.judgeable[self.tally.table] & (pairs.low != pairs.high)
        short = zip(plain(compared), plain(shortfall(*pairs.ratio_counts, self.rule.min_ratio)), strict=True)
        return {"shortfall": [people if shown else None for shown, people in short]}

    def tables(
        self,
        findings: Iterable[tuple[int, Finding]],
        known: Mapping[str, Figures],
        unknown: Mapping[str, Figures] | None = None,
        details: Sequence[dict[str, Any]] = (),
    ) -> list[Table]:
        """`known` has a figure for each line, and `unknown` one for each table's bucket."""
        tally = self.tally
        found: list[list[Finding]] = [[] for _ in tally.heads]
        for table, finding in findings:
            found[table].append(finding)
        groups = lines(
            tally,
            {**selection_figures(tally.selected, tally.total), **known},
            {**selection_figures(tally.unknown_selected, tally.unknown_total), **(unknown or {})},
        )
        return [
            head.table(
                groups[table],
                found[table],
                reference=self.references.label(tally, table),
                details=details[table] if details else {},
            )
            for table, head in enumerate(tally.heads)
        ]

    def compared(self) -> Compared:
        return Compared(self.tables(self.findings(), self.figures() | self.shortfalls()))

    def _why_unjudged(self, table: int) -> str:
        tally = self.tally
        if not tally.comparable[table]:
            return tally.why_incomparable(table)
        asked = self.references.asked[table]
        labels = tally.labels[tally.starts[table] : tally.starts[table + 1]]
        hint = did_you_mean(asked, [*labels, HIGHEST, OVERALL])
        return f"the reference {asked!r} is not among the groups{'.' + hint if hint else ''}"


def lowest_ratio(tables: Sequence[Table]) -> float | None:
    """A pair that leaves out the reference can be further apart than any that includes it."""
    ratios = [row["ratio"] for table in tables for row in table.groups]
    ratios += [found.ratio for table in tables for found in table.findings]
    return min((ratio for ratio in ratios if ratio is not None), default=None)
