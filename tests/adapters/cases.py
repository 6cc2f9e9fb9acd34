"""The batches and policies that every adapter is held to, and how a verdict is read from pandera."""

import functools
import json
import os
import subprocess
import sys
import warnings

import pandas as pd
import pytest
from pandera.errors import SchemaErrors, SchemaWarning

import fairness_checks
from tests.support import ROOT, frame_of

# The sentence and its figures are those of the reference case "textbook screen".
MESSAGE = "sex: Female selected at 0.60 of Male's rate (36/120 against 200/400, adjusted p = 0.0001)"
SCREEN = {"groups": "sex", "decision": "hired"}
REFERENCE = json.loads((ROOT / "tests/reference/verdicts.json").read_text())["cases"]
CONFIGS = sorted((ROOT / "configs").glob("*.yml"))


def people(**counts):
    """One row for each person, from group=(selected, total)."""
    rows = [(group, int(at < x)) for group, (x, total) in counts.items() for at in range(total)]
    return pd.DataFrame(rows, columns=["sex", "hired"])


FAILING = people(Male=(200, 400), Female=(36, 120))
PASSING = people(Male=(200, 400), Female=(60, 120))
WARNING = people(Male=(4, 5), Female=(1, 5))
TWO_FINDINGS = people(Male=(200, 400), Female=(36, 120), Nonbinary=(35, 120))


def reference_batch(case):
    """A reference case as an aggregated table, and the arguments of its check."""
    arguments = {"groups": "g", "count": "n"}
    if "reached" not in case:
        unknown = {None: case["unknown"]} if "unknown" in case else {}
        return frame_of(case["groups"] | unknown), arguments | {"decision": "hired"}
    stages = [f"stage{at}" for at in range(len(case["stage_statuses"]))]
    rows = [
        (group, *(int(at < passed) for at in range(len(stages))), here - further)
        for group, reached in case["reached"].items()
        for passed, (here, further) in enumerate(zip(reached, [*reached[1:], 0], strict=True))
    ]
    return pd.DataFrame(rows, columns=["g", *stages, "n"]), arguments | {"stages": stages}


def runner_check(case):
    """The runner's result for a reference case. Every backend is compared with the same one."""
    return _runner_check(REFERENCE.index(case))


@functools.cache
def _runner_check(position):
    case = REFERENCE[position]
    frame, arguments = reference_batch(case)
    policy = {**arguments, "checks": [case["check"]]}
    policy["data"] = {"count": policy.pop("count")}
    return fairness_checks.validate(frame, policy)


def config_frame(path):
    data = path.parent / fairness_checks.load_policy(path).data.path
    return pd.read_parquet(data) if data.suffix == ".parquet" else pd.read_csv(data)


def joined_config(path):
    """An example's policy and frame, with any demographics held apart already joined."""
    policy, frame = fairness_checks.load_policy(path), config_frame(path)
    if apart := policy.data.attributes:
        frame = frame.merge(pd.read_csv(path.parent / apart.path), on=apart.key, how="left")
        data = policy.data.model_copy(update={"attributes": None})
        policy = policy.model_copy(update={"data": data})
    return frame, policy


def windowed_batch(history):
    """A batch that only warns, until it is pooled with the runs stored in `history`."""
    policy = {
        "name": "Nightly",
        "groups": "sex",
        "stages": "hired",
        "checks": [
            {"disparate_impact": {"window": {"runs": 7}}},
            {"funnel": {"window": {"runs": 7}, "out_of_order": "exclude"}},
        ],
    }
    for night in range(5):
        earlier = people(Male=(20, 40 + night), Female=(12, 40))
        result = fairness_checks.validate(earlier, policy, history=history, batch_id=f"night {night}")
        fairness_checks.write_run(result, history)
    return people(Male=(20, 40), Female=(13, 40)), policy


def close_to(value):
    """Equal in structure, with floats compared to nine places: engines add in different orders."""
    if isinstance(value, dict):
        return {key: close_to(each) for key, each in value.items()}
    if isinstance(value, list):
        return [close_to(each) for each in value]
    return pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value


def intricate_batch():
    """Every part of this policy changes the verdict on this frame if it is dropped."""
    frame = pd.concat(
        [
            people(M=(200, 400), F=(36, 120)).assign(kind="real"),
            people(F=(300, 300)).assign(kind="test"),
            people(M=(0, 7)).assign(kind="real", offered=1),
        ],
        ignore_index=True,
    )
    frame = frame.assign(
        offered=frame["offered"].fillna(frame["hired"]).astype(int),
        age=[30 + 20 * (at % 2) for at in frame.index],
        person=frame.index,
        seen=2,
    )
    earlier = frame[frame["sex"] == "F"].assign(hired=1, offered=1, seen=1)
    waiver = {"attribute": "sex", "group": "Female", "owner": "Compliance", "reason": "Under review"}
    policy = {
        "name": "Intricate",
        "data": {"where": {"column": "kind", "none_of": "test"}, "id": "person", "latest_by": "seen"},
        "groups": {
            "sex": {"column": "sex", "labels": {"M": "Male", "F": "Female"}},
            "age": {"column": "age", "bins": [40]},
            "both": ["sex", "age"],
        },
        "stages": ["hired", "offered"],
        "checks": [
            {"disparate_impact": {"groups": "age"}},
            {"disparate_impact": {"groups": "sex"}},
            {"min_group_count": {"groups": "both", "min_count": 100, "severity": "warn"}},
            {"funnel": {"name": "By age", "groups": "age", "out_of_order": "exclude"}},
        ],
        "waivers": [{**waiver, "check": "disparate_impact 2", "expires": "2999-01-01", "min_ratio": 0.5}],
    }
    return pd.concat([frame, earlier], ignore_index=True), policy


def _figures(result):
    # A check's notes may speak of the policy's other checks.
    return [{**check, "notes": None} for check in result.to_dict()["checks"]]


def status_in_pandera(schema, frame):
    """`pass`, `warn` or `fail`, or else the text of the error that prevented a verdict."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as raised:
            unjudged = [error for error in raised.schema_errors if error.reason_code.name == "CHECK_ERROR"]
            return str(unjudged[0]) if unjudged else "fail"
    return "warn" if any(each.category is SchemaWarning for each in caught) else "pass"


def assert_same_verdict(validate_lazily, expected):
    """pandera raises the runner's failures, with its figures, or else warns of its warnings."""
    errors = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            validate_lazily()
        except SchemaErrors as raised:
            errors = raised.schema_errors
    assert [str(error) for error in errors] == [finding.message for finding in expected.findings("fail")]
    warned = [str(each.message) for each in caught if each.category is SchemaWarning]
    assert bool(errors) == (expected.status == "fail")
    assert bool(warned) == (expected.status == "warn")
    if errors:
        assert _figures(errors[0].check_output) == close_to(_figures(expected))
    if warned:
        assert warned[0].splitlines()[:10] == [finding.message for finding in expected.findings("warn")][:10]


def run_python(script, folder):
    """Run a script in a process of its own, which can import the modules in `folder`."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


LOW_NIGHT = frame_of({"A": (60, 300), "B": (300, 1000)})
MONITORED = {
    "name": "Nightly",
    "data": {"count": "n"},
    "groups": "g",
    "decision": "hired",
    "monitor": {"rows": "new"},
    "checks": ["disparate_impact"],
}
