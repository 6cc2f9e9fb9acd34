"""Rows that add up other rows, which must not be counted as people.

A label alone does not make a total: `Black / Total` may be a group. So a label is judged by all of its rows.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fairness_checks.sources.files.layout import NUMBER

# "Sales Total" is how Excel labels the subtotal of a part.
_LABEL = re.compile(
    r"((grand |overall |sub[- ]?|sous-|(?P<part>.+) )?totals?"
    r"( (for .+|count|rows|records|people|applicants|candidates|g[ée]n[ée]ral|geral))?"
    r"|(eind|sub)?totaal|totale( complessivo)?|(gesamt|zwischen)?summe|(ins)?gesamt|gesamtergebnis)"
    r"( ?\(\d[\d,]*\))? ?:?",
    re.IGNORECASE,
)
_FILLER = re.compile(rf"{_LABEL.pattern}|all|n/?a|[-–—]*|{NUMBER.pattern}", re.IGNORECASE)

# The rows that are not blank, each with the number of its table. A repeated header starts another table.
TableRows = Callable[[], Iterable[tuple[int, Sequence[str]]]]


class Label(NamedTuple):
    """`part` is what comes before the word, as `sales` in `sales total`."""

    column: int
    text: str
    part: str | None


@dataclass
class _Use:
    """The rows that hold one label, and the columns that any of them fills."""

    rows: int = 0
    only_numbers: bool = True
    filled: set[int] = field(default_factory=set)


def has_total_word(lowered: str) -> bool:
    """True of any text with a label in it, and far quicker than matching each cell."""
    return "total" in lowered or "totaal" in lowered or "gesamt" in lowered or "summe" in lowered


def total_label(cells: Sequence[str]) -> Label | None:
    """The label of a row that starts with one, and then has nothing but numbers and blanks."""
    first = next((at for at, cell in enumerate(cells) if cell.strip()), None)
    label = None if first is None else _label(first, cells[first])
    return (
        label
        if label and all(_FILLER.fullmatch(cell.strip()) for cell in cells[label.column + 1 :])
        else None
    )


def find_totals(rows: TableRows) -> dict[int, set[Label]]:
    """The labels of the rows to leave out, for each table that ends in a total."""
    uses: dict[Label, _Use] = defaultdict(_Use)
    last: dict[int, Label | None] = {}
    usually_filled: set[int] = set()
    for table, cells in rows():
        worded = has_total_word("".join(cells).lower())
        labels = [*filter(None, map(_label, range(len(cells)), cells))] if worded else []
        last[table] = own = total_label(cells) if labels else None
        if own is None and len(usually_filled) < len(cells):
            usually_filled |= _filled(cells)
        for label in labels:
            uses[label].rows += 1
            uses[label].only_numbers &= own is not None
            uses[label].filled |= _filled(cells)
    endings = Counter(filter(None, last.values()))
    if not any(uses[label].rows == count for label, count in endings.items()):
        return {}
    totals = _adding_up(uses, endings, usually_filled, _plain_labels(uses, rows))
    # A total at the very end also closes the tables before it: they are the pages of one report.
    return {table: totals for table, label in last.items() if label in totals or last[max(last)] in totals}


def _adding_up(
    uses: Mapping[Label, _Use], endings: Mapping[Label, int], usually_filled: set[int], plain: set[Label]
) -> set[Label]:
    def adds_up(label: Label, use: _Use) -> bool:
        if label in endings:
            return use.rows == endings[label]
        signs = label in plain, bool(usually_filled - use.filled)
        return use.only_numbers and (any(signs) if use.rows == 1 else all(signs))

    likely = {label for label, use in uses.items() if adds_up(label, use)}
    # Where `Black / Total` is a group, so is `Asian / Total`, though it has only one row.
    group_columns = {label.column for label in uses.keys() - likely - plain}
    return {label for label in likely if label in plain or label.column not in group_columns}


def _plain_labels(labels: Iterable[Label], rows: TableRows) -> set[Label]:
    """Those that plainly name a sum: `Subtotal`, or `Sales Total` in a column that also holds `Sales`."""
    parts = {(label.column, label.part) for label in labels if label.part}
    columns = {column for column, _ in parts}
    values = ((at, cells[at].strip().lower()) for _, cells in rows() for at in columns if at < len(cells))
    found = parts.intersection(values) if parts else set()
    return {label for label in labels if not label.part or (label.column, label.part) in found}


def _label(column: int, cell: str) -> Label | None:
    found = _LABEL.fullmatch(cell.strip().lower())
    return found and Label(column, found[0], found["part"])


def _filled(cells: Sequence[str]) -> set[int]:
    return {at for at, cell in enumerate(cells) if cell.strip()}
