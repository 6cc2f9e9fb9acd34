"""Private folders for copies of the rows. One that a killed run left behind is removed by the next."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_PREFIX, _LOCK, _ROWS = "fairness-checks-", "lock", "rows"
_SIGNATURE = b"fairness-checks removes this folder once no run has this file locked.\n"


def private_folder(cleanup: ExitStack) -> Path:
    """A folder that only this user can read, and that lasts until `cleanup` closes."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    cleanup.callback(_remove, folder)
    lock = cleanup.enter_context((folder / _LOCK).open("wb", buffering=0))
    # The system drops a lock however its owner dies. A folder is signed only once it is locked, so no other
    # run can take it for abandoned in between, nor on a disk that has no locks.
    if sys.platform != "win32":
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
            lock.write(_SIGNATURE)
    (folder / _ROWS).mkdir()
    return folder / _ROWS


def remove_abandoned() -> None:
    """Remove this user's signed folders that no run holds."""
    if sys.platform == "win32":
        return
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if folder.lstat().st_uid != os.geteuid() or folder.is_symlink():
                    continue
                with (folder / _LOCK).open("r+b") as lock:
                    if lock.read(len(_SIGNATURE)) == _SIGNATURE:
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        _remove(folder)


def _remove(folder: Path) -> None:
    """The rows go first, so that a kill part way never leaves them without the signature."""
    shutil.rmtree(folder / _ROWS, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)
