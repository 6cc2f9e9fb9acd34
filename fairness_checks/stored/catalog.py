"""The runs in a report folder, known without opening each one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pydantic_core

from fairness_checks.errors import ReportError
from fairness_checks.result import Result
from fairness_checks.stored.places import Location, files_at, in_store, place
from fairness_checks.stored.results import RESULT, read_result
from fairness_checks.stored.summary import FirstCause, RunSummary, WorstRatio, summarise
from fairness_checks.version import __version__

RUNS, SUMMARIES = "runs", ".summaries.json"
_REQUESTS_AT_ONCE = 8
_SAVED_FIELDS = [key for key in RunSummary.__slots__ if key not in ("runs_folder", "folder_name")]

# The size and modification time of a result file: while they stand, so does its summary.
Stamp = tuple[int, int] | None
# A run's summary, or why it cannot be read.
Entry = RunSummary | str


def stored_runs(out: Location) -> list[RunSummary]:
    """The readable runs under `out`, oldest first. `Catalog(out).damaged` names the others."""
    return Catalog(out).runs


class Catalog:
    """The results are the truth; the saved summaries only spare reading them.

    A run counts once its result, which is written last, is there.
    """

    def __init__(self, out: Location, *, trust_saved: bool = True) -> None:
        out = place(out, "`history`")
        self._files, self._runs_folder = files_at(out), out / RUNS
        # These are read before the folder is listed, so a run that is just finishing has not vanished.
        self._saved = self._read_summaries(out / SUMMARIES) if trust_saved else {}
        self._known: dict[str, tuple[Stamp, Entry]] = dict(self._saved)
        self._looked = False

    @property
    def runs(self) -> list[RunSummary]:
        """The readable runs, oldest first."""
        return _oldest_first(entry for entry in self._entries().values() if isinstance(entry, RunSummary))

    @property
    def damaged(self) -> dict[str, str]:
        """Why each unreadable run could not be read, by the name of its folder."""
        return {name: entry for name, entry in self._entries().items() if isinstance(entry, str)}

    @property
    def vanished(self) -> list[RunSummary]:
        """The runs that the saved summaries list but that are no longer there, oldest first."""
        there = self._entries()
        return _oldest_first(run for name, (_, run) in self._saved.items() if name not in there)

    def folder_names(self) -> set[str]:
        """The names of the run folders that are there now, finished or not."""
        try:
            found = self._files.entries(self._runs_folder)
        except OSError as error:
            raise ReportError(f"Cannot list {self._runs_folder}: {error.strerror}. Check the path.") from None
        return {name for name, is_folder in found.items() if is_folder and not name.startswith(".")}

    def record(self, name: str, result: Result) -> None:
        """Add a run that was just written. Any saved summaries then stand for the rest, until `refresh`."""
        self._known[name] = self._stamp(name), summarise(result, self._runs_folder / name)
        self._looked = bool(self._saved)

    def refresh(self, read: Callable[[Path], Result | None] = read_result) -> bool:
        """Catch up with the folder, and say whether any run has come, gone or changed."""
        stamps = {name: self._stamp(name) for name in self.folder_names()}
        known = {name: run for name, run in self._known.items() if name in stamps and run[0] == stamps[name]}

        def entry(name: str) -> Entry | None:
            folder = self._runs_folder / name
            try:
                result = read(folder / RESULT)
            except ReportError as error:
                return str(error)
            return None if result is None else summarise(result, folder)

        unread = list(stamps.keys() - known.keys())
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            each = pool.map if in_store(self._runs_folder) else map
            for name, found in zip(unread, each(entry, unread), strict=True):
                if found is not None:
                    known[name] = stamps[name], found
        changed = known != self._known
        self._known, self._looked = known, True
        return changed

    def to_json(self) -> bytes:
        """The summaries, as they are saved beside the runs."""
        runs = {
            name: (stamp, {key: getattr(run, key) for key in _SAVED_FIELDS})
            for name, (stamp, run) in self._known.items()
            if isinstance(run, RunSummary)
        }
        return pydantic_core.to_json({"version": __version__, "runs": runs})

    def _entries(self) -> dict[str, Entry]:
        if not self._looked:
            self.refresh()
        return {name: self._known[name][1] for name in sorted(self._known)}

    def _read_summaries(self, file: Path) -> dict[str, tuple[Stamp, RunSummary]]:
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            saved = pydantic_core.from_json(self._files.read(file))
            if saved["version"] == __version__:
                return {
                    name: (stamp and tuple(stamp), self._restore(name, run))
                    for name, (stamp, run) in saved["runs"].items()
                }
        return {}

    def _restore(self, name: str, run: dict[str, Any]) -> RunSummary:
        run["ratios"] = [WorstRatio(*ratio) for ratio in run["ratios"]]
        run["reason"] = run["reason"] and FirstCause(*run["reason"])
        return RunSummary(runs_folder=self._runs_folder, folder_name=name, **run)

    def _stamp(self, name: str) -> Stamp:
        """In a store this would take a request for each run, so there a summary stands while its folder does."""
        if in_store(self._runs_folder):
            return None
        try:
            # Joining paths would take longer than the call itself.
            status = os.stat(f"{self._runs_folder}/{name}/{RESULT}")  # noqa: PTH116
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns


def _oldest_first(runs: Iterable[RunSummary]) -> list[RunSummary]:
    return sorted(runs, key=lambda run: (run.created_at, run.run_id))
