"""Hiding small counts, so that they cannot be worked out from what is left."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from fairness_checks.reports.cells import cell_text
from fairness_checks.result import CheckResult, Column, GroupRow, Result, Table

HIDDEN = "hidden"
WITHHELD = "Its figures are withheld, because hidden counts might be worked out from them."

# What each figure is computed from. One that is in no set is never shown.
_FROM_THE_LINE = {"selected", "rate", "adverse", "adverse_rate"}
_FROM_THE_PAIR = {
    "ratio",
    "interval",
    "p_value",
    "standard_deviations",
    "shortfall",
    "expected",
    "expected_adverse",
    "shortfall_to_parity",
}
_FROM_THE_ATTRIBUTE = {"share", "cumulative_ratio", "worst_case_ratio", "tipping_point"}
# The unknown bucket has none of these, so there is nothing to hide.
_NOT_OF_THE_BUCKET = _FROM_THE_PAIR | (_FROM_THE_ATTRIBUTE - {"share"})


def hiding_note(below: int) -> str:
    """What an export tells its reader about the hidden counts."""
    return (
        f"Counts under {below:,} are hidden, with other counts and every figure that would give them away. "
        "A hidden count is not always a small one."
    )


def figure_text(value: Any, column: Column, threshold: float | None = None) -> str:
    """A value as text, or the word for one that is hidden."""
    return HIDDEN if value == HIDDEN else cell_text(value, column, threshold)


def hide_small_counts(result: Result, below: int) -> list[CheckResult]:
    """The result's checks with `HIDDEN` for figures, and no findings. A check that is withheld has no tables.

    The whole result decides what is hidden, so that all exports of it hide the same counts.
    """
    # Not at the top: these load SciPy, which an export that hides nothing has no use for.
    from fairness_checks.exports.suppression import counts_to_hide
    from fairness_checks.exports.suppression.ledger import Ledger, Line

    ledger = Ledger(result)
    totals, selections = counts_to_hide(ledger, below)
    touched = {line.attribute for line in selections}

    def redact(check: CheckResult, table: Table) -> Table:
        rows = ledger.rows(table)
        hidden = [row for row in rows if ledger.line(table, row) in selections]
        # `overall` and other references that are no group of the table rest on all of its known groups.
        basis = [row for row in rows if row["group"] == table.reference]
        if not basis or "overall" in str(check.settings.get("reference")):
            basis = [row for row in rows if not row["unknown"]]
        # Ratios within strata rest on counts that no table lists.
        plain = "within" not in table.details
        comparable = plain and not any(row in hidden for row in basis)

        def shown(line: Line) -> set[str]:
            keys = {"group", "unknown"}
            if line not in totals:
                keys.add("total")
            if line not in selections:
                keys |= _FROM_THE_LINE
                if comparable:
                    keys |= _FROM_THE_PAIR
            if plain and table.attribute not in touched:
                keys |= _FROM_THE_ATTRIBUTE
            return keys

        return Table(
            attribute=table.attribute,
            stage=table.stage,
            segment=table.segment,
            status=check.status,
            reference=table.reference if comparable else HIDDEN,
            groups=[_masked(row, shown(ledger.line(table, row)), check) for row in rows],
        )

    checks = []
    for check in result.checks:
        entered = check.name in ledger.checks
        tables = [redact(check, table) for table in check.tables] if entered else ()
        message = "" if entered else WITHHELD
        checks.append(
            replace(
                check,
                message=message,
                observed=None,
                evidence=None,
                notes=(),
                columns=_columns(check),
                tables=tables,
            )
        )
    return checks


def _columns(check: CheckResult) -> list[Column]:
    """An adjusted p would tell how many of the table's groups are small."""
    return [column for column in check.columns if column.key != "adjusted_p"]


def _masked(row: GroupRow, shown: set[str], check: CheckResult) -> GroupRow:
    masked: GroupRow = {}
    # With a harm the columns name other figures, but an audit's tables are of these.
    favourable = [key for key in ("selected", "rate") if "adverse" in row]
    for key in ("group", "unknown", "total", *favourable, *(column.key for column in _columns(check))):
        if key in shown:
            masked[key] = row.get(key)
        else:
            masked[key] = None if row["unknown"] and key in _NOT_OF_THE_BUCKET else HIDDEN
    return masked
