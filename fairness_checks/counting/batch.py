"""The data as checks see it: counts of the rows in scope, with the policy's meanings applied."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fairness_checks.counting import label_guards
from fairness_checks.counting.attributes import attribute_groups, attribute_keys, refuse_unreadable
from fairness_checks.counting.cells import Cells, Ints
from fairness_checks.counting.conditions import NO, YES, Walk, settle_missing, walk
from fairness_checks.counting.groups import Grouping, intersect
from fairness_checks.counting.keys import Need
from fairness_checks.counting.scanner import Scanner
from fairness_checks.counting.scope import Scope
from fairness_checks.counting.segments import Segments, segments, split_key, split_labels
from fairness_checks.counting.values import personal
from fairness_checks.policy.conditions import OutOfOrder
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.policy.occasion import Occasion
from fairness_checks.privacy import FEW_ROWS
from fairness_checks.result import Filtered
from fairness_checks.wording import UNKNOWN_LABEL


class Batch(Scope):
    """One batch of rows under one policy: its groups, segments and decisions, cell by cell.

    `folder` is where the policy's relative paths start, and the `occasion` says where earlier runs are stored.
    """

    def __init__(
        self,
        scanner: Scanner,
        definitions: Definitions,
        out_of_order: OutOfOrder = "error",
        folder: Path = Path(),
        occasion: Occasion | None = None,
    ) -> None:
        super().__init__(scanner, definitions)
        self.folder = folder
        self.occasion = occasion
        self._out_of_order = out_of_order
        self._groupings: dict[tuple[Cells, str], Grouping] = {}
        self._splits: dict[tuple[Cells, Split], Grouping] = {}
        self._segments: dict[tuple[Cells, tuple[Split, ...]], Segments] = {}
        # The single-column attributes that some check counts, and the attributes and splits vetted so far.
        self._counted: set[str] = set()
        self._vetted: set[str | Split] = set()

    def attribute_need(self, attribute: str) -> Need:
        """What must be counted to tell an attribute's groups."""
        self._counted.update(self.definitions.parts(attribute))
        parts = [self.definitions.groups[part] for part in self.definitions.parts(attribute)]
        return Need(tuple(dict.fromkeys(key for part in parts for key in attribute_keys(part))))

    def split_need(self, splits: Sequence[Split]) -> Need:
        """What must be counted to tell segments or strata."""
        return Need(tuple(map(split_key, splits)))

    def decision_need(self) -> Need:
        """What must be counted to tell the decision."""
        return self.condition_need(*self.definitions.deciding)

    def groups(self, cells: Cells, attribute: str) -> Grouping:
        """The attribute's groups in `cells`, which are in scope or `unfiltered`."""
        if (cells, attribute) not in self._groupings:
            definition = self.definitions.groups[attribute]
            if definition.intersection:
                grouping = intersect([self.groups(cells, part) for part in definition.intersection])
            elif self.in_scope(cells):
                grouping = attribute_groups(cells, definition, self.note)
            else:
                kept = self.groups(self.cells(self.attribute_need(attribute)), attribute).labels
                grouping = self._unfiltered_groups(cells, attribute, kept)
            self._groupings[cells, attribute] = grouping
            if self.in_scope(cells) and attribute not in self._vetted:
                self._vetted.add(attribute)
                self._vet_groups(cells, attribute)
        return self._groupings[cells, attribute]

    def segments(self, cells: Cells, by: tuple[Split, ...]) -> Segments:
        """As `strata`, for labels that will be printed."""
        for split in by:
            if not (split.bins or split.every or split in self._vetted):
                self._vetted.add(split)
                self._vet_segments(cells, split)
        return self.strata(cells, by)

    def strata(self, cells: Cells, splits: tuple[Split, ...]) -> Segments:
        """The combinations of the splits' labels that occur."""
        if (cells, splits) not in self._segments:
            parts = [self.split(cells, split) for split in splits]
            self._segments[cells, splits] = segments(cells, splits, parts)
        return self._segments[cells, splits]

    def filtered(self) -> Iterator[Filtered]:
        """What `where` removed from each group of the attributes that were counted."""
        if not self.definitions.data.where:
            return
        for attribute in self.counted_attributes:
            before = self.unfiltered(self.cells(self.attribute_need(attribute)))
            grouping, counts = self.groups(before.cells, attribute), before.cells.counts
            removed = grouping.add_up(counts * ~before.kept).tolist()
            totals = grouping.add_up(counts).tolist()
            for group, rows, total in zip([*grouping.labels, UNKNOWN_LABEL], removed, totals, strict=True):
                if total:
                    yield Filtered(attribute=attribute, group=group, rows=rows, total=total)

    def decision(self, cells: Cells) -> Ints:
        """YES, NO, EXCLUDED or WITHDRAWN for each cell. With no decision in the policy, every cell is NO."""
        if decision := self.definitions.decision:
            decision.refuse_unstated_harm()
            everyone = np.ones(len(cells.counts), dtype=bool)
            return settle_missing(self.states(cells, decision), everyone, decision, cells, "The decision")
        return self.walk(cells).end_to_end if self.definitions.steps else np.full(len(cells.counts), NO)

    def walk(self, cells: Cells, out_of_order: OutOfOrder | None = None) -> Walk:
        """Each cell's way through the policy's stages."""
        stages = self.definitions.steps
        states = [self.states(cells, stage) for stage in stages]
        return walk(cells, stages, states, out_of_order or self._out_of_order)

    @property
    def counted_attributes(self) -> list[str]:
        """The single-column attributes that some check counts, in the policy's order."""
        return [attribute for attribute in self.definitions.groups if attribute in self._counted]

    def split(self, cells: Cells, split: Split) -> Grouping:
        """One split's labels in these cells."""
        if (cells, split) not in self._splits:
            self._splits[cells, split] = split_labels(
                cells, split, self.note, self.definitions.data.date_format
            )
            self.refuse_unclear_percent(split.column, split.bins)
        return self._splits[cells, split]

    def _vet_groups(self, cells: Cells, name: str) -> None:
        attribute, grouping = self.definitions.groups[name], self.groups(cells, name)
        refuse_unreadable(cells, attribute)
        if attribute.intersection:
            label_guards.refuse_wide_intersection(name, grouping)
        elif attribute.bins:
            key = attribute_keys(attribute)[0]
            label_guards.refuse_text(cells, key, attribute.unknown)
            self.refuse_unclear_percent(key.column, attribute.bins)
        elif attribute.column:
            label_guards.vet_groups(cells, name, attribute, grouping, lambda: self._selected_and_rows(name))
            label_guards.note_twins(name, grouping, self.note)

    def _vet_segments(self, cells: Cells, split: Split) -> None:
        label_guards.vet_segments(
            cells,
            split.column,
            self.split(cells, split),
            outcomes=lambda: self._selected_and_rows(split),
            has_mixed_groups=lambda: self._has_mixed_groups(split),
        )

    def _has_mixed_groups(self, split: Split) -> bool:
        for attribute in self.counted_attributes:
            cells = self.cells(self.split_need([split]) | self.attribute_need(attribute))
            if label_guards.mixes_groups(self.split(cells, split), self.groups(cells, attribute)):
                return True
        return False

    def _selected_and_rows(self, of: str | Split) -> Ints:
        """For each label of an attribute or split, then the unknown. With no decision read, nobody is selected."""
        deciding = self.definitions.deciding
        conditions = deciding if all(map(self.is_counted, deciding)) else ()
        need = self.attribute_need(of) if isinstance(of, str) else self.split_need([of])
        cells = self.cells(need | self.condition_need(*conditions))
        grouping = self.groups(cells, of) if isinstance(of, str) else self.split(cells, of)
        met = [self.test(condition).states(cells) == YES for condition in conditions]
        selected = cells.counts * (np.all(met, axis=0) if met else False)
        return np.column_stack([grouping.add_up(selected), grouping.add_up(cells.counts)])

    def _unfiltered_groups(self, cells: Cells, attribute: str, kept: Sequence[str]) -> Grouping:
        """Rows out of scope were never vetted, so a label of theirs alone is shown only if many share it."""
        grouping = attribute_groups(cells, self.definitions.groups[attribute], lambda _: None, kept)
        others = grouping.rows_by_label(cells)
        for label in kept:
            del others[label]
        rare = {label for label, rows in others.items() if rows < FEW_ROWS}
        return grouping.without(personal(others) | rare)
