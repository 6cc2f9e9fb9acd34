"""The files in a zip. They are copied out under numbers, so a member's name never leads anywhere on disk."""

from __future__ import annotations

import re
import stat
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from fairness_checks.errors import DataError
from fairness_checks.sources.files.staging import File, Format, Scratch, named_format

_GIGABYTE = 10**9
# Data seldom shrinks a hundredfold, so a large zip that does is more likely a mistake or a trap.
_MOST_GROWTH = 100
_ALWAYS_UNPACKED = _GIGABYTE
_MOST_UNPACKED = 20 * _GIGABYTE
# Python unpacks the other methods with no bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED, _NAMED_IN_UTF8 = 0x1, 0x800
_START, _END = b"PK\x03\x04", b"PK\x05\x06"
# The last record, with the longest comment.
_LONGEST_END = 22 + 0xFFFF
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError)
_REMEDY = "Unzip it, and give the folder as the path."


class Member(NamedTuple):
    """A file in a zip. `file` has its name and partition, and the zip's own path."""

    file: File
    archive: File
    entry: zipfile.ZipInfo


def is_zip(file: File) -> bool:
    """Whether this is a zip of files. A workbook is a zip too, of its own parts."""
    if named_format(file.name) is Format.WORKBOOK:
        return False
    if file.start(4) in (_START, _END):
        with suppress(*_DAMAGE), zipfile.ZipFile(file.path) as archive:
            return _WORKBOOK_PARTS.isdisjoint(archive.namelist())
    return file.name.lower().endswith(".zip")


def entries(file: File) -> dict[str, zipfile.ZipInfo]:
    """The zip's files, by their paths inside it."""
    found: dict[str, zipfile.ZipInfo] = {}
    with _opened(file) as archive:
        for entry in archive.infolist():
            if entry.filename.endswith(("/", "\\")):
                continue
            if found.setdefault(_name(entry), entry) is not entry:
                raise DataError(f"{file.name} holds two files of one name. Zip the files again, each once.")
    if not found:
        raise DataError(f"{file.name} is a zip with no files in it. Check the job that wrote it.")
    return found


def unpack(given: str, members: Sequence[Member], scratch: Scratch) -> list[File]:
    """Temporary copies of the members. Nothing is unpacked until all are known to be fit for it."""
    by_archive: dict[str, list[Member]] = {}
    for member in members:
        _refuse_unreadable(member)
        by_archive.setdefault(str(member.archive.path), []).append(member)
    _refuse_too_large(given, members)

    copies = []
    for together in by_archive.values():
        with _opened(together[0].archive) as archive:
            for file, _, entry in together:
                with archive.open(entry) as stream:
                    copies.append(File(file.name, scratch.copy(stream), file.partition))
    for copy in filter(is_zip, copies):
        raise DataError(
            f"{copy.name} is a zip inside a zip. Unzip the outer one, and give the folder as the path."
        )
    _refuse_repeats(members, copies)
    return copies


@contextmanager
def _opened(file: File) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file.path) as archive:
            if not _is_whole(file, archive.infolist()):
                raise zipfile.BadZipFile
            yield archive
    except _DAMAGE:
        raise DataError(f"{file.name} is truncated, damaged or not a zip. Write or copy it again.") from None


def _is_whole(file: File, listed: Sequence[zipfile.ZipInfo]) -> bool:
    """Python lists what it can of a damaged directory, and does not check the number that the zip states."""
    with file.path.open("rb") as stream:
        stream.seek(max(file.path.stat().st_size - _LONGEST_END, 0))
        end = stream.read().rpartition(_END)[2]
    # The field has 16 bits. With more files than that, it is full or has wrapped around.
    stated = int.from_bytes(end[6:8], "little")
    # Where its start is lost, a zip's files seem to lie before the first byte.
    return stated in (len(listed) & 0xFFFF, 0xFFFF) and all(entry.header_offset >= 0 for entry in listed)


def _name(entry: zipfile.ZipInfo) -> str:
    """The path that `unzip` would give it. Windows may write backslashes, and macOS UTF-8 without saying so."""
    name = entry.filename
    if not entry.flag_bits & _NAMED_IN_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return "/".join(part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")) or "unnamed"


def _refuse_unreadable(member: Member) -> None:
    file, _, entry = member
    if entry.flag_bits & _ENCRYPTED:
        raise DataError(f"{file.name} is in a zip that is protected by a password. {_REMEDY}")
    if entry.compress_type not in _METHODS:
        method = zipfile.compressor_names.get(entry.compress_type, "an unknown method")  # type: ignore[attr-defined]
        raise DataError(f"{file.name} is in a zip that is compressed with {method}, not deflate. {_REMEDY}")
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise DataError(f"{file.name} is a link, which cannot be followed inside a zip. {_REMEDY}")


def _refuse_too_large(given: str, members: Sequence[Member]) -> None:
    """The stated sizes can be trusted: Python reads no further, and then finds the checksum wrong."""
    size = sum(member.entry.file_size for member in members)
    packed = sum(path.stat().st_size for path in {member.archive.path for member in members})
    limit = min(max(_ALWAYS_UNPACKED, _MOST_GROWTH * packed), _MOST_UNPACKED)
    if size > limit:
        raise DataError(
            f"{given} would unpack to {size / _GIGABYTE:,.1f} GB, and the limit for a zip of its size is "
            f"{limit / _GIGABYTE:,.1f} GB. {_REMEDY}"
        )


def _refuse_repeats(members: Sequence[Member], copies: Sequence[File]) -> None:
    """One export is easily downloaded twice, as `export.zip` and `export (1).zip`."""
    seen: dict[object, Member] = {}
    for member, copy in zip(members, copies, strict=True):
        content = member.entry.file_size, member.entry.CRC, frozenset(copy.partition.items())
        first = seen.setdefault(content, member)
        if first.archive.path != member.archive.path and not _is_only_a_header(copy):
            raise DataError(
                f"{first.file.name} and {copy.name} are the same, so their rows would be counted twice. "
                "Remove one of the zips, or choose fewer with a glob."
            )


def _is_only_a_header(file: File) -> bool:
    """As the export of any day with no decisions is."""
    return named_format(file.name) is Format.DELIMITED and len(file.start(1 << 16).splitlines()) == 1
