"""Every table of a result, as CSV or as a workbook. Text stays text, and numbers stay numbers."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from fairness_checks.errors import ReportError
from fairness_checks.exports.hiding import HIDDEN
from fairness_checks.exports.publication import Publication
from fairness_checks.reports.cells import printable
from fairness_checks.result import CheckResult, Column, Result, Table
from fairness_checks.wording import CAVEAT

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBER_FORMATS = {"count": "#,##0", "percent": "0.0%", "ratio": "0.0000", "p": "0.0000", "number": "0.00"}
_TABLE_COLUMNS = [
    Column(key, key.capitalize(), "text")
    for key in ("attribute", "stage", "segment", "metric", "status", "reference", "group", "unknown")
]
_FINDING_KEYS = ("status", "code", "group", "versus", "ratio", "adjusted_p", "message")
_LONGEST_SHEET_NAME = 31

Record = dict[str, Any]


def csv_text(headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    r"""Rows as CSV that is safe to open in a spreadsheet.

    >>> csv_text(["group", "gap"], [["=1+1", -0.5]])
    "group,gap\r\n'=1+1,-0.5\r\n"
    """
    text = io.StringIO()
    csv.writer(text).writerows(map(_csv_cell, row) for row in chain([headings], rows))
    return text.getvalue()


def _csv_cell(value: Any) -> Any:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    # CSV has its own way with tabs and line breaks.
    text = re.sub(r"[^\t\r\n]+", lambda part: printable(part[0]), value)
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def tables_csv(result: Result, hide_below: int | None = None) -> str:
    """One line for each group of each table. A hidden figure is blank, and named in the last column."""
    checks = Publication(result, hide_below).checks
    columns = [column for check in checks if check.tables for column in _columns(check, hide_below)]
    keys = list(dict.fromkeys(column.key for column in columns))

    def lines() -> Iterator[list[Any]]:
        for check in checks:
            if hide_below and not check.tables:
                yield [check.name, check.type, *[None] * len(keys), "all"]
            for record in _records(check):
                hidden = _hidden_keys(record) if hide_below else []
                values = [None if key in hidden else record.get(key) for key in keys]
                yield [check.name, check.type, *values, *([" ".join(hidden)] if hide_below else [])]

    return csv_text(["check", "type", *keys, *([HIDDEN] if hide_below else [])], lines())


def tables_xlsx(result: Result, hide_below: int | None = None) -> bytes:
    """A summary, a sheet for each check, then the findings and the points of any curves."""
    publication = Publication(result, hide_below)
    checks = [check for check in publication.checks if check.tables]
    tables = [(check.name, table) for check in checks for table in check.tables]
    book = _Book()
    book.add(
        "Summary",
        _plain("Item", "Status", "Detail"),
        [
            ("Verdict", result.status, result.message),
            *((check.name, check.status, check.message) for check in publication.checks),
            *((name, None, fact) for name, fact in publication.facts.items()),
            *(("Note", None, note) for note in (*publication.notes, CAVEAT)),
        ],
    )
    for number, check in enumerate(checks, 1):
        columns = _columns(check, hide_below)
        rows = ([record.get(column.key) for column in columns] for record in _records(check))
        book.add(f"{number} {check.name}", columns, rows)
    findings = [
        (name, table.title, *attrgetter(*_FINDING_KEYS)(finding))
        for name, table in tables
        for finding in table.findings
    ]
    if findings:
        book.add("Findings", _plain("check", "table", *_FINDING_KEYS), findings)
    curves = [(name, table.title, curve) for name, table in tables for curve in table.curves]
    points = [(name, title, curve.name, *point) for name, title, curve in curves for point in curve.points]
    if points:
        book.add("Curves", _plain("check", "table", "curve", "x", "y"), points)
    return book.content()


def _plain(*keys: str) -> list[Column]:
    return [Column(key, key.capitalize().replace("_", " "), "text") for key in keys]


def _columns(check: CheckResult, hide_below: int | None) -> list[Column]:
    """An interval becomes two columns, so that both limits are numbers."""
    # One table's verdict would say something of its hidden counts.
    columns = [column for column in _TABLE_COLUMNS if not (hide_below and column.key == "status")]
    for column in check.columns:
        if column.format == "interval":
            columns += [
                Column(f"{column.key}_{end}", f"{column.heading}, {end}", "ratio") for end in ("low", "high")
            ]
        elif column.key != "group":
            columns.append(column)
    return columns


def _records(check: CheckResult) -> Iterator[Record]:
    intervals = [column.key for column in check.columns if column.format == "interval"]
    for table in check.tables:
        place = _place(table)
        for row in table.groups:
            record = place | row
            for key in intervals:
                limits = record.pop(key, None)
                limits = limits if isinstance(limits, list | tuple) else (limits, limits)
                record[f"{key}_low"], record[f"{key}_high"] = limits
            yield record


def _place(table: Table) -> Record:
    return {
        "attribute": table.attribute,
        "stage": table.stage,
        "segment": ", ".join(f"{column} = {label}" for column, label in (table.segment or {}).items()),
        "metric": table.metric,
        "status": table.status,
        "reference": table.reference,
    }


def _hidden_keys(record: Record) -> list[str]:
    labels = ("attribute", "stage", "metric", "group")
    return [key for key, value in record.items() if value == HIDDEN and key not in labels]


class _Book:
    def __init__(self) -> None:
        import xlsxwriter

        self._file = io.BytesIO()
        self._book = xlsxwriter.Workbook(self._file, {"constant_memory": True, "nan_inf_to_errors": True})
        self._bold = self._book.add_format({"bold": True, "bottom": 1})
        self._formats = {
            name: self._book.add_format({"num_format": code, "align": "right"})
            for name, code in _NUMBER_FORMATS.items()
        }

    def add(self, name: str, columns: Sequence[Column], rows: Iterable[Sequence[Any]]) -> None:
        sheet = self._book.add_worksheet(re.sub(r"[^\w .,()-]", " ", name)[:_LONGEST_SHEET_NAME].strip())
        widths = [len(column.heading) for column in columns]
        for at, column in enumerate(columns):
            _write(sheet, 0, at, column.heading, self._bold)
        line = 0
        for line, row in enumerate(rows, 1):
            if line >= sheet.xls_rowmax:
                raise ReportError(f"The sheet {name!r} has more lines than a workbook can hold. Export csv.")
            for at, (column, value) in enumerate(zip(columns, row, strict=True)):
                _write(sheet, line, at, value, self._formats.get(column.format))
                if isinstance(value, str):
                    widths[at] = max(widths[at], len(value))
        for at, width in enumerate(widths):
            sheet.set_column(at, at, min(max(width, 8), 80) + 3)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, line, len(columns) - 1)

    def content(self) -> bytes:
        self._book.close()
        return self._file.getvalue()


def _write(sheet: Any, line: int, at: int, value: Any, style: Any) -> None:
    if isinstance(value, int | float):
        sheet.write(line, at, value, style)
        return
    text = "" if value is None else printable(str(value))
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        sheet.write_rich_string(line, at, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(line, at, text, style)
