"""Dates as people write them. Which number is the day is settled by a whole column, and never by one value."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fairness_checks.errors import DataError

Order = Literal["ymd", "dmy", "mdy"]
ORDERS: tuple[Order, ...] = ("ymd", "dmy", "mdy")
# Two-digit years from here up are in the 1900s, as in POSIX.
PIVOT = 69

_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, 9)} | {
    "sept": 9
}
_YEAR = "([0-9]{4}|[0-9]{2})"
# Each form, with the orders that its three parts can have.
_FORMS: dict[str, tuple[Order, ...]] = {
    "([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})": ("ymd",),
    "([0-9]{2})-([0-9]{2})-([0-9]{2})": ORDERS,
    f"([0-9]{{1,2}})[-/.]([0-9]{{1,2}})[-/.]{_YEAR}": ("dmy", "mdy"),
    f"([0-9]{{1,2}})[-/ ]?([a-z]{{3}})[-/ ]?{_YEAR}": ("dmy",),
    "([0-9]{1,2})(?:st|nd|rd|th|[.])?[-/ ]([a-z]{3,9})[.,]?[-/ ]([0-9]{4})": ("dmy",),
    "([a-z]{3,9})[.]?[-/ ]([0-9]{1,2})(?:st|nd|rd|th)?,?[-/ ]([0-9]{4})": ("mdy",),
    "((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})": ("ymd",),
}
_STATED_FORMS: dict[Order, str] = {
    "ymd": "([0-9]{2})[/.]?([0-9]{2})[/.]?([0-9]{2})",
    "dmy": f"([0-9]{{2}})([0-9]{{2}}){_YEAR}",
    "mdy": f"([0-9]{{2}})([0-9]{{2}}){_YEAR}",
}
# A time of day may follow, whole or cut short.
_REST = "(?:[ T,].*)?"
_PARTS = {"Y": "y", "y": "y", "m": "m", "b": "m", "B": "m", "d": "d", "e": "d"}


class Reading(NamedTuple):
    """A date, and where in its text the year, month and day stand."""

    date: dt.date
    year: slice
    month: slice
    day: slice


def order_of(date_format: str) -> Order:
    """The order of the parts in a `strftime` format, which is all that a date's own text can leave open.

    >>> order_of("%m/%d/%Y %H:%M")
    'mdy'
    """
    parts = "".join(_PARTS.get(letter, "") for letter in re.findall("%-?(.)", date_format))
    for order in ORDERS:
        if parts == order:
            return order
    raise ValueError('expected a format with a day, a month and a year, such as "%m/%d/%Y" or "%d/%m/%Y".')


def readings(text: str, stated: Order | None = None) -> dict[Order, Reading]:
    """Each real date that the text could be. One that can be read in only one way is so under every order.

    >>> {order: str(reading.date) for order, reading in readings("3/6/2026").items()}
    {'dmy': '2026-06-03', 'mdy': '2026-03-06'}
    """
    forms = {_STATED_FORMS[stated]: (stated,)} if stated else {}
    for form, orders in (forms | _FORMS).items():
        if match := re.fullmatch(form + _REST, text, re.IGNORECASE | re.ASCII):
            found = {order: reading for order in orders if (reading := _reading(match, order))}
            return dict.fromkeys(ORDERS, found[orders[0]]) if found and len(orders) == 1 else found
    return {}


def _reading(match: re.Match[str], order: Order) -> Reading | None:
    places = [slice(*match.span(order.index(part) + 1)) for part in "ymd"]
    year, month, day = (match.string[place] for place in places)
    century = 0 if len(year) == 4 else 1900 if int(year) >= PIVOT else 2000
    try:
        date = dt.date(century + int(year), MONTHS.get(month.lower()) or int(month), int(day))
    except ValueError:
        return None
    return Reading(date, *places)


def lone_date(text: str) -> dt.date | None:
    """The date, if the text can be only one."""
    dates = {reading.date for reading in readings(text).values()}
    return dates.pop() if len(dates) == 1 else None


@dataclass(frozen=True)
class Calendar:
    """The reading of each of a column's values that is a date."""

    dates: dict[str, Reading]

    @staticmethod
    def of(column: str, values: Iterable[object], date_format: str | None) -> Calendar:
        """`values` are all that the column holds.

        >>> str(Calendar.of("applied", ["3/6/2026", "3/26/2026"], None).date("3/6/2026"))
        '2026-03-06'
        """
        stated = order_of(date_format) if date_format else None
        found = {text: ways for text in map(str, values) if (ways := readings(text, stated))}
        order = stated or _only_order(column, found)
        return Calendar({text: ways[order] for text, ways in found.items() if order in ways})

    def date(self, value: object) -> dt.date | None:
        reading = self.dates.get(str(value))
        return reading.date if reading else None


def _only_order(column: str, found: dict[str, dict[Order, Reading]]) -> Order:
    orders = [order for order in ORDERS if all(order in ways for ways in found.values())]
    if not orders:
        raise DataError(
            f"Column {column!r} has some dates with the day first, and some with the month first. Write them all "
            "in one way, such as 2027-01-31."
        )
    open_texts = [text for text, ways in found.items() if len({ways[order].date for order in orders}) > 1]
    if not open_texts:
        return orders[0]
    # Where dates are written with full stops, the day comes first.
    if "dmy" in orders and all(re.match("[0-9]+[.]", text) for text in open_texts):
        return "dmy"
    raise DataError(
        f"No date in column {column!r} shows which number is the day and which the month. Say so under `data`, "
        'with `date_format: "%m/%d/%Y"` or `date_format: "%d/%m/%Y"`.'
    )
