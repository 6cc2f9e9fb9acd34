"""The files of R, SPSS, Stata and SAS are refused as such."""

import bz2
import gzip
import lzma

import pandas as pd
import pytest

from tests.sources.files.test_zips import zipped

R = b"X\n\0\0\0\3\0\4\3\1\0\3\5\0\0\0\0\5UTF-8"
PORTABLE = (b"ASCII SPSS PORT FILE".ljust(40) * 5 + b"0" * 256 + b"SPSSPORT").ljust(480)
STARTS = {
    "rds": (R, "an R"),
    "rds with gzip": (gzip.compress(R), "an R"),
    "rds with bzip2": (bz2.compress(R), "an R"),
    "rds as text": (b"A\n3\n262913\n197888\n5\nUTF-8\n", "an R"),
    "RData": (b"RDX3\n" + R, "an R"),
    "RData with xz": (lzma.compress(b"RDX3\n" + R), "an R"),
    "sav": (b"$FL2@(#) IBM SPSS STATISTICS", "an SPSS"),
    "zsav": (b"$FL3@(#) IBM SPSS STATISTICS", "an SPSS"),
    "por": (b"\r\n".join(PORTABLE[at : at + 80] for at in range(0, 480, 80)), "an SPSS"),
    "sas7bdat": (bytes(12) + bytes.fromhex("c2ea8160b31411cfbd920800"), "a SAS"),
    "xpt": (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "a SAS"),
}


@pytest.mark.parametrize("encoding", [None, "latin-1", "utf-16"])
@pytest.mark.parametrize("kind", STARTS)
def test_by_content(refusal, write, kind, encoding):
    start, program = STARTS[kind]
    message = refusal(write(start), encoding=encoding)
    assert f"data.csv is {program} data file" in message
    assert "Export it as CSV with" in message


@pytest.mark.parametrize("version", [114, 117, 118, 119])
def test_stata(refusal, tmp_path, version):
    pd.DataFrame({"sex": ["F"], "hired": [1]}).to_stata(tmp_path / "data", version=version)
    assert "is a Stata data file" in refusal(tmp_path / "data")


@pytest.mark.parametrize("suffix", ["rds", "RData", "rda", "sav", "zsav", "por", "dta", "sas7bdat", "xpt"])
def test_by_suffix(refusal, write, suffix):
    assert "data file, which cannot be read" in refusal(write(b"\x28\xb5\x2f\xfd", f"data.{suffix}"))


def test_in_a_folder_or_a_zip(refusal, write, tmp_path):
    members = {"a.csv": "sex,hired\nF,1\n", "b.rds": gzip.compress(R)}
    for name, content in members.items():
        write(content, f"export/{name}")
    assert "export/b.rds is an R data file" in refusal(tmp_path / "export")
    assert "export.zip/b.rds is an R data file" in refusal(write(zipped(members), "export.zip"))


@pytest.mark.parametrize(
    "content", [bz2.compress(b"sex\nF\n"), lzma.compress(b"sex\nF\n"), lzma.compress(R)[:20]]
)
def test_other_compressed_files_are_not_told_to_set_an_encoding(refusal, write, content):
    assert "in a format that cannot be read" in refusal(write(content))


@pytest.mark.parametrize("header", ["A", "X", "B"])
def test_text_that_starts_as_an_r_file_does(read, write, header):
    assert read(write(f"{header}\n2\n3\n"), [header]).rows == [("2",), ("3",)]
