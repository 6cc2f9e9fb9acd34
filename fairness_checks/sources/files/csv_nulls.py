"""How to tell DuckDB that no text in a CSV file means null.

While empty means null, it accepts a row with too many fields if the last is empty. Each way of saying otherwise
is refused or ignored by some of its versions, so a broken row is tried.
"""

from __future__ import annotations

import glob
import os
import tempfile
from pathlib import Path

import duckdb

from fairness_checks.engines.duckdb_sql import literal
from fairness_checks.errors import FairnessError

# Every version takes this, so it will do for a file that has no broken row.
NEVER_WRITTEN = "repeat(chr(1), 9)"
_SPELLINGS = (NEVER_WRITTEN, "[]::VARCHAR[]")


def no_null_text(connection: duckdb.DuckDBPyConnection) -> str:
    """The value of `nullstr`, as SQL, under which the installed DuckDB refuses such a row."""
    handle, name = tempfile.mkstemp(suffix=".csv")
    broken = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(b"a,b\nc,d,\n")
        for spelling in _SPELLINGS:
            if _refuses(connection, broken, spelling):
                return spelling
    finally:
        broken.unlink()
    raise FairnessError(
        f"DuckDB {duckdb.__version__} would accept rows with too many fields. Install another version, or pass "
        "the rows as Parquet or a frame."
    )


def _refuses(connection: duckdb.DuckDBPyConnection, broken: Path, spelling: str) -> bool:
    path = literal(glob.escape(str(broken)))
    options = (
        "auto_detect = false, header = false, columns = {a: 'VARCHAR', b: 'VARCHAR'}, buffer_size = 1024"
    )
    try:
        connection.execute(f"FROM read_csv({path}, {options}, nullstr = {spelling})").fetchall()
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        return isinstance(error, duckdb.InvalidInputException) and "Found: 3" in str(error)
    return False
