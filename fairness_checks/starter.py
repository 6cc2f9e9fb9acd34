"""A first policy, proposed from the data and written as commented YAML.

What only the user can know is left blank, so that the policy will not run until it is filled in.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from pydantic import ValidationError

from fairness_checks.counting.keys import Need, Raw
from fairness_checks.counting.scanner import Scanner
from fairness_checks.counting.values import personal
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key, spelling
from fairness_checks.no_answers import is_doubtful, is_unknown
from fairness_checks.policy.problems import policy_error
from fairness_checks.policy.source import Source
from fairness_checks.reading.columns import shown_headers
from fairness_checks.reading.reader import Reader
from fairness_checks.reports.cells import printable
from fairness_checks.secrets import HIDDEN, redact
from fairness_checks.sources.opening import Opener
from fairness_checks.wording import listed

_MOST_LABELS, _MOST_OUTCOMES = 30, 6
_ATTRIBUTES = {
    "sex": {"sex", "gender"},
    "race": {"race"},
    "ethnicity": {"ethnicity", "ethnic", "hispanic"},
    "age": {"age"},
    "disability": {"disability", "disabled"},
    "veteran": {"veteran"},
    "religion": {"religion"},
    "nationality": {"nationality"},
    "marital_status": {"marital"},
}
_FAVOURABLE = {
    "hired",
    "selected",
    "approved",
    "accepted",
    "admitted",
    "offered",
    "passed",
    "promoted",
    "shortlisted",
}
_OUTCOME = {
    "decision",
    "outcome",
    "result",
    "admit",
    "hire",
    "offer",
    "action",
    "rejected",
    "denied",
    "status",
}
_SCORE = {"score", "probability", "prediction", "rating"}
_COUNT = {"count", "freq", "frequency", "n"}


_MOST_LABELS_SHOWN = 12


@dataclass(frozen=True)
class Profile:
    """A column and its rows by label. A numeric column with many values has no labels."""

    column: str
    labels: Mapping[str, int]

    @property
    def unknown(self) -> list[str]:
        """Labels that a run counts as no answer."""
        keys = set(map(label_key, self.labels))
        return [label for label in self.labels if is_unknown(label_key(label), keys)]

    @property
    def doubtful(self) -> list[str]:
        """Labels that stop a run until the policy says whether they are groups."""
        keys, unknown = set(map(label_key, self.labels)), self.unknown
        return [
            label for label in self.labels if label not in unknown and is_doubtful(label_key(label), keys)
        ]

    def shown(self, labels: Iterable[str]) -> list[str]:
        """Those of the labels that could not be a person's."""
        hidden = personal(self.labels)
        return [label for label in labels if label not in hidden]

    @property
    def is_yes_no(self) -> bool:
        """Whether every label spells yes, no or nothing."""
        keys = set(map(label_key, self.labels)) - NO_OUTCOME_SPELLINGS
        return bool(keys) and keys <= TRUTH.keys()

    @property
    def yes_is_favourable(self) -> bool:
        """Only when the name says nothing else: `not_hired` and `selected_for_audit` do."""
        return self.is_yes_no and _words(self.column) - {"is", "was"} <= _FAVOURABLE


@dataclass(frozen=True)
class Proposal:
    """The columns that a starter policy names. `outcomes` are likeliest first."""

    groups: Mapping[str, Profile]
    outcomes: Sequence[Profile]
    count: str | None
    headers: Sequence[str]


def propose(data: str, options: Mapping[str, str]) -> Proposal:
    """Guess each column's part from its name and its first values. `options` say how to read the data."""
    try:
        source = Source.model_validate(options)
    except ValidationError as error:
        raise policy_error(error) from None
    opener = Opener(source, Path(), ())
    with opener.cleanup:
        reader = opener.open(data)
        headers = [header for header in dict.fromkeys(reader.engine.headers) if _words(header)]
        first = dict(zip(headers, reader.peek(*headers), strict=True))
        if not any(first.values()):
            raise DataError(
                f"There are no rows in {reader.engine.source}, so there is nothing to propose from."
            )
        few = [name for name in headers if 0 < len(set(map(label_key, first[name]))) <= _MOST_LABELS]
        numeric = [name for name in headers if _mostly_numbers(first[name])]
        yes_no = [
            name for name in headers if first[name] and set(map(label_key, first[name])) <= TRUTH.keys()
        ]
        groups = _group_columns(few, numeric)
        outcomes = _outcome_columns(few, numeric, yes_no, taken=groups.values())
        binned = groups["age"] if groups.get("age") in numeric else None
        labelled = [name for name in (*groups.values(), *outcomes) if name in few and name != binned]
        profiles = _profile(reader, labelled)
    return Proposal(
        groups={attribute: profiles.get(name, Profile(name, {})) for attribute, name in groups.items()},
        outcomes=[profiles.get(name, Profile(name, {})) for name in outcomes],
        count=next((name for name in numeric if _words(name) <= _COUNT), None),
        headers=shown_headers(headers),
    )


def _group_columns(few: Sequence[str], numeric: Sequence[str]) -> dict[str, str]:
    """The first column that is named like each attribute. `few` are the columns with few labels."""
    groups: dict[str, str] = {}
    for attribute, words in _ATTRIBUTES.items():
        usable = [*numeric, *few] if attribute == "age" else few
        named = [name for name in usable if _words(name) & words and name not in groups.values()]
        if named:
            groups[attribute] = named[0]
    return groups


def _outcome_columns(
    few: Sequence[str], numeric: Sequence[str], yes_no: Sequence[str], taken: Collection[str]
) -> list[str]:
    """The columns that could be the decision, likeliest first."""
    likely = [name for name in few if _words(name) & _FAVOURABLE]
    likely += [name for name in few if _words(name) & _OUTCOME]
    likely += [name for name in numeric if _words(name) & _SCORE]
    likely += yes_no
    return [name for name in dict.fromkeys(likely) if name not in taken][:_MOST_OUTCOMES]


def _profile(reader: Reader, columns: Sequence[str]) -> dict[str, Profile]:
    scanner = Scanner(reader)
    scanner.prefetch(Need((Raw(column),)) for column in columns)
    profiles = {}
    for column in columns:
        shown: dict[str, str] = {}
        labels: dict[str, int] = {}
        for value, rows in scanner.cells(Need((Raw(column),))).rows_by_value(Raw(column)).items():
            label = shown.setdefault(label_key(value), spelling(value))
            labels[label] = labels.get(label, 0) + rows
        profiles[column] = Profile(column, labels)
    return profiles


def _words(header: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()))


def _mostly_numbers(values: Sequence[object]) -> bool:
    return sum(bool(re.fullmatch(r"-?[0-9.,]+ ?%?", spelling(value))) for value in values) > len(values) / 2


def starter_policy(proposal: Proposal, location: str, options: Mapping[str, str]) -> tuple[str, list[str]]:
    """The policy, and what the user must settle or confirm in it."""
    decide: list[str] = []
    where = "url" if "table" in options and "://" in location else "path"
    shown = redact(location).replace(f":{HIDDEN}@", ":${PASSWORD}@")
    lines = [
        "# A starter policy. Read every line before you rely on it.",
        f"name: {_scalar(_name(shown))}  # Ties this policy's runs together, so no other policy may have it",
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


def _name(location: str) -> str:
    """Two models' data is often called the same, so the name ends with a mark of its own."""
    return f"{PurePath(location).name.partition('.')[0] or 'Gate'} {os.urandom(3).hex()}"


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
