import csv
import gzip
import io
import random
import tempfile
from collections import Counter
from functools import partial

import pytest

from fairness_checks.errors import PolicyError
from fairness_checks.sources.files import csv_repair, csv_scan
from fairness_checks.sources.files.csv_scan import has_quoted_line_break

HEADER = "name,sex,hired,note\n"
BODY = "Zelda,F,1,a\nBo,M,0,\nCy,,1,c\n"
CLEAN = HEADER + BODY
ROWS = [("F", "1"), ("M", "0"), (None, "1")]

FORMS = {
    "clean": CLEAN,
    "semicolon": CLEAN.replace(",", ";"),
    "tab": CLEAN.replace(",", "\t"),
    "pipe": CLEAN.replace(",", "|"),
    "commas inside semicolons": "name, first, last;sex;hired\na, b, c;F;1\nd, e, f;M;0\ng, h, i;;1\n",
    "comma and space": CLEAN.replace(",", ", "),
    "quotes after the space": 'name, sex, hired\n"a, b", "F", 1\nc, "M", "0"\n"d", "", 1\n',
    "aligned quotes": 'name, sex, hired\na,    "F", 1\nbcd,  "M", 0\ne,    "",  1\n',
    "spaces around quotes": 'name,sex,hired\n"a" ,  "F" ,1\n"b\nc" ,"M"  ,"0" \n"d" "e","" ,1\n',
    "byte-order mark": '\ufeff"sex",hired\nF,1\nM,0\n,1\n',
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "CRLF header only": HEADER.replace("\n", "\r\n") + BODY,
    "quoted line break": CLEAN.replace(",a\n", ',"1 Main St, Flat 2\nLeeds, UK"\n'),
    "line break in a header": CLEAN.replace("\n", "\r\n").replace("note", '"long\nnote"'),
    "quote inside a value": CLEAN.replace("Bo", "5'10\""),
    "no final newline": CLEAN.rstrip(),
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "unusual sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "bare separators": ",,,\n" + CLEAN.replace("\n", "\n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator on rows": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator on header": HEADER.replace("\n", ",\n") + BODY,
    "comment mark": CLEAN.replace("Bo", "#Bo"),
    "header spelling": CLEAN.replace("sex,hired", "SEX ,Hired"),
    "write.csv": '"","sex","hired"\n"1","F",1\n"2","M",0\n"3","",1\n',
    "write.table": '"sex" "hired" "n"\n"1" "F" 1 5\n"2" "M" 0 5\n"3" "" 1 5\n',
    "write.table with tabs": '"sex"\t"hired"\t"n"\n"a"\t"F"\t1\t5\n"b"\t"M"\t0\t5\n"c"\t""\t1\t5\n',
}


@pytest.fixture(params=[0, 4000], ids=["early", "late"])
def around(request):
    """Puts lines among clean rows: few, or so many that only the scan can meet them."""
    repeats = request.param + 1

    def around(lines):
        return HEADER + BODY * repeats + lines + BODY * repeats

    around.rows = ROWS * repeats
    around.line = f"line {3 * repeats + 2:,}"
    return around


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_each_form_gives_the_clean_rows(read, write, text):
    assert read(write(text)).rows == ROWS


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_the_header_is_found_with_no_wanted_columns(read, write, text):
    assert {"sex", "hired"} <= {header.strip().lower() for header in read(write(text), ()).headers}


@pytest.mark.parametrize("name", ["a.tsv", "a.txt", "a.data", "a", "a[1].csv", "a*.csv", "it's.CSV"])
def test_any_file_name(read, write, name):
    write(CLEAN + BODY, "a1.csv")
    assert read(write(CLEAN, name)).rows == ROWS


def test_a_clean_file_is_read_in_place_without_notes(read, write, monkeypatch):
    monkeypatch.delattr(tempfile, "mkdtemp")
    table = read(write("sex;hired;Sex;hired\n01;1.0;x;y\n"), ())
    assert table == ([("01", "1.0", "x", "y")], ["sex", "hired", "Sex", "hired"], "", ";")


@pytest.mark.parametrize("wanted", [("sex", "hired"), ()])
@pytest.mark.parametrize(
    "title",
    ["Report\n", "Report,,,\n,,,\n", '"Report, Q1"\n\n', "Made:,today\r\n", '"Two\nlines"\n', 'A 5" title\n'],
)
def test_a_title_is_left_out_with_a_note(read, write, title, wanted):
    table = read(write(title + CLEAN), wanted)
    assert len(table.rows) == 3
    assert "Left out 1 title line above the header" in table.notes


def test_rows_above_the_header_are_not_taken_for_a_title(read, refusal, write):
    path = write(BODY + CLEAN)
    assert "`skip: 3`" in refusal(path)
    assert read(path, skip=3).rows == ROWS


def test_a_file_with_no_header_needs_columns(read, refusal, write):
    path = write(BODY.replace(",", ";"))
    assert "`columns`" in refusal(path)
    assert read(path, columns=["name", "sex", "hired", "note"]).rows == ROWS
    assert "line 1 has 4 fields where 2 are expected" in refusal(path, columns=["sex", "hired"])


def test_a_row_with_a_value_like_a_wanted_name_is_not_shown_as_the_header(refusal, write):
    assert "`columns`" in refusal(write("Zelda,F,hired\nBo,F,hired\n"))


def test_a_missing_column_lists_the_header_and_not_the_title(refusal, write):
    message = refusal(write("Report\n" + CLEAN.replace(",", ";")), ("sexx", "hire"))
    assert "Did you mean 'sex'?" in message
    assert "Its columns are 'name', 'sex', 'hired', 'note'" in message


def test_an_unnamed_extra_field_is_not_guessed_to_be_a_row_name(refusal, write):
    assert "line 2 has 3 fields" in refusal(write("sex,hired\n1,0,1\n2,1,1\n"))


def test_delimiter(read, write):
    assert read(write(CLEAN.replace(",", "¦")), delimiter="¦").rows == ROWS


@pytest.mark.parametrize("lines", ["  \n", ",\n", ",,,,,,\n", "\r\n", "\r"])
def test_blank_lines_of_any_width(read, write, around, lines):
    assert read(write(around(lines))).rows == around.rows * 2


def test_mixed_line_ends(read, write, around):
    assert read(write(around(BODY.replace("\n", "\r\n")))).rows == around.rows + ROWS + around.rows


@pytest.mark.parametrize("wanted", [("sex", "hired"), ("name",)])
@pytest.mark.parametrize("header", [HEADER, HEADER.upper(), '\ufeff"name","sex","hired","note"\n'])
def test_a_repeated_header_is_left_out_with_a_note(read, write, around, header, wanted):
    table = read(write(around(header)), wanted)
    assert len(table.rows) == len(around.rows) * 2
    assert "1 row repeating the header" in table.notes
    assert around.line in table.notes


def test_a_second_header_in_another_order_is_refused(refusal, write, around):
    assert f"{around.line} is a second header" in refusal(write(around("hired,name,note,sex\n")))


def test_a_value_may_be_spelled_like_its_column(read, write):
    assert read(write("sex,hired\nF,hired\n")).rows == [("F", "hired")]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "total", ["Total,,2,\n", '"GRAND TOTAL:",,"1,002",\n\n', ",Totals,2,", "Total,3,2,3\n", "Total,2"]
)
def test_a_total_is_left_out_with_a_note(read, write, around, total, pack):
    table = read(write(pack((around("") + total).encode())))
    assert table.rows == around.rows * 2
    assert "Left out 1 row of totals" in table.notes


def test_a_file_with_one_total_is_read_in_place(read, write, monkeypatch):
    monkeypatch.delattr(tempfile, "mkdtemp")
    path = write(CLEAN + '" Sales TOTAL",,2,\n')
    table = read(path)
    assert (table.rows, table.notes) == (ROWS, f"Left out 1 row of totals in {path} (the last line).")


def test_the_end_of_a_quoted_value_is_not_a_total(read, write):
    table = read(write('name,sex,hired\nZelda,F,1\n"Bo\nTotal for one",1,0\n'))
    assert (table.rows, table.notes) == ([("F", "1"), ("1", "0")], "")


def test_only_the_irregular_ones_of_several_large_files_are_repaired(read, write, tmp_path, monkeypatch):
    repaired = []

    def repair(file, *arguments):
        repaired.append(file.path.name)
        return csv_repair.repair(file, *arguments)

    monkeypatch.setattr(csv_scan, "repair", repair)
    for name, odd in {"a": "", "b": HEADER, "c": "", "d": " \n"}.items():
        write(HEADER + BODY * 3000 + odd, f"{name}.csv")
    # Several files' rows come in no set order.
    assert Counter(read(tmp_path).rows) == Counter(ROWS * 12_000)
    assert repaired == ["b.csv", "d.csv"]


@pytest.mark.parametrize("irregular", ["", HEADER], ids=["regular", "repaired"])
def test_a_long_value_is_read_whatever_limit_the_csv_module_has(read, refusal, write, irregular, request):
    request.addfinalizer(partial(csv.field_size_limit, csv.field_size_limit(1000)))
    assert read(write(CLEAN + irregular + f"a,F,1,{'x' * 1_000_000}\n")).rows == [*ROWS, ("F", "1")]
    assert "more than 2,000,000" in refusal(write(CLEAN + irregular + f"a,F,1,{'x' * 2_000_001}\n"))
    assert csv.field_size_limit() == 1000


def test_subtotals_are_left_out_too(read, write, around):
    table = read(write(around("Sales Total,,1,\n") + "Grand Total,,2,\n"))
    assert table.rows == around.rows * 2
    assert "Left out 2 rows of totals" in table.notes


def test_a_person_at_a_firm_called_total_is_counted(read, write):
    table = read(write(CLEAN + "Total,F,1,\n"))
    assert (table.rows, table.notes) == ([*ROWS, ("F", "1")], "")


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("Zelda,F,1\n", "has 3 fields where 4 are expected"),
        ("#Zelda\n", "has 1 field where 4 are expected"),
        ("Zelda,F,1,a,b\n", "has 5 fields"),
        ("Smith,Zelda,F,1,\n", "has 5 fields"),
        ('Zelda,F,1,"a\n', "has a stray or unclosed quote"),
        ('"Zelda" Z,F,1,a\n', "has a stray or unclosed quote"),
        ('Zelda,F,1,"a\nBo,M,0,b\nCy,M,0,c"\n', "is not closed until"),
        ('"Zelda,F,1,a\nBo",M,0,b\n', "is not closed until"),
    ],
)
def test_a_broken_row_is_refused_with_its_line(refusal, write, around, lines, problem):
    path = write(around(lines))
    assert f"{around.line} {problem}" in refusal(path)
    assert str(path) in refusal(path)


def test_a_line_number_counts_quoted_line_breaks(refusal, write):
    assert "line 4 has" in refusal(write(HEADER + 'a,F,1,"x\ny"\nZelda\n'))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "windows-1252"])
def test_encodings(read, refusal, write, around, encoding):
    path = write(around("Zelda,Féminin’,1,\n").encode(encoding))
    assert ("Féminin’", "1") in read(path, encoding=encoding).rows
    assert "Set `encoding`" in refusal(path)


def test_a_wrong_encoding(refusal, write):
    assert "not windows-1252 text" in refusal(write(CLEAN.encode("utf-16")), encoding="windows-1252")
    assert "not a text encoding" in refusal(write(CLEAN), encoding="klingon", kind=PolicyError)


@pytest.mark.parametrize("damage", [lambda data: data[:-12], lambda data: data[:-8] + bytes(4) + data[-4:]])
def test_damaged_gzip(refusal, write, damage):
    path = write(damage(gzip.compress(CLEAN.encode())), "data.csv.gz")
    assert f"{path} is a truncated or damaged gzip file" in refusal(path)


@pytest.mark.parametrize("content", ["", "\ufeff", "\n \n", gzip.compress(b"", mtime=0)])
def test_an_empty_file(refusal, write, content):
    assert "data.csv is empty" in refusal(write(content))


def test_a_header_alone_gives_no_rows(read, write):
    assert read(write(HEADER)).rows == read(write(HEADER.rstrip())).rows == []


def test_temporary_copies_are_removed(read, write, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    assert read(write(gzip.compress(CLEAN.encode()))).rows == ROWS
    assert not list(folder.iterdir())


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_csv_module_writes_is_read_back(read, write, seed):
    rng = random.Random(seed)
    cells = ["", "a", "é", 'x"y', "x, y", "x; y", "#", "\\", "NULL", "two\nlines", "two\r\nlines"][
        : rng.randint(2, 11)
    ]
    rows = [[f"p{at}", *rng.choices(cells, k=3)] for at in range(rng.choice([1, 30, 400]))]
    text = io.StringIO()
    style = {
        "delimiter": rng.choice(",;\t|"),
        "lineterminator": rng.choice(["\n", "\r\n"]),
        "quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    }
    titles = rng.choices([[], ["Title"], ["", "", "", ""]], k=rng.randint(0, 3))
    csv.writer(text, **style).writerows([*titles, ["id", "sex", "hired", "note"], *rows])
    table = read(write(text.getvalue()), ("id", "sex", "hired", "note"))
    assert table.rows == [tuple(cell or None for cell in row) for row in rows]


def test_quoted_line_breaks_are_found_at_any_offset():
    rng = random.Random(0)
    for _ in range(200):
        lines = ["".join(rng.choices(['"a"', "bcd,"], k=rng.randrange(60))) for _ in range(5)]
        lines[rng.randrange(5)] += rng.choice(['"', ""])
        expected = any(line.count('"') % 2 for line in lines)
        assert has_quoted_line_break(("\n".join(lines) + "\n").encode()) == expected


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("ricci.csv", {}, 68 + 27 + 23),
        ("berkeley.csv", {}, 24),
        ("compas.csv", {}, 7214),
        ("adult.data", {"columns": list("abcdefghijklmno")}, 10771 + 21790),
    ],
)
def test_public_data(read, public_data, name, options, rows):
    table = read(public_data / name, (), **options)
    assert (len(table.rows), table.notes) == (rows, "")
