"""A result's failures and warnings, folded so that each cause is said once.

One gap shows in many findings: against several groups, in the intersections that hold the group, in each segment,
from end to end, and in every check that looks at it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fairness_checks.result import SEVERITY, CheckResult, Code, Finding, Reason, Result, Status, Table
from fairness_checks.wording import END_TO_END, PART_SEPARATOR, counted

# These checks all measure who is selected, so one gap shows in each.
_OF_SELECTION = {"disparate_impact", "funnel", "threshold_sweep", "drift"}
# Findings that a group is behind.
_BEHIND = {
    Code.BELOW_THRESHOLD,
    Code.ABOVE_MAX_DIFFERENCE,
    Code.NOT_SHOWN_ABOVE,
    Code.RATIO_DROPPED,
    Code.RUNNING_EVIDENCE,
    Code.GAP,
    Code.ADVERSE_GAP,
    Code.INCONCLUSIVE,
    Code.ABOVE_REFERENCE,
    Code.NEARBY_CUTOFF_FAILS,
    Code.UNEXPLAINED_GAP,
    Code.POOLED_DISAGREES,
    Code.UNDERREPRESENTED,
}
# Other findings of which each group's is a cause of its own.
_OF_ONE_GROUP = {Code.UNEVEN_LOSS, Code.EXTREME_VALUE, Code.PROXY}
_MOST_NAMED = 3


class Sighting(NamedTuple):
    """A finding, and where it is."""

    check: CheckResult
    table: Table
    finding: Finding


@dataclass(frozen=True)
class Cause:
    """The finding that states a cause best, and those that repeat it, the firmest first."""

    lead: Sighting
    repeats: Sequence[Sighting]

    @property
    def status(self) -> Status:
        return self.lead.finding.status

    @property
    def also(self) -> str:
        """A sentence on where else it shows, or nothing."""
        places = _places(self.lead, self.repeats)
        others = counted(len(self.repeats), "more finding")
        return f"It also shows {_in_a_row(places)} ({others})." if places else ""

    @property
    def reason(self) -> Reason:
        message, also = self.lead.finding.message, self.also
        return Reason(
            status=self.status,
            message=f"{message.rstrip('.')}. {also}" if also else message,
            findings=1 + len(self.repeats),
        )


class _Key(NamedTuple):
    """Findings with one key are of one cause. `kind` is what was measured, or else the code."""

    kind: tuple[str | None, ...]
    attribute: str | None
    group: str | None
    stage: str | None
    waived: bool


_Folded = dict[_Key, list[Sighting]]


def causes(result: Result) -> list[Cause]:
    """Failures before warnings, and then the firmest evidence first."""
    folded: _Folded = {}
    for check in result.checks:
        for table in (table for table in check.tables if table.status != "pass"):
            for finding in (finding for finding in table.findings if finding.status != "pass"):
                sighting = Sighting(check, table, finding)
                folded.setdefault(_key(sighting), []).append(sighting)
    _fold_stages(folded)
    _fold_intersections(folded, result.policy.get("groups", {}))
    found = [_cause(key, sightings) for key, sightings in folded.items()]
    return sorted(found, key=lambda cause: _firmness(cause.lead))


def _key(sighting: Sighting) -> _Key:
    check, table, finding = sighting
    waived = bool(finding.details.get("waived"))
    if finding.code in _BEHIND:
        measured = (
            ("selection",) if check.type in _OF_SELECTION else (check.type, check.settings.get("score"))
        )
        stage = None if table.stage == END_TO_END else table.stage
        return _Key((*measured, table.metric), table.attribute, finding.group, stage, waived)
    if finding.code in (Code.NO_EVIDENCE, Code.HISTORY_INCOMPLETE) and not finding.group:
        return _Key((finding.code, table.sentence(finding)), None, None, None, waived)
    group = finding.group if finding.code in _OF_ONE_GROUP else None
    return _Key((finding.code,), table.attribute, group, None, waived)


def _fold_stages(folded: _Folded) -> None:
    """A gap in the whole decision repeats one at a stage. Gaps at two stages are two causes."""
    at_stages: dict[_Key, list[_Key]] = {}
    for key in folded:
        if key.stage:
            at_stages.setdefault(key._replace(stage=None), []).append(key)
    for whole, stages in at_stages.items():
        firmest = min(stages, key=lambda key: min(map(_firmness, folded[key])))
        folded[firmest] += folded.pop(whole, [])


def _fold_intersections(folded: _Folded, attributes: Mapping[str, Any]) -> None:
    """An intersection's cause repeats a part's, if the parts explain each of its worst findings."""
    by_attribute: dict[tuple[Any, ...], list[_Parent]] = {}
    for key, sightings in folded.items():
        segments = {_segment(each.table) for each in sightings}
        parent = _Parent(key, _severity(sightings), segments)
        by_attribute.setdefault((key.kind, key.attribute, key.group), []).append(parent)

    for key, sightings in list(folded.items()):
        parts = attributes.get(key.attribute or "", {}).get("intersection")
        own = _split(key.group, parts) if parts else None
        if not own or (key.group and _behind_on_every_part(own, sightings, parts)):
            continue
        candidates = [by_attribute.get((key.kind, *part), []) for part in zip(parts, own, strict=True)]
        severity = _severity(sightings)
        worst = [each for each in sightings if SEVERITY[each.finding.status] == severity]
        homes = [
            next(_explaining(each, own, candidates, parts), None) for each in sorted(worst, key=_firmness)
        ]
        if homes[0] and all(homes):
            folded[homes[0]] += folded.pop(key)


class _Parent(NamedTuple):
    """A cause that an intersection's could repeat: how grave it is, and the segments in which it shows."""

    key: _Key
    severity: int
    segments: set[str]


def _explaining(
    sighting: Sighting, own: Sequence[str | None], candidates: Sequence[list[_Parent]], parts: Sequence[str]
) -> Iterator[_Key]:
    """The causes that are as grave, in the same place, and about a part in which the two groups differ."""
    _, table, finding = sighting
    theirs = _split(finding.versus, parts) or [None] * len(parts)
    for label, other, parents in zip(own, theirs, candidates, strict=True):
        if label and label == other:
            continue
        for key, severity, segments in parents:
            same_stage = not key.stage or table.stage in (None, END_TO_END, key.stage)
            same_segment = not table.segment or segments & {"", _segment(table)}
            if severity >= SEVERITY[finding.status] and same_stage and same_segment:
                yield key


def _behind_on_every_part(
    own: Sequence[str | None], sightings: Iterable[Sighting], parts: Sequence[str]
) -> bool:
    """Black women who fail against both Black men and White women have a gap of their own."""
    failures = (each.finding for each in sightings if each.finding.status == "fail")
    rivals = [labels for finding in failures if (labels := _split(finding.versus, parts))]
    return all(any(rival[at] == label for rival in rivals) for at, label in enumerate(own))


def _split(group: str | None, parts: Sequence[str]) -> Sequence[str | None] | None:
    """An intersection's label as one for each part, or None where the labels hold the separator themselves."""
    labels = group.split(PART_SEPARATOR) if group else [None] * len(parts)
    return labels if len(labels) == len(parts) else None


def _cause(key: _Key, sightings: Sequence[Sighting]) -> Cause:
    def aptness(sighting: Sighting) -> tuple[Any, ...]:
        """The cause's own attribute and stage say it best, and a ratio to the reference is in the table."""
        _, table, finding = sighting
        severity, *evidence = _firmness(sighting)
        elsewhere = table.attribute != key.attribute, bool(key.stage) and table.stage != key.stage
        return (
            severity,
            not finding.details.get("holds_alarm"),
            *elsewhere,
            finding.versus != table.reference,
            *evidence,
        )

    lead = min(sightings, key=aptness)
    return Cause(lead, sorted((each for each in sightings if each is not lead), key=_firmness))


def _firmness(sighting: Sighting) -> tuple[int, bool, float, float]:
    """Too few rows is no news beside anything else. A finding with no test is certain."""
    finding = sighting.finding
    last = finding.code == Code.TOO_FEW_ROWS
    return -SEVERITY[finding.status], last, finding.adjusted_p or 0, finding.ratio or 0


def _severity(sightings: Iterable[Sighting]) -> int:
    return max(SEVERITY[each.finding.status] for each in sightings)


def _segment(table: Table) -> str:
    return ", ".join(f"{column} = {label}" for column, label in (table.segment or {}).items())


def _places(lead: Sighting, repeats: Sequence[Sighting]) -> list[str]:
    """How the repeats differ from the lead."""
    alike = [each for each in repeats if each.table.attribute == lead.table.attribute]
    segments = [_segment(each.table) for each in repeats if each.table.segment]
    if lead.table.segment and any(not each.table.segment for each in alike):
        segments.insert(0, "the segments together")
    stages = [each.table.details.get("step", each.table.stage) for each in repeats]
    rivals = [each.finding.versus for each in alike if each.finding.group == lead.finding.group]
    differing = (
        ("for", [each.finding.group for each in alike], lead.finding.group),
        ("against", rivals, lead.finding.versus),
        ("in", segments, _segment(lead.table)),
        ("in", [each.table.attribute for each in repeats], lead.table.attribute),
        (
            "at",
            [stage for stage in stages if stage != END_TO_END],
            lead.table.details.get("step", lead.table.stage),
        ),
        ("from", ["end to end"] * (END_TO_END in stages and lead.table.stage != END_TO_END), None),
        ("under", [each.check.name for each in repeats], lead.check.name),
    )
    places = []
    for preposition, names, said in differing:
        others = [name for name in dict.fromkeys(names) if name and name != said]
        if others:
            rest = f" and {len(others) - _MOST_NAMED:,} more" if len(others) > _MOST_NAMED else ""
            places.append(f"{preposition} {', '.join(others[:_MOST_NAMED])}{rest}")
    return places


def _in_a_row(places: Sequence[str]) -> str:
    *first, last = places
    separator = "; " if any(", " in place for place in places) else ", "
    return f"{separator.join(first)}{separator}and {last}" if first else last
