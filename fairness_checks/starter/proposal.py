"""Which columns look like groups, and which like the decision."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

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
from fairness_checks.sources.opening import Opener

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
