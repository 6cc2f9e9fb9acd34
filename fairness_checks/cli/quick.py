"""`fairness-checks quick`: counts that are typed on the command line, judged as a table of totals."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import click
from pydantic import TypeAdapter, ValidationError

from fairness_checks.cli import BLOCKED
from fairness_checks.cli.answer import answer_text
from fairness_checks.cli.printing import show
from fairness_checks.counting.weights import MAX_ROWS
from fairness_checks.engines.duckdb import DuckEngine, connect
from fairness_checks.engines.duckdb_sql import sql_text
from fairness_checks.engines.opened import Opened
from fairness_checks.errors import DataError
from fairness_checks.gate.runner import validate
from fairness_checks.labels import TOTAL_SPELLINGS, label_key, spelling
from fairness_checks.no_answers import is_doubtful, is_unknown
from fairness_checks.policy.base import Ratio
from fairness_checks.result import Result

_EXAMPLE = "Women=12/80 Men=30/100"
# The last `=` ends the name, so a name may hold any character.
_GROUP = re.compile(r"(?P<name>.+)=(?P<some>[^=/]+)/(?P<total>[^=/]+)", re.DOTALL)
_WHOLE = re.compile(r"[0-9]{1,20}|[1-9][0-9]{0,2}(,[0-9]{3}){1,6}")


class Group(NamedTuple):
    """A line of the table: `some` of its `total` were selected, or had the adverse result."""

    name: str
    some: int
    total: int


def _ratio(_context: click.Context, _option: click.Parameter, text: str) -> float:
    try:
        return TypeAdapter(Ratio).validate_python(text)
    except ValidationError:
        raise click.BadParameter("give a ratio above 0 and at most 1, such as 0.8 or 80%.") from None


@click.command(epilog=f"Example: fairness-checks quick {_EXAMPLE}")
@click.argument("texts", metavar="GROUP=SELECTED/TOTAL...", nargs=-1)
@click.option("--adverse", is_flag=True, help="The first number counts a harm, such as layoffs or denials.")
@click.option(
    "--min-ratio",
    metavar="RATIO",
    default="0.8",
    show_default=True,
    callback=_ratio,
    help="The lowest acceptable ratio.",
)
def command(texts: Sequence[str], adverse: bool, min_ratio: float) -> int:
    """Judge the counts of two or more groups, with no file."""
    groups = [_group(text) for text in texts]
    if len(groups) < 2:
        raise DataError(f"Give two or more groups to compare, as in {_EXAMPLE}.")
    if sum(group.total for group in groups) > MAX_ROWS:
        raise DataError(f"The groups add up to over {MAX_ROWS:,} people, the limit. Check the numbers.")
    _vet_names([group.name for group in groups])
    result = _judge(groups, adverse, min_ratio)
    show(answer_text(result), styled=True)
    return BLOCKED if result.blocked else 0


def _group(text: str) -> Group:
    """One argument.

    >>> _group("Asian / Pacific=1,200/8,000")
    Group(name='Asian / Pacific', some=1200, total=8000)
    """
    parts = _GROUP.fullmatch(text)
    # As bytes, since an argument need not be valid in the locale's encoding.
    name = spelling(os.fsencode(parts["name"])) if parts else ""
    if not (parts and name):
        raise DataError(
            f"Cannot read {text!r}. Write each group as its name, how many were selected and how many there were, "
            'as in Women=12/80. Put quotes around one that has spaces: "Black women=12/80".'
        )
    some, total = _people(parts["some"].strip(), text), _people(parts["total"].strip(), text)
    if some > total:
        raise DataError(
            f"{text!r} counts {some:,} out of only {total:,} people. Put the group's total second."
        )
    if not total:
        raise DataError(f"{text!r} has nobody in it, so it has no rate. Leave it out.")
    return Group(name, some, total)


def _people(number: str, text: str) -> int:
    if not _WHOLE.fullmatch(number):
        raise DataError(
            f"{number!r} in {text!r} is not a number of people. Use a whole number from 0 up, such as 12 or 1,200."
        )
    return int(number.replace(",", ""))


def _vet_names(names: Sequence[str]) -> None:
    """The gate would add up a repeated name. It refuses the others too, but its remedies are a policy's."""
    keys = [label_key(name) for name in names]
    for at, (name, key) in enumerate(zip(names, keys, strict=True)):
        if key in keys[:at]:
            first = names[keys.index(key)]
            also = "" if first == name else f", the second time as {name!r}"
            raise DataError(f"The group {first!r} is given twice{also}. Add up its counts, or rename one.")
        if key in TOTAL_SPELLINGS:
            raise DataError(f"{name!r} looks like the sum of the groups, and not one of them. Leave it out.")
        if is_doubtful(key, keys) and not is_unknown(key, keys):
            raise DataError(
                f"{name!r} could be a group or could mean no answer. Write Unknown for people who gave no answer, "
                "or give the group a fuller name."
            )


def _judge(groups: Sequence[Group], adverse: bool, min_ratio: float) -> Result:
    counted = "adverse result" if adverse else "selected"
    policy = {
        "data": {"count": "total"},
        "groups": "group",
        "decision": {"count": counted, "adverse": adverse},
        "checks": [{"disparate_impact": {"min_ratio": min_ratio}}],
    }
    rows = ", ".join(f"({', '.join(map(sql_text, group))})" for group in groups)
    table = Opened(
        sql=f"SELECT * FROM (VALUES {rows}) AS typed(c0, c1, c2)",
        headers=["group", counted, "total"],
        explain=lambda error: DataError(str(error)),
    )
    with ExitStack() as cleanup:
        try:
            return validate(DuckEngine(connect(cleanup), table, "the command line"), policy)
        except DataError as error:
            # The numbers are sound, so only the names are left to be at fault.
            raise DataError(
                "Not all of these look like groups. Leave out any that is the sum of others, such as All, and "
                "any that stands for one person."
            ) from error
