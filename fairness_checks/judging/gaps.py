"""The verdict on differences between groups: every pair, flagged when both material and significant."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.bucket import Buckets
from fairness_checks.judging.layout import Layout
from fairness_checks.judging.lines import Figures, plain
from fairness_checks.judging.pairs import Pairing, Pairs
from fairness_checks.judging.references import NO_LINE, References
from fairness_checks.judging.tally import Tally
from fairness_checks.result import Finding, Status, Table
from fairness_checks.wording import p_clause

# Sums differ in their last digits between engines, which must not decide a gap that is exactly on the line.
_ROUNDING = 1e-9
_PAIRS_AT_ONCE = 10_000


class Estimate(NamedTuple):
    """The first group less the second, its 95% margin, and the one-sided p. NaN where there is no test."""

    gap: Floats
    margin: Floats
    p: Floats


class Evidence(NamedTuple):
    """By pair and part of the data, the whole first: the gap, and p over the part's fraction of alpha."""

    gap: Floats
    p: Floats


def large_buckets(tally: Tally) -> list[tuple[int, Finding]]:
    """A warning for each table that is mostly unknown."""
    return [(table, found) for table, found in Buckets(tally).findings("warn") if found.code == "too_large"]


class Gaps(ABC):
    """`alpha` is the check's own, of which these tables get one of `parts` equal parts."""

    # The status of a gap that is wide but could be chance.
    inconclusive: ClassVar[Status] = "warn"

    def __init__(self, layout: Layout, limit: float, alpha: float, parts: int = 1) -> None:
        self.layout, self.tally = layout, layout.tally
        self.limit, self.alpha, self.parts = limit, alpha, parts
        self.widest: float | None = None
        tally = self.tally
        by_size = np.append(np.lexsort((-tally.total, tally.table)), NO_LINE)
        self.reference: Ints = np.where(tally.sizes > 0, by_size[tally.starts[:-1]], NO_LINE)

    @abstractmethod
    def estimate(self, first: Ints, second: Ints) -> Estimate: ...

    @abstractmethod
    def describe(self, low: int, high: int, gap: float, part: int) -> str:
        """How far the low line is below the high one, in words."""

    @abstractmethod
    def why_untested(self, table: int) -> str: ...

    def evidence(self, low: Ints, high: Ints) -> Evidence:
        gap, _, p = self.estimate(low, high)
        return Evidence(gap[:, None], p[:, None])

    def tables(
        self, figures: Mapping[str, Figures], known: Mapping[str, Figures] | None = None
    ) -> list[Table]:
        """The judged tables, with each group's difference from the table's largest."""
        tally, reference = self.tally, self.reference
        neither = np.zeros(len(reference), dtype=bool)
        references = References(reference, neither, neither, [])
        findings: list[list[Finding]] = [[] for _ in tally.heads]
        tested = np.zeros(len(tally.table), dtype=bool)
        worst: dict[int, tuple[tuple[bool, float], Finding]] = {}
        for pairs in _chunks(Pairing(tally, references, self.alpha / self.parts).judged()):
            evidence = self.evidence(pairs.low, pairs.high)
            tested[pairs.low[~np.isnan(evidence.p[:, 0])]] = True
            for line, rank, finding in self._worst_of_each_group(pairs, evidence):
                if line not in worst or rank < worst[line][0]:
                    worst[line] = rank, finding
        for line, (_, finding) in sorted(worst.items(), key=lambda entry: (entry[1][0][0], entry[0])):
            findings[tally.table[line]].append(finding)
        for table, finding in (*self._untested(tested), *large_buckets(tally)):
            findings[table].append(finding)
        groups = self.layout.lines(
            figures, {**(known or {}), **self._against(reference[tally.table], tested)}
        )
        return [
            head.table(groups[at], findings[at], reference=references.label(tally, at))
            for at, head in enumerate(tally.heads)
        ]

    def _worst_of_each_group(
        self, pairs: Pairs, evidence: Evidence
    ) -> Iterator[tuple[int, tuple[bool, float], Finding]]:
        tally = self.tally
        material = evidence.gap < -self.limit - _ROUNDING
        # A part speaks for the pair only where it fails and the whole does not.
        part = _firmest(material & (evidence.p < pairs.share[:, None]), evidence.p)
        chosen = np.arange(len(part)), part
        gap, p = evidence.gap[chosen], evidence.p[chosen]
        if (measured := np.isfinite(gap) & ~np.isnan(p)).any():
            self.widest = max(self.widest or 0.0, float(np.abs(gap[measured]).max()))
        chance = ~(p < pairs.share)
        wide = np.flatnonzero(material[chosen] & ~np.isnan(p))
        wide = wide[np.lexsort((gap[wide].round(9), chance[wide], pairs.low[wide]))]
        for at in wide[np.unique(pairs.low[wide], return_index=True)[1]].tolist():
            low, high, size = int(pairs.low[at]), int(pairs.high[at]), float(gap[at])
            adjusted_p = min(float(p[at] * self.alpha / pairs.share[at]), 1.0)
            status = self.inconclusive if chance[at] else "fail"
            finding = Finding(
                code="inconclusive" if chance[at] else "gap",
                status=status,
                message=f"{tally.heads[tally.table[low]].title}: {self.describe(low, high, size, int(part[at]))}"
                f" (adjusted {p_clause(adjusted_p)}){': wide, but could be chance' if chance[at] else ''}",
                group=tally.labels[low],
                versus=tally.labels[high],
                adjusted_p=adjusted_p,
                details={"difference": size if np.isfinite(size) else None},
            )
            yield low, (bool(chance[at]), round(size, 9)), finding

    def _untested(self, tested: Mask) -> Iterator[tuple[int, Finding]]:
        tally = self.tally
        judged = tally.by_table(tested) > 0
        for table in np.flatnonzero(~judged).tolist():
            reason = tally.why_incomparable(table) if tally.sizes[table] < 2 else self.why_untested(table)
            yield table, tally.heads[table].no_evidence(reason, bool(judged.any()))
        for line in np.flatnonzero(~tested & judged[tally.table]).tolist():
            table, group = int(tally.table[line]), tally.labels[line]
            message = f"{tally.heads[table].title}: {group} has no rows, or only one, that can be compared"
            yield table, Finding(code="not_compared", status="warn", message=message, group=group)

    def _against(self, reference: Ints, tested: Mask) -> dict[str, Figures]:
        lines = np.arange(len(reference))
        gap, margin, p = np.full((3, len(lines)), np.nan)
        compared = lines[tested & (lines != reference)]
        for start in range(0, len(compared), _PAIRS_AT_ONCE):
            some = compared[start : start + _PAIRS_AT_ONCE]
            gap[some], margin[some], p[some] = self.estimate(some, reference[some])
        gap[tested & (lines == reference)] = 0.0
        limits = zip(plain(gap - margin), plain(gap + margin), strict=True)
        return {
            "difference": gap,
            "interval": [None if low is None else (low, high) for low, high in limits],
            "p_value": np.minimum(2 * p, 1),
        }


def _chunks(batches: Iterator[Pairs]) -> Iterator[Pairs]:
    for pairs in batches:
        for start in range(0, len(pairs.low), _PAIRS_AT_ONCE):
            yield pairs[np.arange(start, min(start + _PAIRS_AT_ONCE, len(pairs.low)))]


def _firmest(failing: Mask, p: Floats) -> Ints:
    return np.where(failing[:, 0], 0, np.where(failing, p, np.inf).argmin(axis=1))
