"""Is any group scarcer in the data than in the population it should reflect?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats
from fairness_checks.counting.conditions import YES
from fairness_checks.counting.keys import Need
from fairness_checks.errors import did_you_mean
from fairness_checks.judging.check import Check, Judgement
from fairness_checks.judging.comparison import INTERVAL, P_VALUE, RATIO
from fairness_checks.judging.gaps import large_buckets
from fairness_checks.judging.lines import GROUP, TOTAL, Figures, divide, lines, lowest, plain
from fairness_checks.judging.tally import Head, Tally, tally
from fairness_checks.labels import label_key, match_key
from fairness_checks.policy.base import Alpha, MisplacedError, Name, Ratio
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Column, Finding, GroupRow
from fairness_checks.stats.exact import ratio
from fairness_checks.stats.tails import binomial_at_most, clopper_pearson
from fairness_checks.wording import counted, listed, p_clause, ratio_text

COLUMNS = (
    GROUP,
    TOTAL,
    Column("share", "Share of known", "percent"),
    Column("population", "Population", "percent"),
    RATIO,
    INTERVAL,
    P_VALUE,
)
# Published shares are rounded, so they may add up to a little over the whole.
_MOST_IN_ALL = 1.02
# A share becomes a count out of this many, so that a ratio exactly on the line is judged exactly.
_WHOLE = 10**15

Shares = Annotated[dict[Name, Ratio], Field(min_length=1)]


def _population(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(given)
    except ValidationError:
        raise ValueError(
            "expected shares above 0 and up to 1, as {Female: 0.51, Male: 49%}, or such shares for each attribute."
        ) from None


class Representation(Check):
    """No group's share of the rows is significantly below `min_ratio` of its share of the `population`."""

    type = "representation"

    population: Annotated[
        Shares | Annotated[dict[Name, Shares], Field(min_length=1)], WrapValidator(_population)
    ] = Field(description="Each group's share of the population: {Female: 51%, Male: 49%}.")
    min_ratio: Ratio = Field(default=0.8, description="The lowest acceptable ratio.")
    alpha: Alpha = Field(
        default=0.05, description="The chance of a false flag that the whole check may take."
    )

    def attributes(self, definitions: Definitions) -> list[str]:
        return list(dict.fromkeys(self.groups or self._by_attribute or definitions.groups))

    def verify(self, definitions: Definitions) -> None:
        super().verify(definitions)
        for attribute in self._by_attribute:
            if attribute not in definitions.groups:
                hint = did_you_mean(attribute, definitions.groups) or " Declare it under `groups`."
                raise MisplacedError(
                    f"the policy has no attribute {attribute!r}.{hint}", "population", attribute
                )
        attributes = self.attributes(definitions)
        for attribute in attributes:
            if attribute not in self._by_attribute and (self._by_attribute or len(attributes) > 1):
                raise MisplacedError(
                    f"give shares for each attribute, as {{{attribute}: {{...}}}}, or name one in `groups`.",
                    "population",
                )
            shares = self._shares(attribute)
            if len(set(map(_key, shares))) < len(shares):
                raise MisplacedError(f"a group of {attribute} is listed twice. Keep one.", "population")
            if (whole := sum(shares.values())) > _MOST_IN_ALL:
                raise MisplacedError(
                    f"the shares of {attribute} add up to {whole:.0%}. Make them add up to 100% or less.",
                    "population",
                )

    def outcome_columns(self, definitions: Definitions) -> Iterator[str]:
        return iter(())

    def outcome_need(self, batch: Batch) -> Need:
        return Need()

    def judge(self, batch: Batch) -> Judgement:
        tallies = []
        for attribute in self.attributes(batch.definitions):
            cells = batch.cells(self.need(batch, attribute))
            everyone = np.full(len(cells.counts), YES)
            accounting = batch.accounting(cells, everyone)
            tallies.append(tally(batch, cells, Head(attribute), self.by, everyone))
        present = Tally.join(tallies)
        declared, shares = self._with_absent_groups(present)
        groups = self._lines(declared, np.array(shares))
        findings = [
            list(self._findings(head, rows[:-1], int((present.sizes > 0).sum())))
            for head, rows in zip(present.heads, groups, strict=True)
        ]
        for table in np.flatnonzero(present.sizes < 2).tolist():
            if all(finding.status == "pass" for finding in findings[table]):
                reason, others = present.why_incomparable(table), bool((present.sizes >= 2).any())
                findings[table].insert(0, present.heads[table].no_evidence(reason, others))
        for table, finding in large_buckets(present):
            findings[table].append(finding)
        observed = lowest(np.array([row["ratio"] for rows in groups for row in rows], dtype=float))
        return Judgement(
            tables=[head.table(groups[at], findings[at]) for at, head in enumerate(present.heads)],
            summary=f"No group is significantly below {self.min_ratio:g} of its population share in "
            f"{counted(len(groups), 'table')}; the lowest ratio is {ratio_text(observed or 0, self.min_ratio)}",
            accounting=accounting,
            columns=COLUMNS,
            chart=Chart(kind="intervals", x_label="Ratio to the population share", rules=(self.min_ratio,)),
            observed=observed,
            threshold=self.min_ratio,
        )

    @property
    def _by_attribute(self) -> dict[str, dict[str, float]]:
        return {name: shares for name, shares in self.population.items() if isinstance(shares, dict)}

    def _shares(self, attribute: str) -> Mapping[str, float]:
        flat = {label: share for label, share in self.population.items() if not isinstance(share, dict)}
        return flat or self._by_attribute[attribute]

    def _with_absent_groups(self, present: Tally) -> tuple[Tally, list[float]]:
        """A declared group with no rows gets a line too. Each line's share is NaN if none was declared."""
        rows: list[tuple[int, str, int, float]] = []
        for table, (head, span) in enumerate(zip(present.heads, present.spans(), strict=True)):
            declared = {_key(label): (label, share) for label, share in self._shares(head.attribute).items()}
            for label, total in zip(present.labels[span], present.total[span].tolist(), strict=True):
                rows.append((table, label, total, declared.pop(_key(label), (label, np.nan))[1]))
            rows += [(table, label, 0, share) for label, share in declared.values()]
        tables, labels, totals, shares = zip(*rows, strict=True)
        counts, unknown = np.array(totals), present.unknown_total
        return Tally(present.heads, np.array(tables), labels, counts, counts, unknown, unknown), list(shares)

    def _lines(self, declared: Tally, shares: Floats) -> list[list[GroupRow]]:
        x, n = declared.total, declared.known_total[declared.table]
        tested = ~np.isnan(shares) & (n > 0)
        expected = np.rint(np.nan_to_num(shares) * _WHOLE).astype(np.int64)
        limits = zip(*(plain(limit / shares) for limit in clopper_pearson(x, n)), tested, strict=True)
        figures: dict[str, Figures] = {
            "share": divide(x, n),
            "population": shares,
            "ratio": ratio(x, n, expected, _WHOLE, self.min_ratio),
            "interval": [(low, high) if shown else None for low, high, shown in limits],
            "p_value": np.where(tested, binomial_at_most(x, n, shares), np.nan),
        }
        return lines(declared, figures, {})

    def _findings(self, head: Head, rows: list[GroupRow], tables: int) -> Iterator[Finding]:
        undeclared = [row["group"] for row in rows if row["population"] is None]
        tests = tables * (len(rows) - len(undeclared))
        for row in rows:
            if row["ratio"] is None or row["ratio"] >= self.min_ratio:
                continue
            short, adjusted_p = row["p_value"] < self.alpha / tests, min(row["p_value"] * tests, 1.0)
            hint = "" if row["total"] else did_you_mean(row["group"], undeclared)
            yield Finding(
                code="underrepresented" if short else "inconclusive",
                status="fail" if short else "pass",
                message=f"{head.title}: {row['group']} makes up {row['share']:.1%} of known rows and "
                f"{row['population']:.1%} of the population, a ratio of {ratio_text(row['ratio'], self.min_ratio)} "
                f"(adjusted {p_clause(adjusted_p)}){'' if short else ': low, but could be chance'}"
                f"{hint and '.' + hint}",
                group=row["group"],
                ratio=row["ratio"],
                adjusted_p=adjusted_p,
            )
        if undeclared:
            message = f"{head.title}: the population gives no share for {listed(undeclared)}"
            yield Finding(code="undeclared", status="pass", message=message)


def _key(label: str) -> str:
    return match_key(label_key(label))
