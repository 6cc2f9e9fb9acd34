"""Private folders for copies of the rows."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory


def private_folder(cleanup: ExitStack) -> Path:
    """A folder that only this user can read, and that lasts until `cleanup` closes."""
    return Path(cleanup.enter_context(TemporaryDirectory(prefix="fairness-checks-")))
