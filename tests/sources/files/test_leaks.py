"""A row that is taken for a header, or a folder named after someone, is shown only by its shape."""

import pandas as pd
import pytest

from fairness_checks import DataError, validate

POLICY = {"groups": "email", "decision": "hired", "checks": ["disparate_impact"]}
ROWS = [
    "Zelda,email@zelda.example,a,b,c,d,e",
    "Zelda,123-45-6789,a,b,c,d,e",
    "Zelda Smith,34,a,b,c,d,e",
    "Zelda Smith,Female,a,b,c,d,e",
    "Zelda,F,1,a",
]


@pytest.mark.parametrize("wanted", [("email", "hired"), ("email", "a", "b")])
@pytest.mark.parametrize("row", ROWS)
def test_a_file_with_no_header(refusal, write, row, wanted):
    message = refusal(write(row + "\n"), wanted)
    assert "header" in message
    assert "zelda" not in message
    assert "6789" not in message


def test_a_row_of_words_that_recur(refusal, write):
    assert "'Aaaaa Aaaaa'" in refusal(write("Zelda Smith,woman,a,b,c\nBo Li,woman,d,e,f\n"))


@pytest.mark.parametrize("row", ROWS)
def test_a_frame_read_from_such_a_file(write, row):
    with pytest.raises(DataError, match="is the header missing") as raised:
        validate(pd.read_csv(write(f"{row}\n{row}\n")), POLICY)
    assert "zelda" not in str(raised.value).lower()


def test_a_real_header_is_shown(refusal, write):
    message = refusal(
        write("Applicant Name,Date Of Birth,Sex At Birth,hired\na,b,c,d\n"), ("sex_at_brith", "hired")
    )
    assert "Did you mean 'Sex At Birth'? Its columns are 'Applicant Name', 'Date Of Birth'" in message
    assert "shape" not in message


def test_columns_that_differ(refusal, write, tmp_path):
    write("name,hired,a,b,c,d\nx,1,1,1,1,1\n", "a.csv")
    write("Zelda Smith,hired,a,b,c,34\n", "b.csv")
    assert "adds 'Aaaaa Aaaaa'" in refusal(tmp_path, ("hired",))


@pytest.mark.parametrize("value", ["Zelda Smith", "Zelda%40example.com", "Zelda1234567"])
def test_a_folder_named_after_a_person(read, refusal, write, tmp_path, value):
    folder = f"date=20250301/who={value}"
    write("sex,hired\nF,1\nTotal,1\n", f"{folder}/a.csv")
    write("", f"{folder}/.b.csv")
    notes = read(tmp_path).notes
    assert notes.count("date=20250301/who=Aaaaa") == 2
    assert "Zelda" not in notes
    assert "Correct the path" in refusal(tmp_path / "date=20250301" / "who=Zelde")
    (tmp_path / folder / "c.csv").symlink_to("gone")
    assert "c.csv: No such file" in refusal(tmp_path)


@pytest.mark.parametrize("password", ["Zelda", "Zelda*", "Zelda" * 60], ids=range(3))
def test_a_mistyped_url(refusal, tmp_path, password):
    assert ":***@host" in refusal(tmp_path / f"postgresql:/gate:{password}@host/hr")
