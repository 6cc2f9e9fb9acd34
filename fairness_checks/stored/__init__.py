"""Reading runs back from a report folder."""

from __future__ import annotations

import contextlib
import datetime as dt
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pydantic_core
from pydantic import TypeAdapter, ValidationError

from fairness_checks.errors import ReportError
from fairness_checks.result import SCHEMA_VERSION, Result
from fairness_checks.secrets import redact
from fairness_checks.stored.summary import FirstCause, RunSummary, WorstRatio, summarise
from fairness_checks.version import __version__

RUNS, RESULT, SUMMARIES = "runs", "result.json", ".summaries.json"

# A scheme, also as `Path` leaves it (`s3:/bucket`, perhaps after a folder), or a login. `C:` is a drive.
_URL = re.compile(r"(^|[/\\])[A-Za-z][\w+.:-]+:([/\\]|$)|[\w+.-]{2}:[^/\\]*@")

# The size and modification time of a result file: while they stand, so does its summary.
Stamp = tuple[int, int]


def local_path(path: str | os.PathLike[str], what: str) -> Path:
    """A place to write to, or to read runs from. A URL is refused, and not shown: it may hold a password."""
    text = os.fspath(path)
    if _URL.search(text) or redact(text) != text:
        raise ReportError(
            f"{what} looks like a URL, and only a path on this machine will do. "
            "Give a local one, and copy to or from the store in a step of its own."
        )
    return Path(path)


def load_result(path: str | os.PathLike[str]) -> Result:
    """The result in a `result.json`, or in the run folder that holds one."""
    file = local_path(path, "The stored result's path")
    try:
        file = file / RESULT if file.is_dir() else file
        content = file.read_bytes()
    except OSError as error:
        raise ReportError(
            f"Cannot read {file}: {error.strerror}. Give a run's folder or its {RESULT}."
        ) from None
    try:
        result = _result_type().validate_json(content, strict=True)
    except ValidationError as error:
        with contextlib.suppress(ValueError, TypeError, KeyError):
            _require_known_schema(file, pydantic_core.from_json(content)["schema_version"])
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise _damaged(file, f"{place}: {first['msg']}" if place else first["msg"]) from None
    _require_known_schema(file, result.schema_version)
    problem = next(_problems(result), None)
    if problem:
        raise _damaged(file, problem)
    return result


def stored_runs(out: str | os.PathLike[str]) -> list[RunSummary]:
    """The readable runs under `out`, oldest first. `Catalog(out).damaged` names the others."""
    return Catalog(Path(out)).runs


class Catalog:
    """The runs in a report folder. The results are the truth; the saved summaries only spare reading them."""

    def __init__(self, out: Path, *, trust_saved: bool = True) -> None:
        self._runs_folder = local_path(out, "`history`") / RUNS
        self._known = self._saved(out / SUMMARIES) if trust_saved else {}
        self._names: set[str] | None = None

    @property
    def runs(self) -> list[RunSummary]:
        """The readable runs, oldest first."""
        runs = [entry for entry in self._entries().values() if isinstance(entry, RunSummary)]
        return sorted(runs, key=lambda run: (run.created_at, run.run_id))

    @property
    def damaged(self) -> dict[str, str]:
        """Why each unreadable run could not be read, by the name of its folder."""
        return {name: entry for name, entry in self._entries().items() if isinstance(entry, str)}

    def folder_names(self) -> set[str]:
        """The names of the run folders that are there now."""
        try:
            with os.scandir(self._runs_folder) as found:
                return {entry.name for entry in found if entry.is_dir() and not entry.name.startswith(".")}
        except FileNotFoundError:
            return set()
        except OSError as error:
            raise ReportError(f"Cannot list {self._runs_folder}: {error.strerror}. Check the path.") from None

    def record(self, name: str, outcome: Result | ReportError) -> None:
        """Note what is in a run's folder, so that it need not be read again."""
        folder = self._runs_folder / name
        entry = summarise(outcome, folder) if isinstance(outcome, Result) else str(outcome)
        self._known[name] = self._stamp(name), entry

    def refresh(self) -> bool:
        """Catch up with the folder, and say whether runs have come or gone since the last look."""
        names = self.folder_names()
        if names == self._names:
            return False
        self._names = names
        self._known = {name: known for name, known in self._known.items() if name in names}
        for name in names:
            if name not in self._known or self._known[name][0] != self._stamp(name):
                try:
                    self.record(name, load_result(self._runs_folder / name))
                except ReportError as error:
                    self.record(name, error)
        return True

    def to_json(self) -> bytes:
        """The summaries, as they are saved beside the runs."""
        runs = {
            name: (stamp, {key: getattr(run, key) for key in RunSummary.__slots__ if key != "folder"})
            for name, (stamp, run) in self._known.items()
            if isinstance(run, RunSummary)
        }
        return pydantic_core.to_json({"version": __version__, "runs": runs})

    def _entries(self) -> dict[str, RunSummary | str]:
        if self._names is None:
            self.refresh()
        return {name: self._known[name][1] for name in sorted(self._known)}

    def _saved(self, file: Path) -> dict[str, tuple[Stamp | None, RunSummary | str]]:
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            saved = pydantic_core.from_json(file.read_bytes())
            if saved["version"] == __version__:
                return {
                    name: ((size, changed), self._restore(name, run))
                    for name, ((size, changed), run) in saved["runs"].items()
                }
        return {}

    def _restore(self, name: str, run: dict[str, Any]) -> RunSummary:
        run["ratios"] = [WorstRatio(*ratio) for ratio in run["ratios"]]
        run["reason"] = run["reason"] and FirstCause(*run["reason"])
        return RunSummary(folder=self._runs_folder / name, **run)

    def _stamp(self, name: str) -> Stamp | None:
        try:
            status = self._runs_folder.joinpath(name, RESULT).stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns


@cache
def _result_type() -> TypeAdapter[Result]:
    return TypeAdapter(Result)


def _require_known_schema(file: Path, version: int) -> None:
    if version > SCHEMA_VERSION:
        raise ReportError(
            f"{file} has schema_version {version}, and this version reads up to {SCHEMA_VERSION}. "
            "Upgrade fairness-checks."
        )


def _damaged(file: Path, problem: str) -> ReportError:
    return ReportError(f"{file} is damaged, or is not a result ({problem}). Restore it, or run again.")


def _problems(result: Result) -> Iterator[str]:
    """What the result's types alone let through."""
    try:
        dt.datetime.fromisoformat(result.created_at)
    except ValueError:
        yield "created_at is not a time"
    for check in result.checks:
        numeric = [column.key for column in check.columns if column.format not in ("text", "interval")]
        for table in check.tables:
            for row in table.groups:
                if not (isinstance(row.get("group"), str) and "unknown" in row and "total" in row):
                    yield f"a line of {table.title} lacks its group, unknown or total"
                if not {type(row.get(key)) for key in numeric} <= {int, float, type(None)}:
                    yield f"a figure of {table.title} is not a number"
