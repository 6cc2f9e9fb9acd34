"""An attribute's groups, in each form that data keeps them: labels, bins, ages, several answers and overrides."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairness_checks.counting.cells import Cells, Mask
from fairness_checks.counting.condition_guards import refuse_misfit
from fairness_checks.counting.conditions import YES, Test, match_keys
from fairness_checks.counting.groups import (
    UNKNOWN,
    Grouping,
    Note,
    binned,
    label_source,
    labelled,
    lookup,
    named_labels,
    natural_order,
)
from fairness_checks.counting.keys import Bands, Cut, Key, Raw
from fairness_checks.counting.values import values_found
from fairness_checks.dates import lone_date
from fairness_checks.engines.base import Expr
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key, spelling
from fairness_checks.no_answers import is_doubtful, is_unknown
from fairness_checks.policy.groups import MULTIPLE, Attribute, Override
from fairness_checks.reading.dates import YEAR, date_number
from fairness_checks.reading.reader import Reader
from fairness_checks.wording import counted

_POSSIBLE_AGES = Cut(0), Cut(116)
# How forms export a box.
_TICKS = TRUTH | {"x": True, "checked": True, "unchecked": False}

Label = Callable[[object], str | None]


def attribute_keys(attribute: Attribute) -> tuple[Key, ...]:
    """What to group by for an attribute that is not an intersection."""
    keys: list[Key] = [Raw(column) for column in (attribute.columns or {}).values()]
    if attribute.age_at:
        age = _age_key(attribute)
        keys += [age, *map(_NotADate, age.date_columns)]
    elif attribute.column:
        keys.append(label_source(attribute.column, attribute.bins, attribute.unknown))
    if attribute.override:
        keys.append(_override_test(attribute.override).key)
    return tuple(dict.fromkeys(keys))


def attribute_groups(
    cells: Cells, attribute: Attribute, note: Note, preferred: Sequence[str] = ()
) -> Grouping:
    """`preferred` are spellings to show in place of the commonest."""
    key, rename = attribute_keys(attribute)[0], _renamer(attribute)
    if attribute.columns:
        grouping = _ticked(cells, attribute)
    elif isinstance(key, Bands):
        grouping = binned(cells, key, attribute.bins, () if attribute.age_at else attribute.unknown, rename)
    elif attribute.separator:
        grouping = _answered(cells, key, attribute, preferred)
    else:
        label = _labeller(attribute, cells[key].values)
        grouping = labelled(cells, key, label, note, preferred=(*attribute.labels.values(), *preferred))
    if attribute.override:
        return _overridden(cells, grouping, attribute.override, attribute)
    return grouping


def refuse_unreadable(cells: Cells, attribute: Attribute) -> None:
    """Raise if an override, a box or a date holds something that its form cannot mean."""
    if attribute.override:
        test = _override_test(attribute.override)
        answered = cells.where(~_is_unanswered(cells, test, attribute))
        refuse_misfit(test, answered, test.states(answered))
    for label, column in (attribute.columns or {}).items():
        other = cells[Raw(column)].map(_tick(label, attribute)) < 0
        if other.any():
            raise DataError(
                f"Column {column!r} must say yes or no to {label!r} (1/0, true/false, yes/no, x or blank), but holds "
                f"{values_found(cells, Raw(column), other)}. Correct those rows, or list the values under `unknown`."
            )
    if attribute.age_at:
        _refuse_impossible_ages(cells, attribute)


def _renamer(attribute: Attribute) -> Label:
    return lookup({value: spelling(label) for value, label in attribute.labels.items()})


def _labeller(attribute: Attribute, values: Sequence[object]) -> Label:
    """The label of one of a column's `values`, or None if it is unknown."""
    rename, named = _renamer(attribute), named_labels(attribute)
    column_keys = set(map(label_key, values))
    declared_unknown = lookup(dict.fromkeys(attribute.unknown, "unknown"))

    def label(value: object) -> str | None:
        if renamed := rename(value):
            return renamed
        own = label_key(value)
        if declared_unknown(value) or (own not in named and is_unknown(own, column_keys)):
            return None
        return spelling(value)

    return label


def _no_answer(attribute: Attribute) -> Callable[[object], bool]:
    declared = {*map(label_key, attribute.unknown), *NO_OUTCOME_SPELLINGS}
    return lambda value: label_key(value) in declared or is_unknown(label_key(value))


def _stated(attribute: Attribute) -> set[str]:
    return {*named_labels(attribute), *map(label_key, attribute.unknown)}


def _splitter(attribute: Attribute) -> Callable[[object], list[str]]:
    """The answers in one cell. A cell that the policy names is one answer."""
    stated, separator = _stated(attribute), (attribute.separator or "").strip() or " "
    return lambda value: [spelling(value)] if label_key(value) in stated else spelling(value).split(separator)


def _answered(cells: Cells, key: Key, attribute: Attribute, preferred: Sequence[str]) -> Grouping:
    stated, answers = _stated(attribute), _splitter(attribute)
    every_answer = [answer for value in cells[key].values for answer in answers(value)]
    one_label, keys = _labeller(attribute, every_answer), set(map(label_key, every_answer))
    multiple = attribute.multiple or MULTIPLE

    def label(value: object) -> str | None:
        known = {label_key(text): text for text in map(one_label, answers(value)) if text and label_key(text)}
        # An answer that may mean none is left as the label, for the guards to ask about.
        doubtful = [text for own, text in known.items() if own not in stated and is_doubtful(own, keys)]
        return doubtful[0] if doubtful else multiple if len(known) > 1 else next(iter(known.values()), None)

    return labelled(cells, key, label, lambda _: None, (multiple, *attribute.labels.values(), *preferred))


def _tick(label: str, attribute: Attribute) -> Callable[[object], int]:
    """1 for a box that is ticked, 0 for one that is not, and -1 for anything else."""
    no_answer, ticks = _no_answer(attribute), {label_key(label): True} | _TICKS
    return lambda value: int(ticks.get(label_key(value), 0 if no_answer(value) else -1))


def _ticked(cells: Cells, attribute: Attribute) -> Grouping:
    assert attribute.columns
    one_label = _labeller(attribute, ())
    ticks: dict[str, Mask] = {}
    for name, column in attribute.columns.items():
        if label := one_label(name):
            ticks[label] = ticks.get(label, False) | (cells[Raw(column)].map(_tick(name, attribute)) == 1)
    grouping = Grouping([], np.full(len(cells.counts), UNKNOWN))
    for label, ticked in ticks.items():
        grouping = _relabelled(grouping, ticked, label)
    several = np.sum([np.zeros(len(cells.counts)), *ticks.values()], axis=0) > 1
    return _relabelled(grouping, several, attribute.multiple or MULTIPLE)


def _relabelled(grouping: Grouping, taken: Mask, label: str, *, in_order: bool = False) -> Grouping:
    """With these cells under the label, and no group left empty. Labels `in_order` are not sorted again."""
    shown = dict(zip(grouping.keys, grouping.labels, strict=True)) | {label_key(label): spelling(label)}
    keys = list(shown) if in_order else sorted(shown, key=natural_order)
    places = np.array([*map(keys.index, grouping.keys), UNKNOWN])
    codes = np.where(taken, keys.index(label_key(label)), places[grouping.codes])
    labels, used = [shown[key] for key in keys], set(np.unique(codes).tolist())
    return Grouping(labels, codes).without({text for at, text in enumerate(labels) if at not in used})


def _override_test(override: Override) -> Test:
    return Test(override, {name: bound for name, bound in override.bounds.items() if bound != "median"})


def _is_unanswered(cells: Cells, test: Test, attribute: Attribute) -> Mask:
    no_answer, listed = _no_answer(attribute), set(map(label_key, test.listed))
    if test.condition.present is not None:
        return np.zeros(len(cells.counts), dtype=bool)
    return cells[test.key].test(
        lambda value: isinstance(value, str | None) and label_key(value) not in listed and no_answer(value)
    )


def _overridden(cells: Cells, grouping: Grouping, override: Override, attribute: Attribute) -> Grouping:
    test = _override_test(override)
    meets = (test.states(cells) == YES) & ~_is_unanswered(cells, test, attribute)
    if attribute.separator and override.one_of and override.column == attribute.column:
        answers, wanted = _splitter(attribute), match_keys(override.one_of)
        meets |= cells[test.key].test(lambda value: wanted & match_keys(answers(value)))
    return _relabelled(grouping, meets, override.label, in_order=bool(attribute.bins))


@dataclass(frozen=True, kw_only=True)
class _Age(Bands):
    """The band of the whole years from a date of birth to the date `at`, which is a column or a date's number."""

    at: str | float
    # Dates of birth that stand for none.
    ignored: tuple[float, ...]
    numeric = False

    @property
    def date_columns(self) -> list[str]:
        return [self.column, *([self.at] if isinstance(self.at, str) else [])]

    def expression(self, reader: Reader) -> Expr:
        span = reader.shared(replace(self, cuts=()), lambda: self._span(reader))
        return reader.engine.rank(span, [span >= float(math.ceil(cut.value) * YEAR) for cut in self.cuts])

    def _span(self, reader: Reader) -> Expr:
        engine, dates = reader.engine, reader.dates
        dates.survey(*self.date_columns)
        born = dates.number(self.column)
        span = born * -1.0 + (dates.number(self.at) if isinstance(self.at, str) else self.at)
        if dates.has_short_years(self.column):
            span = engine.case((span < 0.0, span + 100.0 * YEAR), otherwise=span)
        return engine.case((~engine.is_in(born, self.ignored), span)) if self.ignored else span


@dataclass(frozen=True)
class _NotADate(Key):
    """The text of a value that is not a date."""

    def expression(self, reader: Reader) -> Expr:
        engine, dates = reader.engine, reader.dates
        return engine.case((engine.is_null(dates.number(self.column)), dates.text(self.column)))

    def variety(self, reader: Reader) -> int:
        return 2


def _age_key(attribute: Attribute) -> _Age:
    assert attribute.column
    assert attribute.age_at
    return _Age(
        attribute.column,
        tuple(sorted({*map(Cut, attribute.bins), *_POSSIBLE_AGES})),
        guards=len(_POSSIBLE_AGES),
        at=date_number(attribute.age_date) if attribute.age_date else attribute.age_at,
        ignored=tuple(date_number(date) for date in map(lone_date, attribute.unknown) if date),
    )


def _refuse_impossible_ages(cells: Cells, attribute: Attribute) -> None:
    age, no_answer = _age_key(attribute), _no_answer(attribute)
    for key in map(_NotADate, age.date_columns):
        other = ~cells[key].test(no_answer)
        if other.any():
            raise DataError(
                f"Column {key.column!r} is not a date in {counted(cells.rows(other), 'row')}: "
                f"{values_found(cells, key, other)}. Correct those rows or `date_format`, or list the values under "
                "the attribute's `unknown`."
            )
    unborn, oldest = (age.cuts.index(cut) for cut in _POSSIBLE_AGES)
    impossible = cells[age].test(lambda band: band is not None and not unborn < band <= oldest)
    if impossible.any():
        raise DataError(
            f"The age from {age.column!r} to {attribute.age_at!r} is below 0 or over {_POSSIBLE_AGES[1].value - 1} "
            f"in {counted(cells.rows(impossible), 'row')}. Check that `column` is the date of birth. List a date "
            "that stands for none under `unknown`, as in `unknown: [1900-01-01]`."
        )
