"""The line on which a cell first holds a text, so that an error can point to a value without showing it."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from io import StringIO

from fairness_checks.sources.files.csv_header import Dialect
from fairness_checks.sources.files.staging import File, text_blocks


def delimited_line(files: Iterable[tuple[File, Dialect]], text: str) -> str | None:
    for file, dialect in files:
        for number, lines in _lines_with(file, {text, text.replace('"', '""')}, dialect.lines_before):
            with suppress(csv.Error):
                cells = next(csv.reader(StringIO(lines), delimiter=dialect.delimiter, skipinitialspace=True))
                if text.replace("\r\n", "\n") in map(str.strip, cells):
                    return f"line {number:,} of {file.name}"
    return None


def json_line(files: Iterable[File], text: str) -> str | None:
    spellings = {json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    spellings |= {spelling.replace("/", r"\/") for spelling in spellings}
    for file in files:
        for number, line in _lines_with(file, spellings, 0):
            with suppress(ValueError, AttributeError, RecursionError):
                values = json.loads(line, parse_int=str, parse_float=str, parse_constant=str).values()
                if text in (
                    value.strip() if isinstance(value, str) else json.dumps(value) for value in values
                ):
                    return f"line {number:,} of {file.name}"
    return None


def _lines_with(file: File, spellings: Collection[str], skip: int) -> Iterator[tuple[int, str]]:
    """The lines in which a spelling is not part of a longer word. Parsing every line would take far longer."""
    # A pattern that starts with plain text is searched for as quickly as the text itself.
    patterns = [
        re.compile(rf"{plain}(?<![\w.]{plain})(?![\w.])")
        for plain in (re.escape(spelling.replace("\r\n", "\n")) for spelling in spellings if spelling)
    ]
    number = skip + 1
    with suppress(OSError):
        for block in text_blocks(file.path, skip):
            start = 0
            for first, last in sorted(
                found.span() for pattern in patterns for found in pattern.finditer(block)
            ):
                counted_to, start = start, block.rfind("\n", 0, first) + 1
                number += block.count("\n", counted_to, start)
                yield number, block[start : block.find("\n", last) + 1 or None]
            number += block.count("\n", start)
