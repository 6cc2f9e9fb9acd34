"""A file on this machine: tell its format, and copy it where it must first be unpacked or turned into UTF-8."""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fairness_checks.engines.temporary import private_folder
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.sources.files.statistical import refuse_statistical

if TYPE_CHECKING:
    from _typeshed import SupportsRead

    from fairness_checks.policy.source import Location

Content = TypeVar("Content", str, bytes)
_BLOCK = 1 << 20
_START = 1024


@dataclass(frozen=True)
class File:
    """One data file.

    `name` is what messages call it. `path` is on this machine, and may be a temporary copy. `partition` holds
    the values of the key=value folders that it is in.
    """

    name: str
    path: Path
    partition: Mapping[str, str] = field(default_factory=dict)

    def start(self, size: int = _START) -> bytes:
        """The first bytes."""
        with self.path.open("rb") as stream:
            return stream.read(size)

    def text_blocks(self, skip: int) -> Iterator[str]:
        """The text after the first `skip` lines, in blocks of whole lines. Every line end becomes LF."""
        with self.path.open(encoding="utf-8-sig", errors="replace") as stream:
            for _ in islice(stream, skip):
                pass
            while block := stream.read(_BLOCK):
                yield block + stream.readline()

    def lines_with(self, texts: Collection[str], skip: int = 0) -> Iterator[tuple[int, str]]:
        """The lines that have any of these texts, not as part of a longer word, each after its number.

        Parsing only these is far quicker than parsing every line.
        """
        escaped = [re.escape(text.replace("\r\n", "\n")) for text in texts if text]
        # A pattern that starts with plain text is searched for as quickly as the text itself.
        patterns = [re.compile(rf"{text}(?<![\w.]{text})(?![\w.])") for text in escaped]
        number = skip + 1
        with suppress(OSError):
            for block in self.text_blocks(skip):
                spans: list[tuple[int, int]] = []
                for pattern in patterns:
                    spans += (found.span() for found in pattern.finditer(block))
                counted_to = 0
                for first, last in sorted(spans):
                    start = block.rfind("\n", 0, first) + 1
                    end = block.find("\n", last) + 1 or len(block)
                    number += block.count("\n", counted_to, start)
                    counted_to = start
                    yield number, block[start:end]
                number += block.count("\n", counted_to)


class Format(StrEnum):
    """A kind of file, as messages name it."""

    DELIMITED = "delimited text"
    JSON = "JSON"
    PARQUET = "Parquet"
    WORKBOOK = "a workbook"


_SUFFIXES = {
    **dict.fromkeys([".csv", ".tsv"], Format.DELIMITED),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], Format.JSON),
    **dict.fromkeys([".parquet", ".pq"], Format.PARQUET),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], Format.WORKBOOK),
}
_UNSUPPORTED = {".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".orc", ".avro", ".feather", ".arrow"}
_BZIP2 = re.compile(rb"BZh[1-9]1AY&SY")
_XZ = b"\xfd7zXZ\0"
_OPTIONS = {
    "delimiter": {Format.DELIMITED},
    "encoding": {Format.DELIMITED, Format.JSON},
    "skip": {Format.DELIMITED, Format.WORKBOOK},
    "columns": {Format.DELIMITED, Format.WORKBOOK},
    "sheet": {Format.WORKBOOK},
}


class Scratch:
    """A private temporary folder, made when it is first needed."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._folder: Path | None = None
        self._used = 0

    def new_path(self) -> Path:
        """A name that no file has yet."""
        if self._folder is None:
            self._folder = private_folder(self._cleanup)
        self._used += 1
        return self._folder / str(self._used)

    def copy(self, stream: SupportsRead[Content]) -> Path:
        """The stream's bytes, or its text as UTF-8, in a new file."""
        path = self.new_path()
        with path.open("wb") as target:
            while block := stream.read(_BLOCK):
                target.write(block.encode() if isinstance(block, str) else block)
        return path


def stage(files: Sequence[File], options: Location, scratch: Scratch) -> tuple[Format, list[File]]:
    """The files' one format, and the files ready to be read."""
    files = [_unpacked(file, scratch) for file in files]
    form = _format(files[0])
    for file in files[1:]:
        other = _format(file)
        if other != form:
            raise DataError(
                f"{files[0].name} is {form}, but {file.name} is {other}. "
                "Choose files of one format with a glob, such as *.csv."
            )
    for option, formats in _OPTIONS.items():
        if getattr(options, option) is not None and form not in formats:
            raise PolicyError(f"`{option}` does not apply to {files[0].name}, which is {form}. Remove it.")
    return form, [_as_utf8(file, form, options.encoding, scratch) for file in files]


def named_format(name: str) -> Format | None:
    """The format that a file's name claims.

    >>> named_format("Day1.JSONL.gz"), named_format("notes.txt")
    (<Format.JSON: 'JSON'>, None)
    """
    return _SUFFIXES.get(_suffix(name))


def wrong_encoding(name: str, encoding: str = "UTF-8") -> DataError:
    """The error for a byte that is not in the encoding."""
    return DataError(
        f"{name} is not {encoding} text. Set `encoding` to the one it was saved in, "
        "such as windows-1252 or utf-16."
    )


def empty_file(name: str) -> DataError:
    """The error for a file or sheet with nothing in it."""
    return DataError(f"{name} is empty. Check the job that wrote it.")


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def _format(file: File) -> Format:
    start = file.start().removeprefix(codecs.BOM_UTF8)
    if not start:
        raise empty_file(file.name)
    inner = _start_inside(file, start)
    refuse_statistical(file.name, _suffix(file.name), inner or start)
    if inner is not None or _suffix(file.name) in _UNSUPPORTED:
        raise DataError(
            f"{file.name} is in a format that cannot be read. "
            "Use CSV, Parquet, JSON Lines or a workbook, plain, zipped or compressed with gzip."
        )
    if start.startswith(b"PAR1\x15"):
        return Format.PARQUET
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Format.WORKBOOK
    looks_like_json = b"".join(start.split()).startswith((b'{"', b'[{"'))
    return named_format(file.name) or (Format.JSON if looks_like_json else Format.DELIMITED)


def _start_inside(file: File, start: bytes) -> bytes | None:
    """The first bytes in a bzip2 or xz file, as R may write. None for any other file."""
    if not (_BZIP2.match(start) or start.startswith(_XZ)):
        return None
    import bz2
    import lzma

    try:
        with lzma.open(file.path) if start.startswith(_XZ) else bz2.open(file.path) as stream:
            return stream.read(_START)
    except (EOFError, OSError, lzma.LZMAError):
        return b""


def _unpacked(file: File, scratch: Scratch) -> File:
    """DuckDB can read gzip, but ignores its checksum, so it would count damaged rows."""
    if file.start(2) != b"\x1f\x8b":
        return file
    import gzip
    import zlib

    try:
        with gzip.open(file.path) as stream:
            return replace(file, path=scratch.copy(stream))
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise DataError(f"{file.name} is a truncated or damaged gzip file. Write or copy it again.") from None


def _has_wide_characters(start: bytes) -> bool:
    """UTF-16 can pass for UTF-8 in which every other character is a NUL."""
    return start[:16].count(0) > 2


def _as_utf8(file: File, form: Format, encoding: str | None, scratch: Scratch) -> File:
    if form not in _OPTIONS["encoding"]:
        return file
    if encoding is None:
        start = file.start()
        if _has_wide_characters(start):
            raise wrong_encoding(file.name)
        if form is Format.DELIMITED or not start.startswith(codecs.BOM_UTF8):
            return file
        encoding = "UTF-8"
    try:
        codec = codecs.lookup(encoding).name
        with file.path.open(encoding="utf-8-sig" if codec == "utf-8" else codec, newline="") as stream:
            copy = replace(file, path=scratch.copy(stream))
    except LookupError:
        raise PolicyError(
            f"`encoding` is {encoding!r}, which is not a text encoding. Try windows-1252 or utf-16."
        ) from None
    except UnicodeError:
        raise wrong_encoding(file.name, encoding) from None
    if _has_wide_characters(copy.start()):
        raise wrong_encoding(file.name, encoding)
    return copy
