"""Rows that add up other rows, which must not be counted as people.

A label alone does not make a total: `Black / Total` may be a group. So a label is judged by all of its rows.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fairness_checks.sources.files.staging import File

NUMBER = re.compile(r"[-+(]?[$€£]?\s?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%)$€£]?")
# Every label has one of these words.
TOTAL_WORD = re.compile("total|totaal|gesamt|summe", re.IGNORECASE)
# "Sales Total" is how Excel labels the subtotal of a part.
_LABEL = re.compile(
    r"((grand |overall |sub[- ]?|sous-|(?P<part>.+) )?totals?"
    r"( (for .+|count|rows|records|people|applicants|candidates|g[ée]n[ée]ral|geral))?"
    r"|(eind|sub)?totaal|totale( complessivo)?|(gesamt|zwischen)?summe|(ins)?gesamt|gesamtergebnis)"
    r"( ?\(\d[\d,]*\))? ?:?",
    re.IGNORECASE,
)
_FILLER = re.compile(rf"{_LABEL.pattern}|all|n/?a|[-–—]*|{NUMBER.pattern}", re.IGNORECASE)

# Reads the rows that are not blank, each after the number of its page. A repeated header starts another page.
PagedRows = Callable[[], Iterable[tuple[int, Sequence[str]]]]


class Label(NamedTuple):
    """A cell that may name a total. `part` is what comes before the word, as `sales` in `sales total`."""

    column: int
    text: str
    part: str | None


@dataclass
class _Use:
    """The rows that hold one label, and the columns that any of them fills."""

    rows: int = 0
    only_numbers: bool = True
    filled: set[int] = field(default_factory=set)


def total_label(cells: Sequence[str]) -> Label | None:
    """The label of a row that starts with one, and then has nothing but numbers and blanks.

    >>> total_label(["", "Sales Total", "1,200"])
    Label(column=1, text='sales total', part='sales')
    >>> total_label(["Total", "Female", "1"]) is None
    True
    """
    first = next((at for at, cell in enumerate(cells) if cell.strip()), None)
    if first is None:
        return None
    label = _label(first, cells[first])
    if label and all(_FILLER.fullmatch(cell.strip()) for cell in cells[first + 1 :]):
        return label
    return None


def lines_with_total(file: File, skip: int, most: int) -> int:
    """How many lines after the first `skip` have a word that labels totals, counting no further than `most`."""
    found = 0
    for block in map(str.lower, file.text_blocks(skip)):
        if _has_total_word(block):
            found += sum(map(_has_total_word, block.split("\n")))
        if found >= most:
            return most
    return found


def find_totals(rows: PagedRows) -> dict[int, set[Label]]:
    """The labels of the rows to leave out, for each page that ends in a total."""
    uses: dict[Label, _Use] = defaultdict(_Use)
    last: dict[int, Label | None] = {}
    usually_filled: set[int] = set()
    for page, cells in rows():
        labels = _labels(cells) if _has_total_word("".join(cells).lower()) else []
        leading = total_label(cells) if labels else None
        last[page] = leading
        if leading is None and len(usually_filled) < len(cells):
            usually_filled |= _filled(cells)
        for label in labels:
            uses[label].rows += 1
            uses[label].only_numbers &= leading is not None
            uses[label].filled |= _filled(cells)
    endings = Counter(filter(None, last.values()))
    if not any(uses[label].rows == count for label, count in endings.items()):
        return {}
    totals = _adding_up(uses, endings, usually_filled, _plain_labels(uses, rows))
    # A total at the very end also closes the pages before it, as they are one report.
    closes_all = last[max(last)] in totals
    return {page: totals for page, label in last.items() if closes_all or label in totals}


def _adding_up(
    uses: Mapping[Label, _Use], endings: Mapping[Label, int], usually_filled: set[int], plain: set[Label]
) -> set[Label]:
    """The labels that name sums. `endings` counts the pages that end in each."""

    def adds_up(label: Label, use: _Use) -> bool:
        if label in endings:
            return use.rows == endings[label]
        leaves_a_blank = bool(usually_filled - use.filled)
        signs = (label in plain, leaves_a_blank)
        return use.only_numbers and (any(signs) if use.rows == 1 else all(signs))

    likely = {label for label, use in uses.items() if adds_up(label, use)}
    # Where `Black / Total` is a group, so is `Asian / Total`, though it has only one row.
    group_columns = {label.column for label in uses.keys() - likely - plain}
    return {label for label in likely if label in plain or label.column not in group_columns}


def _plain_labels(labels: Iterable[Label], rows: PagedRows) -> set[Label]:
    """Those that plainly name a sum: `Subtotal`, or `Sales Total` in a column that also holds `Sales`."""
    parts = {(label.column, label.part) for label in labels if label.part}
    columns = {column for column, _ in parts}
    found = set()
    if parts:
        for _, cells in rows():
            values = {(at, cells[at].strip().lower()) for at in columns if at < len(cells)}
            found |= parts & values
    return {label for label in labels if not label.part or (label.column, label.part) in found}


def _has_total_word(lowered: str) -> bool:
    """As `TOTAL_WORD`, but many times quicker."""
    return "total" in lowered or "totaal" in lowered or "gesamt" in lowered or "summe" in lowered


def _labels(cells: Sequence[str]) -> list[Label]:
    labels = (_label(column, cell) for column, cell in enumerate(cells))
    return [label for label in labels if label]


def _label(column: int, cell: str) -> Label | None:
    found = _LABEL.fullmatch(cell.strip().lower())
    return Label(column, found[0], found["part"]) if found else None


def _filled(cells: Sequence[str]) -> set[int]:
    return {at for at, cell in enumerate(cells) if cell.strip()}
