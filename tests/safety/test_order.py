"""The same rows give the same result or the same error, in any order and on any engine."""

import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, validate
from fairness_checks.engines.base import PEEK_ROWS
from tests.safety.batches import counts, judge
from tests.support import comparable

USUAL = PEEK_ROWS + 500
# The usual spellings of a column, and the rare ones that may stand anywhere in it.
NUMBERS = [
    (["0", "7", "900"], ["63.000"]),
    (["0", "7", "900"], ["63.000", "1.200,5"]),
    (["0", "7", "900"], ["1,200"]),
    (["1.200", "0.100"], ["1,5"]),
    (["1.200", "250"], ["999,5"]),
    (["1.200", "250"], ["0.5"]),
    (["1,200", "250"], ["0.5"]),
    (["1,200", "250"], ["2,5"]),
    (["1,5", "900,5"], ["0.5"]),
    (["10%", "90%"], ["55"]),
    (["7", "900"], ["55%"]),
    (["", "NA"], ["$900", "$7"]),
    (["7", "900"], ["inf", "-Infinity", "\u00a0900"]),
    (["7", "900"], ["1_0"]),
]


def verdict(data, policy):
    try:
        return comparable(validate(data, policy))
    except DataError as error:
        return str(error)


def orders(frame, rng):
    """The rare rows are the last of `frame`."""
    return frame, frame[::-1], frame.iloc[rng.permutation(len(frame))]


def mixed(rng, usual, rare):
    return [*rng.choice(usual, USUAL), *rare * 20]


def people(rng, **columns):
    [rows] = set(map(len, columns.values()))
    return pd.DataFrame({"g": rng.choice(["A", "B"], rows), **columns})


def verdicts(frames, policy, path, separator=","):
    found = []
    for frame in frames:
        frame.to_csv(path, sep=separator, index=False)
        found.append(verdict(path, policy))
    return found


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(("usual", "rare"), NUMBERS, ids=str)
def test_number_style(tmp_path, usual, rare, separator):
    rng = np.random.default_rng(1)
    frame = people(rng, d=mixed(rng, usual, rare))
    decision = {"column": "d", "at_least": 500 if "%" not in usual[0] else 0.5, "missing": "exclude"}
    policy = {"groups": "g", "decision": decision, "checks": ["disparate_impact"]}
    first, *others = verdicts(orders(frame, rng), policy, tmp_path / "data.csv", separator)
    assert others == [first] * 2
    if separator == ",":
        assert [verdict(each, policy) for each in orders(frame, rng)] == [first] * 3


@pytest.mark.parametrize("rare", [["0007", "0008"], ["7.0", "8.00"], ["7", "8"]], ids=str)
def test_repeated_ids(tmp_path, rare):
    rng = np.random.default_rng(2)
    frame = people(rng, id=[*map(str, range(USUAL)), *rare], d=rng.integers(2, size=USUAL + 2))
    policy = {"data": {"id": "id"}, "groups": "g", "decision": "d", "checks": ["disparate_impact"]}
    for error in verdicts(orders(frame, rng), policy, tmp_path / "data.csv"):
        assert "'id' is repeated in 2 rows" in error


def test_padded_join_keys(tmp_path):
    rng = np.random.default_rng(3)
    keys = [*map(str, range(1000, 1000 + USUAL)), *(f"{key:04}" for key in range(300))]
    frame = people(rng, id=keys, d=rng.integers(2, size=len(keys)))
    frame[["id", "g"]].assign(id=frame.id.astype(int)).to_csv(tmp_path / "people.csv", index=False)
    attributes = {"path": str(tmp_path / "people.csv"), "key": "id"}
    policy = {
        "data": {"attributes": attributes},
        "groups": "g",
        "decision": "d",
        "checks": ["disparate_impact"],
    }
    expected = verdict(frame, {**policy, "data": {}})["checks"]
    found = verdicts(orders(frame.drop(columns="g"), rng), policy, tmp_path / "data.csv")
    assert [result["checks"] for result in found] == [expected] * 3


def test_dates_to_order_by_that_start_late(tmp_path):
    rng = np.random.default_rng(4)
    ids, days = [""] * USUAL + ["1", "1"], [""] * USUAL + ["2027-01-01", "2027-01-02"]
    frame = people(rng, id=ids, at=days, d=rng.integers(2, size=len(ids)))
    policy = {
        "data": {"id": "id", "latest_by": "at"},
        "groups": "g",
        "decision": "d",
        "checks": "disparate_impact",
    }
    found = verdicts(orders(frame, rng), policy, tmp_path / "data.csv")
    assert [result["accounting"]["superseded"] for result in found] == [1] * 3


def test_a_feature_whose_numbers_start_late(tmp_path):
    rng = np.random.default_rng(5)
    frame = people(rng, x=[*[""] * USUAL, *map(str, rng.permutation(60_000))])
    policy = {"groups": "g", "checks": [{"proxies": {"features": "x"}}]}
    found = verdicts(orders(frame, rng), policy, tmp_path / "data.csv")
    assert len({result["checks"][0]["tables"][0]["groups"][0]["classed"] for result in found}) == 1
    assert [result["checks"][0]["observed"] for result in found] == [
        pytest.approx(found[0]["checks"][0]["observed"])
    ] * 3


def test_first_rows_that_hide_how_large_a_shared_scan_is(monkeypatch):
    monkeypatch.setattr("fairness_checks.counting.scanner.MAX_CELLS", 5_000)
    rng = np.random.default_rng(6)
    frame = pd.DataFrame({name: [*[0] * USUAL, *rng.integers(8, size=20_000)] for name in "abcef"})
    frame["d"] = rng.integers(2, size=len(frame))
    policy = {"groups": list("abcef"), "decision": "d", "checks": ["disparate_impact"]}
    assert verdict(frame, policy)["rows"] == len(frame)


def test_one_pattern_reads_numbers_on_every_engine(on_engine):
    spellings = [
        "\u00a07",
        "7\u202f",
        "\t7\r",
        "+7",
        "7.",
        "7e0",
        "70E-1",
        "7e0000",
        "inf",
        "+Infinity",
        "-INF",
        "-7",
    ]
    frame = pd.DataFrame({"g": [f"s{at // 2}" for at in range(len(spellings))], "d": spellings})
    result = judge(on_engine(frame), decision={"column": "d", "at_least": 7})
    assert counts(result) == {**{f"s{at}": (2, 2) for at in range(5)}, "s5": (0, 2)}


def test_one_pattern_refuses_text_on_every_engine(on_engine):
    texts = ["1_0", "+-1", "0x1F", "1e1000", "1e-1000", "7d", "\u0667"]
    frame = pd.DataFrame({"g": "A", "d": ["7", *texts]})
    with pytest.raises(DataError, match=f"text instead of a number in {len(texts)} rows"):
        judge(on_engine(frame), decision={"column": "d", "at_least": 7})


def test_the_order_of_checks_does_not_change_the_rows_accounted_for():
    frame = pd.DataFrame({"g": list("AB") * 50, "d": [1, 0, 0, 1, None] * 20, "y": [1, 0, None, 1] * 25})
    checks = [{"representation": {"population": {"A": 0.5}}}, "equalized_odds", "disparate_impact"]
    for start in range(3):
        rotated = checks[start:] + checks[:start]
        result = judge(frame, rotated, decision={"column": "d", "missing": "exclude"}, label="y")
        assert (result.accounting.judged, result.accounting.excluded) == (80, 20)
