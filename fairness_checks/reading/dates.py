"""A column's dates as numbers such as 20270131, which sort and subtract in any engine.

One scan lists the column's different dates, and Python reads those. An engine that cannot look them up is then told
where the year, month and day stand in each layout that occurs.
"""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fairness_checks.dates import PIVOT, Calendar, Reading
from fairness_checks.engines.base import Engine, Expr, Query
from fairness_checks.errors import DataError

# What a year adds to a date's number.
YEAR = 10_000
_MOST_DATES = 500_000
_NUMERIC_DATE = "^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}([ T,].*)?$"
_SHORT_DATE_AND_TIME = "^.{6,12}[ T,]+[0-9]{1,2}:.*$"
_TIME = "^(,?[ T][0-9]{1,2}:[0-9]{2}(:[0-9]{2})?( ?(AM|PM|am|pm))?)?$"
_NOON = 120_000.0


class _Layout(NamedTuple):
    """The dates whose parts stand in the same places, each given as a start and a length."""

    pattern: str
    year: tuple[int, int]
    month: tuple[int, int]
    day: tuple[int, int]

    @staticmethod
    def of(text: str, reading: Reading) -> _Layout:
        places = reading.year, reading.month, reading.day
        date = text[: max(place.stop for place in places)]
        marks = (
            "[0-9]" if mark.isdigit() else "[A-Za-z]" if mark.isalpha() else f"[{mark}]" for mark in date
        )
        year, month, day = ((place.start, place.stop - place.start) for place in places)
        return _Layout(f"^{''.join(marks)}([ T,].*)?$", year, month, day)

    @property
    def end(self) -> int:
        return max(map(sum, (self.year, self.month, self.day)))


class _Survey(NamedTuple):
    calendar: Calendar
    layouts: Sequence[_Layout]
    # The texts that are not dates.
    others: set[str]


def date_number(date: dt.date) -> float:
    """What `Dates.number` gives for this date."""
    return float(date.year * YEAR + date.month * 100 + date.day)


class Dates:
    """Builds the expressions that read columns as dates. `position` finds a column among the engine's."""

    def __init__(self, engine: Engine, position: Callable[[str], int], date_format: str | None) -> None:
        self._engine = engine
        self._position = position
        self._built: dict[tuple[str, str], Expr] = {}
        self._format = date_format
        self._surveys: dict[str, _Survey] = {}

    def is_stored(self, column: str) -> bool:
        """Whether the engine holds the column as dates, and can take them apart."""
        return self._stored(column) is not None

    def text(self, column: str) -> Expr:
        """The text without most of any time of day, so that it has few different values."""
        engine, text = self._engine, self._text(column)
        first_ten = engine.substring(text, 0, 10)
        if self.is_stored(column):
            return first_ten
        is_iso = (engine.substring(text, 4, 1) == "-") & (engine.substring(text, 7, 1) == "-") & (text < ":")
        return engine.case(
            (first_ten == text, text),
            (is_iso, first_ten),
            (engine.matches(text, _NUMERIC_DATE), first_ten),
            (engine.matches(text, _SHORT_DATE_AND_TIME), engine.substring(text, 0, 12)),
            otherwise=engine.substring(text, 0, 18),
        )

    def survey(self, *columns: str) -> None:
        """Learn how these columns write their dates, in one pass where the engine can."""
        unseen = [each for each in columns if not (each in self._surveys or self.is_stored(each))]
        queries = [Query([self.text(column)], []) for column in unseen]
        self._engine.group_ahead(queries, _MOST_DATES)
        for column, query in zip(unseen, queries, strict=True):
            blocks = self._engine.blocks(*query, _MOST_DATES)
            texts = [text for block in blocks for text in block.keys[0].values if text is not None]
            if len(texts) + 1 >= _MOST_DATES:
                raise DataError(
                    f"Column {column!r} has too many different values to be dates. Check its name."
                )
            calendar = Calendar.of(column, texts, self._format)
            # Many dates have one shape, and any one of them shows its layout.
            shapes = {re.sub("[0-9]", "9", text): text for text in calendar.dates}
            layouts = sorted(
                {_Layout.of(text, calendar.dates[text]) for text in shapes.values()}, reverse=True
            )
            self._surveys[column] = _Survey(calendar, layouts, set(texts) - calendar.dates.keys())

    def number(self, column: str) -> Expr:
        """The date's number, or null where the value is not a date."""
        stored = self._stored(column)
        return self._shared(("date", column), lambda: self._parsed(column) if stored is None else stored)

    def has_short_years(self, column: str) -> bool:
        """Whether some of a surveyed column's years leave the century open."""
        return column in self._surveys and any(
            layout.year[1] == 2 for layout in self._surveys[column].layouts
        )

    def moment(self, column: str) -> Expr:
        """For a column of text, a number that orders its dates and times. Null where either cannot be read."""
        engine, date = self._engine, self.number(column)
        layouts = self._surveys[column].layouts
        if not layouts:
            return date
        time = engine.shared(self._part(column, [(layout.end, 20) for layout in layouts]))
        digits = engine.case((engine.matches(time, _TIME) & ~(time == ""), time))
        for mark in (",", "T", ":", " ", "AM", "PM", "am", "pm"):
            digits = engine.replace(digits, mark, "")
        written = engine.as_double(digits)
        clock = engine.shared(
            engine.case((engine.matches(time, "^.*:.*:.*$"), written), otherwise=written * 100.0)
        )
        of_the_day = engine.case(
            (time == "", 0.0),
            (engine.matches(time, "^.*(AM|am)$") & (clock >= _NOON), clock - _NOON),
            (engine.matches(time, "^.*(PM|pm)$") & (clock < _NOON), clock + _NOON),
            otherwise=clock,
        )
        return date * 1e6 + of_the_day

    def _shared(self, name: tuple[str, str], build: Callable[[], Expr]) -> Expr:
        if name not in self._built:
            self._built[name] = self._engine.shared(build())
        return self._built[name]

    def _stored(self, column: str) -> Expr | None:
        return self._engine.date_number(self._position(column))

    def _text(self, column: str) -> Expr:
        return self._shared(
            ("text", column), lambda: self._engine.as_text(self._engine.column(self._position(column)))
        )

    def _parsed(self, column: str) -> Expr:
        self.survey(column)
        engine, layouts = self._engine, self._surveys[column].layouts
        if not layouts:
            return engine.case((engine.is_null(self._text(column)) & (self._text(column) == ""), 0.0))
        dates = self._surveys[column].calendar.dates
        numbers = {text: int(date_number(reading.date)) for text, reading in dates.items()}
        if (found := engine.look_up(self.text(column), numbers)) is not None:
            return found
        year = engine.as_double(self._part(column, [layout.year for layout in layouts]))
        if self.has_short_years(column):
            year = engine.case((year < PIVOT, year + 2000.0), (year < 100, year + 1900.0), otherwise=year)
        day = engine.as_double(self._part(column, [layout.day for layout in layouts]))
        return year * float(YEAR) + self._month(column) * 100.0 + day

    def _month(self, column: str) -> Expr:
        engine, survey = self._engine, self._surveys[column]
        text = self._part(column, [layout.month for layout in survey.layouts])
        numbers = {date[reading.month]: reading.date.month for date, reading in survey.calendar.dates.items()}
        if all(map(str.isdigit, numbers)):
            return engine.as_double(text)
        name = engine.shared(text)
        return engine.case(*((name == spelled, float(number)) for spelled, number in sorted(numbers.items())))

    def _part(self, column: str, places: Sequence[tuple[int, int]]) -> Expr:
        """The text at each layout's own place. Null where the value is not a date."""
        engine = self._engine
        layout = self._shared(("layout", column), lambda: self._layout(column))
        parts = [
            (layout == at, engine.substring(self._text(column), *place)) for at, place in enumerate(places)
        ]
        return engine.case(*parts)

    def _layout(self, column: str) -> Expr:
        engine, text = self._engine, self._text(column)
        _, layouts, others = self._surveys[column]
        if len(layouts) == 1 and others <= {""}:
            return engine.case((~engine.is_null(text) & ~(text == ""), 0))
        tests = [(engine.matches(text, layout.pattern), at) for at, layout in enumerate(layouts)]
        # Such as 30 February.
        unreal = [other for other in sorted(others) if any(re.match(each.pattern, other) for each in layouts)]
        return engine.case(*([(engine.is_in(self.text(column), unreal), -1)] if unreal else []), *tests)
