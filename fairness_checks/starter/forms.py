"""An attribute's entry, in the form that its values show. Each gives None for a column that it does not fit."""

from __future__ import annotations

import re
from collections.abc import Sequence

from fairness_checks.dates import Calendar, order_of, readings
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key
from fairness_checks.starter.draft import Draft, Entry
from fairness_checks.starter.names import (
    AGE_IN_YEARS,
    BIRTH,
    DATE,
    HISPANIC,
    OCCASIONS,
    meaning,
    words,
)
from fairness_checks.starter.profiles import MOST_LABELS, Profile, Table
from fairness_checks.wording import listed

_AGE_EDGE, _YOUNGEST, _OLDEST = 40, 14, 115
_BOX_PREFIX = re.compile(r"^(is|race|ethnicity|ethnic|eth|sex|gender)([\W_]+|(?-i:(?=[A-Z])))", re.IGNORECASE)
# The last three are also found inside one answer, as in `Asian/Pacific Islander`.
_SURE_SEPARATORS, _OTHER_SEPARATORS = ";|", ",/+"


def labelled(profile: Profile, draft: Draft) -> Entry | None:
    """Groups by a column's labels, of which a cell may have several."""
    name, separator = profile.column, _separator(profile)
    answers = {part for label in profile.answers for part in _parts(label, separator)}
    is_measure = bool(profile.numbers) and not all(each.is_integer() for each in profile.numbers.values())
    if not 0 < len(answers) <= MOST_LABELS or is_measure or profile.is_dates:
        return None
    if separator and separator not in _SURE_SEPARATORS:
        draft.ask(
            "groups",
            f"Does {separator!r} stand between several answers in {name!r}? If not, remove `separator`.",
        )
    if profile.doubtful:
        draft.ask(
            "groups",
            f"In {name!r}, does {profile.shown(profile.doubtful)} mean no answer? If so, list it under `unknown`. "
            "If it is a group, name it under `labels`.",
        )
    elif len(profile.numbers) > 2:
        draft.ask(
            "groups",
            f"What do the codes in {name!r} mean? Name them, as in `labels: {{1: First group}}`, and list those "
            "for no answer under `unknown`.",
        )
    elif len(answers) == 1:
        draft.ask(
            "groups",
            f"{name!r} has only one group. If a blank means no, add `labels: {{'': 'No'}}`. Otherwise remove it.",
        )
    return {"column": name, **({"separator": separator} if separator else {})}


def _parts(label: str, separator: str | None) -> list[str]:
    return [label_key(part) for part in (label.split(separator) if separator else [label])]


def _separator(profile: Profile) -> str | None:
    for mark in _SURE_SEPARATORS + _OTHER_SEPARATORS:
        several = [_parts(label, mark) for label in profile.answers if mark in label]
        if any(mark in _SURE_SEPARATORS or profile.keys.issuperset(parts) for parts in several):
            return mark
    return None


def box_label(header: str) -> str:
    """The group that a yes/no column stands for.

    >>> box_label("race_asian"), box_label("Race: Black or African American"), box_label("isWhite")
    ('Asian', 'Black or African American', 'White')
    """
    label = _BOX_PREFIX.sub("", header).replace("_", " ").strip(" []")
    return label[:1].upper() + label[1:]


def boxes(profiles: Sequence[Profile], draft: Draft) -> Entry:
    """Groups from one yes/no column for each."""
    columns = {box_label(profile.column): profile.column for profile in profiles}
    if len(columns) < len(profiles):
        columns = {profile.column: profile.column for profile in profiles}
    ticks = sum(profile.rows(filter(_is_ticked, profile.answers)) for profile in profiles)
    # Dummy variables leave out one group, often the largest, which would then be nobody's reference.
    has_usual_reference = any(
        words(label) & {"white", "caucasian", "male", "man", "men"} for label in columns
    )
    if not has_usual_reference or ticks < 0.8 * profiles[0].rows(profiles[0].labels):
        draft.ask(
            "groups",
            f"Rows with none of {listed(columns.values())} count as unknown. Is that right? If they are a group, "
            "the data needs a column for it.",
        )
    return {"columns": columns}


def _is_ticked(label: str) -> bool:
    key = label_key(label)
    return TRUTH.get(key, key != "unchecked" and key not in NO_OUTCOME_SPELLINGS)


def hispanic(profile: Profile) -> Entry | None:
    """The override for a column that says only whether a person is Hispanic."""
    own, negations = words(profile.column), {"not", "non"}
    if profile.doubtful or own & negations:
        return None
    if own & HISPANIC and profile.is_box:
        met = [label for label in profile.answers if _is_ticked(label)]
    elif all(
        words(label) & HISPANIC and words(label) <= HISPANIC | negations | {"or"} for label in profile.answers
    ):
        met = [label for label in profile.answers if not words(label) & negations]
    else:
        return None
    lists = {"one_of": met, "none_of": [label for label in profile.answers if label not in met]}
    test = {} if profile.is_yes_no else {key: values for key, values in lists.items() if values}
    return {"column": profile.column, **test, "label": "Hispanic or Latino"} if met else None


def ages(profile: Profile, table: Table, draft: Draft) -> Entry | None:
    """Groups from dates of birth, ages in years, or bands that the data already has."""
    name, numbers = profile.column, profile.numbers
    if words(name) & BIRTH:
        return _from_births(profile, table, draft) if profile.is_dates else None
    doubtful = profile.doubtful
    odd = [label for label, age in numbers.items() if not 0 < age <= _OLDEST or label in doubtful]
    # Small numbers alone are codes for bands.
    if all(age < _YOUNGEST for label, age in numbers.items() if label not in odd):
        return labelled(profile, draft)
    if not meaning(name) <= AGE_IN_YEARS:
        return None
    if odd:
        draft.ask(
            "groups",
            f"In {name!r}, does {profile.shown(odd)} mean no answer? If so, list it under `unknown`.",
        )
    if len({age < _AGE_EDGE for label, age in numbers.items() if label not in odd}) < 2:
        draft.ask(
            "groups", f"Everyone in {name!r} is on one side of {_AGE_EDGE}. Which `bins` should divide them?"
        )
    return {"column": name, "bins": [_AGE_EDGE]}


def _from_births(births: Profile, table: Table, draft: Draft) -> Entry:
    dated = [name for name in table.headers if not words(name) & BIRTH and table.starts_with_dates(name)]
    # A date that only some people have, such as the hire date, would leave the rest with no age.
    complete = [name for name in dated if table[name].is_dates and not table[name].blanks]
    usual = [name for occasion in OCCASIONS for name in complete if meaning(name) - DATE <= occasion]
    day = next(iter(usual + complete), None)
    if not usual:
        draft.ask(
            "groups", "On which day is age counted? Give `age_at` a column, or a date such as 2027-01-31."
        )
    _settle_date_format([births, *([table[day]] if day else [])], draft)
    return {"column": births.column, "age_at": day, "bins": [_AGE_EDGE]}


def _settle_date_format(profiles: Sequence[Profile], draft: Draft) -> None:
    """One column's dates may show the order that another's leave open."""
    if all(_has_one_order(profile.column, list(profile.labels)) for profile in profiles):
        return
    texts = [text for profile in profiles for text in profile.labels]
    fitting = [each for each in ("%m/%d/%Y", "%d/%m/%Y") if _fits(texts, each)]
    draft.data["date_format"] = fitting[0] if len(fitting) == 1 else None
    if len(fitting) != 1:
        names = listed(profile.column for profile in profiles)
        draft.ask(
            "data",
            f"Does the month or the day come first in {names}? Set `date_format` to %m/%d/%Y or %d/%m/%Y, in quotes.",
        )


def _has_one_order(column: str, texts: Sequence[str]) -> bool:
    try:
        Calendar.of(column, texts, None)
    except DataError:
        return False
    return True


def _fits(texts: Sequence[str], date_format: str) -> bool:
    return all(order_of(date_format) in ways for ways in map(readings, texts) if ways)
