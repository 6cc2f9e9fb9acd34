"""Runs every DAG in one Airflow home and one process, since each takes a while to start.

FAIRNESS_TEST_AIRFLOW names the Python of another Airflow than the one installed here.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.sources.databases.places import Place, write_csv
from tests.support import ROOT, code_blocks

COLUMNS = {"gender": "text", "score": "real"}
HIDDEN_FAILURE = """
from airflow.providers.common.compat.sdk import DAG
from airflow.providers.standard.operators.empty import EmptyOperator
from fairness_checks.airflow import FairnessGateOperator

with DAG("hidden"):
    gate = FairnessGateOperator(task_id="gate", policy="policy.yml")
    gate >> EmptyOperator(task_id="publish") >> EmptyOperator(task_id="clean_up", trigger_rule="all_done")
"""


class Services:
    """One local server: S3 with a bucket `reports` and a bucket `down` that is out of service, and a webhook."""

    def __init__(self):
        import boto3
        from moto.server import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        self.announcements = []
        self._moto = DomainDispatcherApplication(create_backend_app)
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server.port}"
        self._client = boto3.Session("testing", "testing", region_name="us-east-1").client(
            "s3", endpoint_url=self.url
        )
        self._client.create_bucket(Bucket="reports")

    def read(self, url):
        bucket, key = url.removeprefix("s3://").split("/", 1)
        return self._client.get_object(Bucket=bucket, Key=key)["Body"].read()

    def _answer(self, request, respond):
        from werkzeug import Request, Response

        first = request["PATH_INFO"].split("/")[1]
        if first == "webhook":
            self.announcements.append(Request(request).json["text"])
            return Response("ok")(request, respond)
        if first == "down":
            return Response("<Error><Code>ServiceUnavailable</Code></Error>", 503)(request, respond)
        return self._moto(request, respond)


@pytest.fixture(scope="module")
def services():
    """Nothing is left in the environment that could lead to another store."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        settings = {
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "127.0.0.1",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        started = Services()
        patch.setenv("AWS_ENDPOINT_URL", started.url)
        yield started
        started.server.shutdown()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("airflow")


def scored(women_selected, men_selected=25, people=50):
    return [
        (sex, float(n < x)) for sex, x in (("F", women_selected), ("M", men_selected)) for n in range(people)
    ]


def write_batches(home):
    write_csv(home / "blocked.csv", COLUMNS, scored(5))
    write_csv(home / "warned.csv", COLUMNS, scored(17))
    write_csv(home / "commands.csv", COLUMNS, [(f"{sex}##[error]", score) for sex, score in scored(5)])
    for day in range(1, 5):
        folder = home / f"2026-03-0{day}"
        folder.mkdir()
        write_csv(folder / "north.csv", COLUMNS, scored(25, people=50 + day))
        write_csv(folder / "south.csv", COLUMNS, scored(25, people=60 + day))
        # A night adds 56·ln(7/9) + 156·ln(19/17) = 3.3 to the evidence, whose limit is ln(4·365/0.025) = 11.
        write_csv(folder / "gap.csv", COLUMNS, scored(56, 100, people=2000 + day))


@pytest.fixture(scope="module")
def runs(home, services, postgres_url):
    dags = Path(shutil.copytree(ROOT / "examples" / "airflow", home / "dags"))
    script = shutil.copy(Path(__file__).with_name("airflow_dags.py"), dags)
    write_batches(home)
    postgres = Place("postgres", home, postgres_url)
    postgres.load("applicants", COLUMNS, scored(5))
    [documented] = code_blocks("docs/airflow.md", "python")
    (dags / "documented.py").write_text(documented.replace("hiring.", f"{postgres.schema}."))
    (dags / "hidden.py").write_text(HIDDEN_FAILURE)
    python = os.environ.get("FAIRNESS_TEST_AIRFLOW", sys.executable)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = os.environ | {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "0",
            "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
            "SCARF_ANALYTICS": "false",
            "AIRFLOW_CONN_WAREHOUSE": postgres_url.replace("postgresql+psycopg", "postgres"),
            "AIRFLOW_CONN_CLOSED": f"postgres://gate:secret@127.0.0.1:{closed.getsockname()[1]}/hr",
            "AIRFLOW_VAR_FAIRNESS_BUCKET": "reports",
            "WEBHOOK": f"{services.url}/webhook",
        }
        try:
            for command in (["-m", "airflow", "db", "migrate"], [script, home / "runs.json"]):
                done = subprocess.run(
                    [python, *command], env=environment, cwd=home, capture_output=True, text=True
                )
                (home / "output.log").write_text(done.stdout + done.stderr)
                assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        finally:
            postgres.drop()
    return json.loads((home / "runs.json").read_text())
