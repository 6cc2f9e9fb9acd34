"""Tables of totals, in which a row stands for several people."""

from __future__ import annotations

import math

from fairness_checks.starter.draft import UNSAID, Draft, Entry
from fairness_checks.starter.names import (
    COUNT,
    EVERYONE,
    RATE,
    WITHDRAWN_VALUES,
    is_harm,
    meaning,
    step_of,
    words,
)
from fairness_checks.starter.profiles import Profile, Table
from fairness_checks.wording import listed

# Words that only say that a column counts people.
_PEOPLE = (COUNT | EVERYONE | {"all"}) - {"applied"}


def propose_count(table: Table, draft: Draft) -> Profile | None:
    """The column that says how many people a row stands for, if there is one."""
    named = [table[name] for name in draft.free if meaning(name) and meaning(name) <= _PEOPLE | EVERYONE]
    counts = [profile for profile in named if profile.is_whole and not profile.is_yes_no]
    if not counts:
        numbers = [name for name in draft.free if table.starts_with_numbers(name)]
        if _rows_differ(table, draft) and (whole := [name for name in numbers if _could_count(table[name])]):
            draft.ask(
                "data",
                f"No two rows are alike, as in a table of totals. If one of {listed(whole)} says how many people a "
                "row stands for, name it as `count` under `data`.",
            )
        return None
    count = max(counts, key=lambda profile: profile.total)
    draft.data["count"] = count.column
    draft.taken.add(count.column)
    if len(counts) > 1 or not _rows_differ(table, draft):
        draft.ask(
            "data",
            f"Is {count.column!r} the number of people that each row stands for? If not, change `count`.",
        )
    return count


def _could_count(profile: Profile) -> bool:
    return profile.is_whole and not profile.is_yes_no


def _rows_differ(table: Table, draft: Draft) -> bool:
    """Whether each row has labels of its own."""
    few = [table[name] for name in table.headers if table.has_few_labels(name)]
    labels = [each for each in few if not each.numbers or each.is_yes_no or _is_attribute(each, draft)]
    if not labels or math.prod(len(each.labels) for each in labels) < labels[0].rows(labels[0].labels):
        return False
    return not table.repeats(*(each.column for each in labels))


def _is_attribute(profile: Profile, draft: Draft) -> bool:
    return any(entry.get("column") == profile.column for entry in draft.groups.values())


def propose_totals(table: Table, draft: Draft, count: Profile) -> bool:
    """The decision or the stages, as numbers of people or as a rate. False if no column gives them so."""
    named = [table[name] for name in draft.free if is_harm(_subject(name)) is not None and not _is_rate(name)]
    totals = [profile for profile in named if _could_count(profile)]
    rates = [table[name] for name in draft.free if _is_rate(name) and table[name].numbers]
    if totals:
        # Beside other totals, a column of 0 and 1 is a small total.
        _from_counts([profile for profile in named if profile.is_whole], count, draft)
    elif rates:
        _from_rate(rates, draft)
    elif not meaning(count.column) <= COUNT:
        for profile in named:
            if profile.numbers:
                draft.ask(
                    "decision",
                    f"Is {profile.column!r} a yes or no for the whole row? If it is a number of people, change "
                    "`column` to `count` under `decision`.",
                )
    if left := [name for name in draft.free if words(name) & WITHDRAWN_VALUES]:
        draft.ask(
            "data",
            f"Are the people in {listed(left)} part of {count.column!r}? If so, they count as rejected.",
        )
    return bool(totals or rates)


def _subject(header: str) -> set[str]:
    return meaning(header) - _PEOPLE - RATE


def _is_rate(header: str) -> bool:
    return "%" in header or bool(words(header) & RATE)


def _from_counts(totals: list[Profile], count: Profile, draft: Draft) -> None:
    benefits = [profile for profile in totals if not is_harm(_subject(profile.column))]
    benefits.sort(key=lambda profile: (-profile.total, step_of(_subject(profile.column)) or 0))
    harms = [profile for profile in totals if profile not in benefits]
    steps = [step_of(_subject(profile.column)) for profile in benefits]
    draft.taken.update(profile.column for profile in totals)
    if len(benefits) > 1:
        draft.stages = [{"count": profile.column} for profile in benefits]
        if None in steps[:-1] or len(set(steps)) < len(steps):
            names = listed(profile.column for profile in benefits)
            draft.ask(
                "decision",
                f"Are {names} the steps of one funnel? If not, give one as `decision: {{count: ...}}`.",
            )
    elif benefits:
        draft.decision = {"count": benefits[0].column}
    else:
        draft.decision = {"count": harms.pop(0).column, "adverse": True}
    if harms and not (benefits and benefits[-1].total + harms[0].total == count.total):
        draft.ask(
            "decision",
            f"Is {harms[0].column!r} the decision to judge? If so, write it as `count`, with `adverse: true`.",
        )


def _from_rate(rates: list[Profile], draft: Draft) -> None:
    rate = min(rates, key=lambda profile: is_harm(_subject(profile.column)) is None)
    name, harm = rate.column, is_harm(_subject(rate.column))
    decision: Entry = {"rate": name}
    if max(rate.numbers.values()) > 1:
        decision["range"] = [0, 100]
    elif "rate" not in words(name) and not any("%" in label for label in rate.labels):
        draft.ask("decision", f"Does 1 in {name!r} mean everyone? If it means 1%, add `range: [0, 100]`.")
    if harm is not False:
        decision["adverse"] = harm or UNSAID
    if harm is None:
        draft.ask(
            "decision", f"Is {name!r} the rate of a harm, such as a denial? Set `adverse` to true or false."
        )
    if others := [
        other.column for other in rates if other is not rate and is_harm(_subject(other.column)) is not None
    ]:
        draft.ask("decision", f"Is {name!r} the rate to judge, and not {listed(others)}?")
    draft.decision = decision
    draft.taken.add(name)
