"""A comparison of candidates, for a terminal and as Markdown."""

from __future__ import annotations

from collections.abc import Iterator

from fairness_checks.candidates.comparison import Candidate, Comparison
from fairness_checks.reports.cells import NO_VALUE, percent_text, printable
from fairness_checks.reports.markdown import bullets, document, escape, markdown_table
from fairness_checks.reports.terminal import text_table
from fairness_checks.wording import CAVEAT, counted, p_text, ratio_text

_HEADINGS = ("Candidate", "Verdict", "Worst ratio", "Selected")
_ACCURACY_HEADINGS = ("Accuracy", "Change in points (95% interval)", "McNemar p")


def comparison_text(comparison: Comparison) -> str:
    """The candidates side by side, for a terminal."""
    remarks = "\n".join(map(printable, _remarks(comparison)))
    return "\n\n".join([printable(_title(comparison)), text_table(*_grid(comparison)), remarks, CAVEAT])


def comparison_markdown(comparison: Comparison) -> str:
    """The candidates side by side, as Markdown."""
    title, table = f"# {escape(_title(comparison))}", markdown_table(*_grid(comparison))
    return document(title, table, bullets(_remarks(comparison)), CAVEAT).rstrip()


def _title(comparison: Comparison) -> str:
    labelled = f", {comparison.labelled_rows:,} with a true outcome" if comparison.labelled_rows else ""
    return f"{comparison.name}: {len(comparison.candidates)} candidates on {counted(comparison.rows, 'row')}{labelled}"


def _grid(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    rows = []
    for each in comparison.candidates:
        ratio = NO_VALUE if each.worst_ratio is None else ratio_text(each.worst_ratio, comparison.min_ratio)
        row = [_name(each), each.status, ratio, percent_text(each.selection_rate)]
        if comparison.labelled_rows:
            p = NO_VALUE if each.accuracy_p is None else p_text(each.accuracy_p)
            row += [percent_text(each.accuracy), _change(each), p]
        rows.append(row)
    return [*_HEADINGS, *(_ACCURACY_HEADINGS if comparison.labelled_rows else ())], rows


def _name(candidate: Candidate) -> str:
    return f"{candidate.name} *" if candidate.marked else candidate.name


def _change(candidate: Candidate) -> str:
    if candidate.accuracy_difference is None or candidate.accuracy_interval is None:
        return NO_VALUE
    low, high = candidate.accuracy_interval
    return f"{candidate.accuracy_difference * 100:+.1f} ({low * 100:+.1f} to {high * 100:+.1f})"


def _remarks(comparison: Comparison) -> Iterator[str]:
    for each in comparison.candidates:
        pair = f" Lowest: {each.group} against {each.versus} in {each.table}." if each.table else ""
        yield f"{_name(each)}: {each.conclusion}.{pair}"
    yield from comparison.notes
