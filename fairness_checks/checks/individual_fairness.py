"""Do similar people get similar scores?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Floats, Ints
from fairness_checks.counting.conditions import EXCLUDED
from fairness_checks.counting.keys import Need
from fairness_checks.counting.numeric.ranges import has_value
from fairness_checks.counting.numeric.sample import NOT_DRAWN, Sample, columns_need, draw
from fairness_checks.judging.check import Judgement
from fairness_checks.judging.gaps import large_buckets
from fairness_checks.judging.layout import Layout, groups_need
from fairness_checks.judging.lines import GROUP, TOTAL, divide, plain
from fairness_checks.judging.scored import ScoreCheck
from fairness_checks.judging.tally import Tally
from fairness_checks.policy.base import Alpha, MisplacedError, Name, Number, Ratio
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.features import Features
from fairness_checks.result import Chart, Column, Finding
from fairness_checks.stats.arrays import sum_by
from fairness_checks.stats.neighbours import Points, broken_share
from fairness_checks.stats.tails import binomial_at_most
from fairness_checks.wording import counted, p_clause

COLUMNS = (
    GROUP,
    TOTAL,
    Column("sampled", "Sampled", "count"),
    Column("within", "Broken within the group", "percent"),
    Column("across", "Broken across groups", "percent"),
)
MOST_FEATURES = 20
_KINDS = ("within", "across")

Positive = Annotated[Number, Field(gt=0)]


def _features(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(given)
    except ValidationError:
        raise ValueError(
            "expected a list of columns, or a positive unit for each, as {income: 10000}."
        ) from None


class IndividualFairness(ScoreCheck):
    """At most `max_share` of near neighbours have scores more than `lipschitz` times their distance apart."""

    type = "individual_fairness"

    features: Annotated[
        Annotated[dict[Name, Positive], Field(min_length=1)] | Features, WrapValidator(_features)
    ] = Field(description="The columns that make two people alike: a list, or a unit for each.")
    lipschitz: Positive = Field(description="How far two scores may differ for each unit of distance.")
    max_share: Annotated[Ratio, Field(lt=1)] = Field(
        default=0.05, description="The largest acceptable share of pairs that break that bound."
    )
    neighbors: Annotated[int, Field(ge=1, le=50)] = Field(
        default=5, description="How many nearest neighbours each person is compared with."
    )
    sample: Annotated[int, Field(ge=100, le=50_000)] = Field(
        default=10000, description="The most rows to read."
    )
    seed: int = Field(default=0, description="Chooses the sample.")
    alpha: Alpha = Field(
        default=0.05, description="The chance of a false flag that the whole check may take."
    )

    def verify(self, definitions: Definitions) -> None:
        super().verify(definitions)
        if (score := self.score_column(definitions)) in self.features:
            raise MisplacedError(f"{score!r} is the score. Take it off this list.", "features")
        if len(self.features) > MOST_FEATURES:
            raise MisplacedError(
                f"the limit is {MOST_FEATURES} features, as nobody is near anybody in more. Keep the ones that matter.",
                "features",
            )

    def outcome_columns(self, definitions: Definitions) -> Iterator[str]:
        yield from (self.score_column(definitions), *self.features)

    def survey(self, batch: Batch) -> list[Need]:
        return [groups_need(self, batch) | columns_need(tuple(self.outcome_columns(batch.definitions)))]

    def needs(self, batch: Batch) -> list[Need]:
        # The sample has a cell for each profile, so no other check should share its scan.
        return []

    def judge(self, batch: Batch) -> Judgement:
        survey = batch.cells(self.survey(batch)[0])
        accounting = batch.accounting(survey, self._states(batch, survey))
        columns = tuple(self.outcome_columns(batch.definitions))
        sample = draw(batch, groups_need(self, batch), columns, self.sample, self.seed)
        layout = Layout(self, batch, sample.cells, self._states(batch, sample.cells))
        tally = layout.tally
        people, shares = self._measure(sample, layout)
        groups = layout.lines(
            {"sampled": layout.add(sample.cells.counts * (sample.profile != NOT_DRAWN)).astype(np.int64)},
            dict(zip(_KINDS, shares, strict=True)),
        )
        findings: list[list[Finding]] = [[] for _ in tally.heads]
        for table, finding in (*self._findings(tally, people, shares), *large_buckets(tally)):
            findings[table].append(finding)
        weights = people * ~np.isnan(shares)
        overall = [
            plain(divide(*(sum_by(tally.table, of, len(tally.heads)) for of in (weight * share, weight))))
            for weight, share in zip(weights, np.nan_to_num(shares), strict=True)
        ]
        observed = float(np.nanmax(shares)) if weights.any() else None
        return Judgement(
            tables=[
                head.table(
                    groups[at], findings[at], details={"within": overall[0][at], "across": overall[1][at]}
                )
                for at, head in enumerate(tally.heads)
            ],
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
            notes=()
            if sample.complete
            else [f"Judged on a sample of {counted(self.sample, 'profile')}, drawn with seed {self.seed}."],
        )

    def _states(self, batch: Batch, cells: Cells) -> Ints:
        described = np.all([has_value(cells, feature, yes_no=True) for feature in self.features], axis=0)
        return np.where(described, self.scored(batch, cells), EXCLUDED)

    def _units(self, features: Floats, people: Floats) -> Floats:
        if isinstance(self.features, dict):
            return np.array(list(self.features.values()))
        deviations = features - np.average(features, axis=0, weights=people)
        spread = np.sqrt(np.average(deviations**2, axis=0, weights=people))
        return np.where(spread > 0, spread, 1.0)

    def _measure(self, sample: Sample, layout: Layout) -> tuple[Floats, Floats]:
        """By line: the people compared, and their shares of broken pairs within and across groups."""
        profile, counts = sample.profile[layout.judged], sample.cells.counts[layout.judged]
        drawn, profiles = profile != NOT_DRAWN, len(sample.values)
        # A profile's chance of being drawn does not grow with its rows, so in a sample each counts once.
        weigh = np.asarray if sample.complete else np.sign
        features = sample.values[:, 1:] - sample.values[0, 1:]
        features = features / self._units(features, weigh(sum_by(profile[drawn], counts[drawn])))
        places = np.concatenate([place[drawn] * profiles + profile[drawn] for place in layout.places])
        points, point = np.unique(places, return_inverse=True)
        people = weigh(sum_by(point, np.tile(counts[drawn], len(layout.places))))
        line, which = np.divmod(points, profiles)
        first, tally = np.searchsorted(line, np.arange(layout.known + 1)), layout.tally

        def among(chosen: Ints) -> Points:
            return Points(features[which[chosen]], sample.values[which[chosen], 0], people[chosen])

        shares = np.full((2, layout.known), np.nan)
        for at in np.flatnonzero(np.diff(first)).tolist():
            start, stop = first[tally.starts[tally.table[at] : tally.table[at] + 2]]
            own = among(np.arange(first[at], first[at + 1]))
            others = among(np.r_[start : first[at], first[at + 1] : stop])
            shares[:, at] = [
                broken_share(own, pool, self.neighbors, self.lipschitz) for pool in (None, others)
            ]
        return sum_by(line, people, len(layout.total))[: layout.known], shares

    def _findings(self, tally: Tally, people: Floats, shares: Floats) -> Iterator[tuple[int, Finding]]:
        judged = tally.by_table(people > 0) >= 2
        for table in np.flatnonzero(~judged).tolist():
            reason = (
                tally.why_incomparable(table)
                if tally.sizes[table] < 2
                else "the sample holds under two groups"
            )
            yield table, tally.heads[table].no_evidence(reason, bool(judged.any()))
        for line in np.flatnonzero((people == 0) & judged[tally.table]).tolist():
            table, group = int(tally.table[line]), tally.labels[line]
            message = f"{tally.heads[table].title}: nobody in {group} was drawn. Raise `sample`"
            yield table, Finding(code="not_compared", status="warn", message=message, group=group)

        # Pairs share people, so the test allows for only one independent pair in every two people.
        others = sum_by(tally.table, people)[tally.table] - people
        trials = np.ceil(np.array([people, np.minimum(people, others)]) / 2).astype(np.int64)
        kept = np.ceil(trials * (1 - np.nan_to_num(shares)) - 1e-9).astype(np.int64)
        p = binomial_at_most(kept, trials, np.array(1 - self.max_share)) * (~np.isnan(shares)).sum()
        for kind, line in np.argwhere(shares > self.max_share).tolist():
            table, group = int(tally.table[line]), tally.labels[line]
            flagged, adjusted_p = p[kind, line] < self.alpha, min(float(p[kind, line]), 1.0)
            yield (
                table,
                Finding(
                    code=f"unlike_scores_{_KINDS[kind]}" if flagged else "inconclusive",
                    status="fail" if flagged else "pass",
                    message=f"{tally.heads[table].title}: {shares[kind, line]:.1%} of the pairs of {group} with "
                    f"their nearest neighbours in {('the same group', 'other groups')[kind]} break the bound "
                    f"(adjusted {p_clause(adjusted_p)}){'' if flagged else ': high, but could be chance'}",
                    group=group,
                    adjusted_p=adjusted_p,
                    details={"share": float(shares[kind, line])},
                ),
            )
