"""Delta Lake, Hudi and Iceberg tables. Their files keep deleted rows, which only the table's log tells apart."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from fairness_checks.errors import DataError

_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi"}
_ICEBERG_METADATA = re.compile(r"\.metadata\.json(\.gz)?$")


def table_at(
    folder: str, exists: Callable[[str], bool], names_in: Callable[[str], Iterable[str]]
) -> str | None:
    """The kind of table whose root this is. A folder that may not be looked into is taken to be none."""
    for log, kind in _LOGS.items():
        with suppress(PermissionError):
            if exists(f"{folder}/{log}"):
                return kind
    with suppress(PermissionError, NotADirectoryError):
        if exists(metadata := f"{folder}/metadata") and any(
            map(_ICEBERG_METADATA.search, names_in(metadata))
        ):
            return "an Iceberg"
    return None


def refuse_local_tables(given: str, folders: Iterable[Path]) -> None:
    """Look in these folders, and in all those above them."""
    for folder in sorted({above for start in set(folders) for above in (start, *start.parents)}):
        if kind := table_at(str(folder), lambda name: Path(name).exists(), _local_names):
            raise in_a_table(given, kind)


def in_a_table(given: str, kind: str) -> DataError:
    return DataError(
        f"{given} reads the files of {kind} table, which include deleted rows. Export the table to Parquet "
        "outside its own folder, or pass it to `validate` as a frame."
    )


def _local_names(folder: str) -> list[str]:
    return [entry.name for entry in Path(folder).iterdir()]
