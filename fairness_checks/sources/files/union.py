"""Files with the same columns, in any order, as one SELECT."""

from __future__ import annotations

import glob
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fairness_checks.engines.duckdb_sql import literal
from fairness_checks.errors import DataError
from fairness_checks.reading.columns import header_key, loose_key, shown_headers
from fairness_checks.sources.files.staging import File
from fairness_checks.wording import listed


@dataclass(frozen=True)
class Scan:
    """Files that one call to a DuckDB reader covers. `values` holds the SQL for each header."""

    files: Sequence[File]
    headers: Sequence[str]
    values: Sequence[str]
    source: str


def text_list(texts: Iterable[str]) -> str:
    """A SQL list of texts."""
    return f"[{', '.join(map(literal, texts))}]"


def paths(files: Sequence[File]) -> str:
    """A reader's first argument. DuckDB takes every name as a pattern."""
    return text_list(glob.escape(str(file.path)) for file in files)


def union(scans: Sequence[Scan]) -> tuple[str, list[str]]:
    """The SELECT and its headers: those of the first file, then the keys of partition folders."""
    first = scans[0]
    inside = {header_key(header) for header in first.headers}
    keys = [key for key in first.files[0].partition if header_key(key) not in inside]
    selects = []
    for scan in scans:
        values = [scan.values[position] for position in positions(scan, first)]
        for key in keys:
            by_file = text_list(file.partition[key] for file in scan.files)
            values.append(f"nullif({by_file}[file_index::BIGINT + 1], '')")
        columns = ", ".join(f"{value} AS c{position}" for position, value in enumerate(values))
        selects.append(f"SELECT {columns} FROM {scan.source}")
    return " UNION ALL ".join(selects), [*first.headers, *keys]


def positions(scan: Scan, first: Scan) -> list[int]:
    """Where each of the first scan's columns is in this one."""
    key = column_key([scan.headers, first.headers])
    here, there = _identities(scan.headers, key), _identities(first.headers, key)
    if here.keys() != there.keys():
        theirs, own = shown_headers(first.headers), shown_headers(scan.headers)
        lacks = [theirs[position] for column, position in there.items() if column not in here]
        adds = [own[position] for column, position in here.items() if column not in there]
        raise columns_differ(scan.files[0], first.files[0], lacks, adds)
    return [here[column] for column in there]


def column_key(headers_by_file: Iterable[Sequence[str]]) -> Callable[[str], str]:
    """What makes a header the same column in each file. `a b` is `a_b`, unless some file has both."""
    distinct: set[str] = set()
    for headers in headers_by_file:
        spellings = Counter(map(loose_key, set(map(header_key, headers))))
        distinct.update(key for key, count in spellings.items() if count > 1)
    return lambda header: header_key(header) if loose_key(header) in distinct else loose_key(header)


def columns_differ(file: File, other: File, lacks: Sequence[str], adds: Sequence[str] = ()) -> DataError:
    """The error for a file that lacks or adds columns, compared with another."""
    changes = [f"{verb} {listed(names)}" for verb, names in (("lacks", lacks), ("adds", adds)) if names]
    return DataError(
        f"The columns of {file.name} differ from those of {other.name}: it {' and '.join(changes)}. "
        "Give every file the same columns, or choose fewer files with a glob."
    )


def named_in(error: Exception, files: Sequence[File]) -> File | None:
    """The file that one of DuckDB's errors is about, if that can be told."""
    named = [file for file in files if str(file.path) in str(error) or len(files) == 1]
    return max(named, key=lambda file: len(str(file.path)), default=None)


def unreadable(error: Exception, files: Sequence[File]) -> DataError:
    """The error for a failed read. DuckDB's own text is never shown: it can quote a person's row."""
    file = named_in(error, files)
    name = file.name if file else f"{files[0].name} or a file read with it"
    return DataError(
        f"{name} could not be read ({type(error).__name__}). "
        "If it is truncated, damaged or still being written, write or copy it again."
    )


def _identities(headers: Sequence[str], key_of: Callable[[str], str]) -> dict[tuple[str, int], int]:
    """Each column's position, by its name and how many before it have that name."""
    seen: Counter[str] = Counter()
    identities = {}
    for position, key in enumerate(map(key_of, headers)):
        identities[key, seen[key]] = position
        seen[key] += 1
    return identities
