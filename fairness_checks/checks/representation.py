"""Is any group scarcer in the data than in the population it should reflect?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats
from fairness_checks.counting.conditions import YES
from fairness_checks.judging.check import (
    Check,
    CheckAlpha,
    Input,
    Judgement,
    MinRatio,
    conditions,
    expecting,
    refuse_undeclared,
)
from fairness_checks.judging.findings import Observation, no_evidence
from fairness_checks.judging.tables import (
    GROUP,
    INTERVAL,
    P_VALUE,
    RATIO,
    TOTAL,
    Figures,
    Sheet,
    add_observations,
    divide,
    indexes,
    intervals,
    lowest,
    make_sheets,
)
from fairness_checks.judging.tally import Cohort, Head, Tally, tally_cohorts
from fairness_checks.judging.unknown import large_buckets
from fairness_checks.labels import label_key, match_key
from fairness_checks.policy.base import MisplacedError, Name, Ratio
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Code, Column
from fairness_checks.stats.exact import ratio
from fairness_checks.stats.tails import binomial_at_most, clopper_pearson
from fairness_checks.wording import counted, ratio_text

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


class Representation(Check):
    """No group's share of the rows is significantly below `min_ratio` of its share of the `population`."""

    type = "representation"

    population: Annotated[
        Shares | Annotated[dict[Name, Shares], Field(min_length=1)],
        expecting(
            "shares above 0 and up to 1, as {Female: 0.51, Male: 49%}, or such shares for each attribute"
        ),
    ] = Field(description="Each group's share of the population: {Female: 51%, Male: 49%}.")
    min_ratio: MinRatio = 0.8
    alpha: CheckAlpha = 0.05

    def attributes(self, definitions: Definitions) -> list[str]:
        return list(dict.fromkeys(self.groups or self._by_attribute or definitions.groups))

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        refuse_undeclared(self._by_attribute, definitions, "population", "Declare it under `groups`.")
        yield from super().inputs(definitions)
        # No condition: everyone counts.
        yield conditions()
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

    def judge(self, batch: Batch) -> Judgement:
        cohorts = []
        for attribute in self.attributes(batch.definitions):
            cells = batch.cells(self.need_by_group(batch, attribute))
            everyone = np.full(len(cells.counts), YES)
            accounting = batch.accounting(cells, everyone)
            cohorts.append(Cohort(cells, Head(attribute), everyone))
        present = tally_cohorts(batch, cohorts, self.by)
        declared, shares = self._with_absent_groups(present)
        figures = self._figures(declared, shares)
        sheets = make_sheets(declared, figures)
        tables_tested, any_judged = int((present.sizes > 0).sum()), bool((present.sizes >= 2).any())
        for sheet in sheets:
            sheet.observations += self._observations(sheet, tables_tested)
        for table in indexes(present.sizes < 2):
            if sheets[table].status == "pass":
                absent = no_evidence(
                    present.heads[table], present.why_incomparable(table), others_judged=any_judged
                )
                sheets[table].observations.insert(0, absent)
        add_observations(sheets, large_buckets(present))
        observed = lowest(np.array([row["ratio"] for sheet in sheets for row in sheet.groups], dtype=float))
        return Judgement(
            sheets=sheets,
            summary=f"No group is significantly below {self.min_ratio:g} of its population share in "
            f"{counted(len(sheets), 'table')}; the lowest ratio is {ratio_text(observed or 0, self.min_ratio)}",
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

    def _with_absent_groups(self, present: Tally) -> tuple[Tally, Floats]:
        """A declared group with no rows gets a line too. Each line's share is NaN if none was declared."""
        rows: list[tuple[int, str, int, float]] = []
        for table, (head, span) in enumerate(zip(present.heads, present.spans(), strict=True)):
            declared = {_key(label): (label, share) for label, share in self._shares(head.attribute).items()}
            for label, total in zip(present.labels[span], present.total[span].tolist(), strict=True):
                rows.append((table, label, total, declared.pop(_key(label), (label, np.nan))[1]))
            rows += [(table, label, 0, share) for label, share in declared.values()]
        tables, labels, totals, shares = zip(*rows, strict=True)
        counts = np.concatenate([totals, present.unknown_total])
        return Tally(present.heads, np.array(tables), labels, counts, counts), np.array(shares)

    def _figures(self, declared: Tally, shares: Floats) -> Figures:
        x, n = declared.total, declared.known_total[declared.table]
        tested = ~np.isnan(shares) & (n > 0)
        expected = np.rint(np.nan_to_num(shares) * _WHOLE).astype(np.int64)
        low, high = clopper_pearson(x, n)
        return {
            "share": divide(x, n),
            "population": shares,
            "ratio": ratio(x, n, expected, _WHOLE, self.min_ratio),
            "interval": intervals(np.where(tested, low / shares, np.nan), high / shares),
            "p_value": np.where(tested, binomial_at_most(x, n, shares), np.nan),
        }

    def _observations(self, sheet: Sheet, tables_tested: int) -> Iterator[Observation]:
        rows = sheet.groups[:-1]
        undeclared = [row["group"] for row in rows if row["population"] is None]
        tests = tables_tested * (len(rows) - len(undeclared))
        for row in rows:
            if row["ratio"] is None or row["ratio"] >= self.min_ratio:
                continue
            short = row["p_value"] < self.alpha / tests
            facts = {"share": row["share"], "population": row["population"], "min_ratio": self.min_ratio}
            if not row["total"]:
                facts["other_labels"] = undeclared
            yield Observation(
                sheet.head,
                Code.UNDERREPRESENTED if short else Code.INCONCLUSIVE,
                "fail" if short else "pass",
                row["group"],
                ratio=row["ratio"],
                adjusted_p=min(row["p_value"] * tests, 1.0),
                facts=facts,
                topic="population",
            )
        if undeclared:
            yield Observation(sheet.head, Code.UNDECLARED, "pass", facts={"groups": undeclared})


def _key(label: str) -> str:
    return match_key(label_key(label))
