from collections import namedtuple
from contextlib import ExitStack

import duckdb
import pytest

from fairness_checks.errors import DataError
from fairness_checks.policy.source import Location
from fairness_checks.reading.columns import find_column
from fairness_checks.sources.files import ScanAgainError, open_files

Table = namedtuple("Table", "rows headers notes delimiter")


@pytest.fixture(scope="session")
def connection():
    with duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    ) as db:
        yield db


@pytest.fixture
def read(connection):
    """Scan only the wanted columns, as the engine does. With none wanted, scan them all."""

    def scan(opened, wanted):
        positions = [find_column(name, opened.headers)[0] for name in wanted] or range(len(opened.headers))
        query = f"SELECT {', '.join(f'c{at}' for at in positions)} FROM ({opened.sql})"
        try:
            rows = connection.execute(query).fetchall()
            if opened.blank_row and any(set(row) <= {None, ""} for row in rows):
                rows = connection.execute(f"{query} WHERE NOT ({opened.blank_row})").fetchall()
        except duckdb.Error as error:
            raise opened.explain(error) from None
        rows = [tuple(None if opened.blank_row and cell == "" else cell for cell in row) for row in rows]
        return Table(rows, list(opened.headers), " ".join(opened.notes), opened.delimiter)

    def read(path, wanted=("sex", "hired"), **options):
        with ExitStack() as cleanup:
            try:
                return scan(open_files(connection, str(path), Location(**options), wanted, cleanup), wanted)
            except ScanAgainError as again:
                return scan(again.opened, wanted)

    return read


@pytest.fixture
def refusal(read):
    """The message with which the data is refused. Test data calls a person Zelda, whom it must not name."""

    def refusal(*arguments, kind=DataError, **options):
        with pytest.raises(kind) as raised:
            read(*arguments, **options)
        assert "Zelda" not in str(raised.value)
        return str(raised.value)

    return refusal


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
