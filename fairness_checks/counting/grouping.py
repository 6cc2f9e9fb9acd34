"""Raw values become groups: cleaned, renamed, binned or intersected, with the unknown set apart."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, distinct
from fairness_checks.counting.keys import Bands, Cut, Key, Raw
from fairness_checks.counting.outcomes import code_bands, code_cuts, refuse_totals, values_found
from fairness_checks.errors import DataError
from fairness_checks.labels import (
    AMBIGUOUS_SPELLINGS,
    NO_OUTCOME_SPELLINGS,
    TOTAL_SPELLINGS,
    TRUTH,
    label_key,
    match_key,
    spelling,
)
from fairness_checks.no_answers import is_unknown
from fairness_checks.policy.groups import Attribute
from fairness_checks.wording import PART_SEPARATOR, counted, listed

UNKNOWN = -1
MAX_GROUPS = 2_000
_FEWEST_GROUPS_OF_AN_ID = 10
_MOST_MERGES_SHOWN = 5
_DIGITS = re.compile("[0-9]+")

Note = Callable[[str], None]


@dataclass(frozen=True)
class Grouping:
    """The labels in display order, and each cell's place among them, or UNKNOWN."""

    labels: Sequence[str]
    codes: Ints


def label_source(column: str, bins: Sequence[float] = (), unknown: Sequence[str] = ()) -> Key:
    if not bins:
        return Raw(column)
    return Bands(column, tuple(sorted({*map(Cut, bins), *code_cuts(unknown)})))


def bin_labels(edges: Sequence[float]) -> list[str]:
    texts = [spelling(edge) for edge in edges]
    inner = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return [f"under {texts[0]}", *inner, f"{texts[-1]} and over"]


def attribute_groups(cells: Cells, name: str, attribute: Attribute, note: Note) -> Grouping:
    assert attribute.column
    key = label_source(attribute.column, attribute.bins, attribute.unknown)
    rename = _renamer(attribute)
    if isinstance(key, Bands):
        return binned(cells, key, attribute.bins, attribute.unknown, rename)
    named = {label_key(value) for entry in attribute.labels.items() for value in entry}
    declared_unknown = _lookup(dict.fromkeys(attribute.unknown, "unknown"))

    def label(value: object) -> str | None:
        key = label_key(value)
        if not rename(value) and (declared_unknown(value) or (key not in named and is_unknown(key))):
            return None
        return rename(value) or spelling(value)

    grouping = labelled(cells, key, label, note, preferred=tuple(attribute.labels.values()))
    _refuse_identifiers(name, attribute.column, len(grouping.labels), cells.rows(grouping.codes != UNKNOWN))
    unnamed = {label_key(text): text for text in grouping.labels if label_key(text) not in named}
    refuse_totals(attribute.column, (unnamed[key] for key in unnamed.keys() & TOTAL_SPELLINGS))
    for ambiguous in sorted(unnamed.keys() & AMBIGUOUS_SPELLINGS):
        note(
            f"{name}: {unnamed[ambiguous]!r} is counted as a group. If it means no answer, list it under `unknown`."
        )
    by_letters: dict[str, str] = {}
    for text in grouping.labels:
        letters = re.sub(r"[\s.,_'-]", "", label_key(text))
        if letters.isalpha() and (twin := by_letters.setdefault(letters, text)) != text:
            note(
                f"{name}: {twin!r} and {text!r} are counted apart. If they are one group, merge them with `labels`."
            )
    return grouping


def labelled(
    cells: Cells, key: Key, label: Callable[[object], str | None], note: Note, preferred: Sequence[str] = ()
) -> Grouping:
    """Merge the spellings of each label under the commonest. A label of None is unknown."""
    rows_by_spelling: dict[str, dict[str, int]] = {}
    label_keys = {}
    for value, rows in cells.rows_by_value(key).items():
        if (text := label(value)) is not None:
            label_keys[value] = label_key(text)
            spellings = rows_by_spelling.setdefault(label_keys[value], {})
            spellings[text] = spellings.get(text, 0) + rows
    shown = {merged: _commonest(rows) for merged, rows in rows_by_spelling.items()}
    shown |= {label_key(text): text for text in preferred if label_key(text) in shown}
    order = {merged: place for place, merged in enumerate(sorted(shown, key=_natural_order))}
    merges = [merged for merged in order if len(rows_by_spelling[merged]) > 1]
    if merges and not _looks_like_an_id(len(order), cells.rows()):
        for merged in merges[:_MOST_MERGES_SHOWN]:
            others = sorted(rows_by_spelling[merged].keys() - {shown[merged]})
            note(f"Column {key.column!r}: merged {listed(others)} into {shown[merged]!r}.")
        if rest := len(merges[_MOST_MERGES_SHOWN:]):
            note(f"Column {key.column!r}: merged the spellings of {counted(rest, 'more label')}.")
    codes = cells[key].map(lambda value: order[label_keys[value]] if value in label_keys else UNKNOWN)
    return Grouping([shown[merged] for merged in order], codes)


def binned(
    cells: Cells,
    key: Bands,
    edges: Sequence[float],
    unknown: Sequence[str] = (),
    rename: Callable[[object], str | None] = lambda _: None,
) -> Grouping:
    names = [rename(text) or text for text in bin_labels(edges)]
    labels = list(dict.fromkeys(names))
    unknown_bands, unknown_keys = code_bands(key, unknown), {*map(label_key, unknown), *NO_OUTCOME_SPELLINGS}
    unreadable = UNKNOWN - 1

    def place(value: object) -> int:
        if not isinstance(value, int | float):
            return UNKNOWN if label_key(value) in unknown_keys or is_unknown(label_key(value)) else unreadable
        if value in unknown_bands:
            return UNKNOWN
        return labels.index(names[bisect_right(edges, key.cuts[int(value) - 1].value) if value else 0])

    codes = cells[key].map(place)
    if (text := codes == unreadable).any():
        raise DataError(
            f"Column {key.column!r} has `bins`, but has text instead of a number in "
            f"{counted(cells.rows(text), 'row')}: {values_found(cells, key, text)}. Correct those rows, "
            "remove `bins`, or list the values under the attribute's `unknown`."
        )
    return Grouping(labels, codes)


def combine(parts: Sequence[Grouping]) -> tuple[list[tuple[str, ...]], Ints]:
    """The combinations of labels that occur, and each cell's place among them. Unknown in any part is unknown."""
    known = np.all([part.codes != UNKNOWN for part in parts], axis=0)
    combinations: list[tuple[str, ...]] = [()]
    places = np.zeros(int(known.sum()), dtype=np.int64)
    for part in parts:
        width = len(part.labels)
        present, places = distinct(places * width + part.codes[known], len(combinations) * width)
        combinations = [
            (*combinations[code // width], part.labels[code % width]) for code in present.tolist()
        ]
    codes = np.full(len(known), UNKNOWN)
    codes[known] = places
    return combinations, codes


def intersect(name: str, parts: Sequence[Grouping]) -> Grouping:
    combinations, codes = combine(parts)
    if len(combinations) > MAX_GROUPS:
        raise DataError(
            f"The intersection {name!r} has {len(combinations):,} groups, and the limit is {MAX_GROUPS:,}. "
            "Intersect fewer attributes, or merge groups with `labels`."
        )
    return Grouping([PART_SEPARATOR.join(labels) for labels in combinations], codes)


def _lookup(meanings: dict[str, str]) -> Callable[[object], str | None]:
    by_key = {label_key(value): meaning for value, meaning in meanings.items()}
    by_truth = {match_key(key): meaning for key, meaning in by_key.items() if key in TRUTH}

    def find(value: object) -> str | None:
        key = label_key(value)
        return by_key.get(key) or by_truth.get(match_key(key))

    return find if meanings else lambda _: None


def _renamer(attribute: Attribute) -> Callable[[object], str | None]:
    return _lookup({value: spelling(label) for value, label in attribute.labels.items()})


def _commonest(rows_by_spelling: dict[str, int]) -> str:
    return max(sorted(rows_by_spelling), key=rows_by_spelling.__getitem__)


def _natural_order(key: str) -> str:
    """'band 9' before 'band 10'."""
    return _DIGITS.sub(lambda digits: f"\1{digits[0].zfill(20)}", key) + f"\0{key}"


def _looks_like_an_id(groups: int, rows: int) -> bool:
    return groups >= _FEWEST_GROUPS_OF_AN_ID and groups * 2 > rows


def _refuse_identifiers(name: str, column: str, groups: int, rows: int) -> None:
    if groups > MAX_GROUPS or _looks_like_an_id(groups, rows):
        raise DataError(
            f"Column {column!r} (attribute {name!r}) has {groups:,} different values in {counted(rows, 'row')}, so "
            f"it looks like a name, an id or a raw number and not a group. An attribute may have up to "
            f"{MAX_GROUPS:,} groups, of two or more people on average. Use another column, or give it `bins`."
        )
