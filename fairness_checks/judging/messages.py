"""The words of every finding.

A message is the table's title, what was seen, what the code makes of it, and any circumstances:

>>> from fairness_checks.judging.tally import Head
>>> facts = {"ratio": 0.5, "counts": (2, 8, 4, 8), "overall": False, "min_ratio": 0.8}
>>> seen = Observation(Head("sex"), Code.INCONCLUSIVE, "warn", "F", "M", 0.5, 0.6, facts=facts, topic="rates")
>>> word(seen, "sex").message
"sex: F selected at 0.50 of M's rate (2/8 against 4/8, adjusted p = 0.600): low, but could be chance"
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from fairness_checks.errors import did_you_mean
from fairness_checks.judging.findings import Observation, Topic
from fairness_checks.result import Code, Finding
from fairness_checks.wording import counted, listed, p_clause, ratio_text, times_text

RATE_NAMES = {"tpr": "true positive rate", "fpr": "false positive rate", "ppv": "precision"}

Facts = dict[str, Any]
Clause = Callable[[Observation, Facts], str]


def word(seen: Observation, title: str) -> Finding:
    """`title` is that of the finding's table."""
    facts = seen.facts
    if seen.head.metric and seen.code == Code.UNEVEN_LOSS:
        # Lost rows are lost to every metric.
        title = seen.head._replace(metric=None).title
    text = (
        _TOPICS[seen.topic](seen, facts) + _conclusion(seen, facts) if seen.topic else _statement(seen, facts)
    )
    return Finding(
        code=str(seen.code),
        status=seen.status,
        message=f"{title}: {text}{_circumstances(seen, facts)}",
        group=seen.group,
        versus=seen.versus,
        ratio=seen.ratio,
        adjusted_p=seen.adjusted_p,
        details=seen.details,
    )


def _adjusted(seen: Observation) -> str:
    return f"adjusted {p_clause(seen.adjusted_p or 0)}"


def _percent(share: float) -> str:
    return f"{share * 100:g}%"


# What was measured


def _rates(seen: Observation, facts: Facts) -> str:
    evidence = _counts(seen, facts)
    if seen.adjusted_p is not None:
        evidence += f", {_adjusted(seen)}"
    standing = _harm_standing(seen, facts) if seen.head.harm else _standing(seen, facts)
    if "max_drop" in facts:
        standing += _since_the_baseline(facts)
    return f"{standing} ({'pooled ' if 'strata' in facts else ''}{evidence})"


def _counts(seen: Observation, facts: Facts) -> str:
    x, n, y, m = facts["counts"]
    if seen.head.harm:
        x, y = n - x, m - y
    return f"{x:,}/{n:,} against {y:,}/{m:,}"


def _within(facts: Facts) -> str:
    return f" within {facts['strata']}" if "strata" in facts else ""


def _standing(seen: Observation, facts: Facts) -> str:
    metric = seen.head.metric
    rate = (
        "the overall rate" if facts["overall"] else f"{seen.versus}'s {RATE_NAMES.get(metric or '', 'rate')}"
    )
    rate += _within(facts)
    if "max_difference" in facts:
        return f"{seen.group} is {_points(facts):.1f} points below {rate}"
    if facts["ratio"] is None:
        return f"{seen.group} compared with {rate}"
    verb = "is" if metric else "selected"
    return f"{seen.group} {verb} at {ratio_text(facts['ratio'], facts['min_ratio'])} of {rate}"


def _harm_standing(seen: Observation, facts: Facts) -> str:
    ratio, subject = facts["ratio"], f"{seen.group}: {seen.head.harm}"
    rate = ("the overall rate" if facts["overall"] else f"the rate of {seen.versus}") + _within(facts)
    if ratio is None:
        return f"{subject} compared with {rate}"
    standing = f"at {times_text(ratio)} times {rate}" if ratio else f"while {rate} is zero"
    return f"{subject} {standing}, a ratio of {ratio_text(ratio, facts['min_ratio'])}"


def _points(facts: Facts) -> float:
    """Rounding must not put a failing gap back on the limit."""
    points: float = facts["difference"] * 100
    first_failing: float = (math.floor(round(facts["max_difference"] * 1000, 6)) + 1) / 10
    return max(points, first_failing) if facts["past_limit"] else points


def _since_the_baseline(facts: Facts) -> str:
    before, mix, rates = facts["baseline_ratio"], facts.get("mix_effect"), facts.get("rate_effect")
    text = (
        ", with no ratio in the baseline" if before is None else f", down from {before:.2f} in the baseline"
    )
    if mix is None or rates is None:
        return text
    return f"{text}, by {mix:+.2f} from the mix of {facts['mix_of']} and {rates:+.2f} from the rates in each"


def _means(seen: Observation, facts: Facts) -> str:
    gap = seen.details["difference"]
    distance = "without exception" if gap is None else f"{-gap:.2f} standard deviations"
    return (
        f"{seen.group}'s mean {facts['column']} is {distance} below {seen.versus}'s, by {facts['shortfall']:,.6g} "
        f"({_adjusted(seen)})"
    )


def _outcomes(seen: Observation, facts: Facts) -> str:
    band = f" ({facts['band']})" if facts["band"] else ""
    return (
        f"at the same score{band}, {seen.group} has the favourable outcome "
        f"{-seen.details['difference'] * 100:.1f} points less often than {seen.versus} ({_adjusted(seen)})"
    )


def _features(seen: Observation, facts: Facts) -> str:
    return (
        f"at the same {facts['target']}, {seen.group}'s {facts['column']} is {-seen.details['difference']:.2f} "
        f"standard deviations below {seen.versus}'s ({_adjusted(seen)})"
    )


def _population(seen: Observation, facts: Facts) -> str:
    return (
        f"{seen.group} makes up {facts['share']:.1%} of known rows and {facts['population']:.1%} of the "
        f"population, a ratio of {ratio_text(seen.ratio or 0, facts['min_ratio'])} ({_adjusted(seen)})"
    )


def _neighbours(seen: Observation, facts: Facts) -> str:
    others = "other groups" if facts["across"] else "the same group"
    return (
        f"{seen.details['share']:.1%} of the pairs of {seen.group} with their nearest neighbours in {others} "
        f"break the bound ({_adjusted(seen)})"
    )


def _no_shared_stratum(seen: Observation, facts: Facts) -> str:
    return (
        f"{seen.group} cannot be compared with {seen.versus}, as they share no stratum of {facts['within']} "
        "that holds both outcomes"
    )


def _not_in_baseline(seen: Observation, facts: Facts) -> str:
    return f"{seen.group} is not in the baseline, so its ratio has nothing to be compared with"


def _not_drawn(seen: Observation, facts: Facts) -> str:
    return f"nobody in {seen.group} was drawn. Raise `sample`"


_TOPICS: dict[Topic, Clause] = {
    "rates": _rates,
    "means": _means,
    "outcomes": _outcomes,
    "features": _features,
    "population": _population,
    "neighbours": _neighbours,
    "no_shared_stratum": _no_shared_stratum,
    "not_in_baseline": _not_in_baseline,
    "not_drawn": _not_drawn,
}
_PAST_THE_LIMIT = {"rates": "low", "population": "low", "neighbours": "high"}


def _conclusion(seen: Observation, facts: Facts) -> str:
    """What the code makes of a measurement. A plain failure needs no more words."""
    match seen.code:
        case Code.INCONCLUSIVE:
            text = f": {_PAST_THE_LIMIT.get(seen.topic or '', 'wide')}, but could be chance"
            if "fragile" in facts:
                text += " (the gap is significant, but moving one selection would reverse it)"
            return text
        case Code.ADVERSE_GAP:
            return f": not below {facts['min_ratio']:g}, but {_other_result(seen, facts)}"
        case Code.NOT_SHOWN_ABOVE:
            return f": not shown to be above {facts['min_ratio']:g}"
        case Code.ABOVE_REFERENCE:
            return ": the reference is the group that is behind"
        case Code.ON_THE_LINE:
            return ": exactly on the line"
        case Code.SIGNIFICANT_GAP:
            return f": a significant gap, but not {_limit(facts)}"
        case Code.NEARBY_CUTOFF_FAILS:
            return f" at the nearby cutoff `{facts['cutoff']}`, which would fail"
        case Code.UNEXPLAINED_GAP:
            return f" when pooled, and too few of them can be compared within {facts['within']} to explain it"
        case Code.POOLED_DISAGREES:
            standing = "ahead" if seen.ratio is None else f"at {ratio_text(seen.ratio, facts['min_ratio'])}"
            return (
                f" when pooled, but {standing} within {facts['within']}. Check that {facts['within']} is a "
                "sound basis for the decision, and not a stand-in for the group"
            )
        case Code.EXTREME_VALUE:
            return (
                f" without the {counted(seen.details['rows_left_out'], 'row')} whose {facts['column']} is far "
                "from all the others, and which would hide this. Correct such values, or leave them out with "
                "`where`"
            )
    return ""


def _other_result(seen: Observation, facts: Facts) -> str:
    ratio, others = seen.details["other_ratio"], "the others" if facts["overall"] else seen.versus
    if seen.head.harm:
        return f"they get the favourable result at only {ratio_text(ratio)} of the rate of {others}"
    if not ratio:
        return f"they get the unfavourable result, and none of {others} do"
    return f"they get the unfavourable result at {times_text(ratio)} times the rate of {others}"


def _limit(facts: Facts) -> str:
    if "max_difference" in facts:
        return f"more than {facts['max_difference'] * 100:g} points"
    if "max_drop" in facts:
        return f"a drop of more than {facts['max_drop']:g}"
    return f"below {facts['min_ratio']:g}"


# Findings whose code says it all


def _statement(seen: Observation, facts: Facts) -> str:
    group = seen.group
    match seen.code:
        case Code.NO_EVIDENCE | Code.ALL_SELECTED:
            return f"nothing to compare, as {facts['reason']}"
        case Code.REFERENCE_UNSELECTED:
            return (
                f"nobody in the reference group, {facts['reference']}, was selected, so there are no ratios"
            )
        case Code.TOO_FEW_ROWS:
            return (
                f"too few rows to judge, as no table has two groups of {facts['least']} (if a row stands for "
                "several people, name that column as `count` under `data`)"
            )
        case Code.NOT_COMPARED:
            return f"{group} has no rows, or only one, that can be compared"
        case Code.FEW_LABELS:
            some, rows = facts["unlabelled"], facts["rows"]
            return (
                f"{some / rows:.1%} of {group}'s {facts['side']} decisions ({some:,} of {rows:,}) have no label, "
                f"over the limit of {_percent(facts['limit'])}, so its rate may not stand for the group"
            )
        case Code.TOO_SMALL:
            return f"left out {listed(facts['groups'])}, with under {facts['least']} rows"
        case Code.UNEVEN_LOSS:
            return _uneven_loss(seen, facts)
        case Code.TOO_FEW_GROUPS:
            return f"{counted(facts['groups'], 'known group')}, fewer than {facts['least']}"
        case Code.BELOW_MIN_COUNT | Code.EXEMPT:
            text = f"{group} has {counted(facts['rows'], 'row')}, fewer than {facts['least']:,}"
            if seen.code == Code.EXEMPT:
                text += f", but is exempt at under {_percent(facts['exempt_below'])} of the rows"
            return text
        case Code.UNDECLARED:
            return f"the population gives no share for {listed(facts['groups'])}"
        case Code.ABSENT:
            text = f"none of {counted(facts['rows'], 'row')} is unknown or declined"
            if facts["by_chance"]:
                return f"{text}, which could be chance in a segment this small"
            return f"{text}. An upstream join or filter may have dropped the people who gave no answer"
        case Code.TOO_LARGE:
            some, rows = facts["unknown"], facts["rows"]
            return (
                f"{some / rows:.1%} of rows are unknown ({some:,} of {rows:,}), over the limit of "
                f"{_percent(facts['limit'])}"
            )
        case Code.SKEWED:
            return _skewed(seen, facts)
        case Code.POOLED_DISAGREES:
            pooled = ratio_text(seen.details["pooled_ratio"], facts["min_ratio"])
            return f"pooling hides the gap between {group} and {seen.versus}: their pooled ratio is {pooled}"
        case Code.STRATA_DISAGREE:
            return _strata_disagree(seen, facts)
        case Code.ONE_GROUP_STRATA:
            return f"{_many_rows(seen, facts)} are in a stratum with no other known group"
        case Code.BLANK_STRATA:
            return (
                f"{_many_rows(seen, facts)} are blank in {facts['within']}, so compared only with each other"
            )
        case Code.RUNNING_EVIDENCE:
            return _running_evidence(seen, facts)
        case Code.HISTORY_INCOMPLETE:
            return f"the history is incomplete, as {facts['reason']}"
        case Code.GROUP_MISSING:
            return f"{group} had {counted(facts['rows'], 'row')} in the baseline, and has none now"
        case Code.MIX_CHANGED:
            return f"{group} went from {facts['before']:.1%} to {facts['now']:.1%} of the rows"
        case Code.UNKNOWN_SHARE_CHANGED:
            return (
                f"the unknown share went from {facts['before']:.1%} to {facts['now']:.1%}. Check how the groups "
                "are collected and joined"
            )
        case Code.PROXY:
            revealed = "the group" if seen.details["reveals"] is None else f"who is {seen.details['reveals']}"
            strength = seen.details["association"]
            return f"{group} reveals {revealed}, with a Cramér's V of {strength:.2f} ({_adjusted(seen)})"
    raise ValueError(f"{seen.code} needs a topic")


def _uneven_loss(seen: Observation, facts: Facts) -> str:
    lost = seen.details
    fate = "were removed by `where` for a blank" if facts["filtered"] else "were excluded or withdrew"
    low, high = facts["failing_pair"]
    return (
        f"{lost['share']:.1%} of {seen.group}'s rows {fate} ({lost['lost']:,} of {facts['rows']:,}, against "
        f"{lost['others_share']:.1%} of the others', {_adjusted(seen)}): were they rejections, {low} would fail "
        f"against {high} at a ratio of {ratio_text(seen.ratio or 0)}"
    )


def _running_evidence(seen: Observation, facts: Facts) -> str:
    evidence, limit = seen.details["evidence"], seen.details["limit"]
    versus = "the overall rate" if facts.get("overall") else seen.versus
    figures = f"{evidence:.1f}, against a limit of {limit:.1f}"
    own = (
        f"In this batch, {_rates(seen, facts)}" if "counts" in facts else "This batch does not have them both"
    )
    if "since" not in seen.details:
        return f"evidence is building that {seen.group} is behind {versus}: it stands at {figures}. {own}"
    clears = f"It clears when the evidence falls to {limit / 2:.1f}"
    if facts.get("batches"):
        clears += f", after about {counted(facts['batches'], 'fair batch', 'fair batches')} of this size"
    return (
        f"the running evidence that {seen.group} is behind {versus} has blocked since {seen.details['since']}, and "
        f"stands at {figures}. {own}. {clears}, or with a new model version"
    )


def _skewed(seen: Observation, facts: Facts) -> str:
    verb = "have" if seen.head.metric else "were selected at"
    if seen.head.harm:
        verb = "had the adverse result at"
    return (
        f"unknown rows {verb} a different rate from known ones ({_counts(seen, facts)}, "
        f"{_adjusted(seen)}), and could hide a ratio as low as "
        f"{ratio_text(facts['worst_case'], facts['min_ratio'])} for {facts['worst_group']}"
    )


def _strata_disagree(seen: Observation, facts: Facts) -> str:
    how, test = "varies beyond chance", "scatter of small strata"
    if "range" in facts:
        least, most = (
            ratio_text(end, facts["min_ratio"]) if math.isfinite(end) else "∞" for end in facts["range"]
        )
        how, test = f"runs from {least} to {most}", "Breslow-Day"
    return (
        f"the ratio of {seen.group} to {seen.versus} {how} across {facts['within']} ({test}, {_adjusted(seen)}), "
        "so one figure may hide a gap. Judge the strata one at a time with `by`"
    )


def _many_rows(seen: Observation, facts: Facts) -> str:
    some, rows = facts["some"], facts["rows"]
    return f"{some / rows:.1%} of {seen.group or 'known'} rows ({some:,} of {rows:,})"


# What any finding may have beside it


def _circumstances(seen: Observation, facts: Facts) -> str:
    text = ""
    if "other_labels" in facts and (hint := did_you_mean(seen.group or "", facts["other_labels"])):
        text += f".{hint}"
    if "runs" in facts:
        text += f", over {facts['runs']} runs"
    if "batch_alone" in seen.details:
        text += ", in this batch alone"
    if "monitored" in seen.details:
        text += "; under `monitor`, not enough for one batch to block"
    if "main_stage" in seen.details:
        text += f"; {facts['main_stage']} contributes most"
    if "lone_rows" in facts:
        lone, rows = facts["lone_rows"]
        text += f". Such segments hold {lone:,} of {rows:,} known rows, so most were not compared"
    if "waiver" in facts:
        text += _waiver(facts)
    return text


def _waiver(facts: Facts) -> str:
    waiver, state = facts["waiver"], facts["waiver_state"]
    if state == "applied":
        return f"; waived by {waiver.owner} until {waiver.expires}: {waiver.reason}"
    if state == "expired":
        return f"; its waiver expired on {waiver.expires}"
    return f"; its waiver stops at {waiver.min_ratio:g}"
