"""Puts the same rows in each kind of database, and in a file to compare them with."""

import csv
import random
import re
import sqlite3
import uuid
from contextlib import closing

import duckdb
import psycopg
import pymysql
import sqlalchemy as sa

import fairness_checks
from fairness_checks.engines.duckdb_sql import identifier
from tests.support import lines_of

# 10 of 50 women are hired, and 40 of 50 men.
COLUMNS = {"sex": "text", "hired": "boolean"}
ROWS = [("F", number < 10) for number in range(50)] + [("M", number < 40) for number in range(50)]
PASSWORD = "Zq1@Zq2/Zq3#Zq4%41?Zq5:Zq6"
APPLICANT_COLUMNS = {
    "id": "integer",
    "sex": "text",
    "age": "integer",
    "score": "double precision",
    "single": "real",
    "exact": "numeric(6, 2)",
    "written": "text",
    "hired": "boolean",
    "day": "date",
    "status": "text",
}


def applicants(count=600):
    """Synthetic rows, in which women score lower. Many scores lie exactly on a cutoff."""
    draw = random.Random(4)
    rows = []
    for number in range(count):
        sex = draw.choice(["F", "F", "f", "M", "M", "M", None])
        score = draw.randint(0, 8 if sex != "M" else 10) / 10
        day = f"2026-0{draw.randint(1, 3)}-1{draw.randint(0, 9)}"
        status = draw.choice(["new", "new", "new", "test", None])
        rows.append(
            (number, sex, draw.randint(18, 70), score, score, score, f" {score}", score > 0.4, day, status)
        )
    return rows


def policy(data=None, **rest):
    return {"data": data or {}, "groups": "sex", "decision": "hired", "checks": ["disparate_impact"], **rest}


def write_csv(path, columns, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *rows])
    return path


def verdict(result):
    return result.status, result.to_dict()["checks"], result.cutoffs, result.notes


def totals(result):
    return {name: row["total"] for name, row in lines_of(result.checks[0].tables[0]).items() if row["total"]}


class Place:
    """A database with tables in a schema of their own."""

    def __init__(self, kind, folder, server_url=None):
        self.kind, self.folder = kind, folder
        self.url = server_url or f"{kind}:///{folder}/hr.{kind}"
        self.schema = "main" if kind == "sqlite" else f"s_{uuid.uuid4().hex}"
        if kind != "sqlite":
            self.run(f"CREATE SCHEMA {self.schema}")

    def connect(self):
        if self.kind == "postgres":
            return psycopg.connect(self.url_with(""), autocommit=True)
        if self.kind == "mariadb":
            login = sa.engine.make_url(self.url).translate_connect_args(username="user")
            # So that one statement sets up every database, with REAL as a 32-bit float.
            modes = "ANSI_QUOTES,NO_BACKSLASH_ESCAPES,REAL_AS_FLOAT,STRICT_ALL_TABLES"
            return pymysql.connect(**login, autocommit=True, sql_mode=modes)
        path = self.folder / f"hr.{self.kind}"
        return duckdb.connect(path) if self.kind == "duckdb" else sqlite3.connect(path, isolation_level=None)

    def url_with(self, psycopg_driver):
        """The URL with another of PostgreSQL's drivers, or with none."""
        return re.sub(r"\+psycopg2?", psycopg_driver and f"+{psycopg_driver}", self.url, count=1)

    def run(self, statement):
        with closing(self.connect()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    def load(self, name, columns, rows):
        table = f"{self.schema}.{identifier(name)}"
        self.run(f"CREATE TABLE {table} ({', '.join(f'{identifier(n)} {t}' for n, t in columns.items())})")
        if rows:
            values = ", ".join(f"({', '.join(map(self.literal, row))})" for row in rows)
            self.run(f"INSERT INTO {table} VALUES {values}")
        return f"{self.schema}.{name}" if self.kind == "mariadb" and name.isidentifier() else table

    def validate(self, data, **rest):
        return fairness_checks.validate(None, policy({"url": self.url, **data}, **rest))

    def drop(self):
        if self.kind == "postgres":
            self.run(f"DROP SCHEMA {self.schema} CASCADE")
        elif self.kind == "mariadb":
            self.run(f"DROP SCHEMA {self.schema}")

    def literal(self, value):
        if value is None or isinstance(value, bool):
            return "NULL" if value is None else str(value)
        return "'" + str(value).replace("'", "''") + "'"
