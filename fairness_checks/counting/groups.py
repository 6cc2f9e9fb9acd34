"""Raw values become groups: cleaned, renamed, binned or intersected, with the unknown set apart."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, add_up, distinct
from fairness_checks.counting.conditions import code_bands, code_cuts
from fairness_checks.counting.keys import Bands, Cut, Key, Raw
from fairness_checks.counting.values import commonest, personal
from fairness_checks.labels import TRUTH, label_key, match_key, spelling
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

    @cached_property
    def keys(self) -> list[str]:
        """The `label_key` of each label."""
        return list(map(label_key, self.labels))

    def add_up(self, counts: Ints) -> Ints:
        """Each label's sum of a count given by cell, then the unknown bucket's."""
        return add_up(self.codes % (len(self.labels) + 1), counts, len(self.labels) + 1)

    def rows_by_label(self, cells: Cells) -> dict[str, int]:
        """The people under each label, without the unknown."""
        return dict(zip(self.labels, self.add_up(cells.counts).tolist(), strict=False))

    def without(self, hidden: set[str]) -> Grouping:
        """With these labels unknown."""
        kept = np.array([label not in hidden for label in self.labels] + [False])
        places = np.where(kept, np.cumsum(kept) - 1, UNKNOWN)
        return Grouping([label for label in self.labels if label not in hidden], places[self.codes])


def label_source(column: str, bins: Sequence[float] = (), unknown: Sequence[str] = ()) -> Key:
    """What to group by for labels: the raw value or, with `bins`, its band."""
    if not bins:
        return Raw(column)
    return Bands(column, tuple(sorted({*map(Cut, bins), *code_cuts(unknown)})))


def bin_labels(edges: Sequence[float]) -> list[str]:
    """The names of the bins between ascending edges.

    >>> bin_labels([30, 50])
    ['under 30', '30 to under 50', '50 and over']
    """
    texts = [spelling(edge) for edge in edges]
    inner = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return [f"under {texts[0]}", *inner, f"{texts[-1]} and over"]


def named_labels(attribute: Attribute) -> set[str]:
    """The label keys that the policy gives to the attribute, and those that its `labels` rename."""
    given = [attribute.multiple, attribute.override and attribute.override.label]
    return set(map(label_key, filter(None, given))) | {
        label_key(value) for entry in attribute.labels.items() for value in entry
    }


def labelled(
    cells: Cells, key: Key, label: Callable[[object], str | None], note: Note, preferred: Sequence[str] = ()
) -> Grouping:
    """Merge the spellings of each label under the commonest. A label of None is unknown."""
    rows_by_spelling: dict[str, dict[str, int]] = {}
    label_keys = {}
    for value, rows in cells.rows_by_value(key).items():
        text = label(value)
        if text is not None:
            label_keys[value] = label_key(text)
            spellings = rows_by_spelling.setdefault(label_keys[value], {})
            spellings[text] = spellings.get(text, 0) + rows
    shown = {merged: commonest(rows) for merged, rows in rows_by_spelling.items()}
    shown |= {label_key(text): text for text in preferred if label_key(text) in shown}
    order = {merged: place for place, merged in enumerate(sorted(shown, key=natural_order))}
    _note_merges(key.column, {shown[merged]: rows_by_spelling[merged] for merged in order}, note)
    codes = cells[key].map(lambda value: order[label_keys[value]] if value in label_keys else UNKNOWN)
    return Grouping([shown[merged] for merged in order], codes)


def _note_merges(column: str, spellings: Mapping[str, Mapping[str, int]], note: Note) -> None:
    """`spellings` gives, for each label, the rows of each of its spellings."""
    merges = [label for label, rows in spellings.items() if len(rows) > 1]
    if not merges:
        return
    hidden = personal({label: sum(rows.values()) for label, rows in spellings.items()})
    named = [label for label in merges if label not in hidden][:_MOST_MERGES_SHOWN]
    for label in named:
        others = sorted(spellings[label].keys() - {label})
        note(f"Column {column!r}: merged {listed(others)} into {label!r}.")
    if len(merges) > len(named):
        rest = counted(len(merges) - len(named), "more label" if named else "label")
        note(f"Column {column!r}: merged the spellings of {rest}.")


def binned(
    cells: Cells,
    key: Bands,
    edges: Sequence[float],
    unknown: Sequence[str] = (),
    rename: Callable[[object], str | None] = lambda _: None,
) -> Grouping:
    """Numbers by their bin. Text is unknown here, and `refuse_text` is for where it must not be."""
    names = [rename(text) or text for text in bin_labels(edges)]
    labels = list(dict.fromkeys(names))
    unknown_bands = code_bands(key, unknown)

    def place(value: object) -> int:
        if not isinstance(value, int | float) or value in unknown_bands:
            return UNKNOWN
        edges_passed = bisect_right(edges, key.cuts[int(value) - 1].value) if value else 0
        return labels.index(names[edges_passed])

    return Grouping(labels, cells[key].map(place))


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
    """The groups of an intersection. Where two would read alike, parts that hold the separator get quotes."""
    combinations, codes = combine(parts)
    labels = [PART_SEPARATOR.join(labels) for labels in combinations]
    readings = Counter(map(label_key, labels))
    for at, combination in enumerate(combinations):
        if readings[label_key(labels[at])] > 1:
            labels[at] = PART_SEPARATOR.join(f'"{part}"' if "/" in part else part for part in combination)
    return Grouping(labels, codes)


def lookup(meanings: dict[str, str]) -> Callable[[object], str | None]:
    """Finds what the policy says a raw value means, however either is spelled."""
    by_key = {label_key(value): meaning for value, meaning in meanings.items()}
    by_truth = {match_key(key): meaning for key, meaning in by_key.items() if key in TRUTH}

    def find(value: object) -> str | None:
        key = label_key(value)
        return by_key.get(key) or by_truth.get(match_key(key))

    return find if meanings else lambda _: None


def natural_order(key: str) -> str:
    """A sort key that orders the numbers in a label by their value.

    >>> sorted(["band 10", "band 9"], key=natural_order)
    ['band 9', 'band 10']
    """
    return _DIGITS.sub(lambda digits: f"\1{digits[0].zfill(20)}", key) + f"\0{key}"
