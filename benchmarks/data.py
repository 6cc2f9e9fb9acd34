"""Synthetic inputs, made once by DuckDB from hashes of the row number, so they are the same everywhere."""

import zlib
from pathlib import Path

import duckdb

FOLDER = Path(__file__).parent / "data"
RACES = ["White", "Black or African American", "Hispanic or Latino", "Asian", "Two or More Races"]
RACES += ["American Indian or Alaska Native", "Native Hawaiian or Pacific Islander"]


def uniform(name: str) -> str:
    return f"(hash(hash(i + ({zlib.crc32(name.encode())}::BIGINT << 28))) % 1000000 / 1e6)"


def pick(name: str, labels: list[str]) -> str:
    return f"{labels}[1 + floor({uniform(name)} * {len(labels)})::INT]"


def numbered(name: str, count: int) -> str:
    return f"'{name} ' || floor({uniform(name)} * {count})::INT"


_RACE_SHARES = [50, 15, 18, 11, 4, 1, 1]
_RACE_INDEX = [at + 1 for at, share in enumerate(_RACE_SHARES) for _ in range(share)]
ORDINARY = {
    "id": "i",
    "sex": pick("sex", ["Female", "Male"]),
    "race": f"{RACES}[{_RACE_INDEX}[1 + floor({uniform('race')} * 100)::INT]]",
    "age": f"18 + floor({uniform('age')} * 50)::INT",
    "job": numbered("job", 5_000),
    "origin": numbered("origin", 500),
    "score": uniform("score"),
    "hired": f"({uniform('score')} >= 0.7)::INT",
}
STAGES = {
    f"stage{at}": f"CASE WHEN {uniform('score')} >= {at / 10} THEN ({uniform('score')} >= {(at + 1) / 10})::INT END"
    for at in range(6)
}
_BORN = f"DATE '1960-01-01' + floor({uniform('born')} * 16000)::INT"
_APPLIED = f"DATE '2025-01-01' + floor({uniform('applied')} * 700)::INT"
_APPLICANTS = f"(1 + floor({uniform('applicants')} * 200))::INT"
_FOR_EVERY_FORM = {name: ORDINARY[name] for name in ("id", "sex", "race", "hired")}
SHAPES = {
    "totals": _FOR_EVERY_FORM
    | {
        "applicants": _APPLICANTS,
        "screened": f"floor({_APPLICANTS} * {uniform('score')})::INT",
        "offered": f"floor({_APPLICANTS} * {uniform('score')} / 2)::INT",
        "rate": f"round({uniform('score')}, 3)",
    },
    "answers": _FOR_EVERY_FORM
    | {"status": pick("status", ["Selected", "Rejected", "Withdrew"])}
    | {"races": pick("races", ["White", "Black", "Asian", "White;Asian", "Black;White"])}
    | {name: f"({uniform(name)} < 0.3)::INT" for name in ("hispanic", "asian", "black", "white")},
    "dates": _FOR_EVERY_FORM
    | {
        "born": _BORN,
        "applied": _APPLIED,
        "hired_on": f"CASE WHEN {ORDINARY['hired']} = 1 THEN {_APPLIED} END",
    },
    "written_dates": _FOR_EVERY_FORM
    | {"born": f"strftime({_BORN}, '%-m/%-d/%Y')", "applied": f"strftime({_APPLIED}, '%-m/%-d/%Y')"},
    # Four rows for each person, scattered through the file.
    "events": {
        name: value.replace("(i +", "(i % 2500000 +")
        for name, value in _FOR_EVERY_FORM.items()
        if name != "hired"
    }
    | {"id": "i % 2500000", "event": "i // 2500000", "hired": ORDINARY["hired"]},
    "ordinary": ORDINARY,
    "wide": ORDINARY | {f"extra{at}": f"hash(i + {at}) % 1000" for at in range(192)},
    "long_labels": ORDINARY | {"race": f"repeat({ORDINARY['race']} || ' ', 12)"},
    "funnel": {f"a{at}": numbered(f"a{at}", count) for at, count in enumerate([2, 7, 3, 2, 5, 3, 8, 4])}
    | STAGES,
    "decisions": {name: ORDINARY[name] for name in ("id", "job", "score", "hired")},
    "people": {"id": "i * 7919 % (max(i) OVER () + 1)", "sex": ORDINARY["sex"], "race": ORDINARY["race"]},
    "loans": ORDINARY
    | {
        "repaid": f"({uniform('repaid')} < {uniform('score')})::INT",
        "amount": f"round(1000 + 9000 * {uniform('amount')}, 2)",
        "branch": f"floor({uniform('branch')} * 12)::INT",
        "requisition": f"floor({uniform('requisition')} * 50000)::INT",
    },
    "features": {name: ORDINARY[name] for name in ("sex", "race", "score", "hired")}
    | {f"f{at}": f"hash(i * 31 + {at}) % 100000 / 100" for at in range(30)},
}


def dataset(shape: str, rows: int, suffix: str) -> Path:
    path = FOLDER / f"{shape}_{rows}.{suffix}"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        columns = ", ".join(f"{value} AS {name}" for name, value in SHAPES[shape].items())
        query = f"SELECT {columns} FROM range({rows}) AS t(i)"
        if suffix == "csv":
            query = f"FROM '{dataset(shape, rows, 'parquet')}'"
        elif rows > 10_000_000:
            query = " UNION ALL ".join(
                [f"FROM '{dataset(shape, 10_000_000, suffix)}'"] * (rows // 10_000_000)
            )
        partial = path.with_stem("partial")
        with duckdb.connect() as connection:
            connection.sql("SET enable_progress_bar = false")
            connection.sql(f"COPY ({query}) TO '{partial}'")
        partial.rename(path)
    return path
