"""A result for a terminal or a job's log: the verdict first."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

import click

from fairness_checks.reports import digest
from fairness_checks.reports.digest import printable
from fairness_checks.result import CheckResult, Result, Status
from fairness_checks.wording import CAVEAT

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red"}
_MOST_NOTES = 3


def terminal_text(result: Result) -> str:
    """Coloured with escape codes, which `click.echo` drops when it is not writing to a terminal."""
    lines = [
        f"{_badge(result.status)}  {click.style(printable(result.name), bold=True)}: {result.message}",
        printable(digest.rows_sentence(result)),
    ]
    for check in digest.worst_first(result):
        lines += ["", *_check(check)]
    lines += ["", *map(printable, digest.remarks(result)), click.style(CAVEAT, dim=True)]
    return "\n".join(lines)


def text_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, the others to the right."""
    lines = [[printable(cell) for cell in line] for line in (headings, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def aligned(line: Sequence[str]) -> str:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        return "  ".join(
            [line[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], line[1:], strict=True))]
        )

    return "\n".join(
        [aligned(lines[0]), aligned(["-" * width for width in widths]), *map(aligned, lines[1:])]
    )


def _check(check: CheckResult) -> Iterator[str]:
    heading = f"{_badge(check.status)}  {click.style(printable(check.name), bold=True)}"
    if check.status == "pass":
        yield f"{heading}: {printable(check.message)}"
        yield from (
            f"  note  {printable(note.message)}" for note in islice(check.findings("pass"), _MOST_NOTES)
        )
        return
    yield heading
    tables, more_tables = digest.flagged_tables(check)
    for table in tables:
        findings, more_findings = digest.shown_findings(table)
        for finding in findings:
            mark = (
                "note"
                if finding.status == "pass"
                else click.style(finding.status, fg=_COLOURS[finding.status])
            )
            yield f"  {mark}  {printable(finding.message)}"
        headings, rows, more_rows = digest.grid(check, table)
        block = [more_findings] if more_findings else []
        block += ["", *text_table(headings, rows).splitlines(), *filter(None, [more_rows]), ""]
        yield from (f"        {line}".rstrip() for line in block)
    if more_tables:
        yield f"  {more_tables}"


def _badge(status: Status) -> str:
    return click.style(status.upper(), fg=_COLOURS[status], bold=True)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
