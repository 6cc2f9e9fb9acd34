"""An error can point to a value's line."""

import gzip
import json
from contextlib import ExitStack

import pytest
import xlsxwriter

from fairness_checks.policy.source import Location
from fairness_checks.sources.files import open_files

VALUES = ["high", "-3", "5", 'say "no"', "a,b", "é/ü", "two\nlines", "(x)*"]


@pytest.fixture
def line_of(connection):
    with ExitStack() as cleanup:
        yield lambda path, text, **options: open_files(
            connection, str(path), Location(**options), ["sex"], cleanup
        ).line_of(text)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("value", VALUES)
def test_text(line_of, write, value, end):
    def row(cell):
        return 'F,"{}"'.format(cell.replace('"', '""'))

    lines = ["high", "sex,high", *[row("higher or -3.5, -5 and 15")] * 40_000, row(f" {value} "), row(value)]
    path = write(end.join(lines))
    assert line_of(path, value) == f"line 40,003 of {path}"


def test_the_line_is_the_original_files(line_of, write, tmp_path):
    write("sex;score\nF;1\n", "a.csv")
    text = 'sex;score\nF;"x\ny"\n\nsex;score\nM;é\nTotal;3\n'
    path = write(gzip.compress(text.encode("windows-1252")), "b.csv.gz")
    assert line_of(tmp_path, "é", encoding="windows-1252") == f"line 6 of {path}"
    assert line_of(tmp_path, "absent", encoding="windows-1252") is None


@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize("value", [*VALUES, -3, 0.5, True])
def test_json_lines(line_of, write, value, escaped):
    records = [{"sex": "F", "high": [value]}, {"sex": f"not {value}"}, {"sex": "F", "score": value}]
    path = write("\n\n".join(json.dumps(record, ensure_ascii=escaped) for record in records), "a.jsonl")
    assert line_of(path, str(value).lower()) == f"line 5 of {path}"


def test_a_workbook(line_of, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Data").write_column(2, 1, ["sex", "F", -3, " sex x "])
    assert line_of(path, "-3") == f"row 5 of {path} (sheet 'Data')"
    assert line_of(path, "sex x").startswith("row 6")
    assert line_of(path, "sex") is None
