"""Awkward values that every engine must read alike: padded text, long ids and NaN."""

import re

import pytest

from fairness_checks import DataError, load_policy
from fairness_checks.engines.base import BLANKS
from fairness_checks.gate.runner import open_data
from tests.sources.databases.places import totals

LONG_DECIMALS = ["decimal(30, 0)", "decimal(30, 2)"]
HOLD_NAN = ["double precision", "real", "text"]
PEOPLE = [(10**22 + number, "FM"[number % 2], number % 3 == 0) for number in range(60)]
# Other libraries take these for white space.
NOT_BLANKS = "\x1c\x85\u2028\u200b"
TEXTS = [
    *(f"{blank}{blank}7{blank}" for blank in BLANKS + NOT_BLANKS),
    "à 7 à",
    "(7)",
    ":7",
    "7 €",
    "7 E",
    "x",
]
PATTERNS = ["^7$", "^[(]?7[)]?$", "^(à |:)?7( [à€]){1,2}$", "^X$", f"^7[{BLANKS}]€$"]


def assert_text_is_read_as_python_reads_it(data, **source):
    settings = {"data": source, "groups": "t", "checks": ["min_group_count"]}
    with open_data(data, load_policy(settings)) as scanner:
        engine, text = scanner.reader.engine, scanner.reader.text("t")
        values = [scanner.reader.raw("t"), text, engine.parse_number(scanner.reader.raw("t"))]
        values += [engine.case((engine.matches(text, pattern), 1), otherwise=0) for pattern in PATTERNS]
        found = {row[0]: tuple(row[1:]) for row in engine.head(values, 100)}
    for raw in TEXTS:
        bare = raw.strip(BLANKS)
        matched = (int(bool(re.fullmatch(pattern, bare))) for pattern in PATTERNS)
        assert found[raw] == (bare, 7 if bare == "7" else None, *matched)


def assert_long_decimal_ids_stay_apart(place, declared):
    columns = {"id": declared, "sex": "text", "hired": "boolean"}
    assert place.validate({"table": place.load("once", columns, PEOPLE), "id": "id"}).rows == 60
    with pytest.raises(DataError, match="'id' is repeated in 1 row"):
        place.validate({"table": place.load("twice", columns, [*PEOPLE, PEOPLE[7]]), "id": "id"})

    decisions = place.load("decisions", {"id": declared, "hired": "boolean"}, [row[::2] for row in PEOPLE])
    for name, key in {"texts": "text", "wholes": "decimal(30, 0)"}.items():
        people = place.load(name, {"id": key, "sex": "text"}, [row[:2] for row in PEOPLE[:50]])
        found = place.validate({"table": decisions, "attributes": {"table": people, "key": "id"}})
        assert totals(found) == {"F": 25, "M": 25, "(unknown)": 10}


def assert_nan_is_a_missing_score(place, declared):
    table = place.load("rows", {"sex": "text", "score": declared}, [("F", "NaN"), ("M", 0.9), ("M", None)])
    with pytest.raises(DataError, match=r"is missing .* in 2 rows"):
        place.validate({"table": table}, decision={"column": "score", "at_least": 0.5})
