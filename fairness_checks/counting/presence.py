"""`present`: a column that is filled only for some people, such as a hire date."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass

from fairness_checks.counting.keys import Key
from fairness_checks.engines.base import Expr
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key, spelling
from fairness_checks.reading.reader import Reader

ANY_VALUE = "(any date or number)"
_FIGURE = "^.*[1-9].*$"
# The dates that spreadsheets and databases write in place of none.
_STAND_IN = (
    "^((0001|1753|1899|1900|9999)[-/][0-9]{2}[-/][0-9]{2}|1970-01-01"
    "|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](0001|1753|1899|1900|9999))([ T].*)?$"
)


@dataclass(frozen=True)
class Filled(Key):
    """The text, with every date or number that is not `listed` made the same, as there may be millions."""

    listed: tuple[str, ...]

    def expression(self, reader: Reader) -> Expr:
        engine = reader.engine
        if any(type(value) is dt.date for value in reader.peek(self.column)[0][:1]):
            return reader.raw(self.column)
        text = engine.shared(reader.text(self.column))
        return engine.case(
            *([(engine.is_in(text, self.listed), text)] if self.listed else []),
            # Most values are blank or a recent date, and need no pattern.
            (text == "", text),
            ((text >= "20") & (text < "21"), "1"),
            (engine.matches(text, _FIGURE) & ~engine.matches(text, _STAND_IN), "1"),
            otherwise=text,
        )

    def variety(self, reader: Reader) -> int:
        return 10


def is_figure(value: object) -> bool:
    """Whether the value is a real date or number, or an id."""
    return bool(re.match(_FIGURE, spelling(value))) and not re.match(_STAND_IN, spelling(value))


def is_filled(value: object) -> bool | None:
    """None for a value that may well stand for none.

    >>> [is_filled(value) for value in ("2026-04-15", "Weak interview", "N/A", "-", "no", "1900-01-01")]
    [True, True, False, False, None, None]
    """
    key = label_key(value)
    if key.strip("-\u2013\u2014") in NO_OUTCOME_SPELLINGS | {"nat"}:
        return False
    is_word = any(map(str.isalpha, key)) and not re.match(_STAND_IN, spelling(value))
    return True if is_figure(value) or (is_word and TRUTH.get(key, True)) else None
