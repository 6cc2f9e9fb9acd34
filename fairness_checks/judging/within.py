"""Like-for-like comparison, and the ways in which it can mislead."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.compare import Verdicts, compare
from fairness_checks.judging.findings import Observation, doubt
from fairness_checks.judging.measures import RateRatio
from fairness_checks.judging.pairs import LARGE_GROUP, NO_LINE, OVERALL, Pairs
from fairness_checks.judging.rates import DEVIATIONS, RateTables, rate_observations, ratio_figures
from fairness_checks.judging.strata import Strata, StratifiedRatio
from fairness_checks.judging.tables import (
    ADJUSTED_P,
    GROUP,
    INTERVAL,
    P_VALUE,
    RATE,
    RATIO,
    SELECTED,
    TOTAL,
    Figure,
    divide,
    indexes,
    plain,
)
from fairness_checks.result import Code, Column
from fairness_checks.stats.stratified import Layers, breslow_day, chi_squared_p, large_enough, scatter
from fairness_checks.wording import counted

_POOLED_RATIO = Column("pooled_ratio", "Pooled ratio", "ratio")
_COMPARED = Column("compared", "Compared", "count")
_COLUMNS = (
    GROUP,
    TOTAL,
    SELECTED,
    RATE,
    RATIO,
    _POOLED_RATIO,
    INTERVAL,
    P_VALUE,
    ADJUSTED_P,
    DEVIATIONS,
    _COMPARED,
)
# "Many" rows: this share of a table, or of one large group.
_MANY_OF_A_TABLE, _MANY_OF_A_GROUP = 0.25, 0.5
# Strata that keep less of the pooled comparison's information than this are too thin to overturn it.
_THIN = 0.1
# Odds ratios can differ where the ratios of rates do not. These must be this far apart too.
_ALIKE = 0.95


class Within:
    """The `pooled` verdicts' pairs, judged again within strata by the same standard."""

    def __init__(self, pooled: Verdicts[RateRatio], strata: Strata) -> None:
        self.pooled, self.strata, self.tally = pooled, strata, pooled.tally
        self.measure = StratifiedRatio(pooled.measure.min_ratio, strata, adverse=self.tally.adverse)
        self.verdicts = compare(self.tally, self.measure, pooled.standard)

    def figures(self) -> dict[str, Figure]:
        pairs = self.pooled.pairing.against_reference()
        return ratio_figures(self.verdicts) | {
            "pooled_ratio": np.where(self.pooled.tested, self.pooled.measure.ratio(pairs), np.nan),
            "compared": self.strata.sums(pairs).group_rows.astype(np.int64),
        }

    def tables(self) -> RateTables:
        strata, shown = self.strata, self.verdicts.pairing.against()
        blank = strata.blank_rows()
        lone = strata.by_line(strata.total * (strata.rest[1] == 0))
        doubts = [
            *self._reversals(),
            *self._hidden_gaps(),
            *self._strangers(shown),
            *self._disagreements(shown),
            *self._many(Code.ONE_GROUP_STRATA, lone),
            *self._many(Code.BLANK_STRATA, blank),
        ]
        doubts = [seen.with_facts(within=strata.title, min_ratio=self.measure.min_ratio) for seen in doubts]
        notes = [
            f"Ratios compare people within {strata.title}: {counted(len(strata.names), 'stratum', 'strata')}."
        ]
        if most_blank := int(self.tally.by_table(blank).max()):
            notes.append(f"{counted(most_blank, 'row')} blank in {strata.title} form strata of their own.")
        return RateTables(
            self.verdicts,
            self.figures(),
            [*rate_observations(self.verdicts), *doubts],
            details=[{"within": strata.columns, "strata": rows} for rows in strata.listings()],
            columns=_COLUMNS,
            scope=f" within {strata.title}",
            notes=notes,
        )

    def _reversals(self) -> Iterator[Observation]:
        """Groups that fail pooled and not within. Only real evidence lifts the failure, and to a warning."""
        pooled = self.pooled
        for failures in pooled.failures():
            fails_within = np.isin(failures.low, self.verdicts.failing.low)
            pairs = failures[
                (pooled.measure.margin(failures) < 0) & ~pooled.excused(failures) & ~fails_within
            ]
            stands = self._too_thin(pairs)
            # A failure that stands comes before any that does not.
            worst = pairs.worst_of_each_group(pooled.measure.margin(pairs) - stands, 1)
            for seen, ratio, unexplained in zip(
                pooled.observe(worst, Code.POOLED_DISAGREES, "warn"),
                plain(self.measure.ratio(worst)),
                np.isin(worst.low, pairs.low[stands]),
                strict=True,
            ):
                both = seen.with_details(pooled_ratio=seen.ratio, within_ratio=ratio)
                if unexplained:
                    yield replace(both, code=Code.UNEXPLAINED_GAP, status="fail")
                else:
                    yield replace(both, ratio=ratio)

    def _too_thin(self, pairs: Pairs) -> Mask:
        """Whether the strata keep too little of the pair's information, and do not clear it outright."""
        sums, rows, selected = self.measure.sums(pairs), pairs.n + pairs.m, pairs.x + pairs.y
        pooled_variance = pairs.n / rows * pairs.m / rows * selected * (1 - selected / rows)
        cleared = sums.interval()[0] >= self.measure.min_ratio
        return (divide(sums.variance, pooled_variance) < _THIN) & ~cleared

    def _hidden_gaps(self) -> Iterator[Observation]:
        """Groups that fail within, though their pooled ratio is not low."""
        if self.verdicts.standard.evidence == "interval_above":
            return
        failing = self.verdicts.failing
        worst = failing.worst_of_each_group(self.measure.margin(failing), 1)
        hidden = worst[self.pooled.measure.margin(worst) >= 0]
        for seen, pooled_ratio in zip(
            self.verdicts.observe(hidden, Code.POOLED_DISAGREES, "pass"),
            plain(self.pooled.measure.ratio(hidden)),
            strict=True,
        ):
            yield replace(
                seen, topic=None, details={"pooled_ratio": pooled_ratio, "within_ratio": seen.ratio}
            )

    def _strangers(self, shown: Pairs) -> Iterator[Observation]:
        for at in indexes(~self.measure.comparable(shown)):
            seen = self._about(shown, at, Code.NO_EVIDENCE)
            status = doubt(seen.head, min(shown.n[at], shown.m[at]))
            yield replace(seen, status=status, topic="no_shared_stratum")

    def _disagreements(self, shown: Pairs) -> Iterator[Observation]:
        """Each group against its reference: Breslow-Day on the large strata, and scatter on the small."""
        limit, standard = self.measure.min_ratio, self.verdicts.standard
        alpha = standard.alpha * standard.part
        statistic, freedom, least, most, small_statistic, small_freedom, deviation = self.measure.over_strata(
            shown, lambda layers, _: _homogeneity(layers)
        )
        tests = max(int((freedom >= 1).sum() + (small_freedom >= 1).sum()), 1)
        material = ((least < limit) | (most * limit > 1)) & (least < _ALIKE * most)
        scattered = deviation > -math.log(limit)
        large_p = tests * chi_squared_p(np.where(material, statistic, np.nan), freedom)
        small_p = tests * chi_squared_p(np.where(scattered, small_statistic, np.nan), small_freedom)
        for at in indexes(np.fmin(large_p, small_p) < alpha):
            seen = self._about(shown, at, Code.STRATA_DISAGREE)
            if large_p[at] < alpha:
                yield replace(seen, adjusted_p=float(large_p[at]), facts={"range": (least[at], most[at])})
            else:
                yield replace(seen, adjusted_p=float(small_p[at]))

    def _many(self, code: Code, rows: Ints) -> Iterator[Observation]:
        """Each table, or else each large group, of which these rows by line are many."""
        tally, judged = self.tally, self.verdicts.pairing.judged
        in_table = tally.by_table(rows)
        whole = judged & (in_table > _MANY_OF_A_TABLE * tally.known_total)
        for table in indexes(whole):
            facts = {"some": int(in_table[table]), "rows": int(tally.known_total[table])}
            yield Observation(tally.heads[table], code, doubt(tally.heads[table], facts["rows"]), facts=facts)
        alone = (judged & ~whole)[tally.table] & (tally.total >= LARGE_GROUP)
        for line in indexes(alone & (rows > _MANY_OF_A_GROUP * tally.total)):
            facts = {"some": int(rows[line]), "rows": int(tally.total[line])}
            yield Observation(tally.head_of(line), code, "warn", tally.labels[line], facts=facts)

    def _about(self, pairs: Pairs, at: int, code: Code) -> Observation:
        low, high, labels = pairs.low[at], pairs.high[at], self.tally.labels
        versus = OVERALL if high == NO_LINE else labels[high]
        return Observation(self.tally.head_of(low), code, "warn", labels[low], versus)


def _homogeneity(layers: Layers) -> tuple[Floats, ...]:
    is_large = large_enough(layers)
    large = layers[is_large]
    with np.errstate(divide="ignore"):
        ratios = large.x * large.m / (large.y * large.n)
    least, most = (large.reduce(extreme, ratios, np.nan) for extreme in (np.minimum, np.maximum))
    return *breslow_day(large), least, most, *scatter(layers[~is_large])
