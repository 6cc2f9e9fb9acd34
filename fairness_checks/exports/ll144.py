"""The tables of a bias audit under New York City's Local Law 144, as 6 RCNY 5-301 defines them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from fairness_checks.errors import ReportError
from fairness_checks.exports.hiding import HIDDEN, figure_text
from fairness_checks.exports.publication import Publication, decision_sentence
from fairness_checks.reports.cells import NO_VALUE
from fairness_checks.reports.markdown import bullets, document, escape, markdown_table
from fairness_checks.result import CheckResult, Column, GroupRow, Result, Table
from fairness_checks.wording import CAVEAT, PART_SEPARATOR

SEX, RACE, BOTH = "Sex categories", "Race/ethnicity categories", "Intersectional categories"
LARGEST_EXCLUSION = Fraction(2, 100)
_NAMES = {SEX: r"(?<![a-z])(sex|gender)(?![a-z])", RACE: r"(?<![a-z])(race|ethnic)"}
_WANTED = {SEX: "sex", RACE: "race/ethnicity", BOTH: "the intersection of sex and race/ethnicity"}
_TOTAL = Column("total", "Total", "count")
_FIGURES = (_TOTAL, Column("selected", "Selected", "count"), Column("rate", "Rate", "percent"))
_PREAMBLE = (
    "This is input to an independent bias audit, not the audit. It holds the calculations of 6 RCNY 5-301. An "
    "impact ratio is a category's rate divided by the highest rate among the categories included."
)
_HISPANIC = re.compile(r"hispanic|latin[oaxe]", re.IGNORECASE)
_NOT_HISPANIC = re.compile(r"\bno[nt]?[\W_]*(of )?(hispanic|latin)|\bno$", re.IGNORECASE)
_INCOMPLETE = (
    "**Incomplete:** this table has no Hispanic or Latino category, which the rule requires. If ethnicity is asked "
    "apart from race, give the race attribute `override: {column: COLUMN, label: Hispanic or Latino}`, with `one_of` "
    "if that column is not yes/no. If the category has a code or another name, rename it with `labels`. If nobody "
    "is in it, the audit should say so."
)

# The name of a table's check, and its place there.
Place = tuple[str, int]


def ll144_tables(result: Result, hide_below: int | None = None) -> str:
    """The tables, as Markdown. `hide_below` hides smaller counts, and whatever would give them away."""
    sections = _sections(result)
    publication = Publication(result, hide_below)
    real = {check.name: check for check in result.checks}
    shown = {check.name: check for check in publication.checks}
    cutoffs = [(cut.comparison, cut.median) for cut in result.cutoffs if cut.of == "decision"]
    scoring = cutoffs == [("above", True)] and not result.policy["decision"].get("adverse")
    blocks = []
    for kind, (check, at) in sections:
        if not shown[check].tables:
            raise ReportError(
                f"The counts of check {check!r} cannot be hidden safely, because the policy groups one column "
                "in two ways. Export from a run whose policy has only the audit's groups."
            )
        table = real[check].tables[at]
        incomplete = kind != SEX and not _has_hispanic_line(real[check], table.attribute)
        blocks += [
            f"## {kind}: {escape(table.title)}{' (incomplete)' if incomplete else ''}",
            _INCOMPLETE if incomplete else "",
            *_table(table, shown[check].tables[at], _allowance(result.checks, table.attribute), scoring),
        ]
    return document(
        f"# Local Law 144 bias audit tables: {escape(result.name)}",
        _PREAMBLE,
        escape(decision_sentence(result, "A score counts" if scoring else "Someone is selected")),
        *blocks,
        "## About these tables",
        bullets(publication.about),
        CAVEAT,
    )


def _sections(result: Result) -> list[tuple[str, Place]]:
    """The three kinds of table for everyone, then for each segment that has all three."""
    segments: dict[tuple[Any, ...], dict[str, dict[str, Place]]] = {(): {}}
    for check in result.checks:
        if check.type != "disparate_impact" or check.settings.get("window"):
            continue
        for at, table in enumerate(check.tables):
            kind = _kind(table.attribute, result.policy["groups"])
            if kind:
                kinds = segments.setdefault(tuple((table.segment or {}).items()), {})
                kinds.setdefault(kind, {}).setdefault(table.attribute, (check.name, at))
    complete = [kinds for kinds in segments.values() if len(kinds) == len(_WANTED)]
    if not complete:
        fullest = max(segments.values(), key=len)
        absent = ", or for ".join(name for kind, name in _WANTED.items() if kind not in fullest)
        raise ReportError(
            f"The result has no table for {absent}. "
            "Run a `disparate_impact` check with no `window` on `groups` such as {sex: COLUMN, race: COLUMN, "
            "sex_by_race: [sex, race]}."
        )
    return [(kind, place) for kinds in complete for kind in _WANTED for place in kinds[kind].values()]


def _kind(attribute: str, groups: dict[str, Any]) -> str | None:
    """Told by the attribute's name, or else its columns'."""
    parts = groups[attribute].get("intersection")
    if parts:
        kinds = {_kind(part, groups) for part in parts}
        if None in kinds:
            return None
        return BOTH if len(kinds) > 1 else kinds.pop()
    columns = groups[attribute].get("columns", {}).values() or [groups[attribute]["column"]]
    for name in (attribute, *columns):
        for kind, pattern in _NAMES.items():
            if re.search(pattern, name.lower()):
                return kind
    return None


def _has_hispanic_line(check: CheckResult, attribute: str) -> bool:
    """In any of the attribute's tables, since one segment may well have nobody in the category."""
    groups = {row["group"] for table in check.tables if table.attribute == attribute for row in table.groups}
    labels = {label for group in groups for label in group.split(PART_SEPARATOR)}
    return any(_HISPANIC.search(label) and not _NOT_HISPANIC.search(label) for label in labels)


def _allowance(checks: Sequence[CheckResult], attribute: str) -> Fraction:
    """The share of the data under which the policy lets a category be excluded."""
    declared = [
        Fraction(repr(check.settings.get("exempt_below_share", 0)))
        for check in checks
        if check.type == "min_group_count" and attribute in check.settings.get("groups", [attribute])
    ]
    return min(max(declared, default=Fraction(0)), LARGEST_EXCLUSION)


def _table(real: Table, shown: Table, allowance: Fraction, scoring: bool) -> Iterator[str]:
    """Ratios come from the real counts, and are printed only where the counts behind them are."""
    least = allowance * sum(row["total"] for row in real.groups)
    known = [row for row in real.groups if not row["unknown"]]
    rates = {row["group"]: Fraction(row["selected"], row["total"]) for row in known if row["total"] >= least}
    highest = max(rates.values(), default=0)
    *rows, unknown = shown.groups
    comparable = any(rates.get(row["group"]) == highest and row["selected"] != HIDDEN for row in rows)

    def ratio(row: GroupRow) -> str:
        if row["total"] != HIDDEN and row["group"] not in rates:
            return "excluded"
        if row["selected"] == HIDDEN or not comparable:
            return HIDDEN if rates else NO_VALUE
        return _ratio_text(rates[row["group"]] / highest) if highest else NO_VALUE

    lines = [
        [
            row["group"],
            *(figure_text(row[column.key], column) for column in _FIGURES),
            ratio(row),
        ]
        for row in rows
    ]
    measures = ("Above the median", "Scoring rate") if scoring else ("Selected", "Selection rate")
    yield markdown_table(["Category", "Applicants", *measures, "Impact ratio"], lines)
    yield f"Individuals left out of this table as their category is unknown: {figure_text(unknown['total'], _TOTAL)}."
    if allowance:
        yield (
            f"As the policy declares, any category under {float(allowance * 100):g}% of the data is excluded from "
            "the impact ratios. The auditor must give a justification for each exclusion."
        )


def _ratio_text(ratio: Fraction) -> str:
    """Three decimals, never rounded up to four-fifths."""
    text = f"{float(ratio):.3f}"
    return "0.799" if text == "0.800" and ratio < Fraction(4, 5) else text
