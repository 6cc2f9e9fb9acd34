"""The comparison of rates among people in the same stratum."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from fairness_checks.judging.comparison import Comparison
from fairness_checks.judging.lines import Figures
from fairness_checks.judging.pair_findings import Located
from fairness_checks.judging.references import highest
from fairness_checks.judging.rule import Rule
from fairness_checks.judging.strata import Strata
from fairness_checks.judging.stratified_rule import StratifiedRule


class Stratified(Comparison):
    """`shown` are the pairs whose ratios the tables show."""

    rule: StratifiedRule

    def __init__(self, strata: Strata, reference: str | Mapping[str, str], rule: Rule, part: float) -> None:
        super().__init__(strata.tally, reference, StratifiedRule(**asdict(rule), strata=strata), part)
        self.strata = strata
        comparable = np.zeros(len(self.tally.table), dtype=bool)
        for pairs in self.pairing.judged():
            comparable[pairs.low[self.rule.comparable(pairs) & (pairs.x + pairs.y > 0)]] = True
        self.set_aside(
            self.pairing.judgeable & (self.tally.by_table(comparable) == 0),
            f"no stratum of {', '.join(strata.columns)} holds two of the groups and both outcomes",
        )
        self.shown = self.pair_findings.against_reference()
        self._judge_against_the_highest()

    def _judge_against_the_highest(self) -> None:
        """Ratios are shown against the pooled leader, but another group may lead among comparable people."""
        references, table = self.references, self.tally.table
        pairs = self.pairing.against_reference()
        ratios = np.where(self.pairing.judgeable[table], self.rule.ratio(pairs), np.nan)
        unbounded = np.isnan(ratios) & self.rule.comparable(pairs) & (self.strata.sums(pairs).group > 0)
        # Rounded, so that a tie goes to the larger group and not to the float's last digit.
        rates = np.where(unbounded, np.inf, np.nan_to_num(ratios, nan=-1).round(12))
        leader = highest(self.tally, rates=rates)
        free = ~(references.named | references.overall)[table]
        to_leader = self.pairing.pairs(pairs.low, np.where(free, leader[table], pairs.high))
        lower = self.rule.ratio(to_leader) < np.nan_to_num(ratios, nan=np.inf)
        self.pair_findings = replace(self.pair_findings, versus=np.where(lower, to_leader.high, pairs.high))


class Together(Stratified):
    """A check's segments as strata, for a gap that each of them is too small to show."""

    def findings(self) -> Located:
        """The segments' own tables say the rest, but only these can tell that a whole attribute has no evidence."""
        uniform = ~self.tally.comparable | (self.tally.known_selected == self.tally.known_total)
        for table, finding in self.absent_evidence():
            if finding.status == "fail" and uniform[table]:
                yield table, finding
        yield from self.pair_findings

    def shortfalls(self) -> dict[str, Figures]:
        return {"shortfall": [None] * len(self.tally.table)}
