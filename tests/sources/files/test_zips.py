"""A zip reads as the folder that it was made from."""

import gzip
import io
import shutil
import stat
import struct
import tempfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

WOMAN, MAN = "sex,hired\nF,1\n", "hired,sex\n0,M\n"
BOTH = [("F", "1"), ("M", "0")]
# Where the directory at a zip's end says these things of a file.
FLAGS, METHOD, SIZE, COMMENT = (8, "<H"), (10, "<H"), (24, "<I"), (32, "<H")


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def stating(field, value, content):
    (offset, form), changed = field, bytearray(content)
    struct.pack_into(form, changed, content.index(b"PK\x01\x02") + offset, value)
    return bytes(changed)


def saved(kind, sex, hired):
    frame, stream = pd.DataFrame({"sex": [sex], "hired": [hired]}), io.BytesIO()
    match kind:
        case "parquet":
            frame.to_parquet(stream)
        case "jsonl":
            frame.to_json(stream, orient="records", lines=True)
        case "xlsx":
            frame.to_excel(stream, index=False, engine="xlsxwriter")
        case "csv.gz":
            return gzip.compress(frame.to_csv(index=False).encode())
    return stream.getvalue()


@pytest.fixture(autouse=True)
def nothing_is_left(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield
    assert not [path for path in scratch.rglob("*") if path.is_file()]


@pytest.mark.parametrize("kind", ["parquet", "jsonl", "xlsx", "csv.gz"])
def test_members_of_each_format(read, write, kind):
    members = {f"a.{kind}": saved(kind, "F", "1"), f"more/b.{kind}": saved(kind, "M", "0")}
    assert read(write(zipped(members), "export.zip")).rows == BOTH


@pytest.mark.parametrize(
    "inside", ["", "/", "/t", "/t/*/*.csv", "/**/a.csv", "/t/job=?", "/t/**", "/t/job=x/a.csv"]
)
def test_a_zip_and_its_folder_agree(read, write, tmp_path, inside):
    write(WOMAN, "export/t/job=x/a.csv")
    write(MAN, "export/t/job=y/a.csv")
    write("", "export/t/_SUCCESS")
    write(MAN, "export/t/job=y/.old.csv")
    write("Exported for the audit.", "export/README.txt")
    shutil.make_archive(tmp_path / "export", "zip", tmp_path / "export")
    folder, archive = (read(f"{tmp_path}/{name}{inside}", ()) for name in ("export", "export.zip"))
    assert folder.rows
    assert (archive.rows, archive.headers) == (folder.rows, folder.headers)
    assert archive.notes == folder.notes.replace("/export", "/export.zip")


def test_clutter_is_passed_over(read, write):
    clutter = ["__MACOSX/x/._a.csv", "x/.DS_Store", "x/Thumbs.db", "x/ReadMe.pdf", "README"]
    table = read(write(zipped({"x/": "", "x/a.csv": WOMAN} | dict.fromkeys(clutter, "\0\5")), "export.zip"))
    assert table.rows == [("F", "1")]
    assert "Did not read 2 README files" in table.notes


def test_names_as_windows_and_macos_write_them(read, write):
    content = zipped({"site=Z##rich\\a.csv": WOMAN}).replace(b"Z##rich", "Zürich".encode())
    assert read(write(content, "export.zip"), ["site"]).rows == [("Zürich",)]


def test_content_tells_a_zip_from_a_workbook(read, write):
    assert read(write(zipped({"a.csv": WOMAN}), "download")).rows == [("F", "1")]
    for name in ("book.xlsx", "book", "book.zip"):
        assert read(write(saved("xlsx", "F", "1"), name)).rows == [("F", "1")]


def test_a_folder_may_be_named_like_a_zip(read, write):
    assert read(write(WOMAN, "export.zip/a.csv")).rows == [("F", "1")]


def test_a_name_cannot_lead_out_of_the_temporary_folder(read, write, tmp_path):
    path = write(
        zipped({f"{tmp_path}/a.csv": WOMAN, f"../../../../../..{tmp_path}/b.csv": MAN}), "export.zip"
    )
    assert read(path).rows == BOTH
    assert list(tmp_path.iterdir()) == [path]


def test_errors_name_the_member(read, refusal, write):
    path = write(
        zipped({"a.csv": WOMAN, "jobs/b.csv": "job\n1\n2\n", "c.csv": WOMAN + "F,1,Zelda\n"}), "export.zip"
    )
    assert refusal(path).startswith(f"{path}/jobs/b.csv has no column 'sex'")
    assert refusal(path / "c.csv").startswith(f"In {path}/c.csv, line ")
    assert refusal(path / "d.csv").startswith(f"No data file matches {path}/d.csv")
    assert read(path / "a.csv").rows == [("F", "1")]


def link():
    entry = zipfile.ZipInfo("a.csv")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zipped({entry: "b.csv"})


ONE = zipped({"a.csv": WOMAN}, zipfile.ZIP_STORED)
FAULTS = {
    "no bytes": (b"", "truncated, damaged or not a zip"),
    "no files": (zipped({}), "no files in it"),
    "only folders": (zipped({"a/": ""}), "no files in it"),
    "only clutter": (zipped({"README.md": "Hello"}), "No data file matches"),
    "an empty file": (zipped({"a.csv": ""}), "export.zip/a.csv is empty"),
    "no end": (ONE[:-30], "truncated, damaged"),
    "no start": (ONE[10:], "truncated, damaged"),
    "a lost file": (stating(COMMENT, 255, zipped({"a.csv": WOMAN, "b.csv": MAN})), "truncated, damaged"),
    "a changed value": (ONE.replace(b"F,1", b"F,0"), "truncated, damaged"),
    "more than it states": (stating(SIZE, 10, ONE), "truncated, damaged"),
    "a password": (stating(FLAGS, 1, ONE), "protected by a password"),
    "deflate64": (stating(METHOD, 9, ONE), "compressed with deflate64"),
    "bzip2": (zipped({"a.csv": WOMAN}, zipfile.ZIP_BZIP2), "compressed with bzip2"),
    "too large": (
        stating(SIZE, 4 * 10**9, ONE),
        "unpack to 4.0 GB, and the limit for a zip of its size is 1.0 GB",
    ),
    "one name twice": (zipped({"a.csv": WOMAN, "./a.csv": MAN}), "two files of one name"),
    "a link": (link(), "export.zip/a.csv is a link"),
    "a zip inside": (zipped({"b.csv": MAN, "inner.zip": ONE}), "export.zip/inner.zip is a zip inside a zip"),
    "two formats": (zipped({"a.csv": WOMAN, "b.json": '{"sex": "M"}'}), "export.zip/b.json is JSON"),
    "unfinished": (zipped({"_temporary/a.csv": WOMAN}), "not fully written"),
    "Delta": (zipped({"a.csv": WOMAN, "_delta_log/0.json": "{}"}), "Delta Lake table"),
    "Iceberg": (zipped({"t/data/a.csv": WOMAN, "t/metadata/1.metadata.json": "{}"}), "Unzip it. Pass its"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_zip_is_refused(refusal, write, fault):
    content, message = FAULTS[fault]
    assert message in refusal(write(content, "export.zip"))


def test_a_glob_does_not_hide_a_zipped_table(refusal, write):
    assert "Delta Lake" in refusal(write(FAULTS["Delta"][0], "export.zip") / "*.csv")


@pytest.mark.parametrize("pattern", ["", "*/*.zip", "*/*.zip/job=*/a.csv"])
def test_every_zip_in_a_folder_is_read(read, write, tmp_path, pattern):
    write(zipped({"job=x/a.csv": WOMAN}), "day=1/export.zip")
    write(zipped({"job=x/a.csv": WOMAN}), "day=2/export.zip")
    assert read(tmp_path / pattern, ["sex", "day", "job"]).rows == [("F", "1", "x"), ("F", "2", "x")]


def test_a_zip_beside_other_files_is_refused(read, refusal, write, tmp_path):
    write(ONE, "export.zip")
    write(WOMAN, "export/a.csv")
    assert "counted twice. Choose one kind" in refusal(tmp_path)
    assert read(tmp_path / "*.zip").rows == [("F", "1")]


def test_a_zip_downloaded_twice_is_refused(refusal, write, tmp_path):
    write(ONE, "export.zip")
    write(zipped({"b.csv": WOMAN}), "export (1).zip")
    assert f"export (1).zip/b.csv and {tmp_path}/export.zip/a.csv are the same" in refusal(tmp_path)


def test_days_with_no_rows_are_not_repeats(read, write, tmp_path):
    for day, content in enumerate([WOMAN, "sex,hired\n", "sex,hired\n"]):
        write(zipped({"a.csv": content}), f"{day}.zip")
    assert read(tmp_path).rows == [("F", "1")]


@pytest.mark.service
def test_a_zip_on_a_web_server(read, refusal, write, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write(zipped({"a.csv": WOMAN, "b.csv": MAN}), "export.zip")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/export.zip"
        try:
            assert read(url).rows == BOTH
            assert read(f"{url}/b.csv").rows == [("M", "0")]
            message = refusal(f"{url}?token=Zelda", ["sex", "hired", "age"])
            assert "/a.csv has no column 'age'" in message
        finally:
            server.shutdown()
