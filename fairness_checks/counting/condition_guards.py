"""Conditions that do not fit the data: a mistyped list, a value that no list names, a cutoff on another scale."""

from __future__ import annotations

from collections.abc import Iterable

from fairness_checks.counting.cells import Cells, Ints, Mask
from fairness_checks.counting.conditions import NO_FRACTION, UNREADABLE, Test, judged, match_keys, range_cuts
from fairness_checks.counting.keys import Raw
from fairness_checks.counting.label_guards import refuse_totals
from fairness_checks.counting.presence import is_figure, is_filled
from fairness_checks.counting.values import personal, rows_by_spelling, values_found
from fairness_checks.errors import DataError, did_you_mean
from fairness_checks.labels import (
    NO_OUTCOME_SPELLINGS,
    TOTAL_SPELLINGS,
    is_near,
    label_key,
    match_key,
    spelling,
)
from fairness_checks.no_answers import is_unknown
from fairness_checks.policy.conditions import Condition, Ladder
from fairness_checks.policy.harms import is_named_like_a_harm
from fairness_checks.wording import counted, listed

_MOST_STAND_INS = 10


def refuse_misfit(test: Test, cells: Cells, states: Ints) -> None:
    """Raise if the values in these cells are not those that the condition was written for."""
    condition = test.condition
    unreadable = states == UNREADABLE
    if condition.present is not None:
        _refuse_stand_ins(test, cells, unreadable)
        return
    if unreadable.any():
        raise _unreadable(test, cells, unreadable)
    if condition.range:
        low, high = (test.passes(cells, cut) for cut in range_cuts(condition.range))
        refuse_outside(condition.column, condition.range, cells.rows(judged(states) & (high | ~low)))
    elif test.fraction:
        _refuse_other_scale(test, cells, judged(states))
    elif not test.bounds:
        _refuse_typos(test, cells)
        if isinstance(condition, Condition):
            totals = TOTAL_SPELLINGS - match_keys(test.listed)
            found = cells.rows_by_value(test.key)
            refuse_totals(condition.column, (value for value in found if label_key(value) in totals))


def absent_values(test: Test, cells: Cells) -> list[str]:
    """Listed values that no row has, in scope or out of it. A closed list may name what it likes."""
    if test.closed or test.bounds or test.condition.present is not None or not test.listed:
        return []
    found = match_keys(cells[test.key].values)
    return [value for value in dict.fromkeys(test.listed) if _key(value) not in found]


def refuse_outside(column: str, ends: tuple[float, ...], rows: int) -> None:
    """Raise if any `rows` lie outside a stated range."""
    if rows:
        raise DataError(
            f"Column {column!r} is outside its `range: [{', '.join(map(spelling, ends))}]` in "
            f"{counted(rows, 'row')}. Correct those rows, leave out a code for no score with `where`, or widen "
            "the range."
        )


def refuse_unlisted_steps(cells: Cells, ladder: Ladder) -> None:
    """A step left out of `order` would count as rejected at the first stage."""
    key = Raw(ladder.column)
    known = match_keys(value for step in (*ladder.order, ladder.withdrawn) for value in step)
    known |= NO_OUTCOME_SPELLINGS
    unlisted = cells[key].test(lambda value: _key(value) not in known)
    if unlisted.any():
        raise DataError(
            f"Column {ladder.column!r} holds {values_found(cells, key, unlisted)}, which `stages` does not "
            "list. Add each to `order` (values at the same step go in one list) or to `withdrawn`."
        )


def _unreadable(test: Test, cells: Cells, unreadable: Mask) -> DataError:
    column, rows = test.condition.column, counted(cells.rows(unreadable), "row")
    if test.bounds:
        return DataError(
            f"Column {column!r} has text instead of a number in {rows}: "
            f"{values_found(cells, test.key, unreadable)}. Correct those rows, or leave them out with "
            "`where`. If the column uses another decimal mark, set `decimal` under `data`."
        )
    if test.closed:
        return DataError(
            f"Column {column!r} holds {values_found(cells, test.key, unreadable)} in {rows}, which is in neither "
            f"{_line('one_of', test.condition.one_of)} nor {_line('none_of', test.condition.none_of)}. Add each "
            "value to one of them."
        )
    return DataError(
        f"Column {column!r} must hold yes/no values (1/0, true/false, yes/no, y/n), but holds "
        f"{values_found(cells, test.key)}. Say which are favourable with `one_of`. For a number of "
        f"people, write `{{count: {column}}}`. For a date that only some have, add `present: true`. For a score, "
        "give a cutoff such as `at_least`."
    )


def _refuse_stand_ins(test: Test, cells: Cells, unreadable: Mask) -> None:
    """Among dates, a word such as TBD is no date. Many different words are free text."""
    condition = test.condition
    named, found = match_keys(test.listed), cells.rows_by_value(test.key)
    unlisted = [value for value in found if _key(value) not in named and is_filled(value)]
    words = {label_key(value) for value in unlisted if not is_figure(value)}
    if len(words) > _MOST_STAND_INS:
        words = set()
    elif not any(map(is_figure, unlisted)):
        # With no dates to set them apart, words are values, unless a refusal would count as selected.
        selects = isinstance(condition, Condition) and condition.present != condition.is_harm
        words = {word for word in words if selects and (is_named_like_a_harm(word) or is_unknown(word))}
    unreadable = unreadable | cells[test.key].test(lambda value: label_key(value) in words)
    if unreadable.any():
        raise DataError(
            f"Column {condition.column!r} holds {values_found(cells, test.key, unreadable)} in "
            f"{counted(cells.rows(unreadable), 'row')}, which may stand for no value. Beside `present`, list each "
            "under `none_of` if it does not meet the condition, or under `one_of` if it does."
        )


def _refuse_other_scale(test: Test, cells: Cells, numeric: Mask) -> None:
    if 2 * cells.rows(numeric & test.passes(cells, NO_FRACTION)) > cells.rows(numeric):
        raise DataError(
            f"Most numbers in column {test.condition.column!r} are over {NO_FRACTION.value:g}, but its cutoff is "
            f"{spelling(test.fraction)}, so they seem to be on different scales. Correct the cutoff. If it is "
            "right, state the column's scale beside it, such as `range: [0, 100]`."
        )


def _refuse_typos(test: Test, cells: Cells) -> None:
    condition, absent = test.condition, absent_values(test, cells)
    # Where an outcome lists only the rejections, one that is mistyped in just some rows would select them.
    rejections = condition.one_of if condition.is_harm else condition.none_of
    selects_the_rest = isinstance(condition, Condition) and bool(rejections) and not test.closed
    suspects = test.listed if selects_the_rest else absent
    if not suspects:
        return
    named = match_keys(test.listed) | NO_OUTCOME_SPELLINGS
    unlisted = [value for value in cells.rows_by_value(test.key) if _key(value) not in named]
    if selects_the_rest and condition.none_of and set(condition.none_of) <= set(absent):
        hidden = personal(rows_by_spelling(cells, test.key))
        hint = did_you_mean(absent[0], set(map(spelling, unlisted)) - hidden)
        raise DataError(
            f"No row of column {condition.column!r} is {listed(condition.none_of)}, so `none_of` would count "
            f"everyone as selected.{hint} The column holds {values_found(cells, test.key)}. Correct the list, or "
            "name the favourable values with `one_of`."
        )
    keys = set(map(label_key, unlisted))
    for value in suspects:
        own = label_key(value)
        near = {key for key in keys if is_near(own, key)}
        if near:
            raise _typo(test, cells, value, near, value in absent)


def _typo(test: Test, cells: Cells, value: str, near: set[str], is_absent: bool) -> DataError:
    among = cells[test.key].test(lambda other: label_key(other) in near)
    lists = {"one_of": test.condition.one_of, "none_of": test.condition.none_of, "withdrawn": test.withdrawn}
    line = next(_line(option, values) for option, values in lists.items() if values and value in values)
    column = test.condition.column
    found = f"{values_found(cells, test.key, among)} in {counted(cells.rows(among), 'row')}"
    cause = (
        f"No row of column {column!r} is {value!r}, but it holds {found}. Correct the spelling in {line}"
        if is_absent
        else f"Beside {value!r}, column {column!r} holds {found}, which would count as selected. Add that to {line}"
    )
    return DataError(
        f"{cause}. If those are different values, give both `one_of` and `none_of`, with every value in one of them."
    )


def _line(option: str, values: Iterable[str] | None) -> str:
    return f"`{option}: [{listed(values or ())}]`"


def _key(value: object) -> str:
    return match_key(label_key(value))
