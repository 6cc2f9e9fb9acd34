"""How one delimited file is laid out, from its first lines. DuckDB's sniffer is not used: it drops rows."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from fairness_checks.errors import DataError
from fairness_checks.sources.files.layout import (
    SAMPLE_ROWS,
    Header,
    Row,
    find_header,
    fitting_row,
    most_named,
    usual_width,
)
from fairness_checks.sources.files.staging import File, empty_file, wrong_encoding
from fairness_checks.sources.files.totals import total_label
from fairness_checks.wording import listed

if TYPE_CHECKING:
    from fairness_checks.policy.source import Location

LONGEST_ROW = 2_000_000
_SAMPLE_CHARACTERS = 1 << 16
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Dialect:
    """`headers` leave out unnamed columns at the end, which `header_width` counts.

    `width` is the number of fields that every row must have. The first rows suggest it, and the scan holds
    all the others to it. `newline` is None when the lines before the data show that the file must be tidied.
    """

    headers: tuple[str, ...]
    header_width: int
    width: int
    lines_before: int = 0
    delimiter: str = ","
    spaced: bool = False
    may_have_row_names: bool = False
    newline: str | None = "\r\n"


def read_dialect(file: File, options: Location, wanted: Collection[str]) -> tuple[Dialect, list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    lines = _first_lines(file, options.skip or 0)
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t|]*[\r\n]*', lines[0], re.IGNORECASE) if lines else None
    skip = max(options.skip or 0, 1 if declared else 0)
    delimiter = options.delimiter or (declared[1] if declared else None)
    delimiter = delimiter or (
        _delimiter_of_rows(file, lines, skip, len(options.columns))
        if options.columns
        else _delimiter_of_header(lines, skip, wanted)
    )
    rows = _rows(lines, skip, delimiter)
    if not rows:
        raise (
            DataError(f"{file.name} has nothing after `skip`. Lower it.")
            if options.skip
            else empty_file(file.name)
        )
    if options.columns:
        # With no header to show the style, any row may have a space after its separators.
        header, quoted, spaced = Header(tuple(options.columns), skip), False, True
    else:
        header = find_header(file.name, rows, wanted, "line")
        line = lines[header.lines - 1]
        quoted, spaced = (
            line.startswith('"'),
            line.count(delimiter + " ") >= max(line.count(delimiter) - 1, 1),
        )

    headers = header.names
    while len(headers) > 1 and not headers[-1].strip():
        headers = headers[:-1]
    width = max(len(headers), usual_width([row for row in rows if row.line > header.lines])[0])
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


def _first_lines(file: File, skip: int) -> list[str]:
    try:
        with file.path.open(encoding="utf-8-sig", newline="") as stream:
            skipped = list(islice(stream, skip))
            sample = stream.read(_SAMPLE_CHARACTERS) + stream.readline(LONGEST_ROW)
            return [*skipped, *islice(io.StringIO(sample, newline=""), 3 * SAMPLE_ROWS)]
    except UnicodeError:
        raise wrong_encoding(file.name) from None


def _delimiter_of_header(lines: Sequence[str], skip: int, wanted: Collection[str]) -> str:
    """The delimiter that shows the wanted columns soonest, or else the most regular table."""
    # Spaces separate only what R's write.table quoted: elsewhere they would cut titles into words.
    quoted_words = any(re.match(r'"[^"]*" "', line) for line in lines[skip : skip + 1])
    tables, header_lines = {}, {}
    for delimiter in _DELIMITERS + " " * quoted_words:
        tables[delimiter] = rows = _rows(lines, skip, delimiter)
        if header := fitting_row(rows, wanted):
            header_lines[delimiter] = header.line
            if header is rows[0]:
                break
    if header_lines:
        return min(header_lines, key=header_lines.__getitem__)

    def merit(delimiter: str) -> tuple[int, bool, int, bool]:
        width, count = usual_width(tables[delimiter])
        # Commas occur inside values more often than the other delimiters do.
        return most_named(tables[delimiter], wanted), width > 1, count, width > 1 and delimiter != ","

    return max(tables, key=merit)


def _delimiter_of_rows(file: File, lines: Sequence[str], skip: int, width: int) -> str:
    """Without a header, the delimiter that gives every row this width. The first rows only rule some out."""

    def fits(cells: Sequence[str]) -> bool:
        return len(cells) >= width and not "".join(cells[width:]).strip()

    def fits_every_row(delimiter: str) -> bool:
        with (
            file.path.open(encoding="utf-8-sig", errors="replace", newline="") as stream,
            suppress(csv.Error),
        ):
            rows = csv.reader(islice(stream, skip, None), delimiter=delimiter, skipinitialspace=True)
            return all(fits(cells) or not "".join(cells).strip() or total_label(cells) for cells in rows)
        return False

    likely = [mark for mark in _DELIMITERS if any(fits(row.cells) for row in _rows(lines, skip, mark))]
    if len(likely) < 2:
        # Where none fits, the scan names the first line that does not.
        return likely[0] if likely else max(_DELIMITERS, key="".join(lines[skip:]).count)
    fitting = list(filter(fits_every_row, likely)) or likely[:1]
    if width > 1 and len(fitting) > 1:
        raise DataError(f"The rows of {file.name} can be split at any of {listed(fitting)}. Set `delimiter`.")
    return fitting[0]


def _rows(lines: Sequence[str], skip: int, delimiter: str) -> list[Row]:
    reader = csv.reader(lines[skip:], delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    # The scan reports a field that is too long, with its line.
    with suppress(csv.Error):
        numbered = (Row(skip + reader.line_num, cells) for cells in reader if "".join(cells).strip())
        rows.extend(islice(numbered, SAMPLE_ROWS))
    if len(rows) > 2 and rows[-1].line == len(lines) and lines[-1].endswith("\n") and '"' in "".join(lines):
        rows.pop()  # The sample may end inside a quoted field.
    return rows


def _newline(lines: Sequence[str], lines_before: int) -> str | None:
    """The line end, provided that DuckDB will count the lines before the data as we did."""
    start = lines[: max(lines_before, 1)]
    ends = {line[len(line.rstrip("\r\n")) :] for line in start}
    plain_titles = not any('"' in line for line in lines[: max(lines_before - 1, 0)])
    paired = not any(line.count('"') % 2 for line in lines[:lines_before])
    return ends.pop() if ends in ({"\n"}, {"\r\n"}) and plain_titles and paired else None
