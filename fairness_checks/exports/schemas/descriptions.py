"""What an editor shows beside each key of a policy. A field's own `description` comes first."""

from __future__ import annotations

from fairness_checks.policy.base import Section

# By the class that declares the key.
_DESCRIPTIONS = {
    "Policy": {
        "name": "Shown in reports, and ties a policy's stored runs together. Default: the file's name.",
        "checks": "The checks to run: a name alone, or a name with its options.",
        "waivers": "Documented failures that only warn, for a limited time.",
        "notify": "A Slack-compatible webhook, called when a run is blocked.",
        "model": "What the model card says about the system that made the decisions.",
    },
    "Definitions": {
        "data": "Where the rows come from, and which are in scope. A path alone will do.",
        "groups": "The attributes to compare: a name for a column, or for a list of attributes to intersect.",
        "decision": "The favourable decision. A column alone must hold yes/no values.",
        "stages": "A funnel's steps from first to last, or one column with the `order` of its values.",
        "out_of_order": "What to do with rows that pass a stage without the earlier ones.",
        "label": "The favourable true outcome.",
    },
    "Location": {
        "path": "A file, folder, glob or URL, relative to the policy.",
        "table": "A table in the database at `url`.",
        "query": "A query on the database at `url`.",
        "delimiter": "The character between a text file's values, or the word tab.",
        "encoding": "A text file's encoding.",
        "skip": "The number of lines above the header.",
        "sheet": "The sheet of a workbook.",
        "columns": "Column names, for a file with no header.",
    },
    "Attributes": {
        "key": "The column to join on. Unmatched rows are unknown.",
        "max_unmatched": "The largest acceptable share of rows with no match.",
    },
    "Source": {
        "url": "A database URL. ${NAME} reads the environment.",
        "attributes": "Demographics held apart from the decisions.",
        "where": "Conditions that a row must meet to be judged.",
        "count": "The column that says how many people a row stands for.",
        "id": "A person's key. Repeats are an error, unless there is a `latest_by`.",
        "latest_by": "Keep each person's latest row by this column.",
        "decimal": "The decimal mark of numbers held as text.",
        "percent": "Whether 62% in the data means 0.62 (fraction) or 62 (points).",
    },
    "Attribute": {
        "column": "The column that holds the groups.",
        "labels": "Renames and merges values: {3: Black, 5: White}.",
        "unknown": "Values that mean no answer, beyond the usual spellings.",
        "bins": "Ascending edges that divide numbers into groups: [40].",
        "intersection": "The attributes to cross.",
    },
    "Split": {
        "column": "The column that divides the rows.",
        "bins": "Ascending edges that divide its numbers.",
        "every": "The calendar period that divides its dates.",
    },
    "Filter": {
        "column": "The column to test.",
        "one_of": "The values that meet the condition.",
        "none_of": "The values that do not meet it. With `one_of` too, any other value is an error.",
        "at_least": "Met from this number up. May be the word median.",
        "above": "Met above this number. May be the word median.",
        "at_most": "Met up to and including this number. May be the word median.",
        "below": "Met below this number. May be the word median.",
        "range": "The lowest and the highest possible number: [0, 100]. One outside is an error.",
    },
    "Condition": {"missing": "What a row with no value means."},
    "Stage": {
        "name": "The stage's name. Default: its column.",
        "withdrawn": "Values that mean the person left of their own accord.",
    },
    "Ladder": {
        "column": "The column that holds the furthest step that each person reached.",
        "order": "Its values from first step to last. Values at the same step go in one list.",
        "withdrawn": "Values that mean the person left of their own accord.",
        "missing": "What a row with no value means.",
    },
    "Waiver": {
        "check": "The name of the check that fails.",
        "attribute": "The attribute in which it fails.",
        "group": "The group whose ratio is low.",
        "stage": "Only at this stage.",
        "segment": "Only in this segment: {job: Sales}.",
        "owner": "Who answers for the waiver.",
        "reason": "Why the failure is accepted.",
        "expires": "The waiver's last day, as 2027-06-30.",
        "min_ratio": "Below this ratio the check fails after all.",
    },
    "Notify": {"webhook": "The URL to call. ${NAME} reads the environment.", "timeout": "Seconds to wait."},
    "ModelDescription": {
        "name": "The model's name.",
        "version": "The model's version.",
        "owner": "Who answers for the model.",
        "description": "What the model does.",
        "intended_use": "The decisions that it is meant for.",
        "population": "The people that it is meant for.",
        "limits": "What it must not be relied on for.",
    },
    # Options that mean the same in every check that has them.
    "Check": {
        "name": "The check's name in reports and waivers. Default: its type.",
        "groups": "The attributes to check. Default: all.",
        "severity": "With warn, a failure of this check does not block.",
        "by": "Columns that divide the rows, with one table for each segment.",
        "min_ratio": "The lowest acceptable ratio.",
        "alpha": "The chance of a false flag that the whole check may take.",
        "reference": "What ratios are taken against: highest, overall, a group, or a group for each attribute.",
        "evidence": "What it takes for a low ratio to fail.",
        "allow_all_selected": "Pass a batch in which everyone is selected.",
        "within": "Columns that say who is comparable, such as a job or a grade.",
        "window": "Pool this batch with stored runs of the same policy.",
        "features": "The model's input columns.",
        "out_of_order": "What to do with rows that pass a stage without the earlier ones.",
    },
    "MinGroupCount": {
        "min_count": "The fewest rows that a group may have.",
        "min_groups": "The fewest known groups that an attribute may have.",
        "expected": "Groups that must occur. An absent one counts as 0.",
        "exempt_below_share": "Groups under this share of the rows may be small. New York City allows 2%.",
    },
    "Window": {"runs": "How many runs to pool, counting this one.", "days": "How many days of runs to pool."},
    "Drift": {
        "baseline": "The stored result to compare with.",
        "max_drop": "The largest acceptable fall in a group's ratio.",
        "within": "Columns by which to tell a change in who applies from a change in rates.",
    },
    "Representation": {"population": "Each group's share of the population: {Female: 51%, Male: 49%}."},
    "ErrorRateCheck": {
        "max_difference": "The largest acceptable difference in rates, in place of `min_ratio`.",
        "positive": "Which outcome counts as positive.",
        "max_unlabelled": "The largest acceptable share of rows with no true outcome.",
    },
    "EqualizedOdds": {
        "rates": "Which to compare: true positive rates (tpr), false positive rates (fpr) or both."
    },
    "ScoreCheck": {
        "score": "The score's column. Default: the one that the decision cuts.",
        "missing": "What a row with no score means.",
        "range": "The lowest and the highest possible score. Default: that of a condition on its column.",
    },
    "ScoreGap": {"max_difference": "The largest acceptable gap in mean scores, in standard deviations."},
    "Calibration": {
        "bands": "How many bands to divide the score into.",
        "max_difference": "The largest acceptable gap in outcome rates at the same score.",
    },
    "ThresholdSweep": {"nearby": "How far from the decision's cutoff another still counts as near."},
    "Proxies": {
        "categorical": "Features whose numbers are codes, and are not to be binned.",
        "bins": "How many bins to divide a numeric feature into.",
        "max_association": "The largest acceptable association with the groups (Cramér's V).",
    },
    "InputAccountability": {
        "target": "The column that the features may legitimately stand in for.",
        "max_difference": "The largest acceptable unexplained gap, in standard deviations.",
    },
    "IndividualFairness": {
        "features": "The columns that make two people alike: a list, or a unit for each.",
        "lipschitz": "How far two scores may differ for each unit of distance.",
        "max_share": "The largest acceptable share of pairs that break that bound.",
        "neighbors": "How many nearest neighbours each person is compared with.",
        "sample": "The most rows to read.",
        "seed": "Chooses the sample.",
    },
    "UnknownBucket": {
        "required": "Fail if no row is unknown, the mark of a join that dropped people who declined.",
        "max_share": "The largest acceptable share of unknown rows.",
    },
}


def describe(section: type[Section], key: str) -> str | None:
    inherited = (_DESCRIPTIONS.get(base.__name__, {}).get(key) for base in section.__mro__)
    return next(filter(None, inherited), None)
