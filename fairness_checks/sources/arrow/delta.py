"""Delta Lake tables, read by deltalake's own engine, which applies deletion vectors and column mapping."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairness_checks.errors import DataError, PolicyError
from fairness_checks.secrets import redact
from fairness_checks.sources.arrow.handover import ArrowRows, explained
from fairness_checks.sources.arrow.plain import PlainFiles
from fairness_checks.sources.databases.urls import scheme_of
from fairness_checks.sources.files import remote

if TYPE_CHECKING:
    from deltalake import DeltaTable

_LOG = "_delta_log"
_STORES = ("s3", "s3a", "gs", "az", "adl", "abfs", "abfss")
_HARMLESS_FEATURES = {"timestampNtz", "v2Checkpoint"}
_REMEDY = (
    "Check that the Delta Lake table has this version, that its files are there and may be read, and that "
    "deltalake supports its features."
)


def is_delta(location: str) -> bool:
    """Whether a path or URL is the root of a table. If that cannot be seen, the file reader will say why."""
    location = location.removeprefix("file://")
    scheme = scheme_of(location)
    if scheme and scheme not in _STORES:
        return False
    with remote.explained(redact(location)):
        try:
            return _has_remote_log(location) if scheme else Path(location, _LOG).is_dir()
        except Exception as error:
            if scheme and not (isinstance(error, FileNotFoundError) or remote.is_refusal(error)):
                raise
            return False


def _has_remote_log(url: str) -> bool:
    from fsspec.core import url_to_fs

    system, root = url_to_fs(url, skip_instance_cache=True)
    return bool(system.ls(f"{root.rstrip('/')}/{_LOG}"))


def open_delta(location: str, name: str, version: int | None) -> ArrowRows:
    """The table at a path or URL, at `version` or else as it is now."""
    if not find_spec("deltalake"):
        raise PolicyError(f"{name} is a Delta Lake table. Install fairness-checks with its `delta` extra.")
    from deltalake import DeltaTable

    with explained(name, _REMEDY):
        table = DeltaTable(location.removeprefix("file://"), version=version)
    return delta_rows(table, version, name)


def delta_rows(table: DeltaTable, version: int | None, name: str | None = None) -> ArrowRows:
    """The live rows of the version that the table is loaded at, which must be `version` if that is given."""
    if not hasattr(table, "scan"):
        raise PolicyError("This deltalake is too old. Install fairness-checks with its `delta` extra.")
    name = name or redact(table.table_uri).rstrip("/")
    loaded = table.version()
    if version not in (None, loaded):
        raise PolicyError(
            f"The policy asks for version {version} of {name}, and the table is loaded at {loaded}. "
            f"Call `load_as_version({version})` on it, or remove `version`."
        )
    headers = [field.name for field in table.schema().fields]

    def read(positions: Sequence[int]) -> Any:
        if table.version() != loaded:
            raise DataError(f"{name} was updated during the run. Give the gate a DeltaTable of its own.")
        return table.scan([headers[at] for at in positions])

    in_store = scheme_of(table.table_uri) not in (None, "file")
    with explained(name, _REMEDY):
        files = None if in_store else _plain_files(table)
    return ArrowRows(
        name=name,
        headers=headers,
        read=read,
        remedy=_REMEDY,
        version=str(loaded),
        read_once=in_store,
        files=files,
    )


def _plain_files(table: DeltaTable) -> PlainFiles | None:
    """None if some feature could make the table's rows differ from those in its files."""
    metadata = table.metadata()
    is_mapped = metadata.configuration.get("delta.columnMapping.mode", "none") != "none"
    if is_mapped or not _HARMLESS_FEATURES.issuperset(table.protocol().reader_features or ()):
        return None
    return PlainFiles(table.file_uris(), lambda header, _: header not in metadata.partition_columns)
