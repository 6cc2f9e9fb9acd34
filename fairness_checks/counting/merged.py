"""A batch under `keep: furthest`, whose cells count people and not rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairness_checks.counting.attributes import attribute_keys
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Ints
from fairness_checks.counting.conditions import MISSING
from fairness_checks.counting.furthest import Meaning, Merger
from fairness_checks.counting.groups import UNKNOWN, Grouping
from fairness_checks.counting.keys import Key, Need
from fairness_checks.counting.scope import Unfiltered
from fairness_checks.policy.conditions import Condition, Filter
from fairness_checks.policy.groups import Split
from fairness_checks.result import Accounting


class MergedBatch(Batch):
    """Values are vetted and listed on the rows. Checks see each person once."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._people: dict[Cells, Cells] = {}
        self._merged_rows = 0
        # What checks have asked to count, and which of those keys divide people into segments or strata.
        self._asked = Need()
        self._splitting: set[Key] = set()

    def prefetch(self, needs: Iterable[Need]) -> None:
        needs = list(needs)
        for need in needs:
            self._asked |= need
        super().prefetch(needs)

    def split_need(self, splits: Sequence[Split]) -> Need:
        need = super().split_need(splits)
        self._splitting.update(need.keys)
        return need

    def cells(self, need: Need) -> Cells:
        self._asked |= need
        rows = super().cells(need)
        if rows not in self._people:
            # Vetting a group may ask for these very cells, so the first answer stands.
            self._people.setdefault(rows, self._merge(rows))
        return self._people[rows]

    def accounting(self, cells: Cells, states: Ints) -> Accounting:
        return replace(super().accounting(cells, states), superseded=self._merged_rows)

    def _merge(self, rows: Cells) -> Cells:
        selections = self._tested(rows, self.selections)
        labels = self._tested(rows, filter(None, [self.definitions.label]))
        keys = {name: attribute_keys(self.definitions.groups[name]) for name in self.counted_attributes}
        groupings = {name: self.groups(rows, name) for name in keys if rows.keyed.keys() >= set(keys[name])}
        outcomes = [Meaning((self.test(each).key,), self.states(rows, each)) for each in selections]
        answers = [Meaning(keys[name], grouping.codes) for name, grouping in groupings.items()]
        for label in labels:
            states = self.states(rows, label)
            answers.append(Meaning((self.test(label).key,), np.where(states == MISSING, UNKNOWN, states)))

        merger = Merger(self._scanner, self.definitions.data.id or (), self._kept_values(rows))
        own = self._own(rows, [*outcomes, *answers], [*selections, *labels])
        people = merger.merge(rows, outcomes, answers, own)
        known: dict[Filter, Ints] = dict(zip(selections, people.outcomes, strict=True))
        for label in labels:
            known[label] = np.where(people.answers[-1] == UNKNOWN, MISSING, people.answers[-1])
        cells = replace(people.cells, states=known)
        for (name, grouping), codes in zip(groupings.items(), people.answers, strict=False):
            self._groupings[cells, name] = Grouping(grouping.labels, codes)
        self._unfiltered[cells] = self._beside_the_removed(cells, rows, groupings)
        self._merged_rows = rows.rows() - cells.rows()
        return cells

    def _tested(self, rows: Cells, conditions: Iterable[Condition]) -> list[Condition]:
        return [each for each in conditions if self.is_counted(each) and self.test(each).key in rows.keyed]

    def _own(self, rows: Cells, meanings: Sequence[Meaning], merged: Sequence[Condition]) -> Need:
        """What else checks read of these rows, which must be the same in all of a person's."""
        others = [each for each in self._tests if isinstance(each, Condition) and each not in merged]
        also_read = self._splitting | {self.test(each).key for each in others}
        replaced = {key for meaning in meanings for key in meaning.keys} - also_read
        for name in self.counted_attributes:
            replaced |= set(attribute_keys(self.definitions.groups[name])) - also_read
        keys = tuple(key for key in rows.keyed if key in self._asked.keys and key not in replaced)
        return Need(keys, tuple(total for total in rows.totals if total in self._asked.totals))

    def _beside_the_removed(self, people: Cells, rows: Cells, attributes: Iterable[str]) -> Unfiltered:
        """The people, and then the rows that `where` removed, known only by their groups."""
        before = self.unfiltered(rows)
        removed, none = ~before.kept, np.zeros(len(people.counts), dtype=bool)
        counts = np.append(people.counts, before.cells.counts[removed])
        cells = Cells(counts, counts, {}, {}, people.line_of)
        for name in attributes:
            own = self.groups(people, name)
            wider = self._unfiltered_groups(before.cells, name, own.labels)
            places = np.array([*map(wider.labels.index, own.labels), UNKNOWN])
            codes = np.append(places[own.codes], wider.codes[removed])
            self._groupings[cells, name] = Grouping(wider.labels, codes)
        return Unfiltered(
            cells, np.append(~none, before.kept[removed]), np.append(none, before.blank[removed])
        )
