"""The decision or the stages, where each row has one result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from fairness_checks.counting.presence import is_filled
from fairness_checks.labels import TRUTH, label_key
from fairness_checks.policy.harms import is_named_like_a_harm
from fairness_checks.starter.draft import UNSAID, Draft, Entry
from fairness_checks.starter.names import (
    BENEFITS,
    DATE,
    FAVOURABLE_VALUES,
    HARMED_VALUES,
    HARMS,
    OUTCOME,
    SCORE,
    SPARED_VALUES,
    STEPS,
    UNFAVOURABLE_VALUES,
    WITHDRAWN_VALUES,
    is_harm,
    meaning,
    phrase,
    step_of,
    words,
)
from fairness_checks.starter.profiles import Profile, Table
from fairness_checks.wording import listed

_RESULTS = BENEFITS.union(HARMS, *STEPS[1:])
_OFFER = len(STEPS) - 2
_SCALES = (1, 10, 100)


@dataclass
class _Reading:
    """A column as the decision, or as a ladder of stages, and what that leaves open."""

    entry: Entry
    doubts: list[str] = field(default_factory=list)
    # What a blank means is open only in a decision: in a stage, it is a step not reached.
    has_blanks: bool = False

    @property
    def column(self) -> str:
        return str(self.entry["column"])

    @property
    def step(self) -> int | None:
        """Its place in a funnel of several columns."""
        is_stage = not (self.doubts or self.entry.keys() & {"order", "adverse"})
        return step_of(meaning(self.column) - DATE - OUTCOME) if is_stage else None

    def is_favourable(self, value: object) -> bool:
        if "present" in self.entry:
            is_met = bool(is_filled(value))
        elif "one_of" in self.entry:
            is_met = label_key(value) in map(label_key, self.entry["one_of"])
        else:
            is_met = TRUTH.get(label_key(value), False)
        return is_met != ("adverse" in self.entry)


def propose_outcome(table: Table, draft: Draft) -> None:
    readings = [reading for name in draft.free if (reading := _read(table, name))]
    readings.sort(
        key=lambda reading: (
            bool(reading.doubts),
            "withdrawn" not in reading.entry,
            "present" in reading.entry,
        )
    )
    # Of several columns for one step, the first stands for it.
    steps = {reading.step: reading for reading in reversed(readings) if reading.step}
    if len(steps) > 1:
        chosen = [steps[step] for step in sorted(steps)]
        draft.stages = [reading.entry for reading in chosen]
    elif chosen := readings[:1] or _fallback(table, draft):
        _decide(chosen[0], draft)
    else:
        draft.decision = {"column": None}
        draft.ask(
            "decision", f"Which of {listed(draft.free, 40)} is the decision? Name it, and what is favourable."
        )
    draft.taken.update(reading.column for reading in chosen)
    others = [
        reading.column for reading in readings if not any(_agree(table, reading, each) for each in chosen)
    ]
    # A funnel that stops short of an offer may end in a column whose name says nothing.
    if chosen and chosen[-1].step in range(1, _OFFER):
        others = list(dict.fromkeys([*others, *_yes_no_columns(table, draft)]))
    if others:
        names = listed(reading.column for reading in chosen)
        draft.ask("decision", f"Is the result to judge in {names}, and not in {listed(others)}?")


def _agree(table: Table, one: _Reading, other: _Reading) -> bool:
    """Whether they favour the same rows, as a status and a hire date often do."""
    if one is other:
        return True
    if any(each.doubts or "order" in each.entry for each in (one, other)):
        return False
    pairs = table.pairs(one.column, other.column)
    return all(one.is_favourable(left) == other.is_favourable(right) for left, right in pairs)


def _decide(reading: _Reading, draft: Draft) -> None:
    if "order" in reading.entry:
        draft.stages = reading.entry
    else:
        draft.decision = reading.entry
    for doubt in reading.doubts:
        draft.ask("decision", doubt)
    if reading.has_blanks:
        draft.ask(
            "decision",
            f"What does a blank in {reading.column!r} mean? Add `missing: unfavorable` or `missing: exclude`.",
        )


def _read(table: Table, name: str) -> _Reading | None:
    """None unless the column's name or its values say that it is a result."""
    own = meaning(name)
    names_a_result = bool(own & _RESULTS) or is_named_like_a_harm(name)
    if (names_a_result or own - DATE == {"start"}) and table[name].is_dates:
        return _dated(table[name])
    if not table.has_few_labels(name) or table[name].is_dates:
        return None
    profile = table[name]
    if own & SCORE and profile.numbers and not profile.is_yes_no:
        return None
    is_named = bool(own & (OUTCOME - {"status", "action"})) or bool(
        own and own <= OUTCOME | {"application", "current"}
    )
    if profile.is_yes_no:
        return _yes_no(profile) if names_a_result or is_named else None
    results = FAVOURABLE_VALUES | UNFAVOURABLE_VALUES | HARMED_VALUES
    if _among(profile, results) or is_named or is_harm(own) is not None or "action" in own:
        return _ladder(profile) or _listed(profile)
    return None


def _yes_no(profile: Profile) -> _Reading:
    return _directed(
        {"column": profile.column}, meaning(profile.column), "yes (1, true)", bool(profile.blanks)
    )


def _dated(profile: Profile) -> _Reading | None:
    """A date that everyone has decides nothing."""
    if all(map(is_filled, profile.labels)):
        return None
    return _directed(
        {"column": profile.column, "present": True}, meaning(profile.column) - DATE, "a date", False
    )


def _directed(entry: Entry, subject: set[str], mark: str, has_blanks: bool) -> _Reading:
    harm = is_harm(subject - OUTCOME - {"extended", "made"})
    if harm is None:
        doubt = (
            f"Is {entry['column']!r} the decision, and is {mark} in it a harm, such as a denial? "
            "Set `adverse` to true or false."
        )
        return _Reading({**entry, "adverse": UNSAID}, [doubt], has_blanks)
    return _Reading({**entry, "adverse": True} if harm else entry, [], has_blanks)


def _among(profile: Profile, usual: frozenset[str]) -> list[str]:
    return [label for label in profile.filled if phrase(label_key(label)) in usual]


def _listed(profile: Profile) -> _Reading:
    """A closed list, so that a value which is not placed here stops the run."""
    name, own = profile.column, meaning(profile.column)
    harmed, withdrawn = _among(profile, HARMED_VALUES), _among(profile, WITHDRAWN_VALUES)
    met, unmet = _among(profile, FAVOURABLE_VALUES), _among(profile, UNFAVOURABLE_VALUES)
    is_adverse = bool(harmed) and not (met or unmet)
    if is_adverse:
        met, unmet = harmed, _among(profile, SPARED_VALUES)
    entry: Entry = {"column": name, "one_of": met or None, "none_of": unmet or None}
    doubts = []
    if others := _unplaced(profile, [*met, *unmet, *withdrawn]):
        doubts.append(
            f"Which of {profile.shown(others)} in {name!r} are {'harms' if is_adverse else 'favourable'}? "
            "Put those under `one_of`, and the rest under `none_of` or `withdrawn`."
        )
    elif not (met and unmet):
        doubts.append(
            f"{name!r} has only one kind of result. Are rows missing? Fill in `one_of` and `none_of`."
        )
    # To be `selected` for a layoff is no benefit.
    elif not is_adverse and not own <= OUTCOME | _RESULTS - HARMS | {
        "application",
        "current",
        "loan",
        "hiring",
    }:
        doubts.append(
            f"Is {name!r} the decision, and is {listed(met)} favourable? If it is a harm, add `adverse: true`."
        )
    if withdrawn:
        entry["withdrawn"] = withdrawn
    if is_adverse:
        entry["adverse"] = True
    return _Reading(entry, doubts, bool(profile.blanks))


def _unplaced(profile: Profile, placed: Sequence[str]) -> list[str]:
    return [label for label in profile.filled if label not in placed]


def _ladder(profile: Profile) -> _Reading | None:
    """A funnel in one column, if its values name steps on the way to a result."""
    steps = [[label for label in profile.filled if step_of(words(label)) == at] for at in range(len(STEPS))]
    on_the_way = [label for step in steps[:_OFFER] for label in step]
    ends = [label for label in _among(profile, FAVOURABLE_VALUES) if step_of(words(label)) is None]
    steps[-1] += ends
    rejected, withdrawn = _among(profile, UNFAVOURABLE_VALUES), _among(profile, WITHDRAWN_VALUES)
    steps[0] += rejected
    order = [step for step in steps if step]
    if not on_the_way or len(order) < 2:
        return None
    entry: Entry = {
        "column": profile.column,
        "order": [step[0] if len(step) == 1 else step for step in order],
    }
    if withdrawn:
        entry["withdrawn"] = withdrawn
    doubts = []
    if others := _unplaced(profile, [*withdrawn, *(label for step in order for label in step)]):
        doubts.append(
            f"Where do {profile.shown(others)} in {profile.column!r} belong? Add them to `order` or `withdrawn`."
        )
    return _Reading(entry, doubts, bool(profile.blanks))


def _fallback(table: Table, draft: Draft) -> list[_Reading]:
    """A score, or else any yes/no column."""
    for name in draft.free:
        if words(name) & SCORE and table.starts_with_numbers(name):
            return [_score(name, table.ends(name))]
    return [_yes_no(table[name]) for name in _yes_no_columns(table, draft)[:1]]


def _yes_no_columns(table: Table, draft: Draft) -> list[str]:
    return [name for name in draft.free if table.has_few_labels(name) and table[name].is_yes_no]


def _score(name: str, ends: tuple[float, float] | None) -> _Reading:
    entry: Entry = {"column": name, "at_least": None}
    doubt = (
        f"What is the cutoff for {name!r}? Fill in `at_least`, or use `at_most` if a low score is favourable."
    )
    if scales := [top for top in _SCALES if ends and ends[0] >= 0 and ends[1] <= top]:
        return _Reading({**entry, "range": [0, scales[0]]}, [doubt])
    return _Reading(
        {**entry, "range": None}, [f"{doubt} Give its lowest and highest possible values as `range`."]
    )
