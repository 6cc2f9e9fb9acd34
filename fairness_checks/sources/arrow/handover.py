"""Hands Arrow batches to DuckDB, so that every scan sees all of the rows."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import duckdb

from fairness_checks.engines.duckdb_sql import sql_text
from fairness_checks.engines.opened import Opened
from fairness_checks.engines.temporary import private_folder
from fairness_checks.errors import DataError, FairnessError, SourceUnavailableError
from fairness_checks.secrets import without_values
from fairness_checks.sources.arrow.plain import PlainFiles, plain_select
from fairness_checks.sources.files.listing import shown_path

_PATH = re.compile(r"\S*/\S*")
# What DuckDB puts before a reader's own message, and pyarrow after it.
_WRAPPING = re.compile(
    r"\A.*(get_next failed\(\)|registered as '\w+' failed): |\. Detail: Python exception.*", re.DOTALL
)
_UNREACHABLE = re.compile(r"error sending request|NETWORK_CONNECTION|timed out", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class ArrowRows:
    """A table at one `version`, a dataset or a stream. `name` holds no secret, and no version."""

    name: str
    headers: Sequence[str]
    # The columns at these positions, in that order, as an object with `__arrow_c_stream__`.
    read: Callable[[Sequence[int]], Any]
    # What to do about an error in reading.
    remedy: str
    version: str | None = None
    # True if reading again is impossible, or slower than making a copy.
    read_once: bool = False
    files: PlainFiles | None = None


def hand_over(
    connection: duckdb.DuckDBPyConnection, rows: ArrowRows, positions: Sequence[int], cleanup: ExitStack
) -> Opened:
    """The columns at `positions` as a relation: of plain files, of a copy, or of a new stream for each scan."""
    headers = [rows.headers[at] for at in positions]
    view = f"fairness_checks_{os.urandom(8).hex()}"
    streamed = f"SELECT * FROM {view} AS batches({', '.join(f'c{at}' for at in range(len(positions)))})"

    def explain(error: Exception) -> FairnessError:
        return unreadable(error, rows.name, rows.remedy, rows.headers)

    def rewind() -> None:
        with explained(rows.name, rows.remedy):
            # Given pyarrow's own reader, DuckDB would read ahead without limit, and find it empty a second time.
            connection.register(view, rows.read(positions).__arrow_c_stream__())

    opened = partial(Opened, headers=headers, explain=explain, version=rows.version)
    if rows.files:
        with explained(rows.name, rows.remedy):
            rewind()
            types = dict(zip(headers, connection.sql(streamed).types, strict=True))
            connection.unregister(view)
        if plain := plain_select(connection, rows.files, types):
            return opened(sql=plain)
    if rows.read_once:
        return opened(sql=_copy(rows, positions, cleanup))
    return opened(sql=streamed, rewind=rewind)


def _copy(rows: ArrowRows, positions: Sequence[int], cleanup: ExitStack) -> str:
    """Copy the columns to a private folder, and return a SELECT of the copy."""
    from fairness_checks.sources.arrow.spool import spool

    with explained(rows.name, rows.remedy):
        path = private_folder(cleanup) / "stream.parquet"
        spool(rows.read(positions), path)
    return f"SELECT * FROM read_parquet({sql_text(glob.escape(str(path)))}, hive_partitioning = false)"


@contextmanager
def explained(name: str, remedy: str) -> Iterator[None]:
    """Each library has errors of its own, and many are a bare Exception."""
    try:
        yield
    except FairnessError:
        raise
    except Exception as error:
        raise unreadable(error, name, remedy) from None


def unreadable(error: Exception, name: str, remedy: str, headers: Sequence[str] = ()) -> FairnessError:
    """A library's error, without the secrets in its URLs or the values that it quotes."""
    message = _PATH.sub(lambda path: shown_path(path[0]), _WRAPPING.sub("", str(error)))
    if _UNREACHABLE.search(message):
        return SourceUnavailableError(
            f"Could not reach {name}. Check the endpoint, the credentials and the network, and try again."
        )
    cause = without_values(message, known=" ".join(headers)) or type(error).__name__
    return DataError(f"Could not read {name}: {cause}. {remedy}")
