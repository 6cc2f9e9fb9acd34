"""Reading one stored result, and refusing a damaged one."""

from __future__ import annotations

import contextlib
import datetime as dt
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pydantic_core
from pydantic import TypeAdapter, ValidationError

from fairness_checks.errors import ReportError
from fairness_checks.result import SCHEMA_VERSION, Result
from fairness_checks.stored.places import Location, files_at, in_store, place

RESULT = "result.json"


def load_result(path: Location) -> Result:
    """The result in a `result.json`, or in the run folder that holds one."""
    file = result_file(place(path, "The stored result's path"))
    result = read_result(file)
    if result is None:
        files_at(file).require_bucket(file)
        raise _unreadable(file, "No such file or directory")
    return result


def result_file(path: Path) -> Path:
    """In a store the name decides whether this is a run's folder, as asking would take a request."""
    is_folder = path.suffix.lower() != ".json" if in_store(path) else os.path.isdir(path)  # noqa: PTH112
    return path / RESULT if is_folder else path


def read_result(file: Path) -> Result | None:
    """None if there is no such file."""
    try:
        content = files_at(file).read(file)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _unreadable(file, error.strerror) from None
    try:
        result = _result_type().validate_json(content, strict=True)
    except ValidationError as error:
        with contextlib.suppress(ValueError, TypeError, KeyError):
            _require_known_schema(file, pydantic_core.from_json(content)["schema_version"])
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise _damaged(file, f"{field}: {first['msg']}" if field else first["msg"]) from None
    _require_known_schema(file, result.schema_version)
    problem = next(_problems(result), None)
    if problem:
        raise _damaged(file, problem)
    return result


@cache
def _result_type() -> TypeAdapter[Result]:
    return TypeAdapter(Result)


def _require_known_schema(file: Path, version: int) -> None:
    if version > SCHEMA_VERSION:
        raise ReportError(
            f"{file} has schema_version {version}, and this version reads up to {SCHEMA_VERSION}. "
            "Upgrade fairness-checks."
        )


def _unreadable(file: Path, reason: str | None) -> ReportError:
    return ReportError(f"Cannot read {file}: {reason}. Give a run's folder or its {RESULT}.")


def _damaged(file: Path, problem: str) -> ReportError:
    return ReportError(f"{file} is damaged, or is not a result ({problem}). Restore it, or run again.")


def _problems(result: Result) -> Iterator[str]:
    """What the result's types alone let through."""
    for name, time in (("created_at", result.created_at), ("as_of", result.as_of)):
        try:
            if time is not None:
                dt.datetime.fromisoformat(time)
        except ValueError:
            yield f"{name} is not a time"
    for check in result.checks:
        numeric = [column.key for column in check.columns if column.format not in ("text", "interval")]
        for table in check.tables:
            for row in table.groups:
                if not (isinstance(row.get("group"), str) and "unknown" in row and "total" in row):
                    yield f"a line of {table.title} lacks its group, unknown or total"
                if not {type(row.get(key)) for key in numeric} <= {int, float, type(None)}:
                    yield f"a figure of {table.title} is not a number"
