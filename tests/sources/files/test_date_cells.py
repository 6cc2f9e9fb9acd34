"""A workbook's date cells, wherever a policy reads a date."""

import datetime as dt
import zipfile

import pytest
import xlsxwriter

from fairness_checks import validate

HEADER = ["id", "sex", "hired", "applied", "born", "hire_date"]
ROWS = [
    [1, "F", 1, "2026-03-26 09:30", "1986-03-27 01:00", "2026-04-19 08:00"],
    [1, "F", 0, "2026-04-02 23:59", "1986-04-02 02:00", None],
    [2, "M", 0, "2026-04-19 01:00", "1950-01-15 03:00", None],
    [2, "M", 1, "2026-03-06 12:00", "1999-12-31 04:00", "2026-05-01 08:00"],
]
# How the odd rows and the even rows hold a moment.
CELLS = {
    "dates": (dt.datetime.date, dt.datetime.date),
    "times": (lambda moment: moment, lambda moment: moment + dt.timedelta(milliseconds=250)),
    "dates and times": (dt.datetime.date, lambda moment: moment),
}
CELLS_AND_TEXT = CELLS | {
    "named months": (dt.datetime.date, lambda moment: f"{moment:%d %b %Y}"),
    "slashes": (lambda moment: f"{moment.month}/{moment.day}/{moment.year}", lambda moment: moment),
}
OPEN_DOCUMENT = "application/vnd.oasis.opendocument.spreadsheet"


def save_xlsx(path, rows):
    with xlsxwriter.Workbook(path, {"default_date_format": "d/m/yy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)


def save_xls(path, rows):
    import xlwt

    book = xlwt.Workbook()
    sheet, dated, plain = book.add_sheet("Data"), xlwt.easyxf(num_format_str="M/D/YY"), xlwt.easyxf()
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell, dated if isinstance(cell, dt.date) else plain)
    book.save(path)


def save_ods(path, rows):
    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, dt.date):
            return f'<table:table-cell office:value-type="date" office:date-value="{value.isoformat()}"/>'
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="Data">{body}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", OPEN_DOCUMENT)
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:document-content>{sheet}</office:document-content>")


@pytest.fixture(params=[save_xlsx, save_xls, save_ods])
def counts(request, tmp_path):
    """Each group's selected and total, after the values of its segment."""

    def counts(form, **policy):
        rows = []
        for number, row in enumerate(ROWS):
            held = CELLS_AND_TEXT[form][number % 2]
            rows.append([*row[:3], *(text and held(dt.datetime.fromisoformat(text)) for text in row[3:])])
        request.param(path := tmp_path / "book", [HEADER, *rows])
        usual = {"groups": "sex", "decision": "hired", "checks": ["disparate_impact"]}
        return {
            (*(table.segment or {}).values(), line["group"]): (line["selected"], line["total"])
            for table in validate(path, usual | policy).checks[0].tables
            for line in table.groups
            if line["total"]
        }

    return counts


@pytest.mark.parametrize("form", CELLS_AND_TEXT)
def test_by_month(counts, form):
    found = counts(form, checks=[{"disparate_impact": {"by": {"column": "applied", "every": "month"}}}])
    assert {key: count for key, count in found.items() if len(key) == 2} == {
        ("2026-03", "F"): (1, 1),
        ("2026-03", "M"): (1, 1),
        ("2026-04", "F"): (0, 1),
        ("2026-04", "M"): (0, 1),
    }


@pytest.mark.parametrize("form", CELLS_AND_TEXT)
def test_age(counts, form):
    # The first applies a day before her fortieth birthday, and the second on it.
    found = counts(form, groups={"age": {"column": "born", "age_at": "applied", "bins": [40]}})
    assert list(found.values()) == [(2, 2), (0, 2)]


@pytest.mark.parametrize("form", CELLS_AND_TEXT)
def test_latest_by(counts, form):
    assert counts(form, data={"id": "id", "latest_by": "applied"}) == {("F",): (0, 1), ("M",): (0, 1)}


@pytest.mark.parametrize("form", CELLS_AND_TEXT)
def test_present(counts, form):
    assert counts(form, decision={"column": "hire_date", "present": True}) == {("F",): (1, 2), ("M",): (1, 2)}
