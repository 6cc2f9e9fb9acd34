"""The report folder: a folder for each run, and an index of them all."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fairness_checks.errors import ReportError
from fairness_checks.reports.atomic import PARTIAL, partial, remove, replace_file, writing
from fairness_checks.reports.html.index import render_index
from fairness_checks.reports.junit import junit_xml
from fairness_checks.reports.markdown import summary_markdown
from fairness_checks.reports.page import render_page
from fairness_checks.result import Result, json_bytes
from fairness_checks.stored import RESULT, RUNS, SUMMARIES, Catalog, load_result, local_path

INDEX, PAGE = "index.html", "report.html"
_ABANDONED_AFTER_SECONDS = 3600
# Past this, nobody reads the JSON by eye, and indenting would double its size.
_MOST_TABLES_INDENTED = 500
_TABLES_IN_A_PIECE = 50


def write_run(result: Result, out: str | os.PathLike[str] = "fairness-reports") -> Path:
    """Store a run under `out`, whole or not at all, and update the index. Returns the run's page."""
    out = local_path(out, "The report folder")
    folder = out / RUNS / result.run_id
    if folder.name != result.run_id or result.run_id.startswith("."):
        raise ReportError(f"The run id {result.run_id!r} cannot name a folder. Keep the one it was given.")
    files = {
        PAGE: render_page(result, in_site=True).encode(),
        "junit.xml": junit_xml(result).encode(),
        "summary.md": summary_markdown(result).encode(),
    }
    with writing("the report", out):
        if (out / INDEX).exists() and not any((out / ours).exists() for ours in (RUNS, SUMMARIES)):
            raise ReportError(f"{out} already holds another site's {INDEX}. Choose another folder.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        if folder.exists():
            for name, content in {RESULT: b"".join(_json_pieces(result)), **files}.items():
                replace_file(folder / name, content, out)
        else:
            with partial(out) as staged:
                staged.mkdir()
                with (staged / RESULT).open("wb") as file:
                    file.writelines(_json_pieces(result))
                for name, content in files.items():
                    (staged / name).write_bytes(content)
                staged.rename(folder)
    catalog = Catalog(out)
    catalog.record(folder.name, result)
    with writing("the index", out):
        _write_index(out, catalog)
    return folder / PAGE


def rebuild(out: str | os.PathLike[str] = "fairness-reports") -> Catalog:
    """Draw every page and the index again from the stored results, which are left as they are."""
    out = local_path(out, "The report folder")
    if not (out / RUNS).is_dir():
        raise ReportError(f"{out} holds no stored runs. Give the folder that `fairness-checks run` wrote to.")
    catalog = Catalog(out, trust_saved=False)
    with writing("the site", out):
        for leftover in out.glob(f"{PARTIAL}*"):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    remove(leftover)
        for name in catalog.folder_names():
            catalog.record(name, _redraw(out / RUNS / name, out))
        _write_index(out, catalog)
    return catalog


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


def _redraw(folder: Path, out: Path) -> Result | ReportError:
    try:
        result = load_result(folder)
        page = render_page(result, in_site=True)
    except ReportError as error:
        return error
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        # A result's details are free-form, so loading cannot vouch for them.
        return ReportError(f"{folder / RESULT} cannot be drawn ({error}). Restore it, or run again.")
    replace_file(folder / PAGE, page.encode(), out)
    return result


def _write_index(out: Path, catalog: Catalog) -> None:
    """Whoever writes last looks again afterwards, so runs that finish together need no lock."""
    while catalog.refresh():
        replace_file(out / INDEX, render_index(catalog.runs, catalog.damaged).encode(errors="replace"), out)
        replace_file(out / SUMMARIES, catalog.to_json(), out)
