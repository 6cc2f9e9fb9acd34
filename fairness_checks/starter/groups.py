"""Which columns are attributes, and which were left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from fairness_checks.labels import TRUTH, label_key
from fairness_checks.starter import forms
from fairness_checks.starter.draft import Draft, Entry
from fairness_checks.starter.names import (
    ATTRIBUTES,
    BIRTH,
    MAYBE_PROTECTED,
    MINORITY,
    OTHER_PEOPLE,
    RACES,
    SEXES,
    attribute_named,
    words,
)
from fairness_checks.starter.profiles import Profile, Table
from fairness_checks.wording import listed

# The attributes that forms ask with a box for each group.
_BOXED = ("sex", "race", "ethnicity")


def propose_groups(table: Table, draft: Draft) -> None:
    candidates = _candidates(table, draft)
    for attribute in ATTRIBUTES:
        columns = candidates[attribute]
        if columns and not _add_attribute(table, draft, attribute, columns):
            draft.ask(
                "groups",
                f"Does {listed(columns)} hold {attribute.replace('_', ' ')}? It could not be read as groups. "
                "If it does, add it under `groups`.",
            )
    if {"sex", "race"} <= draft.groups.keys():
        draft.groups["sex_by_race"] = {"intersection": ["sex", "race"]}
    suspects = {column for columns in candidates.values() for column in columns}
    draft.left_out = [
        name
        for name in draft.free
        if name in suspects or attribute_named(name) or words(name) & MAYBE_PROTECTED
    ]
    if not (draft.groups or suspects):
        draft.ask(
            "groups",
            f"Which of {listed(table.headers, 40)} hold the groups? Add a line such as `sex: gender` under `groups`. "
            "If they are in another file, join it with `attributes` under `data`.",
        )


def _candidates(table: Table, draft: Draft) -> dict[str, list[str]]:
    """Each attribute's columns, by their names or else by their values."""
    candidates = defaultdict(list)
    own = [name for name in table.headers if not words(name) & OTHER_PEOPLE]
    for name in own:
        if attribute := attribute_named(name):
            candidates[attribute].append(name)
    for name in own:
        held = (
            [] if attribute_named(name) or not table.has_few_labels(name) else _attributes_held(table[name])
        )
        if held and not candidates[held[0]]:
            candidates[held[0]].append(name)
            if len(held) > 1:
                draft.ask(
                    "groups", f"{name!r} has both sexes and races. Is each person counted in only one row?"
                )
            elif all(len(label) == 1 for label in table[name].answers):
                draft.ask(
                    "groups", f"Do F and M in {name!r} mean female and male? If not, remove it from `groups`."
                )
    return candidates


def _attributes_held(profile: Profile) -> list[str]:
    labels = [words(label_key(label)) for label in profile.answers]
    return [
        attribute
        for attribute, usual in (("sex", SEXES), ("race", RACES))
        if sum(bool(own & usual) for own in labels) >= max(2, len(labels) / 4)
    ]


def _add_attribute(table: Table, draft: Draft, attribute: str, columns: Sequence[str]) -> bool:
    """False if none of the columns can be used."""
    if attribute == "age":
        return _add_ages(table, draft, columns)
    before = len(draft.taken)
    # Words come before their codes.
    profiles = sorted((table[name] for name in columns), key=lambda each: (each.is_box, bool(each.numbers)))
    boxes = [profile for profile in profiles if _is_one_of_several(profile)]
    if attribute in _BOXED and len(boxes) > 1:
        _add(draft, attribute, forms.boxes(boxes, draft), boxes)
        profiles = [profile for profile in profiles if profile not in boxes]
    used: list[Profile] = []
    for profile in profiles:
        if used and _adds_nothing(profile, used):
            continue
        if attribute == "ethnicity" and _overrides_race(profile, draft):
            used.append(profile)
        elif entry := forms.labelled(profile, draft):
            is_flag = profile.is_box and attribute in _BOXED
            _add(draft, profile.column if used or is_flag else attribute, entry, [profile])
            used.append(profile)
    return len(draft.taken) > before


def _is_one_of_several(profile: Profile) -> bool:
    """A box with a stray value stays among the others, so that the run names the value."""
    own = words(profile.column)
    has_a_stray = (
        bool(own & (RACES | SEXES)) and len(profile.labels) <= 5 and bool(profile.keys & TRUTH.keys())
    )
    return (profile.is_box or has_a_stray) and bool(forms.box_label(profile.column)) and not own & MINORITY


def _overrides_race(profile: Profile, draft: Draft) -> bool:
    race, override = draft.groups.get("race"), forms.hispanic(profile)
    if not (race and override) or "override" in race:
        return False
    race["override"] = override
    draft.taken.add(profile.column)
    draft.with_unknowns.discard("race")
    return True


def _adds_nothing(profile: Profile, used: Sequence[Profile]) -> bool:
    """A column that is another's codes, or a second answer that few people give."""
    sizes = sorted(profile.labels.values())
    is_recoded = bool(profile.numbers) and any(sizes == sorted(other.labels.values()) for other in used)
    return is_recoded or 2 * profile.rows(profile.answers) < sum(sizes)


def _add_ages(table: Table, draft: Draft, columns: Sequence[str]) -> bool:
    before = len(draft.taken)
    for name in sorted(columns, key=lambda name: bool(words(name) & BIRTH)):
        profile = table[name]
        if profile.is_box:
            if entry := forms.labelled(profile, draft):
                _add(draft, name, entry, [profile])
        elif "age" not in draft.groups and (entry := forms.ages(profile, table, draft)):
            _add(draft, "age", entry, [profile])
    return len(draft.taken) > before


def _add(draft: Draft, attribute: str, entry: Entry, profiles: Sequence[Profile]) -> None:
    if attribute in draft.groups:
        attribute += " 2"
    draft.groups[attribute] = entry
    draft.taken.update(profile.column for profile in profiles)
    if "columns" in entry:
        return
    [profile] = profiles
    if len(profile.answers) < len(profile.labels):
        draft.with_unknowns.add(attribute)
    if "bins" in entry:
        draft.remarks[attribute] = (
            "Under 40, and 40 and over, as in US employment law. US credit law uses 62."
        )
    elif "separator" not in entry:
        draft.remarks[attribute] = f"Holds {profile.shown(profile.answers)}."
