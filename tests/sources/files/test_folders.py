import os
import threading

import pytest

from fairness_checks.errors import PolicyError

WOMAN = "sex,hired\nF,1\n"
MAN = "sex,hired\nM,0\n"
BOTH = [("F", "1"), ("M", "0")]
LOGS = {
    "_delta_log/0.json": "Delta Lake",
    ".hoodie/hoodie.properties": "Hudi",
    "metadata/00001-a.metadata.json": "Iceberg",
}


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*.csv", "[_a]*"])
def test_folders_and_globs_read_each_data_file_once(read, write, tmp_path, pattern):
    write(WOMAN, "out [1]/_first.csv")
    write(MAN, "out [1]/a/b[1].csv")
    for marker in ("_SUCCESS", "._SUCCESS.crc", "a/.b.csv.crc", ".DS_Store", "_committed_12"):
        write("", f"out [1]/{marker}")
    table = read(tmp_path / "out [1]" / pattern)
    assert (sorted(table.rows), table.notes) == (BOTH, "")


def test_a_hidden_data_file_is_noted(read, write, tmp_path):
    write(WOMAN, "a.csv")
    write(MAN, ".old/a.csv")
    table = read(tmp_path)
    assert table.rows == BOTH[:1]
    assert "Did not read 1 hidden file" in table.notes


def test_files_may_differ_in_layout_and_column_order(read, write, tmp_path):
    write("Title\n" + WOMAN + "Total,1\n", "a.csv")
    write("Hired;SEX\r\n0;M\r\n", "b.csv")
    table = read(tmp_path)
    assert (sorted(table.rows), table.headers) == (BOTH, ["sex", "hired"])


@pytest.mark.parametrize(
    ("content", "name", "problem"),
    [
        ("sex,hired,age\nM,0,3\n", "b.csv", "adds 'age'"),
        ("sex,offer\nM,0\n", "b.csv", "has no column 'hired'"),
        ("Zelda,0\n", "b.csv", "no header"),
        (MAN + "M,0\n" * 500 + "Zelda\n", "b.csv", "line 503"),
        ("", "b.csv", "is empty"),
        ('{"sex": "M", "hired": 0}', "b.jsonl", "one format"),
        ("BZh", "b.csv.bz2", "format that cannot be read"),
    ],
    ids=range(7),
)
def test_the_odd_file_is_named(refusal, write, tmp_path, content, name, problem):
    write(WOMAN, "a.csv")
    odd = write(content, name)
    message = refusal(tmp_path)
    assert problem in message
    assert str(odd) in message


@pytest.mark.parametrize("pattern", ["", "*/*.csv"])
def test_partition_keys_come_only_from_below_the_root(read, write, tmp_path, pattern):
    for at, value in enumerate(["01", "N%2FA", "__HIVE_DEFAULT_PARTITION__", "[a]", "a", "a*"]):
        write(f"id,hired\nx,{at}\n", f"run=7/sex={value}/part.csv")
    table = read(tmp_path / "run=7" / pattern)
    assert table.headers == ["id", "hired", "sex"]
    assert {hired: sex for sex, hired in table.rows} == {
        "0": "01",
        "1": "N/A",
        "2": None,
        "3": "[a]",
        "4": "a",
        "5": "a*",
    }


def test_a_column_in_the_file_wins_over_its_folder(read, write, tmp_path):
    write(WOMAN, "sex=x/part.csv")
    table = read(tmp_path)
    assert (table.rows, table.headers) == (BOTH[:1], ["sex", "hired"])


def test_a_blank_value_in_a_partition_is_a_person(read, write, tmp_path):
    write('hired\n1\n""\n0\n', "sex=F/part.csv")
    assert read(tmp_path).rows == [("F", "1"), ("F", None), ("F", "0")]


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        ("_temporary/0/a.csv", "not fully written"),
        ("k=1/a.csv", "key=value"),
    ],
)
def test_folders_that_would_give_wrong_rows(refusal, write, tmp_path, name, problem):
    write(WOMAN, "a.csv")
    write(MAN, name)
    assert problem in refusal(tmp_path)


def test_nothing_there(refusal, write, tmp_path):
    write(WOMAN, "batch.csv")
    assert "does not exist. Did you mean 'batch.csv'?" in refusal(tmp_path / "bacth.csv")
    assert "No data file matches" in refusal(tmp_path / "*.parquet")


def test_a_broken_link_is_not_skipped(refusal, write, tmp_path):
    write(WOMAN, "a.csv")
    (tmp_path / "b.csv").symlink_to("gone.csv")
    assert "b.csv: No such file" in refusal(tmp_path)


def test_a_pipe(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[WOMAN], daemon=True).start()
    assert read(pipe).rows == BOTH[:1]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.csv", {"sheet": "x"}),
        ("a.jsonl", {"skip": 0}),
        ("a.parquet", {"encoding": "utf-8"}),
        ("a.xlsx", {"delimiter": ";"}),
    ],
)
def test_an_option_of_another_format(refusal, write, name, options):
    assert f"`{next(iter(options))}` does not apply" in refusal(
        write(WOMAN, name), kind=PolicyError, **options
    )


@pytest.mark.parametrize(("log", "kind"), LOGS.items())
@pytest.mark.parametrize(
    "given",
    [
        "lake",
        "lake/t",
        "lake/t/data",
        "lake/t/data/k=1/a.csv",
        "lake/t/**/*.csv",
        "lake/*/data/*/*.csv",
        "lake/t/*.parquet",
        "folder_link",
        "folder_link/a.csv",
        "plain",
        "plain/file_link.csv",
        "lake/t/away/b.csv",
    ],
)
def test_nothing_is_read_from_inside_a_lake_table(refusal, write, tmp_path, log, kind, given):
    file = write(WOMAN, "lake/t/data/k=1/a.csv")
    write("{}", f"lake/t/{log}")
    (tmp_path / "folder_link").symlink_to(file.parent)
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain/file_link.csv").symlink_to(file)
    (tmp_path / "lake/t/away").symlink_to(write(MAN, "disk/b.csv").parent)
    message = refusal(tmp_path / given)
    assert f"{kind} table" in message
    assert "glob" not in message


def test_a_table_is_seen_from_inside_and_does_not_taint_its_neighbours(read, refusal, write, monkeypatch):
    write("{}", "t/_delta_log/0.json")
    write("{}", "metadata/notes.json")
    write(MAN, "b.csv")
    monkeypatch.chdir(write(WOMAN, "t/k=1/a.csv").parent)
    assert "Delta Lake" in refusal("a.csv")
    assert read("../../b.csv").rows == BOTH[1:]


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*.csv", "**/**/*.csv"])
@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("latest", "day=1"),
        ("day=0", "day=1"),
        ("a.csv", "day=1/a.csv"),
        ("day=2/again.csv", "../day=1/a.csv"),
        ("day=1/here", "."),
        ("day=1/up", ".."),
        ("day=1/above", "../.."),
        ("above", ".."),
        ("day=1/next", "../day=2"),
    ],
)
def test_a_link_counts_no_row_twice(read, write, tmp_path, link, target, pattern):
    write(WOMAN, "data/day=1/a.csv")
    write(MAN, "data/day=2/a.csv")
    write(MAN, "outside.csv")
    (tmp_path / "data/day=2/previous").symlink_to("../day=1")
    (tmp_path / "data" / link).symlink_to(target)
    for form in ("{}", "file://{}"):
        table = read(form.format(tmp_path / "data" / pattern), ("day", "sex"))
        assert sorted(table.rows) == [("1", "F"), ("2", "M")]
        assert "to read each file once" in table.notes


def test_a_hard_link_counts_once_unless_its_folders_disagree(read, refusal, write, tmp_path):
    file = write(WOMAN, "day=1/a.csv")
    (tmp_path / "a.csv").hardlink_to(file)
    assert read(tmp_path, ("day", "sex")).rows == [("1", "F")]
    (tmp_path / "day=2").mkdir()
    (tmp_path / "day=2/a.csv").hardlink_to(file)
    assert "one file, in different key=value folders" in refusal(tmp_path)


def test_links_to_hidden_or_outside_files_are_read(read, write, tmp_path):
    write(WOMAN, "data/.store/v1/a.csv")
    write(MAN, "elsewhere/b.csv")
    for link, target in {"current": ".store/v1", "more": "../elsewhere", "same": "../elsewhere"}.items():
        (tmp_path / "data" / link).symlink_to(target)
    assert sorted(read(tmp_path / "data").rows) == BOTH


@pytest.mark.parametrize(
    ("marker", "remedy"),
    [
        ("_delta_log/0.json", "own folder, the one that holds _delta_log, with the `delta` extra"),
        ("metadata/v1.metadata.json", "PyIceberg `Table` to `validate`, with the `iceberg` extra"),
        (".hoodie/hoodie.properties", "Export the table"),
    ],
)
def test_each_kind_of_table_has_its_remedy(refusal, write, marker, remedy):
    write("{}", f"t/{marker}")
    assert remedy in refusal(write("sex,hired\nF,1\n", "t/data/a.csv"))
