"""No row value that could be a person's reaches a result, a report or an error."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, GateFailedError, PolicyError, ReportError, validate, write_run
from fairness_checks.starter import propose
from fairness_checks.starter.writing import advice, policy_text
from tests.safety.batches import judge

# Synthetic people, and the part of each value that must never be shown.
KINDS = {
    "email": ("quill{}@example.org", "quill"),
    "national id": ("078-05-{:04}", "078-05"),
    "number": ("47200{:04}", "47200"),
    "street": ("{} Quill Street", "Quill"),
    "name": ("Zelda Quill{}", "Quill"),
}
POLICIES = {
    "group": {"groups": "p"},
    "bins": {"groups": {"p": {"column": "p", "bins": 40}}},
    "by": {"check": {"disparate_impact": {"by": "p"}}},
    "by month": {"check": {"disparate_impact": {"by": {"column": "p", "every": "month"}}}},
    "within": {"check": {"disparate_impact": {"within": "p"}}},
    "yes/no": {"decision": "p"},
    "one_of": {"decision": {"column": "p", "one_of": "hired"}},
    "none_of": {"decision": {"column": "p", "none_of": "rejected"}},
    "closed": {"decision": {"column": "p", "one_of": "hired", "none_of": "rejected"}},
    "score": {"decision": {"column": "p", "at_least": 1}},
    "feature": {"check": {"input_accountability": {"features": "p", "target": "d"}}},
    "steps": {"decision": None, "stages": {"column": "p", "order": ["applied", "hired"]}},
    "count": {"data": {"count": "p"}},
    "removed": {"groups": "p", "data": {"where": {"column": "p", "one_of": "A"}}},
}


def said(data, policy, out):
    try:
        page = write_run(judge(data, **policy), out)
    except DataError as error:
        return str(error)
    return "".join(file.read_text() for file in page.parent.iterdir())


def people(form, count, copies):
    rng = np.random.default_rng(count)
    frame = pd.DataFrame({"p": [form.format(at) for at in range(count)], "g": rng.choice(["A", "B"], count)})
    return pd.concat([frame.assign(d=np.arange(count) % 2)] * copies)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("count", "copies"), [(20, 1), (20, 3), (120, 10)])
def test_a_column_of_people_named_by_mistake(policy, count, copies, tmp_path):
    for kind, (form, secret) in KINDS.items():
        # As a feature or a count, a number is no more than that.
        if kind != "number" or policy not in ("feature", "count"):
            frame = pd.concat([people(form, count, copies), people("A", 2, 1)[: 2 * (policy == "removed")]])
            assert secret not in said(frame, POLICIES[policy], tmp_path), kind


@pytest.mark.parametrize("policy", ["score", "count", "closed", "one_of", "yes/no"])
@pytest.mark.parametrize("kind", ["email", "national id", "street", "name"])
def test_one_stray_value(policy, kind, tmp_path):
    form, secret = KINDS[kind]
    usual = "hired" if policy in ("closed", "one_of") else "1"
    assert secret not in said(
        pd.concat([people(usual, 60, 1), people(form, 1, 1)]), POLICIES[policy], tmp_path
    )


@pytest.mark.parametrize(
    ("policy", "kind"), [*product(["group", "by"], ["email", "national id", "street"]), ("group", "number")]
)
def test_one_stray_id_among_labels(policy, kind, tmp_path):
    form, secret = KINDS[kind]
    error = said(pd.concat([people("A", 60, 1), people(form, 1, 1)]), POLICIES[policy], tmp_path)
    assert "like a person's address or id" in error
    assert secret not in error


@pytest.mark.parametrize("form", ["{} Quill St., Flat 2", "{}, rue Quill", "Quillstraße {}"])
@pytest.mark.parametrize(("size", "shown"), [(4, False), (40, True)])
def test_homes_are_refused_as_segments_and_shops_are_not(form, size, shown, tmp_path):
    rows = [(form.format(at), "AB"[one % 2], one // 2 % 2) for at in range(30) for one in range(size)]
    frame = pd.DataFrame([*rows, (form.format(30), "A", 1)], columns=["p", "g", "d"])
    assert ("Quill" in said(frame, POLICIES["by"], tmp_path)) == shown


def test_a_value_is_shown_by_its_shape_and_line(tmp_path):
    pd.concat([people("1", 60, 1), people("n/k", 1, 1), people("Quill7@example.org", 1, 1)]).to_csv(
        tmp_path / "data.csv"
    )
    error = said(tmp_path / "data.csv", POLICIES["score"], tmp_path)
    assert (
        f"'n/k', and 1 value shaped like 'Aaaaa9@aaaaaaa.aaa' (see line 63 of {tmp_path}/data.csv)" in error
    )


@pytest.mark.parametrize("option", ["one_of", "none_of"])
def test_a_hint_names_nobody(option, tmp_path):
    frame = people(KINDS["email"][0], 5, 8)
    mistyped = {"column": "p", option: "qiull3@example.org"}
    for policy in ({"decision": mistyped}, {"data": {"where": mistyped}}):
        assert "quill" not in said(frame, policy, tmp_path)


def test_init_names_nobody(tmp_path):
    people(KINDS["email"][0], 12, 3).rename(columns={"p": "gender"}).to_csv(
        tmp_path / "data.csv", index=False
    )
    draft = propose(str(tmp_path / "data.csv"), {})
    text, steps = policy_text(draft, "data.csv"), advice(draft)
    assert "column: gender" in text
    assert "quill" not in "".join([text, *steps])


def test_a_url_for_stored_runs_is_refused_without_its_password():
    url, frame = "postgresql://gate:quill@host/runs", people("A", 4, 1)
    with pytest.raises(PolicyError, match="baseline: this looks like a URL") as baseline:
        judge(frame, {"drift": {"baseline": url}})
    with pytest.raises(ReportError, match="`history` looks like a URL") as history:
        validate(frame, {"groups": "g", "checks": "min_group_count"}, history=url)
    with pytest.raises(PolicyError, match="Cannot read the policy") as policy:
        validate(frame, url)
    assert "quill" not in f"{baseline.value} {history.value} {policy.value}"


def test_a_label_cannot_act_on_a_log_through_an_exception():
    frame = pd.DataFrame({"g": ["A", "##[error]\x1b[2J"] * 40, "d": [1, 0] * 40})
    with pytest.raises(GateFailedError, match=r"##\\u005berror\]\\u001b"):
        judge(frame).raise_for_status()
