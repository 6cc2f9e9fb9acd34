"""Verdicts on rates, as tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairness_checks.judging.compare import Verdicts
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.measures import RateRatio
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
    Sheet,
    indexes,
    intervals,
    make_sheets,
    only,
    selection_figures,
)
from fairness_checks.judging.unknown import Buckets, large_buckets
from fairness_checks.result import Code, Column

DEVIATIONS = Column("standard_deviations", "Std. dev.", "number")
SHORTFALL = Column("shortfall", "Shortfall", "count")
COLUMNS = (GROUP, TOTAL, SELECTED, RATE, RATIO, INTERVAL, P_VALUE, ADJUSTED_P, DEVIATIONS, SHORTFALL)
PARITY_COLUMNS = (
    Column("expected", "Expected", "number"),
    Column("shortfall_to_parity", "Shortfall to parity", "number"),
)


@dataclass(frozen=True)
class RateTables:
    """Verdicts with what their tables will show. `scope` ends a sentence about them, as in ' within dept'."""

    verdicts: Verdicts[RateRatio]
    figures: dict[str, Figure]
    observations: Sequence[Observation]
    details: Sequence[dict[str, Any]] = ()
    columns: Sequence[Column] = COLUMNS
    scope: str = ""
    notes: Sequence[str] = field(default_factory=list)

    def sheets(self) -> list[Sheet]:
        tally = self.verdicts.tally
        figures = selection_figures(tally) | self.figures
        if self.verdicts.measure.has_other_result:
            figures |= _parity_figures(self.verdicts)
        sheets = make_sheets(tally, figures, self.observations, self.verdicts.references)
        for sheet, details in zip(sheets, self.details, strict=False):
            sheet.details |= details
        return sheets


def rate_tables(verdicts: Verdicts[RateRatio]) -> RateTables:
    figures = ratio_figures(verdicts) | shortfalls(verdicts)
    return RateTables(verdicts, figures, list(rate_observations(verdicts)))


def rate_observations(verdicts: Verdicts[RateRatio]) -> Iterator[Observation]:
    """The verdicts, and reasons to doubt them."""
    tally, references = verdicts.tally, verdicts.pairing.references
    yield from verdicts.observations()
    yield from large_buckets(tally)
    yield from Buckets(tally).skewed("warn")
    if verdicts.measure.either_way or tally.adverse:
        return
    nobody_selected = np.append(tally.selected, 1)[references.line] == 0
    for table in indexes(verdicts.pairing.judged & nobody_selected):
        facts = {"reference": tally.labels[references.line[table]]}
        head = tally.heads[table]
        yield Observation(head, Code.REFERENCE_UNSELECTED, "pass" if head.segment else "warn", facts=facts)


def ratio_figures(verdicts: Verdicts[RateRatio]) -> dict[str, Figure]:
    """Each line against its reference."""
    found = verdicts.estimates()
    return {
        "ratio": found.value,
        "interval": intervals(found.low, found.high),
        "p_value": found.p,
        "adjusted_p": verdicts.adjusted_p_by_line(ahead=found.z > 0),
        "standard_deviations": found.z,
    }


def shortfalls(verdicts: Verdicts[RateRatio]) -> dict[str, Figure]:
    pairs = verdicts.pairing.against_reference()
    people = verdicts.measure.shortfall(pairs)
    if people is None:
        return {"shortfall": [None] * len(pairs)}
    return {"shortfall": only(people, verdicts.tested & (pairs.low != pairs.high))}


def _parity_figures(verdicts: Verdicts[RateRatio]) -> dict[str, Figure]:
    """The selections that each line would have, were those of it and its reference shared out evenly."""
    pairs = verdicts.pairing.against_reference()
    compared = verdicts.tested & (pairs.low != pairs.high)
    excess = np.where(compared, verdicts.measure.excess(pairs), np.nan)
    return {"expected": pairs.x - excess, "shortfall_to_parity": np.maximum(0 - excess, 0)}


def lowest_ratio(sheets: Iterable[Sheet]) -> float | None:
    """A pair that leaves out the reference can be further apart than any that includes it."""
    ratios = []
    for sheet in sheets:
        ratios += [row["ratio"] for row in sheet.groups]
        ratios += [seen.ratio for seen in sheet.observations]
    return min((ratio for ratio in ratios if ratio is not None), default=None)
