"""An attribute's groups and a `by` column's segments, looked over before any of their labels is printed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fairness_checks.counting import label_guards as guards
from fairness_checks.counting.cells import Cells, Ints, distinct
from fairness_checks.counting.conditions import YES
from fairness_checks.counting.groups import (
    UNKNOWN,
    label_source,
    named_labels,
    note_twins,
    refuse_text,
    refuse_wide_intersection,
)
from fairness_checks.counting.keys import Bands
from fairness_checks.labels import TOTAL_SPELLINGS, label_key
from fairness_checks.policy.groups import Split

if TYPE_CHECKING:
    from fairness_checks.counting.batch import Batch


def vet_groups(batch: Batch, cells: Cells, name: str) -> None:
    attribute, grouping = batch.definitions.groups[name], batch.groups(cells, name)
    if not attribute.column:
        refuse_wide_intersection(name, grouping)
    elif isinstance(key := label_source(attribute.column, attribute.bins, attribute.unknown), Bands):
        refuse_text(cells, key, attribute.unknown)
        batch.refuse_unclear_percent(attribute.column, attribute.bins)
    else:
        _vet_labels(batch, cells, name, attribute.column)


def vet_segments(batch: Batch, cells: Cells, split: Split) -> None:
    grouping = batch.split(cells, split)
    rows = grouping.add_up(cells.counts)[:-1]
    if guards.is_sparse(rows) or (guards.could_be_people(rows) and not _mixes_groups(batch, split)):
        raise guards.not_segments(split.column, rows)
    guards.refuse_identifiers(cells, split.column, grouping.rows_by_label(cells), are_groups=False)
    _refuse_sums(batch, split, split.column, grouping.labels, set())


def _vet_labels(batch: Batch, cells: Cells, name: str, column: str) -> None:
    grouping, named = batch.groups(cells, name), named_labels(batch.definitions.groups[name])
    rows = grouping.add_up(cells.counts)[:-1]
    unnamed = [label for label in grouping.labels if label_key(label) not in named]
    if guards.has_too_many_groups(rows) or (
        unnamed and guards.could_be_people(rows) and _fixes_the_outcome(batch, name)
    ):
        raise guards.not_groups(name, column, rows)
    by_label = grouping.rows_by_label(cells)
    guards.refuse_identifiers(cells, column, {label: by_label[label] for label in unnamed}, are_groups=True)
    guards.refuse_totals(column, (label for label in unnamed if label_key(label) in TOTAL_SPELLINGS))
    _refuse_sums(batch, name, column, grouping.labels, named)
    guards.refuse_doubtful(name, column, by_label, named)
    note_twins(name, grouping.labels, batch.note)


def _fixes_the_outcome(batch: Batch, attribute: str) -> bool:
    """Whether both outcomes occur, and yet hardly any group has both."""
    selected, rows = _selected_and_rows(batch, attribute)[:-1].T
    return bool(0 < selected.sum() < rows.sum()) and guards.hardly_any((selected > 0) & (selected < rows))


def _mixes_groups(batch: Batch, split: Split) -> bool:
    for attribute in batch.counted_attributes:
        cells = batch.cells(batch.split_need([split]) | batch.attribute_need(attribute))
        parts, groups = batch.split(cells, split), batch.groups(cells, attribute)
        width, filled = len(groups.labels) + 1, parts.codes != UNKNOWN
        pairs, _ = distinct((parts.codes * width + groups.codes % width)[filled], len(parts.labels) * width)
        if not guards.hardly_any(np.bincount(pairs // width) > 1):
            return True
    return False


def _refuse_sums(batch: Batch, of: str | Split, column: str, labels: Sequence[str], named: set[str]) -> None:
    suspects = [at for at in guards.named_like_sums(labels) if label_key(labels[at]) not in named]
    # Where every label has the word, as in 'Black / Total', it sets none apart.
    if 0 < len(suspects) < len(labels):
        counts = _selected_and_rows(batch, of)
        sums = (at for at in suspects if guards.is_sum(counts[at], np.delete(counts, at, axis=0)))
        guards.refuse_totals(column, (labels[at] for at in sums))


def _selected_and_rows(batch: Batch, of: str | Split) -> Ints:
    """For each label of an attribute or a split, then the unknown. Where no check reads the decision, none is."""
    deciding = batch.definitions.deciding
    conditions = deciding if all(map(batch.is_counted, deciding)) else ()
    need = batch.attribute_need(of) if isinstance(of, str) else batch.split_need([of])
    cells = batch.cells(need | batch.condition_need(*conditions))
    grouping = batch.groups(cells, of) if isinstance(of, str) else batch.split(cells, of)
    met = [batch.test(condition).states(cells) == YES for condition in conditions]
    selected = cells.counts * (np.all(met, axis=0) if met else False)
    return np.column_stack([grouping.add_up(selected), grouping.add_up(cells.counts)])
