"""Running evidence: for each pair of groups, what the batches so far say of a lasting gap, and the alarm on it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fairness_checks.judging.compare import Verdicts
from fairness_checks.judging.measures import RateRatio
from fairness_checks.judging.tally import Head, TableKey
from fairness_checks.labels import label_key
from fairness_checks.result import Alarm, PairEvidence, TableEvidence
from fairness_checks.stats.evidence import limit

# A table, and the label keys of the low and the high group. The high one is empty where it is all the others.
Pair = tuple[TableKey, str, str]
# One for each of the two targets.
Sums = tuple[float, float]

_NOTHING: Sums = (0.0, 0.0)
_TRAIL = 60


@dataclass(frozen=True)
class Rule:
    """Evidence builds for the `targets` against `tolerated`. It may raise a false alarm in `alpha` of years."""

    min_ratio: float
    tolerated: float
    alpha: float
    runs_per_year: int

    @property
    def targets(self) -> Sums:
        """As far below `min_ratio` as `tolerated` is above it, for a slight gap; and half of it, for a severe one."""
        severe = self.min_ratio / 2
        return max(2 * self.min_ratio - self.tolerated, severe / 2), severe


@dataclass
class Ledger:
    """Sums by pair, with the groups that each table has had: one batch's gains, or the evidence so far."""

    heads: dict[TableKey, Head] = field(default_factory=dict)
    groups: dict[TableKey, dict[str, str]] = field(default_factory=dict)
    sums: dict[Pair, Sums] = field(default_factory=dict)

    def add_groups(self, head: Head, labels: Iterable[str]) -> None:
        self.heads[head.key] = head
        self.groups.setdefault(head.key, {}).update((label_key(label), label) for label in labels)

    def stored(self) -> list[TableEvidence]:
        pairs: dict[TableKey, list[PairEvidence]] = {table: [] for table in self.heads}
        for (table, low, high), sums in self.sums.items():
            pairs[table].append((self.groups[table][low], self.groups[table].get(high, ""), *sums))
        return [
            TableEvidence(
                attribute=head.attribute,
                stage=head.stage,
                segment=dict(head.segment) or None,
                groups=list(self.groups[table].values()),
                pairs=pairs[table],
            )
            for table, head in self.heads.items()
        ]

    @staticmethod
    def restore(tables: Iterable[TableEvidence]) -> Ledger:
        ledger = Ledger()
        for table in tables:
            head = _head(table)
            ledger.add_groups(head, table.groups)
            for low, high, slight, severe in table.pairs:
                ledger.sums[head.key, label_key(low), label_key(high)] = slight, severe
        return ledger


def _head(stored: TableEvidence | Alarm) -> Head:
    return Head(stored.attribute, stored.stage, tuple((stored.segment or {}).items()))


def gains(views: Sequence[Verdicts[RateRatio]], rule: Rule) -> Ledger:
    """What one batch adds to each pair that could fail."""
    ledger = Ledger()
    for verdicts in views:
        tally, measure = verdicts.tally, verdicts.measure
        for head, span in zip(tally.heads, tally.spans(), strict=True):
            ledger.add_groups(head, tally.labels[span])
        tables, known = (
            [head.key for head in tally.heads],
            {label: label_key(label) for label in tally.labels},
        )
        # NO_LINE is -1, which picks the last.
        keys = [*map(known.get, tally.labels), ""]
        for counted in verdicts.pairing.every_pair(measure.pairs_at_once):
            pairs = counted[~verdicts.excused(counted)]
            slight, severe = (measure.gain(pairs, rule.tolerated, target).tolist() for target in rule.targets)
            places = zip(
                tally.table[pairs.low].tolist(), pairs.low.tolist(), pairs.high.tolist(), strict=True
            )
            named = ((tables[table], keys[low] or "", keys[high] or "") for table, low, high in places)
            ledger.sums.update(zip(named, zip(slight, severe, strict=True), strict=True))
    return ledger


@dataclass
class Walk:
    """The evidence after some batches. The `holder` of the alarm, if it is on, has had it `since` a date."""

    rule: Rule
    ledger: Ledger = field(default_factory=Ledger)
    holder: Pair | None = None
    since: str | None = None
    # For the latest batches: the date, and the leading pair's evidence and limit.
    trail: list[tuple[str, float, float]] = field(default_factory=list)
    limits: dict[TableKey, float] = field(default_factory=dict)

    def step(self, batch: Ledger, date: str) -> None:
        for table, head in batch.heads.items():
            self.ledger.add_groups(head, batch.groups[table].values())
        sizes = {table: len(groups) for table, groups in self.ledger.groups.items() if len(groups) >= 2}
        self.limits = {
            table: limit(self.rule.alpha, self.rule.runs_per_year, len(sizes), size)
            for table, size in sizes.items()
        }
        clears = self.holder and max(self._moved(self.holder, batch, 1)) <= self.limits[self.holder[0]] / 2
        moved = {
            # When the alarm clears, the pairs that only echoed its gap must not raise it again.
            pair: self._moved(pair, batch, 1 / 2 if clears and pair != self.holder else 1)
            for pair in self.ledger.sums | batch.sums
        }
        self.ledger.sums = {pair: sums for pair, sums in moved.items() if any(sums)}
        if clears:
            self.holder = self.since = None
        leader = max(self._among(batch.heads), key=self.excess, default=None)
        if leader and self.excess(leader) >= 0:
            self.holder, self.since = leader, self.since or date
        shown = self.holder or leader
        evidence = self.evidence(shown) if shown else 0.0
        its_limit = self.limits[shown[0]] if shown else max(self.limits.values(), default=1.0)
        self.trail = [*self.trail, (date, evidence, its_limit)][-_TRAIL:]

    def evidence(self, pair: Pair) -> float:
        return max(self.ledger.sums.get(pair, _NOTHING))

    def excess(self, pair: Pair) -> float:
        """How far the pair's evidence is above its limit."""
        return self.evidence(pair) - self.limits[pair[0]]

    def flagged(self, tables: Mapping[TableKey, Head]) -> list[Pair]:
        """Each group's leading pair in these tables, if it holds the alarm or would be rare in any one batch."""
        leading: dict[tuple[TableKey, str], Pair] = {}
        for pair in sorted(self._among(tables), key=lambda pair: (pair != self.holder, -self.excess(pair))):
            if pair == self.holder or self.excess(pair) >= -math.log(self.rule.runs_per_year):
                leading.setdefault(pair[:2], pair)
        return list(leading.values())

    def blocks(self, pair: Pair) -> bool:
        return pair == self.holder or self.excess(pair) >= 0

    @property
    def alarm(self) -> Alarm | None:
        if not (self.holder and self.since):
            return None
        table, low, high = self.holder
        head, groups = self.ledger.heads[table], self.ledger.groups[table]
        return Alarm(
            attribute=head.attribute,
            stage=head.stage,
            segment=dict(head.segment) or None,
            group=groups[low],
            versus=groups.get(high, ""),
            since=self.since,
        )

    @staticmethod
    def restore(
        rule: Rule,
        tables: Iterable[TableEvidence],
        alarm: Alarm | None,
        trail: Iterable[tuple[str, float, float]],
    ) -> Walk:
        walk = Walk(rule, Ledger.restore(tables), trail=list(trail))
        if alarm:
            walk.holder, walk.since = (
                (_head(alarm).key, label_key(alarm.group), label_key(alarm.versus)),
                alarm.since,
            )
        return walk

    def _among(self, tables: Mapping[TableKey, Head]) -> Iterator[Pair]:
        """A segment that is not in this batch keeps its evidence for the next that it is in."""
        return (pair for pair in self.ledger.sums if pair[0] in tables)

    def _moved(self, pair: Pair, batch: Ledger, part: float) -> Sums:
        """What is carried over is capped, so that a long gap does not take as long to clear."""
        cap = self.limits[pair[0]] * part
        (slight, severe), gained = self.ledger.sums.get(pair, _NOTHING), batch.sums.get(pair, _NOTHING)
        return max(0.0, min(slight, cap) + gained[0]), max(0.0, min(severe, cap) + gained[1])
