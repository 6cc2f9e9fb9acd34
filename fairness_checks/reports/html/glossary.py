"""The terms that a page uses, in words for a reader with no training in statistics."""

from __future__ import annotations

from typing import NamedTuple

from fairness_checks.result import CheckResult


class Term(NamedTuple):
    name: str
    meaning: str


# A column's term has the column's key.
TERMS = {
    # The verdict
    "status": Term(
        "Pass, warn, fail",
        "A failure blocks the batch. A warning needs a look, and blocks only a strict run. A note is for the "
        "record, and blocks nothing.",
    ),
    "strict": Term("Strict run", "A run made with `--strict`, in which a warning blocks the batch too."),
    "waiver": Term(
        "Waiver",
        "A recorded decision to accept one group’s gap, with an owner, a reason, a floor and an end date. "
        "While it holds, the failure becomes a warning. It does not show that the gap is lawful.",
    ),
    "fingerprint": Term(
        "Fingerprint, hash",
        "Codes computed from the counts and from the policy as written. Two runs with the same code had the "
        "same counts, or the same policy.",
    ),
    # The rule
    "threshold": Term(
        "Threshold",
        "The line past which the policy flags a figure, dashed on charts. For a ratio it is `min_ratio`, and "
        "0.8 is the four-fifths rule of thumb. A smaller gap can still matter.",
    ),
    "evidence": Term(
        "Evidence",
        "What it takes for a figure past the threshold to fail. By default the gap must be beyond chance, "
        "and must not reverse if one person’s result went to the other group.",
    ),
    "alpha": Term(
        "Alpha",
        "The risk of being misled by chance that the policy accepts. At 5%, and with the default settings, the "
        "check fails at most about 1 in 20 batches in which groups are treated alike. A gap is “beyond chance”, "
        "or “significant”, when its adjusted p is under alpha.",
    ),
    "warn_alpha": Term(
        "Warning level",
        "A figure past the threshold that does not fail is a warning if its adjusted p is under this level "
        "(`warn_alpha`), and otherwise a note. “Could be chance” means unproven, and not that there is no gap.",
    ),
    "reference": Term(
        "Reference",
        "The group that the others are shown against, which is marked in each table. `highest` chooses the "
        "best-treated group of 30 or more. A finding may also compare two other groups.",
    ),
    "segment": Term(
        "Segment",
        "A part of the batch, such as one job, that is judged in a table of its own (`by`). A table that "
        "names no segment judges them together.",
    ),
    "within": Term(
        "Like with like",
        "People are compared only with others in the same stratum, such as the same job or grade (`within`). "
        "The comparisons are then combined into one figure.",
    ),
    "pool": Term(
        "Pool",
        "To add several batches’ counts together and judge them as one, so that small groups have enough "
        "rows. A check’s `window` pools it with earlier runs.",
    ),
    "monitor": Term(
        "Monitor",
        "A job that runs every night would soon be blocked by luck. Under `monitor`, the risk of a false block is "
        "for the whole policy and a whole year. One batch then blocks only on very strong evidence, and a gap that "
        "would otherwise fail is a warning.",
    ),
    "running_evidence": Term(
        "Running evidence",
        "A score for each pair of groups, carried from batch to batch. It rises when one group is well behind the "
        "other, and falls when they are treated alike. At its limit the check blocks, until it has fallen to half "
        "of that or the model’s version changes.",
    ),
    # Rates
    "rate": Term("Rate", "The share of a group with the result being counted, such as being selected."),
    "adverse_rate": Term(
        "Rate of harm", "The share of a group that got the harmful result, such as a layoff or a denial."
    ),
    "ratio": Term(
        "Ratio",
        "A group’s rate divided by the reference’s. Rates of 30% and 40% give 0.75, and 1 means equal rates.",
    ),
    "harm_ratio": Term(
        "Ratio, for a harm",
        "The reference’s rate of harm divided by the group’s, so that a low ratio is still the bad one. A group "
        "harmed at twice the reference’s rate has 0.50, and 1 means equal rates.",
    ),
    "adverse_gap": Term(
        "Gap in unfavourable results",
        "When most people get the favourable result, a ratio can meet the threshold and still hide a wide gap: "
        "89% kept against 97% is 0.92, but 11% let go against 3%. The check warns when a group gets the "
        "unfavourable result at least twice as often, beyond chance.",
    ),
    "interval": Term(
        "95% interval",
        "The range of true values that the counts are consistent with, for this comparison taken alone. Small "
        "groups have wide ones. An arrow means that it runs off the chart.",
    ),
    "p_value": Term(
        "p",
        "How often chance alone would give a gap at least this large, for this comparison taken alone. It is "
        "not the chance that groups are treated alike.",
    ),
    "adjusted_p": Term(
        "Adjusted p",
        "p, raised to allow for the number of comparisons that the check makes. Among many comparisons of "
        "equal groups, some look unequal by luck, so unadjusted tests would often raise false alarms. Whether "
        "a gap is beyond chance is decided by this figure, against alpha.",
    ),
    "unadjusted_p": Term(
        "Adjusted p, with no adjustment",
        "With `adjust: none`, each group is tested against the reference alone, and nothing is allowed for "
        "the number of comparisons. The more groups there are, the likelier it is that one fails by luck.",
    ),
    "standard_deviations": Term(
        "Standard deviations",
        "The gap as a multiple of what chance typically gives. Two or three is a customary benchmark for one "
        "comparison taken alone. It makes no allowance for the other comparisons, and does not decide the "
        "verdict: see adjusted p.",
    ),
    "shortfall": Term(
        "Shortfall",
        "How many more of the group would have needed the favourable result to reach the threshold. It "
        "measures the gap, and is not a target.",
    ),
    "expected": Term(
        "Expected",
        "How many of the group would have had the result that is counted, had it and the reference both had "
        "their joint rate.",
    ),
    "shortfall_to_parity": Term(
        "Shortfall to parity",
        "How far the group’s number of favourable results is below the expected one. It measures the gap, and "
        "is not a target.",
    ),
    "cumulative_ratio": Term(
        "Cumulative",
        "The ratio over this stage and those before it, against the end-to-end reference. Small gaps multiply.",
    ),
    "pooled_ratio": Term(
        "Pooled ratio",
        "The ratio with all strata added together. The ratio that is judged compares like with like.",
    ),
    "compared": Term("Compared", "How many of the group’s rows share a stratum with the reference."),
    # The unknown bucket
    "unknown": Term(
        "Unknown",
        "People with no recorded group, or who declined to give one. They are counted, and are never the "
        "reference.",
    ),
    "worst_case_ratio": Term(
        "Worst case",
        "A group’s ratio if every unknown row with the unfavourable result were its own, and every other one "
        "the reference’s. It is a bound, and not an estimate.",
    ),
    "tipping_point": Term(
        "Tipping point", "The fewest unknown rows that could take a group’s ratio below the threshold."
    ),
    # Errors
    "tp": Term(
        "TP, FN, FP, TN",
        "True positives, false negatives, false positives and true negatives. Positive or negative is what "
        "was decided, and true means that the later outcome (the label) agreed.",
    ),
    "error_rate": Term(
        "tpr, fpr, ppv",
        "The true positive rate (tpr) is the share decided positive among those whose outcome was positive, "
        "and the false positive rate (fpr) among those whose outcome was not. Precision (ppv) is the share of "
        "positive decisions that proved right.",
    ),
    "base_rate": Term(
        "Base rate", "The share of a group whose true outcome was positive, whatever was decided."
    ),
    "treatment_equality": Term("FP/FN", "The number of false positives for each false negative."),
    # Scores and features
    "difference": Term(
        "Difference",
        "How far a group is from the reference. Zero is no gap. Between two rates it is in percentage points: "
        "30% and 35% are 5 points apart.",
    ),
    "standard_deviation": Term(
        "Standard deviation, of a score",
        "How far a typical person is from the mean. A difference in these units gives the size of a gap on "
        "any scale, and does not say whether it is beyond chance.",
    ),
    "band": Term("Band", "A range of scores. The bands hold about equal numbers of people."),
    "association": Term(
        "Cramér’s V", "How well a feature gives away the group, from 0 (not at all) to 1 (completely)."
    ),
    "coefficient": Term(
        "Unexplained",
        "How far a group’s feature is from the reference’s, among people who are alike in the target. The "
        "robust error is the typical error of that estimate.",
    ),
    "bound": Term(
        "Bound",
        "The most that two people’s scores may differ, given how alike they are (`lipschitz`). Each person is "
        "paired with those most like them, and a pair whose scores differ by more breaks the bound.",
    ),
    "population": Term(
        "Ratio to the population",
        "A group’s share of the known rows, divided by the share of the population that the policy states.",
    ),
    # Drift
    "baseline_ratio": Term(
        "Baseline", "The earlier run that this one is compared with, such as that at release."
    ),
    "drop": Term(
        "Drop", "How far a ratio has fallen since the baseline. A ratio above 1 counts as 1, and a rise as 0."
    ),
    "mix_effect": Term(
        "Mix and rates",
        "The two parts of a change in the ratio. Mix is the part due to how each group is spread over the "
        "`within` columns, such as which product people applied for. Rates is the part due to how often they "
        "were selected there.",
    ),
}
_SHARED = {
    **dict.fromkeys(("fn", "fp", "tn"), "tp"),
    **dict.fromkeys(("baseline_share", "change"), "baseline_ratio"),
    "group_association": "association",
    "standard_error": "coefficient",
    "rate_effect": "mix_effect",
    "adverse": "adverse_rate",
    "expected_adverse": "expected",
    "across": "bound",
    "within": "bound",
}
# Columns that mean something of their own in one type of check.
_IN_A_CHECK = {
    ("representation", "ratio"): "population",
    ("equalized_odds", "rate"): "error_rate",
    ("predictive_parity", "rate"): "error_rate",
    ("score_gap", "difference"): "standard_deviation",
    ("input_accountability", "difference"): "standard_deviation",
}


def column_term(check: CheckResult, key: str) -> str | None:
    """The term that explains one of a check's columns, if it needs one."""
    if key == "ratio" and any("harm" in table.details for table in check.tables[:1]):
        return "harm_ratio"
    if key == "adjusted_p" and check.settings.get("adjust") == "none":
        return "unadjusted_p"
    term = _IN_A_CHECK.get((check.type, key)) or _SHARED.get(key, key)
    return term if term in TERMS else None
