"""A signal never leaves work running on a connection that is about to close."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from fairness_checks.engines.cancel import wait_for


def test_a_signal_while_the_work_is_handed_over_cancels_it(monkeypatch):
    started, cancelled, submit = Event(), Event(), ThreadPoolExecutor.submit

    def work():
        started.set()
        cancelled.wait(30)

    def interrupted(worker, task):
        submit(worker, task)
        started.wait(30)
        raise KeyboardInterrupt

    monkeypatch.setattr(ThreadPoolExecutor, "submit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        wait_for(work, cancelled.set, lambda: None)
    assert cancelled.is_set()
