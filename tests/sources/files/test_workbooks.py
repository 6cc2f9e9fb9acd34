import datetime

import pytest
import xlsxwriter

TABLE = [["name", "sex", "hired"], ["Zelda", "F", 1], ["Bo", "M", "0"], ["Cy", None, 0.5]]
ROWS = [("F", "1"), ("M", "0"), (None, "0.5")]


@pytest.fixture
def workbook(tmp_path):
    def workbook(corner=(0, 0), finish=lambda sheet: None, **sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows, corner[0]):
                    sheet.write_row(number, corner[1], row)
                finish(sheet)
        return path

    return workbook


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
def test_titles_blank_rows_and_totals(read, workbook, corner):
    table = read(workbook(corner, Data=[["Report"], [], *TABLE, [], ["Total", None, 1.5]]))
    assert (table.rows, table.headers) == (ROWS, TABLE[0])
    assert "1 title row" in table.notes
    assert f"1 row of totals in {workbook(Data=TABLE)} (sheet 'Data') (row {corner[0] + 8})" in table.notes


def test_xls(read, tmp_path):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for number, row in enumerate(TABLE):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    book.save(tmp_path / "book.xls")
    assert read(tmp_path / "book.xls").rows == ROWS


def test_cells_come_out_as_their_author_sees_them(read, workbook):
    cells = [True, "01", datetime.date(2024, 3, 1), 0.7 - 1e-16, 'a,"b"\r\nc', 123456789012345]
    path = workbook(
        Data=[list("abcdefg"), cells], finish=lambda sheet: sheet.write_formula("G2", "=1/0", None, "#DIV/0!")
    )
    assert read(path, list("abcdefg")).rows == [
        ("true", "01", "2024-03-01", "0.7", 'a,"b"\r\nc', "123456789012345", "#DIV/0!")
    ]


def test_a_merged_cell_belongs_to_each_of_its_rows(read, workbook):
    path = workbook(
        (1, 1),
        lambda sheet: sheet.merge_range("B3:B4", "F"),
        Data=[["sex", "hired"], [None, 1], [None, 0], [None, 1]],
    )
    assert read(path).rows == [("F", "1"), ("F", "0"), (None, "1")]


def test_the_only_sheet_with_the_columns_is_chosen(read, workbook):
    table = read(workbook(About=[["Read me"]], Empty=[], Data=TABLE))
    assert table.rows == ROWS
    assert "Read the sheet 'Data'" in table.notes


def test_several_candidates_need_sheet(read, refusal, workbook):
    path = workbook(May=TABLE[:2], June=TABLE)
    assert "'May', 'June'. Choose one with `sheet`" in refusal(path)
    assert "Did you mean 'June'?" in refusal(path, sheet="Juen")
    assert read(path, sheet="june").rows == ROWS


def test_a_missing_column_is_reported_for_the_nearest_sheet(refusal, workbook):
    path = workbook(About=[["Read me"]], Data=TABLE)
    assert "(sheet 'Data') has no column 'hire'" in refusal(path, ("sex", "hire"))


def test_columns_and_skip(read, refusal, workbook):
    path = workbook((2, 1), Data=TABLE)
    assert read(path, ("b", "c"), skip=3, columns=["a", "b", "c"]).rows == ROWS
    assert "has 3 columns, but `columns` names 2" in refusal(path, columns=["sex", "hired"])


def test_a_truncated_workbook(refusal, workbook):
    path = workbook(Data=TABLE)
    path.write_bytes(path.read_bytes()[:-200])
    assert f"{path} is truncated, damaged" in refusal(path)
