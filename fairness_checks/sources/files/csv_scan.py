"""CSV and its kin, as SQL.

DuckDB reads a regular file where it lies, strictly. A file in which it meets anything irregular is repaired
once, and the copy is read in its place. The first rows of data never choose between the two, so their order
changes nothing.
"""

from __future__ import annotations

import codecs
import io
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import duckdb

from fairness_checks.engines.cancel import wait_for
from fairness_checks.engines.duckdb_sql import literal
from fairness_checks.engines.opened import Opened, ScanAgainError
from fairness_checks.errors import DataError, FairnessError
from fairness_checks.reading.columns import header_words, nearest
from fairness_checks.sources.files.csv_header import LONGEST_ROW, Dialect, ParseError, parse, read_dialect
from fairness_checks.sources.files.csv_nulls import NEVER_WRITTEN, no_null_text
from fairness_checks.sources.files.csv_repair import repair
from fairness_checks.sources.files.staging import File, Scratch, wrong_encoding
from fairness_checks.sources.files.totals import TOTAL_WORD, lines_with_total, total_label
from fairness_checks.sources.files.union import Scan, paths, union, unreadable

if TYPE_CHECKING:
    from fairness_checks.policy.source import Location

# A quarter of DuckDB's default, which holds several buffers for each thread.
_BUFFER = 4 * LONGEST_ROW
# Small enough to stay in the processor's cache from one search to the next.
_BLOCK = 1 << 18
# Up to this size, repairing a file takes less time than asking DuckDB whether it needs it.
_SMALL_FILE = 1 << 16
_NOT_QUOTE_OR_NEWLINE = bytes(code for code in range(256) if code not in b'"\n')
# What DuckDB raises for text that it cannot parse, and for `error()`.
_IRREGULAR = (duckdb.InvalidInputException, duckdb.NotImplementedException)


@dataclass(frozen=True)
class Part:
    """One file as DuckDB is to read it: the user's own, or a regular copy."""

    file: File
    dialect: Dialect
    notes: Sequence[str] = ()
    # SQL that passes data, drops a total and fails on an irregular row. A regular copy needs none.
    guard: str | None = None

    @classmethod
    def of_copy(cls, copy: File, headers: tuple[str, ...], notes: Sequence[str]) -> Part:
        """A file that `write_csv` wrote."""
        return cls(copy, Dialect(headers, header_width=len(headers), width=len(headers)), notes)


def open_delimited(
    connection: duckdb.DuckDBPyConnection,
    files: Sequence[File],
    options: Location,
    wanted: Collection[str],
    scratch: Scratch,
    earlier: Sequence[str],
) -> Opened:
    """Text files as one relation. `earlier` are notes that a second scan must report too."""
    notes = list(earlier)
    originals = []
    for file in files:
        dialect, titles = read_dialect(file, options, wanted)
        originals.append((file, dialect))
        notes += titles
    parts = [_prepared(file, dialect, wanted, scratch) for file, dialect in originals]
    null_text = no_null_text(connection)

    def opened(parts: Sequence[Part]) -> Opened:
        return replace(
            open_parts(parts, notes, null_text),
            delimiter=originals[0][1].delimiter,
            line_of=partial(_line_of, originals),
        )

    def regular(part: Part) -> Part:
        if part.guard is None:
            return part
        # A failed scan stops at the first fault, so each of several files is tried alone.
        worth_trying = len(parts) > 1 and part.file.path.stat().st_size > _SMALL_FILE
        if worth_trying and _is_regular(connection, part, null_text):
            return part
        return _repaired(part.file, part.dialect, wanted, scratch)

    def explain(error: Exception) -> FairnessError:
        if not isinstance(error, _IRREGULAR):
            return unreadable(error, files)
        try:
            return ScanAgainError(opened([regular(part) for part in parts]))
        except DataError as fault:
            return fault

    if any(part.guard for part in parts):
        return replace(opened(parts), explain=explain)
    return opened(parts)


def open_parts(parts: Sequence[Part], earlier: Sequence[str], null_text: str = NEVER_WRITTEN) -> Opened:
    """The parts as one relation, with one call to DuckDB's reader for all that are laid out alike."""
    notes = list(earlier)
    alike: dict[tuple[Dialect, str | None], list[File]] = {}
    for part in parts:
        notes += part.notes
        alike.setdefault((part.dialect, part.guard), []).append(part.file)
    sql, headers = union(
        [_scan(files, dialect, guard, null_text) for (dialect, guard), files in alike.items()]
    )
    cells = ", ".join(f"c{position}" for position in range(len(parts[0].dialect.headers)))
    return Opened(
        sql=sql,
        headers=headers,
        explain=partial(unreadable, files=[part.file for part in parts]),
        blank_row=f"trim(concat({cells}), ' ' || chr(9) || chr(160)) = ''",
        notes=notes,
    )


def has_quoted_line_break(lines: bytes) -> bool:
    r"""Whether any of these lines has an odd number of quotes.

    >>> has_quoted_line_break(b'"a","b"\n'), has_quoted_line_break(b'"a\nb"\n')
    (False, True)
    """
    marks = lines.translate(None, delete=_NOT_QUOTE_OR_NEWLINE)
    return marks.count(b'"') != 2 * marks.count(b'""')


def _prepared(file: File, dialect: Dialect, wanted: Collection[str], scratch: Scratch) -> Part:
    """The file under its guard, or its repair if its first or last lines already call for one."""
    if dialect.newline is None:
        return _repaired(file, dialect, wanted, scratch)
    last_row, ends_file = _last_row(file, dialect.delimiter)
    label = total_label(last_row)
    if label is None:
        return Part(file, dialect, guard=_guard(file, dialect, wanted))

    # A quote in a cell may close a value that began on an earlier line.
    whole_row = '"' not in "".join(last_row)
    word = TOTAL_WORD.search(last_row[label.column])
    if not (word and whole_row and ends_file and lines_with_total(file, dialect.lines_before, most=2) == 1):
        # Which rows are totals depends on all the rows that have such labels.
        return _repaired(file, dialect, wanted, scratch)
    notes = [f"Left out 1 row of totals in {file.name} (the last line)."]
    if len(last_row) != dialect.width:
        copy = _repaired(file, dialect, wanted, scratch, total_word=word[0])
        return replace(copy, notes=[*copy.notes, *notes])
    is_total = f"contains(f{label.column}, {literal(word[0])})"
    return Part(file, dialect, notes, _guard(file, dialect, wanted, is_total))


def _repaired(
    file: File, dialect: Dialect, wanted: Collection[str], scratch: Scratch, total_word: str | None = None
) -> Part:
    copy = replace(file, path=scratch.new_path())
    return Part.of_copy(copy, dialect.headers, repair(file, dialect, wanted, copy.path, total_word))


def _is_regular(connection: duckdb.DuckDBPyConnection, part: Part, null_text: str) -> bool:
    query = f"SELECT count(*) FROM {_scan([part.file], part.dialect, part.guard, null_text).source}"
    try:
        wait_for(lambda: connection.execute(query).fetchall(), connection.interrupt, lambda: None)
    except duckdb.Error:
        return False
    return True


def _scan(files: Sequence[File], dialect: Dialect, guard: str | None, null_text: str) -> Scan:
    columns = ", ".join(f"f{position}: 'VARCHAR'" for position in range(dialect.width))
    newline = "\\n" if dialect.newline == "\n" else "\\r\\n"
    # Strict mode is its default. Asking for it as well as for CRLF makes DuckDB 2.0 return no rows.
    source = (
        f"read_csv({paths(files)}, auto_detect = false, header = false, skip = {dialect.lines_before}, "
        f"columns = {{{columns}}}, delim = {literal(dialect.delimiter)}, quote = '\"', escape = '\"', "
        f"new_line = '{newline}', nullstr = {null_text}, max_line_size = {LONGEST_ROW}, "
        f"buffer_size = {_BUFFER}, compression = 'none', hive_partitioning = false)"
    )
    if guard:
        source += f" WHERE {guard}"
    values = [_field(position, dialect) for position in range(len(dialect.headers))]
    return Scan(files, dialect.headers, values, source)


def _field(position: int, dialect: Dialect) -> str:
    return f"ltrim(f{position}, ' ')" if dialect.spaced else f"f{position}"


def _guard(file: File, dialect: Dialect, wanted: Collection[str], is_total: str = "false") -> str:
    """SQL that fails on the rows that DuckDB would wrongly accept. In a clean file it reads no extra column."""
    found = {position for name in wanted for position in nearest(name, dialect.headers)}
    needed = sorted(found) or [len(dialect.headers) - 1]
    has_quotes, has_line_breaks = _check_bytes(file)

    tests = [f"trim(f{position}) <> ''" for position in range(dialect.header_width, dialect.width)]
    tests.append(_is_header(needed, dialect))
    if has_quotes:
        # DuckDB takes a quote after two spaces for part of the value.
        tests += map(partial(_is_padded_quote, dialect=dialect), needed)
    if has_line_breaks:
        tests += [_may_have_swallowed_rows(position, dialect) for position in range(dialect.width)]
    return (
        f"CASE WHEN {is_total} THEN false WHEN {' OR '.join(tests)} THEN error('irregular row') ELSE true END"
    )


def _is_header(needed: Sequence[int], dialect: Dialect) -> str:
    """SQL for a row that may be the header again, in any order."""
    names = {f"\ufeff{dialect.headers[0]}", f'\ufeff"{dialect.headers[0]}"'}
    for header in filter(None, dialect.headers):
        names |= {header, header.lower(), header.upper(), header.title()}
    # Two fields are enough. The first is avoided, since a byte-order mark may hide its name.
    tested = needed[1:][-2:] or needed
    for position in tested:
        names |= _rejoined(dialect.headers[position])
    spellings = ", ".join(map(literal, sorted(names)))
    fields = [_field(position, dialect) for position in tested]
    all_are_names = " AND ".join(f"{field} IN ({spellings})" for field in fields)
    # A length, and then a search of one string, are cheaper than IN, and rule out nearly every row.
    too_short = f"strlen({fields[-1]}) < {min(len(name.encode()) for name in names)}"
    may_be_name = f"contains({literal(' '.join(sorted(names)))}, {fields[-1]})"
    return f"CASE WHEN {too_short} THEN false WHEN {may_be_name} THEN {all_are_names} ELSE false END"


def _rejoined(header: str) -> set[str]:
    """The usual other ways to write a header of several words."""
    first, *rest = header_words(header) or [""]
    if not rest:
        return set()
    spellings = set()
    for mark in ("", " ", "_", "-", "."):
        joined = mark.join([first, *rest])
        titled = [word.title() for word in rest]
        spellings |= {joined, joined.lower(), joined.upper(), joined.capitalize()}
        spellings |= {mark.join([start, *titled]) for start in (first.lower(), first.title())}
    return spellings


def _is_padded_quote(position: int, dialect: Dialect) -> str:
    return f"CASE WHEN f{position} ^@ ' ' THEN ltrim(f{position}, ' ') ^@ '\"' ELSE false END"


def _may_have_swallowed_rows(position: int, dialect: Dialect) -> str:
    """SQL that is true of every cell in which the repair would find whole rows, and seldom of others."""

    def occurrences(text: str) -> str:
        return f"(len(string_split(f{position}, {literal(text)})) - 1)"

    delimiters = occurrences(dialect.delimiter)
    test = f"{delimiters} >= {dialect.width - 1}"
    if not dialect.spaced:
        test += f" AND {occurrences(dialect.delimiter + ' ')} * 2 < {delimiters}"
    return f"CASE WHEN contains(f{position}, chr(10)) THEN {test} ELSE false END"


def _check_bytes(file: File) -> tuple[bool, bool]:
    """Whether a file has quotes, and line breaks in them. Refuses bad UTF-8: DuckDB skips unused columns."""
    has_quotes = has_line_breaks = False
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        with file.path.open("rb") as stream:
            while block := stream.read(_BLOCK):
                block += stream.readline(LONGEST_ROW)
                if not block.isascii():
                    decoder.decode(block)
                if b'"' in block:
                    has_quotes = True
                    has_line_breaks = has_line_breaks or has_quoted_line_break(block)
        decoder.decode(b"", final=True)
    except UnicodeError:
        raise wrong_encoding(file.name) from None
    return has_quotes, has_line_breaks


def _last_row(file: File, delimiter: str) -> tuple[list[str], bool]:
    """The cells of the last line that is not blank, and whether only empty lines follow it."""
    blank = f'{delimiter}" \t\r\n\x1a\u00a0'.encode()
    size = file.path.stat().st_size
    # Sheets are saved with any number of blank rows after the last, so the tail grows until it has a line.
    length, start = 0, 0
    tail = b""
    with file.path.open("rb") as stream:
        while not start and length < size:
            length = min(4 * length + io.DEFAULT_BUFFER_SIZE, size)
            stream.seek(size - length)
            tail = stream.read()
            content = tail.rstrip(blank)
            start = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
    line, *later = tail[start:].rstrip(b"\r\n").splitlines() or [b""]
    try:
        return next(parse([line.decode(errors="replace")], delimiter)), start > 0 and not later
    except ParseError:
        return [], False


def _line_of(files: Iterable[tuple[File, Dialect]], text: str) -> str | None:
    """Where a cell first holds a text, so that an error can point to a value without showing it."""
    spellings = {text, text.replace('"', '""')}
    for file, dialect in files:
        for number, lines in file.lines_with(spellings, dialect.lines_before):
            with suppress(ParseError):
                cells = next(parse(io.StringIO(lines), dialect.delimiter))
                if text.replace("\r\n", "\n") in map(str.strip, cells):
                    return f"line {number:,} of {file.name}"
    return None
