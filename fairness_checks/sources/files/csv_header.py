"""The header and layout of a text file or a sheet, from its first rows.

The policy's columns tell the header from a title, and one delimiter from another. DuckDB's sniffer is not
used, because it drops rows.
"""

from __future__ import annotations

import importlib.util
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from fairness_checks.errors import DataError
from fairness_checks.privacy import is_identifier
from fairness_checks.reading.columns import header_key, loose_key, missing_columns
from fairness_checks.sources.files.staging import File, empty_file, wrong_encoding
from fairness_checks.sources.files.totals import NUMBER, total_label
from fairness_checks.wording import counted, listed

if TYPE_CHECKING:
    from _csv import Reader

    from fairness_checks.policy.source import Location

LONGEST_ROW = 2_000_000
SAMPLE_ROWS = 100
_SAMPLE_CHARACTERS = 1 << 16
_DELIMITERS = ",;\t|"
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t|]*[\r\n]*', re.IGNORECASE)
_EMAIL_OR_DATE = re.compile(r"\w@\w|\d[-/]\d\d?[-/]\d")


def _load_parser() -> Any:
    """Our own instance of Python's CSV parser. The limit on a field in `csv` belongs to the whole process."""
    spec: Any = importlib.util.find_spec("_csv")
    parser = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(LONGEST_ROW)
    return parser


_parser = _load_parser()
ParseError: type[Exception] = _parser.Error


class NumberedRow(NamedTuple):
    """A row's cells. `line` is the number of its last line, from 1."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Header:
    """The names of the columns, and the number of lines that come before the data."""

    names: tuple[str, ...]
    lines: int
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dialect:
    """How one text file is laid out."""

    # Unnamed columns at the end are left out of `headers`, and counted in `header_width`.
    headers: tuple[str, ...]
    header_width: int
    # The fields that every row must have. The first rows suggest it, and the scan holds all the others to it.
    width: int
    lines_before: int = 0
    delimiter: str = ","
    # Whether a space follows each delimiter.
    spaced: bool = False
    may_have_row_names: bool = False
    # None when the lines before the data already show that the file must be repaired.
    newline: str | None = "\r\n"


def parse(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Reader:
    """The cells of each row, as from `csv.reader`. It raises `ParseError`.

    >>> list(parse(['a; "b;c"'], ";"))
    [['a', 'b;c']]
    """
    reader: Reader = _parser.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    return reader


def is_blank(cells: Sequence[str]) -> bool:
    """Whether the cells hold nothing but white space."""
    return not "".join(cells).strip()


def read_dialect(file: File, options: Location, wanted: Collection[str]) -> tuple[Dialect, list[str]]:
    """A text file's layout, and notes on any titles above its header."""
    skip, delimiter = options.skip or 0, options.delimiter
    lines = _first_lines(file, skip)
    declared = _EXCEL_SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    if declared:
        skip, delimiter = max(skip, 1), delimiter or declared[1]
    if not delimiter and options.columns:
        delimiter = _delimiter_of_rows(file, lines, skip, len(options.columns))
    elif not delimiter:
        delimiter = _delimiter_of_header(lines, skip, wanted)

    rows = _sample(lines, skip, delimiter)
    if not rows and options.skip:
        raise DataError(f"{file.name} has nothing after `skip`. Lower it.")
    if not rows:
        raise empty_file(file.name)

    if options.columns:
        header = Header(tuple(options.columns), skip)
        # With no header to show the style, any row may have a space after its delimiters.
        quoted, spaced = False, True
    else:
        header = find_header(file.name, rows, wanted, "line")
        line = lines[header.lines - 1]
        quoted = line.startswith('"')
        spaced = line.count(delimiter + " ") >= max(line.count(delimiter) - 1, 1)

    headers = header.names
    while len(headers) > 1 and not headers[-1].strip():
        headers = headers[:-1]
    usual_width, _ = _usual_width([row for row in rows if row.line > header.lines])
    width = max(len(headers), usual_width)
    dialect = Dialect(
        headers=headers,
        header_width=len(header.names),
        width=width,
        lines_before=header.lines,
        delimiter=delimiter,
        spaced=spaced and delimiter != " ",
        may_have_row_names=quoted and width == len(header.names) + 1,
        newline=_newline(lines, header.lines),
    )
    return dialect, list(header.notes)


def find_header(name: str, rows: Sequence[NumberedRow], wanted: Collection[str], unit: str) -> Header:
    """The header among the first rows that are not blank. `unit` is the user's word for one: line or row."""
    header = fitting_row(rows, wanted) or _header_without_names(name, rows, wanted, unit)
    titles = [row for row in rows if row.line < header.line]
    for title in titles:
        if len(title.cells) == len(header.cells) and _filled(title.cells) >= max(_filled(header.cells), 3):
            raise DataError(
                f"In {name}, {unit} {title.line:,} is as full as a row of data, but the header is on {unit} "
                f"{header.line:,}. If nothing above the header is data, set `skip: {header.line - 1}`."
            )
    note = f"Left out {counted(len(titles), f'title {unit}')} above the header of {name}."
    return Header(tuple(header.cells), header.line, (note,) if titles else ())


def fitting_row(rows: Sequence[NumberedRow], wanted: Collection[str]) -> NumberedRow | None:
    """The first row that names every wanted column. A closer spelling wins, unless it starts a second table."""
    loose = first_naming(rows, wanted, loose_key)
    close = loose and first_naming(rows, wanted, header_key)
    if not (loose and close):
        return loose
    repeats = list(map(loose_key, loose.cells)) == list(map(loose_key, close.cells))
    return loose if repeats and any(loose.line < row.line < close.line for row in rows) else close


def first_naming(
    rows: Sequence[NumberedRow], wanted: Collection[str], key: Callable[[str], str]
) -> NumberedRow | None:
    """The first row that names every wanted column, where names with one `key` are the same."""
    keys = set(map(key, wanted))
    return next((row for row in rows if keys and keys <= set(map(key, row.cells))), None)


def most_named(rows: Sequence[NumberedRow], wanted: Collection[str]) -> int:
    """The most wanted columns that any one row names."""
    return max((_named(row, wanted) for row in rows), default=0)


def _header_without_names(
    name: str, rows: Sequence[NumberedRow], wanted: Collection[str], unit: str
) -> NumberedRow:
    """The header when no row names the wanted columns. That is an error, unless none are wanted."""
    header = _likeliest_header(rows, wanted)
    if _named(header, wanted) < 2 and _looks_like_data(header, rows):
        raise DataError(
            f"{name} seems to have no header: {unit} {header.line:,} looks like data. "
            "Name its columns in order with `columns`, or pass over a long title with `skip`."
        )
    keys = set(map(loose_key, header.cells))
    absent = [column for column in wanted if loose_key(column) not in keys]
    if absent:
        raise missing_columns(absent, header.cells, name, doubtful=_recurring(header, rows, wanted) > 0)
    return header


def _likeliest_header(rows: Sequence[NumberedRow], wanted: Collection[str]) -> NumberedRow:
    """The row that names most wanted columns, or else the first that is about as full as the rest."""
    if most_named(rows, wanted):
        return max(rows, key=lambda row: (_named(row, wanted), _filled(row.cells) > 1))
    usual = sorted(_filled(row.cells) for row in rows)[len(rows) // 2]
    enough = usual if usual <= 2 else usual * 2 // 3 + 1

    def is_full(row: NumberedRow) -> bool:
        # pandas and R give their first column no name.
        all_but_first = usual > 2 and not row.cells[0] and _filled(row.cells) == usual - 1
        return all_but_first or _filled(row.cells) >= enough

    return next(filter(is_full, rows))


def _looks_like_data(candidate: NumberedRow, rows: Sequence[NumberedRow]) -> bool:
    cells = [cell.strip() for cell in candidate.cells]
    values = sum(1 for cell in cells if NUMBER.fullmatch(cell) or _EMAIL_OR_DATE.search(cell))
    return any(map(is_identifier, cells)) or (values + _recurring(candidate, rows)) * 3 >= _filled(cells)


def _recurring(candidate: NumberedRow, rows: Sequence[NumberedRow], but: Collection[str] = ()) -> int:
    """How many of its cells come again in the same column, as values do and headers do not."""
    below: set[tuple[int, str]] = set()
    for row in rows:
        if row.line > candidate.line and row.cells != candidate.cells:
            below.update(enumerate(row.cells))
    recurring = below.intersection(enumerate(candidate.cells))
    return sum(1 for _, cell in recurring if cell.strip() and cell not in but)


def _named(row: NumberedRow, wanted: Collection[str]) -> int:
    return len(set(map(loose_key, wanted)).intersection(map(loose_key, row.cells)))


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _usual_width(rows: Sequence[NumberedRow]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(0, 0))


def _first_lines(file: File, skip: int) -> list[str]:
    try:
        with file.path.open(encoding="utf-8-sig", newline="") as stream:
            skipped = list(islice(stream, skip))
            sample = stream.read(_SAMPLE_CHARACTERS) + stream.readline(LONGEST_ROW)
            return [*skipped, *islice(io.StringIO(sample, newline=""), 3 * SAMPLE_ROWS)]
    except UnicodeError:
        raise wrong_encoding(file.name) from None


def _sample(lines: Sequence[str], skip: int, delimiter: str) -> list[NumberedRow]:
    """The first rows that are not blank."""
    reader = parse(lines[skip:], delimiter)
    rows: list[NumberedRow] = []
    # The scan reports a field that is too long, with its line.
    with suppress(ParseError):
        numbered = (NumberedRow(skip + reader.line_num, cells) for cells in reader if not is_blank(cells))
        rows.extend(islice(numbered, SAMPLE_ROWS))
    if len(rows) > 2 and rows[-1].line == len(lines) and lines[-1].endswith("\n") and '"' in "".join(lines):
        rows.pop()  # The sample may end inside a quoted field.
    return rows


def _delimiter_of_header(lines: Sequence[str], skip: int, wanted: Collection[str]) -> str:
    """The delimiter that shows the wanted columns soonest, or else the most regular table."""
    candidates = _DELIMITERS
    # Spaces separate only what R's write.table quoted: elsewhere they would cut titles into words.
    if len(lines) > skip and re.match(r'"[^"]*" "', lines[skip]):
        candidates += " "
    tables, header_lines = {}, {}
    for delimiter in candidates:
        rows = tables[delimiter] = _sample(lines, skip, delimiter)
        header = fitting_row(rows, wanted)
        if header:
            header_lines[delimiter] = header.line
            if header is rows[0]:
                break
    if header_lines:
        return min(header_lines, key=header_lines.__getitem__)

    def merit(delimiter: str) -> tuple[int, bool, int, bool]:
        width, count = _usual_width(tables[delimiter])
        # Commas occur inside values more often than the other delimiters do.
        return most_named(tables[delimiter], wanted), width > 1, count, width > 1 and delimiter != ","

    return max(tables, key=merit)


def _delimiter_of_rows(file: File, lines: Sequence[str], skip: int, width: int) -> str:
    """Without a header, the delimiter that gives every row this width. The first rows only rule some out."""

    def fits(cells: Sequence[str]) -> bool:
        return len(cells) >= width and is_blank(cells[width:])

    def fits_a_first_row(delimiter: str) -> bool:
        return any(fits(row.cells) for row in _sample(lines, skip, delimiter))

    def fits_every_row(delimiter: str) -> bool:
        with file.path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
            rows = parse(islice(stream, skip, None), delimiter)
            try:
                return all(fits(cells) or is_blank(cells) or total_label(cells) for cells in rows)
            except ParseError:
                return False

    likely = list(filter(fits_a_first_row, _DELIMITERS))
    if not likely:
        # The scan will name the first line that does not fit.
        return max(_DELIMITERS, key="".join(lines[skip:]).count)
    if len(likely) == 1:
        return likely[0]
    fitting = list(filter(fits_every_row, likely)) or likely[:1]
    if width > 1 and len(fitting) > 1:
        raise DataError(f"The rows of {file.name} can be split at any of {listed(fitting)}. Set `delimiter`.")
    return fitting[0]


def _newline(lines: Sequence[str], lines_before: int) -> str | None:
    """The line end, provided that DuckDB will count the lines before the data as we did."""
    before = lines[:lines_before]
    quote_in_title = any('"' in line for line in before[:-1])
    unpaired_quote = any(line.count('"') % 2 for line in before)
    if quote_in_title or unpaired_quote:
        return None
    ends = {line.removeprefix(line.rstrip("\r\n")) for line in before or lines[:1]}
    return ends.pop() if ends in ({"\n"}, {"\r\n"}) else None
