"""Where runs are kept: a folder on this machine, or a place in a store that fsspec can open."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Protocol

import fairness_checks.stored.disk as disk
from fairness_checks.errors import ReportError
from fairness_checks.secrets import redact

Location = str | os.PathLike[str]

_URL = re.compile(r"[A-Za-z][\w+.-]+://[^:]")
# A scheme, however mistyped and perhaps after a folder, or a login. `C:` is a drive.
_LIKE_A_URL = re.compile(r"(^|[/\\])[A-Za-z][\w+.:-]+:([/\\]|$)|[\w+.-]{2}:[^/\\]*@")
# `Path` makes one slash of the two.
_COLLAPSED = re.compile(r"^(?!file:)([A-Za-z][\w+.-]+):/(?!/)")


class Files(Protocol):
    """What `disk` and `store` both do. A path's own methods take a failed request for an absent file."""

    def read(self, file: Path, /) -> bytes: ...
    def entries(self, folder: Path, /) -> dict[str, bool]: ...
    def modified(self, file: Path, /) -> float: ...
    def write(self, file: Path, content: bytes | Iterable[bytes], /) -> None: ...
    def delete(self, path: Path, /) -> None: ...
    def require_bucket(self, path: Path, /) -> None: ...


def files_at(path: Path) -> Files:
    if not in_store(path):
        return disk
    import fairness_checks.stored.store as store

    return store


def place(location: Location, what: str) -> Path:
    """A local path, or a universal-pathlib one for a URL. `what` names the setting in an error."""
    if in_store(location):
        # Its options may hold credentials, but its text does not.
        path: Path = location  # type: ignore[assignment]
    else:
        text = _text(location)
        if not is_url(text, what):
            return Path(text)
        from fairness_checks.stored.store import connect

        path = connect(text)
    if path.protocol in ("file", "local"):  # type: ignore[attr-defined]
        return Path(path.path)  # type: ignore[attr-defined]
    return path


def local_path(location: Location, what: str) -> Path:
    """For what can only be a file on this machine."""
    if is_url(_text(location), what):
        raise ReportError(f"{what} looks like a URL, and only a path on this machine will do. Give one.")
    return Path(location)


def in_store(path: object) -> bool:
    """Whether this is a universal-pathlib path with a scheme. Asking does not import that library."""
    return bool(getattr(path, "protocol", None))


def is_url(text: str, what: str) -> bool:
    """A URL with credentials, or a mistyped one, is refused. It is not shown, as it may hold a password."""
    if redact(text) != text:
        raise ReportError(
            f"{what} looks like a URL with a password or parameters, which reports and logs would show. "
            "Leave them out, and give the store's credentials in the environment."
        )
    if _URL.match(text):
        return True
    if _LIKE_A_URL.search(text):
        raise ReportError(
            f"{what} looks like a URL, but not like one of a store. Write it as s3://bucket/folder, "
            "with one scheme and nothing before it, or give a path on this machine."
        )
    return False


def _text(location: Location) -> str:
    if isinstance(location, PurePath) and _COLLAPSED.match(location.as_posix()):
        return _COLLAPSED.sub(r"\1://", location.as_posix())
    return os.fspath(location)
