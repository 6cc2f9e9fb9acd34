import socket

import pytest
import sqlalchemy as sa

from tests.sources.databases.places import Place


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def postgres(tmp_path, postgres_url):
    place = Place("postgres", tmp_path, postgres_url)
    yield place
    place.drop()


@pytest.fixture
def mariadb(tmp_path, mariadb_url):
    place = Place("mariadb", tmp_path, mariadb_url)
    yield place
    place.drop()


@pytest.fixture
def sqlite(tmp_path):
    return Place("sqlite", tmp_path)


@pytest.fixture
def duck(tmp_path):
    return Place("duckdb", tmp_path)


@pytest.fixture(params=["postgres", "mariadb", "sqlite", "duck"])
def place(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def sent():
    """A list that gains each statement that SQLAlchemy sends, with its values."""
    statements = []

    def record(_connection, _cursor, statement, values, *_):
        statements.append((statement, values))

    sa.event.listen(sa.engine.Engine, "before_cursor_execute", record)
    yield statements
    sa.event.remove(sa.engine.Engine, "before_cursor_execute", record)
