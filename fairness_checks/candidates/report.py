"""A comparison of candidates, for a terminal and as Markdown."""

from __future__ import annotations

from collections.abc import Iterator

from fairness_checks.candidates.standing import Candidate, Comparison
from fairness_checks.exports.prose import bullets, document
from fairness_checks.reports.cells import NO_VALUE, percent_text
from fairness_checks.reports.digest import printable
from fairness_checks.reports.markdown import escape, markdown_table
from fairness_checks.reports.terminal import text_table
from fairness_checks.wording import CAVEAT, counted, p_text, ratio_text

_HEADINGS = ("Candidate", "Verdict", "Worst ratio", "Selected")
_ACCURACY_HEADINGS = ("Accuracy", "Change in points (95% interval)", "McNemar p")


def comparison_text(comparison: Comparison) -> str:
    remarks = "\n".join(map(printable, _remarks(comparison)))
    return "\n\n".join([printable(_title(comparison)), text_table(*_grid(comparison)), remarks, CAVEAT])


def comparison_markdown(comparison: Comparison) -> str:
    title, table = f"# {escape(_title(comparison))}", markdown_table(*_grid(comparison))
    return document(title, table, bullets(_remarks(comparison)), CAVEAT).rstrip()


def _title(comparison: Comparison) -> str:
    labelled = f", {comparison.labelled_rows:,} with a true outcome" if comparison.labelled_rows else ""
    return f"{comparison.name}: {len(comparison.candidates)} candidates on {counted(comparison.rows, 'row')}{labelled}"


def _grid(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    headings = [*_HEADINGS, *(_ACCURACY_HEADINGS if comparison.labelled_rows else ())]
    rows = [
        [
            each.name + " *" * each.marked,
            each.status,
            NO_VALUE if each.worst_ratio is None else ratio_text(each.worst_ratio, comparison.min_ratio),
            percent_text(each.selection_rate),
            percent_text(each.accuracy),
            _change(each),
            NO_VALUE if each.accuracy_p is None else p_text(each.accuracy_p),
        ][: len(headings)]
        for each in comparison.candidates
    ]
    return headings, rows


def _change(candidate: Candidate) -> str:
    if candidate.accuracy_difference is None or candidate.accuracy_interval is None:
        return NO_VALUE
    low, high = candidate.accuracy_interval
    return f"{candidate.accuracy_difference * 100:+.1f} ({low * 100:+.1f} to {high * 100:+.1f})"


def _remarks(comparison: Comparison) -> Iterator[str]:
    for each in comparison.candidates:
        pair = f" Lowest: {each.group} against {each.versus} in {each.table}." if each.table else ""
        yield f"{each.name}{' *' * each.marked}: {each.conclusion}.{pair}"
    yield from comparison.notes
