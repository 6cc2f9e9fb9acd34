"""Match the columns that a policy names to the headers that the data has."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

from fairness_checks.errors import DataError, did_you_mean
from fairness_checks.privacy import FEW_ROWS, is_amount, is_identifier, may_be_personal, shape
from fairness_checks.wording import listed

# What a cell holds, and a column is seldom called: a number, a date or an answer.
_VALUE = re.compile(r"[-+($€£]*[0-9][0-9.,:/ T%)-]*|yes|no|true|false|male|female|[fm]", re.IGNORECASE)


def header_key(name: object) -> str:
    """Equal for headers that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).replace("\ufeff", "").casefold().split())


def find_column(name: str, headers: Sequence[str]) -> list[int]:
    """The positions of the headers that `name` can mean. An exact spelling wins."""
    key = header_key(name)
    exact = [position for position, header in enumerate(headers) if header == name]
    return exact or [position for position, header in enumerate(headers) if header_key(header) == key]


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
