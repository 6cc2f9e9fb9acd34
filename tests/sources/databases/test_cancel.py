"""A running query that is stopped: by Ctrl-C, or by the loss of its connection. Every query here ends by itself too."""

import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from fairness_checks import DbtModel, SourceUnavailableError, validate
from fairness_checks.engines.cancel import wait_for
from fairness_checks.sources.databases.session import psycopg_drivers
from tests.sources.databases.places import COLUMNS, ROWS, policy

SLEEP = {
    "postgres": "SELECT 'F' AS sex, pg_sleep(120)::text = '' AS hired, '{schema}' AS mark",
    "mariadb": "SELECT 'F' AS sex, SLEEP(120) = 0 AS hired, '{schema}' AS mark",
}
SLEEPERS = {
    "postgres": "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query ~ '{schema}'",
    "mariadb": "SELECT id FROM information_schema.processlist WHERE state = 'User sleep' AND info LIKE '%{schema}%'",
}
DISCONNECT = {"postgres": "SELECT pg_terminate_backend({session})", "mariadb": "KILL CONNECTION {session}"}


def sleeping_policy(place):
    return policy({"query": SLEEP[place.kind].format(schema=place.schema)})


def sleepers(place, until):
    """The sessions that run this place's sleeping query, once there are (or are not) any."""
    for _ in range(600):
        found = place.run(SLEEPERS[place.kind].format(schema=place.schema))
        if bool(found) == until:
            return [session for (session,) in found]
        time.sleep(0.05)
    pytest.fail("the query did not start or stop")


@contextmanager
def once_asleep(place, act):
    """Act on the sleeping session from another thread, which ends with the block and so reaches no other test."""
    with ThreadPoolExecutor(1) as beside:
        beside.submit(lambda: act(sleepers(place, True)[0]))
        yield


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.fixture
def ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda _: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def failures():
    """The drivers' errors, which tell a query that was stopped from one that ran to its end."""
    seen = []

    def record(context):
        seen.append(str(context.original_exception))

    sa.event.listen(sa.engine.Engine, "handle_error", record)
    yield seen
    sa.event.remove(sa.engine.Engine, "handle_error", record)


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
def test_a_lost_connection_is_worth_retrying(request, kind):
    place = request.getfixturevalue(kind)

    def disconnect(session):
        place.run(DISCONNECT[kind].format(session=session))

    with pytest.raises(SourceUnavailableError), once_asleep(place, disconnect):
        validate(place.url, sleeping_policy(place))


@pytest.mark.parametrize("driver", psycopg_drivers())
def test_ctrl_c_cancels_the_query_on_postgres(postgres, driver, ctrl_c, failures):
    with pytest.raises(KeyboardInterrupt), once_asleep(postgres, ctrl_c):
        validate(postgres.url_with(driver), sleeping_policy(postgres))
    assert "canceling statement" in failures[0]
    assert sleepers(postgres, False) == []


def test_ctrl_c_cancels_the_query_on_mariadb_with_no_connection_to_spare(mariadb, ctrl_c, failures):
    engine = sa.create_engine(mariadb.url, pool_size=1, max_overflow=0)
    with pytest.raises(KeyboardInterrupt), once_asleep(mariadb, ctrl_c):
        validate(engine, sleeping_policy(mariadb))
    engine.dispose()
    assert "interrupted" in failures[-1]
    assert sleepers(mariadb, False) == []


def test_a_long_sqlite_query_can_be_stopped(sqlite, failures, sent):
    sqlite.load("rows", COLUMNS, ROWS)
    long = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e8) "
        "SELECT 'F' AS sex, 1 AS hired FROM n WHERE i = 1e8"
    )

    def interrupt_once_rows_are_read(_):
        statement, _ = sent[-1]
        if "LIMIT" in statement:
            interrupt()

    with pytest.raises(KeyboardInterrupt):
        validate(sqlite.url, policy({"query": long}), progress=interrupt_once_rows_are_read)
    assert failures == ["interrupted"]


def test_a_cancel_that_came_before_the_query_is_sent_again():
    cancels, heard = threading.Semaphore(0), []

    def work():
        cancels.acquire(timeout=30)
        heard.append(cancels.acquire(timeout=30))

    with pytest.raises(KeyboardInterrupt):
        wait_for(work, cancels.release, interrupt)
    assert heard == [True]


SLOW_TO_STOP = """
import pathlib, signal, time
heard = []
signal.signal(signal.SIGINT, lambda *_: heard.append(1))
pathlib.Path("started").touch()
for _ in range(600):
    if not heard:
        time.sleep(0.05)
time.sleep(0.7)
pathlib.Path("heard").write_text(str(len(heard)))
"""


@pytest.mark.slow
def test_dbt_is_interrupted_only_once(tmp_path, monkeypatch):
    (tmp_path / "dbt_project.yml").touch()
    (tmp_path / "dbt").write_text(f"#!{sys.executable}{SLOW_TO_STOP}")
    (tmp_path / "dbt").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))

    def interrupt_once_started(_):
        if (tmp_path / "started").exists():
            interrupt()

    with pytest.raises(KeyboardInterrupt):
        validate(DbtModel("applicants", tmp_path), policy(), progress=interrupt_once_started)
    assert (tmp_path / "heard").read_text() == "1"
