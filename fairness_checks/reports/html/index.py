"""The site's front page: each policy's runs, why they were flagged, and how its worst ratios have moved."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

from fairness_checks.policy.occasion import moment
from fairness_checks.reports.html import render, time_text
from fairness_checks.reports.html.charts import Axis, path
from fairness_checks.reports.html.titles import title
from fairness_checks.result import Status
from fairness_checks.stored import RUNS
from fairness_checks.stored.summary import RunSummary, WorstRatio
from fairness_checks.wording import ratio_text

_RUNS_CHARTED, _MOST_TRENDS = 40, 24
_MIDNIGHT = " 00:00:00 UTC"


class Listed(NamedTuple):
    """A run's line in the index. No other run of its policy has its `name`. `batch` is its `as_of`, or empty."""

    run: RunSummary
    link: str
    name: str
    batch: str
    lowest: WorstRatio | None
    figure: str
    policy_changed: bool


class Point(NamedTuple):
    """A run's dot on a trend."""

    x: float
    y: float
    status: Status
    figure: str
    group: str
    listed: Listed


class Trend:
    """One attribute's worst ratio in each recent run. Runs are evenly spaced, the earliest batch on the left."""

    def __init__(self, attribute: str, runs: Sequence[Listed]) -> None:
        self.attribute = attribute
        seen = [(each, worst) for each in runs for worst in each.run.ratios if worst.attribute == attribute]
        threshold = seen[-1][1].threshold
        ratios = [worst.ratio for _, worst in seen]
        self.harm = seen[-1][1].harm
        self.axis = Axis.around([1, 0.6, *ratios], [] if threshold is None else [threshold])
        self.points = [
            Point(
                round(100 * at / (len(seen) - 1), 1),
                round(100 - self.axis.at(worst.ratio), 1),
                worst.status,
                ratio_text(worst.ratio, worst.threshold),
                worst.group,
                each,
            )
            for at, (each, worst) in enumerate(seen)
        ]
        self.path = path((point.x, point.y) for point in self.points)
        first, last = (time_text(_batch_date(each.run).isoformat()) for each, _ in (seen[0], seen[-1]))
        same_day = first[:10] == last[:10] and not first.endswith(_MIDNIGHT)
        self.ends = (first[:19], last[11:19]) if same_day else (first[:10], last[:10])


class PolicyRuns:
    """One policy's runs, newest first."""

    def __init__(self, name: str, runs: Sequence[RunSummary]) -> None:
        self.name = name
        listed = list(_listed(runs))
        recent = sorted(listed, key=lambda each: _batch_date(each.run))[-_RUNS_CHARTED:]
        newest_first = [worst.attribute for each in reversed(recent) for worst in each.run.ratios]
        # One point is no trend.
        attributes = [attribute for attribute, points in Counter(newest_first).items() if points > 1]
        self.trends = [Trend(attribute, recent) for attribute in attributes[:_MOST_TRENDS]]
        self.trends_left_out = len(attributes) - len(self.trends)
        self.runs = listed[::-1]
        self.blocked = sum(run.blocked for run in runs)


def render_index(runs: Sequence[RunSummary], damaged: Mapping[str, str]) -> str:
    """`runs` come oldest first. Policies whose latest run is blocked are listed first."""
    by_policy: dict[str, list[RunSummary]] = {}
    for run in runs:
        by_policy.setdefault(run.name, []).append(run)
    order = sorted(by_policy, key=lambda name: (not by_policy[name][-1].blocked, name.casefold()))
    policies = [PolicyRuns(name, by_policy[name]) for name in order]
    return render(
        "index.html",
        policies=policies,
        runs=len(runs),
        damaged=list(damaged),
        check_title=title,
        document=True,
    )


def _batch_date(run: RunSummary) -> dt.datetime:
    return moment(run.as_of or run.created_at)


def _listed(runs: Sequence[RunSummary]) -> Iterator[Listed]:
    times: Counter[str] = Counter()
    for run, previous in zip(runs, [runs[0], *runs], strict=False):
        time = time_text(run.created_at)
        times[time] += 1
        lowest = min(run.ratios, key=lambda worst: worst.ratio, default=None)
        yield Listed(
            run,
            f"{RUNS}/{quote(run.folder_name, errors='surrogateescape')}/report.html",
            time if times[time] == 1 else f"{time} ({times[time]})",
            time_text(run.as_of).removesuffix(_MIDNIGHT) if run.as_of else "",
            lowest,
            ratio_text(lowest.ratio, lowest.threshold) if lowest else "",
            run.policy_hash != previous.policy_hash,
        )
