"""A throwaway dbt project, run for real on DuckDB or PostgreSQL."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import duckdb
import psycopg
import sqlalchemy
import yaml

REPOSITORY = Path(__file__).parents[2]


def dbt(folder, *arguments):
    """Run dbt in `folder`. Returns the process, and each node's result by name."""
    results = folder / "target" / "run_results.json"
    results.unlink(missing_ok=True)
    process = subprocess.run(
        [Path(sys.executable).with_name("dbt"), *arguments, "--no-use-colors"],
        cwd=folder,
        env={**os.environ, "DBT_PROFILES_DIR": str(folder), "DBT_VERSION_CHECK": "false"},
        capture_output=True,
        text=True,
        check=False,
    )
    nodes = json.loads(results.read_text())["results"] if results.exists() else []
    return process, {node["unique_id"].split(".")[2]: node for node in nodes}


class Project:
    """Tables are loaded straight into the warehouse and tested as sources, which costs no dbt run."""

    def __init__(self, folder, postgres_url=None):
        self.folder = folder
        self.schema = f"dbt_{uuid.uuid4().hex[:12]}"
        self.url = postgres_url and sqlalchemy.make_url(postgres_url)
        self.sources = {}
        (folder / "models").mkdir()
        (folder / "dbt_packages").mkdir()
        (folder / "dbt_packages" / "fairness_checks").symlink_to(REPOSITORY / "dbt")
        self.write("packages.yml", {"packages": [{"local": str(REPOSITORY / "dbt")}]})
        self.configure()
        self.write("profiles.yml", {"trial": {"target": "only", "outputs": {"only": self._output()}}})
        with self.connect() as connection:
            connection.execute(f"create schema {self.schema}")

    def _output(self):
        if not self.url:
            return {"type": "duckdb", "path": "warehouse.duckdb", "schema": self.schema, "threads": 2}
        return {
            "type": "postgres",
            "host": self.url.host,
            "port": self.url.port or 5432,
            "user": self.url.username,
            "password": self.url.password or "",
            "dbname": self.url.database,
            "schema": self.schema,
            "threads": 2,
        }

    def configure(self, **more):
        settings = {"name": "trial", "profile": "trial", "data_tests": {"+store_failures": True}}
        self.write("dbt_project.yml", settings | more)

    def write(self, name, document):
        (self.folder / name).write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")

    @contextmanager
    def connect(self):
        if self.url:
            address = self.url.set(drivername="postgresql").render_as_string(hide_password=False)
            connection = psycopg.connect(address, autocommit=True)
        else:
            connection = duckdb.connect(self.folder / "warehouse.duckdb")
        with connection:
            yield connection

    def load(self, tables):
        """`tables` maps a name to its column types and its rows."""
        with self.connect() as connection:
            for name, (types, rows) in tables.items():
                columns = ", ".join(f'"{column}" {kind}' for column, kind in types.items())
                connection.execute(f"create table {self.schema}.{name} ({columns})")
                if rows:
                    values = ", ".join(f"({', '.join(map(_literal, row))})" for row in rows)
                    connection.execute(f"insert into {self.schema}.{name} values {values}")

    def test(self, tests, *arguments):
        """Run `tests`, a list of dbt's test entries for each table. Returns each test's result and rows."""
        tables = [{"name": table, "data_tests": entries} for table, entries in tests.items()]
        self.write(
            "models/tests.yml", {"sources": [{"name": "loaded", "schema": self.schema, "tables": tables}]}
        )
        process, results = dbt(self.folder, "build", *arguments)
        assert results, process.stdout + process.stderr
        with self.connect() as connection:
            for name, result in results.items():
                if result["unique_id"].startswith("test.") and result["status"] not in ("error", "skipped"):
                    cursor = connection.execute(f"select * from {self.schema}_dbt_test__audit.{name}")
                    names = [column[0] for column in cursor.description]
                    result["rows"] = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
        return results

    def drop(self):
        with self.connect() as connection:
            for schema in (self.schema, f"{self.schema}_dbt_test__audit"):
                connection.execute(f"drop schema if exists {schema} cascade")


def _literal(value):
    return "null" if value is None else "'" + str(value).replace("'", "''") + "'"
