import pytest

from tests.sources.databases.places import Place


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
