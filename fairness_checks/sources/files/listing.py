"""The files that a path, folder, glob or URL stands for."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from fairness_checks.errors import DataError, did_you_mean
from fairness_checks.privacy import may_be_personal, shape
from fairness_checks.secrets import redact
from fairness_checks.sources.files.lake_tables import refuse_local_tables
from fairness_checks.sources.files.remote import Store
from fairness_checks.sources.files.staging import File, Scratch, named_format
from fairness_checks.sources.files.walking import Entry, walk
from fairness_checks.wording import counted, listed

_MARKER = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|.*\.crc|\._.*|~\$.*|.*_\$folder\$"
)
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_FOLDER_VALUE = re.compile(r"(?<==)[^/=]+(?=/)")
_TIME = re.compile(r"(19|20)[0-9]{2}-?(0[1-9]|1[0-2])(-?[0-3][0-9]([0-2][0-9]|[T _-][0-9:.+Z-]+)?)?")

# The data files by name, each with the values of its key=value folders.
Chosen = dict[str, dict[str, str]]


def find_files(path: str, scratch: Scratch) -> tuple[list[File], list[str]]:
    """The data files in order of name, on this machine, and notes on any that were passed over."""
    path = path.removeprefix("file://")
    if re.match(r"[A-Za-z][\w+.-]+(::[\w+.-]+)*://", path):
        store = Store(path)
        root, names = store.find()
        store.refuse_tables(root, names)
        chosen, notes = _choose(store.shown, root, names)
        copies = store.download(list(chosen), scratch)
        files = [
            File(shown_path(store.name(name)), copy, keys)
            for (name, keys), copy in zip(chosen.items(), copies, strict=True)
        ]
    elif Path(path).is_fifo():
        with Path(path).open("rb") as pipe:
            return [File(path, scratch.copy(pipe))], []
    else:
        chosen, notes = _find_local(Path(path))
        files = [File(shown_path(name), Path(name).absolute(), keys) for name, keys in chosen.items()]
    return [_same_partition_keys(file, files[0]) for file in files], notes


def shown_path(path: str) -> str:
    """A path for a message. It may be a mistyped URL, and a key=value folder may be named after a person."""

    def shown(found: re.Match[str]) -> str:
        value = unquote(found[0])
        personal = may_be_personal(value, rows=1) and not _TIME.fullmatch(value)
        return shape(value) if personal and value != _NO_VALUE else found[0]

    return _FOLDER_VALUE.sub(shown, redact(path))


def _find_local(path: Path) -> tuple[Chosen, list[str]]:
    given = shown_path(str(path))
    if path.is_file():
        refuse_local_tables(given, _folders_of(path, path.resolve()))
        return {path.as_posix(): {}}, []
    # Brackets in the name of a folder that exists are not a pattern.
    root = next(folder for folder in (path, *path.parents) if folder.is_dir())
    pattern = path.relative_to(root).parts
    if pattern and all(glob.escape(part) == part for part in pattern):
        beside = (entry.name for entry in root.iterdir() if root == path.parent)
        nearest = did_you_mean(path.name, (name for name in beside if shown_path(f"{name}/") == f"{name}/"))
        raise DataError(f"{given} does not exist.{nearest} Correct the path.")
    refuse_local_tables(given, [Path(os.path.normpath(root.absolute())), root.resolve()])
    found, passed_over = walk(root, pattern)
    entries = {entry.path.as_posix(): entry for entry in found}
    # One file stands for its folder, unless it is a link to somewhere else.
    samples = {(entry.path.parent, entry.real.parent): entry for entry in found}.values()
    refuse_local_tables(given, (folder for each in samples for folder in _folders_of(each.path, each.real)))
    chosen, notes = _choose(given, root.as_posix(), entries)
    once = _each_once(chosen, entries)
    if again := sorted({*map(Path.as_posix, passed_over), *chosen.keys() - once.keys()}):
        names = listed((shown_path(os.path.relpath(name, root) + "/")[:-1] for name in again), 3)
        notes.append(
            f"Did not follow {counted(len(again), 'link')} in {given}, to read each file once: {names}."
        )
    return once, notes


def _folders_of(path: Path, real: Path) -> list[Path]:
    """The folder that a file is in: as written, behind any links to folders, and behind its own link."""
    return [Path(os.path.normpath(path.parent.absolute())), path.parent.resolve(), real.parent]


def _each_once(chosen: Chosen, entries: Mapping[str, Entry]) -> Chosen:
    """One name for each file: that with the fewest links in it, and then the most key=value folders."""

    def rank(name: str) -> tuple[int, int]:
        return entries[name].links, -len(chosen[name])

    kept: dict[Hashable, str] = {}
    for name in sorted(chosen, key=rank):
        status = entries[name].path.stat()
        # Some network disks number no files, so the number is trusted only where there are hard links.
        hard_linked = status.st_nlink > 1 and status.st_ino
        first = kept.setdefault((status.st_dev, status.st_ino) if hard_linked else entries[name].real, name)
        if rank(first) == rank(name) and chosen[first] != chosen[name]:
            raise DataError(
                f"{shown_path(first)} and {shown_path(name)} are one file, in different key=value folders. "
                "Remove one, or make it a copy if its rows belong to both."
            )
    return {name: chosen[name] for name in sorted(kept.values())}


def _choose(given: str, root: str | None, names: Iterable[str]) -> tuple[Chosen, list[str]]:
    """The data files among `names`, each with the key=value folders between `root` and it."""
    if root is None:
        return {name: {} for name in names}, []
    chosen, hidden = {}, []
    for name in sorted(set(names)):
        *folders, base = parts = os.path.relpath(name, root).split(os.sep)  # noqa: PTH206
        if _MARKER.fullmatch(base):
            continue
        if "_temporary" in folders:
            raise DataError(f"{given} has a _temporary folder, so it is not fully written. Finish that job.")
        if not any(part.startswith(".") and part != ".." for part in parts):
            chosen[name] = dict(_partition(folder) for folder in folders if "=" in folder[1:])
        elif named_format(base):
            hidden.append(shown_path("/".join(parts)))
    if not chosen:
        raise DataError(
            f"No data file matches {given}. Correct the path, or check the job that writes there."
        )
    notes = [f"Did not read {counted(len(hidden), 'hidden file')} in {given}: {listed(hidden, 3)}."]
    return chosen, notes if hidden else []


def _partition(folder: str) -> tuple[str, str]:
    key, _, value = folder.partition("=")
    return unquote(key), "" if value == _NO_VALUE else unquote(value)


def _same_partition_keys(file: File, first: File) -> File:
    if file.partition.keys() != first.partition.keys():
        raise DataError(
            f"{file.name} and {first.name} are not partitioned by the same key=value folders. "
            "Choose the files of one table with a glob."
        )
    return replace(file, partition={key: file.partition[key] for key in first.partition})
