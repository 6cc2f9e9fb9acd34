"""Match the columns that a policy names to the headers that the data has."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from fairness_checks.errors import DataError, did_you_mean
from fairness_checks.privacy import FEW_ROWS, is_amount, is_identifier, may_be_personal, shape
from fairness_checks.wording import listed

# What a cell holds, and a column is seldom called: a number, a date or an answer.
_VALUE = re.compile(r"[-+($€£]*[0-9][0-9.,:/ T%)-]*|yes|no|true|false|male|female|[fm]", re.IGNORECASE)
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[ _.-]+(?=[^\W_])")
_SPACE_BESIDE_A_LETTER = re.compile(r"(?<=[^\W\d]) (?=\w)|(?<=\w) (?=[^\W\d])")


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """Equal for headers that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold().split())


@lru_cache(maxsize=4096)
def loose_key(name: str) -> str:
    """Equal also for headers that join their words differently. Numbers stay apart, and a leading mark counts.

    >>> [loose_key(name) for name in ("Applicant Id", "applicant_id", "applicantId", "Age 40-49", "_id")]
    ['applicantid', 'applicantid', 'applicantid', 'age40 49', '_id']
    """
    return _SPACE_BESIDE_A_LETTER.sub("", _BETWEEN_WORDS.sub(" ", header_key(name)))


def header_words(name: str) -> list[str]:
    """A header's words, however it joins them.

    >>> header_words("applicantID"), header_words("Hire-date 2")
    (['applicant', 'ID'], ['Hire', 'date', '2'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def nearest(name: str, headers: Sequence[str]) -> list[int]:
    """The positions of the headers spelled most like `name`: exactly, or else by `header_key`, or else loosely."""
    for key in (str, header_key, loose_key):
        own = key(name)
        if positions := [position for position, header in enumerate(headers) if key(header) == own]:
            return positions
    return []


def find_column(name: str, headers: Sequence[str]) -> list[int]:
    """The positions of the column that `name` means, and of any others that have its header."""
    positions = nearest(name, headers)
    found = [headers[position] for position in positions]
    if len(set(map(header_key, found))) > 1:
        raise DataError(
            f"The name {name!r} could mean any of the columns {listed(found)}. "
            "In the policy, spell it as the data does."
        )
    return positions


def shown_headers(headers: Sequence[str], *, doubtful: bool = False) -> list[str]:
    """The headers for a message. Where the data has none they are a person's row, and are shown by shape.

    `doubtful` says that the rows beneath already suggest so.
    """
    values = [header for header in headers if _VALUE.fullmatch(header.strip())]
    if any(map(is_identifier, headers)) or (values and (doubtful or len(values) * 2 >= len(headers))):
        return [header if is_amount(header) else shape(header) for header in headers]
    # `Applicant Name` is a header unless something beside it says otherwise.
    rows = 1 if values or doubtful else FEW_ROWS
    return [shape(header) if may_be_personal(header, rows) else header for header in headers]


def missing_columns(
    names: Iterable[str], headers: Sequence[str], source: str, *, doubtful: bool = False
) -> DataError:
    """The error for columns that the source lacks, with those that it has."""
    shown = shown_headers(headers, doubtful=doubtful)
    plain = [header for header in headers if header in shown]
    problems = " ".join(f"{source} has no column {name!r}.{did_you_mean(name, plain)}" for name in names)
    hidden = " Those that could be a person's values are shown by shape: is the header missing?"
    return DataError(
        f"{problems} Its columns are {listed(shown, 30)}. Correct the name in the policy."
        f"{hidden if len(plain) < len(headers) else ''}"
    )
