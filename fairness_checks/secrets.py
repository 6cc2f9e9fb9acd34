"""Secrets come from the environment at the last moment, and never reach anything that is shown or stored."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from urllib.parse import quote, unquote

from fairness_checks.errors import PolicyError
from fairness_checks.privacy import shape, without_identifiers

HIDDEN = "***"
VARIABLE = re.compile(r"\$\{(\w+)\}")
SCHEME = re.compile(r"[\w+.-]+(::[\w+.-]+)*://")
# In these, what follows the first slash is a path, which may hold a colon or an @.
_PATH_SCHEME = re.compile(r"(.*::)?(s3a?|gc?s|az|abfss?|adl|file|memory|https?|s?ftp|hdfs|sqlite|duckdb)\b")
_MISTYPED_SCHEME = re.compile(r"\s*(jdbc:)?[\w+.-]{2,}(:[/\\]+|//)")
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_NO_LOGIN = re.compile(r"[\w./-]*\?\w+=")
_USER = re.compile(r"[\w.@%$#{}+\\-]*")
_HOST = r"(\[[^\]]*\]|[^:/?;,]*)(:[0-9]*|:\$\{\w+\})?"
_HOSTS = re.compile(rf"{_HOST}(,{_HOST})*([/?;]|$)")
_PARAMETER = re.compile(r"([?&;][^=&;]+=)([^&]*)")
# The password ends at the last @ before the parameters, which may hold one too.
_LOGIN = re.compile(r"(://[^:/]*:)(.*?)(?=@[^@?]*(?:\?\w+=.*)?$)", re.DOTALL)
SECRET_NAME = re.compile(r"pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)
_SECRET_PARAMETER = re.compile(
    rf"([?&]\w*(?:{SECRET_NAME.pattern})\w*=).*?(?=&\w+=|\Z)", re.IGNORECASE | re.DOTALL
)
_KEYWORD_PASSWORD = re.compile(r"((?:^|[\s;])\w*(?:password|passwd|pwd)\s*=).*", re.IGNORECASE | re.DOTALL)
_QUOTED = re.compile(r"""(?<!\w)(['"]).*?(\1(?!\w)|$)""")
# What follows a database's message: the row, the statement, or a line that a caret points into.
_DETAILS = re.compile(r"\n\s*(DETAIL|CONTEXT|QUERY|LINE \d|.*\n\s*\^)")


def expand(text: str, escape: Callable[[str], str] = str) -> str:
    """Replace each `${NAME}` with its value from the environment."""

    def value(variable: re.Match[str]) -> str:
        if not os.environ.get(variable[1]):
            raise PolicyError(f"The policy reads {variable[0]}, which is not set. Export {variable[1]}.")
        return escape(os.environ[variable[1]])

    return VARIABLE.sub(value, text)


def expand_url(template: str) -> str:
    """As `expand`, but a variable in the login or the parameters is one value, whatever it holds."""
    scheme, slashes, rest = template.partition("://")
    login, at, rest = rest.rpartition("@") if "@" in rest.partition("?")[0] else ("", "", rest)
    place, mark, parameters = rest.partition("?")

    def escaped(part: str) -> str:
        return expand(part, lambda value: quote(value, safe=":"))

    return "".join([expand(scheme), slashes, escaped(login), at, expand(place), mark, escaped(parameters)])


def escape_password(url: str) -> str:
    """Escape what people leave bare in a password, or part of it would be taken for the host and shown."""
    url = _SECRET_PARAMETER.sub(lambda parameter: parameter[0].replace("@", "%40"), url)
    return _LOGIN.sub(lambda login: login[1] + quote(unquote(login[2]), safe=""), url, count=1)


def redact(location: str) -> str:
    """A path as it is, or a URL, however mistyped, without its password and its parameters' values.

    >>> redact("postgresql://gate:p@ss/word@db.example.com/hr?sslkey=private")
    'postgresql://gate:***@db.example.com/hr?sslkey=***'
    """
    for named in (_KEYWORD_PASSWORD, _SECRET_PARAMETER):
        location = named.sub(rf"\1{HIDDEN}", location)
    if scheme := SCHEME.match(location):
        rest = _without_login(location[scheme.end() :], has_path=bool(_PATH_SCHEME.match(location)))
        return scheme[0] + _PARAMETER.sub(rf"\1{HIDDEN}", rest)
    # With no telling where a password starts, everything from the first colon may be one.
    first, _, rest = location.partition(":")
    scheme = _MISTYPED_SCHEME.match(location)
    if "@" in rest and not _DRIVE.match(location):
        location = f"{first}:{HIDDEN}@{rest.rpartition('@')[2]}"
    elif scheme:
        location = scheme[0] + _without_login(location[scheme.end() :], has_path=False)
    return _PARAMETER.sub(rf"\1{HIDDEN}", location) if scheme else location


def _without_login(address: str, *, has_path: bool) -> str:
    """`address` follows the scheme. The last @ ends the login, as people leave @ and / bare in passwords."""
    if (has_path and ":" not in address.partition("/")[0]) or _NO_LOGIN.match(address):
        return address
    login, at, place = address.rpartition("@")
    user = next(_USER.finditer(login))[0]
    if user != login:
        login = f"{user}:{HIDDEN}"
    # A colon that no port follows starts a password whose @ is missing.
    if not _HOSTS.match(place):
        place = f"{place.partition(':')[0]}:{HIDDEN}"
    return login + at + place


def scrub(message: str, secrets: Iterable[str]) -> str:
    """Another program's message without these secrets, whether plain or escaped for a URL."""
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(quote(secret, safe=""), HIDDEN).replace(secret, HIDDEN)
    return message


def without_values(message: str, known: str = "") -> str:
    """Another program's message on one line, with only the shape of what it quotes from the rows.

    `known` is text of the user's own, such as the statement, whose names may be quoted back.

    >>> without_values("Cannot read 'Ada' as a number.")
    "Cannot read 'Aaa' as a number"
    >>> without_values("No column 'score'", known="SELECT score FROM applicants")
    "No column 'score'"
    """
    line = " ".join(_DETAILS.split(message)[0].split()).rstrip(".")
    known = known.casefold()
    quotes = list(_QUOTED.finditer(line))
    for quoted in quotes:
        words = re.findall(r"\w+", quoted[0].casefold())
        if not all(word in known for word in words):
            # Up to the last quote, since a value may hold quotes of its own.
            start, end = quoted.start(), max(quotes[-1].end(), line.rfind(quoted[1]) + 1)
            line = line[:start] + shape(line[start:end]) + line[end:]
            break
    return without_identifiers(line)
