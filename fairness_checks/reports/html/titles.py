"""Each check's title, its question and its settings, in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from fairness_checks.result import CheckResult
from fairness_checks.wording import counted


class Title(NamedTuple):
    """`chart` says how to read the check's lines, where their names do not."""

    text: str
    question: str
    chart: str = ""


class Setting(NamedTuple):
    """An option as a name and its value. `term` is the glossary's entry for it."""

    name: str
    value: str
    term: str | None = None


TITLES = {
    "calibration": Title(
        "Meaning of the score",
        "Does the same score mean the same chance of the outcome in every group?",
        "Each point is one group in one band of scores. Lines that stay together mean that a score means the "
        "same in each group.",
    ),
    "disparate_impact": Title("Decision rates", "Does any group get a worse result more often than another?"),
    "drift": Title("Change since the baseline", "Has any group fallen further behind since an earlier run?"),
    "equalized_odds": Title(
        "Error rates", "Among people with the same true outcome, is each group decided alike?"
    ),
    "funnel": Title(
        "Stage by stage", "Does any group fall behind at one stage, or from the first to the last?"
    ),
    "individual_fairness": Title("Similar people", "Do similar people get similar scores?"),
    "input_accountability": Title(
        "Unexplained inputs", "Does an input differ between groups by more than what it measures can explain?"
    ),
    "min_group_count": Title("Group sizes", "Does every group have enough rows to be judged?"),
    "predictive_parity": Title("Precision", "Is a positive decision right equally often in every group?"),
    "proxies": Title("Inputs that reveal the group", "Could the model tell a person’s group from an input?"),
    "representation": Title("Who is in the data", "Is any group scarcer here than in the population?"),
    "score_gap": Title("Average scores", "Is the average lower for one group than for another?"),
    "threshold_sweep": Title(
        "Other cutoffs",
        "Does the cutoff pass, and would those near it?",
        "At each cutoff, the worst ratio is the lowest of any group, and 1 is equal rates. The selection rate "
        "is the share of everyone who gets the favourable result, and 0.4 is 40%. A low ratio with no mark "
        "below it does not fail, as the evidence is too weak.",
    ),
    "unknown_bucket": Title("People of unknown group", "Could the rows with no known group be hiding a gap?"),
}
_EVIDENCE = {
    "significant": "the gap must be beyond chance",
    "none": "the figure alone, with no test of chance",
    "interval_below": "the ratio must be shown to be below the threshold",
    "interval_above": "every ratio must be shown to be above the threshold",
}
_REFERENCES = {"highest": "the group with the highest rate", "overall": "the overall rate"}
_IN_DEVIATIONS = ("score_gap", "input_accountability")
# The options that decide most come first.
_FIRST = (
    "min_ratio",
    "max_difference",
    "max_drop",
    "max_association",
    "min_count",
    "evidence",
    "alpha",
    "warn_alpha",
    "adjust",
)


def title(check_type: str, name: str) -> str:
    """The name that the policy gave a check, or else a plain one for its type.

    >>> title("min_group_count", "min_group_count"), title("min_group_count", "Audit sizes")
    ('Group sizes', 'Audit sizes')
    """
    return TITLES[name].text if name == check_type and name in TITLES else name


def question(check: CheckResult) -> str:
    return TITLES[check.type].question if check.type in TITLES else ""


def chart_note(check: CheckResult) -> str:
    return TITLES[check.type].chart if check.type in TITLES else ""


def settings(check: CheckResult) -> Iterator[Setting]:
    """The options that a reader needs to follow the verdict. The policy at the foot of the page has them all."""
    for option in dict.fromkeys([*_FIRST, *check.settings]):
        value = check.settings.get(option)
        if value in (None, [], {}):
            continue
        setting = _limit(check, option, value) or _test(check, option, value) or _scope(check, option, value)
        if setting:
            yield setting


def monitor(check: CheckResult, policy: dict[str, Any]) -> Iterator[Setting]:
    """The policy's `monitor`, beside each check whose alpha it tightens."""
    stated, settings = policy.get("monitor"), check.settings
    is_tested = "alpha" in settings and settings.get("evidence") not in ("none", "interval_above")
    if stated and is_tested and settings["severity"] == "fail":
        risk = f"a {_percent(stated['alpha'])} risk of a false block in {counted(stated['runs_per_year'], 'run')}"
        yield Setting("Monitor", risk, "monitor")


def _limit(check: CheckResult, option: str, value: Any) -> Setting | None:
    match option:
        case "min_ratio":
            return Setting("Threshold", f"a ratio of {value:g}", "threshold")
        case "max_difference" if check.type in _IN_DEVIATIONS:
            return Setting("Threshold", f"a gap of {value:g} standard deviations", "threshold")
        case "max_difference":
            return Setting("Threshold", f"a gap of {value * 100:g} percentage points", "threshold")
        case "max_drop":
            return Setting("Threshold", f"a drop of {value:g} in the ratio", "threshold")
        case "max_association":
            return Setting("Threshold", f"an association of {value:g}", "threshold")
        case "min_count":
            return Setting("Threshold", f"{counted(value, 'row')} in each group", "threshold")
        case "max_share" if check.type == "unknown_bucket":
            return Setting("Unknown", f"at most {_percent(value)} of rows", "unknown")
        case "max_share":
            return Setting("Threshold", f"{_percent(value)} of pairs may break the bound", "threshold")
        case "lipschitz":
            return Setting("Bound", f"{value:g} of score for each unit of distance", "bound")
        case "min_groups":
            return Setting("Groups", f"at least {value}")
        case "exempt_below_share":
            return Setting("Exempt", f"groups under {_percent(value)} of rows")
    return None


def _test(check: CheckResult, option: str, value: Any) -> Setting | None:
    if check.settings.get("evidence") == "none" and option in ("alpha", "warn_alpha", "adjust"):
        return None
    match option, value:
        case "evidence", _:
            return Setting("Evidence", _EVIDENCE.get(value, value), "evidence")
        case "alpha", _ if check.settings.get("evidence") == "interval_above":
            return Setting("Alpha", f"a {_percent(value)} risk of passing a ratio that is truly low", "alpha")
        case "alpha", _:
            each = " for each group" if check.settings.get("adjust") == "none" else ""
            return Setting("Alpha", f"a {_percent(value)} risk of a false alarm{each}", "alpha")
        case "warn_alpha", _:
            return Setting("Warning level", f"an adjusted p under {value:g}", "warn_alpha")
        case "adjust", "none":
            return Setting("Not adjusted", "each group is tested against the reference alone", "unadjusted_p")
        case "severity", "warn":
            return Setting("Severity", "this check can only warn", "status")
        case "allow_all_selected", True:
            return Setting("Allowed", "a batch in which everyone gets the favourable result")
        case "required", False:
            return Setting("Allowed", "a batch with no unknown rows")
    return None


def _scope(check: CheckResult, option: str, value: Any) -> Setting | None:
    match option:
        case "reference":
            return Setting("Reference", _reference(check, value), "reference")
        case "by":
            return Setting("Segments", f"each {_columns(value)}", "segment")
        case "within" if check.type == "drift":
            return Setting("Mix", f"how each group is spread over {_columns(value)}", "mix_effect")
        case "within":
            return Setting("Like with like", f"within each {_columns(value)}", "within")
        case "window":
            spans = [counted(value[f"{unit}s"], unit) for unit in ("run", "day") if value.get(f"{unit}s")]
            return Setting("Pooled", f"over at most {' and '.join(spans)}", "pool")
        case "baseline":
            return Setting("Baseline", value, "baseline_ratio")
        case "positive":
            return Setting("Positive", f"the {value.replace('favor', 'favour')} result", "tp")
        case "bands":
            return Setting("Bands", f"up to {value}", "band")
        case "nearby":
            return Setting("Nearby cutoffs", f"select up to {_percent(value)} more or fewer people")
        case "score":
            return Setting("Score column", value)
        case "target":
            return Setting("Target", f"the inputs are meant to measure {value}")
    return None


def _reference(check: CheckResult, reference: str | dict[str, str]) -> str:
    if isinstance(reference, dict):
        return ", ".join(f"{_reference(check, each)} for {name}" for name, each in reference.items())
    if reference == "highest" and check.tables and "harm" in check.tables[0].details:
        return "the group that is harmed least"
    return _REFERENCES.get(reference, reference)


def _columns(splits: list[dict[str, Any]]) -> str:
    return " and ".join(split["column"] for split in splits)


def _percent(share: float) -> str:
    return f"{share * 100:g}%"
