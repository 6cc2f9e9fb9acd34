"""Synthetic data and simulations for the checks on scores and inputs."""

import numpy as np
import pandas as pd
import pytest

import fairness_checks
from tests.checks.trials import trials_policy

WITHOUT_TEST_SITE = {"where": [{"column": "site", "none_of": ["test"]}]}

each_kind_of_engine = pytest.mark.parametrize(
    "on_engine",
    ["csv", "parquet", "polars-lazy", "arrow", "sqlite", "postgres", "mariadb", "spark"],
    indirect=True,
)


def judge(rows, check, options=None, **policy):
    """The result of one check, on groups in column g unless the policy says otherwise."""
    return fairness_checks.validate(rows, {"groups": "g", **policy, "checks": [{check: options or {}}]})


def only_table(result):
    [table] = result.checks[0].tables
    return table


def groups_of(*sizes):
    return np.repeat([chr(ord("A") + at) for at in range(len(sizes))], sizes)


def simulate(make, check, options, trials, **policy):
    """A table for each seeded trial. `make` turns a generator into one trial's columns."""
    rng = np.random.default_rng(0)
    batches = [make(rng) for _ in range(trials)]
    columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    rows = pd.DataFrame(columns).assign(trial=np.repeat(np.arange(trials), len(batches[0]["g"])))
    policy = trials_policy({"groups": "g", **policy}, check, trials, **options, severity="fail")
    return fairness_checks.validate(rows, policy).checks[0].tables


def flag_rate(make, check, options, trials, **policy):
    return np.mean([table.status == "fail" for table in simulate(make, check, options, trials, **policy)])


def people(rows=900):
    """Rounded and awkward columns: gaps, skew, an outlier, yes/no, text, and rows that repeat."""
    rng = np.random.default_rng(5)
    g = rng.choice(["A", "B", "C", None], rows, p=[0.45, 0.3, 0.2, 0.05])
    skill = rng.normal(size=rows).round(2)
    score = (1 / (1 + np.exp(-skill + 0.7 * (g == "B")))).round(3)
    frame = pd.DataFrame(
        {
            "g": g,
            "site": rng.choice(["east", "west", "test"], rows, p=[0.45, 0.45, 0.1]),
            "skill": skill,
            "score": np.where(rng.random(rows) < 0.03, np.nan, score),
            "pay": np.append(1e9, rng.lognormal(10 + 0.5 * (g[1:] == "A"), 1).round()),
            "member": rng.random(rows) < 0.3 + 0.4 * (g == "C"),
            "town": np.where(rng.random(rows) < 0.5, g, rng.choice(["x", "y", "7", "8.5"], rows)),
            "good": (rng.random(rows) < 1 / (1 + np.exp(-skill))).astype(int),
        }
    )
    return pd.concat([frame, frame[: rows // 3]], ignore_index=True)


def assert_same_checks(result, expected):
    """Equal in everything, but for the last digits of sums."""
    assert _flat(result.to_dict()["checks"]) == {
        path: pytest.approx(leaf, rel=1e-7, abs=1e-10) if isinstance(leaf, float) else leaf
        for path, leaf in _flat(expected.to_dict()["checks"]).items()
    }


def assert_engine_agrees(on_engine, check, options, **policy):
    """With pandas, on a batch that is flagged."""
    expected = judge(people(), check, options, data=WITHOUT_TEST_SITE, **policy)
    assert expected.status != "pass"
    assert_same_checks(judge(on_engine(people()), check, options, data=WITHOUT_TEST_SITE, **policy), expected)


def assert_order_and_aggregation_do_not_matter(check, options, **policy):
    frame = people(3_000)
    counts = frame.groupby(list(frame), dropna=False).size().reset_index(name="n")
    assert len(counts) < len(frame)
    expected = judge(frame, check, options, data=WITHOUT_TEST_SITE, **policy)
    for rows, data in ((counts, {"count": "n"}), (frame.sort_values("pay"), {})):
        assert_same_checks(judge(rows, check, options, data=WITHOUT_TEST_SITE | data, **policy), expected)


def _flat(value, path=()):
    if isinstance(value, dict | list):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, part in entries for key, leaf in _flat(part, (*path, name)).items()}
    return {path: value}
