"""The files below a folder, or matching a glob, on this machine. Links are followed, but never in circles."""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from glob import escape
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    """A name, and where it really leads. Of two names for one thing, the lesser is the one to read it by."""

    hidden: bool
    links: int
    path: Path
    real: Path


def walk(root: Path, pattern: Sequence[str]) -> tuple[list[Entry], list[Path]]:
    """The files, and the links to folders that were not followed. A folder that matches is taken whole.

    Unlike `glob` and `os.walk`, this fails on a folder that it may not read.
    """
    files, passed_over = [], []
    entered: dict[tuple[Path, tuple[str, ...]], Path] = {}
    waiting = [(Entry(False, 0, root, root.resolve()), tuple(pattern))]
    while waiting:
        entry, parts = heapq.heappop(waiting)
        if not entry.path.is_dir():
            files += [entry] if parts in ((), ("**",)) else []
        elif (entry.real, parts) not in entered:
            entered[entry.real, parts] = entry.path
            for child, rest in _steps(entry, parts):
                # A link to a folder above it would bring in that folder's other files.
                if child.links > entry.links and entry.real.is_relative_to(child.real) and _is_open(parts):
                    passed_over.append(child.path)
                else:
                    heapq.heappush(waiting, (child, rest))
        elif entered[entry.real, parts] != entry.path:
            passed_over.append(entry.path)
    return files, passed_over


def _steps(folder: Entry, parts: tuple[str, ...]) -> Iterator[tuple[Entry, tuple[str, ...]]]:
    """What in the folder matches the pattern's first part, each with the rest of the pattern."""
    part, rest = (parts[0], parts[1:]) if parts else ("*", ())
    if part == "**":
        yield folder, rest
        rest = parts
    if _is_open(parts):
        names = [child.name for child in folder.path.iterdir() if fnmatch(child.name, part)]
    else:
        names = [part] if os.path.lexists(folder.path / part) else []
    for name in names:
        path, hidden = folder.path / name, folder.hidden or (name.startswith(".") and name != "..")
        link = path.is_symlink()
        real = Path(os.path.realpath(path)) if link or name == ".." else folder.real / name
        yield Entry(hidden, folder.links + link, path, real), rest


def _is_open(parts: Sequence[str]) -> bool:
    """Whether the next step takes whatever is there, and not one name that the user wrote."""
    return not parts or escape(parts[0]) != parts[0]
