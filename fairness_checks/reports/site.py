"""The report folder: a folder for each run, and an index of them all."""

from __future__ import annotations

import contextlib
import math
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fairness_checks.errors import FairnessError, ReportError
from fairness_checks.reports.atomic import replace_file, writing
from fairness_checks.reports.html.index import render_index
from fairness_checks.reports.junit import junit_xml
from fairness_checks.reports.markdown import summary_markdown
from fairness_checks.reports.page import render_page
from fairness_checks.result import Result, json_bytes
from fairness_checks.stored import RESULT, RUNS, SUMMARIES, Catalog
from fairness_checks.stored.disk import PARTIAL
from fairness_checks.stored.places import Location, files_at, in_store, place
from fairness_checks.stored.results import read_result

INDEX, PAGE = "index.html", "report.html"
_JUNIT, _SUMMARY = "junit.xml", "summary.md"
_ABANDONED_AFTER_SECONDS = 3600
# Past this, nobody reads the JSON by eye, and indenting would double its size.
_MOST_TABLES_INDENTED = 500
_TABLES_IN_A_PIECE = 50


def write_run(result: Result, out: Location = "fairness-reports") -> Path:
    """Store a run under `out`, whole or not at all, and update the index. Returns the run's page."""
    out = place(out, "The report folder")
    folder = out / RUNS / result.run_id
    if Path(result.run_id).name != result.run_id or result.run_id[:1] in ("", "."):
        raise ReportError(f"The run id {result.run_id!r} cannot name a folder. Keep the one it was given.")
    pages = {
        PAGE: render_page(result, in_site=True).encode(),
        _JUNIT: junit_xml(result).encode(),
        _SUMMARY: summary_markdown(result).encode(),
    }
    with writing("the report", out):
        there = files_at(out).entries(out)
        if INDEX in there and RUNS not in there and SUMMARIES not in there:
            raise ReportError(f"{out} already holds another site's {INDEX}. Choose another folder.")
        try:
            for name, content in pages.items():
                replace_file(folder / name, content)
            # A store has no rename, so it is this last file that makes the folder a run.
            files_at(out).write(folder / RESULT, _json_pieces(result))
        except BaseException:
            with contextlib.suppress(OSError, FairnessError):
                _clear_unfinished(folder, written_before=math.inf)
            raise
    catalog = Catalog(out)
    catalog.record(folder.name, result)
    with writing("the index", out):
        _write_index(out, catalog)
    return folder / PAGE


def rebuild(out: Location = "fairness-reports") -> Catalog:
    """Draw every page and the index again from the stored results, which are left as they are."""
    out = place(out, "The report folder")
    catalog = Catalog(out, trust_saved=False)
    with writing("the site", out):
        if not files_at(out).entries(out).get(RUNS):
            raise ReportError(
                f"{out} holds no stored runs. Give the folder that `fairness-checks run` wrote to."
            )
        catalog.refresh(_redraw)
        _write_index(out, catalog)
        _clear_abandoned(out, catalog)
    return catalog


def _clear_abandoned(out: Path, catalog: Catalog) -> None:
    """Remove what killed runs left. Anything recent could belong to a run that is still going."""
    long_ago = time.time() - _ABANDONED_AFTER_SECONDS
    finished = {run.folder_name for run in catalog.runs} | catalog.damaged.keys()
    for name in catalog.folder_names() - finished:
        with contextlib.suppress(OSError):
            _clear_unfinished(out / RUNS / name, long_ago)
    if not in_store(out):
        for staged in (*out.glob(f"{PARTIAL}*"), *out.glob(f"{RUNS}/*/{PARTIAL}*")):
            with contextlib.suppress(OSError):
                if staged.stat().st_mtime < long_ago:
                    # An earlier release staged whole folders.
                    shutil.rmtree(staged) if staged.is_dir() else staged.unlink()


def _clear_unfinished(folder: Path, written_before: float) -> None:
    """A folder that holds a result, or anything that no run writes, is left alone."""
    files = files_at(folder)
    names = files.entries(folder)
    if not all(name in (PAGE, _JUNIT, _SUMMARY) or name.startswith(PARTIAL) for name in names):
        return
    paths = [folder / name for name in names]
    if not in_store(folder):
        paths.append(folder)
    if all(files.modified(path) < written_before for path in paths):
        for path in paths:
            files.delete(path)


def _json_pieces(result: Result) -> Iterator[bytes]:
    """A large result goes a few tables at a time, so that its text is never all in memory."""
    if sum(len(check.tables) for check in result.checks) <= _MOST_TABLES_INDENTED:
        yield json_bytes(result, indent=2) + b"\n"
        return
    # `checks` and `tables` are the last fields, so each list is left open and then filled.
    yield json_bytes(replace(result, checks=())).removesuffix(b"]}")
    for position, check in enumerate(result.checks):
        if position:
            yield b","
        yield json_bytes(replace(check, tables=())).removesuffix(b"]}")
        for start in range(0, len(check.tables), _TABLES_IN_A_PIECE):
            if start:
                yield b","
            yield json_bytes(check.tables[start : start + _TABLES_IN_A_PIECE])[1:-1]
        yield b"]}"
    yield b"]}\n"


def _redraw(file: Path) -> Result | None:
    result = read_result(file)
    if result is None:
        return None
    try:
        page = render_page(result, in_site=True)
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        # A result's details are free-form, so loading cannot vouch for them.
        raise ReportError(f"{file} cannot be drawn ({error}). Restore it, or run again.") from None
    replace_file(file.parent / PAGE, page.encode())
    return result


def _write_index(out: Path, catalog: Catalog) -> None:
    """Whoever writes last looks again afterwards, so runs that finish together need no lock."""
    while True:
        replace_file(out / INDEX, render_index(catalog.runs, catalog.damaged).encode(errors="replace"))
        replace_file(out / SUMMARIES, catalog.to_json())
        if not catalog.refresh():
            return
