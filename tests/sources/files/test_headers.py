"""`Applicant Id` answers to `applicant_id`, wherever a header is matched."""

import pandas as pd
import pytest

from fairness_checks.errors import DataError
from fairness_checks.reading.columns import find_column

SPELLINGS = ["applicant_id", "Applicant Id", "Applicant-ID", "applicantId", "APPLICANT_ID", "Applicant.Id"]
WANTED = ["sex", "was_hired"]
BOTH = [("F", "1"), ("M", "0")]


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_finds_each_other(name):
    assert [find_column(name, ["id", header]) for header in SPELLINGS] == [[1]] * len(SPELLINGS)


@pytest.mark.parametrize(
    ("name", "header"),
    [("id", "_id"), ("q12", "q1_2"), ("age_40", "age>40"), ("score", "score-"), ("a", "á")],
)
def test_other_differences_count(name, header):
    assert find_column(name, [header]) == []


def test_the_closest_spelling_wins():
    headers = ["a_b", "A B", "a b"]
    assert [find_column(name, headers) for name in ("a b", "a_b", "A_B", "a  b")] == [[2], [0], [0], [1, 2]]


def test_two_loose_matches_are_an_error():
    with pytest.raises(DataError, match="'a-b' could mean any of the columns 'A B', 'a_b'"):
        find_column("a-b", ["A B", "c", "a_b"])


def test_the_header_is_found_below_a_title(read, write):
    table = read(write("Report, March\nSex;Was Hired\nF;1\nM;0\n"), WANTED)
    assert (table.rows, table.delimiter) == (BOTH, ";")


def test_a_line_of_labels_above_the_header_is_a_title(read, write):
    table = read(write("Sex,Was Hired\nsex,was_hired\nF,1\nM,0\n"), WANTED)
    assert (table.rows, table.headers) == (BOTH, WANTED)


@pytest.mark.parametrize("first", ["Was Hired", "was_hired", "wasHired"])
@pytest.mark.parametrize("again", ["Was Hired", "was_hired", "wasHired", "WAS-HIRED"])
def test_a_repeated_header_in_any_spelling(read, write, first, again):
    table = read(write(f"Sex,{first}\nF,1\nSex,{again}\nM,0\n"), WANTED)
    assert table.rows == BOTH
    assert "1 row repeating the header" in table.notes


def test_like_columns_that_change_places_in_a_second_header(refusal, write):
    assert "in another order" in refusal(
        write("sex,a b,a_b\nF,1,2\nsex,a_b,a b\nM,4,3\n"), ["sex", "a b", "a_b"]
    )


def save(path, columns):
    frame = pd.DataFrame([columns])
    match path.suffix:
        case ".csv":
            frame.to_csv(path, index=False)
        case ".parquet":
            frame.to_parquet(path)
        case ".jsonl":
            frame.to_json(path, orient="records", lines=True)
        case ".xlsx":
            frame.to_excel(path, index=False, engine="xlsxwriter")


@pytest.mark.parametrize("kind", ["csv", "parquet", "jsonl", "xlsx"])
class TestSeveralFiles:
    def test_spellings_are_one_column(self, read, tmp_path, kind):
        save(tmp_path / f"1.{kind}", {"sex": "F", "Was Hired": "1"})
        save(tmp_path / f"2.{kind}", {"wasHired": "0", "sex": "M"})
        assert read(tmp_path, WANTED).rows == BOTH

    def test_columns_of_one_file_stay_apart(self, read, tmp_path, kind):
        save(tmp_path / f"1.{kind}", {"a b": "1", "a_b": "2"})
        save(tmp_path / f"2.{kind}", {"a_b": "4", "A B": "3"})
        assert read(tmp_path, ["a b", "a_b"]).rows == [("1", "2"), ("3", "4")]

    def test_one_does_not_stand_in_for_the_other(self, refusal, tmp_path, kind):
        save(tmp_path / f"1.{kind}", {"sex": "F", "a b": "1", "a_b": "2"})
        save(tmp_path / f"2.{kind}", {"sex": "M", "a b": "3"})
        assert "lacks 'a_b'" in refusal(tmp_path, ["sex", "a_b"])

    def test_a_folder_name(self, read, tmp_path, kind):
        (folder := tmp_path / "job_family=x").mkdir()
        save(folder / f"1.{kind}", {"sex": "F", "hired": "1"})
        assert read(tmp_path, ["sex", "Job Family"]).rows == [("F", "x")]
        save(folder / f"1.{kind}", {"sex": "F", "Job Family": "y"})
        assert read(tmp_path, ["Job Family", "job_family"]).rows == [("y", "x")]


def test_the_sheet_with_the_closer_spelling_is_read(read, refusal, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"sex": ["M"], "Was Hired": ["0"]}).to_excel(book, sheet_name="Q1 a", index=False)
        pd.DataFrame({"sex": ["F"], "was_hired": ["1"]}).to_excel(book, sheet_name="Q1_a", index=False)
    assert read(path, WANTED).rows == [("F", "1")]
    assert read(path, WANTED, sheet="q1 A").rows == [("M", "0")]
    assert "one of 'Q1 a', 'Q1_a'" in refusal(path, WANTED, sheet="Q1-a")
