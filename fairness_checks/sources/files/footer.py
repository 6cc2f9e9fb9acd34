"""A text file's last row, when it is labelled as a total. Cutting it off is far quicker than tidying."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import NamedTuple

from fairness_checks.sources.files.csv_header import Dialect
from fairness_checks.sources.files.staging import text_blocks
from fairness_checks.sources.files.totals import has_total_word, total_label

_TAIL = 1 << 18


class Footer(NamedTuple):
    """`ends_file` is false when rows of bare separators follow."""

    offset: int
    ends_file: bool


def find_footer(path: Path, dialect: Dialect) -> Footer | None:
    """The last line that is not blank, if it has such a label."""
    blank = f'{dialect.delimiter}" \t\r\n\x1a\u00a0'.encode()
    with path.open("rb") as stream:
        # Sheets are saved with any number of blank rows after the last.
        start, content = path.stat().st_size, b""
        while start and not content:
            end, start = start, max(start - _TAIL, 0)
            stream.seek(start)
            content = stream.read(end - start).rstrip(blank)
        end = start + len(content)
        start = stream.seek(max(end - _TAIL, 0))
        before = stream.read(end - start)
        offset = stream.seek(start + max(map(before.rfind, (b"\n", b"\r"))) + 1)
        line, *later = stream.read().rstrip(b"\r\n").splitlines() or [b""]
    text = line[:_TAIL].decode(errors="replace")
    try:
        cells = next(csv.reader([text], delimiter=dialect.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    # A line longer than the tail is not seen whole, and is left to the parser.
    return Footer(offset, not later and offset > start) if total_label(cells) else None


def lines_with_total(path: Path, dialect: Dialect, most: int) -> int:
    """How many lines of data have a word that labels totals, counting no further than `most`."""
    found = 0
    for block in map(str.lower, text_blocks(path, dialect.lines_before)):
        if has_total_word(block):
            found += sum(map(has_total_word, block.split("\n")))
        if found >= most:
            return most
    return found
