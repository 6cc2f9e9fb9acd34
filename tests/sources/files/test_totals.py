"""Which rows are totals, in text and in workbooks alike."""

import random
from collections import Counter

import pytest
import xlsxwriter

HEADER = "race,sex,hired,note"
PEOPLE = ["White,F,1,a", "Black,M,0,"] * 3


@pytest.fixture(params=["csv", "long csv", "xlsx"])
def races(request, read, write, tmp_path):
    """How often each race is read. The long file has its lines far from both of its ends."""

    def races(lines, last=(), header=HEADER):
        padding = ["pad,pad,1,"] * 3000 * (request.param == "long csv")
        lines = [header, *padding, *lines, *padding, *last]
        path = write("\n".join(lines) + "\n")
        if request.param == "xlsx":
            with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
                sheet = book.add_worksheet()
                for number, line in enumerate(lines):
                    sheet.write_row(number, 0, line.split(","))
        return Counter(race for race, _ in read(path, ("race", "hired")).rows if race != "pad")

    return races


@pytest.mark.parametrize("footer", [[], ["Grand Total,,9,"]])
@pytest.mark.parametrize(
    "lines",
    [
        ["Black / Total,1,0,3", "White / Total,2,1,3"] * 2,
        ["Black / Total,1,0,", "White / Total,2,1,"] * 2,
        ["Black / Total,,0,", "Black / Total,F,1,x", "White,M,1,x"],
        ["Black / Total,,0,", "Black / Total,,1,", "Asian / Total,,1,", "White,M,1,x"],
        ["Black / Total,30,150,", "White / Total,60,150,x", "Asian / Total,20,50,"],
        ["Total,1,0,", "Total,F,1,", "Shell,M,1,"],
    ],
    ids=["full", "empty column", "blank cell", "one of a kind", "a row each", "a firm"],
)
def test_groups_whose_names_end_in_total_are_data_whichever_is_last(races, lines, footer):
    for turn in range(len(lines)):
        *rest, last = lines[turn:] + lines[:turn]
        assert races(rest, [last, *footer]) == Counter(line.split(",")[0] for line in lines)


def test_a_label_is_seen_elsewhere_though_its_row_starts_with_an_id(races):
    assert races(["7,Black / Total,1,"], [",Black / Total,0,"], "id,race,hired,n") == {"Black / Total": 2}


@pytest.mark.parametrize(
    "subtotals",
    [
        ["Sales Total,,1,"],
        ["White Total,3,3,3", "Black Total,3,0,3"],
        ["Subtotal,,1,"] * 2,
        ["White Total,,1,"] * 2,
    ],
)
def test_subtotals_are_left_out_only_when_the_table_ends_in_a_total(races, subtotals):
    lines = [*PEOPLE, *subtotals]
    random.Random(0).shuffle(lines)
    assert races(lines, ["Grand Total,,3,"]) == {"White": 3, "Black": 3}
    assert races(lines, PEOPLE).total() == len(lines) + len(PEOPLE)


def test_each_joined_table_ends_in_its_own_total(races):
    table = [*PEOPLE, "Total,,3,"]
    assert races([*table, HEADER, *table, HEADER], PEOPLE) == {"White": 9, "Black": 9}


def test_a_total_at_the_end_closes_every_page(races):
    lines = ["White Total,,3,", *PEOPLE, HEADER, *PEOPLE]
    assert races(lines, ["Total,,6,"]) == {"White": 6, "Black": 6}


@pytest.mark.parametrize("label", ["Gesamtergebnis", "Summe:", "Total général", "Total geral", "Eindtotaal"])
def test_totals_in_other_languages(races, label):
    assert races(PEOPLE, [f"{label},,3,"]) == {"White": 3, "Black": 3}


def test_a_total_is_found_above_any_number_of_blank_rows(read, write):
    table = read(write("sex,hired\nF,1\nTotal,1\n" + ",\n" * 150_000))
    assert table.rows == [("F", "1")]
    assert "Left out 1 row of totals" in table.notes
