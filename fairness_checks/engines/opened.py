"""What a reader of files or of Arrow batches hands to the DuckDB engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fairness_checks.errors import DataError, FairnessError


@dataclass(frozen=True, kw_only=True)
class Opened:
    """Files or batches as one relation."""

    # A SELECT whose columns are c0, c1, ... in the order of `headers`.
    sql: str
    headers: Sequence[str]
    # Turns an error raised by a scan into the user's. It may run queries of its own on the connection.
    explain: Callable[[Exception], FairnessError]
    # Says where a cell first holds a text, as 'line 7 of day1.csv'.
    line_of: Callable[[str], str | None] = lambda text: None
    # SQL for a row that holds nothing at all. It reads every column, so the engine uses it only after seeing
    # a row whose needed columns are all null.
    blank_row: str | None = None
    delimiter: str | None = None
    notes: Sequence[str] = ()
    # Where `sql` reads a stream, this starts a new one. It is called before each scan.
    rewind: Callable[[], None] | None = None
    # The version or snapshot of a lakehouse table.
    version: str | None = None


class ScanAgainError(DataError):
    """What `explain` returns when the scan met an irregularity that has now been repaired in a copy.

    Scan `opened` in place of the original, and report its notes. It has the same headers, and never asks for
    another scan.
    """

    def __init__(self, opened: Opened) -> None:
        super().__init__(
            "The data has irregular lines, such as mixed line ends or a repeated header. Export it again."
        )
        self.opened = opened
