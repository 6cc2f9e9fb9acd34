"""Find the header among the first rows of a text file or a sheet."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from fairness_checks.errors import DataError
from fairness_checks.privacy import is_identifier
from fairness_checks.reading.columns import header_key, missing_columns
from fairness_checks.wording import counted

SAMPLE_ROWS = 100
NUMBER = re.compile(r"[-+(]?[$€£]?\s?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%)$€£]?")

# The files of one folder repeat the same few headers.
_key = lru_cache(maxsize=4096)(header_key)


class Row(NamedTuple):
    """`line` is the number of the row's last line, from 1."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Header:
    """The names of the columns, and the number of lines that come before the data."""

    names: tuple[str, ...]
    lines: int
    notes: tuple[str, ...] = ()


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def fitting_row(rows: Sequence[Row], wanted: Collection[str]) -> Row | None:
    """The first row that names every wanted column."""
    keys = set(map(_key, wanted))
    return next((row for row in rows if keys and keys <= set(map(_key, row.cells))), None)


def most_named(rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The most wanted columns that any one row names."""
    return max((_named(row, wanted) for row in rows), default=0)


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(0, 0))


def find_header(name: str, rows: Sequence[Row], wanted: Collection[str], unit: str) -> Header:
    """`rows` are the first that are not blank. `unit` is what the user calls one: a line or a row."""
    header = fitting_row(rows, wanted)
    if header is None:
        header = _likeliest(rows, wanted)
        if _named(header, wanted) < 2 and _is_data(header, rows):
            raise DataError(
                f"{name} seems to have no header: {unit} {header.line:,} looks like data. "
                "Name its columns in order with `columns`, or pass over a long title with `skip`."
            )
        keys = set(map(_key, header.cells))
        if absent := [column for column in wanted if _key(column) not in keys]:
            raise missing_columns(absent, header.cells, name, doubtful=_recurring(header, rows, wanted) > 0)
    titles = [row for row in rows if row.line < header.line]
    for title in titles:
        if len(title.cells) == len(header.cells) and filled(title.cells) >= max(filled(header.cells), 3):
            raise DataError(
                f"In {name}, {unit} {title.line:,} is as full as a row of data, but the header is on {unit} "
                f"{header.line:,}. If nothing above the header is data, set `skip: {header.line - 1}`."
            )
    note = f"Left out {counted(len(titles), f'title {unit}')} above the header of {name}."
    return Header(tuple(header.cells), header.line, (note,) if titles else ())


def _named(row: Row, wanted: Collection[str]) -> int:
    return len(set(map(_key, wanted)).intersection(map(_key, row.cells)))


def _likeliest(rows: Sequence[Row], wanted: Collection[str]) -> Row:
    """The row that names most wanted columns, or else the first that is about as full as the rest."""
    if most_named(rows, wanted):
        return max(rows, key=lambda row: (_named(row, wanted), filled(row.cells) > 1))
    usual = sorted(filled(row.cells) for row in rows)[len(rows) // 2]
    enough = usual if usual <= 2 else usual * 2 // 3 + 1
    # The unnamed first column of pandas and R does not make a header a title.
    return next(
        row
        for row in rows
        if filled(row.cells) >= enough or (filled(row.cells[1:]) == usual - 1 > 1 and not row.cells[0])
    )


def _is_data(candidate: Row, rows: Sequence[Row]) -> bool:
    cells = [cell.strip() for cell in candidate.cells]
    values = sum(1 for cell in cells if NUMBER.fullmatch(cell) or re.search(r"\w@\w|\d[-/]\d\d?[-/]\d", cell))
    return any(map(is_identifier, cells)) or (values + _recurring(candidate, rows)) * 3 >= filled(cells)


def _recurring(candidate: Row, rows: Sequence[Row], but: Collection[str] = ()) -> int:
    """How many of its cells come again in the same column, as values do and headers do not."""
    below = [row.cells for row in rows if row.line > candidate.line and row.cells != candidate.cells]
    return sum(
        1
        for position, cell in enumerate(candidate.cells)
        if cell.strip() and cell not in but and any(row[position : position + 1] == [cell] for row in below)
    )
