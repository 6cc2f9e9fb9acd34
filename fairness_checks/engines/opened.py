"""What a file reader hands to the DuckDB engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fairness_checks.errors import DataError, FairnessError


@dataclass(frozen=True, kw_only=True)
class Opened:
    """Files as one relation.

    `sql` is a SELECT whose columns are c0, c1, ... in the order of `headers`. `blank_row` is a predicate over
    them for rows that hold nothing at all; it reads every column, so the engine uses it only after seeing a
    row whose needed columns are all null. `explain` turns an error raised by a scan into the user's.
    `line_of` says where a cell first holds a text, as 'line 7 of day1.csv'.
    """

    sql: str
    headers: Sequence[str]
    explain: Callable[[Exception], FairnessError]
    line_of: Callable[[str], str | None] = lambda text: None
    blank_row: str | None = None
    delimiter: str | None = None
    notes: Sequence[str] = ()


class ScanAgainError(DataError):
    """What `explain` returns when the scan met an irregularity that has now been tidied in a copy.

    Scan `opened` in place of the original, and report its notes. It has the same headers, and never asks for
    another scan.
    """

    def __init__(self, opened: Opened) -> None:
        super().__init__(
            "The data has irregular lines, such as mixed line ends or a repeated header. Export it again."
        )
        self.opened = opened
