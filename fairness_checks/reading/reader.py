"""An engine's columns by the policy's names: raw, as numbers, as dates, or as people's keys."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping

from fairness_checks.engines.base import MATCHED, PEEK_ROWS, Engine, Expr, Kind
from fairness_checks.errors import DataError
from fairness_checks.policy.source import Source
from fairness_checks.reading.columns import find_column, missing_columns
from fairness_checks.reading.dates import Dates
from fairness_checks.reading.numbers import Notation, Sign


class Reader:
    """Builds expressions for named columns, and learns from each scan how their numbers are written.

    A join's `sides` give each column's own reader, since even its first rows would cost the whole join.
    """

    def __init__(self, engine: Engine, source: Source, sides: Mapping[str, Reader] | None = None) -> None:
        self.engine = engine
        self.notes: list[str] = []
        self.dates = Dates(engine, self.position, source.date_format)
        self.percent_is_points = source.percent == "points"
        self._source = source
        self._sides = sides or {}
        self._peeked: dict[str, list[object]] = {MATCHED: [1]}
        self._notations: dict[str, Notation] = {}
        # The columns whose every row has been probed, and those read as numbers since the last scan began.
        self._settled: set[str] = set()
        self._in_use: dict[str, None] = {}
        self._holds: dict[tuple[str, str], bool] = {}
        self._required: set[str] = set()
        self._shared: dict[Hashable, Expr] = {}

    def has(self, column: str) -> bool:
        """Whether some header matches the name."""
        return bool(find_column(column, self.engine.headers))

    def require(self, columns: Iterable[str]) -> None:
        """Each column must be there, and mean one thing."""
        columns = [column for column in columns if column not in self._required]
        if absent := [column for column in columns if not self.has(column)]:
            raise missing_columns(absent, self.engine.headers, self.engine.source)
        for column in columns:
            self._refuse_unlike_copies(column)
            self._required.add(column)

    def position(self, column: str) -> int:
        """The place of the column's first match among the headers."""
        positions = find_column(column, self.engine.headers)
        if not positions:
            raise missing_columns([column], self.engine.headers, self.engine.source)
        return positions[0]

    def raw(self, column: str) -> Expr:
        """The column as it is stored."""
        return self.engine.column(self.position(column))

    def kind(self, column: str) -> Kind:
        """The column's stored type."""
        return self.engine.kind(self.position(column))

    def text(self, column: str) -> Expr:
        """The column as trimmed text."""
        return self.engine.as_text(self.raw(column))

    def peek(self, *columns: str) -> list[list[object]]:
        """The first values of each column. They may steer how to count, and never what is counted."""
        for side in dict.fromkeys(self._sides.values()):
            own = [column for column in columns if self._sides.get(column) is side]
            self._peeked.update(zip(own, side.peek(*own), strict=True))
        if unseen := [column for column in dict.fromkeys(columns) if column not in self._peeked]:
            rows = self.engine.head([self.raw(column) for column in unseen], PEEK_ROWS)
            for at, column in enumerate(unseen):
                self._peeked[column] = [row[at] for row in rows if row[at] not in (None, "")]
        return [self._peeked[column] for column in columns]

    def holds(self, column: str, pattern: str) -> bool:
        """Whether any row's text matches. The first rows may prove it, and only a scan can rule it out."""
        if (column, pattern) not in self._holds:
            early = any(re.match(pattern, str(value).strip()) for value in self.peek(column)[0])
            self._holds[column, pattern] = early or self._any_row(
                self.engine.matches(self.text(column), pattern)
            )
        return self._holds[column, pattern]

    def number(self, column: str) -> Expr:
        """A 64-bit float, or null where the value is missing or is not a number.

        Text is read in the style that the first rows suggest, until a scan's `probes` settle it.
        """
        if self.kind(column) != "text":
            return self.engine.as_double(self.raw(column))
        self._in_use[column] = None
        if style := self.notation(column).style:
            return style.expression(self.engine, self.engine.shared(self.text(column)))
        return self.engine.parse_number(self.raw(column))

    def shared(self, name: Hashable, build: Callable[[], Expr]) -> Expr:
        """An expression that is built once, and that a statement spells out once however often it is used."""
        if name not in self._shared:
            self._shared[name] = self.engine.shared(build())
        return self._shared[name]

    def keep(self, *numbers: str) -> None:
        """Tell the engine that several scans will read the required columns, and these as numbers."""
        columns = [*sorted(self._required), *([MATCHED] if self._sides else [])]
        self.engine.keep([*map(self.raw, columns), *map(self.number, numbers)])

    def blank_notation(self, column: str) -> Notation:
        """What is known of a column's numbers before any value is seen."""
        return Notation(column, self._source, self._sides.get(column, self).engine.delimiter == ";")

    def notation(self, column: str) -> Notation:
        """What is known so far of how a text column writes its numbers."""
        if column not in self._notations:
            texts = (value for value in self.peek(column)[0] if isinstance(value, str))
            self._notations[column] = self.blank_notation(column).with_texts(texts)
        return self._notations[column]

    def begin_scan(self) -> None:
        """Start noting which columns the next scan reads as numbers."""
        self._in_use.clear()

    def probes(self) -> list[tuple[str, Expr]]:
        """More keys for the scan, which show how each column that it reads as a number is written."""
        return [
            (column, probe)
            for column in list(self._in_use)
            if column not in self._settled
            for probe in self.notation(column).probes(self.engine, self.text(column), self.number(column))
        ]

    def learn(self, signs: Mapping[str, Iterable[Sign]]) -> bool:
        """Take in what the probes found. True if some column must now be read another way."""
        before = {column: self._notations[column].style for column in signs}
        self._notations |= {
            column: self._notations[column].with_signs(seen) for column, seen in signs.items()
        }
        return any(self._notations[column].style != style for column, style in before.items())

    def settle(self) -> None:
        """The scan saw every row, and changed no style."""
        for column in self._in_use:
            self._notations[column].refuse_doubt()
            self._settled.add(column)

    def has_percent_signs(self, column: str) -> bool:
        """Whether a scan has read a number of the column from a percentage."""
        return column in self._notations and Sign.PERCENT in self._notations[column].signs

    def key(self, column: str, *, as_text: bool = False) -> Expr:
        """A person's key, null where blank. `as_text` lets it meet a key stored another way."""
        engine = self.engine
        if self.kind(column) == "integer":
            return self.text(column) if as_text else self.raw(column)
        if self.kind(column) != "text":
            number = engine.as_double(self.raw(column))
            if not as_text:
                return number
            whole = engine.as_integer(engine.case((engine.floor(number) == number, self.raw(column))))
            return engine.case(
                (engine.is_null(whole), engine.as_text(number)), otherwise=engine.as_text(whole)
            )
        return engine.parse_key(self.raw(column))

    def _any_row(self, test: Expr) -> bool:
        found = self.engine.group([self.engine.case((test, 1), otherwise=0)], [], 2)
        return 1 in [row[0] for rows in found for row in rows]

    def _refuse_unlike_copies(self, column: str) -> None:
        engine, positions = self.engine, find_column(column, self.engine.headers)
        if len(positions) == 1:
            return
        first, *others = (engine.as_text(engine.column(at)) for at in positions)
        for other in others:
            alike = engine.case((first == other, 1), (engine.is_null(first) & engine.is_null(other), 1))
            if self._any_row(engine.is_null(alike)):
                raise DataError(
                    f"{engine.source} has {len(positions)} columns named {column!r}, and their values differ. "
                    "Rename or remove the one that the policy does not mean. For a text file or a sheet, give "
                    "every column a name of its own with `skip: 1` and `columns: [...]` under `data`."
                )
