"""Do similar people get similar scores?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Floats, Ints
from fairness_checks.counting.conditions import EXCLUDED, judged
from fairness_checks.counting.keys import Need
from fairness_checks.counting.numeric.ranges import has_value
from fairness_checks.counting.numeric.sample import NOT_DRAWN, Sample, columns_need, draw
from fairness_checks.judging.check import CheckAlpha, Input, Judgement, expecting
from fairness_checks.judging.findings import Observation, no_evidence
from fairness_checks.judging.scores import ScoreCheck
from fairness_checks.judging.tables import GROUP, TOTAL, divide, indexes, make_sheets, plain
from fairness_checks.judging.tally import Cohort, Tally
from fairness_checks.judging.unknown import large_buckets
from fairness_checks.policy.base import Features, MisplacedError, Name, Number, Ratio
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Code, Column
from fairness_checks.stats.arrays import sum_by
from fairness_checks.stats.neighbours import Points, broken_share
from fairness_checks.stats.tails import binomial_at_most
from fairness_checks.wording import counted

COLUMNS = (
    GROUP,
    TOTAL,
    Column("sampled", "Sampled", "count"),
    Column("within", "Broken within the group", "percent"),
    Column("across", "Broken across groups", "percent"),
)
MOST_FEATURES = 20
_KINDS = ("within", "across")
_CODES = (Code.UNLIKE_SCORES_WITHIN, Code.UNLIKE_SCORES_ACROSS)

Positive = Annotated[Number, Field(gt=0)]


class IndividualFairness(ScoreCheck):
    """At most `max_share` of near neighbours have scores more than `lipschitz` times their distance apart."""

    type = "individual_fairness"

    features: Annotated[
        Annotated[dict[Name, Positive], Field(min_length=1)] | Features,
        expecting("a list of columns, or a positive unit for each, as {income: 10000}"),
    ] = Field(description="The columns that make two people alike: a list, or a unit for each.")
    lipschitz: Positive = Field(description="How far two scores may differ for each unit of distance.")
    max_share: Annotated[Ratio, Field(lt=1)] = Field(
        default=0.05, description="The largest acceptable share of pairs that break that bound."
    )
    neighbors: Annotated[int, Field(ge=1, le=50)] = Field(
        default=5, description="How many nearest neighbours each person is compared with."
    )
    sample: Annotated[int, Field(ge=100, le=50_000)] = Field(
        default=10_000, description="The most rows to read."
    )
    seed: int = Field(default=0, description="Chooses the sample.")
    alpha: CheckAlpha = 0.05

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        score = self.score_column(definitions)
        if score in self.features:
            raise MisplacedError(f"{score!r} is the score. Take it off this list.", "features")
        if len(self.features) > MOST_FEATURES:
            raise MisplacedError(
                f"the limit is {MOST_FEATURES} features, as nobody is near anybody in more. Keep the ones that matter.",
                "features",
            )
        # The sample has a cell for each profile, so no other check should share its scan.
        yield Input(self._columns(definitions), survey=self._ranges_need)

    def judge(self, batch: Batch) -> Judgement:
        survey = batch.cells(self._ranges_need(batch))
        accounting = batch.accounting(survey, self._states(batch, survey))
        sample = draw(
            batch, self.groups_need(batch), self._columns(batch.definitions), self.sample, self.seed
        )
        states = self._states(batch, sample.cells)
        tally = self.tally(batch, sample.cells, states)
        people, shares = self._measure(sample, states, tally)
        sampled = tally.sum(sample.cells.counts * (sample.profile != NOT_DRAWN)).astype(np.int64)
        figures = {"sampled": sampled, "within": shares[0], "across": shares[1]}
        sheets = make_sheets(
            tally, figures, [*self._observations(tally, people, shares), *large_buckets(tally)]
        )
        weights = people * ~np.isnan(shares)
        for kind, weight, share in zip(_KINDS, weights, np.nan_to_num(shares), strict=True):
            broken, compared = (
                sum_by(tally.table, figure, len(sheets)) for figure in (weight * share, weight)
            )
            for sheet, overall in zip(sheets, plain(divide(broken, compared)), strict=True):
                sheet.details[kind] = overall
        observed = float(np.nanmax(shares)) if weights.any() else None
        drawn = f"Judged on a sample of {counted(self.sample, 'profile')}, drawn with seed {self.seed}."
        return Judgement(
            sheets=sheets,
            summary=f"No group has significantly over {self.max_share * 100:g}% of its pairs of neighbours beyond "
            f"the bound; the most is {observed or 0:.1%}",
            accounting=accounting,
            columns=COLUMNS,
            chart=Chart(
                kind="bars",
                x_label="Share of pairs across groups that break the bound",
                value="across",
                interval=None,
                rules=(self.max_share,),
            ),
            observed=observed,
            threshold=self.max_share,
            notes=() if sample.complete else [drawn],
        )

    def _columns(self, definitions: Definitions) -> tuple[str, ...]:
        return self.score_column(definitions), *self.features

    def _ranges_need(self, batch: Batch) -> Need:
        return self.groups_need(batch) | columns_need(self._columns(batch.definitions))

    def _states(self, batch: Batch, cells: Cells) -> Ints:
        described = np.all([has_value(cells, feature, yes_no=True) for feature in self.features], axis=0)
        return np.where(described, self.scored(batch, cells), EXCLUDED)

    def _units(self, features: Floats, people: Floats) -> Floats:
        if isinstance(self.features, dict):
            return np.array(list(self.features.values()))
        deviations = features - np.average(features, axis=0, weights=people)
        spread = np.sqrt(np.average(deviations**2, axis=0, weights=people))
        return np.where(spread > 0, spread, 1.0)

    def _measure(self, sample: Sample, states: Ints, tally: Tally) -> tuple[Floats, Floats]:
        """By line: the people compared, and their shares of broken pairs within and across groups."""
        drawn = judged(states) & (sample.profile != NOT_DRAWN)
        # A profile's chance of being drawn does not grow with its rows, so in a sample each counts once.
        weigh = np.asarray if sample.complete else np.sign
        features = sample.values[:, 1:] - sample.values[0, 1:]
        features /= self._units(features, weigh(sum_by(sample.profile[drawn], sample.cells.counts[drawn])))
        # A point is one profile on one line.
        line, which, rows = tally.sparse_sum([Cohort.people], sample.profile, len(sample.values))
        people = weigh(rows.astype(np.float64))
        first = np.searchsorted(line, np.arange(tally.known + 1))

        def among(chosen: Ints) -> Points:
            return Points(features[which[chosen]], sample.values[which[chosen], 0], people[chosen])

        shares = np.full((2, tally.known), np.nan)
        for at in indexes(np.diff(first) > 0):
            start, stop = first[tally.starts[tally.table[at] : tally.table[at] + 2]]
            own = among(np.arange(first[at], first[at + 1]))
            others = among(np.r_[start : first[at], first[at + 1] : stop])
            shares[:, at] = [
                broken_share(own, pool, self.neighbors, self.lipschitz) for pool in (None, others)
            ]
        return sum_by(line, people, tally.known), shares

    def _observations(self, tally: Tally, people: Floats, shares: Floats) -> Iterator[Observation]:
        compared = tally.by_table(people > 0) >= 2
        for table in indexes(~compared):
            reason = (
                "the sample holds under two groups"
                if tally.sizes[table] >= 2
                else tally.why_incomparable(table)
            )
            yield no_evidence(tally.heads[table], reason, others_judged=bool(compared.any()))
        for line in indexes((people == 0) & compared[tally.table]):
            yield Observation(
                tally.head_of(line), Code.NOT_COMPARED, "warn", tally.labels[line], topic="not_drawn"
            )

        # Pairs share people, so the test allows for only one independent pair in every two people.
        others = sum_by(tally.table, people)[tally.table] - people
        trials = np.ceil(np.array([people, np.minimum(people, others)]) / 2).astype(np.int64)
        kept = np.ceil(trials * (1 - np.nan_to_num(shares)) - 1e-9).astype(np.int64)
        p = binomial_at_most(kept, trials, np.array(1 - self.max_share)) * (~np.isnan(shares)).sum()
        for kind, line in np.argwhere(shares > self.max_share).tolist():
            flagged = p[kind, line] < self.alpha
            yield Observation(
                tally.head_of(line),
                _CODES[kind] if flagged else Code.INCONCLUSIVE,
                "fail" if flagged else "pass",
                tally.labels[line],
                adjusted_p=min(float(p[kind, line]), 1.0),
                details={"share": float(shares[kind, line])},
                facts={"across": _KINDS[kind] == "across"},
                topic="neighbours",
            )
