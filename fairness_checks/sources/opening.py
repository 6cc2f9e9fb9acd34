"""Opens whatever the user calls data on the engine that suits it."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairness_checks.engines.base import Engine
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.policy.source import Attributes, Location, Source
from fairness_checks.reading.columns import find_column, header_key, missing_columns, nearest
from fairness_checks.reading.reader import Reader
from fairness_checks.secrets import expand, expand_url, redact, without_values
from fairness_checks.sources.databases.urls import (
    database_file,
    database_kind,
    refuse_mistyped_url,
    scheme_of,
)
from fairness_checks.wording import counted

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from fairness_checks.engines.duckdb import DuckEngine, Progress
    from fairness_checks.engines.frames import FrameEngine
    from fairness_checks.sources.arrow.handover import ArrowRows


@dataclass(frozen=True)
class DbtModel:
    """Pass it to `validate` to count a built model through dbt's own connection."""

    name: str
    project_dir: Path = Path()


@dataclass
class Opener:
    """Opens a policy's data, and any demographics beside it, until `cleanup` closes.

    `columns` are all that the policy reads, and `group_columns` those that may be held apart.
    """

    source: Source
    folder: Path
    columns: Sequence[str]
    group_columns: Collection[str] = ()
    progress: Progress | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)
    # Opens another table or query beside the data, if that is in a database.
    _beside: Callable[[Location], Engine] | None = field(default=None, init=False)

    def open(self, data: object) -> Reader:
        """`data` overrides the policy's own: a path, a URL, a frame, a table, a connection or an engine."""
        engine = self._with_exact_keys(self._engine(data))
        _refuse_unused_version(self.source, engine)
        if attributes := self.source.attributes:
            people = Reader(self._with_exact_keys(self._attributes_engine(engine, attributes)), self.source)
            _refuse_unused_version(attributes, people.engine)
            return _join_attributes(
                Reader(engine, self.source), people, self.source, self.columns, self.group_columns
            )
        reader = Reader(engine, self.source)
        reader.require(self.columns)
        return reader

    @cached_property
    def _duckdb(self) -> DuckDBPyConnection:
        from fairness_checks.engines.duckdb import connect

        return connect(self.cleanup)

    @property
    def _wanted(self) -> list[str]:
        return [*self.columns, *([self.source.attributes.key] if self.source.attributes else [])]

    @property
    def _needed(self) -> Sequence[str]:
        """What the data must have. With demographics held apart, which has the other columns is not known yet."""
        return [self.source.attributes.key] if self.source.attributes else self.columns

    def _with_exact_keys(self, engine: Engine) -> Engine:
        attributes = self.source.attributes
        for key in filter(None, [*(self.source.id or ()), attributes.key if attributes else None]):
            for position in find_column(key, engine.headers):
                engine.read_as_key(position)
        return engine

    def _engine(self, data: object) -> Engine:
        if isinstance(data, Engine):
            return data
        if isinstance(data, DbtModel):
            return self._dbt_model(data)
        if _is_a(data, "sqlalchemy.engine", "Engine", "Connection"):
            require_sqlalchemy("a database")
            return self._database(data)
        if isinstance(data, str | os.PathLike):
            return self._located(os.fspath(data), Path(), own=False)
        if data is not None:
            rows = _arrow_rows(data, self.source.version)
            return self._batches(rows, self._needed) if rows else self._frame(data)
        if location := self.source.path or self.source.url:
            return self._located(location, self.folder, own=True)
        raise PolicyError(
            "The policy does not say where the data is. Set `data.path` or `data.url`, or pass the data."
        )

    def _located(self, template: str, folder: Path, *, own: bool) -> Engine:
        """`own` is true of the policy's location, and false of one that overrides it."""
        location, name = expand(template), redact(template)
        refuse_mistyped_url(location, folder)
        kind = database_kind(location, folder)
        names_rows = own and (self.source.table or self.source.query)
        if kind == "duckdb":
            from fairness_checks.sources.databases.duckdb import DuckFile

            path = database_file(location, folder)
            self._beside = DuckFile(self._duckdb, self.cleanup, path, name, self.progress).open
            return self._beside(self.source)
        if kind or (names_rows and self.source.url):
            require_sqlalchemy(name)
            from fairness_checks.sources.databases.session import server_engine, sqlite_engine

            if kind == "sqlite":
                return self._database(sqlite_engine(database_file(location, folder)), name)
            return self._database(server_engine(expand_url(template), name), name)
        if names_rows:
            raise PolicyError(
                f"`table` and `query` are for databases, and {name} is not one. Remove them, and choose rows "
                "with `where` or a workbook's sheet with `sheet`."
            )
        return self._files(template, folder, self.source, self._needed)

    def _database(self, target: Any, name: str | None = None) -> Engine:
        from fairness_checks.sources.databases.session import Session

        self._beside = Session(target, self.cleanup, self.progress, name).open
        return self._beside(self.source)

    def _dbt_model(self, model: DbtModel) -> Engine:
        require_sqlalchemy("a dbt model")
        from fairness_checks.sources.databases.dbt import DbtProject

        project = DbtProject(model.project_dir, self._wanted, self.progress)
        self._beside = project.open
        return project.open_model(model.name)

    def _attributes_engine(self, engine: Engine, attributes: Attributes) -> Engine:
        in_table = attributes.table or attributes.query
        if self._beside and in_table:
            return self._beside(attributes)
        if getattr(engine, "on_spark", False):
            from fairness_checks.sources.databases import spark

            if in_table:
                return spark.open_table(engine, attributes)
            return spark.send(engine, self._attributes_file(attributes), self._wanted, attributes.key)
        if attributes.path and getattr(engine, "connection", None) is not self._duckdb:
            raise PolicyError(
                f"The demographics are joined where the data is, and {engine.source} cannot be joined to a "
                "file. Load the file into that database, and name it with `table` or `query` under `attributes`."
            )
        return self._attributes_file(attributes)

    def _attributes_file(self, attributes: Attributes) -> DuckEngine:
        if not attributes.path:
            raise PolicyError(
                "`attributes` names a table or query, but the data did not come from a database URL or "
                "connection. Give it a `path`."
            )
        return self._files(attributes.path, self.folder, attributes, [attributes.key])

    def _files(self, path: str, folder: Path, options: Location, wanted: Collection[str]) -> DuckEngine:
        from fairness_checks.engines.duckdb import DuckEngine
        from fairness_checks.sources.arrow.delta import is_delta, open_delta
        from fairness_checks.sources.files import open_files

        location = expand(path)
        refuse_mistyped_url(location, folder)
        if not scheme_of(location):
            location = str(folder / Path(location).expanduser())
        if is_delta(location):
            return self._batches(open_delta(location, redact(path), options.version), wanted)
        opened = open_files(self._duckdb, location, options, wanted, self.cleanup)
        return DuckEngine(self._duckdb, opened, redact(path), self.progress, is_file=True)

    def _batches(self, rows: ArrowRows, needed: Collection[str]) -> DuckEngine:
        """Only the policy's columns are read, or all of them where there is no policy yet."""
        from fairness_checks.engines.duckdb import DuckEngine
        from fairness_checks.sources.arrow.handover import hand_over

        if absent := [name for name in needed if not find_column(name, rows.headers)]:
            raise missing_columns(absent, rows.headers, rows.name)
        positions = self._positions(rows.headers) or range(len(rows.headers))
        opened = hand_over(self._duckdb, rows, positions, self.cleanup)
        return DuckEngine(self._duckdb, opened, rows.name, self.progress)

    def _positions(self, headers: Sequence[str]) -> list[int]:
        return sorted({at for name in self._wanted for at in find_column(name, headers)})

    def _frame(self, native: Any) -> Engine:
        from fairness_checks.engines.frames import FrameEngine

        engine = FrameEngine(native)
        if (self.source.attributes or self.source.id) and not engine.on_spark:
            return self._hand_to_duckdb(engine)
        return engine

    def _hand_to_duckdb(self, frame: FrameEngine) -> DuckEngine:
        """Joins and id checks on in-memory frames run in DuckDB, as they do for files."""
        from fairness_checks.engines.duckdb import DuckEngine
        from fairness_checks.engines.opened import Opened

        Reader(frame, self.source).require(self._needed)
        positions = self._positions(frame.headers)
        self._duckdb.register("frame", frame.to_arrow(positions))
        opened = Opened(
            sql="SELECT * FROM frame",
            headers=[frame.headers[at] for at in positions],
            explain=lambda error: DataError(f"Could not count {frame.source}: {without_values(str(error))}."),
        )
        return DuckEngine(self._duckdb, opened, frame.source, self.progress)


def _is_a(data: object, module: str, *classes: str) -> bool:
    """A library that has not been imported cannot have made the object."""
    library = sys.modules.get(module)
    return bool(library) and isinstance(data, tuple(getattr(library, name) for name in classes))


def _arrow_rows(data: Any, version: int | None) -> ArrowRows | None:
    """The rows of a lakehouse table, a dataset or a stream. None for a frame, or anything else."""
    if _is_a(data, "deltalake", "DeltaTable"):
        from fairness_checks.sources.arrow.delta import delta_rows

        return delta_rows(data, version)
    if version is not None:
        raise _not_versioned(f"a {type(data).__name__}")
    if _is_a(data, "pyiceberg.table", "Table", "DataScan"):
        from fairness_checks.sources.arrow.iceberg import iceberg_rows

        return iceberg_rows(data)
    from fairness_checks.engines.frames import is_frame

    if is_frame(data):
        return None
    from fairness_checks.sources.arrow import streams

    if _is_a(data, "pyarrow.dataset", "Dataset"):
        return streams.dataset_rows(data)
    if _is_a(data, "pyarrow.dataset", "Scanner"):
        return streams.scanner_rows(data)
    return streams.stream_rows(data) if hasattr(data, "__arrow_c_stream__") else None


def _refuse_unused_version(location: Location, engine: Engine) -> None:
    if location.version is not None and engine.source_version is None:
        raise _not_versioned(engine.source)


def _not_versioned(name: str) -> PolicyError:
    return PolicyError(f"`version` is for a Delta Lake table, and {name} is not one. Remove it.")


def require_sqlalchemy(what: str) -> None:
    """Raise unless a recent enough SQLAlchemy is installed to read `what`."""
    if not find_spec("sqlalchemy"):
        raise PolicyError(
            f"Reading {what} needs SQLAlchemy. Install fairness-checks with its `sql` extra, or with "
            "`postgres` or `mysql` for those."
        )
    from sqlalchemy import __version__ as version

    release = tuple(map(int, re.findall("[0-9]+", version)[:3]))
    # The first releases of 2.0 drop the brackets of a third factor, and so give wrong sums.
    if release < (1, 4, 54) or (2, 0) <= release < (2, 0, 3):
        raise PolicyError(
            f"Reading {what} needs SQLAlchemy 1.4.54, or 2.0.3 or later, and {version} is installed. "
            "Upgrade it, or pass the rows as a file or a frame."
        )


def _join_attributes(
    rows: Reader, people: Reader, source: Source, columns: Sequence[str], group_columns: Collection[str]
) -> Reader:
    """Group columns come from the demographics where they are there, and other columns from the decisions."""
    assert source.attributes
    key = source.attributes.key
    rows.require([key])
    people.require([key])
    apart = []
    for name in columns:
        theirs, ours = _fit(name, people), _fit(name, rows)
        if theirs > ours or (theirs and theirs == ours and name in group_columns):
            apart.append(name)
    own = [name for name in columns if name not in apart]
    if absent := [name for name in own if not rows.has(name)]:
        (people if absent[0] in group_columns else rows).require(absent[:1])
    rows.require(own)
    people.require(apart)

    kinds = {rows.kind(key), people.kind(key)}
    as_text = len(kinds) > 1
    on = rows.key(key, as_text=as_text), people.key(key, as_text=as_text)
    if repeats := people.engine.surplus(on[1]):
        raise DataError(
            f"The key {key!r} is repeated in {counted(repeats, 'row')} of {people.engine.source}, so the join "
            "would count people twice. Keep one row of demographics for each person."
        )
    keep = list(dict.fromkeys(map(rows.position, own))), list(dict.fromkeys(map(people.position, apart)))
    sides = dict.fromkeys(own, rows) | dict.fromkeys(apart, people)
    joined = Reader(rows.engine.join(people.engine, on, keep), source, sides)
    joined.notes = [
        f"Both sources have a column {name!r}. The one in the demographics was used."
        for name in apart
        if rows.has(name)
    ]
    if version := people.engine.source_version:
        joined.notes.append(f"The demographics are version {version} of {people.engine.source}.")
    return joined


def _fit(name: str, reader: Reader) -> int:
    """2 where a header is the name but for case and spacing, 1 where one only matches loosely, or else 0."""
    headers = reader.engine.headers
    return 2 if header_key(name) in map(header_key, headers) else int(bool(nearest(name, headers)))
