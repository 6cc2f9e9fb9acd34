"""Files on this machine, by the same functions as `store`. A failure is an OSError."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

PARTIAL = ".partial-"


def read(file: Path) -> bytes:
    return file.read_bytes()


def entries(folder: Path) -> dict[str, bool]:
    """The names in a folder, and whether each is a folder."""
    try:
        with os.scandir(folder) as found:
            return {entry.name: entry.is_dir() for entry in found}
    except FileNotFoundError:
        return {}


def modified(file: Path) -> float:
    return file.stat().st_mtime


def write(file: Path, content: bytes | Iterable[bytes]) -> None:
    """A file appears whole or not at all. `tempfile` would make it private to its owner."""
    file.parent.mkdir(parents=True, exist_ok=True)
    staged = file.with_name(f"{PARTIAL}{os.urandom(8).hex()}")
    try:
        if isinstance(content, bytes):
            staged.write_bytes(content)
        else:
            with staged.open("wb") as stream:
                stream.writelines(content)
        staged.replace(file)
    finally:
        with contextlib.suppress(OSError):
            staged.unlink()


def delete(path: Path) -> None:
    """A file, or an empty folder."""
    (path.rmdir if path.is_dir() else path.unlink)()


def require_bucket(path: Path) -> None:
    """A disk has none."""
