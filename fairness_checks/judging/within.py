"""Like-for-like comparison, and the ways in which it can mislead."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from fairness_checks.counting.cells import Floats, Ints
from fairness_checks.judging.comparison import COLUMNS, RATIO, SHORTFALL, Compared, Comparison
from fairness_checks.judging.lines import Figures, divide, plain
from fairness_checks.judging.pair_findings import Located
from fairness_checks.judging.pairs import Pairs
from fairness_checks.judging.references import LARGE_GROUP, NO_LINE, OVERALL
from fairness_checks.judging.strata import Strata
from fairness_checks.judging.stratified import Stratified
from fairness_checks.result import Column, Finding
from fairness_checks.stats.homogeneity import breslow_day, chi_squared_p, large_enough, scatter
from fairness_checks.stats.stratified import Layers
from fairness_checks.wording import counted, p_clause, ratio_text

_COLUMNS = (
    *COLUMNS[: COLUMNS.index(RATIO) + 1],
    Column("pooled_ratio", "Pooled ratio", "ratio"),
    *COLUMNS[COLUMNS.index(RATIO) + 1 : COLUMNS.index(SHORTFALL)],
    Column("compared", "Compared", "count"),
)
# "Many" rows: this share of a table, or of one large group.
_MANY_OF_A_TABLE, _MANY_OF_A_GROUP = 0.25, 0.5
# Strata that keep less of the pooled comparison's information than this are too thin to overturn it.
_THIN = 0.1
# Odds ratios can differ where the ratios of rates do not. These must be this far apart too.
_ALIKE = 0.95


class Within:
    def __init__(self, pooled: Comparison, reference: str | Mapping[str, str], strata: Strata) -> None:
        self.pooled, self.strata, self.tally = pooled, strata, pooled.tally
        self.comparison = Stratified(strata, reference, pooled.rule, pooled.part)
        self.rule = self.comparison.rule
        self.columns = ", ".join(strata.columns)

    def judge(self) -> Compared:
        comparison, against = self.comparison, self.comparison.shown
        judged = list(comparison.findings())
        blank = self.strata.blank_rows()
        findings = chain(
            judged,
            self._reversals({(table, found.group) for table, found in judged if found.status == "fail"}),
            self._hidden_gaps(judged),
            self._strangers(against),
            self._disagreements(against),
            self._many("one_group_strata", self._lone_rows(), "in a stratum with no other known group"),
            self._many("blank_strata", blank, f"blank in {self.columns}, so compared only with each other"),
        )
        figures = like_for_like_figures(comparison, self.pooled)
        details = [{"within": self.strata.columns, "strata": rows} for rows in self.strata.listings()]
        notes = [
            f"Ratios compare people within {self.columns}: {counted(len(self.strata.names), 'stratum', 'strata')}."
        ]
        if most_blank := int(self.tally.by_table(blank).max()):
            notes.append(f"{counted(most_blank, 'row')} blank in {self.columns} form strata of their own.")
        tables = comparison.tables(findings, figures, details=details)
        return Compared(tables, _COLUMNS, f" within {self.columns}", notes)

    def _reversals(self, failed: set[tuple[int, str | None]]) -> Located:
        """Groups that fail pooled and not within. Only real evidence lifts the failure, and to a warning."""
        pooled, rule, tally = self.pooled, self.rule, self.tally
        plainly = pooled.rule.evidence == "none"
        for pairs in [pooled.pair_findings.against_reference()] if plainly else pooled.pairing.judged():
            pairs = pooled.rule.failing(pairs[pooled.rule.margin(pairs) < 0])
            table = tally.table[pairs.low]
            pairs = pairs[~(pooled.references.named[table] & (pooled.references.line[table] == pairs.low))]
            sums, rows, selected = self.strata.sums(pairs), pairs.n + pairs.m, pairs.x + pairs.y
            kept = divide(sums.variance, pairs.n / rows * pairs.m / rows * selected * (1 - selected / rows))
            stands = (kept < _THIN) & ~(sums.interval()[0] >= rule.min_ratio)
            worst = pairs.worst_of_each_group(pooled.rule.margin(pairs) - stands, 1)
            stands = np.isin(worst.low, pairs.low[stands])
            described = pooled.pair_findings.describe(worst, "pooled_disagrees", "warn", "")
            for (at, found), ratio, thin in zip(
                described, plain(rule.ratio(worst)), plain(stands), strict=True
            ):
                if (at, found.group) not in failed:
                    yield at, self._reversal(found, ratio, thin)

    def _reversal(self, pooled: Finding, ratio: float | None, stands: bool) -> Finding:
        details = {"pooled_ratio": pooled.ratio, "within_ratio": ratio}
        if stands:
            message = (
                f"{pooled.message} when pooled, and too few of them can be compared within {self.columns} "
                "to explain it"
            )
            return replace(pooled, code="unexplained_gap", status="fail", message=message, details=details)
        within = "ahead" if ratio is None else f"at {ratio_text(ratio, self.rule.min_ratio)}"
        message = (
            f"{pooled.message} when pooled, but {within} within {self.columns}. Check that {self.columns} "
            "is a sound basis for the decision, and not a stand-in for the group"
        )
        return replace(pooled, message=message, ratio=ratio, details=details)

    def _hidden_gaps(self, judged: list[tuple[int, Finding]]) -> Located:
        """Groups that fail within, though their pooled ratio is not low."""
        tally, said = self.tally, set()
        failures = [(at, found) for at, found in judged if found.code == self.rule.failure_code]
        spans = tally.spans() if failures else []
        for table, found in failures:
            if (table, found.group) in said:
                continue
            said.add((table, found.group))
            line = {label: spans[table].start + at for at, label in enumerate(tally.labels[spans[table]])}
            high = NO_LINE if self.pooled.references.overall[table] else line[found.versus or ""]
            pair = self.pooled.pairing.pairs(np.array([line[found.group or ""]]), np.array([high]))
            [ratio] = plain(self.pooled.rule.ratio(pair))
            if ratio is not None and ratio >= self.rule.min_ratio:
                message = (
                    f"{tally.heads[table].title}: pooling hides the gap between {found.group} and "
                    f"{found.versus}: their pooled ratio is {ratio_text(ratio, self.rule.min_ratio)}"
                )
                details = {"pooled_ratio": ratio, "within_ratio": found.ratio}
                yield (
                    table,
                    replace(found, code="pooled_disagrees", status="pass", message=message, details=details),
                )

    def _strangers(self, against: Pairs) -> Located:
        for table, group, versus in self._named(against[~self.rule.comparable(against)]):
            message = (
                f"{self.tally.heads[table].title}: {group} cannot be compared with {versus}, as they share no "
                f"stratum of {self.columns} that holds both outcomes"
            )
            yield (
                table,
                Finding(code="no_evidence", status="warn", message=message, group=group, versus=versus),
            )

    def _disagreements(self, against: Pairs) -> Located:
        """Each group against its reference: Breslow-Day on the large strata, and scatter on the small."""
        limit, alpha = self.rule.min_ratio, self.rule.alpha * self.comparison.part
        statistic, freedom, least, most, small_statistic, small_freedom, deviation = self.strata.measure(
            against, lambda layers, _: _homogeneity(layers)
        )
        tests = max(int((freedom >= 1).sum() + (small_freedom >= 1).sum()), 1)
        material = ((least < limit) | (most * limit > 1)) & (least < _ALIKE * most)
        large_p = tests * chi_squared_p(np.where(material, statistic, np.nan), freedom)
        small_p = tests * chi_squared_p(
            np.where(deviation > -math.log(limit), small_statistic, np.nan), small_freedom
        )
        flagged = np.flatnonzero(np.fmin(large_p, small_p) < alpha)
        for at, (table, group, versus) in zip(plain(flagged), self._named(against[flagged]), strict=True):
            if large_p[at] < alpha:
                p, test = float(large_p[at]), "Breslow-Day"
                top = ratio_text(most[at], limit) if np.isfinite(most[at]) else "∞"
                how = f"runs from {ratio_text(least[at], limit)} to {top}"
            else:
                p, test, how = float(small_p[at]), "scatter of small strata", "varies beyond chance"
            message = (
                f"{self.tally.heads[table].title}: the ratio of {group} to {versus} {how} across "
                f"{self.columns} ({test}, adjusted {p_clause(p)}), so one figure may hide a gap. "
                "Judge the strata one at a time with `by`"
            )
            yield (
                table,
                Finding(
                    code="strata_disagree",
                    status="warn",
                    message=message,
                    group=group,
                    versus=versus,
                    adjusted_p=p,
                ),
            )

    def _lone_rows(self) -> Ints:
        return self.strata.by_line(self.strata.total * (self.strata.rest[1] == 0))

    def _many(self, code: str, rows: Ints, where: str) -> Located:
        """Warn of each table in which many rows, given by line, are `where`."""
        tally, judgeable = self.tally, self.comparison.pairing.judgeable
        in_table = tally.by_table(rows)
        whole = judgeable & (in_table > _MANY_OF_A_TABLE * tally.known_total)
        alone = (judgeable & ~whole)[tally.table] & (tally.total >= LARGE_GROUP)
        cases = [(at, None, in_table[at], tally.known_total[at]) for at in plain(np.flatnonzero(whole))]
        cases += [
            (int(tally.table[at]), tally.labels[at], rows[at], tally.total[at])
            for at in plain(np.flatnonzero(alone & (rows > _MANY_OF_A_GROUP * tally.total)))
        ]
        for table, group, some, total in cases:
            message = (
                f"{tally.heads[table].title}: {some / total:.1%} of {group or 'known'} rows "
                f"({some:,} of {total:,}) are {where}"
            )
            yield table, Finding(code=code, status="warn", message=message, group=group)

    def _named(self, pairs: Pairs) -> list[tuple[int, str, str]]:
        labels = self.tally.labels
        return [
            (int(self.tally.table[low]), labels[low], OVERALL if high == NO_LINE else labels[high])
            for low, high in zip(plain(pairs.low), plain(pairs.high), strict=True)
        ]


def like_for_like_figures(comparison: Stratified, pooled: Comparison) -> dict[str, Figures]:
    compared = comparison.strata.sums(comparison.pairing.against_reference()).group_rows.astype(np.int64)
    return comparison.figures() | {"pooled_ratio": pooled.figures()["ratio"], "compared": compared}


def _homogeneity(layers: Layers) -> tuple[Floats, ...]:
    is_large = large_enough(layers)
    large = layers[is_large]
    with np.errstate(divide="ignore"):
        ratios = large.x * large.m / (large.y * large.n)
    least, most = (large.reduce(extreme, ratios, np.nan) for extreme in (np.minimum, np.maximum))
    return *breslow_day(large), least, most, *scatter(layers[~is_large])
