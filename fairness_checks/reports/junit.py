"""A result as JUnit XML: a test case for each check, failing exactly when it blocks."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fairness_checks.reports import selection, sentences
from fairness_checks.reports.cells import printable
from fairness_checks.result import CheckResult, Result, Status


def junit_xml(result: Result) -> str:
    """The text of `junit.xml`."""
    blocking = {"fail", "warn"} if result.strict else {"fail"}
    totals = {
        "name": printable(result.name),
        "tests": str(len(result.checks)),
        "failures": str(sum(check.status in blocking for check in result.checks)),
        "errors": "0",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped="0", timestamp=result.created_at[:19])
    for check in result.checks:
        case = SubElement(suite, "testcase", name=printable(check.name), classname=printable(result.name))
        if check.status in blocking:
            failure = SubElement(case, "failure", message=printable(check.message), type=check.status)
            failure.text = _findings(check, check.status)
        SubElement(case, "system-out").text = _findings(check, "warn") or printable(check.message)
    lines = [result.message, sentences.rows_sentence(result), *sentences.remarks(result)]
    SubElement(suite, "system-out").text = "\n".join(map(printable, lines))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _findings(check: CheckResult, status: Status) -> str:
    findings, rest = selection.junit_findings(check, status)
    lines = [f"{status}: {printable(finding.message)}" for finding in findings]
    if rest:
        lines.append(f"and {rest:,} more in result.json")
    return "\n".join(lines)
