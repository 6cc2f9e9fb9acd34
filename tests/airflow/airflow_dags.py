"""DAGs for test_airflow.py. As a script, it runs each once and writes down what Airflow recorded."""

import datetime as dt
import json
import os
import sys
from pathlib import Path

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task

from fairness_checks.airflow import FairnessGateOperator

HOME = Path(os.environ["AIRFLOW_HOME"])
BLOCKED, WARNED = str(HOME / "blocked.csv"), str(HOME / "warned.csv")
POLICY = {
    "groups": "gender",
    "decision": {"column": "score", "at_least": 0.6},
    "checks": ["disparate_impact"],
}
RETRIES = {"retries": 1, "retry_delay": dt.timedelta(0)}
GATES = {
    "skip": {"data": BLOCKED, "on_block": "skip"},
    "warned": {"data": WARNED, "out": HOME / "{{ dag.dag_id }}"},
    "strict": {"data": WARNED, "strict": True},
    "bad_policy": {"data": WARNED, "policy": {**POLICY, "checks": ["disparate"]}, "on_block": "skip"},
    "unwritable": {"data": BLOCKED, "out": f"{BLOCKED}/reports", "on_block": "skip"},
    "url_out": {"data": WARNED, "out": "s3://reports/gate"},
    "log_command": {"data": str(HOME / "commands.csv")},
    "refused": {"conn_id": "closed", "data": "applicants"},
    "no_connection": {"conn_id": "absent", "data": "applicants"},
    "no_data": {"data": "{{ params.get('path') }}", "policy": {**POLICY, "data": WARNED}},
}

for name, options in GATES.items():
    with DAG(name) as dag:
        gate = FairnessGateOperator(task_id="gate", **{"policy": POLICY, **RETRIES, **options})
        gate >> EmptyOperator(task_id="publish")
        if name == "skip":
            announce = task(lambda: None, task_id="announce", trigger_rule="none_failed")()
            dag.get_task("publish") >> announce >> task(lambda: None, task_id="clean_up")().as_teardown()
    globals()[name] = dag

with DAG("all_done_with_a_last_task") as watched:
    gate = FairnessGateOperator(task_id="gate", policy=POLICY, data=BLOCKED)
    gate >> EmptyOperator(task_id="publish") >> EmptyOperator(task_id="clean_up", trigger_rule="all_done")
    gate >> EmptyOperator(task_id="gate_passed")

with DAG("mapped") as mapped:
    gates = FairnessGateOperator.partial(task_id="gate", policy=POLICY, on_block="skip").expand(
        data=[BLOCKED]
    )
    gates >> EmptyOperator(task_id="publish")


def record(run):
    from airflow.models.xcom import XComModel
    from airflow.utils.session import create_session

    with create_session() as session:
        pushed = session.scalars(XComModel.get_many(run_id=run.run_id, dag_ids=run.dag_id, task_ids="gate"))
        xcoms = {xcom.key: XComModel.deserialize_value(xcom) for xcom in pushed}
    tasks = {found.task_id: found for found in run.get_task_instances()}
    states = {name: found.state for name, found in tasks.items()}
    return {"run": run.state, **states, "tries": tasks["gate"].try_number, "xcoms": xcoms}


if __name__ == "__main__":
    from airflow.dag_processing.dagbag import DagBag
    from airflow.providers_manager import ProvidersManager

    bag = DagBag(HOME / "dags")
    runs = {name: record(found.test()) for name, found in bag.dags.items()}
    runs["penalised"] = record(bag.dags["screen_applicants"].test(run_conf={"penalty": 0.2}))
    seen = {"errors": bag.import_errors, "links": ProvidersManager().extra_links_class_names}
    Path(sys.argv[1]).write_text(json.dumps(runs | seen))
