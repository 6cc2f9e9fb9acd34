import os
from pathlib import Path

import pytest

os.environ.update(GX_ANALYTICS_ENABLED="false", DO_NOT_TRACK="1", SPARK_LOCAL_IP="127.0.0.1")
pytest_plugins = ["tests.support"]

SERVICE_FIXTURES = {"postgres_url", "mariadb_url", "spark"}
# A test with one of these as a parameter asks for the fixture while it runs, too late to be seen here.
SERVICE_PARAMETERS = {"postgres", "psycopg", "psycopg2", "mariadb", "spark"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that need PostgreSQL, MariaDB or Spark, before `-m` chooses."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        words = {value for value in parameters if isinstance(value, str)}
        if words & SERVICE_PARAMETERS or SERVICE_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.service)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    # Other people's data is the one thing that CI cannot provide.
    if "public_data" in item.fixturenames and not os.environ.get("FAIRNESS_TEST_DATA"):
        return report
    return _failed_if_skipped(report)


def _failed_if_skipped(report):
    """CI provides every service, so there a skip means that something went untested."""
    if report.skipped and os.environ.get("FAIRNESS_FORBID_SKIPS") and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"No test may skip in CI. {reason}"
    return report


@pytest.fixture(scope="session")
def postgres_url():
    """A SQLAlchemy URL of a database in which tests may create tables and schemas."""
    return os.environ.get("FAIRNESS_TEST_POSTGRES") or pytest.skip("FAIRNESS_TEST_POSTGRES is not set")


@pytest.fixture(scope="session")
def mariadb_url():
    """A SQLAlchemy URL of a server on which tests may create databases and users."""
    return os.environ.get("FAIRNESS_TEST_MARIADB") or pytest.skip("FAIRNESS_TEST_MARIADB is not set")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("FAIRNESS_TEST_DATA") or pytest.skip("FAIRNESS_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    import shutil
    import sys

    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    from pyspark.sql import SparkSession

    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    yield session
    session.stop()
