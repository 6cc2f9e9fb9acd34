"""Arrays become the tables of a result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.messages import word
from fairness_checks.judging.tally import Head, Tally
from fairness_checks.result import Code, Column, Curve, GroupRow, Status, Table, worst
from fairness_checks.wording import UNKNOWN_LABEL

# One figure for each known line of a tally, or for each of its lines with the buckets.
Figure = NDArray[Any] | Sequence[Any]
Figures = Mapping[str, Figure]

GROUP = Column("group", "Group", "text")
TOTAL = Column("total", "Total", "count")
SELECTED = Column("selected", "Selected", "count")
RATE = Column("rate", "Rate", "percent")
SHARE = Column("share", "Share", "percent")
RATIO = Column("ratio", "Ratio", "ratio")
INTERVAL = Column("interval", "95% interval", "interval")
P_VALUE = Column("p_value", "p", "p")
ADJUSTED_P = Column("adjusted_p", "Adjusted p", "p")
# Where the decision is stated as a harm, what is shown in place of each favourable figure.
HARM_COLUMNS = {
    "selected": Column("adverse", "Adverse", "count"),
    "rate": Column("adverse_rate", "Adverse rate", "percent"),
    "expected": Column("expected_adverse", "Expected", "number"),
    "batch_selected": Column("batch_adverse", "Adverse in it", "count"),
}


@dataclass(slots=True)
class Sheet:
    """A table that is still being worked on. Its findings have no words yet."""

    head: Head
    groups: list[GroupRow]
    reference: str | None = None
    observations: list[Observation] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)

    @property
    def status(self) -> Status:
        return worst({seen.status for seen in self.observations})

    def finish(self) -> Table:
        head = self.head
        title = head.title if self.observations else ""
        names = {"harm": head.harm, "step": head.step}
        return Table(
            attribute=head.attribute,
            stage=head.stage,
            segment=dict(head.segment) or None,
            metric=head.metric,
            status=self.status,
            reference=self.reference,
            groups=list(map(_with_harms, self.groups)) if head.harm else self.groups,
            findings=[word(seen, title) for seen in self.observations],
            curves=self.curves,
            details=self.details | {key: name for key, name in names.items() if name},
        )


def _with_harms(row: GroupRow) -> GroupRow:
    """Each favourable figure's complement, beside it."""
    total, harms = row["total"], {}
    wholes = {"selected": total, "expected": total, "batch_selected": row.get("batch_total")}
    for key in wholes.keys() & row.keys():
        harms[HARM_COLUMNS[key].key] = None if row[key] is None else wholes[key] - row[key]
    if "rate" in row:
        harms["adverse_rate"] = harms["adverse"] / total if total else None
    return row | dict(sorted(harms.items()))


def make_sheets(
    tally: Tally,
    figures: Figures,
    observations: Iterable[Observation] = (),
    references: Sequence[str | None] = (),
) -> list[Sheet]:
    """A sheet for each table, whose rows end with its unknown bucket. Figures that a bucket lacks are None."""
    tables = len(tally.heads)
    columns = {
        "group": [*tally.labels, *[UNKNOWN_LABEL] * tables],
        "unknown": [False] * tally.known + [True] * tables,
        "total": tally.all_total.tolist(),
    }
    for key, figure in figures.items():
        columns[key] = [*plain(figure), *[None] * (tally.known + tables - len(figure))]
    rows = records(columns)
    sheets = [
        Sheet(head, [*rows[span], bucket], reference)
        for head, span, bucket, reference in zip(
            tally.heads, tally.spans(), rows[tally.known :], references or [None] * tables, strict=True
        )
    ]
    add_observations(sheets, observations)
    return sheets


def add_observations(sheets: Iterable[Sheet], observations: Iterable[Observation]) -> None:
    """Put each on the sheet that has its head."""
    by_head = {sheet.head: sheet.observations for sheet in sheets}
    for seen in observations:
        by_head[seen.head].append(seen)


def has_low_notes(sheets: Iterable[Sheet]) -> bool:
    """Whether anything is past its limit, though it could be chance."""
    return any(seen.code == Code.INCONCLUSIVE for sheet in sheets for seen in sheet.observations)


def selection_figures(tally: Tally) -> dict[str, Figure]:
    return {"selected": tally.all_selected, "rate": divide(tally.all_selected, tally.all_total)}


def records(columns: Figures) -> list[dict[str, Any]]:
    """Columns as rows.

    >>> records({"group": ["F", "M"], "rate": np.array([0.5, np.nan])})
    [{'group': 'F', 'rate': 0.5}, {'group': 'M', 'rate': None}]
    """
    # Copying a row that has its keys is the quickest way to make one, and a run can have a million.
    blank = dict.fromkeys(columns)
    rows: list[dict[str, Any]] = [blank.copy() for _ in next(iter(columns.values()), ())]
    for key, figure in columns.items():
        for row, value in zip(rows, plain(figure), strict=True):
            row[key] = value
    return rows


def plain(figure: Figure) -> Sequence[Any]:
    """Python values that JSON can hold: None for NaN and infinity."""
    if not isinstance(figure, np.ndarray):
        return figure
    if figure.dtype.kind == "f":
        undefined = ~np.isfinite(figure)
        figure = figure.astype(object)
        figure[undefined] = None
    values: list[Any] = figure.tolist()
    return values


def intervals(low: Floats, high: Floats) -> list[tuple[float | None, float | None] | None]:
    """Each pair of limits, and None where the lower one is NaN."""
    limits = zip(plain(low), plain(high), strict=True)
    return [None if absent else pair for pair, absent in zip(limits, np.isnan(low).tolist(), strict=True)]


def only(figure: Ints, shown: Mask) -> list[int | None]:
    """Whole numbers have no NaN, so those that are not shown become None."""
    return [value if kept else None for value, kept in zip(figure.tolist(), shown.tolist(), strict=True)]


def indexes(mask: Mask) -> list[int]:
    found: list[int] = np.flatnonzero(mask).tolist()
    return found


def divide(numerator: Ints | Floats, denominator: Ints | Floats) -> Floats:
    """NaN where the denominator is zero."""
    quotient: Floats = numerator / np.where(denominator == 0, np.nan, denominator)
    return quotient


def lowest(figure: Floats) -> float | None:
    return None if np.isnan(figure).all() else float(np.nanmin(figure))
