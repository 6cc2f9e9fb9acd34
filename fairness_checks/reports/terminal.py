"""A result for a terminal or a job's log: the verdict first, then its causes."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence

import click

from fairness_checks.reports import digest, sentences
from fairness_checks.reports.cells import printable
from fairness_checks.result import Result, Status
from fairness_checks.wording import CAVEAT

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red"}
_INDENT = " " * 8


def terminal_text(result: Result) -> str:
    """Coloured with escape codes, which `click.echo` drops when it is not writing to a terminal."""
    lines = [
        f"{_badge(result.status)}  {click.style(printable(result.name), bold=True)}: {result.message}",
        printable(sentences.rows_sentence(result)),
    ]
    blocks, more_causes = digest.blocks(result)
    for block in blocks:
        lines += ["", *_block(block)]
    if more_causes:
        lines += ["", f"  {more_causes}"]
    lines.append("")
    for check, sentence, notes in digest.outlines(result):
        lines.append(
            f"{_badge(check.status)}  {click.style(printable(check.name), bold=True)}: {printable(sentence)}"
        )
        lines += [text for note in notes for text in _line(note)]
    lines += ["", *map(printable, sentences.remarks(result)), click.style(CAVEAT, dim=True)]
    return "\n".join(lines)


def text_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns: the first to the left, the others to the right.

    >>> print(text_table(["Group", "Total"], [["Female", "12"]]))
    Group   Total
    ------  -----
    Female     12
    """
    lines = [list(map(printable, line)) for line in (headings, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(_aligned(line, widths) for line in lines)


def _aligned(line: Sequence[str], widths: Sequence[int]) -> str:
    cells = []
    for at, (cell, width) in enumerate(zip(line, widths, strict=True)):
        gap = " " * (width - _width(cell))
        cells.append(cell + gap if at == 0 else gap + cell)
    return "  ".join(cells)


def _block(block: digest.Block) -> Iterator[str]:
    for line in block.lines:
        yield from _line(line)
    if block.rows:
        yield ""
        table = text_table(block.headings, block.rows).splitlines()
        yield from (f"{_INDENT}{text}".rstrip() for text in (*table, block.more_rows) if text)


def _line(line: digest.Line) -> Iterator[str]:
    mark = line.word if line.status == "pass" else click.style(line.word, fg=_COLOURS[line.status])
    yield f"  {mark}  {printable(line.message)}"
    yield from (f"{_INDENT}{printable(remark)}" for remark in line.remarks)


def _badge(status: Status) -> str:
    return click.style(status.upper(), fg=_COLOURS[status], bold=True)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
