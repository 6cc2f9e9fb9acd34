"""The one verdict rule: a tally and a measure in, a verdict on each pair of groups out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from fairness_checks.counting.cells import Floats, Mask
from fairness_checks.errors import did_you_mean
from fairness_checks.judging.findings import Observation, no_evidence
from fairness_checks.judging.measures import LOPSIDED, Estimate, Measure, Survey
from fairness_checks.judging.pairs import HIGHEST, NO_LINE, OVERALL, Pairing, Pairs, Reference, pair_up
from fairness_checks.judging.tables import indexes, plain, records
from fairness_checks.judging.tally import Tally
from fairness_checks.result import Code, Status
from fairness_checks.stats.arrays import cross_difference
from fairness_checks.stats.score import normal_cdf

Evidence = Literal["significant", "none", "interval_below", "interval_above"]
Adjust = Literal["bonferroni", "none"]
M = TypeVar("M", bound=Measure)
M_co = TypeVar("M_co", bound=Measure, covariant=True)

WARN_ALPHA = 0.3

_EVERYONE = "everyone in a known group was selected"
_NOBODY_HARMED = "nobody in a known group had the adverse result"
_IF_EXPECTED = "if that is expected, give the check `allow_all_selected: true`"


@dataclass(frozen=True)
class Standard:
    """What it takes to fail. `alpha` is the whole check's, of which one comparison may spend a `part`."""

    alpha: float
    reference: Reference
    evidence: Evidence = "significant"
    allow_all_selected: bool = True
    part: float = 1
    warn_alpha: float = WARN_ALPHA
    adjust: Adjust = "bonferroni"

    def spending(self, fraction: float) -> Standard:
        return replace(self, part=self.part * fraction)


def _under(p: Floats, level: Floats | float) -> Mask:
    """A tiny table's p can be exactly on the level, as 0/2 against 13/14 is on 1/40. Rounding must not tip it."""
    return p < level * (1 - 1e-9)


def warns(adjusted_p: Floats, warn_alpha: float) -> Mask:
    """Whether something that could be chance is unlikely enough to warn of. At 1, everything is."""
    return _under(adjusted_p, warn_alpha) | (warn_alpha == 1)


class Ruling(NamedTuple):
    """Pairs with one verdict. A `fragile` gap is significant, but one person's move would reverse it."""

    code: Code
    status: Status
    pairs: Pairs
    fragile: bool = False


def compare(tally: Tally, measure: M, standard: Standard) -> Verdicts[M]:
    """Judge every pair of groups that counts, with the standard's alpha shared out among them."""
    pairing = pair_up(tally, standard.reference, standard.alpha * standard.part)
    if standard.adjust == "none":
        pairing = pairing.unshared(standard.alpha)
    survey = measure.survey(pairing)
    judged = pairing.judged.copy()
    judged[list(survey.unjudged)] = False
    return Verdicts(tally, measure, standard, replace(pairing, judged=judged), survey)


@dataclass(frozen=True)
class Verdicts(Generic[M_co]):
    """The outcome of `compare`. Each part is worked out when it is first asked for."""

    tally: Tally
    measure: M_co
    standard: Standard
    pairing: Pairing
    survey: Survey

    # The rule

    def failures(self) -> Iterator[Pairs]:
        """Every pair that the rule fails, a bounded number at a time."""
        measure, evidence = self.measure, self.standard.evidence
        if evidence == "none":
            yield self.rival_pairs[measure.margin(self.rival_pairs) < 0]
            return
        for pairs in self._counted_pairs():
            if evidence == "interval_above":
                yield pairs[~self._significant(pairs)]
            else:
                past = pairs[measure.margin(pairs) < 0]
                firm = past[measure.robust(past)]
                yield firm[self._significant(firm)]

    def excused(self, pairs: Pairs) -> Mask:
        """A named reference that is behind another group only warns."""
        references, table = self.pairing.references, self.tally.table[pairs.low]
        is_named_reference: Mask = references.named[table] & (references.line[table] == pairs.low)
        return is_named_reference & (not self.measure.either_way)

    def adjusted_p(self, pairs: Pairs) -> Floats:
        """p over the pair's fraction of alpha, so that it reads against `alpha` itself."""
        if self.standard.evidence == "none":
            return np.full(len(pairs), np.nan)
        return np.minimum(self._p(pairs) * self.standard.alpha / pairs.share, 1.0)

    def _counted_pairs(self) -> Iterator[Pairs]:
        if self.standard.adjust == "none":
            # Within strata, another group may lead. It is tested beside the reference, not in its place.
            shown = self.pairing.against()
            displaced = self.survey.rivals is not None and self.survey.rivals[shown.low] != shown.high
            yield Pairs.join([self.rival_pairs, shown[np.flatnonzero(displaced)]])
        else:
            yield from self.pairing.every_pair(self.measure.pairs_at_once)

    def _doubtful(self, past: Pairs) -> Pairs:
        """Of pairs that are past the limit and do not fail, each group's firmest if it is firm enough to warn."""
        standard = self.standard
        if standard.evidence == "none":
            return past[:0]
        if not self._by_interval and standard.warn_alpha < 1:
            lenient = replace(past, share=past.share * standard.warn_alpha / standard.alpha)
            past = past[self.measure.could_be_significant(lenient)]
        past = past[np.argsort(self.measure.margin(past), kind="stable")]
        p = self.adjusted_p(past)
        firm = warns(p, standard.warn_alpha)
        return past[firm].worst_of_each_group(p[firm], 1)

    def _lopsided(self, within_limit: Pairs) -> Pairs:
        """Each group's widest real gap in the other result, which a ratio of high rates cannot show."""
        measure = self.measure
        pairs = within_limit[measure.robust(within_limit)]
        pairs = pairs[measure.other_ratio(pairs) <= LOPSIDED]
        pairs = pairs[self._against_no_gap._significant(pairs)]
        return pairs.worst_of_each_group(measure.other_ratio(pairs), 1)

    @property
    def _against_no_gap(self) -> Verdicts[M_co]:
        return replace(self, standard=replace(self.standard, evidence="significant"))

    def _significant(self, pairs: Pairs) -> Mask:
        """Whether p is below the pair's share of alpha."""
        if self._by_interval:
            return _under(self._p(pairs), pairs.share)
        significant = self.measure.could_be_significant(pairs)
        candidates = pairs[significant]
        significant[significant] = _under(self._p(candidates), candidates.share)
        return significant

    def _p(self, pairs: Pairs) -> Floats:
        if not self._by_interval:
            return self.measure.p(pairs)
        z = self.measure.z_at_limit(pairs)
        return normal_cdf(z if self.standard.evidence == "interval_below" else -z)

    @property
    def _by_interval(self) -> bool:
        return self.standard.evidence in ("interval_below", "interval_above")

    # The verdicts

    @cached_property
    def rival_pairs(self) -> Pairs:
        """Each group with its rival. Where either way counts, the lower of the two comes first."""
        pairs = self.pairing.against(self.survey.rivals)
        if not self.measure.either_way:
            return pairs
        return self.pairing.turned(pairs, cross_difference(*pairs.counts) > 0)

    @cached_property
    def failing(self) -> Pairs:
        """Each group's worst failures, the worst first."""
        return self._worst_failures[~self.excused(self._worst_failures)]

    @cached_property
    def _worst_failures(self) -> Pairs:
        margin, most = self.measure.margin, self.measure.most_reported
        return Pairs.join([pairs.worst_of_each_group(margin(pairs), most) for pairs in self.failures()])

    def _warnings(self) -> tuple[Pairs, Pairs]:
        """For each group that fails nowhere, at most one pair: a doubtful one, or else a lopsided one."""
        doubtful, lopsided = [], []
        for counted in self._counted_pairs():
            pairs = counted[~np.isin(counted.low, self._worst_failures.low)]
            margin = self.measure.margin(pairs)
            doubtful.append(self._doubtful(pairs[margin < 0]))
            quiet = (margin >= 0) & ~np.isin(pairs.low, doubtful[-1].low)
            lopsided.append(self._lopsided(pairs[quiet & self.measure.has_other_result]))
        return Pairs.join(doubtful), Pairs.join(lopsided)

    def rulings(self) -> Iterator[Ruling]:
        """The failures, the warnings, and then notes on the other groups against their rivals."""
        measure, evidence = self.measure, self.standard.evidence
        if evidence == "interval_above":
            yield Ruling(Code.NOT_SHOWN_ABOVE, "fail", self.failing)
        else:
            yield Ruling(measure.failure, "fail", self.failing)
            yield Ruling(
                Code.ABOVE_REFERENCE, "warn", self._worst_failures[self.excused(self._worst_failures)]
            )

        doubtful, lopsided = self._warnings()
        fragile = self._significant(doubtful)
        yield Ruling(Code.INCONCLUSIVE, "warn", doubtful[~fragile])
        yield Ruling(Code.INCONCLUSIVE, "warn", doubtful[fragile], fragile=True)
        yield Ruling(Code.ADVERSE_GAP, "warn", lopsided)

        rest = self.rival_pairs[~np.isin(self.rival_pairs.low, np.append(self.failing.low, doubtful.low))]
        margin = measure.margin(rest)
        yield Ruling(Code.INCONCLUSIVE, "pass", rest[margin < 0])
        yield Ruling(Code.ON_THE_LINE, "pass", rest[margin == 0])
        if evidence == "significant":
            behind = rest[(margin > 0) & (measure.ratio(rest) < 1) & ~np.isin(rest.low, lopsided.low)]
            yield Ruling(Code.SIGNIFICANT_GAP, "pass", behind[self._significant(behind)])

    def estimates(self) -> Estimate:
        """Each known line against its reference. NaN where it was not tested; the reference has only a value."""
        pairs = self.pairing.against_reference()[self.tested]
        figures = np.full((len(Estimate._fields), self.tally.known), np.nan)
        for start in range(0, len(pairs), self.measure.pairs_at_once):
            some = pairs[start : start + self.measure.pairs_at_once]
            figures[:, some.low] = self.measure.estimate(some)
        figures[1:, pairs.low[pairs.low == pairs.high]] = np.nan
        return Estimate(*figures)

    def adjusted_p_by_line(self, ahead: Mask) -> Floats:
        """Each known line against its reference. One that is `ahead` has the p of the reference against it."""
        pairs = self.pairing.against_reference()
        lines = np.flatnonzero(self.tested & (pairs.low != pairs.high) & ~(ahead & (pairs.high == NO_LINE)))
        pairs = self.pairing.turned(pairs[lines], ahead[lines])
        p = np.full(self.tally.known, np.nan)
        for start in range(0, len(pairs), self.measure.pairs_at_once):
            some = slice(start, start + self.measure.pairs_at_once)
            p[lines[some]] = self.adjusted_p(pairs[some])
        return p

    @property
    def tested(self) -> Mask:
        """The known lines that were compared with some other."""
        in_judged_table = self.pairing.judged[self.tally.table]
        return in_judged_table if self.survey.tested is None else in_judged_table & self.survey.tested

    @property
    def references(self) -> list[str | None]:
        return self.pairing.references.labels(self.tally)

    # The verdicts as findings

    def observations(self) -> Iterator[Observation]:
        yield from self.absent_evidence()
        yield from self.pair_observations()

    def pair_observations(self) -> Iterator[Observation]:
        for code, status, pairs, fragile in self.rulings():
            verdicts = self._against_no_gap if code == Code.ADVERSE_GAP else self
            seen = verdicts.observe(pairs, code, status)
            yield from (each.with_facts(fragile=True) for each in seen) if fragile else seen

    def observe(self, pairs: Pairs, code: Code, status: Status) -> list[Observation]:
        """One for each pair."""
        if not pairs:
            return []
        heads, labels, measure = self.tally.heads, [*self.tally.labels, OVERALL], self.measure
        details: list[dict[str, Any]] = records(measure.details(pairs, code, self.tally))
        columns = zip(
            self.tally.table[pairs.low].tolist(),
            pairs.low.tolist(),
            pairs.high.tolist(),
            plain(measure.ratio(pairs)),
            plain(self.adjusted_p(pairs)),
            details or [{} for _ in range(len(pairs))],
            records(measure.facts(pairs)),
            strict=True,
        )
        # NO_LINE is -1, which picks the last of the labels.
        return [
            Observation(
                heads[table], code, status, labels[low], labels[high], ratio, p, stored, facts, measure.topic
            )
            for table, low, high, ratio, p, stored, facts in columns
        ]

    def absent_evidence(self) -> Iterator[Observation]:
        """Tables that could not be judged, and tables in which everyone was selected."""
        tally, judged = self.tally, self.pairing.judged
        everyone = (
            judged & (tally.known_selected == tally.known_total) & (not self.standard.allow_all_selected)
        )
        any_judged = bool((judged & ~everyone).any())
        for table in indexes(~judged):
            if reason := self._why_unjudged(table):
                yield no_evidence(tally.heads[table], reason, others_judged=any_judged)
        alike = _NOBODY_HARMED if tally.adverse else _EVERYONE
        for table in indexes(everyone):
            seen = no_evidence(tally.heads[table], alike, others_judged=any_judged)
            if seen.status == "fail":
                yield seen.with_facts(reason=f"{alike} ({_IF_EXPECTED})")
            else:
                yield replace(seen, code=Code.ALL_SELECTED, status="pass")

    def _why_unjudged(self, table: int) -> str | None:
        tally = self.tally
        if table in self.survey.unjudged:
            return self.survey.unjudged[table]
        if not tally.comparable[table]:
            return tally.why_incomparable(table)
        asked = self.pairing.references.asked[table]
        labels = tally.labels[tally.starts[table] : tally.starts[table + 1]]
        hint = did_you_mean(asked, [*labels, HIGHEST, OVERALL])
        return f"the reference {asked!r} is not among the groups{'.' + hint if hint else ''}"
