"""What a raw value means: when two spellings are one label or nearly so, and which are missing, yes or no."""

from __future__ import annotations

import datetime as dt
import re
import unicodedata
from decimal import Decimal

from fairness_checks.wording import PART_SEPARATOR

# How exports write a null.
MISSING_SPELLINGS = frozenset({"", "nan", "null", "\\n", "<na>"})
# Often a null, but also Native American, North America, or no disability.
AMBIGUOUS_SPELLINGS = frozenset({"na", "none"})
TRUTH = {"1": True, "true": True, "yes": True, "y": True, "0": False, "false": False, "no": False, "n": False}

# In an outcome or a number these can only be a null.
NO_OUTCOME_SPELLINGS = MISSING_SPELLINGS | AMBIGUOUS_SPELLINGS | {"n/a", "#n/a"}
TOTAL_SPELLINGS = frozenset({"total", "totals", "total:", "grand total", "subtotal"})

_DECIMAL = re.compile(r"([+-]?)0*([0-9]+?)(?:\.([0-9]*?)0*|,0)?")
_INITIALS = {"f": "female", "m": "male"}
_DIGITS = re.compile(r"(?:^-)?[0-9]+")
_CODE = re.compile(r"\b(?:[a-z]|[ivx]{2,4})\b")
_NOT_A_LETTER = re.compile(r"\W")
_NUMBER_ENDS = frozenset("0123456789.")
_TYPOGRAPHY = str.maketrans({"\u2019": "'", "\u200b": None, "\ufeff": None})


def spelling(value: object) -> str:
    """A raw value as it is shown: text, trimmed, with plain spaces. Empty for a null.

    >>> spelling(" Two  or more "), spelling(7.50), spelling(None)
    ('Two or more', '7.5', '')
    """
    if value is None:
        return ""
    if isinstance(value, int):
        return str(value)
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    elif isinstance(value, float | Decimal):
        return _plain_number(format(Decimal(str(value)), "f"))
    elif isinstance(value, dt.datetime) and value.time() == dt.time():
        value = value.date()
    text = str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u200b", "")
    text = " ".join(text.rstrip("\0").split())
    return _plain_number(text) if "." in text else text


def label_key(value: object) -> str:
    """A key that is equal for all spellings of one label.

    >>> label_key("F"), label_key("Female."), label_key("NON_BINARY"), label_key("007")
    ('female', 'female', 'non binary', '7')
    """
    text = spelling(value)
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = text.translate(_TYPOGRAPHY).strip()
    if "_" in text:
        text = " ".join(text.replace("_", " ").split())
    if PART_SEPARATOR in text:
        return PART_SEPARATOR.join(map(label_key, text.split(PART_SEPARATOR)))
    text = text.lower().rstrip(". ")
    return _INITIALS.get(text) or _plain_number(text)


def match_key(key: str) -> str:
    """Also equal across yes/no spellings, because one engine's `true` is another's `1`."""
    return str(int(TRUTH[key])) if key in TRUTH else key


def is_near(listed: str, other: str) -> bool:
    """Whether two different keys look like one word, mistyped or with another ending.

    Codes are never near: `grade 1` and `grade 2`, or `site a` and `site b`.

    >>> is_near("rejected", "rejectd"), is_near("rejected", "selected")
    (True, False)
    """
    if _DIGITS.findall(listed) != _DIGITS.findall(other):
        return False
    short, long = sorted((_NOT_A_LETTER.sub("", listed), _NOT_A_LETTER.sub("", other)), key=len)
    if short == long:
        return bool(short)
    if len(long) - len(short) > 3 or _CODE.findall(listed) != _CODE.findall(other):
        return False
    if len(long) < 4:
        return len(short) == 3 and sorted(short) == sorted(long)
    if len(short) >= 4 and long.startswith(short):
        return True
    # The first letter keeps `selected` from `rejected`, and `active` from `inactive`.
    return _within_edits(short, long, 2 if len(long) >= 6 and short[:1] == long[:1] else 1)


def _within_edits(one: str, other: str, edits: int) -> bool:
    """An edit adds, drops or changes a letter, or swaps two neighbours."""
    while one and one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    if not (one and other and edits):
        return max(len(one), len(other)) <= edits
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return any(_within_edits(*rest, edits - 1) for rest in rests)


def _plain_number(text: str) -> str:
    number = _DECIMAL.fullmatch(text) if text[-1:] in _NUMBER_ENDS and len(text) < 400 else None
    if number is None:
        return text
    sign, whole, fraction = number.groups()
    digits = f"{whole}.{fraction}" if fraction else whole
    return f"-{digits}" if sign == "-" and digits != "0" else digits
