"""DAGs for test_airflow.py. As a script, it runs them and writes down what Airflow recorded."""

import datetime as dt
import json
import os
import sys
from importlib import import_module
from pathlib import Path

import airflow
from airflow.providers.common.compat.sdk import DAG, ObjectStoragePath, task
from airflow.providers.standard.operators.empty import EmptyOperator
from s3fs import S3FileSystem

from fairness_checks.airflow import FairnessGateOperator, ReportLink

AIRFLOW_2 = airflow.__version__.startswith("2.")
HOME = Path(os.environ["AIRFLOW_HOME"])
BLOCKED, WARNED = str(HOME / "blocked.csv"), str(HOME / "warned.csv")
POLICY = {
    "groups": "gender",
    "decision": {"column": "score", "at_least": 0.6},
    "checks": ["disparate_impact"],
}
MONITORED = {**POLICY, "name": "Nightly", "monitor": {"rows": "new"}}
RETRIES = {"retries": 1, "retry_delay": dt.timedelta(0)}

# What the Amazon provider would make of a connection.
stores = import_module("airflow.io.store" if AIRFLOW_2 else "airflow.sdk.io.store")
stores.attach("s3", conn_id="store", fs=S3FileSystem())


def announced(name):
    return {**POLICY, "name": name, "notify": {"webhook": "${WEBHOOK}"}}


GATES = {
    "skip": {"data": BLOCKED, "on_block": "skip"},
    "warned": {"data": WARNED, "out": HOME / "{{ dag.dag_id }}"},
    "strict": {"data": WARNED, "strict": True},
    "bad_policy": {"data": WARNED, "policy": {**POLICY, "checks": ["disparate"]}, "on_block": "skip"},
    "unwritable": {"data": BLOCKED, "out": f"{BLOCKED}/reports", "on_block": "skip"},
    "served": {"data": WARNED, "out": "s3://reports/a b/", "report_url": "https://reports.example.com/a/"},
    "object_path": {"data": WARNED, "out": ObjectStoragePath("s3://store@reports/{{ dag.dag_id }}")},
    "dated": {"data": WARNED, "as_of": "{{ macros.ds_add(ds, -1) }}", "model_version": "{{ 3 + 4 }}"},
    "store_down": {"data": BLOCKED, "policy": announced("Down"), "out": "s3://down/gate", "on_block": "skip"},
    "store_back": {
        "data": BLOCKED,
        "policy": announced("Back"),
        "out": "s3://{{ 'down' if ti.try_number == 1 else 'reports' }}/back",
        "on_block": "skip",
    },
    "history_down": {"data": WARNED, "policy": MONITORED, "out": "s3://down/gate"},
    "log_command": {"data": str(HOME / "commands.csv")},
    "refused": {"conn_id": "closed", "data": "applicants"},
    "no_connection": {"conn_id": "absent", "data": "applicants"},
    "no_data": {"data": "{{ params.get('path') }}", "policy": {**POLICY, "data": WARNED}},
    "no_version": {"data": WARNED, "model_version": "{{ params.get('model') }}"},
    "no_date": {"data": WARNED, "as_of": "{{ '' }}"},
}

for name, options in GATES.items():
    with DAG(name, schedule=None) as dag:
        gate = FairnessGateOperator(task_id="gate", **{"policy": POLICY, **RETRIES, **options})
        gate >> EmptyOperator(task_id="publish")
        if name == "skip":
            announce = task(lambda: None, task_id="announce", trigger_rule="none_failed")()
            dag.get_task("publish") >> announce >> task(lambda: None, task_id="clean_up")().as_teardown()
    globals()[name] = dag

with DAG("all_done_with_a_last_task", schedule=None) as watched:
    gate = FairnessGateOperator(task_id="gate", policy=POLICY, data=BLOCKED)
    gate >> EmptyOperator(task_id="publish") >> EmptyOperator(task_id="clean_up", trigger_rule="all_done")
    gate >> EmptyOperator(task_id="gate_passed")

with DAG("mapped", schedule=None) as mapped:
    gates = FairnessGateOperator.partial(task_id="gate", policy=POLICY, on_block="skip").expand(
        data=[BLOCKED]
    )
    gates >> EmptyOperator(task_id="publish")

with DAG("regions", schedule=None) as regions:

    @task
    def files(ds):
        return [str(HOME / ds / f"{region}.csv") for region in ("north", "south")]

    FairnessGateOperator.partial(
        task_id="gate",
        policy={**POLICY, "name": "Regions", "checks": [{"disparate_impact": {"window": {"runs": 9}}}]},
        batch_id="{{ ds }}",
    ).expand(data=files())

with DAG("nights", schedule=None, params={"out": "s3://reports/nights"}) as nights:
    gate = FairnessGateOperator(
        task_id="gate", policy=MONITORED, data=HOME / "{{ ds }}" / "gap.csv", out="{{ params.out }}"
    )
    gate >> EmptyOperator(task_id="publish")

with DAG("undated", schedule=None) as undated:
    FairnessGateOperator(task_id="gate", policy=POLICY, data=WARNED)


def run(dag, day=1, **conf):
    """Airflow clears the run of that day, if there is one."""
    from airflow.models import xcom as xcom_tables
    from airflow.utils.session import create_session

    table = xcom_tables.BaseXCom if AIRFLOW_2 else xcom_tables.XComModel
    date = day and dt.datetime(2026, 3, day, tzinfo=dt.UTC)
    done = dag.test(run_conf=conf, **{"execution_date" if AIRFLOW_2 else "logical_date": date})
    with create_session() as session:
        pushed = session.query(table).filter_by(run_id=done.run_id, dag_id=dag.dag_id, task_id="gate")
        xcoms = {xcom.key: xcom.value if AIRFLOW_2 else table.deserialize_value(xcom) for xcom in pushed}
    tasks = {found.task_id: found for found in done.get_task_instances()}
    states = {name: found.state for name, found in tasks.items()}
    time = (done.logical_date or done.run_after).isoformat()
    gate = tasks["gate"]
    # Airflow 2 asks for the link when the button is pressed, and Airflow 3 when the task ends.
    button = ReportLink().get_link(None, ti_key=gate.key) if AIRFLOW_2 else xcoms.get("_link_ReportLink")
    seen = {"tries": gate.try_number, "xcoms": xcoms, "time": time, "button": button}
    return {"run": done.state, **states, **seen}


if __name__ == "__main__":
    from airflow.models import DagBag
    from airflow.providers_manager import ProvidersManager

    if AIRFLOW_2:
        # To replace a run it needs the table of users, which only its command line loads.
        import airflow.providers.fab.auth_manager.models

    bag = DagBag(HOME / "dags")
    runs = {name: run(found, None if name == "undated" else 1) for name, found in bag.dags.items()}
    runs["penalised"] = run(bag.dags["screen_applicants"], 2, penalty=0.2)
    runs["regions_later"] = run(bag.dags["regions"], 2)
    runs["later_nights"] = [run(bag.dags["nights"], day) for day in (2, 3, 4)]
    runs["cleared"] = run(bag.dags["nights"], 3)
    runs["lost"] = run(bag.dags["nights"], 4, out=str(HOME / "new_worker"))
    seen = {"errors": bag.import_errors, "links": ProvidersManager().extra_links_class_names}
    Path(sys.argv[1]).write_text(json.dumps(runs | seen))
