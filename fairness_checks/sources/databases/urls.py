"""Where rows lie in a database: which paths and URLs are one, and a `table` or `query` as a FROM clause.

Every run imports this module, so it must import neither SQLAlchemy nor a driver.
"""

from __future__ import annotations

import glob
import re
from collections.abc import Callable
from pathlib import Path

from fairness_checks.engines.servers import PACKAGES, REFUSED
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.policy.source import Location
from fairness_checks.secrets import SCHEME, redact

_SCHEME = re.compile(r"([\w+.-]+)://")
_SUFFIXES = {".duckdb": "duckdb", ".ddb": "duckdb", ".sqlite": "sqlite", ".sqlite3": "sqlite"}

# Given a name and whether the user quoted it.
Quote = Callable[[str, bool], str]

_PART = r'"(?:[^"]|"")+"|`[^`]+`|[^."`]+'
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|--[^\r\n]*|/\*.*?\*/|\S""", re.DOTALL)
# With any of these, databases disagree on where a string or a comment ends.
_DISPUTED_IN_CODE = set("$`[#'\"")
_DISPUTED_ANYWHERE = re.compile(
    r"""\\|'''|\"\"\"|(?<!:)//|/\*(?:(?!\*/).)*/\*|/\*M?!|--\S|\r(?!\n)""", re.DOTALL
)


def scheme_of(location: str) -> str | None:
    """A URL's scheme, in lower case. None for a path."""
    found = _SCHEME.match(location)
    return found[1].lower() if found else None


def refuse_mistyped_url(location: str, folder: Path) -> None:
    """Refuse what holds a login but is no URL and no file. Taken for a path, it would be printed, password and all."""
    if SCHEME.match(location) or redact(location) == location:
        return
    path = folder / Path(location).expanduser()
    if not (glob.glob(glob.escape(str(path))) or glob.glob(str(path), recursive=True)):  # noqa: PTH207
        raise not_a_url(redact(location))


def not_a_url(name: str) -> PolicyError:
    return PolicyError(
        f"{name!r} is neither a file nor a well-formed URL. Write a database's as "
        "postgresql://user:${PASSWORD}@host:5432/database."
    )


def database_kind(location: str, folder: Path) -> str | None:
    """The SQLAlchemy name of the database at a path or URL, or None for files and object stores."""
    if scheme := scheme_of(location):
        kind = scheme.partition("+")[0]
        return kind if _names_a_database(kind) else None
    path = folder / Path(location).expanduser()
    if path.suffix.lower() != ".db":
        return _SUFFIXES.get(path.suffix.lower())
    try:
        with database_file(location, folder).open("rb") as file:
            return "duckdb" if file.read(12).endswith(b"DUCK") else "sqlite"
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def _names_a_database(scheme: str) -> bool:
    if scheme in (*PACKAGES, *REFUSED, "postgres"):
        return True
    from importlib.metadata import entry_points

    return scheme in entry_points(group="sqlalchemy.dialects").names


def database_file(location: str, folder: Path) -> Path:
    """The file behind a path or a URL such as sqlite:///name. It must exist: a driver would create it."""
    if scheme_of(location):
        address = location.partition("://")[2].partition("?")[0]
        location = address.removeprefix("/").removeprefix("file:")
    path = (folder / Path(location).expanduser()).absolute()
    if not path.is_file():
        raise DataError(
            f"There is no database file {redact(str(path))}. Check the path: in a URL, three slashes start a relative "
            "path and four an absolute one."
        )
    return path


def from_clause(location: Location, quote: Quote, escape: Callable[[str], str] = str) -> str:
    """The policy's `table` or `query`, as the FROM clause of a statement that can only read."""
    if location.query:
        return f"{escape(bracketed(location.query))} AS source_rows"
    if not location.table:
        raise PolicyError("The data is in a database, so the policy needs `table` or `query` under `data`.")
    return ".".join(quote(name, quoted) for name, quoted in name_parts(location.table))


def bracketed(query: str) -> str:
    """The query in brackets, where only a query parses. The line breaks end a trailing comment."""
    return f"(\n{single_statement(query)}\n)"


def describe(location: Location, database: str) -> str:
    """The rows, as a message names them."""
    rows = f"table {location.table}" if location.table else "a query"
    return f"{rows} in {database}"


def name_parts(table: str) -> list[tuple[str, bool]]:
    """The parts of `schema.table`, and whether each was quoted.

    >>> name_parts('hiring."2026.1"')
    [('hiring', False), ('2026.1', True)]
    """
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", table):
        raise PolicyError(
            f"{table!r} is not a table's name. Write name or schema.name, with double quotes around a part "
            "that holds a dot or a quote."
        )
    parts = []
    for part in re.findall(_PART, table):
        quoted = part[0] in '"`'
        name = part[1:-1].replace('""', '"') if quoted else part
        parts.append((name, quoted))
    return parts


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
