"""Each database's rules for numbers, text and collation. Frames use them too, so this must not import SQLAlchemy."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from fairness_checks.engines.base import BLANKS, PLAIN_NUMBER, Kind
from fairness_checks.engines.servers import database_of, refuse_lookalike, require_exact_text_from_mysql

if TYPE_CHECKING:
    import sqlalchemy as sa

_ABOUT_POSTGRES = "SELECT version(), current_setting('server_encoding')"
_INTEGER = re.compile(r"u?(tiny|small|big|huge)?int(eger|\d+)?|long|(numeric|decimal|number)\(\d+, ?0\)")
_FLOAT = re.compile(r"(double|float|real)[^\[]*")
DECIMAL = re.compile(r"((big)?numeric|decimal|number)[^\[]*")
# No collation applies to these, and drivers return them as they are.
_NOT_TEXT = re.compile(r"bool(ean)?|date(time)?|timestamp[^\[]*|bytea|bytes|binary")


def _with_doubled_quotes(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _with_backslashes(text: str) -> str:
    escaped = re.sub(r"['\\\x00-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", text)
    return f"'{escaped}'"


def _with_hex(text: str) -> str:
    """Spark fills in ${name} even inside quotes, and a setting decides what a backslash means."""
    if re.fullmatch(r"[\w .,+-]*", text):
        return f"'{text}'"
    return f"CAST(X'{text.encode().hex()}' AS STRING)"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How one database is made to count as the others do.

    Most fields are SQL templates, in which {0} and {1} are expressions. Types go by their names, in lower case.
    """

    # The names of the type codes in the driver's cursor, where those are not names already.
    type_names: Mapping[object, str] = field(default_factory=dict)
    singles: tuple[str, ...] = ("real", "float")
    # How to read the types, by pattern, that would otherwise come back wrong.
    conversions: Mapping[str, str] = field(default_factory=dict)

    # Under a column's own collation, the database would merge Pena with Peña, and the ids a1 and A1.
    text: str
    # True, even of a null, if a `text` column is compared by its exact characters as it is.
    is_exact: str | None = None
    trim: str = "trim({0}, {1})"
    blanks: str = BLANKS
    matches: str
    pattern: Callable[[str], str] = str

    double: str = "CAST({0} AS DOUBLE)"
    integer: str = "CAST({0} AS BIGINT)"
    without_nan: str = "{0}"
    infinity: str = "inf"
    floor: str = "floor({0})"
    # In place of `Engine.parse_number`.
    number: str | None = None
    # Given the driver's connection, defines the functions that these templates call.
    define_functions: Callable[[Any], None] | None = None
    # Some drivers round a float to 32 bits or to a decimal.
    floats_as_text: bool = True

    string: Callable[[str], str] = _with_doubled_quotes
    quote: str = '"'
    # Whether values are sent as parameters. If not, they are written into the statement.
    binds: bool = True
    # Text of no stated type takes the column's, which a 32-bit float needs.
    untyped_options: bool = False
    # What a subquery adds to a name that it has already given to a column.
    repeat_suffix: str | None = None

    partition: str = "{0}"
    # Whether the planner does better with a cutoff's tests as keys than with their CASE.
    groups_by_tests: bool = False
    # Whether a subquery's value is worked out again at each use, unless the subquery has a limit.
    merges_subqueries: bool = False
    # Whether a join compares every pair of rows, unless one side is stored and indexed.
    joins_by_index: bool = False
    # A short stand-in for a key, for a database that cannot index long text.
    digest: str | None = None

    def declared_type(self, described: Sequence[Any]) -> str:
        """The type of a column in a DB-API cursor's `description`."""
        _, code, _, _, precision, scale, *_ = described
        declared = str(code).lower()
        if isinstance(code, int):
            declared = self.type_names.get(code, declared)
        if scale == 0 and declared.isalpha() and DECIMAL.fullmatch(declared):
            return f"{declared}({precision},0)"
        return declared

    def headers(self, names: Sequence[str]) -> list[str]:
        """A subquery's column names as its query gave them, so that a repeated one is seen to be."""
        if self.repeat_suffix is None:
            return list(names)
        given = {name.lower() for name in names}
        stems = [re.sub(self.repeat_suffix, "", name) for name in names]
        return [stem if stem.lower() in given else name for name, stem in zip(names, stems, strict=True)]

    def kind(self, declared: str) -> Kind:
        # Long whole decimals are often ids, which a float would run together.
        if _INTEGER.fullmatch(declared):
            return "integer"
        if declared in self.singles:
            return "single"
        if _FLOAT.fullmatch(declared) or DECIMAL.fullmatch(declared):
            return "double"
        return "text"

    def reading(self, declared: str) -> str:
        """The template by which a column of this type is read."""
        for types, template in self.conversions.items():
            if re.fullmatch(types, declared):
                return template
        if self.kind(declared) == "text" and not _NOT_TEXT.fullmatch(declared):
            return self.text
        return "{0}"

    def identifier(self, name: str) -> str:
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def literal(self, value: object) -> str:
        r"""A value as SQL, for a statement that takes no parameters. Whatever text holds, it stays text.

        >>> print(DIALECTS["postgresql"].literal("it's"), DIALECTS["snowflake"].literal("it's"))
        'it''s' 'it\x27s'
        """
        if value is None:
            return "NULL"
        if isinstance(value, int):
            return str(value)
        if isinstance(value, Decimal):
            return format(value, "f")
        if isinstance(value, bytes | bytearray):
            return f"X'{value.hex()}'"
        return self.string(str(value))


def _type_names(**codes: tuple[int, ...]) -> dict[object, str]:
    return {code: name for name, own in codes.items() for code in own}


def to_the_very_end(pattern: str) -> str:
    """The pattern for PCRE, ICU and Java, in which $ also matches before a last line break."""
    return pattern.removesuffix("$") + r"\z"


def _in_ascii(pattern: str) -> str:
    return re.sub(r"[^ -~]", lambda found: f"\\u{ord(found[0]):04x}", pattern)


def _define_sqlite_number(driver: Any) -> None:
    """SQLite's own cast reads any text as 0, and can miss the nearest float."""
    from sqlite3 import OperationalError

    is_plain_number = re.compile(PLAIN_NUMBER).match

    def number(text: str) -> float | None:
        trimmed = text.strip(BLANKS)
        return float(trimmed) if is_plain_number(trimmed) else None

    # It cannot be defined a second time while the caller has a cursor open.
    with suppress(OperationalError):
        driver.create_function("fairness_number", 1, number, deterministic=True)


_ZONED = r"timestamp.* with time zone|timestamp_?l?tz.*"
_EDGE_BLANKS = f"^[{BLANKS}]+|[{BLANKS}]+$"

_POSTGRES = Dialect(
    type_names=_type_names(
        boolean=(16,),
        bytea=(17,),
        integer=(20, 21, 23),
        text=(25, 1043),
        real=(700,),
        double=(701,),
        numeric=(1700,),
        date=(1082,),
        timestamp=(1114,),
        timestamptz=(1184,),
    ),
    conversions={_ZONED: "timezone('UTC', {0})"},
    text='(CAST({0} AS TEXT) COLLATE "C")',
    # COLLATE hides a column's width from the planner, which then sorts where it would hash. A database's default
    # collation is always deterministic, but a foreign table's rows may be grouped under another server's.
    is_exact="(pg_collation_for({0}) = pg_collation_for(CAST('' AS TEXT)) "
    "AND NOT EXISTS (SELECT 1 FROM pg_catalog.pg_foreign_table))",
    trim="btrim({0}, {1})",
    matches="({0} ~ {1})",
    double="CAST({0} AS DOUBLE PRECISION)",
    without_nan="nullif({0}, 'NaN')",
    untyped_options=True,
    groups_by_tests=True,
    merges_subqueries=True,
)
# A database in another encoding than UTF-8 takes no statement with a character that the encoding lacks.
_NARROW_POSTGRES = replace(
    _POSTGRES, trim="regexp_replace({0}, {1}, '', 'g')", blanks=_in_ascii(_EDGE_BLANKS), pattern=_in_ascii
)


def _mysql(collation: str) -> Dialect:
    """`collation` must be binary and NO PAD."""
    text = f"(CONVERT({{0}} USING utf8mb4) COLLATE {collation})"
    intact = "CAST(CONVERT({0} USING utf8mb4) AS BINARY) <=> CAST(CONCAT({0}) AS BINARY)"
    # Bytes that are not UTF-8, as in a BINARY(16) id, would all turn into question marks.
    text_or_hex = f"IF(CHARSET({{0}}) <> 'binary' OR {intact}, CONVERT({{0}} USING utf8mb4), HEX({{0}}))"
    return Dialect(
        type_names=_type_names(
            integer=(1, 2, 3, 8, 9, 13, 16),
            float=(4,),
            double=(5,),
            decimal=(0, 246),
            date=(10,),
            datetime=(12,),
            timestamp=(7,),
            string=(15, 249, 250, 251, 252, 253, 254),
        ),
        conversions={
            # A FLOAT is sent with six digits.
            "float": "CAST({0} AS DOUBLE)",
            # A BIT is sent as bytes, and ZEROFILL pads a number's text.
            "integer|decimal.*": "({0} + 0)",
            "timestamp": "(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({0}) SECOND)",
            "string": text.format(text_or_hex),
        },
        text=text,
        # TRIM takes off a string, not a set of characters.
        trim="REGEXP_REPLACE({0}, {1}, '')",
        blanks=to_the_very_end(_EDGE_BLANKS),
        matches="({0} REGEXP {1})",
        pattern=to_the_very_end,
        # SIGNED would stop at 19 digits, with only a warning.
        integer="CAST({0} AS DECIMAL(65, 0))",
        # There is none, and the text 'inf' is read as 0.
        infinity=repr(sys.float_info.max),
        merges_subqueries=True,
        joins_by_index=True,
        digest="CRC32({0})",
    )


_SPARK = Dialect(
    conversions={
        # The driver gives a time with no zone the same type code.
        "timestamp": "IF(typeof({0}) = 'timestamp_ntz', CAST({0} AS TIMESTAMP_NTZ), TIMESTAMP_NTZ '1970-01-01' + "
        "unix_micros(CAST({0} AS TIMESTAMP)) * INTERVAL '0.000001' SECOND)"
    },
    # Bytes have no collation. Spark 3 has no COLLATE.
    text="CAST(CAST(CAST({0} AS STRING) AS BINARY) AS STRING)",
    trim="btrim({0}, {1})",
    matches="({0} RLIKE {1})",
    pattern=to_the_very_end,
    without_nan="nullif({0}, CAST('NaN' AS DOUBLE))",
    string=_with_hex,
    quote="`",
    # Databricks takes 256 parameters, and a `where` or `bins` may need more.
    binds=False,
)
DIALECTS = {
    "postgresql": _POSTGRES,
    "mysql": _mysql("utf8mb4_0900_bin"),
    "mariadb": _mysql("utf8mb4_nopad_bin"),
    "duckdb": Dialect(
        conversions=_POSTGRES.conversions,
        text='(CAST({0} AS TEXT) COLLATE "binary")',
        matches="regexp_matches({0}, {1})",
        # Parquet's statistics leave NaN out, so DuckDB would optimise a nullif away.
        without_nan="CASE WHEN NOT isnan({0}) THEN {0} END",
    ),
    "sqlite": Dialect(
        # Any column may hold text or numbers, whatever its declared type.
        conversions={".*": "({0} COLLATE BINARY)"},
        text="CAST({0} AS TEXT)",
        matches="({0} REGEXP {1})",
        # The floor() that SQLAlchemy gives SQLite fails on null.
        floor="(CAST({0} AS INTEGER) - ({0} < CAST({0} AS INTEGER)))",
        number="CASE WHEN typeof({0}) = 'text' THEN fairness_number({0}) WHEN typeof({0}) <> 'blob' THEN {0} END",
        define_functions=_define_sqlite_number,
        floats_as_text=False,
        merges_subqueries=True,
        joins_by_index=True,
        repeat_suffix=r":[0-9]+$",
    ),
    "snowflake": Dialect(
        type_names=_type_names(
            number=(0,),
            double=(1,),
            date=(3,),
            timestamp_ntz=(4, 8),
            timestamp_tz=(6, 7),
            binary=(11,),
            boolean=(13,),
        ),
        singles=(),
        conversions={_ZONED: "CAST(CONVERT_TIMEZONE('UTC', {0}) AS TIMESTAMP_NTZ)"},
        text="COLLATE(CAST({0} AS VARCHAR), '')",
        # Without the second cast, fakesnow would not run this as Snowflake does.
        trim="trim(CAST({0} AS VARCHAR), {1})",
        matches="REGEXP_LIKE({0}, {1})",
        integer="CAST({0} AS NUMBER(38, 0))",
        without_nan="nullif({0}, CAST('NaN' AS DOUBLE))",
        string=_with_backslashes,
    ),
    "bigquery": Dialect(
        singles=(),
        text="COLLATE(CAST({0} AS STRING), '')",
        matches="REGEXP_CONTAINS({0}, {1})",
        double="CAST({0} AS FLOAT64)",
        integer="CAST({0} AS INT64)",
        # NaN does not equal itself here, so nullif would keep it.
        without_nan="IF(IS_NAN({0}), NULL, {0})",
        string=_with_backslashes,
        quote="`",
        # A window cannot be partitioned by a float.
        partition="CAST({0} AS STRING)",
    ),
    # Here a session may have a default collation, which only naming another overrides.
    "databricks": replace(_SPARK, text="(CAST({0} AS STRING) COLLATE UTF8_BINARY)"),
    "spark": _SPARK,
}


def dialect_of(connection: sa.engine.Connection) -> Dialect:
    """The rules for this connection, once the server has said what it is and how it sends text."""
    database = database_of(connection)
    if database == "postgresql":
        version, encoding = connection.exec_driver_sql(_ABOUT_POSTGRES).one()
        refuse_lookalike(str(version))
        if encoding != "UTF8":
            return _NARROW_POSTGRES
    elif database in ("mysql", "mariadb"):
        require_exact_text_from_mysql(connection)
    return DIALECTS[database]
