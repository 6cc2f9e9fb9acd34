"""Runs the GROUP BYs: as few as will do, each once."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from fairness_checks.counting.cells import Cells
from fairness_checks.counting.keys import Key, Need, Raw
from fairness_checks.engines.base import Expr
from fairness_checks.engines.blocks import Coded
from fairness_checks.errors import DataError
from fairness_checks.reading.numbers import Sign
from fairness_checks.reading.reader import Reader

MAX_CELLS = 3_000_000
# No policy needs this many values of one column, so the fetch stops here.
MAX_VALUES = 500_000
# Needs share a scan while their joint table is expected to stay this small.
_SHARED_CELLS = 200_000
_ALWAYS_SHARED_KEYS = 4


class TooManyCellsError(DataError):
    """The count table is past its limits."""


class Scanner:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._scans: list[tuple[Need, Cells]] = []

    def prefetch(self, needs: Iterable[Need]) -> None:
        """Count ahead for all of these, sharing scans."""
        wanted = [need for need in dict.fromkeys(needs) if self._find(need) is None]
        for plan in self._share(wanted):
            try:
                self.cells(plan)
            except TooManyCellsError:
                # The first rows hid how large the joint table is. Its needs will be counted one by one.
                if plan in wanted:
                    raise

    def cells(self, need: Need) -> Cells:
        if (cells := self._find(need)) is None:
            cells = self._scan(need)
            self._scans.append((need, cells))
        return cells

    def _find(self, need: Need) -> Cells | None:
        covering = [cells for done, cells in self._scans if done.covers(need)]
        return min(covering, key=lambda cells: len(cells.counts), default=None)

    def _share(self, needs: Sequence[Need]) -> Iterator[Need]:
        keys = {key for need in needs for key in need.keys}
        raw = [key for key in keys if isinstance(key, Raw)]
        # Looking at the first rows costs a query, which a few columns of labels are not worth.
        peek = len(keys) > _ALWAYS_SHARED_KEYS and len(needs) > 1
        if peek:
            self.reader.peek(*(key.column for key in raw))
        variety = {key: key.variety(self.reader) if peek or key not in raw else 1 for key in keys}

        def size(need: Need) -> int:
            return math.prod(variety[key] for key in need.keys)

        plans: list[Need] = []
        for need in sorted(needs, key=size, reverse=True):
            for at, plan in enumerate(plans):
                if size(plan | need) <= max(_SHARED_CELLS, size(plan)):
                    plans[at] = plan | need
                    break
            else:
                plans.append(need)
        yield from plans

    def _scan(self, need: Need) -> Cells:
        """Count, and count again if what came back shows that the data must be read another way."""
        while True:
            cells, signs, complete = self._count(need)
            if self.reader.learn(signs):
                continue
            if not complete:
                raise _too_many_cells(cells)
            self.reader.settle()
            empty = np.all(
                [coded.map(lambda value: value in (None, "")) for coded in cells.keyed.values()], axis=0
            )
            if not (empty.any() and self.reader.engine.drop_blank_rows()):
                return cells

    def _count(self, need: Need) -> tuple[Cells, dict[str, set[Sign]], bool]:
        """The cells, what the rows show of how their numbers are written, and whether that is all of them."""
        reader, engine = self.reader, self.reader.engine
        reader.begin_scan()
        keys = [key.expression(reader) for key in need.keys]
        textual = [
            at for at, key in enumerate(need.keys) if key.numeric and reader.kind(key.column) == "text"
        ]
        keys += [self._unless_number(need.keys[at]) for at in textual]
        reductions = [(total.reduction, total.expression(reader)) for total in need.totals]
        probes = reader.probes()
        signs: dict[str, set[Sign]] = {column: set() for column, _ in probes}

        indexes: list[dict[Any, int]] = [{} for _ in need.keys]
        parts: list[list[Any]] = [[] for _ in range(len(need.keys) + 1 + len(need.totals))]
        complete = True
        for block in engine.blocks([*keys, *(probe for _, probe in probes)], reductions, MAX_CELLS + 1):
            for (column, _), found in zip(probes, block.keys[len(keys) :], strict=True):
                signs[column].update(sign for sign in Sign if sign.value in found.values)
            columns = list(block.keys)
            for at, texts in zip(textual, block.keys[len(need.keys) : len(keys)], strict=True):
                columns[at] = _text_or_number(texts, columns[at])
            codes = [_recode(column, index) for column, index in zip(columns, indexes, strict=False)]
            for part, values in zip(parts, (*codes, *block.figures), strict=True):
                part.append(values)
            if sum(map(len, parts[0])) > MAX_CELLS or max(map(len, indexes)) > MAX_VALUES:
                complete = False
                break
        arrays: list[Any] = [np.concatenate(part) if part else np.zeros(0, dtype=np.int32) for part in parts]
        keyed = {
            key: Coded(self._as_written(key, list(index)), codes)
            for key, index, codes in zip(need.keys, indexes, arrays, strict=False)
        }
        counts, *totals = arrays[len(indexes) :]
        totalled = dict(zip(need.totals, totals, strict=True))
        rows = counts.astype(np.int64)
        return Cells(rows, rows, keyed, totalled, engine.line_of), signs, complete

    def _as_written(self, key: Key, values: list[Any]) -> list[Any]:
        """A 32-bit 0.7 comes back from most engines as 0.699999988."""
        floats = isinstance(key, Raw) and any(isinstance(value, float) for value in values)
        if floats and self.reader.kind(key.column) == "single":
            return [value and float(str(np.float32(value))) for value in values]
        return values

    def _unless_number(self, key: Key) -> Expr:
        engine = self.reader.engine
        return engine.case((engine.is_null(self.reader.number(key.column)), self.reader.text(key.column)))


def _text_or_number(texts: Coded, numbers: Coded) -> Coded:
    has_text = texts.map(bool).astype(bool)
    return Coded(
        [*numbers.values, *(text or None for text in texts.values)],
        np.where(has_text, texts.codes + len(numbers.values), numbers.codes),
    )


def _recode(column: Coded, index: dict[Any, int]) -> Any:
    """Each cell's place in the index, which grows as values turn up. NaN is filed as null."""
    return column.map(lambda value: index.setdefault(value if value == value else None, len(index))).astype(
        np.int32
    )


def _too_many_cells(cells: Cells) -> TooManyCellsError:
    widest = max(cells.keyed, key=lambda key: len(cells[key].values))
    advice = "It looks like an id, a name or a raw number: use another column, or give it `bins` or a cutoff."
    if not isinstance(widest, Raw):
        advice = "They are text where numbers or dates were expected: check the column."
    elif len(cells[widest].values) <= MAX_VALUES:
        advice = "Use fewer `by` or `within` columns, or split the data."
    return TooManyCellsError(
        f"The count table is past its limit of {MAX_CELLS:,} cells or {MAX_VALUES:,} values in a column. "
        f"Column {widest.column!r} has the most different values. {advice}"
    )
