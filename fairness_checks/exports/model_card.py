"""A model card: what the policy says of the model, and how its decisions fell by group."""

from __future__ import annotations

from collections.abc import Iterator

from fairness_checks.exports.hiding import figure_text
from fairness_checks.exports.publication import Publication, decision_sentence
from fairness_checks.policy.governance import ModelDescription
from fairness_checks.reports.markdown import bullets, document, escape, finding_word, markdown_table
from fairness_checks.result import CheckResult, GroupRow, Result
from fairness_checks.wording import CAVEAT


def model_card(result: Result, hide_below: int | None = None) -> str:
    """The card, as Markdown. `hide_below` hides smaller counts, and whatever would give them away."""
    publication = Publication(result, hide_below)
    model = ModelDescription.model_validate(result.policy.get("model", {}))
    details = {"Version": model.version, "Owner": model.owner}
    return document(
        f"# Model card: {escape(model.name or result.name)}",
        escape(model.description or ""),
        bullets(f"{name}: {value}" for name, value in details.items() if value),
        "## Intended use",
        escape(model.intended_use or "") or _unstated("intended_use"),
        "## Population",
        escape(model.population or "") or _unstated("population"),
        "## Limits",
        bullets(model.limits) or _unstated("limits"),
        "## Results by group",
        f"**{escape(result.status.upper())}.** {escape(result.message)} {escape(decision_sentence(result))}",
        *(block for check in publication.checks for block in _check(check)),
        "## About these results",
        bullets(publication.about),
        CAVEAT,
    )


def _unstated(key: str) -> str:
    return f"Not stated. Add `{key}` to the policy's `model` section."


def _check(check: CheckResult) -> Iterator[str]:
    yield f"### {escape(check.name)}: {check.status}"
    yield escape(check.message)
    yield bullets(check.notes)
    headings = [column.heading for column in check.columns]
    for table in check.tables:
        yield f"#### {escape(table.title)}"
        if table.reference:
            yield f"Reference: {escape(table.reference)}"
        yield markdown_table(headings, [_cells(check, row) for row in table.groups])
        yield bullets(f"{finding_word(found)}: {found.message}" for found in table.findings)


def _cells(check: CheckResult, row: GroupRow) -> list[str]:
    return [figure_text(row.get(column.key), column, check.min_ratio) for column in check.columns]
