"""Which paths and URLs are databases."""

from __future__ import annotations

import glob
import re
from pathlib import Path

from fairness_checks.engines.dialects import PACKAGES, REFUSED
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.secrets import SCHEME, redact

_SCHEME = re.compile(r"([\w+.-]+)://")
_SUFFIXES = {".duckdb": "duckdb", ".ddb": "duckdb", ".sqlite": "sqlite", ".sqlite3": "sqlite"}


def scheme_of(location: str) -> str | None:
    found = _SCHEME.match(location)
    return found[1].lower() if found else None


def refuse_mistyped_url(location: str, folder: Path) -> None:
    """Taken for a path, it would be printed as one, password and all."""
    if SCHEME.match(location) or redact(location) == location:
        return
    path = folder / Path(location).expanduser()
    if not (glob.glob(glob.escape(str(path))) or glob.glob(str(path), recursive=True)):  # noqa: PTH207
        raise not_a_url(redact(location))


def not_a_url(name: str) -> PolicyError:
    return PolicyError(
        f"{name!r} is neither a file nor a well-formed URL. Write a database's as "
        "postgresql://user:${PASSWORD}@host:5432/database."
    )


def database_kind(location: str, folder: Path) -> str | None:
    """The SQLAlchemy name of the database at a path or URL, or None for files and object stores."""
    if scheme := scheme_of(location):
        kind = scheme.partition("+")[0]
        if kind in (*PACKAGES, *REFUSED, "postgres"):
            return kind
        from importlib.metadata import entry_points

        return kind if kind in entry_points(group="sqlalchemy.dialects").names else None
    path = folder / Path(location).expanduser()
    if path.suffix.lower() != ".db":
        return _SUFFIXES.get(path.suffix.lower())
    try:
        with database_file(location, folder).open("rb") as file:
            return "duckdb" if file.read(12).endswith(b"DUCK") else "sqlite"
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def database_file(location: str, folder: Path) -> Path:
    """The file behind a path or a URL such as sqlite:///name. It must exist: a driver would create it."""
    if scheme_of(location):
        location = location.partition("://")[2].removeprefix("/").removeprefix("file:").partition("?")[0]
    path = (folder / Path(location).expanduser()).absolute()
    if not path.is_file():
        raise DataError(
            f"There is no database file {redact(str(path))}. Check the path: in a URL, three slashes start a relative "
            "path and four an absolute one."
        )
    return path
