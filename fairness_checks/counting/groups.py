"""Raw values become groups: cleaned, renamed, binned or intersected, with the unknown set apart."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, add_up, distinct
from fairness_checks.counting.conditions import code_bands, code_cuts
from fairness_checks.counting.keys import Bands, Cut, Key, Raw
from fairness_checks.counting.label_guards import MAX_GROUPS
from fairness_checks.counting.values import personal, values_found
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key, match_key, spelling
from fairness_checks.no_answers import is_unknown
from fairness_checks.policy.groups import Attribute
from fairness_checks.wording import PART_SEPARATOR, counted, listed

UNKNOWN = -1
_MOST_MERGES_SHOWN = 5
_DIGITS = re.compile("[0-9]+")

Note = Callable[[str], None]


@dataclass(frozen=True)
class Grouping:
    """The labels in display order, and each cell's place among them, or UNKNOWN."""

    labels: Sequence[str]
    codes: Ints

    def add_up(self, counts: Ints) -> Ints:
        """Each label's sum of a count given by cell, then the unknown bucket's."""
        return add_up(self.codes % (len(self.labels) + 1), counts, len(self.labels) + 1)

    def rows_by_label(self, cells: Cells) -> dict[str, int]:
        return dict(zip(self.labels, self.add_up(cells.counts).tolist(), strict=False))

    def without(self, hidden: set[str]) -> Grouping:
        """With these labels unknown."""
        kept = np.array([label not in hidden for label in self.labels] + [False])
        places = np.where(kept, np.cumsum(kept) - 1, UNKNOWN)
        return Grouping([label for label in self.labels if label not in hidden], places[self.codes])


def label_source(column: str, bins: Sequence[float] = (), unknown: Sequence[str] = ()) -> Key:
    if not bins:
        return Raw(column)
    return Bands(column, tuple(sorted({*map(Cut, bins), *code_cuts(unknown)})))


def bin_labels(edges: Sequence[float]) -> list[str]:
    texts = [spelling(edge) for edge in edges]
    inner = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return [f"under {texts[0]}", *inner, f"{texts[-1]} and over"]


def attribute_groups(
    cells: Cells, attribute: Attribute, note: Note, preferred: Sequence[str] = ()
) -> Grouping:
    """`preferred` are spellings to show in place of the commonest."""
    assert attribute.column
    key = label_source(attribute.column, attribute.bins, attribute.unknown)
    rename = _renamer(attribute)
    if isinstance(key, Bands):
        return binned(cells, key, attribute.bins, attribute.unknown, rename)
    named, column = named_labels(attribute), set(map(label_key, cells[key].values))
    declared_unknown = _lookup(dict.fromkeys(attribute.unknown, "unknown"))

    def label(value: object) -> str | None:
        key = label_key(value)
        if not rename(value) and (declared_unknown(value) or (key not in named and is_unknown(key, column))):
            return None
        return rename(value) or spelling(value)

    return labelled(cells, key, label, note, preferred=(*attribute.labels.values(), *preferred))


def named_labels(attribute: Attribute) -> set[str]:
    return {label_key(value) for entry in attribute.labels.items() for value in entry}


def note_twins(name: str, labels: Sequence[str], note: Note) -> None:
    by_letters: dict[str, str] = {}
    for text in labels:
        letters = re.sub(r"[\s.,'-]", "", label_key(text))
        if letters.isalpha() and (twin := by_letters.setdefault(letters, text)) != text:
            note(
                f"{name}: {twin!r} and {text!r} are counted apart. If they are one group, merge them with `labels`."
            )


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
    order = {merged: place for place, merged in enumerate(sorted(shown, key=natural_order))}
    merges = [merged for merged in order if len(rows_by_spelling[merged]) > 1]
    if merges:
        hidden = personal({shown[merged]: sum(rows.values()) for merged, rows in rows_by_spelling.items()})
        named = [merged for merged in merges if shown[merged] not in hidden][:_MOST_MERGES_SHOWN]
        for merged in named:
            others = sorted(rows_by_spelling[merged].keys() - {shown[merged]})
            note(f"Column {key.column!r}: merged {listed(others)} into {shown[merged]!r}.")
        if rest := len(merges) - len(named):
            note(
                f"Column {key.column!r}: merged the spellings of {counted(rest, 'more label' if named else 'label')}."
            )
    codes = cells[key].map(lambda value: order[label_keys[value]] if value in label_keys else UNKNOWN)
    return Grouping([shown[merged] for merged in order], codes)


def binned(
    cells: Cells,
    key: Bands,
    edges: Sequence[float],
    unknown: Sequence[str] = (),
    rename: Callable[[object], str | None] = lambda _: None,
) -> Grouping:
    """Text is unknown here. `refuse_text` is for where it must not be."""
    names = [rename(text) or text for text in bin_labels(edges)]
    labels = list(dict.fromkeys(names))
    unknown_bands = code_bands(key, unknown)

    def place(value: object) -> int:
        if not isinstance(value, int | float) or value in unknown_bands:
            return UNKNOWN
        return labels.index(names[bisect_right(edges, key.cuts[int(value) - 1].value) if value else 0])

    return Grouping(labels, cells[key].map(place))


def refuse_text(cells: Cells, key: Bands, unknown: Sequence[str] = ()) -> None:
    unknown_keys = {*map(label_key, unknown), *NO_OUTCOME_SPELLINGS}

    def is_text(value: object) -> bool:
        return isinstance(value, str) and not (
            label_key(value) in unknown_keys or is_unknown(label_key(value))
        )

    if (text := cells[key].map(is_text) == 1).any():
        raise DataError(
            f"Column {key.column!r} has `bins`, but has text instead of a number in "
            f"{counted(cells.rows(text), 'row')}: {values_found(cells, key, text)}. Correct those rows, "
            "remove `bins`, or list the values under the attribute's `unknown`."
        )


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


def intersect(parts: Sequence[Grouping]) -> Grouping:
    """Where a part holds the separator, two combinations can read alike. Those get quotes around such parts."""
    combinations, codes = combine(parts)
    labels = [PART_SEPARATOR.join(labels) for labels in combinations]
    readings = Counter(map(label_key, labels))
    for at, combination in enumerate(combinations):
        if readings[label_key(labels[at])] > 1:
            labels[at] = PART_SEPARATOR.join(f'"{part}"' if "/" in part else part for part in combination)
    return Grouping(labels, codes)


def refuse_wide_intersection(name: str, grouping: Grouping) -> None:
    if len(grouping.labels) > MAX_GROUPS:
        raise DataError(
            f"The intersection {name!r} has {len(grouping.labels):,} groups, and the limit is {MAX_GROUPS:,}. "
            "Intersect fewer attributes, or merge groups with `labels`."
        )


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


def natural_order(key: str) -> str:
    """'band 9' before 'band 10'."""
    return _DIGITS.sub(lambda digits: f"\1{digits[0].zfill(20)}", key) + f"\0{key}"
