"""The Snowflake SQL, through Snowflake's own dialect, on fakesnow. It runs in this process, with no network."""

import socket

import pandas as pd
import pytest
import yaml

from fairness_checks import load_policy, validate
from fairness_checks.engines.dbt import DbtEngine, Described
from tests.checks.scores import assert_same_checks
from tests.sources.databases.places import Place, policy, verdict, write_csv
from tests.sources.databases.test_exact_values import (  # noqa: F401
    test_a_where_over_many_codes,
)
from tests.sources.databases.test_same_as_files import (  # noqa: F401
    test_a_repeated_id_is_found_among_filtered_rows,
    test_demographics_are_joined_in_the_database,
    test_latest_by,
    test_no_rows_is_an_error,
    test_numbers_written_with_commas_and_percent_signs,
    test_policies,
    test_sums_and_grids,
    test_the_median_is_exact,
)
from tests.sources.databases.values import (
    HOLD_NAN,
    LONG_DECIMALS,
    TEXTS,
    assert_long_decimal_ids_stay_apart,
    assert_nan_is_a_missing_score,
    assert_text_is_read_as_python_reads_it,
)
from tests.support import ROOT

pytestmark = pytest.mark.service

_TYPES = {"i": "number(38, 0)", "f": "float", "b": "boolean"}


class Snowflake(Place):
    def connect(self):
        import snowflake.connector

        return snowflake.connector.connect(database="hr", schema="public")

    def literal(self, value):
        return super().literal(value).replace("\\", "\\\\")

    def load_file(self, name, path):
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""], float_precision="round_trip")
        columns = {column.upper(): _TYPES.get(frame[column].dtype.kind, "text") for column in frame}
        return self.load(name, columns, frame.astype(object).where(frame.notna(), None).values.tolist())


@pytest.fixture
def place(tmp_path, monkeypatch):
    try:
        import fakesnow
    except ImportError:
        pytest.skip("fakesnow is not on the path: `make test-all` puts it there")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the test reached for the network"))
    with fakesnow.patch():
        place = Snowflake("snowflake", tmp_path, "snowflake://gate:unused@localhost/hr/public")
        place.connect()._duck_conn.execute("SET GLOBAL autoinstall_known_extensions = false")
        yield place


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yml")), ids=lambda path: path.stem)
def test_the_example_policies(place, path):
    settings = yaml.safe_load(path.read_text())
    expected = validate(None, load_policy(settings, path.parent), history=place.folder)
    data = {"path": settings["data"]} if isinstance(settings["data"], str) else settings["data"]
    for name, section in {"decisions": data, "people": data.get("attributes")}.items():
        if section:
            section["table"] = place.load_file(name, path.parent / section.pop("path"))
    found = validate(place.url, load_policy({**settings, "data": data}, path.parent), history=place.folder)
    assert (found.status, found.fingerprint) == (expected.status, expected.fingerprint)
    assert_same_checks(found, expected)


def test_blanks_and_patterns(place):
    table = place.load("texts", {"t": "text"}, [(text,) for text in TEXTS])
    assert_text_is_read_as_python_reads_it(place.url, table=table)


@pytest.mark.parametrize("declared", LONG_DECIMALS)
def test_long_decimal_ids_stay_apart(place, declared):
    assert_long_decimal_ids_stay_apart(place, declared)


@pytest.mark.parametrize("declared", HOLD_NAN)
def test_nan_is_a_missing_score(place, declared):
    assert_nan_is_a_missing_score(place, declared)


def test_the_sql_for_dbt(place):
    columns = {"id": "number(30,0)", "sex": "text", "score": "text"}
    rows = [(10**22 + n, ["it's", "a\\b", "c\td"][n % 3], f"{n % 7}0%\u00a0") for n in range(100)]
    described = Described("snowflake", place.load("model", columns, rows), list(columns.items()), {})
    settings = policy(
        {"id": "id", "where": {"column": "sex", "none_of": "other"}},
        decision={"column": "score", "at_least": 0.3},
    )
    expected = validate(write_csv(place.folder / "rows.csv", columns, rows), settings)
    assert verdict(validate(DbtEngine(place.run, described, "a model"), settings)) == verdict(expected)
