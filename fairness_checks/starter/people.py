"""Who a row is: people's ids, and what a repeated one means."""

from __future__ import annotations

from fairness_checks.starter.draft import Draft
from fairness_checks.starter.names import APPLICATION, KEY, OPENING, PERSON, WEIGHT, words
from fairness_checks.starter.profiles import Table
from fairness_checks.wording import counted


def propose_id(table: Table, draft: Draft) -> None:
    ids = [name for name in draft.free if _is_id(table, name)]
    repeats = {name: table.repeats(name) for name in ids}
    if not any(repeats.values()):
        _question_open_steps(draft)
    if not ids:
        return
    finest, coarsest = min(ids, key=repeats.__getitem__), max(ids, key=repeats.__getitem__)
    openings = [
        name for name in draft.free if words(name) & OPENING and words(name) <= OPENING | KEY | {"title"}
    ]
    key, left = [finest], repeats[finest]
    for opening in openings:
        if left and (fewer := table.repeats(finest, opening)) < left:
            key, left = [finest, opening], fewer
    draft.data["id"] = key if len(key) > 1 else finest
    draft.taken.update(key)
    is_ladder = isinstance(draft.stages, dict)
    if left:
        draft.data["keep"] = "furthest"
    if left and not (is_ladder and _is_log(table, draft, key, left)):
        draft.ask(
            "data",
            f"{finest!r} is repeated in {counted(left, 'row')}. Should each count once, at the best result? To count "
            "each application, remove `keep` and add to `id` the column that tells them apart.",
        )
    elif not left and repeats[coarsest]:
        draft.ask(
            "data",
            f"{coarsest!r} is repeated in {counted(repeats[coarsest], 'row')}. Should each application count? To count "
            f"each person once, write `id: {coarsest}` and `keep: furthest`.",
        )


def _is_id(table: Table, header: str) -> bool:
    own = words(header)
    if not (own <= PERSON | APPLICATION | KEY and own - {"number", "no", "num", "loan"}):
        return False
    if own & KEY or not table.has_few_labels(header):
        return bool(own & KEY) or not table.starts_with_dates(header)
    return len(table[header].labels) > 2 and not table[header].is_dates


def _is_log(table: Table, draft: Draft, key: list[str], repeats: int) -> bool:
    """Whether an id's rows are mostly its different steps."""
    assert isinstance(draft.stages, dict)
    return 2 * table.repeats(*key, draft.stages["column"]) < repeats


def _question_open_steps(draft: Draft) -> None:
    """With one row each, a person's step may be where they stopped or where they now wait."""
    if isinstance(draft.stages, dict) and not words(draft.stages["column"]) & {
        "furthest",
        "reached",
        "highest",
    }:
        draft.ask(
            "decision",
            f"Is {draft.stages['column']!r} the furthest step that each person reached? If some are still waiting, "
            "leave them out with `where`. If a person has several rows, add `id` and `keep: furthest`.",
        )


def question_weights(table: Table, draft: Draft) -> None:
    for name in draft.free:
        if words(name) & WEIGHT and table.starts_with_numbers(name):
            draft.ask("data", f"Is {name!r} a sampling weight? As written, every row counts the same.")
