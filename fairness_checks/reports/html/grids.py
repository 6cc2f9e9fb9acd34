"""Ratios laid out in two directions: an intersection's heat map, and a funnel's stages."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fairness_checks.judging.pairs import LARGE_GROUP
from fairness_checks.reports.html.charts import finite
from fairness_checks.result import SEVERITY, GroupRow, Status, Table
from fairness_checks.wording import PART_SEPARATOR, counted, ratio_text, table_title

_MOST_COLUMNS, _MOST_CELLS = 10, 200
_LABEL_WIDTH, _CELL_WIDTH = 8, 7
# A cell is one shade stronger for each of these that its ratio is below.
_SHADES = (0.95, 0.88, 0.8, 0.6)

# The status of each group that failed or warned.
Statuses = Mapping[str | None, Status]


class Cell(NamedTuple):
    """One ratio, if there is one. `heat` is its shade, from 0 to 4."""

    figure: str = ""
    remark: str = ""
    status: Status = "pass"
    heat: int | None = None


class Heading(NamedTuple):
    """A column's heading. `marked` says why it stands out, if it does."""

    text: str
    remark: str = ""
    marked: str = ""


class Grid(NamedTuple):
    """Rows of cells, each row with its label."""

    caption: str
    remark: str
    corner: str
    headings: Sequence[Heading]
    rows: Sequence[tuple[str, Sequence[Cell]]]
    left_out: str = ""

    @property
    def width(self) -> int:
        """In ems, the least that it takes to draw the cells side by side."""
        return _LABEL_WIDTH + _CELL_WIDTH * len(self.headings)


def heat_map(
    table: Table,
    statuses: Statuses,
    parts: Sequence[str],
    labels: Callable[[str], set[str]],
    threshold: float | None,
) -> Grid | None:
    """An intersection's first part against the others. `labels` gives those of an attribute on its own.

    None where it would be too large or too empty to read, or where a label cannot be split for certain.
    """
    rows = [row for row in table.groups if not row["unknown"]]
    if len(rows) > _MOST_CELLS or not any(finite(row.get("ratio")) for row in rows):
        return None
    splits = _split([row["group"] for row in rows], parts, labels)
    if splits is None:
        return None
    across_name, down_name = parts[0], PART_SEPARATOR.join(parts[1:])
    across, down = sorted({head for head, _ in splits}), sorted({tail for _, tail in splits})
    if len(across) > len(down):
        across, down = down, across
        across_name, down_name = down_name, across_name
        splits = [(tail, head) for head, tail in splits]
    if len(across) > _MOST_COLUMNS or len(across) * len(down) > min(_MOST_CELLS, 4 * len(rows)):
        return None
    cells, harm = {}, table.details.get("harm")
    for split, row in zip(splits, rows, strict=True):
        remark = "reference" if row["group"] == table.reference else counted(row["total"], "row")
        cells[split] = _cell(row, statuses, threshold, remark)
    return Grid(
        caption=f"Ratios by {down_name} and {across_name}.",
        remark=f"Stronger colour is lower, which is {harm} more often."
        if harm
        else "Stronger colour is lower.",
        corner=down_name,
        headings=[Heading(label) for label in across],
        rows=[(left, [cells.get((top, left), Cell(remark="no rows")) for top in across]) for left in down],
    )


def funnel_grid(
    tables: Sequence[Table],
    statuses: Sequence[Statuses],
    groups: Sequence[str],
    left_out: str,
    threshold: float | None,
) -> Grid:
    """The groups against the stages. The last of the tables is the end-to-end one."""
    whole = tables[-1]
    by_group = [{row["group"]: row for row in table.groups if not row["unknown"]} for table in tables]

    def cell(at: int, group: str) -> Cell:
        row = by_group[at].get(group)
        if row is None:
            return Cell(remark="no rows")
        so_far = row.get("cumulative_ratio")
        remark = f"cumulative {ratio_text(so_far, threshold)}" if finite(so_far) else ""
        if tables[at] is whole:
            remark = f"{row['selected']:,} of {row['total']:,}"
        return _cell(row, statuses[at], threshold, remark)

    behind, main_stage = _furthest_behind(whole)
    steps = {table.stage: table.details.get("step", table.stage or "") for table in tables}
    return Grid(
        caption=f"{table_title(whole.attribute, segment=whole.segment)}, stage by stage.",
        remark=f"The gap for {behind} is widest at {steps[main_stage]}." if main_stage else "",
        corner=whole.attribute,
        headings=[
            Heading(
                "End to end" if table is whole else steps[table.stage],
                f"against {table.reference}" if table.reference else "",
                "contributes most" if table.stage == main_stage else "",
            )
            for table in tables
        ],
        rows=[(group, [cell(at, group) for at in range(len(tables))]) for group in groups],
        left_out=left_out,
    )


def _furthest_behind(whole: Table) -> tuple[str | None, str | None]:
    """The flagged group, or else the lowest unless it is small, and the stage at which it loses most."""
    flagged = [found for found in whole.findings if found.status != "pass" and "main_stage" in found.details]
    if flagged:
        first = min(flagged, key=lambda found: (-SEVERITY[found.status], found.adjusted_p or 0))
        return first.group, first.details["main_stage"]
    lowest = whole.details.get("lowest_group")
    large = any(row["group"] == lowest and row["total"] >= LARGE_GROUP for row in whole.groups)
    return (lowest, whole.details["main_stage"]) if large else (None, None)


def _cell(row: GroupRow, statuses: Statuses, threshold: float | None, remark: str) -> Cell:
    ratio, status = row.get("ratio"), statuses.get(row["group"], "pass")
    if not finite(ratio):
        return Cell(remark=remark, status=status)
    heat = sum(ratio < shade for shade in _SHADES)
    return Cell(ratio_text(ratio, threshold), remark, status, heat)


def _split(
    joined: Sequence[str], parts: Sequence[str], labels: Callable[[str], set[str]]
) -> list[tuple[str, str]] | None:
    """A label may itself hold the separator, so a doubtful cut is settled by the labels seen elsewhere."""
    options = [_cuts(label, len(parts)) for label in joined]
    certain = [cuts[0] for cuts in options if len(cuts) == 1]
    if len(certain) == len(options):
        return certain
    heads = labels(parts[0]) | {head for head, _ in certain}
    tails = labels(PART_SEPARATOR.join(parts[1:])) | {tail for _, tail in certain}
    splits = []
    for cuts in options:
        support = [(head in heads) + (tail in tails) for head, tail in cuts]
        best = [cut for cut, score in zip(cuts, support, strict=True) if score == max(support)]
        if len(best) != 1:
            return None
        splits += best
    return splits


def _cuts(label: str, parts: int) -> list[tuple[str, str]]:
    """Every way to cut a label into its first part and the others."""
    pieces = label.split(PART_SEPARATOR)
    places = range(1, len(pieces) - parts + 2)
    return [(PART_SEPARATOR.join(pieces[:cut]), PART_SEPARATOR.join(pieces[cut:])) for cut in places]
