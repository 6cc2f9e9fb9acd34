"""Object storage, through fsspec. Objects are downloaded once, so every scan sees the same rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path

from fairness_checks.errors import DataError, SourceUnavailableError
from fairness_checks.secrets import redact
from fairness_checks.sources.files.staging import Scratch

_REQUESTS_AT_ONCE = 16

# Is given a folder, a test that a path exists and a way to list a folder. Returns what it finds there.
Look = Callable[[str, Callable[[str], bool], Callable[[str], Iterable[str]]], str | None]


class Store:
    """The objects at one URL. `shown` is that URL without its secrets."""

    def __init__(self, url: str) -> None:
        self.shown = redact(url)
        self._scheme = url.partition("://")[0]
        with explained(self.shown):
            from fsspec.core import url_to_fs

            # A long-lived worker must not see the listing that its last run cached.
            self._system, self._path = url_to_fs(url, skip_instance_cache=True)

    def find(self) -> tuple[str | None, list[str]]:
        """The folder that the user gave, or None for a single object, and the objects."""
        with explained(self.shown):
            if self._scheme in ("http", "https"):
                return None, [self._path]
            try:
                # Unlike `isfile` and `exists`, `info` does not take a failed request for an absent object.
                if self._system.info(self._path)["type"] == "file":
                    return None, [self._path]
                root, names = self._path, self._system.find(self._path)
            except FileNotFoundError:
                root, *pattern = re.split(r"/(?=[^/]*[*?\[])", self._path, maxsplit=1)
                if not pattern:
                    raise
                names = []
                for match, entry in self._system.glob(self._path, detail=True).items():
                    names += [match] if entry["type"] == "file" else self._system.find(match)
        return root, [name for name in names if not name.endswith("/")]

    def search_folders(self, root: str | None, names: Sequence[str], look: Look) -> str | None:
        """The first thing that `look` finds in a folder above one of these objects, up to the bucket."""
        if self._scheme.endswith(("http", "https")):
            return None
        starts = {name.rpartition("/")[0] for name in names} | {root or ""}
        folders: set[str] = set()
        for start in starts:
            folders.update(start[: end.start()] for end in re.finditer("/|$", start))
        folders.discard("")

        def look_in(folder: str) -> str | None:
            return look(folder, self._exists, partial(self._system.ls, detail=False))

        with explained(self.shown), ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return next(filter(None, pool.map(look_in, sorted(folders))), None)

    def _exists(self, path: str) -> bool:
        """Below a folder that was just listed, `info` answers without a request."""
        # S3 may refuse to say that one key is absent, and yet list the keys below it.
        for ask in (self._system.info, self._system.ls):
            try:
                return bool(ask(path))
            except (FileNotFoundError, NotADirectoryError):
                break
            except Exception as error:
                if not is_refusal(error):
                    raise
        return False

    def name(self, path: str) -> str:
        """An object's URL, for a message."""
        return self.shown if path == self._path else redact(f"{self._scheme}://{path}")

    def download(self, paths: Sequence[str], scratch: Scratch) -> list[Path]:
        """Temporary copies of the objects, in the same order."""
        copies = [scratch.new_path() for _ in paths]
        with explained(self.shown):
            # Given two lists, fsspec fetches concurrently and takes the names literally.
            self._system.get(list(paths), [str(copy) for copy in copies])
        return copies


@contextmanager
def explained(shown: str) -> Iterator[None]:
    """Each store's library has errors of its own, and their text may hold the URL's secrets."""
    try:
        yield
    except ImportError:
        raise DataError(
            f"Using {shown} needs fsspec and the driver for {shown.partition('://')[0]}. "
            "For S3, install this package with its `s3` extra."
        ) from None
    except FileNotFoundError:
        raise DataError(f"{shown} does not exist. Correct the path.") from None
    except Exception as error:
        kind = type(error).__name__
        if is_refusal(error) or "Credential" in kind:
            raise DataError(
                f"Access to {shown} was refused. Check the store's credentials in the environment."
            ) from None
        if isinstance(error, ValueError | TypeError) or kind == "ParamValidationError":
            raise DataError(
                f"{shown} is not a URL that fsspec can open. Correct it, and give any credentials "
                "in the environment. A database goes under `url`, not `path`."
            ) from None
        if isinstance(error, NotImplementedError):
            raise DataError(f"{shown} is in a store that cannot do this. Choose another.") from None
        raise SourceUnavailableError(
            f"Could not reach {shown} ({kind}). Check the endpoint and the network, and try again."
        ) from None


def is_refusal(error: Exception) -> bool:
    """As the drivers for S3, Google Cloud and Azure each report one."""
    return (
        isinstance(error, PermissionError)
        or str(error).startswith("Forbidden")
        or getattr(error, "status_code", None) == HTTPStatus.FORBIDDEN
    )
