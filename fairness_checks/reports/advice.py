"""What to do about a verdict, and how."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairness_checks.causes import Cause
from fairness_checks.result import Code, Result


class Step(NamedTuple):
    """`term` is a phrase of the `action`, and its key in the glossary. Only `detail` holds the user's names."""

    action: str
    how: str = ""
    term: tuple[str, str] | None = None
    detail: str = ""


_POOL = (
    "Run on a longer period’s data, or give a `disparate_impact` or `funnel` check `window: {runs: 7}` to add "
    "earlier runs to this one."
)
_GAP = Step(
    "Find what drives the gap.",
    "Ask what changed in the model, its inputs, the cutoff or who applied. Set `by` on the check to see where "
    "the gap arises, and add a `proxies` check to see which inputs reveal the group.",
)
_UNKNOWN = Step(
    "Check how the groups reach the data, then run again.",
    "Count the people who gave no answer at the source, and after each join and filter.",
)
_UNLIKE = Step(
    "Find why similar people got different scores.",
    "Look for an input to the model that the check’s `features` leave out, or a step in the score.",
)
_STEPS: dict[str, Step] = {
    Code.BELOW_THRESHOLD: _GAP,
    Code.ABOVE_MAX_DIFFERENCE: _GAP,
    Code.GAP: _GAP,
    Code.UNEXPLAINED_GAP: _GAP,
    Code.RUNNING_EVIDENCE: Step(
        "Find what changed when the running evidence began to rise.",
        "The check’s chart shows when. Once the model is corrected, run it with a new `--model-version`, and the "
        "evidence starts afresh.",
        ("running evidence", "running_evidence"),
    ),
    Code.HISTORY_INCOMPLETE: Step(
        "Restore the earlier runs: without them, a lasting gap can go unseen.",
        "Give `--out` a place that outlives the job, such as a bucket. `fairness-checks docs` says what is damaged.",
    ),
    Code.ADVERSE_GAP: Step(
        "Review the gap in unfavourable results.",
        "If the decision is a harm, such as a layoff, write `decision` as that harm and add `adverse: true`. "
        "The threshold then applies to the rates of harm.",
        ("gap in unfavourable results", "adverse_gap"),
    ),
    Code.RATIO_DROPPED: Step(
        "Find what has changed since the baseline.",
        "Compare the model, its inputs and who applied in the two runs. The check’s `within` splits the change "
        "into who applied and how they were decided.",
        ("baseline", "baseline_ratio"),
    ),
    Code.UNDERREPRESENTED: Step(
        "Check how people reach this data.",
        "Look for a source or a filter that misses the group, and confirm the shares under `population`.",
    ),
    Code.PROXY: Step(
        "Review each input that reveals the group.",
        "Record why the model needs it, and test the model without it.",
    ),
    Code.UNLIKE_SCORES_WITHIN: _UNLIKE,
    Code.UNLIKE_SCORES_ACROSS: _UNLIKE,
    Code.NOT_SHOWN_ABOVE: Step(
        "Test on more rows: this gate needs proof that each ratio is above the threshold.",
        _POOL,
        ("threshold", "threshold"),
    ),
    Code.NO_EVIDENCE: Step(
        "Find why there was nothing to compare.",
        "Under Provenance below, check the rows that were set aside, the cutoff and how outcomes were classed.",
    ),
    Code.ABSENT: _UNKNOWN,
    Code.TOO_LARGE: _UNKNOWN,
    Code.SKEWED: Step(
        "Find why people of unknown group were decided differently.",
        "Check whether the group is recorded only for some, such as those who were hired.",
        ("unknown group", "unknown"),
    ),
    Code.BELOW_MIN_COUNT: Step(
        "Pool more batches, until the small groups have enough rows to judge.",
        "Run on a longer period’s data.",
        ("Pool", "pool"),
    ),
    Code.TOO_FEW_ROWS: Step(
        "Pool more batches, or check that no rows were lost.",
        f"{_POOL} If a row stands for several people, name that column as `count`.",
        ("Pool", "pool"),
    ),
    Code.UNEVEN_LOSS: Step(
        "Find why one group lost more rows than the others.",
        "Read some of its withdrawn or excluded records, to see whether they were really rejections.",
    ),
    Code.EXTREME_VALUE: Step(
        "Correct the extreme values, then run again.",
        "Look for a code such as 999999, and leave it out with `where`.",
    ),
    Code.TOO_FEW_GROUPS: Step(
        "Check that no group was lost upstream.",
        "Count each group at the source, and after each join and filter.",
    ),
    Code.INCONCLUSIVE: Step("Pool more batches, to settle what could be chance.", _POOL, ("Pool", "pool")),
    Code.NEARBY_CUTOFF_FAILS: Step(
        "Run this check again before moving the cutoff.", "Its chart marks the cutoffs that would fail."
    ),
    Code.POOLED_DISAGREES: Step(
        "Confirm that comparing like with like is sound here.",
        "Record why each `within` column bears on the decision, and that people were not steered by it.",
        ("like with like", "within"),
    ),
}
_FAVOURABLE_GAP = Step(
    "Review the gap in favourable results.",
    "Most people get the harm here, so a ratio of harms cannot show it. Write `decision` as the favourable "
    "result, and the threshold applies to that.",
)
_WAIVE = Step(
    "If a review accepts the gap for now, record a waiver.",
    "Under `waivers` in the policy, give the `check`, `attribute`, `group`, `min_ratio`, `owner`, `reason` and "
    "`expires`.",
    ("waiver", "waiver"),
)
_MOST_STEPS = 2


def next_steps(result: Result, causes: Sequence[Cause]) -> list[Step]:
    """What to do about the causes of the verdict."""
    if result.status == "pass":
        return [Step("Nothing here holds the batch. Keep this page with its records.")]
    findings = [cause.lead.finding for cause in causes]
    unwaived = [found for found in findings if not found.details.get("waived")]
    steps = list(dict.fromkeys(_STEPS[found.code] for found in unwaived if found.code in _STEPS))[
        :_MOST_STEPS
    ]
    if _STEPS[Code.ADVERSE_GAP] in steps and result.policy.get("decision", {}).get("adverse"):
        steps[steps.index(_STEPS[Code.ADVERSE_GAP])] = _FAVOURABLE_GAP
    start_at = next(_main_stages(causes), None)
    if start_at and _GAP in steps:
        steps[steps.index(_GAP)] = _GAP._replace(detail=f"Start at {start_at}.")
    if unwaived and not steps:
        steps.append(Step("Go through the findings with the owner of the decision."))
    if result.blocked:
        steps.insert(0, Step("Hold the batch, and send this page to its owner."))
    if any(found.status == "fail" and found.ratio is not None for found in findings):
        steps.append(_WAIVE)
    expiries = [waiver.expires for waiver in result.waivers if waiver.state == "applied"]
    if expiries:
        action = f"Resolve what was waived: the first waiver ends on {min(expiries)}."
        steps.append(Step(action, term=("waiver", "waiver")))
    return steps


def _main_stages(causes: Sequence[Cause]) -> Iterator[str]:
    """The part of a funnel that contributes most, for each finding that names one."""
    for cause in causes:
        for check, _, finding in (cause.lead, *cause.repeats):
            stage = finding.details.get("main_stage")
            if stage:
                step = next(table for table in check.tables if table.stage == stage).details.get("step")
                yield f"the step {step}" if step else f"the {stage} stage"
