"""Column names that say that yes is the bad result."""

from __future__ import annotations

import re

# A word counts if it starts with one of these.
HARMS = (
    *("adverse", "arrest", "decline", "demot", "denial", "denied", "deny", "detain", "disciplin", "dismiss"),
    *("disqualif", "evict", "expel", "fired", "frisk", "furlough", "laidoff", "layoff", "redundan", "refus"),
    *("reject", "searched", "suspend", "terminat"),
)
BENEFITS = ("accept", "admit", "approv", "eligible", "hire", "offer", "promot", "retain", "select")
NEGATIONS = ("never", "no", "non", "not")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def is_named_like_a_harm(column: str) -> bool:
    """A harm, or a benefit that is negated.

    >>> [is_named_like_a_harm(name) for name in ("Laid Off", "isRejected", "not_hired", "not_denied", "hired")]
    [True, True, True, False, False]
    """
    text = " ".join(_WORD.findall(column)).lower()
    words = text.replace("laid off", "laidoff").replace("lay off", "layoff").split()
    stems = BENEFITS if any(word in NEGATIONS for word in words) else HARMS
    return any(word.startswith(stems) for word in words)
