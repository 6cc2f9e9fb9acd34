"""Score, gate, publish. The applicants are synthetic: trigger a run with a `penalty` of 0.2 to block it.

Set the Airflow variable `fairness_bucket` to an S3 bucket that the workers can read and write.
"""

import csv
import datetime as dt
import os
import random
import shutil
from pathlib import Path

from airflow.providers.common.compat.sdk import dag, task

from fairness_checks.airflow import FairnessGateOperator

# The batches stand in for your own tables. With more than one worker, this must be a folder that they share.
FOLDER = Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser() / "screen"


@dag(
    schedule="@daily",
    start_date=dt.datetime(2026, 1, 1, tzinfo=dt.UTC),
    catchup=False,
    # A night sees only the nights that have finished.
    max_active_runs=1,
    params={"penalty": 0.0, "model": "2026.1"},
    default_args={"retries": 2},
)
def screen_applicants():
    @task
    def score(params, run_id, ds=None):
        chance = random.Random(ds or run_id)
        path = FOLDER / "scored" / f"{run_id}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["gender", "score"])
            for gender, people in {"female": 1000, "male": 1000, "declined": 200}.items():
                penalty = params["penalty"] if gender == "female" else 0
                rows.writerows([gender, round(chance.random() - penalty, 3)] for _ in range(people))
        return str(path)

    @task
    def publish(path):
        (FOLDER / "published").mkdir(exist_ok=True)
        shutil.copy(path, FOLDER / "published")

    scored = score()
    # The gate dates the batch by the run's logical date, so a cleared or backfilled night keeps its place.
    gate = FairnessGateOperator(
        task_id="gate",
        policy="policy.yml",
        data=scored,
        model_version="{{ params.model }}",
        out="s3://{{ var.value.fairness_bucket }}/resume-screen",
    )
    gate >> publish(scored)


screen_applicants()
