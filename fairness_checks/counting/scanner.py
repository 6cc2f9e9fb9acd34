"""Runs the GROUP BYs: as few as will do, each once."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairness_checks.counting.cells import Cells, Floats
from fairness_checks.counting.keys import Key, Need, Raw
from fairness_checks.engines.base import Block, Coded, Expr, Query
from fairness_checks.errors import DataError
from fairness_checks.reading.numbers import Sign
from fairness_checks.reading.reader import Reader

MAX_CELLS = 3_000_000
# No policy needs this many values of one column, so the fetch stops here.
MAX_VALUES = 500_000
# Needs share a scan while their joint table is expected to stay this small.
_SHARED_CELLS = 200_000
_ALWAYS_SHARED_KEYS = 4
# A copy of the columns costs two or three scans. It is made when this many are planned, or were made unplanned.
_PLANNED_SCANS_TO_COPY, _PAST_SCANS_TO_COPY = 3, 5


class TooManyCellsError(DataError):
    """The count table is past its limits."""


class Scanner:
    """Counts what is needed, and remembers each count table for any later need that it covers."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._scans: list[tuple[Need, Cells]] = []

    def prefetch(self, needs: Iterable[Need]) -> None:
        """Count ahead for all of these, sharing scans."""
        wanted = [need for need in dict.fromkeys(needs) if self._find(need) is None]
        plans = self._share(wanted)
        if len(plans) > 1:
            self.reader.engine.group_ahead((self._query(plan)[0] for plan in plans), MAX_CELLS + 1)
        if len(plans) >= _PLANNED_SCANS_TO_COPY:
            self.reader.keep()
        for plan in plans:
            try:
                self.cells(plan)
            except TooManyCellsError:
                # The first rows hid how large the joint table is. Its needs will be counted one by one.
                if plan in wanted:
                    raise

    def cells(self, need: Need) -> Cells:
        """The cells of every row, in or out of scope."""
        cells = self._find(need)
        if cells is None:
            if len(self._scans) >= _PAST_SCANS_TO_COPY:
                self.reader.keep()
            cells = self._scan(need)
            self._scans.append((need, cells))
        return cells

    def _find(self, need: Need) -> Cells | None:
        covering = [cells for done, cells in self._scans if done.covers(need)]
        return min(covering, key=lambda cells: len(cells.counts), default=None)

    def _share(self, needs: Sequence[Need]) -> list[Need]:
        """The needs, merged into as few as keep each count table small."""
        keys = {key for need in needs for key in need.keys}
        raw = [key for key in keys if isinstance(key, Raw)]
        # Looking at the first rows costs a query, which a few columns of labels are not worth.
        peek = len(keys) > _ALWAYS_SHARED_KEYS and len(needs) > 1
        if peek:
            self.reader.peek(*(key.column for key in raw))
        variety = {key: key.variety(self.reader) if peek or key not in raw else 1 for key in keys}
        return _pack(needs, variety)

    def _scan(self, need: Need) -> Cells:
        """Count, and count again if what came back shows that the data must be read another way."""
        while True:
            cells, signs, complete = self._count(need)
            if self.reader.learn(signs):
                continue
            if not complete:
                raise _too_many_cells(cells)
            self.reader.settle()
            blanks = [coded.test(lambda value: value in (None, "")) for coded in cells.keyed.values()]
            if not (np.all(blanks, axis=0).any() and self.reader.engine.drop_blank_rows()):
                return cells

    def _query(self, need: Need) -> tuple[Query, list[str]]:
        """The GROUP BY, and the column that each of its probes reads.

        Its keys are the need's own, then the text that each of `_textual` found in place of a number, then probes.
        """
        reader = self.reader
        reader.begin_scan()
        keys = [key.expression(reader) for key in need.keys]
        keys += map(self._unless_number, self._textual(need))
        reductions = [(total.reduction, total.expression(reader)) for total in need.totals]
        probes = reader.probes()
        keys += [probe for _, probe in probes]
        return Query(keys, reductions), [column for column, _ in probes]

    def _count(self, need: Need) -> tuple[Cells, dict[str, set[Sign]], bool]:
        """The cells, what the rows show of how their numbers are written, and whether that is all of them."""
        query, probed = self._query(need)
        signs: dict[str, set[Sign]] = {column: set() for column in probed}
        table = _Table(need)
        for block in self._blocks(need, query):
            columns = iter(block.keys)
            keyed = {key: next(columns) for key in need.keys}
            for key in self._textual(need):
                keyed[key] = _text_or_number(next(columns), keyed[key])
            for column, found in zip(probed, columns, strict=True):
                signs[column].update(sign for sign in Sign if sign.value in found.values)
            table.add(keyed, block.figures)
            if table.is_too_large:
                break
        keyed = {key: self._as_written(key, table.coded(key)) for key in need.keys}
        counts, *totals = table.figures()
        rows = counts.astype(np.int64)
        cells = Cells(
            rows, rows, keyed, dict(zip(need.totals, totals, strict=True)), self.reader.engine.line_of
        )
        return cells, signs, not table.is_too_large

    def _blocks(self, need: Need, query: Query) -> Iterator[Block]:
        engine = self.reader.engine
        if not need.person:
            return engine.blocks(*query, MAX_CELLS + 1)
        highest = [at for at, key in enumerate(need.keys) if key.highest_of_person]
        apart = [at for at in range(len(query.keys)) if at not in highest]
        values = [value for _, value in query.reductions]
        merged_by = [*(query.keys[at] for at in apart), *values, *map(self.reader.key, need.person)]
        people = engine.merge(merged_by, [("max", query.keys[at]) for at in highest])
        places = {at: place for place, at in enumerate(apart)}
        places |= {at: place for place, at in enumerate(highest, len(merged_by) + 1)}
        keys = [people.column(places[at]) for at in range(len(query.keys))]
        totals = [(name, people.column(at)) for at, (name, _) in enumerate(query.reductions, len(apart))]
        return people.blocks(keys, totals, MAX_CELLS + 1)

    def _textual(self, need: Need) -> list[Key]:
        """The keys that read numbers from text."""
        return [key for key in need.keys if key.numeric and self.reader.kind(key.column) == "text"]

    def _as_written(self, key: Key, coded: Coded) -> Coded:
        """A 32-bit 0.7 comes back from most engines as 0.699999988."""
        floats = isinstance(key, Raw) and any(isinstance(value, float) for value in coded.values)
        if floats and self.reader.kind(key.column) == "single":
            return Coded([value and float(str(np.float32(value))) for value in coded.values], coded.codes)
        return coded

    def _unless_number(self, key: Key) -> Expr:
        engine = self.reader.engine
        return engine.case((engine.is_null(self.reader.number(key.column)), self.reader.text(key.column)))


def _pack(needs: Sequence[Need], variety: Mapping[Key, int]) -> list[Need]:
    """The needs in few scans, of about equal size: a table that outgrows the processor's cache is slow to fill."""

    def size(need: Need) -> int:
        return math.prod(variety[key] for key in need.keys)

    def fits(plan: Need, need: Need) -> bool:
        return size(plan | need) <= max(_SHARED_CELLS, size(plan))

    largest_first = sorted(needs, key=size, reverse=True)

    def deal(scans: int, *, evenly: bool) -> list[Need]:
        plans = largest_first[:scans]
        for need in largest_first[scans:]:
            with_room = [at for at, plan in enumerate(plans) if fits(plan, need)]
            if not with_room:
                plans.append(need)
                continue
            at = min(with_room, key=lambda at: size(plans[at] | need)) if evenly else with_room[0]
            plans[at] |= need
        return plans

    fewest = deal(0, evenly=False)
    even = deal(len(fewest), evenly=True)
    return even if len(even) <= len(fewest) else fewest


class _Table:
    """A count table as its blocks arrive."""

    def __init__(self, need: Need) -> None:
        self._size = 0
        self._places: dict[Key, dict[Any, int]] = {key: {} for key in need.keys}
        self._codes = {key: [np.zeros(0, dtype=np.int32)] for key in need.keys}
        self._figures = [[np.zeros(0)] for _ in range(1 + len(need.totals))]

    @property
    def is_too_large(self) -> bool:
        return self._size > MAX_CELLS or max(map(len, self._places.values())) > MAX_VALUES

    def add(self, keyed: Mapping[Key, Coded], figures: Sequence[Floats]) -> None:
        self._size += len(figures[0])
        for key, coded in keyed.items():
            self._codes[key].append(_recode(coded, self._places[key]))
        for parts, values in zip(self._figures, figures, strict=True):
            parts.append(values)

    def coded(self, key: Key) -> Coded:
        return Coded(list(self._places[key]), np.concatenate(self._codes[key]))

    def figures(self) -> list[Floats]:
        return [np.concatenate(parts) for parts in self._figures]


def _text_or_number(texts: Coded, numbers: Coded) -> Coded:
    has_text = texts.test(bool)
    return Coded(
        [*numbers.values, *(text or None for text in texts.values)],
        np.where(has_text, texts.codes + len(numbers.values), numbers.codes),
    )


def _recode(column: Coded, places: dict[Any, int]) -> NDArray[np.int32]:
    """Each cell's place among the values, which grow as new ones turn up. NaN is filed as null."""

    def place(value: object) -> int:
        is_nan = value != value
        return places.setdefault(None if is_nan else value, len(places))

    return column.map(place).astype(np.int32)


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
