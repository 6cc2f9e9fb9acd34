"""Copy an irregular text file or a sheet to regular CSV, or name the line at fault.

Repeated headers and totals are left out of the copy, each with a note.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from fairness_checks.errors import DataError
from fairness_checks.reading.columns import header_key, header_words, loose_key
from fairness_checks.sources.files.csv_header import LONGEST_ROW, Dialect, ParseError, is_blank, parse
from fairness_checks.sources.files.staging import File, wrong_encoding
from fairness_checks.sources.files.totals import find_totals, lines_with_total, total_label
from fairness_checks.wording import counted

# Each row's cells, after the number of the line that it starts on.
Rows = Iterable[tuple[int, list[str]]]

_QUOTE_REMEDY = 'Close it, or put the whole value in quotes and write each quote inside it as "".'
_DOS_END_OF_FILE = ["\x1a"]


def repair(
    file: File, dialect: Dialect, wanted: Collection[str], target: Path, total_word: str | None = None
) -> list[str]:
    """Write a regular copy of a text file, and return notes on what was left out.

    `total_word` marks the file's only total, where the caller has already found and noted it.
    """
    row_names = dialect.may_have_row_names and _has_row_names(file, dialect)
    table = DataRows(file.name, "line", dialect.headers, wanted)
    read = partial(_parsed, file, dialect)
    if total_word:
        rows = table.data(read, may_have_totals=False)
        rows = ((line, cells) for line, cells in rows if total_word not in "".join(cells))
    else:
        rows = table.data(read, may_have_totals=lines_with_total(file, dialect.lines_before, most=1) > 0)
    write_csv(target, _named_fields(rows, file.name, dialect, row_names=row_names))
    if not row_names:
        return table.notes()
    note = f"Took the first field of each row of {file.name} as R's row name, since it has no header."
    return [note, *table.notes()]


def write_csv(target: Path, rows: Iterable[Sequence[str]]) -> None:
    """Write rows with no header, in the default `Dialect`."""
    with target.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)


@dataclass
class _LeftOut:
    first_line: int
    rows: int = 0


class DataRows:
    """Tells the data below a header from repeated headers and totals, and keeps count of those.

    `unit` is the user's word for a row's place: line or row.
    """

    def __init__(self, name: str, unit: str, headers: Sequence[str], wanted: Collection[str]) -> None:
        self._name = name
        self._unit = unit
        self._keys = [header_key(header) for header in headers]
        # A row with all of these is a header. One name alone could be a value.
        self._telling = set(map(loose_key, wanted))
        if len(self._telling) < 2:
            self._telling = set(map(loose_key, headers))
        self._names = [header for header in headers if loose_key(header) in self._telling]
        self._left_out: dict[str, _LeftOut] = {}

    def data(self, read: Callable[[], Rows], *, may_have_totals: bool = True) -> Rows:
        """The rows that are data. `read` starts from the top each time, as totals take several passes."""

        def filled_rows() -> Iterator[tuple[int, list[str]]]:
            for page, _, cells in self._paged(read()):
                if page is not None and not is_blank(cells):
                    yield page, cells

        totals = find_totals(filled_rows) if may_have_totals else {}
        for page, line, cells in self._paged(read()):
            if page is None:
                self._leave_out("repeating the header", line)
            elif page in totals and total_label(cells) in totals[page]:
                self._leave_out("of totals", line)
            else:
                yield line, cells

    def notes(self) -> list[str]:
        """What `data` left out, once it has been read to its end."""
        notes = []
        for kind, left_out in self._left_out.items():
            place = f"{self._unit} {left_out.first_line:,}"
            if left_out.rows > 1:
                place = f"first at {place}"
            notes.append(f"Left out {counted(left_out.rows, 'row')} {kind} in {self._name} ({place}).")
        return notes

    def _leave_out(self, kind: str, line: int) -> None:
        self._left_out.setdefault(kind, _LeftOut(line)).rows += 1

    def _paged(self, rows: Rows) -> Iterator[tuple[int | None, int, list[str]]]:
        """Each row after the number of its page, or after None if it is the header that starts another."""
        # Looking for one word in the joined row is far quicker than comparing each cell.
        words = [word.lower() for name in self._names for word in header_words(name)]
        word = max(filter(str.isascii, words), key=len, default="")
        page = 0
        for line, cells in rows:
            if word in "".join(cells).lower() and self._is_header(line, cells):
                page += 1
                yield None, line, cells
            else:
                yield page, line, cells

    def _is_header(self, line: int, cells: Sequence[str]) -> bool:
        # A byte-order mark in the middle of a file hides the first cell's quotes from the parser.
        keys = [header_key(cell.strip('\ufeff"')) for cell in cells]
        if not self._telling.issubset(map(loose_key, keys)):
            return False
        moved = (
            key != own and (key in self._keys or loose_key(key) != loose_key(own))
            for key, own in zip(keys, self._keys, strict=False)
            if loose_key(own) in self._telling
        )
        if any(moved):
            raise DataError(
                f"In {self._name}, {self._unit} {line:,} is a second header, in another order. "
                "Keep each table in its own file, and read them with a glob."
            )
        return True


def _parsed(file: File, dialect: Dialect) -> Rows:
    """The rows below the header."""
    start = dialect.lines_before + 1

    def lines(stream: Iterable[str]) -> Iterator[str]:
        for number, line in islice(enumerate(stream, 1), dialect.lines_before, None):
            if '" ' in line and dialect.delimiter != " ":
                yield _without_padding(line, dialect.delimiter, in_quotes=number > start)
            else:
                yield line

    try:
        with file.path.open(encoding="utf-8-sig", newline="") as stream:
            reader = parse(lines(stream), dialect.delimiter, strict=True)
            for cells in reader:
                end = dialect.lines_before + reader.line_num
                if end > start and any(_has_swallowed_rows(cell, dialect) for cell in cells):
                    raise DataError(
                        f"In {file.name}, a quote on line {start:,} is not closed until line {end:,}, "
                        f"which would merge those rows into one. {_QUOTE_REMEDY}"
                    )
                yield start, [""] if cells == _DOS_END_OF_FILE else cells
                start = end + 1
    except UnicodeError:
        raise wrong_encoding(file.name) from None
    except ParseError:
        raise DataError(
            f"In {file.name}, line {start:,} has a stray or unclosed quote, or a value of more than "
            f"{LONGEST_ROW:,} characters. {_QUOTE_REMEDY}"
        ) from None


def _without_padding(line: str, delimiter: str, *, in_quotes: bool) -> str:
    """A line with no spaces after its closing quotes. DuckDB allows them, and Python's parser does not.

    `in_quotes` says that the line continues a quoted value. As in DuckDB, `"a" "b"` is the one value `a b`.

    >>> _without_padding('"a" ,"b"" ,c"  ,"d" "e"', ",", in_quotes=False)
    '"a","b"" ,c","d e"'
    """
    if in_quotes:
        return _without_padding('"' + line, delimiter, in_quotes=False)[1:]

    def tidied(field: re.Match[str]) -> str:
        rest = re.sub(r'""|"( +)"', lambda quotes: quotes[1] or quotes[0], field["rest"])
        return field["opening"] + rest

    mark = re.escape(delimiter)
    opening = rf'(?P<opening>(?:^|{mark}) *")'
    rest = r'(?P<rest>(?:[^"]|" *")*+"?)'
    return re.sub(rf"{opening}{rest} *(?=[{mark}\r\n]|$)", tidied, line)


def _has_swallowed_rows(cell: str, dialect: Dialect) -> bool:
    """Whether a cell has line breaks, and as many delimiters as whole rows would have put there.

    Two stray quotes make valid CSV in which all the rows between them are one cell.
    """
    breaks = len(re.findall(r"[\r\n]+", cell))
    delimiters = cell.count(dialect.delimiter)
    # In prose a space follows each comma. A row's own text may have such commas too, but seldom.
    if not dialect.spaced and cell.count(dialect.delimiter + " ") * 2 >= delimiters:
        delimiters = 0
    return breaks > 0 and delimiters >= breaks * (dialect.width - 1)


def _has_row_names(file: File, dialect: Dialect) -> bool:
    """Whether this is R's write.table, which starts each row with a quoted name that has no header."""
    with file.path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        unquoted = {line for line, text in enumerate(stream, 1) if not text.startswith('"')}
    names: set[str] = set()
    overflows = False
    for line, cells in _parsed(file, dialect):
        if is_blank(cells):
            continue
        if line in unquoted or cells[0] in names:
            return False
        names.add(cells[0])
        overflows = overflows or not is_blank(cells[dialect.header_width :])
    return overflows


def _named_fields(rows: Rows, name: str, dialect: Dialect, *, row_names: bool) -> Iterator[list[str]]:
    """The fields that have headers. Every row must be as wide as the others, or a value may be misplaced."""
    first = 1 if row_names else 0
    named = len(dialect.headers)
    room = first + dialect.header_width
    for line, cells in rows:
        overflows = len(cells) > room and not is_blank(cells[room:])
        if is_blank(cells):
            # The engine leaves out blank rows, with a note.
            yield [""] * named if cells else []
        elif len(cells) == dialect.width and not overflows:
            yield cells[first : first + named]
        else:
            raise DataError(
                f"In {name}, line {line:,} has {counted(len(cells), 'field')} where "
                f"{room if overflows else dialect.width:,} are expected. "
                f"Complete or remove the line, and quote any value that holds {dialect.delimiter!r}. "
                "If every line is like it, set `delimiter`, or give all the `columns` and `skip` the header."
            )
