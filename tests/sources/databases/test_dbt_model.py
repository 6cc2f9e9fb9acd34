"""A dbt model, counted through dbt's own connection."""

import shlex
import socket
import sys

import pytest
import sqlalchemy as sa
import yaml

from fairness_checks import DataError, DbtModel, PolicyError, SourceUnavailableError, load_result, validate
from fairness_checks.sources.databases.dbt import DbtProject
from tests.sources.databases.places import APPLICANT_COLUMNS, applicants, policy, verdict, write_csv
from tests.support import cli, code_blocks

pytestmark = pytest.mark.service

LABELS = ["01", "true", "2026-01-01", "{{ 1 + 1 }}", "{% endraw %}{# it's \\ 100% é😀"]
COLUMNS = APPLICANT_COLUMNS | {"the {{ team": "text"}
ROWS = [(*row, LABELS[row[0] % len(LABELS)]) for row in applicants()]


def project(place, models, **changes):
    """A project whose models are the place's tables. Building them would test only dbt."""
    if place.kind == "duckdb":
        output = {"type": "duckdb", "path": "hr.duckdb"}
    else:
        url = sa.engine.make_url(place.url)
        output = {"type": "postgres", "host": url.host, "port": url.port, "dbname": url.database}
        output |= {"user": url.username, "password": url.password, "retries": 0}
    outputs = {"test": {**output, "schema": place.schema, **changes}}
    (place.folder / "profiles.yml").write_text(yaml.dump({"hr": {"target": "test", "outputs": outputs}}))
    (place.folder / "dbt_project.yml").write_text(yaml.dump({"name": "hr", "profile": "hr"}))
    (place.folder / "models").mkdir(exist_ok=True)
    for name in models:
        (place.folder / "models" / f"{name}.sql").write_text("select 1")
    return DbtModel(models[0], place.folder)


@pytest.fixture
def calls(monkeypatch):
    """A list that gains the template each time that dbt is started."""
    started, run = [], DbtProject._run

    def recorded(project, template, source):
        started.append(template)
        return run(project, template, source)

    monkeypatch.setattr(DbtProject, "_run", recorded)
    return started


@pytest.mark.parametrize("kind", ["duck", "postgres"])
def test_a_model_gives_the_result_of_a_file(request, kind, calls):
    place = request.getfixturevalue(kind)
    place.load("applicants", COLUMNS, ROWS)
    settings = policy(
        {"id": "id", "where": {"column": "the {{ team", "none_of": ["2026-01-01"]}},
        groups={"team": "the {{ team", "age": {"column": "age", "bins": [40]}, "sex": "sex"},
        stages=[
            {"name": "written", "column": "written", "at_least": 0.3},
            {"name": "hired", "column": "hired"},
            {"name": "exact", "column": "exact", "above": 0.6},
            {"name": "single", "column": "single", "at_least": 0.7},
        ],
        checks=[{"funnel": {"by": {"column": "day", "every": "month"}}}],
    )
    del settings["decision"]
    found = validate(project(place, ["applicants"]), settings)
    assert len(calls) == 3
    assert verdict(found) == verdict(validate(write_csv(place.folder / "rows.csv", COLUMNS, ROWS), settings))
    assert {row["group"] for row in found.checks[0].tables[0].groups} >= set(LABELS) - {"2026-01-01"}
    assert not list(place.folder.glob("logs/*.log"))


def test_the_documented_command_with_demographics_held_apart(duck):
    duck.load("applicants", {"id": "integer", "hired": "boolean"}, [(row[0], row[7]) for row in ROWS])
    people = duck.load(
        "people", {"id": "integer", "sex": "text"}, [(row[0], f"0{row[0] % 7}") for row in ROWS]
    )
    project(duck, ["applicants"])
    (duck.folder / "policy.yml").write_text(yaml.dump(policy({"attributes": {"table": people, "key": "id"}})))
    [command] = code_blocks("docs/databases.md", "sh")
    done = cli(*shlex.split(command)[1:], cwd=duck.folder)
    assert done.returncode == 0, done.stderr
    [stored] = duck.folder.glob("fairness-reports/runs/*/result.json")
    groups = load_result(stored).checks[0].tables[0].groups
    assert [row["group"] for row in groups if not row["unknown"]] == [f"0{number}" for number in range(7)]
    assert sum(row["selected"] for row in groups) == sum(row[7] for row in ROWS)


@pytest.mark.parametrize("kind", ["duck", "postgres"])
def test_long_decimals_stay_apart(request, kind):
    place = request.getfixturevalue(kind)
    columns = {"id": "decimal(30, 2)", "sex": "decimal(30, 0)", "hired": "boolean"}
    place.load("applicants", columns, [(10**22 + n, 10**22 + n % 2, n % 3 == 0) for n in range(60)])
    found = validate(project(place, ["applicants"]), policy({"id": "id"}))
    assert [row["total"] for row in found.checks[0].tables[0].groups] == [30, 30, 0]


def test_numbers_written_as_text_fit_on_dbts_command_line(duck):
    columns = dict.fromkeys(["id", "sex", "score", "age"], "text")
    rows = [(f"p{n}", "FM"[n % 2], f"{n % 100},5 %", f"{n % 60},0") for n in range(500)]
    duck.load("applicants", columns, rows)
    settings = policy(
        {"id": "id"},
        groups={"sex": "sex", "age": {"column": "age", "bins": [10, 20, 30, 40, 50]}},
        decision={"column": "score", "at_least": 0.5},
        checks=["disparate_impact", "threshold_sweep"],
    )
    expected = validate(write_csv(duck.folder / "rows.csv", columns, rows), settings)
    assert verdict(validate(project(duck, ["applicants"]), settings)) == verdict(expected)


def test_a_model_that_is_not_built(duck):
    with pytest.raises(DataError, match="dbt model applicants is not in the warehouse"):
        validate(project(duck, ["applicants"]), policy())


def test_a_refused_connection_is_worth_retrying(postgres):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model = project(postgres, ["applicants"], host="127.0.0.1", port=closed.getsockname()[1])
        with pytest.raises(SourceUnavailableError, match="Connection refused"):
            validate(model, policy())


def test_what_is_missing_is_named(duck, monkeypatch):
    with pytest.raises(PolicyError, match=r"has no dbt_project\.yml"):
        validate(DbtModel("applicants", duck.folder), policy())
    monkeypatch.setenv("PATH", str(duck.folder))
    monkeypatch.setattr(sys, "executable", str(duck.folder / "python"))
    with pytest.raises(PolicyError, match="dbt was not found"):
        validate(project(duck, ["applicants"]), policy())
