"""Numbers and labels as people read them, the same in every message and report."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping

UNKNOWN_LABEL = "(unknown)"
END_TO_END = "end_to_end"
PART_SEPARATOR = " / "
CAVEAT = (
    "A failure is a flag to investigate, not a finding of discrimination, and a pass is not evidence of "
    "compliance. The 0.8 default comes from the 1978 US Uniform Guidelines (29 CFR 1607.4(D))."
)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e]|\r(?!\n)")
# GitHub obeys `::` at the start of a line, and `##[` anywhere in it. Azure obeys `##vso[`.
_LOG_COMMAND = re.compile(r"^[^\S\n]*::|##(vso)?\[", re.MULTILINE | re.IGNORECASE)


def ratio_text(ratio: float, threshold: float | None = None) -> str:
    """Two decimals, or more where rounding would put the ratio on the wrong side of the threshold."""
    text = f"{ratio:.2f}"
    if threshold is None or (float(text) < threshold) == (ratio < threshold):
        return text
    if ratio >= threshold:
        return f"{math.ceil(ratio * 1e4) / 1e4:g}"
    return f"{min(math.floor(ratio * 1000 + 0.5), math.ceil(threshold * 1000) - 1) / 1000:.3f}"


def times_text(ratio: float) -> str:
    """How many times as often the harm falls on a group, from its ratio.

    >>> times_text(1 / 3), times_text(0.79)
    ('3.0', '1.27')
    """
    return f"{1 / ratio:,.1f}" if ratio <= 0.5 else f"{1 / ratio:.2f}"


def p_text(p: float) -> str:
    if p < 0.0001:
        return "< 0.0001"
    return f"{p:.4f}" if p < 0.01 else f"{p:.3f}"


def p_clause(p: float) -> str:
    """'p = 0.031' or 'p < 0.0001'."""
    text = p_text(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quoted values, cut short where there are many."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def table_title(
    attribute: str,
    stage: str | None = None,
    segment: Mapping[str, str] | None = None,
    metric: str | None = None,
) -> str:
    """'sex', or 'sex (interview, job = Sales)'."""
    parts = [part for part in (metric, "end to end" if stage == END_TO_END else stage) if part]
    parts += [f"{column} = {label}" for column, label in (segment or {}).items()]
    return f"{attribute} ({', '.join(parts)})" if parts else attribute


def inert(text: str, *, styled: bool = False) -> str:
    """Text that neither a terminal nor a CI log acts on. The escapes are JSON's, so JSON keeps its meaning.

    `styled` text keeps its colours: whoever added them has already made its labels printable.
    """

    def escaped(mark: str) -> str:
        return mark if styled and mark == "\x1b" else f"\\u{ord(mark):04x}"

    text = _CONTROL.sub(lambda found: escaped(found[0]), text)
    return _LOG_COMMAND.sub(lambda found: found[0][:-1] + escaped(found[0][-1]), text)
