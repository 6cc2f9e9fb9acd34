"""Long calls that Ctrl-C can stop."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
_POLL_SECONDS = 0.2


def wait_for(work: Callable[[], T], cancel: Callable[[], object], tick: Callable[[], object]) -> T:
    """Work beside the main thread, which stays free to report progress and to take signals.

    However this ends, the work has stopped or will never start, so the caller may close its connection.
    """
    # Made here, because a signal during `submit` would lose the future that it returns.
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

    with ThreadPoolExecutor(1) as worker:
        try:
            worker.submit(run)
            while not wait([outcome], _POLL_SECONDS).done:
                tick()
        finally:
            if outcome.cancel():
                cancel()
            # A cancel that arrives before its query has started is lost, so it is repeated.
            while not outcome.done():
                cancel()
                wait([outcome], _POLL_SECONDS)
    return outcome.result()
