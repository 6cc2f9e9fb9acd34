"""JSON Lines and JSON arrays, with every value as text."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

import duckdb

from fairness_checks.engines.opened import Opened
from fairness_checks.errors import DataError
from fairness_checks.reading.columns import nearest
from fairness_checks.sources.files.staging import File, empty_file, wrong_encoding
from fairness_checks.sources.files.union import (
    Scan,
    column_key,
    columns_differ,
    named_in,
    paths,
    text_list,
    union,
    unreadable,
)

_MOST_KEYS = 10_000
_EXPECTED = "Write one object to a line, or one array of objects."


def open_json(
    connection: duckdb.DuckDBPyConnection, files: Sequence[File], wanted: Collection[str]
) -> Opened:
    """JSON files as one relation, with a column for every key that any record has."""
    layouts: dict[str, list[File]] = {}
    for file in files:
        layout = "array" if _is_array(file) else "newline_delimited"
        layouts.setdefault(layout, []).append(file)
    sources = {_source(alike, layout): alike for layout, alike in layouts.items()}
    keys: list[tuple[File, list[str]]] = []
    for source, alike in sources.items():
        keys += _keys(connection, source, alike)

    column_of = column_key(in_file for _, in_file in keys)
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(chain.from_iterable(in_file for _, in_file in keys)):
        spellings.setdefault(column_of(key), []).append(key)
    columns = list(spellings.values())
    names = [column[0] for column in columns]
    needed = []
    wanted_at = {position: name for name in wanted for position in nearest(name, names)}
    for position, name in wanted_at.items():
        _require_in_every_file(name, columns[position], keys)
        needed += columns[position]
    values = [_value(column, needed, wanted) for column in columns]
    sql, headers = union([Scan(alike, names, values, source) for source, alike in sources.items()])
    line_of = partial(_line_of, layouts.get("newline_delimited", []))
    return Opened(sql=sql, headers=headers, explain=partial(_explain, files=files), line_of=line_of)


def _source(files: Sequence[File], layout: str) -> str:
    return (
        f"read_json_objects({paths(files)}, format = '{layout}', compression = 'uncompressed', "
        "hive_partitioning = false)"
    )


def _keys(
    connection: duckdb.DuckDBPyConnection, source: str, files: Sequence[File]
) -> list[tuple[File, list[str]]]:
    """Each file's keys. This reads every record, since a key may first appear in the last."""
    try:
        found = connection.execute(f"""
            WITH shapes AS (
                SELECT DISTINCT file_index AS file, CASE WHEN json ^@ '{{' THEN json_keys(json) END AS keys
                FROM {source}
            ), placed AS (
                SELECT file, unnest(keys) AS key, generate_subscripts(keys, 1) AS place FROM shapes
            ), firsts AS (SELECT file, key, min(place) AS place FROM placed GROUP BY ALL)
            SELECT file, keys, stray, repeats FROM (
                SELECT file, bool_or(keys IS NULL) AS stray, bool_or(list_unique(keys) < len(keys)) AS repeats
                FROM shapes GROUP BY file
            ) LEFT JOIN (
                SELECT file, min_by(key, (place, key), {_MOST_KEYS + 1}) AS keys FROM firsts GROUP BY file
            ) USING (file)
        """).fetchall()
    except duckdb.InterruptException:
        raise
    except (duckdb.Error, UnicodeError) as error:
        raise _explain(error, files) from None
    keys = {}
    for index, in_file, stray, repeats in found:
        name = files[index].name
        if stray:
            raise _invalid(files[index])
        if repeats:
            raise DataError(f"{name} has a record that gives one key twice. Keep one of the values.")
        if len(in_file or ()) > _MOST_KEYS:
            raise DataError(f"{name} has more than {_MOST_KEYS:,} different keys. {_EXPECTED}")
        keys[index] = in_file
    for index, file in enumerate(files):
        if not keys.get(index):
            raise empty_file(file.name)
    return [(file, keys[index]) for index, file in enumerate(files)]


def _require_in_every_file(
    name: str, spellings: Sequence[str], keys: Sequence[tuple[File, list[str]]]
) -> None:
    """Writers leave out null values, so only a file with no trace of a needed key counts as different."""
    having = [file for file, in_file in keys if set(spellings).intersection(in_file)]
    lacking = [file for file, in_file in keys if set(spellings).isdisjoint(in_file)]
    if lacking:
        raise columns_differ(lacking[0], having[0], [name])


def _value(spellings: Sequence[str], needed: Sequence[str], wanted: Collection[str]) -> str:
    """One column, however its key is spelled. The needed keys share one call, so a record is parsed once."""
    together = needed if spellings[0] in needed else spellings
    pointers = text_list("/" + key.replace("~", "~0").replace("/", "~1") for key in together)
    exact_first = sorted(spellings, key=lambda key: key not in wanted)
    texts = [f"json_extract_string(json, {pointers})[{together.index(key) + 1}]" for key in exact_first]
    return f"coalesce({', '.join(texts)})" if len(texts) > 1 else texts[0]


def _line_of(files: Sequence[File], text: str) -> str | None:
    """Where a value is first this text, so that an error can point to it without showing it."""
    spellings = {json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    spellings |= {spelling.replace("/", r"\/") for spelling in spellings}
    for file in files:
        for number, line in file.lines_with(spellings):
            with suppress(ValueError, AttributeError, RecursionError):
                record = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
                if text in map(_as_text, record.values()):
                    return f"line {number:,} of {file.name}"
    return None


def _as_text(value: object) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value)


def _explain(error: Exception, files: Sequence[File]) -> DataError:
    file = named_in(error, files)
    if file is None or not isinstance(error, duckdb.InvalidInputException):
        return unreadable(error, files)
    return wrong_encoding(file.name) if "UTF-8" in str(error) else _invalid(file)


def _invalid(file: File) -> DataError:
    """The line is found again here, since the one that DuckDB reports is not exact."""
    if not _is_array(file):
        with file.path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if line.strip() and not _is_object(line):
                    return DataError(
                        f"In {file.name}, line {number:,} is not a whole JSON object. {_EXPECTED}"
                    )
    return DataError(f"{file.name} is truncated, or is not valid JSON made of objects. {_EXPECTED}")


def _is_array(file: File) -> bool:
    return file.start().lstrip().startswith(b"[")


def _is_object(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
