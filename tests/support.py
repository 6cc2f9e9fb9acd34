"""Builders and fixtures that many tests share."""

import re
import subprocess
import sys
import uuid
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

import fairness_checks
from fairness_checks.engines.base import Engine
from fairness_checks.engines.duckdb import DuckEngine
from fairness_checks.engines.sql import SqlEngine

ROOT = Path(__file__).parent.parent
FILES = ["csv", "tsv", "csv.gz", "parquet", "jsonl", "glob", "folder"]
FRAMES = [
    "pandas",
    "pandas-object",
    "pandas-categorical",
    "pandas-nullable",
    "polars",
    "polars-lazy",
    "arrow",
]
ENGINES = [*FILES, *FRAMES, "sqlite", "postgres", "mariadb", "spark"]


def arrow_to_spark(spark, table):
    """Through Parquet, since PySpark 3.5 takes no Arrow table."""
    folder = Path(spark.conf.get("spark.sql.warehouse.dir").removeprefix("file:"))
    path = folder / f"{uuid.uuid4().hex}.parquet"
    pq.write_table(table, path, coerce_timestamps="us")
    return spark.read.parquet(str(path))


def to_spark(spark, frame):
    return arrow_to_spark(spark, pa.Table.from_pandas(frame, preserve_index=False))


def frame_of(counts):
    """{group: (selected, total)} as an aggregated table with columns g, hired and n. None is unknown."""
    rows = [
        (group, hired, n) for group, (x, total) in counts.items() for hired, n in ((1, x), (0, total - x))
    ]
    return pd.DataFrame(rows, columns=["g", "hired", "n"])


def judge_counts(counts, check="disparate_impact", **options):
    """The result of one check on `frame_of(counts)`."""
    policy = {"data": {"count": "n"}, "groups": "g", "decision": "hired", "checks": [{check: options}]}
    return fairness_checks.validate(frame_of(counts), policy)


def lines_of(table):
    return {row["group"]: row for row in table.groups}


def codes(result, status):
    return [finding.code for finding in result.findings(status)]


def comparable(result):
    """A result without what must differ between runs."""
    varying = {"run_id", "created_at", "source"}
    return {key: value for key, value in result.to_dict().items() if key not in varying}


def cli(*arguments, **options):
    command = [sys.executable, "-m", "fairness_checks", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def code_blocks(page, language):
    """The fenced blocks in one language of a page, such as "docs/policy.md"."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def scans(monkeypatch):
    """A list that gains the engine each time that one groups its rows into cells."""
    made = []

    def recorded(blocks):
        def scan(engine, *arguments, **options):
            made.append(engine)
            return blocks(engine, *arguments, **options)

        return scan

    # Every other engine inherits the method.
    for engine in (Engine, DuckEngine):
        monkeypatch.setattr(engine, "blocks", recorded(engine.blocks))
    return made


@pytest.fixture(params=ENGINES)
def on_engine(request, tmp_path):
    """A function that moves a pandas frame to one engine, and returns what `validate` takes as data."""

    def move(frame):
        name = request.param
        if name in FILES:
            return _as_file(frame, name, tmp_path / uuid.uuid4().hex)
        if name in FRAMES:
            return _as_frame(frame, name)
        if name == "spark":
            return to_spark(request.getfixturevalue("spark"), frame)
        url = f"sqlite:///{tmp_path}/test.db" if name == "sqlite" else request.getfixturevalue(f"{name}_url")
        database, table = sa.create_engine(url, poolclass=sa.pool.NullPool), f"t_{uuid.uuid4().hex}"
        frame.to_sql(table, database, index=False)
        request.addfinalizer(lambda: sa.Table(table, sa.MetaData()).drop(database))
        return SqlEngine(database.connect, sa.table(table), table)

    move.name = request.param
    return move


def _as_file(frame, form, folder):
    folder.mkdir()
    path = folder / f"data.{form}"
    if form in ("glob", "folder"):
        for part, rows in enumerate((frame[::2], frame[1::2])):
            (folder / f"part={part}").mkdir()
            rows.to_parquet(folder / f"part={part}" / "rows.parquet", index=False)
        return folder if form == "folder" else f"{folder}/*/*.parquet"
    if form == "parquet":
        frame.to_parquet(path, index=False)
    elif form == "jsonl":
        frame.to_json(path, orient="records", lines=True, double_precision=15, date_format="iso")
    else:
        frame.to_csv(path, sep="\t" if form == "tsv" else ",", index=False)
    return path


def _as_frame(frame, kind):
    text = [name for name in frame if pd.api.types.is_string_dtype(frame[name].dropna())]
    return {
        "pandas": lambda: frame,
        "pandas-object": lambda: frame.astype(object),
        "pandas-categorical": lambda: frame.astype(dict.fromkeys(text, "category")),
        "pandas-nullable": frame.convert_dtypes,
        "polars": lambda: pl.from_pandas(frame, nan_to_null=False),
        "polars-lazy": lambda: pl.from_pandas(frame).lazy(),
        "arrow": lambda: pa.Table.from_pandas(frame, preserve_index=False),
    }[kind]()
