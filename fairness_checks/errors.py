"""What can go wrong. Every message names the cause and the remedy."""

from __future__ import annotations

from collections.abc import Iterable


class FairnessError(Exception):
    """No verdict could be reached."""


class PolicyError(FairnessError):
    """The policy is not valid."""


class DataError(FairnessError):
    """The data cannot be read, or cannot be judged as the policy describes it."""


class SourceUnavailableError(FairnessError):
    """A database or store could not be reached. Trying again may help."""


class ReportError(FairnessError):
    """A report could not be written, or a stored result could not be read."""


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A sentence naming the nearest candidates, with a leading space, or nothing."""
    import difflib

    spellings = {candidate.casefold(): candidate for candidate in candidates}
    nearest = difflib.get_close_matches(name.casefold(), spellings, n=3)
    return f" Did you mean {' or '.join(repr(spellings[near]) for near in nearest)}?" if nearest else ""
