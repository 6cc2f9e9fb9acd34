"""What the rule saw in each pair, as sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairness_checks.counting.cells import Ints
from fairness_checks.judging.lines import plain
from fairness_checks.judging.pairs import Pairing, Pairs
from fairness_checks.judging.references import LARGE_GROUP, NO_LINE, OVERALL, References
from fairness_checks.judging.rule import Rule
from fairness_checks.judging.tally import Tally
from fairness_checks.result import Finding, Status
from fairness_checks.stats.arrays import cross_difference
from fairness_checks.stats.power import detectable_ratio, rows_needed
from fairness_checks.wording import p_clause

# A group that is behind more groups than this is reported against those it is furthest behind.
MOST_PAIRS_PER_GROUP = 10
RATE_NAMES = {"tpr": "true positive rate", "fpr": "false positive rate", "ppv": "precision"}
INCONCLUSIVE = "inconclusive"

Located = Iterator[tuple[int, Finding]]


@dataclass(frozen=True)
class PairFindings:
    """`versus` is the line that each line is held against, where that is not its table's reference."""

    tally: Tally
    references: References
    pairing: Pairing
    rule: Rule
    versus: Ints | None = None

    def __iter__(self) -> Located:
        """Each finding with its table, failures first."""
        tally, rule = self.tally, self.rule
        against = self.against_reference()
        flagged = np.zeros(len(tally.table), dtype=bool)
        for pairs in [against] if rule.evidence == "none" else self.pairing.judged():
            failing = rule.failing(pairs)
            failing = failing.worst_of_each_group(rule.margin(failing), MOST_PAIRS_PER_GROUP)
            table = tally.table[failing.low]
            excused = self.references.named[table] & (self.references.line[table] == failing.low)
            excused &= not rule.either_way
            flagged[failing.low[~excused]] = True
            yield from self._failures(failing[~excused])
            if rule.evidence != "interval_above":
                verdict = ": the reference is the group that is behind"
                yield from self.describe(failing[excused], "above_reference", "warn", verdict)

        rest = against[~flagged[against.low]]
        margin = rule.margin(rest)
        yield from self._warnings(rest[margin < 0])
        yield from self.describe(rest[margin == 0], "on_the_line", "pass", ": exactly on the line")
        if rule.evidence == "significant":
            above = rest[(margin > 0) & (rule.ratio(rest) < 1)]
            verdict = f": a significant gap, but not {rule.limit}"
            yield from self.describe(above[rule.shown(above)], "significant_gap", "pass", verdict)

    def against_reference(self) -> Pairs:
        """Each other group with its reference; where either way counts, the lower of the two first."""
        pairs = self.pairing.against_reference()
        if self.versus is not None:
            pairs = self.pairing.pairs(pairs.low, self.versus)
        pairs = pairs[self.pairing.judgeable[self.tally.table] & (pairs.low != pairs.high)]
        if not self.rule.either_way:
            return pairs
        ahead = cross_difference(*pairs.counts) > 0
        return self.pairing.pairs(*np.where(ahead, (pairs.high, pairs.low), (pairs.low, pairs.high)))

    def describe(
        self, pairs: Pairs, code: str, status: Status, verdict: str, details: Sequence[dict[str, Any]] = ()
    ) -> Located:
        if not len(pairs.low):
            return
        tally, rule = self.tally, self.rule
        tables = plain(tally.table[pairs.low])
        others = [None if high == NO_LINE else tally.labels[high] for high in plain(pairs.high)]
        rates = [
            f"{other}'s {RATE_NAMES.get(tally.heads[table].metric or '', 'rate')}"
            if other
            else "the overall rate"
            for table, other in zip(tables, others, strict=True)
        ]
        standings, tallies = rule.standings(pairs, rates), rule.tallies(pairs)
        ratios = plain(rule.ratio(pairs))
        adjusted = [None] * len(tables) if rule.evidence == "none" else plain(rule.adjusted_p(pairs))
        for at, (table, low, p) in enumerate(zip(tables, plain(pairs.low), adjusted, strict=True)):
            evidence = "" if p is None else f", adjusted {p_clause(p)}"
            yield (
                table,
                Finding(
                    code=code,
                    status=status,
                    message=f"{tally.heads[table].title}: {tally.labels[low]} {standings[at]} "
                    f"({tallies[at]}{evidence}){verdict}",
                    group=tally.labels[low],
                    versus=others[at] or OVERALL,
                    ratio=ratios[at],
                    adjusted_p=p,
                    details=details[at] if details else {},
                ),
            )

    def _failures(self, pairs: Pairs) -> Located:
        if self.rule.evidence == "interval_above":
            verdict = f": not shown to be above {self.rule.min_ratio:g}"
            return self.describe(pairs, "not_shown_above", "fail", verdict)
        return self.describe(pairs, self.rule.failure_code, "fail", "")

    def _warnings(self, pairs: Pairs) -> Located:
        held_back = ~self.rule.survives_one_move(pairs)
        held_back[held_back] = self.rule.shown(pairs[held_back])
        for low, reason in (
            (pairs[~held_back], ""),
            (pairs[held_back], " (the gap is significant, but moving one selection would reverse it)"),
        ):
            details = self._power(low) if self.rule.estimates_power and len(low.low) else ()
            yield from self.describe(
                low, INCONCLUSIVE, "warn", f": low, but could be chance{reason}", details
            )

    def _power(self, pairs: Pairs) -> list[dict[str, Any]]:
        """What would settle each warning. The approximation needs a large group to compare with."""
        detectable = detectable_ratio(pairs.n, pairs.y, pairs.m, pairs.share)
        growth = np.maximum(rows_needed(*pairs.counts, pairs.share), 1 + 1 / pairs.n)
        figures = zip(
            plain(np.where(pairs.m >= LARGE_GROUP, detectable, np.nan)),
            plain(np.ceil(growth * pairs.n)),
            plain(np.ceil(growth * self.tally.known_total[self.tally.table[pairs.low]])),
            strict=True,
        )
        return [
            {
                "detectable_ratio": ratio,
                "group_rows_needed": group and int(group),
                "rows_needed": rows and int(rows),
            }
            for ratio, group, rows in figures
        ]
