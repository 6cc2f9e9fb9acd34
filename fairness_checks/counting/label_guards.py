"""Labels that are not the groups or segments that the policy takes them for: totals, people, non-answers.

Each attribute and `by` column is vetted here before any of its labels is printed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, Mask, distinct
from fairness_checks.counting.groups import UNKNOWN, Grouping, Note, named_labels
from fairness_checks.counting.keys import Key
from fairness_checks.counting.values import FEWEST_VALUES_OF_AN_ID, shapes_found, values_found
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TOTAL_SPELLINGS, label_key, spelling
from fairness_checks.no_answers import is_doubtful, is_unknown
from fairness_checks.policy.groups import Attribute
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

# Counts the selected and all people of each label, then of the unknown. It may cost a scan, so it is put off.
Outcomes = Callable[[], Ints]


def vet_groups(cells: Cells, name: str, attribute: Attribute, grouping: Grouping, outcomes: Outcomes) -> None:
    """Raise unless an attribute's labels look like groups. A label that its `labels` name is taken on trust."""
    assert attribute.column
    column, named = attribute.column, named_labels(attribute)
    rows = grouping.add_up(cells.counts)[:-1]
    unnamed = [at for at, key in enumerate(grouping.keys) if key not in named]
    if _has_too_many_groups(rows) or (unnamed and _could_be_people(rows) and _fix_the_outcome(outcomes())):
        raise _not_groups(name, column, rows)
    alike = [at for at in unnamed if is_street(grouping.keys[at]) or has_long_number(grouping.keys[at])]
    _refuse_identifiers(cells, column, [grouping.labels[at] for at in unnamed])
    _refuse_homes(cells, column, {grouping.labels[at]: int(rows[at]) for at in alike})
    refuse_totals(column, (grouping.labels[at] for at in unnamed if grouping.keys[at] in TOTAL_SPELLINGS))
    _refuse_sums(column, grouping, unnamed, outcomes)
    keys = set(grouping.keys)
    for at in unnamed:
        if is_doubtful(grouping.keys[at], keys):
            raise _doubtful(name, column, grouping.labels[at], int(rows[at]))


def vet_segments(
    cells: Cells, column: str, grouping: Grouping, outcomes: Outcomes, has_mixed_groups: Callable[[], bool]
) -> None:
    """Raise unless a `by` column's labels look like segments. Among these, a long number may be a job's."""
    rows = grouping.add_up(cells.counts)[:-1]
    if _is_sparse(rows) or (_could_be_people(rows) and not has_mixed_groups()):
        raise _not_segments(column, rows)
    streets = [at for at, key in enumerate(grouping.keys) if is_street(key)]
    _refuse_identifiers(cells, column, grouping.labels)
    _refuse_homes(cells, column, {grouping.labels[at]: int(rows[at]) for at in streets})
    _refuse_sums(column, grouping, range(len(rows)), outcomes)


def mixes_groups(segments: Grouping, groups: Grouping) -> bool:
    """Whether more than a very few of the segments hold people of several groups."""
    width, filled = len(groups.labels) + 1, segments.codes != UNKNOWN
    pairs, _ = distinct((segments.codes * width + groups.codes % width)[filled], len(segments.labels) * width)
    groups_by_segment = np.bincount(pairs // width)
    return not _hardly_any(groups_by_segment > 1)


def refuse_totals(column: str, totals: Iterable[object]) -> None:
    """Raise for the first of these values, if there is one, as a spreadsheet's total."""
    for value in totals:
        raise DataError(
            f"Column {column!r} holds {spelling(value)!r}, which looks like a spreadsheet's total and not a "
            f"person. Leave it out with `where: {{column: {column}, none_of: [{spelling(value)}]}}` under "
            "`data`, or name it in `labels` or `one_of` if it is real."
        )


def refuse_text(cells: Cells, key: Key, unknown: Sequence[str] = ()) -> None:
    """Raise if a column with `bins` holds text that does not mean unknown."""
    unknown_keys = {*map(label_key, unknown), *NO_OUTCOME_SPELLINGS}

    def is_text(value: object) -> bool:
        own = label_key(value)
        return isinstance(value, str) and own not in unknown_keys and not is_unknown(own)

    text = cells[key].test(is_text)
    if text.any():
        raise DataError(
            f"Column {key.column!r} has `bins`, but has text instead of a number in "
            f"{counted(cells.rows(text), 'row')}: {values_found(cells, key, text)}. Correct those rows, "
            "remove `bins`, or list the values under the attribute's `unknown`."
        )


def refuse_wide_intersection(name: str, grouping: Grouping) -> None:
    """Raise if an intersection has more groups than an attribute may."""
    if len(grouping.labels) > MAX_GROUPS:
        raise DataError(
            f"The intersection {name!r} has {len(grouping.labels):,} groups, and the limit is {MAX_GROUPS:,}. "
            "Intersect fewer attributes, or merge groups with `labels`."
        )


def note_twins(name: str, grouping: Grouping, note: Note) -> None:
    """Point out groups whose labels differ only in spaces or punctuation."""
    by_letters: dict[str, str] = {}
    for text, key in zip(grouping.labels, grouping.keys, strict=True):
        letters = re.sub(r"[\s.,'-]", "", key)
        twin = by_letters.setdefault(letters, text)
        if letters.isalpha() and twin != text:
            note(
                f"{name}: {twin!r} and {text!r} are counted apart. If they are one group, merge them with `labels`."
            )


def _refuse_sums(column: str, grouping: Grouping, places: Iterable[int], outcomes: Outcomes) -> None:
    """A label such as `All` is a total if its counts are the sum of others'."""
    suspects = [
        at for at in places if _SUM_WORDS.search(grouping.keys[at]) and "other" not in grouping.keys[at]
    ]
    # Where every label has the word, as in 'Black / Total', it sets none apart.
    if 0 < len(suspects) < len(grouping.labels):
        counts = outcomes()
        sums = (at for at in suspects if _is_sum(counts[at], np.delete(counts, at, axis=0)))
        refuse_totals(column, (grouping.labels[at] for at in sums))


def _is_sum(counts: Ints, others: Ints) -> bool:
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


def _refuse_identifiers(cells: Cells, column: str, labels: Sequence[str]) -> None:
    if found := list(filter(is_identifier, labels)):
        raise _personal(cells, column, found)


def _refuse_homes(cells: Cells, column: str, rows: dict[str, int]) -> None:
    """Labels that look like streets or ids may be shops. They are people's if most of their rows are in rare ones."""
    rare = {label: count for label, count in rows.items() if count < FEW_ROWS}
    if 2 * sum(rare.values()) > sum(rows.values()):
        raise _personal(cells, column, list(rare))


def _fix_the_outcome(outcomes: Ints) -> bool:
    """Whether both outcomes occur, and yet hardly any group has both."""
    selected, rows = outcomes[:-1].T
    return bool(0 < selected.sum() < rows.sum()) and _hardly_any((selected > 0) & (selected < rows))


def _is_sparse(rows: Ints) -> bool:
    """Whether values with these numbers of rows are mostly one person's each."""
    return len(rows) >= FEWEST_VALUES_OF_AN_ID and 2 * len(rows) > int(rows.sum())


def _has_too_many_groups(rows: Ints) -> bool:
    mostly_rare = len(rows) >= _MANY_GROUPS and (rows < FEW_ROWS).mean() >= 0.9
    return len(rows) > MAX_GROUPS or _is_sparse(rows) or bool(mostly_rare)


def _could_be_people(rows: Ints) -> bool:
    """Whether the values are many and small enough to be people whose rows are repeated."""
    return len(rows) >= FEWEST_VALUES_OF_AN_ID and bool(np.median(rows) < _MANY_ROWS)


def _hardly_any(mixed: Mask) -> bool:
    """A person's rows agree with each other. A stand-in, such as 0 for everyone with no id, does not."""
    return bool(mixed.mean() <= 0.01)


def _not_groups(name: str, column: str, rows: Ints) -> DataError:
    return DataError(
        f"Column {column!r} (attribute {name!r}) has {len(rows):,} different values in "
        f"{counted(int(rows.sum()), 'row')}, so it looks like a name, an id or a raw number and not a group. An "
        f"attribute may have up to {MAX_GROUPS:,} groups, most of them of several people. Use another column, "
        "give it `bins`, or merge small groups with `labels`."
    )


def _not_segments(column: str, rows: Ints) -> DataError:
    return DataError(
        f"Column {column!r} has {len(rows):,} different values in {counted(int(rows.sum()), 'row')}, and hardly "
        "any holds people to compare, so it looks like a name or an id and not a segment. Take it out of `by`, "
        "or give it `bins`."
    )


def _personal(cells: Cells, column: str, labels: list[str]) -> DataError:
    return DataError(
        f"Column {column!r} holds {shapes_found(cells, labels)}, like a person's address or id, which a report "
        "must not print. Use another column under `groups` or `by`, or correct those rows."
    )


def _doubtful(name: str, column: str, label: str, rows: int) -> DataError:
    text = "VALUE" if may_be_personal(label, rows) else label
    return DataError(
        f"Column {column!r} holds {'a value' if text != label else repr(label)} in "
        f"{counted(rows, 'row')}, which could be a group or could mean no answer. Say which under the "
        f"attribute {name!r}: `unknown: [{text!r}]`, or `labels: {{{text!r}: {text!r}}}` to keep it as a group."
    )
