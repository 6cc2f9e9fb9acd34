"""Files and folders that appear whole or not at all."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairness_checks.errors import ReportError

PARTIAL = ".partial-"


def write_export(content: bytes, out: Path, inputs: Iterable[Path]) -> None:
    """Write a file, but never over or into what it was made from. `inputs` are files, folders or globs."""
    target = out.resolve()
    if target.exists():
        if not target.is_file():
            raise ReportError(f"{out} is not a file. Give --out a file's name.")
        for source in inputs:
            matches = map(Path, glob.iglob(str(source), recursive=True))  # noqa: PTH207
            if any(_holds(path, target) for path in (source, *matches)):
                raise ReportError(f"{out} is what this export is made from. Give --out another name.")
    with writing("the export", out):
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target, content, target.parent)


def _holds(path: Path, target: Path) -> bool:
    """Whether a path is the target, or a folder above it."""
    return path.exists() and any(map(path.samefile, (target, *target.parents)))


def replace_file(file: Path, content: bytes, staging: Path) -> None:
    """Write a file in one step, by way of the folder `staging`."""
    with partial(staging) as staged:
        staged.write_bytes(content)
        staged.replace(file)


@contextlib.contextmanager
def partial(folder: Path) -> Iterator[Path]:
    """A path to build at, removed unless it is moved. `tempfile` would make it private to its owner."""
    path = folder / f"{PARTIAL}{os.urandom(8).hex()}"
    try:
        yield path
    finally:
        remove(path)


def remove(path: Path) -> None:
    """Delete a file or a folder, if that can be done."""
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        path.unlink()


@contextlib.contextmanager
def writing(what: str, out: Path) -> Iterator[None]:
    """Turn a failure to write into an error that names the place."""
    try:
        yield
    except OSError as error:
        raise ReportError(
            f"Cannot write {what} to {out}: {error.strerror}. Choose a folder that is writable and has space."
        ) from error
