"""No password and no row's value reaches an error or a result."""

import traceback

import duckdb
import polars as pl
import pytest
import sqlalchemy as sa

from fairness_checks import DataError, FairnessError, validate
from fairness_checks.secrets import redact, without_values
from tests.sources.databases.places import policy, write_csv

MISTYPED = [
    "postgresql:/gate:{password}@{host}/hr",
    "postgresql//gate:{password}@{host}/hr",
    "postgresql:gate:{password}@{host}/hr",
    "postgresql:\\\\gate:{password}@{host}/hr",
    "postgresql;//gate:{password}@{host}/hr",
    "postgresql: //gate:{password}@{host}/hr",
    "postgressql://gate:{password}@{host}/hr",
    "://gate:{password}@{host}/hr",
    "//gate:{password}@{host}/hr",
    "gate:{password}@{host}/hr",
    "gate:{password}@{host}/hr.db",
    "gate:{password}@{host}/hr.sqlite",
    "gate:{password}@tcp({host})/*",
    " postgresql://gate:{password}@{host}/hr",
    '"postgresql://gate:{password}@{host}/hr"',
    "URL=postgresql://gate:{password}@{host}/hr",
    "jdbc:postgresql://gate:{password}@{host}/hr",
    "jdbc:postgresql://{host}/hr?user=gate&password={password}",
    "jdbc:sqlserver://{host};user=gate;password={password}",
    "jdbc:oracle:thin:gate/{password}@{host}:hr",
    "postgresql:/{host}/hr?password={password}",
    "postgresql://{host}/hr?password={password}",
    "host={host} user=gate password={password}",
]
# The slip is inside the login, so a password that held more marks would be anyone's guess.
PLAINLY_MISTYPED = [
    "postgresql://gate;{password}@{host}/hr",
    "postgresql://gate {password}@{host}/hr",
    "postgresql://gate:{password}{host}/hr",
    "postgresql://gate:{password}/hr",
    "postgresql:/gate:{password}/hr",
    "postgresql:///gate:{password}@{host}/hr?host=127.0.0.1&port={port}",
]
NAME = "Ada O'Zqbrien"


def shown(error):
    return "".join(traceback.format_exception(error))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "password"),
    [(form, "Zq1") for form in MISTYPED + PLAINLY_MISTYPED]
    + [(form, "Zq1@Zq2/Zq3:Zq4") for form in MISTYPED],
)
def test_a_mistyped_url_keeps_its_password(form, password, closed_port, tmp_path, monkeypatch):
    url = form.format(password=password, host=f"127.0.0.1:{closed_port}", port=closed_port)
    file = write_csv(tmp_path / "rows.csv", ["id", "sex", "hired"], [(1, "F", 1), (2, "M", 0)])
    monkeypatch.setenv("LOCATION", url)
    for location in (url, "${LOCATION}"):
        attempts = [(file, {"attributes": {"path": location, "key": "id"}})]
        for table in ({}, {"table": "t"}):
            attempts += [
                (location, table),
                (None, {"url": location, **table}),
                (None, {"path": location, **table}),
            ]
        for data, source in attempts:
            with pytest.raises(FairnessError) as failure:
                validate(data, policy(source))
            assert "Zq" not in shown(failure.value), source
        for key in ("url", "path"):
            assert "Zq" not in validate(file, policy({key: location})).to_json()


def test_a_server_is_not_sent_a_password_as_a_user(postgres):
    server = sa.engine.make_url(postgres.url)
    url = f"postgresql://gate;Zq1@{server.host}:{server.port}/hr"
    with pytest.raises(FairnessError, match="neither a file nor a well-formed URL") as failure:
        validate(url, policy({"table": "t"}))
    assert "Zq" not in shown(failure.value)


@pytest.mark.parametrize(
    "location",
    [
        "data/day=1/passed=1/rows@2.csv",
        "data/10:00/rows-?.csv",
        "C:\\data\\me@example.com\\rows.csv",
        "s3://bucket/at=10:00/me@example.com.csv",
        "abfss://container@account.dfs.core.windows.net/rows.csv",
        "sqlite:///C:/data/hr.sqlite",
        "postgresql://me@example.com@[::1]:5432/hr",
        "postgresql://${USER}@one:${PORT},two:5432/hr",
        "snowflake://gate@account/hr/public",
    ],
)
def test_a_location_with_no_secret_is_shown_as_it_is(location):
    assert redact(location) == location


def test_a_file_whose_name_looks_like_a_login_is_read(tmp_path):
    file = write_csv(tmp_path / "10:00@hq.csv", ["sex", "hired"], [("F", 1), ("M", 0)])
    assert validate(file, policy()).rows == validate(tmp_path / "*:00@hq.csv", policy()).rows == 2


@pytest.mark.parametrize(
    ("kind", "reading"),
    [
        ("postgres", "CAST(name AS integer)"),
        ("postgres", "CAST(name AS json) ->> 0"),
        ("duck", "CAST(name AS integer)"),
        ("duck", "strptime(name, '%Y')"),
        ("sqlite", "json_extract('{}', name)"),
    ],
)
def test_a_database_does_not_quote_a_row(request, kind, reading):
    place = request.getfixturevalue(kind)
    table = place.load("rows", {"sex": "text", "name": "text"}, [("F", NAME)])
    with pytest.raises(DataError, match="Could not read") as failure:
        place.validate({"query": f"SELECT sex, {reading} AS hired FROM {table}"})
    assert not any(part in shown(failure.value) for part in ("Ada", "Zq"))


@pytest.mark.parametrize("kind", ["polars", "duckdb", "spark"])
@pytest.mark.parametrize("data", [{}, {"id": "sex"}], ids=["no id", "id"])
def test_nor_does_a_frame(request, kind, data):
    rows = pl.DataFrame({"sex": ["F"], "hired": [NAME]})
    if kind == "polars":
        frame = rows.lazy().cast({"hired": pl.Int64})
    elif kind == "duckdb":
        frame = duckdb.from_arrow(rows.to_arrow()).project("sex, hired::int AS hired")
    else:
        frame = request.getfixturevalue("spark").createDataFrame(rows.rows(), rows.columns)
        # Spark 4 quotes a value that it cannot cast, and Spark 3.5 only makes it null.
        frame = frame.selectExpr("sex", "int(raise_error(concat('Not a number: \"', hired, '\"'))) AS hired")
    with pytest.raises(DataError, match="Could not count") as failure:
        validate(frame, policy(data))
    assert not any(part in shown(failure.value) for part in ("Ada", "Zq"))


def test_names_from_the_statement_are_still_quoted():
    said = "Table 'hr.absent' doesn't exist; saw 'Ada' and ada@example.com."
    assert (
        without_values(said, known="FROM hr.absent")
        == "Table 'hr.absent' doesn't exist; saw 'Aaa' and aaa@aaaaaaa.aaa"
    )
