"""All that a command prints goes through here, so that no label acts on a log and no pipe stops a run."""

from __future__ import annotations

import os
import sys

import click

from fairness_checks.errors import ReportError
from fairness_checks.wording import inert


def show(content: str | bytes, *, styled: bool = False, exported: bool = False) -> None:
    """Print to standard output. An export is UTF-8 whatever the locale, and has its own last line end."""
    if isinstance(content, str):
        content = inert(content, styled=styled)
        content = content.encode() if exported else f"{content}\n"
    failure = _write(content, err=False)
    # A broken pipe is `| head`, which has seen enough.
    if failure and not isinstance(failure, BrokenPipeError):
        raise ReportError(f"Cannot write to standard output: {failure.strerror}. Send it somewhere else.")


def tell(message: str) -> None:
    """Print to standard error, if anyone is there to read it."""
    _write(f"{inert(message)}\n", err=True)


def redraw(line: str) -> None:
    """Replace the terminal's current line with our own words."""
    _write(f"\r{line}\x1b[K", err=True)


def flush() -> None:
    """Python exits with 120 if it cannot write what click or a library left in a buffer."""
    for err in (False, True):
        _write("", err=err)


def _write(content: str | bytes, *, err: bool) -> OSError | None:
    try:
        click.echo(content, err=err, nl=False)
    except OSError as failure:
        # What is still in the buffer would fail again at exit.
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())
        return failure
    return None
