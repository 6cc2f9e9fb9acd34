"""Files in a store, through fsspec. It is imported only when there is a URL.

An absent file raises FileNotFoundError. Every other failure is a `DataError` or a `SourceUnavailableError`.
"""

from __future__ import annotations

import mimetypes
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from fairness_checks.errors import DataError
from fairness_checks.sources.files.remote import explained, is_refusal

_Answer = TypeVar("_Answer")

# The option by which each driver of buckets takes a file's type.
_TYPE_OPTION = {"s3": "ContentType", "s3a": "ContentType", "gs": "content_type", "gcs": "content_type"}
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".md": "text/markdown; charset=utf-8",
    ".csv": "text/csv; charset=utf-8",
    ".xml": "application/xml",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def connect(url: str) -> Path:
    """The path at a URL. A long-lived worker gets a new client, with the credentials of the moment."""
    _client.cache_clear()
    with explained(url):
        from upath import UPath

        path: Any = UPath(url)
        _client(path.fs)
    return path  # type: ignore[no-any-return]


def read(file: Path) -> bytes:
    """A file's content, in one request."""

    def fetch(system: Any, key: str) -> bytes:
        try:
            return bytes(system.cat_file(key))
        except Exception as error:
            # Where access is granted by prefix, S3 refuses to say that one key is absent.
            if is_refusal(error) and not _may_be_listed(system, key):
                raise FileNotFoundError from None
            raise

    return _ask(file, fetch)


def entries(folder: Path) -> dict[str, bool]:
    """The names in a folder, and whether each is a folder. A missing bucket is not an empty folder."""
    try:
        found = _ask(folder, lambda system, key: system.ls(key, detail=True))
    except FileNotFoundError:
        require_bucket(folder)
        return {}
    # A console's "new folder" is an empty object with the folder's own name.
    inside = (entry for entry in found if entry["name"].strip("/") != _key(folder).strip("/"))
    return {entry["name"].rstrip("/").rpartition("/")[2]: entry["type"] == "directory" for entry in inside}


def modified(file: Path) -> float:
    """When a file was last written, in seconds since the epoch."""
    return float(_ask(file, lambda system, key: system.modified(key)).timestamp())


def write(file: Path, content: bytes | Iterable[bytes]) -> None:
    """A bucket shows an object only once it is whole."""
    whole = content if isinstance(content, bytes) else b"".join(content)
    option = _TYPE_OPTION.get(file.protocol)  # type: ignore[attr-defined]
    kind = _TYPES.get(file.suffix) or mimetypes.guess_type(file.name)[0] or "application/octet-stream"

    def send(system: Any, key: str) -> None:
        # A bucket has no folders, and asking for one would create a mistyped bucket.
        if not file.drive:
            system.makedirs(_key(file.parent), exist_ok=True)
        system.pipe_file(key, whole, **({option: kind} if option else {}))

    try:
        _ask(file, send)
    except FileNotFoundError:
        raise _no_bucket(file) from None


def delete(file: Path) -> None:
    _ask(file, lambda system, key: system.rm_file(key))


def require_bucket(path: Path) -> None:
    def look(system: Any, _: str) -> None:
        try:
            system.info(path.drive)
        except Exception as error:
            # Only a bucket that exists can refuse.
            if not is_refusal(error):
                raise

    try:
        if path.drive:
            _ask(path, look)
    except FileNotFoundError:
        raise _no_bucket(path) from None


def _no_bucket(path: Path) -> DataError:
    return DataError(f"The bucket of {path} does not exist. Correct its name, or create it.")


def _may_be_listed(system: Any, key: str) -> bool:
    try:
        return key in system.ls(key.rpartition("/")[0], detail=False)
    except FileNotFoundError:
        return False


def _ask(path: Any, request: Callable[[Any, str], _Answer]) -> _Answer:
    with explained(str(path)):
        try:
            return request(_client(path.fs), _key(path))
        except FileNotFoundError:
            pass
    raise FileNotFoundError(2, "No such file or directory")


def _key(path: Any) -> str:
    return str(path.path)


@lru_cache(maxsize=8)
def _client(shared: Any) -> Any:
    """A copy of the client that fsspec shares out, which would remember old listings and credentials."""
    options = {**shared.storage_options, "skip_instance_cache": True, "use_listings_cache": False}
    if "s3" in shared.protocol:
        # Otherwise every read first asks for the size.
        options["max_concurrency"] = 1
    return type(shared)(*shared.storage_args, **options)
