"""What each column holds. The first rows choose which columns to count, and the counts are of every row."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from fairness_checks.counting.keys import Day, Key, Need, Raw
from fairness_checks.counting.people import repeats
from fairness_checks.counting.scanner import Scanner, TooManyCellsError
from fairness_checks.counting.values import personal
from fairness_checks.dates import readings
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key, spelling
from fairness_checks.no_answers import is_doubtful, is_unknown
from fairness_checks.privacy import is_identifier
from fairness_checks.reading.numbers import Notation, NumberStyle
from fairness_checks.reading.reader import Reader
from fairness_checks.starter.names import phrase
from fairness_checks.wording import listed

MOST_LABELS = 50
_TICKS = {*TRUTH, "x", "checked", "unchecked"}


@dataclass(frozen=True)
class Profile:
    """A column's rows by label, commonest first. It has no labels if there are too many to count."""

    column: str
    labels: Mapping[str, int]
    notation: Notation

    @cached_property
    def keys(self) -> set[str]:
        return set(map(label_key, self.labels))

    @cached_property
    def blanks(self) -> list[str]:
        """Labels that a run takes as no outcome."""
        return [label for label in self.labels if label_key(label) in NO_OUTCOME_SPELLINGS]

    @cached_property
    def filled(self) -> list[str]:
        return [label for label in self.labels if label not in self.blanks]

    @cached_property
    def answers(self) -> list[str]:
        """Labels that a run does not count as unknown."""
        return [label for label in self.labels if not is_unknown(label_key(label), self.keys)]

    @property
    def doubtful(self) -> list[str]:
        """Labels that stop a run until the policy says whether they are groups."""
        return [label for label in self.answers if is_doubtful(label_key(label), self.keys)]

    @property
    def is_yes_no(self) -> bool:
        return bool(self.filled) and self.keys - NO_OUTCOME_SPELLINGS <= TRUTH.keys()

    @property
    def is_box(self) -> bool:
        """Whether it is a box on a form, which is ticked, not ticked or unanswered."""
        marks = set(map(label_key, self.answers)) - NO_OUTCOME_SPELLINGS
        # Some forms export a ticked box as its own label.
        is_own_label = len(marks) == 1 and phrase(min(marks)) in phrase(self.column)
        return bool(self.labels) and (marks <= _TICKS or is_own_label)

    @cached_property
    def numbers(self) -> dict[str, float]:
        """The labels that are numbers, if most are. A percentage is its fraction."""
        style = NumberStyle(self.notation.with_texts(self.labels).decimal)
        parsed = {label: float(number) for label in self.labels if (number := style.parse(label)) is not None}
        return parsed if 2 * len(parsed) >= len(set(self.answers) - set(self.blanks)) else {}

    @property
    def is_whole(self) -> bool:
        """Whether its numbers could count people."""
        return bool(self.numbers) and all(each >= 0 and each.is_integer() for each in self.numbers.values())

    @property
    def total(self) -> float:
        return sum(number * self.labels[label] for label, number in self.numbers.items())

    @cached_property
    def is_dates(self) -> bool:
        return 2 * sum(bool(readings(label)) for label in self.filled) > len(self.filled)

    def rows(self, labels: Iterable[str]) -> int:
        return sum(self.labels[label] for label in labels)

    def shown(self, labels: Sequence[str]) -> str:
        """The labels for a sentence, without any that could be a person's."""
        hidden = personal(self.labels)
        safe = [label for label in labels if label not in hidden and not readings(label)]
        if len(safe) == len(labels):
            return listed(safe)
        return f"{listed(safe)} and values that are not shown" if safe else "values that are not shown"


class Table:
    """The data's columns, each counted when it is first asked for."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._scanner = Scanner(reader)
        self._profiles: dict[str, Profile] = {}
        self.headers = [header for header in dict.fromkeys(reader.engine.headers) if phrase(header)]
        first = dict(zip(self.headers, reader.peek(*self.headers), strict=True))
        if not any(first.values()):
            raise DataError(
                f"There are no rows in {reader.engine.source}, so there is nothing to propose from."
            )
        self._nested = {name for name in first if any(isinstance(each, list | dict) for each in first[name])}
        self._first = {name: set(map(spelling, values)) for name, values in first.items()}
        self._refuse_no_header()
        self._scanner.prefetch(
            Need((self._key(name),)) for name in self.headers if self._starts_with_few(name)
        )

    def __getitem__(self, column: str) -> Profile:
        if column not in self._profiles:
            self._profiles[column] = Profile(
                column, self._labels(column), self._reader.blank_notation(column)
            )
        return self._profiles[column]

    def has_few_labels(self, column: str) -> bool:
        return self._starts_with_few(column) and 0 < len(self[column].labels) <= MOST_LABELS

    def starts_with_dates(self, column: str) -> bool:
        return any(map(readings, self._first[column]))

    def starts_with_numbers(self, column: str) -> bool:
        first = dict.fromkeys(self._first[column], 1)
        return bool(Profile(column, first, self._reader.blank_notation(column)).numbers)

    def repeats(self, *columns: str) -> int:
        """How many rows have the same values in these columns as an earlier one."""
        for column in columns:
            self._reader.engine.read_as_key(self._reader.position(column))
        return repeats(self._reader, columns, {})

    def pairs(self, one: str, other: str) -> list[tuple[object, object]]:
        """The values that two columns have in the same row."""
        keys = self._key(one), self._key(other)
        cells = self._scanner.cells(Need(keys))
        left, right = ([cells[key].values[code] for code in cells[key].codes] for key in keys)
        return list(zip(left, right, strict=True))

    def ends(self, column: str) -> tuple[float, float] | None:
        """The lowest and the highest number."""
        engine, number = self._reader.engine, self._reader.number(column)
        is_number = engine.case((engine.is_null(number), 0), otherwise=1)
        batches = engine.group([is_number], [("min", number), ("max", number)], 2)
        found = [(low, high) for rows in batches for has_numbers, _, low, high in rows if has_numbers]
        return found[0] if found else None

    def _starts_with_few(self, column: str) -> bool:
        return column not in self._nested and len(self._first[column]) <= MOST_LABELS

    def _key(self, column: str) -> Key:
        has_times = any(":" in text and readings(text) for text in self._first[column])
        return Day(column) if has_times else Raw(column)

    def _labels(self, column: str) -> dict[str, int]:
        if column in self._nested:
            return {}
        key = self._key(column)
        try:
            rows_by_value = self._scanner.cells(Need((key,))).rows_by_value(key)
        except TooManyCellsError:
            return {}
        shown: dict[str, str] = {}
        labels: Counter[str] = Counter()
        for value, rows in rows_by_value.items():
            labels[shown.setdefault(label_key(value), spelling(value))] += rows
        return dict(labels.most_common())

    def _refuse_no_header(self) -> None:
        """Such headers are a person's values, which a policy would print."""
        recurring = [
            name for name, values in self._first.items() if spelling(name) in values and len(values) > 1
        ]
        if any(map(is_identifier, self.headers)) or len(recurring) >= max(2, len(self.headers) / 3):
            raise DataError(
                f"The first line of {self._reader.engine.source} looks like a row, not a header. Name every "
                "column, as in `--columns age,sex,hired`."
            )
