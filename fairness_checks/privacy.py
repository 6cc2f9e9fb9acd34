"""Values that could be a person's are shown by their shape: `aaaa9@aaaaaaa.aaa`."""

from __future__ import annotations

import re

# A value in fewer rows than this may be one person's, repeated.
FEW_ROWS = 5
_LONGEST_SHAPE, _LONGEST_PHRASE = 40, 30
_FEWEST_DIGITS_OF_AN_ID = 7

# An email address, a national id or a telephone number. No group or segment is named so.
_IDENTIFIER = re.compile(
    r"""[^\s@'"(<]{1,64}@[^\s@.]+\.[^\s@'",)>]+"""
    r"|(?<![\w-])[0-9]{3}([- ])[0-9]{2}\1[0-9]{4}(?![\w-])"
    r"|\b[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}\b"
    r"|\b[A-Z]{2} [0-9]{2} [0-9]{2} [0-9]{2} [A-D]\b"
    r"|\([0-9]{3}\) ?[0-9]{3}-[0-9]{4}\b"
)
# In a label's key. A shop has a street address too, so this alone says nothing.
_STREET = re.compile(
    r"[0-9][a-z]?,? ([^ ]+ ){1,3}"
    r"(street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|terrace|close)([ ,.]|$)"
    r"|[0-9],? (rue|avenue|boulevard) |(strasse|str[.]?) [0-9]"
)
# Not the digits of a fraction.
_LONG_NUMBER = re.compile("(?<![0-9.,])" + "[0-9]" * _FEWEST_DIGITS_OF_AN_ID)
_DATE = re.compile(r"[0-9]{4}([-/.])[0-9]{1,2}\1[0-9]{1,2}|[0-9]{1,2}([-/.])[0-9]{1,2}\2[0-9]{2,4}")
_AMOUNT = re.compile(r"[-+($€£]*([0-9]{1,3}([.,][0-9]{3})*|[0-9]{,6})([.,][0-9]+)? ?[%)$€£]?")


def shape(text: str) -> str:
    """Every letter as a or A, and every digit as 9.

    >>> shape("Ada7@example.org")
    'Aaa9@aaaaaaa.aaa'
    """
    marks = (
        "9" if mark.isnumeric() else "A" if mark.isupper() else "a" if mark.isalpha() else mark
        for mark in text[:_LONGEST_SHAPE]
    )
    return "".join(marks) + ("..." if len(text) > _LONGEST_SHAPE else "")


def is_identifier(text: str) -> bool:
    """Whether the text holds an email address, a national id or a telephone number."""
    return bool(_IDENTIFIER.search(text))


def is_street(key: str) -> bool:
    """Whether a label key reads like a street address."""
    return bool(_STREET.search(key))


def has_long_number(key: str) -> bool:
    """Whether a label key holds enough digits in a row to be an id."""
    return bool(_LONG_NUMBER.search(key))


def is_amount(text: str) -> bool:
    """A code, a score or a sum of money, which names nobody."""
    return bool(_AMOUNT.fullmatch(text))


def may_be_personal(text: str, rows: int) -> bool:
    """Whether a value that `rows` rows hold could be an id, a name, an address or someone's own words."""
    if is_amount(text) or _DATE.fullmatch(text):
        return False
    digits = sum(map(str.isdigit, text))
    if "@" in text or digits >= _FEWEST_DIGITS_OF_AN_ID:
        return True
    if rows >= FEW_ROWS:
        return False
    _, *later_words = text.split() or [""]
    like_a_name = any(word[0].isalpha() and not word[0].islower() for word in later_words)
    like_an_id = digits > (2 if any(map(str.isalpha, text)) else 4)
    like_an_address = digits > 0 and len(later_words) > 1
    return like_a_name or like_an_id or like_an_address or len(text) > _LONGEST_PHRASE


def without_identifiers(message: str) -> str:
    """Another program's message, with each identifier that it quotes shown by its shape."""
    return _IDENTIFIER.sub(lambda found: shape(found[0]), message)
