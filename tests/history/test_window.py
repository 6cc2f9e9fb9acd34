import numpy as np
import pandas as pd
import pytest
import yaml

from fairness_checks import load_policy, validate
from fairness_checks.errors import PolicyError
from tests.checks.trials import share_flagged, trials_frame, trials_policy
from tests.history import nights as nightly
from tests.history.nights import POLICY
from tests.support import ROOT, cli, codes, frame_of, judge_counts, lines_of


def low(night):
    """A ratio near 0.6 that one night cannot confirm."""
    return {"a": (18, 100 + night), "b": (29, 100)}


class Nights(nightly.Nights):
    def run(self, data, *, days_ago=0, batch_id=None, policy=(), check="disparate_impact", **options):
        policy = {**POLICY, "checks": [{check: {"window": {"runs": 7}, **options}}], **dict(policy)}
        data = frame_of(data) if isinstance(data, dict) else data
        return self.store(validate(data, policy, history=self.folder, batch_id=batch_id), days_ago)


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def line(result, group="b"):
    return lines_of(result.checks[0].tables[0])[group]


def notes(result):
    return " ".join(result.checks[0].notes)


def test_nights_that_could_each_be_chance_fail_together(nights):
    results = [nights.run(low(night)) for night in range(3)]
    assert [result.status for result in results] == ["warn", "warn", "fail"]
    assert "no earlier run" in notes(results[0])
    assert "(54/303 against 87/300" in results[2].checks[0].message
    assert results[2].checks[0].message.endswith("over 3 runs")
    summed = judge_counts({"a": (54, 303), "b": (87, 300)})
    assert line(results[2], "a") == {
        **line(summed, "a"),
        "batch_total": 102,
        "batch_selected": 18,
        "adjusted_p": pytest.approx(10 * line(summed, "a")["adjusted_p"]),
    }
    assert next(results[2].findings("fail")).adjusted_p == pytest.approx(
        10 * next(summed.findings("fail")).adjusted_p
    )


def test_pooling_never_compounds_and_stops_at_the_limit(nights):
    totals = [line(nights.run(low(night), window={"runs": 3}))["total"] for night in range(5)]
    assert totals == [100, 200, 300, 300, 300]


def test_days_leave_older_runs_out(nights):
    for night, days_ago in enumerate((10, 6, 1)):
        nights.run(low(night), days_ago=days_ago)
    assert line(nights.run(low(3), window={"days": 7}))["total"] == 300


def test_runs_from_before_the_window_was_added_count(nights):
    nights.run(low(0), window=None)
    assert line(nights.run(low(1)))["total"] == 200


def test_the_same_counts_count_once(nights):
    nights.run(low(0))
    first, again = nights.run(low(1)), nights.run(low(1))
    assert (line(again)["total"], again.fingerprint) == (200, first.fingerprint)
    assert "1 run with the same counts as a later one" in notes(again)
    assert line(nights.run(low(2)))["total"] == 300


def test_a_corrected_batch_replaces_the_first_by_its_id(nights):
    nights.run({"a": (5, 100), "b": (50, 100)}, batch_id="monday")
    assert nights.run({"a": (50, 100), "b": (50, 100)}, batch_id="monday").status == "pass"
    assert line(nights.run({"a": (49, 100), "b": (50, 100)}, batch_id="tuesday"), "a")["selected"] == 99


@pytest.mark.parametrize(
    ("name", "days_ago", "ids", "total"),
    [
        ("decisions-2027-01-31.csv", 3, (None, None), 100),
        ("decisions-2027-01-31.csv", 3, ("scheduled", "manual"), 100),
        ("latest.csv", 0, (None, None), 200),
        ("latest.csv", 1, (None, None), 200),
        ("latest.csv", 0, ("morning", "evening"), 200),
    ],
)
def test_a_corrected_file_is_known_by_its_source(nights, tmp_path, name, days_ago, ids, total):
    frame_of(low(0)).to_csv(tmp_path / name, index=False)
    nights.run(tmp_path / name, days_ago=days_ago, batch_id=ids[0])
    frame_of(low(1)).to_csv(tmp_path / name, index=False)
    result = nights.run(tmp_path / name, batch_id=ids[1])
    assert line(result)["total"] == total
    assert ("Not pooled: 1 run" in notes(result)) == (total == 100)
    assert ("If this run corrects one" in notes(result)) == (days_ago == 0 and not any(ids))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"name": "Weekly"}, "of another policy"),
        ({"decision": {"column": "hired", "at_least": 0.5}}, "with another decision or cutoff"),
        ({"groups": {"g": {"column": "g", "labels": {"c": "a"}}}}, "with other groups"),
        ({"data": {"count": "n", "where": {"column": "g", "none_of": "c"}}}, "with other filters"),
        ({"checks": ["min_group_count"]}, "without this check's tables"),
    ],
)
def test_runs_that_counted_something_else_are_named_and_left_out(nights, changes, reason):
    nights.run(low(0), policy=changes)
    result = nights.run(low(1))
    assert line(result)["total"] == 100
    assert f"Not pooled: 1 run {reason}: 'run-001'." in notes(result)


@pytest.mark.parametrize("damage", [lambda text: text[:200], lambda text: text.replace(":18,", ":1800,")])
def test_a_damaged_run_warns(nights, tmp_path, damage):
    nights.run(low(0))
    nights.run(low(1))
    file = tmp_path / "runs/run-001/result.json"
    file.write_text(damage(file.read_text()))
    result = nights.run(low(2))
    assert line(result)["total"] == 200
    assert any("1 stored run is damaged: 'run-001'" in found.message for found in result.findings("warn"))


@pytest.mark.parametrize(
    ("counts", "status", "code"),
    [
        ({"a": (35, 100), "b": (50, 100)}, "fail", "below_threshold"),
        ({"b": (50, 100)}, "fail", "no_evidence"),
        ({"a": (0, 100), "b": (0, 100)}, "fail", "no_evidence"),
        ({"a": (5, 10), "b": (5, 10), None: (50, 100)}, "warn", "too_large"),
        ({"a": (3, 10), "b": (5, 10)}, "pass", "inconclusive"),
    ],
)
def test_good_history_excuses_only_what_could_be_chance(nights, counts, status, code):
    nights.run({"a": (5000, 10_000), "b": (5000, 10_000)})
    result = nights.run(counts)
    assert (result.status, codes(result, status)) == (status, [code])
    assert next(result.findings(status)).message.endswith("in this batch alone")
    assert status == "fail" or result.checks[0].observed > 0.99


def test_pooling_over_medians_is_noted(nights):
    policy = {"decision": {"column": "hired", "above": "median"}}
    assert ["own median" in notes(nights.run(low(night), policy=policy)) for night in range(2)] == [
        False,
        True,
    ]


def test_a_release_gate_may_draw_on_history(nights):
    small = {"a": (5, 10), "b": (5, 10)}
    assert nights.run({"a": (500, 1000), "b": (500, 1000)}, evidence="interval_above").status == "pass"
    assert nights.run(small, evidence="interval_above").status == "pass"
    assert nights.run({"a": (1, 30), "b": (15, 30)}, evidence="interval_above").status == "fail"


def test_labels_match_across_runs_and_absent_groups_stay(nights):
    nights.run({"A ": (10, 20), "b": (10, 20), "c": (10, 20), None: (1, 2)})
    rows = nights.run({"a": (10, 20), "b": (10, 20)}).checks[0].tables[0].groups
    assert [(row["group"], row["total"], row["batch_total"]) for row in rows] == [
        ("a", 40, 20),
        ("b", 40, 20),
        ("c", 20, 0),
        ("(unknown)", 2, 0),
    ]


def test_a_funnel_is_pooled_stage_by_stage(nights):
    policy = {"decision": None, "stages": ["screened", "hired"]}
    for night in range(3):
        result = nights.run(frame_of(low(night)).assign(screened=1), check="funnel", policy=policy)
    assert [table.status for table in result.checks[0].tables] == ["pass", "fail", "fail"]


def windowed(**window):
    return {"checks": [{"disparate_impact": {"window": window}}]}


def pooled_nights(result):
    """Night k has 2**k people in group a, beside the first hundred."""
    extra = line(result, "a")["total"] - 100 * (result.checks[0].tables[0].details["pooled_runs"] + 1)
    return [night for night in range(40) if extra >> night & 1]


def marked(night):
    return {"a": ((100 + 2**night) // 2, 100 + 2**night), "b": (50, 100)}


def test_clearing_night_22_after_night_39_pools_the_nights_before_it(nights):
    for night in range(14, 40):
        nights.night(night, marked(night), windowed(runs=7))
    assert pooled_nights(nights.night(22, marked(22), windowed(runs=7))) == list(range(16, 23))


def test_a_rerun_by_its_id_alone_keeps_its_place(nights):
    for night in (0, 1, 2, 3, 1):
        result = nights.night(None, marked(night), windowed(runs=7), batch_id=f"night {night}")
    assert pooled_nights(result) == [0, 1]


def test_a_backfill_goes_by_the_dates_of_its_batches(nights):
    for night in range(12):
        result = nights.night(night, marked(night), windowed(days=7))
    assert pooled_nights(result) == list(range(5, 12))


def test_a_date_in_a_folders_name_does_not_make_one_batch(nights, tmp_path):
    latest = tmp_path / "model_20260301/latest.csv"
    latest.parent.mkdir()
    for night in range(3):
        frame_of(marked(night)).to_csv(latest, index=False)
        result = nights.night(None, latest, windowed(runs=7))
    assert pooled_nights(result) == [0, 1, 2]


def test_one_large_fair_night_leaves_the_warnings_after_it(nights):
    nights.run({"a": (15_000, 50_000), "b": (15_000, 50_000)})
    assert [nights.run(low(night)).status for night in range(6)] == ["warn"] * 6


def test_a_new_model_version_is_not_pooled_with_the_old(nights):
    nights.night(0, marked(0), windowed(runs=7), model_version="1")
    result = nights.night(1, marked(1), windowed(runs=7), model_version="2")
    assert (pooled_nights(result), "starts afresh" in notes(result)) == ([1], True)


def test_two_unnamed_policies_cannot_pool_each_other(tmp_path):
    frame_of(low(0)).to_csv(tmp_path / "decisions.csv", index=False)
    (tmp_path / "policy.yml").write_text(
        "data: {path: decisions.csv, count: n}\ngroups: g\ndecision: hired\n"
        "checks: [{disparate_impact: {window: {runs: 7}}}]\n"
    )
    for command in ("run", "lint"):
        done = cli(command, "policy.yml", cwd=tmp_path)
        assert (done.returncode, "Give it a `name`" in done.stderr) == (2, True)
    starters = [cli("init", "decisions.csv", "--out", "-", cwd=tmp_path).stdout for _ in range(2)]
    assert len({yaml.safe_load(text)["name"] for text in starters}) == 2


def test_a_trend_from_one_file():
    days = {"2027-01-05": 50, "2027-01-20": 48, "2027-02-03": 20}
    data = pd.concat(frame_of({"a": (x, 100), "b": (50, 100)}).assign(day=day) for day, x in days.items())
    policy = {**POLICY, "checks": [{"disparate_impact": {"by": {"column": "day", "every": "month"}}}]}
    tables = validate(data, policy).checks[0].counted_tables
    assert [(table.segment["day"], table.status) for table in tables] == [
        ("2027-01", "pass"),
        ("2027-02", "fail"),
    ]


def test_a_window_needs_a_history_and_a_length():
    with pytest.raises(PolicyError, match="no folder of stored runs"):
        validate(frame_of(low(0)), POLICY | windowed(runs=3))
    with pytest.raises(PolicyError, match="how far back"):
        load_policy({**POLICY, "checks": [{"disparate_impact": {"window": {}}}]})


def test_the_shipped_example_fails_on_its_third_night(tmp_path):
    nights = sorted((ROOT / "configs/data/nights").glob("*.csv"))
    policy = ROOT / "configs/rolling_window.yml"
    assert [cli("run", policy, "--data", night, cwd=tmp_path).returncode for night in nights] == [0, 0, 1]


def simulate(folder, trials, groups, size, rate, runs, ratio=1.0):
    """The last of `runs` nights. The first group's rate is `ratio` of the others'."""
    generator, nights = np.random.default_rng(21), Nights(folder)
    policy = trials_policy(POLICY, "disparate_impact", trials, window={"runs": runs})
    for _ in range(runs):
        selected = generator.binomial(
            size, rate * np.where(np.arange(groups) == 0, ratio, 1), (trials, groups)
        )
        result = nights.store(validate(trials_frame(selected, size), policy, history=folder))
    return result


@pytest.mark.slow
@pytest.mark.parametrize("scenario", [(2, 100, 0.3, 3), (2, 300, 0.1, 2), (6, 100, 0.3, 2)])
def test_false_alarms_are_rare(tmp_path, scenario):
    assert share_flagged(simulate(tmp_path, 2000, *scenario)) <= 0.05


def test_a_week_catches_what_a_night_misses(tmp_path):
    assert share_flagged(simulate(tmp_path / "night", 200, 2, 100, 0.3, runs=1, ratio=0.6)) < 0.55
    assert share_flagged(simulate(tmp_path / "week", 200, 2, 100, 0.3, runs=7, ratio=0.6)) > 0.95
