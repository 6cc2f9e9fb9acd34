"""A delimited file through Python's parser, which tidies it or names the line at fault."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from fairness_checks.errors import DataError
from fairness_checks.sources.files.csv_header import LONGEST_ROW, Dialect
from fairness_checks.sources.files.footer import lines_with_total
from fairness_checks.sources.files.quotes import swallowed_rows
from fairness_checks.sources.files.staging import File, wrong_encoding
from fairness_checks.sources.files.tidy import write_rows
from fairness_checks.wording import counted

_QUOTE_REMEDY = 'Close it, or put the whole value in quotes and write each quote inside it as "".'


def write_tidy_copy(target: Path, file: File, dialect: Dialect, wanted: Collection[str]) -> list[str]:
    """Returns notes on what was left out."""
    row_names = int(dialect.may_have_row_names and _has_row_names(file, dialect))
    notes = write_rows(
        target,
        partial(_rows, file, dialect),
        name=file.name,
        unit="line",
        headers=dialect.headers,
        wanted=wanted,
        may_have_totals=lines_with_total(file.path, dialect, most=1) > 0,
        fitted=partial(_fitted, file.name, dialect, row_names),
    )
    note = f"Took the first field of each row of {file.name} as R's row name, since it has no header."
    return [note] * row_names + notes


def _rows(file: File, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """The rows with the line that each starts on."""
    line = dialect.lines_before + 1
    try:
        with file.path.open(encoding="utf-8-sig", newline="") as stream:
            lines = islice(stream, dialect.lines_before, None)
            reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
            for cells in reader:
                following = dialect.lines_before + reader.line_num + 1
                if following > line + 1 and any(swallowed_rows(cell, dialect) for cell in cells):
                    raise DataError(
                        f"In {file.name}, a quote on line {line:,} is not closed until line "
                        f"{following - 1:,}, which would merge those rows into one. {_QUOTE_REMEDY}"
                    )
                # DOS ends a file with this mark.
                yield line, [""] if cells == ["\x1a"] else cells
                line = following
    except UnicodeError:
        raise wrong_encoding(file.name) from None
    except csv.Error:
        raise DataError(
            f"In {file.name}, line {line:,} has a stray or unclosed quote, or a value of more than "
            f"{LONGEST_ROW:,} characters. {_QUOTE_REMEDY}"
        ) from None


def _has_row_names(file: File, dialect: Dialect) -> bool:
    """Whether this is R's write.table, which starts each row with a quoted name that has no header."""
    with file.path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        unquoted = {line for line, text in enumerate(stream, 1) if not text.startswith('"')}
    names: set[str] = set()
    overflows = False
    for line, cells in _rows(file, dialect):
        if "".join(cells).strip():
            if line in unquoted or cells[0] in names:
                return False
            names.add(cells[0])
            overflows = overflows or bool("".join(cells[dialect.header_width :]).strip())
    return overflows


def _fitted(name: str, dialect: Dialect, first: int, line: int, cells: list[str]) -> list[str]:
    """The named fields. Every row must be as wide as the others, or a value may be in the wrong column."""
    named = len(dialect.headers)
    if not "".join(cells).strip():
        # The engine leaves out blank rows, with a note.
        return [""] * named if cells else []
    room = first + dialect.header_width
    overflows = len(cells) > room and "".join(cells[room:]).strip()
    if len(cells) == dialect.width and not overflows:
        return cells[first : first + named]
    raise DataError(
        f"In {name}, line {line:,} has {counted(len(cells), 'field')} where "
        f"{room if overflows else dialect.width:,} are expected. "
        f"Complete or remove the line, and quote any value that holds {dialect.delimiter!r}. "
        "If every line is like it, set `delimiter`, or give all the `columns` and `skip` the header."
    )
