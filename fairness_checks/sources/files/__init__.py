"""Files, folders, zips, globs and object stores as one DuckDB relation. No row is left out without a note."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from fairness_checks.engines.opened import Opened, ScanAgainError
from fairness_checks.errors import DataError
from fairness_checks.reading.columns import header_key, loose_key
from fairness_checks.sources.files.csv_scan import open_delimited
from fairness_checks.sources.files.json import open_json
from fairness_checks.sources.files.listing import find_files, shown_path
from fairness_checks.sources.files.parquet import open_parquet
from fairness_checks.sources.files.staging import File, Format, Scratch, stage
from fairness_checks.sources.files.workbook import open_workbooks

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from fairness_checks.policy.source import Location

__all__ = ["Opened", "ScanAgainError", "open_files"]


def open_files(
    connection: DuckDBPyConnection, path: str, options: Location, wanted: Collection[str], cleanup: ExitStack
) -> Opened:
    """Open a file, folder, zip, glob or fsspec URL.

    `wanted` are the columns that the policy needs from it: they tell the header from a title, and choose the
    delimiter and the sheet. Temporary copies last until `cleanup` closes.
    """
    scratch = Scratch(cleanup)
    try:
        found, notes = find_files(path, scratch)
        form, files = stage(found, options, scratch)
        inside = _not_in_folder_names(wanted, files[0], header_key)
        match form:
            case Format.PARQUET:
                opened = open_parquet(connection, files)
            case Format.JSON:
                opened = open_json(connection, files, inside)
            case Format.WORKBOOK | Format.DELIMITED:
                read = open_workbooks if form is Format.WORKBOOK else partial(open_delimited, connection)
                try:
                    opened = read(files, options, inside, scratch, notes)
                except DataError:
                    # A key=value folder that is spelled loosely stands in only for a column that is not there.
                    fewer = _not_in_folder_names(wanted, files[0], loose_key)
                    if fewer == inside:
                        raise
                    opened = read(files, options, fewer, scratch, notes)
    except OSError as error:
        raise DataError(
            f"Cannot read {shown_path(str(error.filename or 'the data'))}: {error.strerror}. "
            "Check its permissions, and the free space in the temporary folder."
        ) from None
    return replace(opened, notes=list(dict.fromkeys([*notes, *opened.notes])))


def _not_in_folder_names(wanted: Collection[str], file: File, key: Callable[[str], str]) -> list[str]:
    in_folder_names = set(map(key, file.partition))
    return [name for name in wanted if key(name) not in in_folder_names]
