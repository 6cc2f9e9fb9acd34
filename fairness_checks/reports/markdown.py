"""A result as Markdown, for a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from fairness_checks.reports import digest, sentences
from fairness_checks.reports.cells import printable
from fairness_checks.result import Finding, Result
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
    found, more_causes = digest.blocks(result)
    if found:
        blocks.append("## Causes")
    for block in found:
        blocks.append("\n".join(map(_line, block.lines)))
        if block.rows:
            blocks += [markdown_table(block.headings, block.rows), block.more_rows]
    blocks.append(more_causes)
    for check, sentence, notes in digest.outlines(result):
        blocks += [
            f"## {check.status.upper()}: {escape(check.name)}",
            escape(sentence),
            "\n".join(map(_line, notes)),
        ]
    return document(*blocks, "---", bullets(sentences.remarks(result)), CAVEAT)


def _line(line: digest.Line) -> str:
    return "  \n  ".join([f"- **{line.word}** {escape(line.message)}", *map(escape, line.remarks)])
