"""Copy the rows of an irregular file or a sheet to a regular CSV file, accounting for each one left out."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from fairness_checks.errors import DataError
from fairness_checks.reading.columns import header_key
from fairness_checks.sources.files.totals import find_totals, total_label
from fairness_checks.wording import counted

# Reads the rows afresh, each with its number.
Rows = Callable[[], Iterable[tuple[int, list[str]]]]


def write_rows(
    target: Path,
    rows: Rows,
    *,
    name: str,
    unit: str,
    headers: Sequence[str],
    wanted: Collection[str],
    may_have_totals: bool = True,
    fitted: Callable[[int, list[str]], list[str]] = lambda line, cells: cells,
) -> list[str]:
    """Write the rows that are data, and return notes on the others. `fitted` gives one the header's width."""
    left_out = _LeftOut(name, unit, headers, wanted)
    with target.open("w", encoding="utf-8", newline="") as stream:
        data = left_out.data(rows, may_have_totals=may_have_totals)
        csv.writer(stream).writerows(fitted(line, cells) for line, cells in data)
    return left_out.notes()


class _LeftOut:
    def __init__(self, name: str, unit: str, headers: Sequence[str], wanted: Collection[str]) -> None:
        self._name, self._unit = name, unit
        self._keys = [header_key(header) for header in headers]
        self._telling = set(map(header_key, wanted if len(wanted) > 1 else headers))
        self._found: dict[str, tuple[int, int]] = {}

    def data(self, rows: Rows, *, may_have_totals: bool) -> Iterator[tuple[int, list[str]]]:
        def table_rows() -> Iterator[tuple[int, list[str]]]:
            for table, _, cells in self._by_table(rows):
                if table is not None and "".join(cells).strip():
                    yield table, cells

        totals = find_totals(table_rows) if may_have_totals else {}
        for table, line, cells in self._by_table(rows):
            if table is None:
                self._record("Left out {} repeating the header", line)
            elif table in totals and total_label(cells) in totals[table]:
                self._record("Left out {} of totals", line)
            else:
                yield line, cells

    def notes(self) -> list[str]:
        return [
            f"{what.format(counted(count, 'row'))} in {self._name} "
            f"({'first at ' if count > 1 else ''}{self._unit} {line:,})."
            for what, (count, line) in self._found.items()
        ]

    def _by_table(self, rows: Rows) -> Iterator[tuple[int | None, int, list[str]]]:
        """Each row with the number of its table, or with None if it is the header that starts another."""
        # Looking for a word in the joined row is far quicker than comparing each cell.
        word = max(
            (part for key in self._telling for part in re.findall(r"[a-z0-9]+", key)), key=len, default=""
        )
        table = 0
        for line, cells in rows():
            is_header = word in "".join(cells).lower() and self._is_header(line, cells)
            table += is_header
            yield None if is_header else table, line, cells

    def _record(self, what: str, line: int) -> None:
        count, first = self._found.get(what, (0, line))
        self._found[what] = count + 1, first

    def _is_header(self, line: int, cells: Sequence[str]) -> bool:
        # A byte-order mark in the middle of a file hides the first cell's quotes from the parser.
        keys = [header_key(cell.strip('\ufeff"')) for cell in cells]
        if not self._telling.issubset(keys):
            return False
        if any(key != own for key, own in zip(keys, self._keys, strict=False) if own in self._telling):
            raise DataError(
                f"In {self._name}, {self._unit} {line:,} is a second header, in another order. "
                "Keep each table in its own file, and read them with a glob."
            )
        return True
