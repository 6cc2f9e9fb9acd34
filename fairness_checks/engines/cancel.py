"""Long calls that Ctrl-C can stop."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
_POLL_SECONDS = 0.2


def wait_for(work: Callable[[], T], cancel: Callable[[], object], tick: Callable[[], object]) -> T:
    """Work beside the main thread, which stays free to report progress and to take signals."""
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(work)
        try:
            while not wait([running], _POLL_SECONDS).done:
                tick()
        finally:
            # A cancel that arrives before its query has started is lost, so it is repeated.
            while not running.done():
                cancel()
                wait([running], _POLL_SECONDS)
        return running.result()
