"""What Data Docs show. They escape only a template's parameters, so all of a user's text goes in as one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from string import Template
from typing import Any

from great_expectations.core.suite_parameters import is_suite_parameter
from great_expectations.expectations.row_conditions import deserialize_row_condition
from great_expectations.render.components import RenderedStringTemplateContent, RenderedTableContent

from fairness_checks.adapters import ONLY_GROUPS
from fairness_checks.reports.cells import NO_VALUE, cell_text
from fairness_checks.result import SEVERITY, Column
from fairness_checks.wording import CAVEAT, counted, table_title
from fairness_expectations.fields import RUN_DEFAULTS, changed

MOST_TABLES, MOST_ROWS, MOST_FINDINGS = 20, 50, 10
_VERDICTS = {"pass": "Passed", "warn": "Warning", "fail": "Failed", "error": "No verdict"}
_COLORS = {"pass": "alert-success", "warn": "alert-warning", "fail": "alert-danger", "error": "alert-danger"}

Details = Mapping[str, Any]


def details(result: Any) -> Details:
    """The `details` of an expectation's result. Empty if the result format kept none."""
    found: Details = (result.result or {}).get("details", {}) if result else {}
    return found


def statement(
    sentence: str, defaults: dict[str, Any], values: dict[str, Any], styling: Any
) -> list[RenderedStringTemplateContent]:
    """The expectation's sentence, and under it every other argument that was set."""
    shown = {**defaults, **values}
    groups = shown[ONLY_GROUPS] or shown["groups"]
    if isinstance(groups, dict) and not is_suite_parameter(groups):
        groups = list(groups)
    shown["groups"] = groups
    named = Template(sentence).get_identifiers()
    params = {name: _phrase(shown[name]) for name in named}
    blocks = [
        RenderedStringTemplateContent(
            string_template={"template": sentence, "params": params, "styling": styling}
        )
    ]
    rest = changed({**defaults, **RUN_DEFAULTS, "row_condition": None}, values)
    if isinstance(rest.get("row_condition"), dict):
        rest["row_condition"] = repr(deserialize_row_condition(rest["row_condition"]))
    settings = [
        f"{name}: {_phrase(value)}" for name, value in rest.items() if name not in (*named, ONLY_GROUPS)
    ]
    return [*blocks, _line("; ".join(settings), "small", "text-muted")] if settings else blocks


def verdict(check: Details) -> list[RenderedStringTemplateContent]:
    """The check's status and message, and under them its notes."""
    status = check["status"]
    heading = _line(f"{_VERDICTS[status]}: {check['message']}", "alert", "my-2", "py-1", _COLORS[status])
    return [heading, *(_line(note, "small") for note in check.get("notes", ()))]


def tables(check: Details) -> list[Any]:
    """The check's tables, the flagged ones first."""
    if "tables" not in check:
        return []
    ranked = sorted(check["tables"], key=lambda table: -SEVERITY[table["status"]])
    blocks = [block for table in ranked[:MOST_TABLES] for block in _table(table, check)]
    return [*blocks, *_more(len(ranked) - MOST_TABLES, "table"), _line(CAVEAT, "small", "text-muted", "mt-2")]


def observed(check: Details) -> str:
    """The text of the column Observed Value."""
    value = check.get("observed")
    if value is None:
        return NO_VALUE
    if isinstance(value, int):
        return f"{value:,}"
    rounded = round(value, 3)
    # Rounding must not put a value on the line that it missed.
    return f"{value:.10g}" if rounded == check["threshold"] else f"{rounded:g}"


def warning_icon() -> RenderedStringTemplateContent:
    """The icon of a check that warns, which Great Expectations would show as a plain success."""
    return RenderedStringTemplateContent(
        string_template={
            "template": "$icon",
            "params": {"icon": "", "markdown_status_icon": "⚠️"},
            "styling": {
                "params": {"icon": {"tag": "i", "classes": ["fas", "fa-exclamation-circle", "text-warning"]}}
            },
        }
    )


def _table(table: Details, check: Details) -> Iterator[Any]:
    title = table_title(table["attribute"], table["stage"], table["segment"], table["metric"])
    reference = f", reference {table['reference']}" if table["reference"] else ""
    yield _line(f"{title}: {table['status']}{reference}", "mt-3", "font-weight-bold")
    findings = sorted(table["findings"], key=lambda finding: -SEVERITY[finding["status"]])
    for finding in findings[:MOST_FINDINGS]:
        # A lone finding is already the heading.
        if finding["message"] != check["message"]:
            yield _line(finding["message"], "small")
    yield from _more(len(findings) - MOST_FINDINGS, "finding")

    columns = [Column(**column) for column in check["columns"]]
    flagged = {finding["group"] for finding in findings if finding["status"] != "pass"}
    min_ratio = check["settings"].get("min_ratio")
    rows = table["groups"]
    if len(rows) > MOST_ROWS:
        # Flagged groups and the unknown bucket must not be among the rows that are cut.
        rows = sorted(rows, key=lambda row: not (row["group"] in flagged or row["unknown"]))

    def cells(row: Details) -> list[RenderedStringTemplateContent]:
        classes = ["font-weight-bold"] if row["group"] in flagged else []
        return [_line(cell_text(row.get(each.key), each, min_ratio), *classes) for each in columns]

    if rows:
        yield RenderedTableContent(
            header_row=[_line(column.heading, "px-1") for column in columns],
            table=[cells(row) for row in rows[:MOST_ROWS]],
            styling={"body": {"classes": ["table", "table-bordered", "table-sm", "small", "mt-1"]}},
        )
    yield from _more(len(rows) - MOST_ROWS, "row")


def _more(left_out: int, noun: str) -> Iterator[RenderedStringTemplateContent]:
    if left_out > 0:
        yield _line(
            f"The validation result holds {counted(left_out, f'more {noun}')}.", "small", "text-muted"
        )


def _line(text: str, *classes: str) -> RenderedStringTemplateContent:
    return RenderedStringTemplateContent(
        string_template={
            "template": "$text",
            "params": {"text": text},
            "tag": "div",
            "styling": {"classes": list(classes)},
        }
    )


def _phrase(value: Any) -> str:
    if is_suite_parameter(value):
        return f"the parameter {value['$PARAMETER']}"
    if isinstance(value, dict):
        # Saving sorts the keys.
        keys = sorted(value, key=lambda key: key not in ("name", "column"))
        return "(" + ", ".join(f"{key} {_phrase(value[key])}" for key in keys) + ")"
    if isinstance(value, list):
        return ", ".join(f"[{_phrase(each)}]" if isinstance(each, list) else _phrase(each) for each in value)
    return str(value)
