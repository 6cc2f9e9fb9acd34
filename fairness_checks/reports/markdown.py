"""A result as Markdown, for a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from fairness_checks.reports import selection, sentences
from fairness_checks.reports.cells import printable, text_rows
from fairness_checks.result import CheckResult, Finding, Result
from fairness_checks.wording import CAVEAT

_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+#=]|:(?=//)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escape(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    return _MARKUP.sub(r"\\\g<0>", printable(text).strip()).translate(_ENTITIES)


def document(*blocks: str) -> str:
    """Blocks of Markdown as one text. Empty ones are left out."""
    return "\n\n".join(filter(None, blocks)) + "\n"


def bullets(texts: Iterable[str]) -> str:
    """A list of the texts, escaped."""
    return "\n".join(f"- {escape(text)}" for text in texts)


def markdown_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table with every cell escaped: the first column to the left, the others to the right.

    >>> print(markdown_table(["Group", "Rate"], [["A|B", "30%"]]))
    | Group | Rate |
    |:--|--:|
    | A\\|B | 30% |
    """

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    alignment = "|:--" + "|--:" * (len(headings) - 1) + "|"
    return "\n".join([line(headings), alignment, *map(line, rows)])


def finding_word(finding: Finding) -> str:
    """'fail', 'warn' or 'note'."""
    return "note" if finding.status == "pass" else finding.status


def summary_markdown(result: Result) -> str:
    """The text of `summary.md`."""
    blocks = [
        f"# {result.status.upper()}: {escape(result.name)}",
        f"**{result.message}** {escape(sentences.rows_sentence(result))}",
    ]
    for check in selection.checks(result):
        blocks += _check(check)
    return document(*blocks, "---", bullets(sentences.remarks(result)), CAVEAT)


def _check(check: CheckResult) -> Iterator[str]:
    yield f"## {check.status.upper()}: {escape(check.name)}"
    if check.status == "pass":
        yield escape(check.message)
    headings = [column.heading for column in check.columns]
    excerpts, more_tables = selection.excerpts(check)
    for excerpt in excerpts:
        yield "\n".join(f"- **{finding_word(found)}** {escape(found.message)}" for found in excerpt.findings)
        yield excerpt.more_findings
        yield markdown_table(headings, text_rows(check, excerpt.table, excerpt.rows))
        yield excerpt.more_rows
    yield more_tables
