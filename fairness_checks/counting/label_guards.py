"""Labels that are not the groups or segments that the policy takes them for: totals, people, non-answers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, Mask
from fairness_checks.counting.values import FEWEST_VALUES_OF_AN_ID, shapes_found
from fairness_checks.errors import DataError
from fairness_checks.labels import label_key, spelling
from fairness_checks.no_answers import is_doubtful
from fairness_checks.privacy import FEW_ROWS, has_long_number, is_identifier, is_street, may_be_personal
from fairness_checks.wording import counted

MAX_GROUPS = 2_000
# One person's rows may be repeated, but hardly this often.
_MANY_ROWS = 30
_MANY_GROUPS = 50
_MOST_ADDENDS_SEARCHED = 16
_SUM_WORDS = re.compile(
    r"\b(all|both|combined|everybody|everyone|minorit(y|ies)|overall|sum|(sub)?totals?"
    r"|alle|ambos|ensemble|gesamt|insgesamt|todas|todos|totaal|tous|toutes)\b"
)


def refuse_totals(column: str, totals: Iterable[object]) -> None:
    for value in totals:
        raise DataError(
            f"Column {column!r} holds {spelling(value)!r}, which looks like a spreadsheet's total and not a "
            f"person. Leave it out with `where: {{column: {column}, none_of: [{spelling(value)}]}}` under "
            "`data`, or name it in `labels` or `one_of` if it is real."
        )


def named_like_sums(labels: Sequence[str]) -> list[int]:
    keys = map(label_key, labels)
    return [at for at, key in enumerate(keys) if _SUM_WORDS.search(key) and "other" not in key]


def is_sum(counts: Ints, others: Ints) -> bool:
    """Whether two or more rows of `others`, the last of which is the unknown bucket, add up to `counts`."""
    addend = others.any(axis=1) & (others <= counts).all(axis=1) & (others != counts).any(axis=1)
    # Among very many, some would by chance, so only all of them count, with or without the unknown.
    if addend.sum() > _MOST_ADDENDS_SEARCHED:
        sums = np.array([others[addend].sum(axis=0), others[:-1][addend[:-1]].sum(axis=0)])
    else:
        sums = np.zeros((1, len(counts)), dtype=np.int64)
        for other in others[addend]:
            sums = np.concatenate([sums, sums + other])
    return bool((sums == counts).all(axis=1).any())


def refuse_doubtful(name: str, column: str, rows: dict[str, int], named: set[str]) -> None:
    """`named` are the keys that the attribute's `labels` settle."""
    keys = set(map(label_key, rows))
    for label, count in rows.items():
        if label_key(label) not in named and is_doubtful(label_key(label), keys):
            text = "VALUE" if may_be_personal(label, count) else label
            raise DataError(
                f"Column {column!r} holds {'a value' if text != label else repr(label)} in "
                f"{counted(count, 'row')}, which could be a group or could mean no answer. Say which under the "
                f"attribute {name!r}: `unknown: [{text!r}]`, or `labels: {{{text!r}: {text!r}}}` to keep it as a group."
            )


def refuse_identifiers(cells: Cells, column: str, rows: Mapping[str, int], are_groups: bool) -> None:
    """Streets may be shops, and long numbers jobs. Streets are homes if most of their people are in rare ones."""
    keys = {label: label_key(label) for label in rows}
    alike = [label for label, key in keys.items() if is_street(key) or (are_groups and has_long_number(key))]
    rare = [label for label in alike if rows[label] < FEW_ROWS]
    homes = rare if 2 * sum(map(rows.__getitem__, rare)) > sum(map(rows.__getitem__, alike)) else []
    if found := list(filter(is_identifier, rows)) or homes:
        raise DataError(
            f"Column {column!r} holds {shapes_found(cells, found)}, like a person's address or id, which a report "
            "must not print. Use another column under `groups` or `by`, or correct those rows."
        )


def is_sparse(rows: Ints) -> bool:
    """Whether values with these numbers of rows are mostly one person's each."""
    return len(rows) >= FEWEST_VALUES_OF_AN_ID and 2 * len(rows) > int(rows.sum())


def has_too_many_groups(rows: Ints) -> bool:
    mostly_rare = len(rows) >= _MANY_GROUPS and (rows < FEW_ROWS).mean() >= 0.9
    return len(rows) > MAX_GROUPS or is_sparse(rows) or bool(mostly_rare)


def could_be_people(rows: Ints) -> bool:
    """Whether the values are many and small enough to be people whose rows are repeated."""
    return len(rows) >= FEWEST_VALUES_OF_AN_ID and bool(np.median(rows) < _MANY_ROWS)


def hardly_any(mixed: Mask) -> bool:
    """A person's rows agree with each other. A stand-in, such as 0 for everyone with no id, does not."""
    return bool(mixed.mean() <= 0.01)


def not_groups(name: str, column: str, rows: Ints) -> DataError:
    return DataError(
        f"Column {column!r} (attribute {name!r}) has {len(rows):,} different values in "
        f"{counted(int(rows.sum()), 'row')}, so it looks like a name, an id or a raw number and not a group. An "
        f"attribute may have up to {MAX_GROUPS:,} groups, most of them of several people. Use another column, "
        "give it `bins`, or merge small groups with `labels`."
    )


def not_segments(column: str, rows: Ints) -> DataError:
    return DataError(
        f"Column {column!r} has {len(rows):,} different values in {counted(int(rows.sum()), 'row')}, and hardly "
        "any holds people to compare, so it looks like a name or an id and not a segment. Take it out of `by`, "
        "or give it `bins`."
    )
