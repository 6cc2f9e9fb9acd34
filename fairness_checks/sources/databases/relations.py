"""A policy's `table` or `query` as the FROM clause of a statement that can only read."""

from __future__ import annotations

import re
from collections.abc import Callable

from fairness_checks.errors import PolicyError
from fairness_checks.policy.source import Location

# Given a name and whether the user quoted it.
Quote = Callable[[str, bool], str]

_PART = r'"(?:[^"]|"")+"|`[^`]+`|[^."`]+'
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|--[^\r\n]*|/\*.*?\*/|\S""", re.DOTALL)
# With any of these, databases disagree on where a string or a comment ends.
_DISPUTED_IN_CODE = set("$`[#'\"")
_DISPUTED_ANYWHERE = re.compile(
    r"""\\|'''|\"\"\"|(?<!:)//|/\*(?:(?!\*/).)*/\*|/\*M?!|--\S|\r(?!\n)""", re.DOTALL
)


def from_clause(location: Location, quote: Quote, escape: Callable[[str], str] = str) -> str:
    if location.query:
        return f"{escape(bracketed(location.query))} AS source_rows"
    if not location.table:
        raise PolicyError("The data is in a database, so the policy needs `table` or `query` under `data`.")
    return ".".join(quote(name, quoted) for name, quoted in name_parts(location.table))


def bracketed(query: str) -> str:
    """The line breaks end a trailing comment. Inside brackets, only a query parses."""
    return f"(\n{single_statement(query)}\n)"


def describe(location: Location, database: str) -> str:
    return f"{f'table {location.table}' if location.table else 'a query'} in {database}"


def name_parts(table: str) -> list[tuple[str, bool]]:
    """The parts of `schema.table`, and whether each was quoted."""
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", table):
        raise PolicyError(
            f"{table!r} is not a table's name. Write name or schema.name, with double quotes around a part "
            "that holds a dot or a quote."
        )
    return [
        (part[1:-1].replace('""', '"'), True) if part[0] in '"`' else (part, False)
        for part in re.findall(_PART, table)
    ]


def single_statement(query: str) -> str:
    """The query without its closing semicolon. Any other that could end a statement is refused."""
    code = [token for token in _TOKEN.finditer(query) if not token[0].startswith(("--", "/*"))]
    while code and code[-1][0] == ";":
        query = query[: code.pop().start()]
    tokens = {token[0] for token in code}
    if ";" in tokens:
        raise PolicyError("`query` holds more than one statement. Keep a single SELECT.")
    if ";" in query and (tokens & _DISPUTED_IN_CODE or _DISPUTED_ANYWHERE.search(query)):
        raise PolicyError(
            "`query` has a semicolon that some databases would read as the end of a statement. "
            "Remove it from the comment, or write it as chr(59) in the text."
        )
    return query
