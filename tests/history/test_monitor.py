import json
import math
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import years
from fairness_checks import PolicyError, load_policy, validate, write_run
from fairness_checks.history import past
from fairness_checks.reports.page import render_page
from fairness_checks.stats.evidence import gain
from tests.history.nights import POLICY, Nights, day
from tests.reports.pages import text_of
from tests.support import ROOT, cli, codes, frame_of

CASES = json.loads((ROOT / "tests/reference/monitor.json").read_text())["cases"]
MONITOR = {"monitor": {"rows": "new"}, "checks": ["disparate_impact"]}
FAIR, LOW, SEVERE = ({"A": (x, 300), "B": (300, 1000)} for x in (90, 60, 30))
# What a night of LOW adds, from the reference file.
STEP = 2.343889


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path, **MONITOR)


def sums(result, pair=("A", "B"), table=0):
    found = {(low, high): both for low, high, *both in result.checks[0].evidence.tables[table].pairs}
    return found.get(pair, [0, 0])


def checked(**options):
    return {"checks": [{"disparate_impact": options}]}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
@pytest.mark.parametrize("dated", [True, False])
def test_reference_nights(nights, case, dated):
    for at, night in enumerate(case["nights"]):
        result = nights.night(at if dated else None, night["groups"], batch_id=None if dated else str(at))
        assert (result.status, sums(result)) == (night["status"], pytest.approx(night["W"], abs=1e-5))
        assert result.checks[0].evidence.trail[-1][2] == pytest.approx(case["h"])


@pytest.mark.parametrize(("rate", "ratio"), [(0.05, 0.9), (0.5, 0.9), (0.95, 0.9), (0.3, 1), (0.6, 1.5)])
@pytest.mark.parametrize("target", [0.7, 0.4])
def test_a_gain_is_an_e_value(rate, ratio, target):
    x, y = np.meshgrid(np.arange(41), np.arange(71))
    chances = stats.binom.pmf(x, 40, rate * ratio) * stats.binom.pmf(y, 70, rate)
    assert (chances * np.exp(gain(x, 40, y, 70, 0.9, target))).sum() <= 1


def test_a_block_says_who_since_when_and_how_it_clears(nights):
    results = [nights.night(at, LOW) for at in range(7)]
    [block] = results[-1].findings("fail")
    assert block.message == (
        "g: the running evidence that A is behind B has blocked since 2026-01-05, and stands at 13.3, against a "
        "limit of 11.0. In this batch, A selected at 0.67 of B's rate (60/300 against 300/1,000). It clears when "
        "the evidence falls to 5.5, after about 2 fair batches of this size, or with a new model version"
    )
    assert [reason.findings for reason in results[-1].reasons] == [2]
    assert "not enough for one batch to block" in results[0].explain()
    assert [nights.night(at, FAIR).status for at in (7, 8)] == ["fail", "pass"]
    page = text_of(render_page(results[-1]))
    assert "Running evidence of a lasting gap, as a share of its limit" in page
    assert "from 2026-01-01 to 2026-01-07" in page


def test_a_new_model_version_starts_afresh_and_the_old_one_resumes(nights):
    for at in range(5):
        nights.night(at, LOW, model_version="1")
    fresh = nights.night(5, FAIR, policy={"model": {"version": "2"}})
    assert (fresh.status, fresh.model_version) == ("pass", "2")
    assert "Model version '2' is new, so it starts afresh, without 5 earlier runs." in fresh.checks[0].notes
    assert nights.night(6, LOW, model_version="1").blocked


def test_a_rerun_does_not_count_twice_and_a_correction_reaches_later_nights(nights):
    for at in (0, 1, 1, 2, 3, 3):
        result = nights.night(at, LOW)
    assert sums(result)[0] == pytest.approx(4 * STEP)
    assert sums(nights.night(1, FAIR)) == [0, 0]
    assert sums(nights.night(4, LOW))[0] == pytest.approx(3 * STEP)


def test_a_backfill_in_any_order_ends_the_same(nights):
    for at in (3, 0, 2, 1):
        nights.night(at, LOW)
    assert sums(nights.night(4, LOW))[0] == pytest.approx(5 * STEP)


def test_the_same_batch_again_with_no_name_counts_once(nights):
    assert [sums(nights.night(None, LOW))[0] for _ in range(3)] == pytest.approx([STEP] * 3)


def test_a_run_opens_one_earlier_result_however_long_the_history(tmp_path, monkeypatch):
    for at in range(12):
        write_run(validate(frame_of(LOW), POLICY | MONITOR, history=tmp_path, as_of=day(at)), tmp_path)
    opened, load = [], past.load_result
    monkeypatch.setattr(past, "load_result", lambda folder: opened.append(folder) or load(folder))
    assert validate(frame_of(LOW), POLICY | MONITOR, history=tmp_path, as_of=day(12)).blocked
    assert len(opened) == 1


def test_runs_from_before_the_monitor_count(nights):
    for at in range(4):
        nights.night(at, LOW, policy={"monitor": {"rows": "repeated"}})
    assert codes(nights.night(4, LOW), "fail") == ["running_evidence"]


def test_another_policy_in_the_folder_is_not_read(nights):
    for at in range(5):
        nights.night(at, LOW, policy={"name": "Other"})
    assert nights.night(5, FAIR).status == "pass"


def test_repeated_rows_build_no_evidence(nights):
    policy = {"monitor": {"rows": "repeated"}}
    assert {nights.night(at, LOW, policy).status for at in range(8)} == {"warn"}
    assert codes(nights.night(8, SEVERE, policy), "fail") == ["below_threshold"]


@pytest.mark.parametrize(("rows", "others", "parts"), [("repeated", 0, 1), ("new", 0, 2), ("new", 2, 6)])
def test_one_batch_blocks_at_its_part_of_the_year(rows, others, parts):
    untested = ["min_group_count", {"disparate_impact": {"severity": "warn"}}]
    untested.append({"disparate_impact": {"evidence": "none", "min_ratio": 0.1}})
    checks = ["disparate_impact", *[{"unknown_bucket": {"required": False}}] * others, *untested]
    for x in range(48, 58):
        result = validate(
            frame_of({"A": (x, 300), "B": (300, 1000)}),
            POLICY | {"monitor": {"rows": rows}, "checks": checks},
        )
        p = 2 * stats.fisher_exact([[x, 300 - x], [300, 700]], "less").pvalue
        assert ("below_threshold" in codes(result, "fail")) == (p < 0.05 / parts / 365), x


@pytest.mark.parametrize(
    ("counts", "check", "status"),
    [
        ({"A": (0, 300), "B": (0, 300)}, "disparate_impact", "fail"),
        (FAIR, "unknown_bucket", "fail"),
        (FAIR | {None: (15, 100)}, "unknown_bucket", "warn"),
        (FAIR | {None: (0, 100)}, "unknown_bucket", "fail"),
        (LOW, {"disparate_impact": {"evidence": "none"}}, "fail"),
        ({"A": (30, 100), "B": (30, 100)}, {"disparate_impact": {"evidence": "interval_above"}}, "fail"),
        (LOW, {"disparate_impact": {"adjust": "none"}}, "warn"),
    ],
)
def test_only_what_rests_on_a_test_is_softened(nights, counts, check, status):
    assert nights.night(0, counts, {"checks": [check]}).status == status


def test_the_limit_grows_with_tables_and_groups_seen(nights):
    nights.night(0, FAIR | {"C": (3, 10)})
    [*_, (_, _, limit)] = nights.night(1, LOW).checks[0].evidence.trail
    assert limit == pytest.approx(math.log(2 * 365 * 3 * 2 / 0.025))


@pytest.mark.parametrize("option", ["within", "by"])
def test_evidence_is_summed_over_strata_also_when_it_is_worked_out_again(nights, option):
    policy = checked(**{option: "dept"})
    for at in (1, 0):
        nights.night(at, [LOW, {"A": (6, 30), "B": (3, 10)}], policy)
    result = nights.night(2, [LOW, None], policy)
    small = 6 * math.log(0.7 / 0.9) + 9 * math.log((0.9 * 30 + 10) / (0.7 * 30 + 10))
    [whole] = [at for at, table in enumerate(result.checks[0].evidence.tables) if not table.segment]
    assert sums(result, table=whole)[0] == pytest.approx(3 * STEP + 2 * small, abs=1e-5)


def test_a_segment_keeps_its_evidence_while_it_is_away(nights):
    policy, other = checked(by="dept"), {"A": (900, 3000), "B": (3000, 10_000)}
    for at in range(6):
        assert nights.night(at, [LOW, other], policy).blocked == (at == 5)
    assert nights.night(6, [None, other], policy).status == "pass"
    assert [found.details["since"] for found in nights.night(7, [LOW, other], policy).findings("fail")] == [
        "2026-01-06"
    ]


def test_a_funnel_and_a_harm_build_the_same_evidence(tmp_path):
    funnel = Nights(tmp_path / "a", **MONITOR | {"decision": None, "stages": ["hired"], "checks": ["funnel"]})
    harm = Nights(tmp_path / "b", **MONITOR | {"decision": {"column": "hired", "adverse": True}})
    for at in (1, 0, 2):
        results = funnel.night(at, LOW), harm.night(at, LOW)
    assert sums(results[0])[0] == sums(results[1], ("B", "A"))[0] == pytest.approx(3 * STEP)


@pytest.mark.parametrize(("reference", "blocked"), [("B", True), ("A", False), ("overall", True)])
def test_only_pairs_that_could_fail_build_evidence(nights, reference, blocked):
    assert [nights.night(at, LOW, checked(reference=reference)) for at in range(9)][-1].blocked == blocked


def test_the_alarm_clears_with_the_pairs_that_echo_it(nights):
    policy = {"groups": {"g": "g", "dept": "dept", "both": ["g", "dept"]}}
    small = {"A": (6, 30), "B": (30, 100)}
    for at in range(30):
        result = nights.night(at, [LOW, small], policy)
    assert [(reason.status, reason.message[:2]) for reason in result.reasons] == [("fail", "g:")]
    statuses = [nights.night(at, [FAIR, small | {"A": (9, 30)}], policy).status for at in range(30, 34)]
    assert statuses == ["fail", "pass", "pass", "pass"]


def test_a_waiver_covers_running_evidence_down_to_its_floor(nights):
    waiver = {
        "check": "disparate_impact",
        "attribute": "g",
        "group": "A",
        "owner": "Risk",
        "reason": "Reviewed",
    }
    policy = {"waivers": [waiver | {"expires": "2999-01-01", "min_ratio": 0.6}]}
    assert [nights.night(at, LOW, policy).status for at in range(6)] == ["warn"] * 6
    assert nights.night(6, {"A": (53, 300), "B": (300, 1000)}, policy).blocked


def test_missing_or_damaged_history_warns(nights, tmp_path):
    assert codes(validate(frame_of(FAIR), POLICY | MONITOR), "warn") == ["history_incomplete"]
    assert "has run before" in nights.night(0, FAIR, continued=True).explain()
    assert [nights.night(at, FAIR, continued=True).status for at in (1, 2)] == ["pass", "pass"]
    shutil.rmtree(tmp_path / "runs/run-002")
    assert "1 earlier run has gone: 'run-002'" in nights.night(3, FAIR).explain()
    assert nights.night(4, FAIR).status == "pass"
    (tmp_path / "runs/run-005/result.json").write_text("{")
    assert "1 stored run is damaged: 'run-005'" in nights.night(5, FAIR).explain()


def test_a_set_up_in_which_nothing_adds_up_warns(tmp_path):
    retrained, stuck = Nights(tmp_path / "a", **MONITOR), Nights(tmp_path / "b", **MONITOR)
    results = [retrained.night(at, FAIR, model_version=f"build {at}") for at in range(5)]
    assert [result.status for result in results] == ["pass", "pass", "pass", "warn", "warn"]
    assert "new in each of the last 4 batches" in results[-1].explain()
    for at in range(4):
        frame = frame_of({"A": (90 + at, 300), "B": (300, 1000)})
        result = stuck.store(validate(frame, stuck.policy, history=stuck.folder, batch_id="tonight"), 3 - at)
        assert ("all named this one batch" in result.explain()) == (at == 3)


def test_deleting_runs_loses_no_evidence_in_silence(tmp_path):
    def night(at):
        result = validate(frame_of(LOW), POLICY | MONITOR, history=tmp_path, as_of=day(at))
        return result, write_run(result, tmp_path).parent

    folders = [night(at)[1] for at in range(34)]
    for folder in folders[:3]:
        shutil.rmtree(folder)
    result, latest = night(34)
    assert (result.blocked, "history_incomplete" in codes(result, "warn")) == (True, False)
    shutil.rmtree(latest)
    assert "history_incomplete" in codes(night(35)[0], "warn")


@pytest.mark.parametrize(
    ("monitor", "problem"),
    [
        (None, "rows: new"),
        (True, "rows: new"),
        ({"alpha": 0.1}, "rows: repeated"),
        ({"rows": "new", "tolerated": 0.8}, "above the `min_ratio`"),
    ],
)
def test_a_monitor_must_be_clear(monitor, problem):
    with pytest.raises(PolicyError, match=problem):
        load_policy(POLICY | MONITOR | {"monitor": monitor})


def test_the_command_line_dates_batches_and_versions(tmp_path):
    def run(*options):
        return cli("run", ROOT / "configs/monitor.yml", *options, cwd=tmp_path)

    assert [run("--as-of", day(at)).returncode for at in range(5)] == [0, 0, 0, 0, 1]
    assert "starts afresh" in run("--as-of", day(5), "--model-version", "2").stdout
    for options, problem in ((("--as-of", "31/1/2026"), "2027-01-31"), (("--model-version", ""), "is empty")):
        done = run(*options)
        assert (done.returncode, problem in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "given", [day(0), "2026-01-01", "2026-01-01T01:00+01:00", pd.Timestamp("2026-01-01")]
)
def test_a_date_may_be_given_in_several_ways(given):
    assert validate(frame_of(FAIR), POLICY | MONITOR, as_of=given).as_of == "2026-01-01T00:00:00+00:00"


@pytest.mark.slow
def test_the_gate_is_quiet_on_fair_nights_and_quick_on_biased_ones():
    """A small part of `benchmarks.years`."""
    statuses = years.fair_year(0)
    assert "fail" not in statuses
    assert statuses.count("warn") <= 0.15 * 365
    assert np.median([years.nights_to_block(seed, 0.6, 3) for seed in range(30)]) <= 4
    assert [years.nights_to_block(seed, 0.4, 3) for seed in range(40)].count(1) >= 36
