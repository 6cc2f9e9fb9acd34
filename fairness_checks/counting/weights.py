"""Tables that are already aggregated: each row stands for as many people as its `count` column says.

The engine adds up the counts that are plainly whole and positive. It groups by any other, such as a zero, a blank
or `1e3`, and those few are read here, where it is known which rows are in scope.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, Mask
from fairness_checks.counting.keys import Key, Need, Raw, Sum, Total
from fairness_checks.counting.values import values_found
from fairness_checks.engines.base import Expr
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, label_key, spelling
from fairness_checks.reading.numbers import SPACERS, Notation, NumberStyle, Sign, decimal_sign
from fairness_checks.reading.reader import Reader
from fairness_checks.wording import counted

MAX_ROWS = 10**13
# Nine digits. Larger counts are too few under MAX_ROWS to crowd the count table.
_LARGEST_SUMMED = 999_999_999
_NOT_A_COUNT = -1
_NO_SIGN = 0
# What published tables print in place of a small count: <5, 1-4, *, x, [c] or the word itself.
_SUPPRESSED = re.compile(
    r"([<>≤≥]=?|(less|fewer) than|under) ?[0-9.,]+ ?%?|[0-9]+ ?(-|to) ?[0-9]+|[*†‡~]+|[(\[]?[cdsx][)\]]?"
    r"|suppress.*|redacted|masked",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CountColumn:
    """The `count` column, with the decimal mark by which the engine reads its text."""

    column: str
    decimal: str

    @staticmethod
    def guess(reader: Reader, column: str) -> CountColumn:
        """As the first rows suggest. Only `as_written` can confirm the mark."""
        is_text = reader.kind(column) == "text"
        notation = reader.notation(column) if is_text else reader.blank_notation(column)
        return CountColumn(column, notation.decimal)

    def weighted(self, need: Need) -> Need:
        """The need with its sums weighted by the count, and with all that `weigh` reads."""
        totals = [_Weighted(self, total) if isinstance(total, Sum) else total for total in need.totals]
        return Need(need.keys, tuple(totals)) | Need((self._sign, self._unsummed), (_Weighted(self),))

    def as_written(self, cells: Cells, blank: Notation, in_scope: Mask) -> CountColumn:
        """The column with the mark that the rows in scope use. If that is another, they must be counted again."""
        return replace(self, decimal=self._notation(cells, blank, in_scope).decimal)

    def weigh(self, cells: Cells, blank: Notation, in_scope: Mask) -> Cells:
        """The same cells, counting people. Out of scope, a bad count is nobody and has no say in the others'."""
        notation = self._notation(cells, blank, in_scope)
        notation.refuse_doubt(whole=True)
        factors = self._factors(cells, notation)
        self._refuse_bad_counts(cells, in_scope & (factors == _NOT_A_COUNT))
        summed = cells.totals[_Weighted(self)]
        if np.dot(summed[in_scope], factors[in_scope]) > MAX_ROWS:
            raise DataError(
                f"The count column {self.column!r} adds up to over {MAX_ROWS:,}, the limit. Check it."
            )
        if not in_scope.all():
            others = self._factors(cells, self._notation(cells, notation, ~in_scope))
            usable = (others >= 0) & (others * cells.row_counts.astype(float) <= MAX_ROWS)
            factors = np.where(in_scope, factors, others * usable)
        totals = dict(cells.totals)
        for total, sums in cells.totals.items():
            if isinstance(total, _Weighted) and total.count == self and total.of:
                totals[total.of] = sums * factors
        return replace(cells, counts=summed.astype(np.int64) * factors, totals=totals)

    def blanks(self, cells: Cells) -> Mask:
        """The cells whose rows give no count."""
        is_unsummed = cells[self._sign].test(lambda sign: sign is None)
        return is_unsummed & cells[self._unsummed].test(
            lambda value: label_key(value) in NO_OUTCOME_SPELLINGS
        )

    def summed(self, reader: Reader) -> Expr:
        """A row's count if it is one that the engine adds up, and otherwise null."""
        engine, kind, raw = reader.engine, reader.kind(self.column), reader.raw(self.column)
        if kind == "text":
            return reader.shared(self, lambda: self._summed_text(reader))
        if kind == "integer":
            # Arrow refuses to make a float of a very long whole number.
            return engine.as_double(engine.case(((raw >= 1) & (raw <= _LARGEST_SUMMED), raw)))
        number = reader.number(self.column)
        # Tested as stored, since a long decimal loses a small fraction as a float.
        is_whole = engine.floor(raw) == raw
        return engine.case((is_whole & (number >= 1.0) & (number <= float(_LARGEST_SUMMED)), number))

    def _summed_text(self, reader: Reader) -> Expr:
        engine = reader.engine
        [first_values] = reader.peek(self.column)
        # A database refuses a statement with a character that its encoding lacks.
        seen = "".join(map(str, first_values))
        spacers = "".join(mark for mark in SPACERS if mark.isascii() or mark in seen)
        separators = spacers + ("," if self.decimal == "." else ".")
        whole = f"[1-9][0-9]{{0,8}}|[1-9][0-9]{{0,2}}([{separators}][0-9]{{3}}){{1,2}}"
        text = _formatted_text(reader, self.column)
        digits = engine.case((engine.matches(text, f"^({whole})([{self.decimal}]00?)?$"), text))
        for separator in separators:
            digits = engine.replace(digits, separator, "")
        number, plain = (
            engine.as_double(engine.replace(digits, ",", ".")),
            engine.plain_count(reader.raw(self.column)),
        )
        return number if plain is None else engine.case((engine.is_null(plain), number), otherwise=plain)

    @property
    def _sign(self) -> Key:
        return _SummedSign(self.column, self)

    @property
    def _unsummed(self) -> Key:
        return _Unsummed(self.column, self)

    def _notation(self, cells: Cells, known: Notation, among: Mask) -> Notation:
        signs = [Sign(sign) for sign in cells.rows_by_value(self._sign, among) if sign]
        texts = [value for value in cells.rows_by_value(self._unsummed, among) if isinstance(value, str)]
        return known.with_signs(signs).with_texts(texts)

    def _factors(self, cells: Cells, notation: Notation) -> Ints:
        """What each cell's weighted totals must be multiplied by: 1 if its counts were summed, else their value."""
        style = notation.style or NumberStyle(".")
        values = cells[self._unsummed].map(lambda value: _parse_count(value, style))
        return np.where(cells[self._sign].test(lambda sign: sign is None), values, 1)

    def _refuse_bad_counts(self, cells: Cells, bad: Mask) -> None:
        if bad.any():
            refuse_suppressed(cells, self._unsummed, bad, f"The count column {self.column!r}")
            raise DataError(
                f"The count column {self.column!r} is negative, fractional or not a number in "
                f"{counted(int(cells.row_counts[bad].sum()), 'row')}: {values_found(cells, self._unsummed, bad)}. "
                "Counts must be whole numbers from 0 up. Correct those rows, or name another column as `count`."
            )


def refuse_suppressed(cells: Cells, key: Key, among: Mask, column: str) -> None:
    """Raise if a figure has been withheld. Small groups are the ones hidden, so no stand-in is safe."""
    hidden = among & cells[key].test(
        lambda value: isinstance(value, str) and _SUPPRESSED.fullmatch(value.strip())
    )
    if hidden.any():
        raise DataError(
            f"{column} is suppressed in {counted(int(cells.row_counts[hidden].sum()), 'row')}: "
            f"{values_found(cells, key, hidden)}. No ratio can be worked out from a hidden figure. Ask for the full "
            "table, or leave those groups or segments out with `where`."
        )


@dataclass(frozen=True)
class _SummedSign(Key):
    """What a summed count shows of the column's decimal mark. Null for a count that is not summed."""

    count: CountColumn

    def expression(self, reader: Reader) -> Expr:
        engine = reader.engine
        is_summed = ~engine.is_null(self.count.summed(reader))
        if reader.kind(self.column) != "text":
            return engine.case((is_summed, _NO_SIGN))
        text = _formatted_text(reader, self.column)
        has_no_mark = engine.is_null(text) | engine.matches(text, "^[^.,]*$")
        sign = engine.case((has_no_mark, _NO_SIGN), otherwise=decimal_sign(engine, text))
        return engine.case((is_summed, sign))

    def variety(self, reader: Reader) -> int:
        return 1


@dataclass(frozen=True)
class _Unsummed(Raw):
    """The raw value of a count that is not summed."""

    count: CountColumn

    def expression(self, reader: Reader) -> Expr:
        engine = reader.engine
        return engine.case((engine.is_null(self.count.summed(reader)), reader.raw(self.column)))

    def variety(self, reader: Reader) -> int:
        return 2


@dataclass(frozen=True)
class _Weighted(Total):
    """The sum of the counts, each times its row's term `of` another sum. A count that is not summed is 1 here."""

    count: CountColumn
    of: Sum | None = None
    reduction = "sum"

    def expression(self, reader: Reader) -> Expr:
        if self.of:
            weight = _Weighted(self.count)
            return reader.shared(weight, lambda: weight.expression(reader)) * self.of.expression(reader)
        engine, summed = reader.engine, self.count.summed(reader)
        return engine.case((engine.is_null(summed), 1.0), otherwise=summed)


def _formatted_text(reader: Reader, column: str) -> Expr:
    """The text of the counts that the engine has no quicker way to read."""
    engine, text = reader.engine, reader.text(column)
    plain = engine.plain_count(reader.raw(column))
    return engine.shared(text if plain is None else engine.case((engine.is_null(plain), text)))


def _parse_count(value: object, style: NumberStyle) -> int:
    number = style.parse(value.strip()) if isinstance(value, str) else NumberStyle(".").parse(spelling(value))
    if number is None or number < 0 or number != number.to_integral_value():
        return _NOT_A_COUNT
    return int(min(number, Decimal(MAX_ROWS + 1)))
