"""What is said of one run, beside its policy: which batch it is, and where the earlier ones are."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

from fairness_checks.errors import PolicyError

Moment = str | dt.date | dt.datetime


@dataclass(frozen=True, eq=False, kw_only=True)
class Occasion:
    """`continued` says that the job has run before, so that an empty `history` has been lost."""

    now: dt.datetime
    history: Path | None = None
    batch_id: str | None = None
    as_of: dt.datetime | None = None
    model_version: str | None = None
    continued: bool = False


def moment(given: Moment) -> dt.datetime:
    """A batch's date as a time in UTC. A date is its midnight, and a time with no zone is in UTC.

    >>> moment("2027-01-31").isoformat(), moment("2027-01-31T01:00+02:00").isoformat()
    ('2027-01-31T00:00:00+00:00', '2027-01-30T23:00:00+00:00')
    """
    try:
        time = dt.datetime.fromisoformat(given.isoformat() if isinstance(given, dt.date) else given.strip())
        return time.astimezone(dt.UTC) if time.tzinfo else time.replace(tzinfo=dt.UTC)
    except (ValueError, AttributeError, OverflowError):
        raise PolicyError(
            f"`as_of` is {given!r}, which is not a date. Write it as 2027-01-31, or as 2027-01-31T14:05:00Z."
        ) from None
