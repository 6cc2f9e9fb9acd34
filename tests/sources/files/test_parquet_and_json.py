import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LINE = '{"sex": "F", "hired": 1}\n'


@pytest.fixture
def parquet(write):
    def parquet(name, **columns):
        path = write("", name)
        pq.write_table(pa.table(columns), path)
        return path

    return parquet


def test_parquet_keeps_types_and_headers(read, parquet):
    path = parquet("no_suffix", nested=[{"a": [1], "b": 2}], sex=["F"], Sex=[2], hired=[True])
    assert read(path).rows == [("F", True)]
    assert read(path).headers == ["nested", "sex", "Sex", "hired"]


def test_parquet_files_with_other_orders_and_types_lose_nothing(read, parquet, tmp_path):
    parquet("a.parquet", sex=[1], hired=[1])
    parquet("b[1].parquet", hired=[0.6], SEX=[2])
    parquet("c.parquet", hired=pa.array([0.7], pa.float32()), sex=[3])
    assert sorted(read(tmp_path).rows) == [(1, "1"), (2, "0.6"), (3, "0.7")]


def test_partitioned_parquet(read, tmp_path):
    pq.write_to_dataset(
        pa.table({"sex": ["F", "M/x", None], "hired": [1, 2, 3]}), tmp_path, partition_cols=["sex"]
    )
    assert set(read(tmp_path).rows) == {("F", 1), ("M/x", 2), (None, 3)}


def test_a_column_called_file_index_does_not_choose_the_partition(read, parquet, tmp_path):
    parquet("sex=F/a.parquet", file_index=[1], hired=[1])
    parquet("sex=M/a.parquet", file_index=[0], hired=[0])
    assert sorted(read(tmp_path).rows) == [("F", 1), ("M", 0)]


def test_parquet_files_whose_columns_differ(refusal, parquet, tmp_path):
    parquet("a.parquet", sex=["F"], hired=[1])
    parquet("b.parquet", gender=["M"], hired=[1])
    assert "b.parquet differ" in refusal(tmp_path)
    assert "lacks 'sex' and adds 'gender'" in refusal(tmp_path)


def test_truncated_parquet(refusal, parquet, tmp_path):
    parquet("a.parquet", sex=["F"], hired=[1])
    path = parquet("b.parquet", sex=["Zelda"], hired=[1])
    path.write_bytes(path.read_bytes()[:-20])
    assert f"{path} could not be read" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (LINE * 2, "a.jsonl"),
        (LINE * 2, "a.txt"),
        ("\ufeff" + LINE + "\n " + LINE.rstrip(), "a.ndjson"),
        (LINE.replace("\n", "\r\n") * 2, "a.json"),
        (json.dumps([json.loads(LINE)] * 2, indent=2), "a.json"),
        (gzip.compress(LINE.encode() * 2), "a.jsonl.gz"),
    ],
    ids=range(6),
)
def test_json_forms(read, write, content, name):
    assert read(write(content, name)).rows == [("F", "1")] * 2


def test_json_keys_and_types_that_appear_late(read, write):
    late = '{"sex": 1, "hired": 0.6}\n{"Sex": "01", "hired": true, "a/b.~\\"": 2}\n{"hired": "no"}\n'
    path = write('{"hired": 1}\n' * 30_000 + late, "a.jsonl")
    assert read(path).rows[-3:] == [("1", "0.6"), ("01", "true"), (None, "no")]
    assert read(path, ['a/b.~"']).rows[-2] == ("2",)


def test_partitioned_json(read, write, tmp_path):
    write('{"hired": 1, "note": "x"}', "sex=F/a.json")
    write('[{"hired": 0}]', "sex=M/a.json")
    assert sorted(read(tmp_path).rows) == [("F", "1"), ("M", "0")]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (LINE * 2 + '{"sex": Zelda}\n' + LINE, "line 3 is not a whole JSON object"),
        (LINE + '{"sex": "Zelda', "line 2 is not a whole JSON object"),
        (f"[{LINE}, {LINE}", "not valid JSON"),
        (f"[{LINE}]\n[{LINE}]", "not valid JSON"),
        (LINE + '"Zelda"\n', "line 2 is not a whole JSON object"),
        ('{"sex": "F", "sex": "Zelda", "hired": 1}', "one key twice"),
        ('{"gender": "F", "hired": 1}', "lacks 'sex'"),
        ("[]", "is empty"),
        (LINE.replace("F", "é").encode("cp1252"), "`encoding`"),
    ],
    ids=range(9),
)
def test_broken_json(refusal, write, tmp_path, content, problem):
    write(LINE, "a.json")
    path = write(content, "b.json")
    message = refusal(tmp_path)
    assert problem in message
    assert str(path) in message
