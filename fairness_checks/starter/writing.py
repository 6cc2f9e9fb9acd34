"""A proposal as commented YAML. What only the user can know is left blank, so that the policy will not run."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping

from fairness_checks.reports.cells import printable
from fairness_checks.secrets import HIDDEN, redact
from fairness_checks.starter.proposal import Profile, Proposal
from fairness_checks.wording import listed

_MOST_LABELS_SHOWN = 12


def starter_policy(proposal: Proposal, location: str, options: Mapping[str, str]) -> tuple[str, list[str]]:
    """The policy, and what the user must settle or confirm in it."""
    decide: list[str] = []
    where = "url" if "table" in options and "://" in location else "path"
    shown = redact(location).replace(f":{HIDDEN}@", ":${PASSWORD}@")
    lines = [
        "# A starter policy. Read every line before you rely on it.",
        "name: My first gate",
        "",
        "data:",
        f"  {where}: {_scalar(shown)}",
        *(f"  {key}: {_scalar(value)}" for key, value in options.items()),
    ]
    if proposal.count:
        lines.append(
            f"  count: {_scalar(proposal.count)}  # CHECK: taken as the number of people in each row"
        )
        decide.append(f"Check that {proposal.count!r} is the number of people in each row.")
    lines += ["", *_groups(proposal, decide), "", *_decision(proposal, decide), "", *_checks(proposal)]
    return "\n".join(map(printable, lines)) + "\n", [printable(step) for step in decide]


def _groups(proposal: Proposal, decide: list[str]) -> Iterator[str]:
    yield "groups:"
    if not proposal.groups:
        yield f"  # TO DO: add a line such as `sex: gender`. The columns are {listed(proposal.headers, 40)}"
        decide.append("No column looks like a group. Name one under `groups`.")
    for attribute, profile in proposal.groups.items():
        yield f"  {attribute}:"
        if profile.labels:
            yield f"    # Found: {_found(profile)}"
        yield f"    column: {_scalar(profile.column)}"
        if not profile.labels:
            yield '    bins: [40]  # "under 40" and "40 and over"'
        unknown, doubtful = profile.shown(profile.unknown), profile.shown(profile.doubtful)
        if unknown:
            yield f"    # Already counted as unknown: {listed(label or '(blank)' for label in unknown)}"
        if doubtful:
            yield (
                f"    # unknown: [{', '.join(map(_scalar, doubtful))}]  # TO DO: uncomment if these mean no answer, "
                "or keep them as groups with `labels`"
            )
            decide.append(f"Say whether {listed(doubtful)} in {profile.column!r} means no answer.")
    if {"sex", "race"} <= proposal.groups.keys():
        yield "  sex_by_race: [sex, race]"


def _decision(proposal: Proposal, decide: list[str]) -> Iterator[str]:
    yield "# The favourable result."
    if len(proposal.outcomes) > 1:
        yield f"# Other columns that could be it: {listed(other.column for other in proposal.outcomes[1:])}"
    yield "decision:"
    if not proposal.outcomes:
        yield f"  column:  # TO DO: one of {listed(proposal.headers, 40)}"
        decide.append("No column looks like the decision. Name it under `decision`.")
        return
    outcome = proposal.outcomes[0]
    if outcome.labels:
        yield f"  # Found: {_found(outcome)}"
    if outcome.yes_is_favourable:
        yield f"  column: {_scalar(outcome.column)}  # CHECK: from its name, yes (1, true) is taken as favourable"
        decide.append(f"Check that yes (1, true) in {outcome.column!r} is the favourable result.")
    elif outcome.labels:
        yield f"  column: {_scalar(outcome.column)}"
        yield "  one_of:  # TO DO: list the favourable values"
        decide.append(f"Say which values of {outcome.column!r} are favourable, in `one_of`.")
    else:
        yield f"  column: {_scalar(outcome.column)}"
        yield "  at_least:  # TO DO: the cutoff. Use at_most if a low score is the favourable one"
        decide.append(f"Give the cutoff for {outcome.column!r}, and check which end is favourable.")
    if "" in outcome.labels:
        yield "  # missing: unfavorable  # or exclude. Blank decisions are an error until you choose"
        decide.append(f"Say what a blank in {outcome.column!r} means, with `missing`.")


def _checks(proposal: Proposal) -> Iterator[str]:
    yield "checks:"
    yield "  # Blocks when a group's selection rate is under four-fifths of another's, beyond chance."
    yield "  - disparate_impact: {min_ratio: 0.8, alpha: 0.05}"
    yield "  # Flags groups too small to judge. Remove `severity` to block on them."
    yield "  - min_group_count: {min_count: 30, severity: warn}"
    yield "  # Blocks when people who gave no answer have vanished, are too many, or were treated differently."
    with_unknowns = [attribute for attribute, profile in proposal.groups.items() if profile.unknown]
    if with_unknowns:
        yield f"  - unknown_bucket: {{groups: [{', '.join(with_unknowns)}]}}"
    else:
        yield "  # This data has none. If answering is optional, find where they were dropped, and remove `required`."
        yield "  - unknown_bucket: {required: false}"


def _found(profile: Profile) -> str:
    shown = profile.shown(profile.labels)[:_MOST_LABELS_SHOWN]
    labels = [f"{label or '(blank)'} ({profile.labels[label]:,})" for label in shown]
    if len(profile.labels) > len(shown):
        labels.append("...")
    return ", ".join(labels)


def _scalar(text: str) -> str:
    bare = re.fullmatch(r"[\w./]+([ -][\w./]+)*", text) and text.lower() != "null"
    return text if bare else json.dumps(text, ensure_ascii=False)
