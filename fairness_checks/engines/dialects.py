"""Each database's rules for numbers, text and collation. One that is not here is refused."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from fairness_checks.engines import literals
from fairness_checks.engines.base import BLANKS, Kind

# The supported databases, and what to install for each.
PACKAGES = {
    "bigquery": "sqlalchemy-bigquery",
    "databricks": "databricks-sqlalchemy",
    "duckdb": "duckdb",
    "mariadb": "pymysql",
    "mysql": "pymysql",
    "postgresql": "psycopg[binary]",
    "snowflake": "snowflake-sqlalchemy",
    "sqlite": "sqlalchemy",
}
# Known as databases even where no dialect is installed, so that they are refused by name.
REFUSED = {"mssql": "SQL Server", "oracle": "Oracle", "redshift": "Redshift", "trino": "Trino"}

_INTEGER = re.compile(r"u?(tiny|small|big|huge)?int(eger|\d+)?|long|(numeric|decimal|number)\(\d+, ?0\)")
_FLOAT = re.compile(r"(double|float|real)[^\[]*")
DECIMAL = re.compile(r"((big)?numeric|decimal|number)[^\[]*")
# No collation applies to these, and drivers return them as they are.
_NOT_TEXT = re.compile(r"bool(ean)?|date(time)?|timestamp[^\[]*|bytea|bytes|binary")


@dataclass(frozen=True, kw_only=True)
class Flavour:
    """Most fields are templates for `Fragment`. Types go by their names, in lower case."""

    # The names of the type codes in the driver's cursor, where those are not names already.
    type_names: Mapping[object, str] = field(default_factory=dict)
    singles: tuple[str, ...] = ("real", "float")
    # How to read the types, by pattern, that would otherwise come back wrong.
    conversions: Mapping[str, str] = field(default_factory=dict)

    # Under a column's own collation, the database would merge Pena with Peña, and the ids a1 and A1.
    text: str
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
    # Some drivers round a float to 32 bits or to a decimal.
    floats_as_text: bool = True

    string: Callable[[str], str] = literals.with_doubled_quotes
    quote: str = '"'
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
    # A short stand-in for a key, for a database that joins only by an index and cannot index long text.
    digest: str | None = None

    def kind(self, declared: str) -> Kind:
        # Long whole decimals are often ids, which a float would run together.
        if _INTEGER.fullmatch(declared):
            return "integer"
        if declared in self.singles:
            return "single"
        return "double" if _FLOAT.fullmatch(declared) or DECIMAL.fullmatch(declared) else "text"

    def reading(self, declared: str) -> str:
        """The template by which a column of this type is read."""
        for types, template in self.conversions.items():
            if re.fullmatch(types, declared):
                return template
        return self.text if self.kind(declared) == "text" and not _NOT_TEXT.fullmatch(declared) else "{0}"


def _named(**codes: tuple[int, ...]) -> dict[object, str]:
    return {code: name for name, own in codes.items() for code in own}


def _to_the_very_end(pattern: str) -> str:
    """In PCRE, ICU and Java, $ also matches before a last line break."""
    return pattern.removesuffix("$") + r"\z"


def _in_ascii(pattern: str) -> str:
    return re.sub(r"[^ -~]", lambda found: f"\\u{ord(found[0]):04x}", pattern)


_ZONED = r"timestamp.* with time zone|timestamp_?l?tz.*"
_EDGE_BLANKS = f"^[{BLANKS}]+|[{BLANKS}]+$"

_POSTGRES = Flavour(
    type_names=_named(
        boolean=(16,),
        bytea=(17,),
        integer=(20, 21, 23),
        real=(700,),
        double=(701,),
        numeric=(1700,),
        date=(1082,),
        timestamp=(1114,),
        timestamptz=(1184,),
    ),
    conversions={_ZONED: "timezone('UTC', {0})"},
    text='(CAST({0} AS TEXT) COLLATE "C")',
    trim="btrim({0}, {1})",
    matches="({0} ~ {1})",
    double="CAST({0} AS DOUBLE PRECISION)",
    without_nan="nullif({0}, 'NaN')",
    untyped_options=True,
    groups_by_tests=True,
    merges_subqueries=True,
)
# A database in another encoding than UTF-8 takes no statement with a character that the encoding lacks.
NARROW_POSTGRES = replace(
    _POSTGRES, trim="regexp_replace({0}, {1}, '', 'g')", blanks=_in_ascii(_EDGE_BLANKS), pattern=_in_ascii
)


def _mysql(collation: str) -> Flavour:
    """`collation` must be binary and NO PAD."""
    text = f"(CONVERT({{0}} USING utf8mb4) COLLATE {collation})"
    intact = "CAST(CONVERT({0} USING utf8mb4) AS BINARY) <=> CAST(CONCAT({0}) AS BINARY)"
    return Flavour(
        type_names=_named(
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
            # Bytes that are not UTF-8, as in a BINARY(16) id, would all turn into question marks.
            "string": text.format(
                f"IF(CHARSET({{0}}) <> 'binary' OR {intact}, CONVERT({{0}} USING utf8mb4), HEX({{0}}))"
            ),
        },
        text=text,
        # TRIM takes off a string, not a set of characters.
        trim="REGEXP_REPLACE({0}, {1}, '')",
        blanks=_to_the_very_end(_EDGE_BLANKS),
        matches="({0} REGEXP {1})",
        pattern=_to_the_very_end,
        # SIGNED would stop at 19 digits, with only a warning.
        integer="CAST({0} AS DECIMAL(65, 0))",
        # There is none, and the text 'inf' is read as 0.
        infinity=repr(sys.float_info.max),
        merges_subqueries=True,
        digest="CRC32({0})",
    )


_SPARK = Flavour(
    conversions={
        # The driver gives a time with no zone the same type code.
        "timestamp": "IF(typeof({0}) = 'timestamp_ntz', CAST({0} AS TIMESTAMP_NTZ), TIMESTAMP_NTZ '1970-01-01' + "
        "unix_micros(CAST({0} AS TIMESTAMP)) * INTERVAL '0.000001' SECOND)"
    },
    # Bytes have no collation. Spark 3 has no COLLATE.
    text="CAST(CAST(CAST({0} AS STRING) AS BINARY) AS STRING)",
    trim="btrim({0}, {1})",
    matches="({0} RLIKE {1})",
    pattern=_to_the_very_end,
    without_nan="nullif({0}, CAST('NaN' AS DOUBLE))",
    string=literals.with_hex,
    quote="`",
    # Databricks takes 256 parameters, and a `where` or `bins` may need more.
    binds=False,
)
FLAVOURS = {
    "postgresql": _POSTGRES,
    "mysql": _mysql("utf8mb4_0900_bin"),
    "mariadb": _mysql("utf8mb4_nopad_bin"),
    "duckdb": Flavour(
        conversions=_POSTGRES.conversions,
        text='(CAST({0} AS TEXT) COLLATE "binary")',
        matches="regexp_matches({0}, {1})",
        # Parquet's statistics leave NaN out, so DuckDB would optimise a nullif away.
        without_nan="CASE WHEN NOT isnan({0}) THEN {0} END",
    ),
    "sqlite": Flavour(
        # Any column may hold text or numbers, whatever its declared type.
        conversions={".*": "({0} COLLATE BINARY)"},
        text="CAST({0} AS TEXT)",
        matches="({0} REGEXP {1})",
        # The floor() that SQLAlchemy gives SQLite fails on null.
        floor="(CAST({0} AS INTEGER) - ({0} < CAST({0} AS INTEGER)))",
        number="CASE WHEN typeof({0}) = 'text' THEN fairness_number({0}) WHEN typeof({0}) <> 'blob' THEN {0} END",
        floats_as_text=False,
        merges_subqueries=True,
        repeat_suffix=r":[0-9]+$",
    ),
    "snowflake": Flavour(
        type_names=_named(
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
        string=literals.with_backslashes,
    ),
    "bigquery": Flavour(
        singles=(),
        text="COLLATE(CAST({0} AS STRING), '')",
        matches="REGEXP_CONTAINS({0}, {1})",
        double="CAST({0} AS FLOAT64)",
        integer="CAST({0} AS INT64)",
        # NaN does not equal itself here, so nullif would keep it.
        without_nan="IF(IS_NAN({0}), NULL, {0})",
        string=literals.with_backslashes,
        quote="`",
        # A window cannot be partitioned by a float.
        partition="CAST({0} AS STRING)",
    ),
    # Here a session may have a default collation, which only naming another overrides.
    "databricks": replace(_SPARK, text="(CAST({0} AS STRING) COLLATE UTF8_BINARY)"),
    "spark": _SPARK,
}
