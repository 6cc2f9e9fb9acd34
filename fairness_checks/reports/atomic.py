"""Files that appear whole or not at all."""

from __future__ import annotations

import contextlib
import glob
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from fairness_checks.errors import ReportError
from fairness_checks.stored.places import files_at, in_store


def write_export(content: bytes, out: Path, inputs: Iterable[str | Path]) -> None:
    """Write a file, but never over or into what it was made from. `inputs` are paths, URLs or globs."""
    if in_store(out):
        target, clash = out, any(_covers(str(source), str(out)) for source in inputs)
    else:
        target = out.resolve()
        if target.exists() and not target.is_file():
            raise ReportError(f"{out} is not a file. Give --out a file's name.")
        clash = target.exists() and any(_holds(path, target) for path in _on_disk(inputs))
    if clash:
        raise ReportError(f"{out} is what this export is made from. Give --out another name.")
    with writing("the export", out):
        replace_file(target, content)


def _covers(source: str, url: str) -> bool:
    """Whether a source names this object or a folder above it, as it stands or as a glob."""
    folder = source.rstrip("/") + "/"
    return f"{url}/".startswith(folder) or fnmatchcase(f"{url}/", folder.replace("**/", "*") + "*")


def _on_disk(inputs: Iterable[str | Path]) -> Iterator[Path]:
    for source in inputs:
        if isinstance(source, Path) and not in_store(source):
            yield source
            yield from map(Path, glob.iglob(str(source), recursive=True))  # noqa: PTH207


def _holds(path: Path, target: Path) -> bool:
    """Whether a path is the target, or a folder above it."""
    return path.exists() and any(map(path.samefile, (target, *target.parents)))


def replace_file(file: Path, content: bytes) -> None:
    """Write a file in one step."""
    files_at(file).write(file, content)


@contextlib.contextmanager
def writing(what: str, out: Path) -> Iterator[None]:
    """Turn a failure to write into an error that names the place."""
    try:
        yield
    except OSError as error:
        raise ReportError(
            f"Cannot write {what} to {out}: {error.strerror}. Choose a folder that is writable and has space."
        ) from error
