"""Numbers saved as text: which mark is the decimal one, and what a percent sign means."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import IntEnum
from functools import reduce
from sys import float_info

from fairness_checks.engines.base import BLANKS, PLAIN_NUMBER, Engine, Expr
from fairness_checks.errors import DataError
from fairness_checks.policy.source import Source

SPACERS = " \u00a0\u202f'\u2019"
_CURRENCIES = "$€£"
_INFINITY = "[iI][nN][fF]([iI][nN][iI][tT][yY])?"
_HAS_A_MARK, _HAS_A_COMMA, _HAS_A_PERCENT_SIGN = "^.*[.,].*$", "^.*,.*$", "^.*%$"


@dataclass(frozen=True)
class NumberStyle:
    """How one column writes its numbers, when a plain cast will not do."""

    decimal: str
    percent_is_fraction: bool = True

    @property
    def pattern(self) -> str:
        """Matches a number in this style, with any grouping, currency or percent sign."""
        grouping = "," if self.decimal == "." else "."
        whole = f"([1-9][0-9]{{0,2}}([{grouping}{SPACERS}][0-9]{{3}})+|[0-9]+)"
        digits = f"({whole}([{self.decimal}][0-9]*)?|[{self.decimal}][0-9]+)"
        suffix = f"([eE][+-]?0*[0-9]{{1,3}}|[{SPACERS}]?[%{_CURRENCIES}])?"
        return f"^[+-]?([{_CURRENCIES}][{SPACERS}]?-?)?{digits}{suffix}$"

    @property
    def replacements(self) -> list[tuple[str, str]]:
        """What turns a match of `pattern` into a plain number. 60% becomes 60e-2, which is exactly 0.6."""
        marks = [(",", "")] if self.decimal == "." else [(".", ""), (",", ".")]
        percent = ("%", "e-2" if self.percent_is_fraction else "")
        return [*marks, *((symbol, "") for symbol in SPACERS + _CURRENCIES), percent]

    def parse(self, text: str) -> Decimal | None:
        """The number that a text spells, if any.

        >>> NumberStyle(",").parse("1.200,5"), NumberStyle(".").parse("60%")
        (Decimal('1200.5'), Decimal('0.60'))
        """
        if not re.match(self.pattern, text):
            return None
        for old, new in self.replacements:
            text = text.replace(old, new)
        return Decimal(text) if re.match(PLAIN_NUMBER, text) else None

    def expression(self, engine: Engine, text: Expr) -> Expr:
        """What `parse` does, in an engine."""
        plain = reduce(lambda value, swap: engine.replace(value, *swap), self.replacements, text)
        finite = engine.parse_number(engine.case((engine.matches(text, self.pattern), plain)))
        # Not every database has an infinity, and the largest float is past every cutoff too.
        number = engine.case(
            (~engine.is_null(finite), finite),
            (engine.matches(text, f"^[+]?{_INFINITY}$"), float_info.max),
            (engine.matches(text, f"^-{_INFINITY}$"), -float_info.max),
        )
        return engine.shared(number)


_WITH_POINT, _WITH_COMMA = NumberStyle(".").pattern, NumberStyle(",").pattern
_ANY_NUMBER = f"^({_WITH_POINT[1:-1]}|{_WITH_COMMA[1:-1]}|[+-]?{_INFINITY})$"


class Sign(IntEnum):
    """What one value shows about its column's numbers."""

    FORMATTED = 1  # $5, or any other number that a plain cast cannot read
    POINT = 2  # 0.5
    COMMA = 3  # 0,5
    UNCLEAR_POINT = 4  # 1.200
    UNCLEAR_COMMA = 5  # 1,200
    PERCENT = 6  # 60%
    LARGE = 7  # 60


@dataclass(frozen=True)
class Notation:
    """The signs seen in a column. One row with a sign is as good as many, so their order cannot matter.

    Files that separate by semicolon come from places where a point may group thousands.
    """

    column: str
    source: Source
    semicolons: bool
    signs: frozenset[Sign] = frozenset()

    @property
    def decimal(self) -> str:
        """The decimal mark. With both marks in use it is the point, and the commas are left over as text."""
        comma = Sign.COMMA in self.signs and Sign.POINT not in self.signs
        return self.source.decimal or ("," if comma else ".")

    @property
    def style(self) -> NumberStyle | None:
        """None where a plain cast will do."""
        if self.decimal == "." and Sign.FORMATTED not in self.signs:
            return None
        return NumberStyle(self.decimal, self.source.percent != "points")

    def with_texts(self, texts: Iterable[str]) -> Notation:
        """The notation once these values have been seen."""
        signs = set(self.signs)
        for text in {text.strip(BLANKS) for text in texts}:
            if not re.match(PLAIN_NUMBER, text) and re.match(_ANY_NUMBER, text):
                signs.add(Sign.FORMATTED)
            if re.match(_HAS_A_MARK, text):
                point, comma = re.match(_WITH_POINT, text), re.match(_WITH_COMMA, text)
                if point and comma:
                    signs.add(Sign.UNCLEAR_COMMA if "," in text else Sign.UNCLEAR_POINT)
                elif point or comma:
                    signs.add(Sign.POINT if point else Sign.COMMA)
        return replace(self, signs=frozenset(signs))

    def with_signs(self, signs: Iterable[Sign]) -> Notation:
        """The notation once a scan has found these signs."""
        learnt = replace(self, signs=self.signs.union(signs))
        if learnt.style == self.style:
            return learnt
        # These two were read off numbers in the wrong style.
        return replace(learnt, signs=learnt.signs - {Sign.PERCENT, Sign.LARGE})

    def probes(self, engine: Engine, text: Expr, number: Expr) -> list[Expr]:
        """Expressions that give each row's signs, as `with_texts` does, for those that could still matter."""
        case, matches, probes = engine.case, engine.matches, []
        text = engine.shared(text) if self.style or self.semicolons else text
        if self.style is None:
            formatted = case((matches(text, _ANY_NUMBER), Sign.FORMATTED.value))
            probes.append(case((engine.is_null(number), formatted)))
        elif not self.source.percent:
            percent = matches(text, _HAS_A_PERCENT_SIGN) & ~engine.is_null(number)
            probes.append(
                case((percent, Sign.PERCENT.value), ((number > 1.0) | (number < -1.0), Sign.LARGE.value))
            )
        if not (self.source.decimal or Sign.POINT in self.signs) and (self.style or self.semicolons):
            # Once commas are known, only a value that they cannot read has more to say.
            telling = engine.is_null(number) if Sign.COMMA in self.signs else matches(text, _HAS_A_MARK)
            probes.append(case((telling, decimal_sign(engine, text))))
        return probes

    def refuse_doubt(self, *, whole: bool = False) -> None:
        """For when every row has been seen. Among `whole` numbers, 1,200 can only be twelve hundred."""
        if not (self.source.decimal or self.signs & {Sign.POINT, Sign.COMMA}):
            if Sign.UNCLEAR_COMMA in self.signs and (self.semicolons or not whole):
                raise self._unclear_mark("1,200")
            if Sign.UNCLEAR_POINT in self.signs and self.semicolons:
                raise self._unclear_mark("1.200")
        if self.signs >= {Sign.PERCENT, Sign.LARGE}:
            raise unclear_percent(self.column, "also numbers above 1 without one")

    def _unclear_mark(self, example: str) -> DataError:
        return DataError(
            f"Column {self.column!r} writes numbers like {example}, which could be 1200 or 1.2. "
            "Say which mark is the decimal one with `decimal: '.'` or `decimal: ','` under `data`."
        )


def decimal_sign(engine: Engine, text: Expr) -> Expr:
    """The Sign of a text that has a point or a comma in it. Null unless it is a number."""
    case, matches = engine.case, engine.matches
    unclear = case(
        (matches(text, _HAS_A_COMMA), Sign.UNCLEAR_COMMA.value), otherwise=Sign.UNCLEAR_POINT.value
    )
    point = case((matches(text, _WITH_COMMA), unclear), otherwise=Sign.POINT.value)
    return case((matches(text, _WITH_POINT), point), (matches(text, _WITH_COMMA), Sign.COMMA.value))


def unclear_percent(column: str, conflict: str) -> DataError:
    """The error for a percent sign that could mean a fraction or points."""
    return DataError(
        f"Column {column!r} has percent signs, but {conflict}. Under `data`, set `percent: points` "
        "if 60% means 60, or `percent: fraction` if it means 0.6."
    )
