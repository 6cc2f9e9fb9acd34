"""CSV and its kin.

DuckDB reads a regular file where it lies, strictly. Anything irregular that it meets sends the file through
Python's parser. The first rows of data never choose between the two, so their order changes nothing.
"""

from __future__ import annotations

import codecs
import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import duckdb

from fairness_checks.engines.opened import Opened, ScanAgainError
from fairness_checks.engines.quoting import literal
from fairness_checks.errors import DataError, FairnessError
from fairness_checks.reading.columns import header_key
from fairness_checks.sources.files.csv_header import LONGEST_ROW, Dialect, read_dialect
from fairness_checks.sources.files.csv_repair import write_tidy_copy
from fairness_checks.sources.files.footer import find_footer, lines_with_total
from fairness_checks.sources.files.lines import delimited_line
from fairness_checks.sources.files.quotes import has_quoted_line_break, may_have_swallowed_rows
from fairness_checks.sources.files.staging import File, Scratch, wrong_encoding
from fairness_checks.sources.files.union import Scan, paths, union, unreadable

if TYPE_CHECKING:
    from fairness_checks.policy.source import Location

# A quarter of DuckDB's default, which holds several buffers for each thread.
_BUFFER = 4 * LONGEST_ROW
_BLOCK = 1 << 18
_NEVER = "repeat(chr(1), 9)"


def open_delimited(
    files: Sequence[File],
    options: Location,
    wanted: Collection[str],
    scratch: Scratch,
    earlier: Sequence[str],
) -> Opened:
    """`earlier` are notes that a second scan must report too."""
    notes = list(earlier)
    dialects = []
    for file in files:
        dialect, found = read_dialect(file, options, wanted)
        dialects.append(dialect)
        notes += found

    def opened(*, tidy_all: bool) -> Opened:
        regular: dict[Dialect, list[File]] = {}
        copies: list[tuple[File, tuple[str, ...]]] = []
        all_notes = list(notes)
        for file, dialect in zip(files, dialects, strict=True):
            footer = find_footer(file.path, dialect)
            if (
                tidy_all
                or dialect.newline is None
                or (footer and (not footer.ends_file or lines_with_total(file.path, dialect, most=2) != 1))
            ):
                copy = replace(file, path=scratch.new_path())
                all_notes += write_tidy_copy(copy.path, file, dialect, wanted)
                copies.append((copy, dialect.headers))
            elif footer:
                copy = replace(file, path=shutil.copyfile(file.path, scratch.new_path()))
                os.truncate(copy.path, footer.offset)
                all_notes.append(f"Left out 1 row of totals in {file.name} (the last line).")
                regular.setdefault(dialect, []).append(copy)
            else:
                regular.setdefault(dialect, []).append(file)
        scans = [
            _scan(alike, dialect, _irregular(alike, dialect, wanted)) for dialect, alike in regular.items()
        ]
        result = as_opened([*scans, *tidied_scans(copies)], dialects[0].headers, all_notes)
        return replace(
            result,
            delimiter=dialects[0].delimiter,
            explain=explain if scans else result.explain,
            line_of=partial(delimited_line, list(zip(files, dialects, strict=True))),
        )

    def explain(error: Exception) -> FairnessError:
        if not isinstance(error, duckdb.InvalidInputException | duckdb.NotImplementedException):
            return unreadable(error, files)
        try:
            return ScanAgainError(opened(tidy_all=True))
        except DataError as cause:
            return cause

    return opened(tidy_all=False)


def tidied_scans(copies: Sequence[tuple[File, tuple[str, ...]]]) -> list[Scan]:
    """Scans of the files that `write_rows` wrote, each given with its headers."""
    by_headers: dict[tuple[str, ...], list[File]] = {}
    for copy, headers in copies:
        by_headers.setdefault(headers, []).append(copy)
    return [
        _scan(alike, Dialect(headers, len(headers), len(headers))) for headers, alike in by_headers.items()
    ]


def as_opened(scans: Sequence[Scan], first_headers: Sequence[str], notes: Sequence[str]) -> Opened:
    # The columns keep the first file's order, whichever files were tidied.
    sql, headers = union(sorted(scans, key=lambda scan: scan.headers != first_headers))
    cells = ", ".join(f"c{position}" for position in range(len(first_headers)))
    return Opened(
        sql=sql,
        headers=headers,
        explain=partial(unreadable, files=[file for scan in scans for file in scan.files]),
        blank_row=f"trim(concat({cells}), ' ' || chr(9) || chr(160)) = ''",
        notes=notes,
    )


def _scan(files: Sequence[File], dialect: Dialect, irregular: Sequence[str] = ()) -> Scan:
    columns = ", ".join(f"f{position}: 'VARCHAR'" for position in range(dialect.width))
    newline = "\\n" if dialect.newline == "\n" else "\\r\\n"
    # While empty means null, DuckDB accepts a row with too many fields if the last is empty.
    # Strict mode is its default. Asking for it as well as for CRLF makes DuckDB 2.0 return no rows.
    source = (
        f"read_csv({paths(files)}, auto_detect = false, header = false, skip = {dialect.lines_before}, "
        f"columns = {{{columns}}}, delim = {literal(dialect.delimiter)}, quote = '\"', escape = '\"', "
        f"new_line = '{newline}', nullstr = {_NEVER}, max_line_size = {LONGEST_ROW}, "
        f"buffer_size = {_BUFFER}, compression = 'none', hive_partitioning = false)"
    )
    if irregular:
        source += f" WHERE CASE WHEN {' OR '.join(irregular)} THEN error('irregular row') ELSE true END"
    values = [_field(position, dialect) for position in range(len(dialect.headers))]
    return Scan(files, dialect.headers, values, source)


def _field(position: int, dialect: Dialect) -> str:
    return f"ltrim(f{position}, ' ')" if dialect.spaced else f"f{position}"


def _irregular(files: Sequence[File], dialect: Dialect, wanted: Collection[str]) -> list[str]:
    """SQL for the rows that DuckDB would wrongly accept. In a clean file it reads no extra column."""
    tests = [f"trim(f{position}) <> ''" for position in range(dialect.header_width, dialect.width)]
    keys = [header_key(header) for header in dialect.headers]
    needed = sorted({keys.index(key) for key in map(header_key, wanted) if key in keys}) or [len(keys) - 1]
    names = {
        spelling
        for header in dialect.headers
        if header
        for spelling in (header, header.lower(), header.upper(), header.title())
    }
    names |= {f"\ufeff{dialect.headers[0]}", f'\ufeff"{dialect.headers[0]}"'}
    spellings = ", ".join(map(literal, sorted(names)))
    fields = [_field(position, dialect) for position in needed[1:][-2:] or needed]
    is_header = " AND ".join(f"{field} IN ({spellings})" for field in fields)
    # Searching one string is far cheaper than IN, and rules out nearly every row.
    could_be = f"contains({literal(' '.join(sorted(names)))}, {fields[-1]})"
    tests.append(f"CASE WHEN {could_be} THEN {is_header} ELSE false END")
    if dialect.spaced:
        # DuckDB takes a quote after two spaces for part of the value.
        tests += [f"{_field(position, dialect)} ^@ '\"'" for position in needed]
    if sum(map(_checked_for_line_breaks, files)):
        tests += [may_have_swallowed_rows(f"f{position}", dialect) for position in range(dialect.width)]
    return tests


def _checked_for_line_breaks(file: File) -> bool:
    """Whether a quoted value spans lines. The same pass checks the encoding: DuckDB skips unused columns."""
    found, decoder = False, codecs.getincrementaldecoder("utf-8")()
    try:
        with file.path.open("rb") as stream:
            while block := stream.read(_BLOCK):
                rest = stream.readline(_BLOCK)
                found = found or has_quoted_line_break(block, rest)
                if not (block.isascii() and rest.isascii()):
                    decoder.decode(block + rest)
        decoder.decode(b"", final=True)
    except UnicodeError:
        raise wrong_encoding(file.name) from None
    return found
