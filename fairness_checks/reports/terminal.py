"""A result for a terminal or a job's log: the verdict first."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence

import click

from fairness_checks.reports import selection, sentences
from fairness_checks.reports.cells import printable, text_rows
from fairness_checks.result import CheckResult, Finding, Result, Status
from fairness_checks.wording import CAVEAT

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red"}


def terminal_text(result: Result) -> str:
    """Coloured with escape codes, which `click.echo` drops when it is not writing to a terminal."""
    lines = [
        f"{_badge(result.status)}  {click.style(printable(result.name), bold=True)}: {result.message}",
        printable(sentences.rows_sentence(result)),
    ]
    for check in selection.checks(result):
        lines += ["", *_check(check)]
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


def _check(check: CheckResult) -> Iterator[str]:
    heading = f"{_badge(check.status)}  {click.style(printable(check.name), bold=True)}"
    if check.status == "pass":
        yield f"{heading}: {printable(check.message)}"
        yield from map(_finding, selection.notes(check))
        return
    yield heading
    headings = [column.heading for column in check.columns]
    excerpts, more_tables = selection.excerpts(check)
    for excerpt in excerpts:
        yield from map(_finding, excerpt.findings)
        block = ["", *text_table(headings, text_rows(check, excerpt.table, excerpt.rows)).splitlines()]
        if excerpt.more_findings:
            block.insert(0, excerpt.more_findings)
        if excerpt.more_rows:
            block.append(excerpt.more_rows)
        yield from (f"        {line}".rstrip() for line in block)
        yield ""
    if more_tables:
        yield f"  {more_tables}"


def _finding(finding: Finding) -> str:
    mark = "note" if finding.status == "pass" else click.style(finding.status, fg=_COLOURS[finding.status])
    return f"  {mark}  {printable(finding.message)}"


def _badge(status: Status) -> str:
    return click.style(status.upper(), fg=_COLOURS[status], bold=True)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
