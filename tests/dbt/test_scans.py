"""BigQuery runs a CTE once for each reference. Its way round that is run here on DuckDB, with a plain table."""

import re

import pytest

from tests.dbt.cases import TEXT
from tests.dbt.project import Project

pytestmark = pytest.mark.service

DIALECT = """
{% macro duckdb__dialect() %}
  {% do return(dict(fairness_checks.duckdb__dialect(), once='', scratch_options='')) %}
{% endmacro %}
"""
TYPES = {"sex": TEXT, "hired": TEXT, "site": TEXT}
ROWS = [("F", "y"), ("F", "n"), ("F", "n"), ("M", "y"), ("M", "y"), ("M", "n")] * 30
CODES = {
    "disparate_impact": ["below_threshold"],
    "funnel": ["below_threshold"] * 2,
    "min_group_count": [],
    "unknown_bucket": ["absent"],
}


def entry(check):
    """The funnel has two attributes, so its counts are added up into margins in a step of their own."""
    arguments = {"groups": ["sex", "site"] if check == "funnel" else "sex", "stages": ["hired"]}
    return {f"fairness_checks.{check}": {"name": check, "arguments": arguments}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Each test's result, the tables that dbt left, and every statement that it sent."""
    project = Project(tmp_path_factory.mktemp("scans"))
    project.configure(
        dispatch=[{"macro_namespace": "fairness_checks", "search_order": ["trial", "fairness_checks"]}]
    )
    (project.folder / "macros").mkdir()
    (project.folder / "macros" / "dialect.sql").write_text(DIALECT)
    rows = [(*row, site) for row in ROWS for site in ("north", "south")]
    project.load({f"rows_of_{check}": (TYPES, rows) for check in CODES})
    results = project.test({f"rows_of_{check}": [entry(check)] for check in CODES})
    with project.connect() as connection:
        tables = [name for (name,) in connection.execute("select table_name from duckdb_tables()").fetchall()]
    return results, tables, (project.folder / "logs" / "dbt.log").read_text(encoding="utf-8")


@pytest.mark.parametrize("check", CODES)
def test_one_statement_refers_to_the_model_and_only_once(run, check):
    results, _, log = run
    assert [row["code"] for row in results[check]["rows"]] == CODES[check]
    assert f"rows_of_{check}" not in results[check]["compiled_code"]
    [statement] = [text for text in log.split("On test.") if re.search(rf'from \S+"rows_of_{check}"', text)]
    first_step = "crossed" if check == "funnel" else "counted"
    assert re.search(rf"create table \S+fairness_checks_{first_step}_", statement)
    assert statement.count(f'"rows_of_{check}"') == 1
    assert not re.search(r"\bwith\b", statement)


def test_only_the_findings_stay(run):
    _, tables, _ = run
    assert [name.split("_")[2] for name in tables if name.startswith("fairness_checks_")] == [
        "findings"
    ] * len(CODES)
