"""The files that a path, folder, zip, glob or URL stands for."""

from __future__ import annotations

import glob
import heapq
import os
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from fairness_checks.errors import DataError, did_you_mean
from fairness_checks.privacy import may_be_personal, shape
from fairness_checks.secrets import redact
from fairness_checks.sources.files import zips
from fairness_checks.sources.files.remote import Store
from fairness_checks.sources.files.staging import File, Scratch, named_format
from fairness_checks.wording import counted, listed

_URL = re.compile(r"[A-Za-z][\w+.-]+(::[\w+.-]+)*://")
_MARKER = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|.*\.crc|\._.*|~\$.*|.*_\$folder\$"
    r"|Thumbs\.db|desktop\.ini"
)
_README = re.compile(r"read[ _-]?me(\.(txt|md|rst|rtf|pdf|html?|docx?))?", re.IGNORECASE)
_INTO_ZIP = re.compile(r"(.*\.zip)[/\\](.*)", re.IGNORECASE)
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_FOLDER_VALUE = re.compile(r"(?<==)[^/=]+(?=/)")
_TIME = re.compile(r"(19|20)[0-9]{2}-?(0[1-9]|1[0-2])(-?[0-3][0-9]([0-2][0-9]|[T _-][0-9:.+Z-]+)?)?")
_DELTA, _HUDI, _ICEBERG = "a Delta Lake", "a Hudi", "an Iceberg"
_TABLE_LOGS = {"_delta_log": _DELTA, ".hoodie": _HUDI}
_TABLE_REMEDIES = {
    _DELTA: "Name the table's own folder, the one that holds _delta_log, with the `delta` extra installed.",
    _HUDI: "Export the table to Parquet outside its own folder, or pass it to `validate` as a frame.",
    _ICEBERG: "Pass its PyIceberg `Table` to `validate`, with the `iceberg` extra installed.",
}
_ICEBERG_METADATA = re.compile(r"\.metadata\.json(\.gz)?$")

# The data files by name, each with the values of its key=value folders.
Chosen = dict[str, dict[str, str]]


class Entry(NamedTuple):
    """A name, and where it really leads. Of two names for one thing, the lesser is the one to read it by."""

    hidden: bool
    links: int
    path: Path
    real: Path


def find_files(path: str, scratch: Scratch) -> tuple[list[File], list[str]]:
    """The data files in order of name, on this machine, and notes on any that were passed over."""
    path = path.removeprefix("file://")
    files, notes, pattern = _find_up_to_zips(path, scratch)
    archives = [file for file in files if zips.is_zip(file)]
    if archives:
        _refuse_files_beside_zips(files, archives)
        members = []
        for archive in archives:
            inside, passed_over = _find_zipped(archive, pattern)
            members += inside
            notes += passed_over
        files = zips.unpack(shown_path(path), members, scratch)
    return [_same_partition_keys(file, files[0]) for file in files], notes


def shown_path(path: str) -> str:
    """A path for a message. It may be a mistyped URL, and a key=value folder may be named after a person.

    >>> shown_path("scores/date=2025-03-01/who=Ada Lovelace/a.csv")
    'scores/date=2025-03-01/who=Aaa Aaaaaaaa/a.csv'
    """

    def shown(found: re.Match[str]) -> str:
        value = unquote(found[0])
        personal = may_be_personal(value, rows=1) and not _TIME.fullmatch(value)
        return shape(value) if personal and value != _NO_VALUE else found[0]

    return _FOLDER_VALUE.sub(shown, redact(path))


def _find_up_to_zips(path: str, scratch: Scratch) -> tuple[list[File], list[str], str]:
    """The files, the notes, and the part of a path such as `export.zip/*.csv` that lies inside them."""
    try:
        return *_find(path, scratch), ""
    except DataError:
        # Only now, since a folder or part of a URL may be called `export.zip` too.
        if parts := _INTO_ZIP.fullmatch(path):
            with suppress(DataError):
                files, notes = _find(parts[1], scratch)
                if all(map(zips.is_zip, files)):
                    return files, notes, parts[2]
        raise


def _find(path: str, scratch: Scratch) -> tuple[list[File], list[str]]:
    if _URL.match(path):
        return _find_remote(Store(path), scratch)
    if Path(path).is_fifo():
        with Path(path).open("rb") as pipe:
            return [File(path, scratch.copy(pipe))], []
    chosen, notes = _find_local(Path(path))
    return [File(shown_path(name), Path(name).absolute(), keys) for name, keys in chosen.items()], notes


def _refuse_files_beside_zips(files: Sequence[File], archives: Sequence[File]) -> None:
    """A file that was unzipped and then saved again cannot be told from one with other rows."""
    if len(archives) < len(files):
        loose = next(file for file in files if file not in archives)
        raise DataError(
            f"{archives[0].name} is a zip, but {loose.name} is not. If one came from the other, its rows would "
            "be counted twice. Choose one kind with a glob, such as *.zip or *.csv."
        )


def _find_zipped(archive: File, inside: str) -> tuple[list[zips.Member], list[str]]:
    """The data files that a path or glob inside a zip stands for. With none, they are the whole zip's."""
    entries = zips.entries(archive)
    pattern = PurePosixPath(inside.replace("\\", "/")).parts
    path = "/".join(pattern)
    given = shown_path("/".join([archive.name, *pattern]))
    root: str | None
    if path in entries:
        root, names = None, [path]
    elif names := [name for name in entries if name.startswith(f"{path}/")]:
        root = path
    else:
        root = "/".join([".", *takewhile(lambda part: not _is_pattern(part), pattern)])
        names = [name for name in entries if _matches(name.split("/"), pattern)]
    _refuse_zipped_tables(given, names, entries)
    chosen, notes = _choose(given, root, names)
    members = []
    for name, keys in chosen.items():
        file = File(f"{archive.name}/{shown_path(name)}", archive.path, {**archive.partition, **keys})
        members.append(zips.Member(file, archive, entries[name]))
    return members, notes


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a glob matches a file, or a folder above it."""
    if not (parts and pattern):
        return not pattern
    if pattern[0] == "**":
        return any(_matches(parts[skipped:], pattern[1:]) for skipped in range(len(parts)))
    return fnmatch(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _find_remote(store: Store, scratch: Scratch) -> tuple[list[File], list[str]]:
    root, names = store.find()
    kind = store.search_folders(root, names, _table_at)
    if kind:
        raise _in_a_table(store.shown, kind)
    chosen, notes = _choose(store.shown, root, names)
    copies = store.download(list(chosen), scratch)
    files = [
        File(shown_path(store.name(name)), copy, keys)
        for (name, keys), copy in zip(chosen.items(), copies, strict=True)
    ]
    return files, notes


def _find_local(path: Path) -> tuple[Chosen, list[str]]:
    given = shown_path(str(path))
    if path.is_file():
        _refuse_local_tables(given, _folders_of(path, path.resolve()))
        return {path.as_posix(): {}}, []

    # Brackets in the name of a folder that exists are not a pattern.
    root = next(folder for folder in (path, *path.parents) if folder.is_dir())
    pattern = path.relative_to(root).parts
    if pattern and not any(map(_is_pattern, pattern)):
        beside = [entry.name for entry in root.iterdir() if root == path.parent]
        impersonal = [name for name in beside if _shown_folder(name) == name]
        raise DataError(f"{given} does not exist.{did_you_mean(path.name, impersonal)} Correct the path.")

    _refuse_local_tables(given, [Path(os.path.normpath(root.absolute())), root.resolve()])
    found, passed_over = _walk(root, pattern)
    # One file stands for its folder, unless it is a link to somewhere else.
    samples = {(entry.path.parent, entry.real.parent): entry for entry in found}
    folders = []
    for entry in samples.values():
        folders += _folders_of(entry.path, entry.real)
    _refuse_local_tables(given, folders)

    entries = {entry.path.as_posix(): entry for entry in found}
    chosen, notes = _choose(given, root.as_posix(), entries)
    once = _each_once(chosen, entries)
    links = {link.as_posix() for link in passed_over} | (chosen.keys() - once.keys())
    if links:
        names = listed((_shown_folder(os.path.relpath(link, root)) for link in sorted(links)), 3)
        notes.append(
            f"Did not follow {counted(len(links), 'link')} in {given}, to read each file once: {names}."
        )
    return once, notes


def _shown_folder(name: str) -> str:
    """As `shown_path`, where the last part may be a key=value folder too."""
    return shown_path(f"{name}/").removesuffix("/")


def _walk(root: Path, pattern: Sequence[str]) -> tuple[list[Entry], list[Path]]:
    """The files, and the links to folders that were not followed. A folder that matches is taken whole.

    Links are followed, but never in circles. Unlike `glob` and `os.walk`, this fails on a folder that
    it may not read.
    """
    files, passed_over = [], []
    entered: dict[tuple[Path, tuple[str, ...]], Path] = {}
    waiting = [(Entry(hidden=False, links=0, path=root, real=root.resolve()), tuple(pattern))]
    while waiting:
        entry, parts = heapq.heappop(waiting)
        if not entry.path.is_dir():
            if parts in ((), ("**",)):
                files.append(entry)
        elif (entry.real, parts) not in entered:
            entered[entry.real, parts] = entry.path
            for child, rest in _steps(entry, parts):
                # A link to a folder above it would bring in that folder's other files.
                leads_up = child.links > entry.links and entry.real.is_relative_to(child.real)
                if leads_up and _is_open(parts):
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
        path = folder.path / name
        hidden = folder.hidden or _is_hidden(name)
        link = path.is_symlink()
        real = Path(os.path.realpath(path)) if link or name == ".." else folder.real / name
        yield Entry(hidden, folder.links + link, path, real), rest


def _is_open(parts: Sequence[str]) -> bool:
    """Whether the next step takes whatever is there, and not one name that the user wrote."""
    return not parts or _is_pattern(parts[0])


def _is_pattern(part: str) -> bool:
    return glob.escape(part) != part


def _is_hidden(part: str) -> bool:
    return part.startswith(".") and part != ".."


def _each_once(chosen: Chosen, entries: Mapping[str, Entry]) -> Chosen:
    """One name for each file: that with the fewest links in it, and then the most key=value folders."""

    def rank(name: str) -> tuple[int, int]:
        return entries[name].links, -len(chosen[name])

    kept: dict[Hashable, str] = {}
    for name in sorted(chosen, key=rank):
        status = entries[name].path.stat()
        # Some network disks number no files, so the number is trusted only where there are hard links.
        hard_linked = status.st_nlink > 1 and status.st_ino
        identity = (status.st_dev, status.st_ino) if hard_linked else entries[name].real
        first = kept.setdefault(identity, name)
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
    chosen, hidden, readmes = {}, [], []
    for name in sorted(set(names)):
        parts = os.path.relpath(name, root).split(os.sep)  # noqa: PTH206
        *folders, base = parts
        if _MARKER.fullmatch(base):
            continue
        if "_temporary" in folders:
            raise DataError(f"{given} has a _temporary folder, so it is not fully written. Finish that job.")
        if _README.fullmatch(base):
            readmes.append(shown_path("/".join(parts)))
        elif not any(map(_is_hidden, parts)):
            chosen[name] = dict(_partition(folder) for folder in folders if "=" in folder[1:])
        elif named_format(base):
            hidden.append(shown_path("/".join(parts)))
    if not chosen:
        raise DataError(
            f"No data file matches {given}. Correct the path, or check the job that writes there."
        )
    notes = [
        f"Did not read {counted(len(unread), kind)} in {given}: {listed(unread, 3)}."
        for kind, unread in (("hidden file", hidden), ("README file", readmes))
        if unread
    ]
    return chosen, notes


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


def _table_at(
    folder: str, exists: Callable[[str], bool], names_in: Callable[[str], Iterable[str]]
) -> str | None:
    """The kind of lake table whose root this is. A folder that may not be looked into is taken to be none."""
    for log, kind in _TABLE_LOGS.items():
        with suppress(PermissionError):
            if exists(f"{folder}/{log}"):
                return kind
    metadata = f"{folder}/metadata"
    with suppress(PermissionError, NotADirectoryError):
        if exists(metadata) and any(map(_ICEBERG_METADATA.search, names_in(metadata))):
            return _ICEBERG
    return None


def _refuse_local_tables(given: str, folders: Iterable[Path]) -> None:
    """Look in these folders, and in all those above them."""
    with_parents: set[Path] = set()
    for folder in set(folders):
        with_parents.update([folder, *folder.parents])
    for folder in sorted(with_parents):
        kind = _table_at(str(folder), lambda name: Path(name).exists(), os.listdir)
        if kind:
            raise _in_a_table(given, kind)


def _folders_of(path: Path, real: Path) -> list[Path]:
    """The folder that a file is in: as written, behind any links to folders, and behind its own link."""
    return [Path(os.path.normpath(path.parent.absolute())), path.parent.resolve(), real.parent]


def _refuse_zipped_tables(given: str, chosen: Iterable[str], names: Collection[str]) -> None:
    """Look in every folder of a zip that is above a chosen file."""
    inside: dict[str, list[str]] = {}
    for name in names:
        for folder in PurePosixPath(name).parents:
            inside.setdefault(str(folder), []).append(name)
    for above in sorted({str(folder) for name in chosen for folder in PurePosixPath(name).parents}):
        kind = _table_at(
            above,
            lambda path: path.removeprefix("./") in inside,
            lambda path: inside[path.removeprefix("./")],
        )
        if kind:
            raise _in_a_table(given, kind, first="Unzip it. ")


def _in_a_table(given: str, kind: str, first: str = "") -> DataError:
    return DataError(
        f"{given} reads the files of {kind} table, which include deleted rows. {first}{_TABLE_REMEDIES[kind]}"
    )
