"""`monitor`: a year's budget for false blocks, spent on each batch alone and on the running evidence."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairness_checks.checks.ratios import RatioCheck
from fairness_checks.counting.batch import Batch
from fairness_checks.gate.policy import Policy
from fairness_checks.history.evidence import Ledger, Pair, Rule, Walk, gains
from fairness_checks.history.past import Recall, Recalled, add_doubts, past_of
from fairness_checks.history.series import as_tally
from fairness_checks.judging.check import Check, Judgement
from fairness_checks.judging.compare import Verdicts
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.measures import RateRatio, oriented
from fairness_checks.judging.pairs import NO_LINE, OVERALL
from fairness_checks.judging.tables import add_observations
from fairness_checks.labels import label_key
from fairness_checks.result import Code, RunningEvidence, Status
from fairness_checks.stats.evidence import gain
from fairness_checks.wording import counted

# A change to a batch further back than this is not looked for.
_MOST_BATCHES = 365
# Runs further back than this may be deleted without a warning, as their evidence is carried on.
_BATCHES_TO_KEEP = 30
_NO_HISTORY = (
    "there is no folder of stored runs, so evidence cannot build. Pass `history=`, and store each run there"
)

Views = Sequence[Verdicts[RateRatio]]


def monitored(check: Check, judgement: Judgement, batch: Batch, policy: Policy) -> Judgement:
    """The judgement of a check that blocks on a test, held to its part of the year's budget."""
    assert policy.monitor
    monitor, part = policy.monitor, policy.monitor_part
    if not (monitor.rows == "new" and isinstance(check, RatioCheck)):
        return _for_one_batch(check, judgement, batch, part / monitor.runs_per_year)
    judgement = _for_one_batch(check, judgement, batch, part / 2 / monitor.runs_per_year)
    tolerated = monitor.tolerated or (1 + check.min_ratio) / 2
    rule = Rule(check.min_ratio, tolerated, part / 2, monitor.runs_per_year)
    return _Running(check, batch, rule).add_to(judgement, policy.name)


def _for_one_batch(check: Check, judgement: Judgement, batch: Batch, alpha: float) -> Judgement:
    """What no longer fails at this alpha only warns. What rests on no test fails either way."""
    if all(sheet.status != "fail" for sheet in judgement.sheets):
        return judgement
    strict = check.at_level(alpha).judge(batch)
    for sheet, stricter in zip(judgement.sheets, strict.sheets, strict=True):
        firm = {_identity(seen): seen for seen in stricter.observations if seen.status == "fail"}
        failing = {seen.group for seen in sheet.observations if seen.status == "fail"}
        kept = []
        for seen in sheet.observations:
            stands = seen.status != "fail" or firm.pop(_identity(seen), None) is not None
            kept.append(seen if stands else replace(seen, status="warn").with_details(monitored=True))
        # A group is reported against its furthest rivals, and the one that stands may be a nearer one.
        sheet.observations = kept + [seen for seen in firm.values() if seen.group in failing]
    return replace(judgement, without=strict.without)


def _identity(seen: Observation) -> tuple[object, ...]:
    return seen.code, seen.group, seen.versus, "batch_alone" in seen.details


class _Running:
    """One ratio check's running evidence. Each result stores it, so the next run need open only that one."""

    def __init__(self, check: RatioCheck, batch: Batch, rule: Rule) -> None:
        self._check, self._batch, self._rule = check, batch, rule
        settings = check.settings()
        measured = [settings[key] for key in ("reference", "by", "within")], rule.tolerated, rule.targets
        text = json.dumps([check.attributes(batch.definitions), measured])
        self._key = hashlib.sha256(text.encode()).hexdigest()[:16]

    def add_to(self, judgement: Judgement, name: str) -> Judgement:
        assert judgement.views
        assert self._batch.occasion
        views, past, occasion = judgement.views(), past_of(self._batch, name), self._batch.occasion
        walk, doubts, notes, looked_at = Walk(self._rule), [_NO_HISTORY], [], []
        if past:
            recall = Recall(past, self._check, self._batch, views[0].tally, for_evidence=True)
            walk, doubts = self._catch_up(recall)
            looked_at = [batch.latest for batch in past.earlier[:_MOST_BATCHES]]
            notes = [past.fresh_start or _evidence_note(len(walk.trail), len(past.earlier))]
        now = gains(views, self._rule)
        walk.step(now, f"{past.date if past else occasion.as_of or occasion.now:%Y-%m-%d}")
        add_observations(judgement.sheets, _observations(walk, now, views))
        add_doubts(judgement.sheets, doubts)
        evidence = RunningEvidence(
            key=self._key,
            alpha=self._rule.alpha,
            runs_per_year=self._rule.runs_per_year,
            alarm=walk.alarm,
            trail=walk.trail,
            tables=walk.ledger.stored(),
            # Strata are not stored, so what they added could not be worked out again.
            gains=now.stored() if self._check.within else (),
            looked_at=looked_at,
        )
        return replace(judgement, evidence=evidence, notes=list(dict.fromkeys([*judgement.notes, *notes])))

    def _catch_up(self, recall: Recall) -> tuple[Walk, list[str]]:
        """From the latest run that saw the batches before it as they are now, through those after it."""
        earlier = recall.past.earlier[:_MOST_BATCHES]
        walk, later, expected = Walk(self._rule), [], None
        for recalled in recall.batches(earlier):
            stored = self._stored(recalled)
            if stored and expected is None:
                expected = stored.looked_at[:_BATCHES_TO_KEEP]
            before = {batch.latest for batch in earlier[earlier.index(recalled.batch) + 1 :]}
            same_rule = stored and (stored.alpha, stored.runs_per_year) == (
                self._rule.alpha,
                self._rule.runs_per_year,
            )
            if stored and same_rule and before <= set(stored.looked_at):
                walk = Walk.restore(self._rule, stored.tables, stored.alarm, stored.trail)
                break
            later.append((self._gains(recalled, stored), f"{recalled.batch.date:%Y-%m-%d}"))
        for gained, date in reversed(later):
            walk.step(gained, date)
        since = earlier[_BATCHES_TO_KEEP - 1].date if len(earlier) >= _BATCHES_TO_KEEP else None
        return walk, recall.doubts(since, (expected or [])[: _BATCHES_TO_KEEP - 1])

    def _stored(self, recalled: Recalled) -> RunningEvidence | None:
        kept = (check.evidence for check in recalled.stored)
        return next((evidence for evidence in kept if evidence and evidence.key == self._key), None)

    def _gains(self, recalled: Recalled, stored: RunningEvidence | None) -> Ledger:
        if self._check.within:
            return Ledger.restore(stored.gains if stored else ())
        attributes = self._check.attributes(self._batch.definitions)
        tally = as_tally(recalled.stored[0], attributes, recalled.counts)
        return gains(self._check.plain_views(tally), self._rule)


def _evidence_note(walked: int, stored: int) -> str:
    if walked:
        return f"The running evidence carries on from {counted(stored, 'earlier batch', 'earlier batches')}."
    if stored:
        return "The running evidence starts with this batch, as earlier runs counted something else."
    return "The running evidence starts with this batch, as no earlier one is stored."


def _observations(walk: Walk, now: Ledger, views: Views) -> Iterator[Observation]:
    for pair in walk.flagged(now.heads):
        table, low, high = pair
        groups, limit = walk.ledger.groups[table], walk.limits[table]
        status: Status = "fail" if walk.blocks(pair) else "warn"
        seen = Observation(
            now.heads[table], Code.RUNNING_EVIDENCE, status, groups[low], groups.get(high, OVERALL)
        )
        seen = seen.with_details(evidence=walk.evidence(pair), limit=limit)
        if status == "fail":
            seen = seen.with_details(since=walk.since, holds_alarm=pair == walk.holder)
        yield _with_this_batch(seen, pair, walk, views)


def _with_this_batch(seen: Observation, pair: Pair, walk: Walk, views: Views) -> Observation:
    """The pair's own figures, if both groups are in this batch, and how many fair batches like it would clear it."""
    verdicts = next(view for view in views if seen.head in view.tally.heads)
    tally = verdicts.tally
    span = tally.spans()[tally.heads.index(seen.head)]
    lines = {label_key(label): span.start + at for at, label in enumerate(tally.labels[span])} | {"": NO_LINE}
    if not {*pair[1:]} <= lines.keys() or tally.sizes[tally.heads.index(seen.head)] < 2:
        return seen
    pairs = verdicts.pairing.pairs(np.array([lines[pair[1]]]), np.array([lines[pair[2]]]))
    [own] = verdicts.observe(pairs, seen.code, seen.status)
    x, n, y, m = oriented(pairs.counts, tally.adverse)
    rate, limit = (x + y) / (n + m), seen.details["limit"]
    falls = -gain(rate * n, n, rate * m, m, walk.rule.tolerated, walk.rule.targets)
    to_fall = np.minimum(walk.ledger.sums[pair], limit) - limit / 2
    batches = max(math.ceil(max(to_fall / falls)), 1) if falls.min() > 0 else None
    return replace(seen, ratio=own.ratio, facts=own.facts | {"batches": batches})
