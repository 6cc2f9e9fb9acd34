"""Where a chart's marks go. Positions are percentages, so charts stretch while their text does not."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, TypeGuard

from fairness_checks.result import Chart, Column, Curve, GroupRow

_MOST_POINTS, _MOST_DOTS = 200, 25
# In percent of the narrowest axis.
_CHARACTER_WIDTH = 3.3


class Tick(NamedTuple):
    """A label on an axis: a round number, or a `rule` such as the threshold."""

    at: float
    text: str
    rule: bool = False


@dataclass(frozen=True)
class Axis:
    """A scale from `low` to `high`, with a tick at each `step`."""

    low: float
    high: float
    step: float
    rules: Sequence[float] = ()
    percent: bool = False

    @classmethod
    def around(cls, values: Iterable[float], rules: Sequence[float] = (), *, percent: bool = False) -> Axis:
        """Round limits that hold every value and rule."""
        held = [*values, *rules] or [0.0]
        low, high = min(held), max(held)
        if high - low <= 1e-9 * max(abs(high), 1):
            low, high = min(low, 0), max(high, 1)
        rough = (high - low) / 8
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough * 0.999)
        low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
        return cls(low, high, step, rules, percent)

    def at(self, value: float) -> float:
        """Where a value lies, in percent of the axis. One that is off the axis lies at its end."""
        share = (value - self.low) / (self.high - self.low)
        return round(min(max(share, 0), 1) * 100, 1)

    @property
    def ticks(self) -> list[Tick]:
        """The rules, and the round numbers that leave room for their labels."""
        ticks: list[Tick] = []
        for rule in sorted(self.rules, reverse=True):
            crowded = any(tick.at - self.at(rule) < 3 * _CHARACTER_WIDTH for tick in ticks)
            ticks.append(Tick(self.at(rule), "" if crowded else self._text(rule), rule=True))
        steps = round((self.high - self.low) / self.step)
        multiples = [round(self.low / self.step) + step for step in range(steps + 1)]
        room = _CHARACTER_WIDTH * max(3, *(len(self._text(times * self.step)) for times in multiples))
        every = 1 if 100 / steps >= room else 2
        values = [times * self.step for times in multiples if times % every == 0]
        clear = [value for value in values if all(abs(self.at(value) - rule.at) >= room for rule in ticks)]
        return ticks + [Tick(self.at(value), self._text(value)) for value in clear]

    @property
    def rules_text(self) -> str:
        return " and ".join(map(self._text, self.rules))

    def _text(self, value: float) -> str:
        if self.percent:
            return f"{value * 100:g}%"
        for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
            if abs(value) >= size and self.step >= size / 10:
                return f"{value / size:.4g}{suffix}"
        return f"{value:g}"


class Mark(NamedTuple):
    """One row's dot or bar. `span` is its interval or its bar; an end that runs off the axis is open."""

    at: float | None
    span: tuple[float, float] | None
    open_low: bool = False
    open_high: bool = False


class RowChart:
    """An `intervals` or `bars` chart, drawn as a column of its table."""

    def __init__(self, chart: Chart, column: Column | None, rows: Sequence[GroupRow]) -> None:
        self.chart = chart
        self.bars = chart.kind == "bars"
        values = [row[chart.value] for row in rows if finite(row.get(chart.value))]
        limits = [limit for row in rows for limit in self._interval(row) or () if finite(limit)]
        self.empty = not values and not limits
        self.has_spans = bool(limits)
        core = [*values, *chart.rules, *([0] if self.bars else [])] or limits or [0]
        low, high = min(core), max(core)
        ratios = column is not None and column.format == "ratio" and low >= 0
        if ratios:
            low, high = 0, max(high, 1.2)
        # One small group's vast interval must not squeeze the others into a corner.
        reach = (high - low or abs(high) or 1) / (3 if ratios else 1)
        limits = [min(max(limit, low - reach), high + reach) for limit in limits]
        percent = column is not None and column.format == "percent"
        self.axis = Axis.around([low, high, *limits], chart.rules, percent=percent)
        self.rules = [self.axis.at(rule) for rule in chart.rules]

    def mark(self, row: GroupRow) -> Mark:
        axis, value, interval = self.axis, row.get(self.chart.value), self._interval(row)
        at = axis.at(value) if finite(value) else None
        if self.bars:
            return Mark(None, None if at is None else (min(at, axis.at(0)), max(at, axis.at(0))))
        if not interval:
            return Mark(at, None)
        low = interval[0] if finite(interval[0]) else -math.inf
        high = interval[1] if finite(interval[1]) else math.inf
        return Mark(at, (axis.at(low), axis.at(high)), low < axis.low, high > axis.high)

    def _interval(self, row: GroupRow) -> Sequence[Any] | None:
        return row.get(self.chart.interval) if self.chart.interval else None


class Line(NamedTuple):
    """One curve, as an SVG path, the points that get a dot, and the path of their intervals."""

    name: str
    path: str
    dots: list[tuple[float, float]]
    spans: str


class LineChart:
    """A `lines` chart. There was no room for `left_out` curves, and the check fails at each `failing` x.

    The axes take in the point `reaching` too.
    """

    def __init__(
        self,
        chart: Chart,
        curves: Sequence[Curve],
        left_out: int = 0,
        failing: Sequence[float] = (),
        reaching: tuple[float, float] | None = None,
    ) -> None:
        self.chart, self.left_out = chart, left_out
        points = [(x, y) for curve in curves for x, y in curve.points if finite(x) and finite(y)]
        xs, ys = [x for x, _ in points], [y for _, y in points]
        ys += [limit for curve in curves for interval in curve.intervals for limit in interval]
        self.empty = not points
        if reaching:
            xs, ys = [*xs, reaching[0]], [*ys, reaching[1]]
        if chart.diagonal:
            xs = ys = [*xs, *ys]
        self.x = Axis.around(xs, [chart.marker] if finite(chart.marker) else [])
        self.y = Axis.around(ys, chart.rules, percent=all(curve.percent for curve in curves))
        self.failing = [self.x.at(x) for x in failing]
        low, high = max(self.x.low, self.y.low), min(self.x.high, self.y.high)
        self.diagonal = path([self._place(low, low), self._place(high, high)]) if chart.diagonal else None
        self.lines = [self._line(curve) for curve in curves]
        self.has_spans = any(line.spans for line in self.lines)

    def _place(self, x: float, y: float) -> tuple[float, float]:
        return self.x.at(x), round(100 - self.y.at(y), 1)

    def _line(self, curve: Curve) -> Line:
        placed = [self._place(x, y) if finite(x) and finite(y) else None for x, y in curve.points]
        # A missing value breaks the line: joining across it would invent one.
        pieces = [list(filter(None, piece)) for drawn, piece in groupby(placed, key=bool) if drawn]
        dots = [dot for piece in pieces if len(piece) == 1 or len(placed) <= _MOST_DOTS for dot in piece]
        stride = math.ceil(len(placed) / _MOST_POINTS)
        spans = [
            path([self._place(x, low), self._place(x, high)])
            for (x, _), (low, high) in zip(curve.points, curve.intervals, strict=False)
        ]
        drawn = "".join(path(_thin(piece, stride)) for piece in pieces)
        return Line(curve.name, drawn, dots[:_MOST_POINTS], "".join(spans))


def finite(value: object) -> TypeGuard[float]:
    """Whether a value can be plotted."""
    return isinstance(value, int | float) and math.isfinite(value)


def path(points: Iterable[tuple[float, float]]) -> str:
    """An SVG path through the points.

    >>> path([(0, 100), (12.5, 40.0)])
    'M0,100 12.5,40'
    """
    return "M" + " ".join(f"{x:g},{y:g}" for x, y in points)


def _thin(points: Sequence[tuple[float, float]], stride: int) -> Iterator[tuple[float, float]]:
    """Fewer points, keeping the highest and lowest of each stretch so that no dip is smoothed away."""
    for start in range(0, len(points), stride):
        stretch = points[start : start + stride]
        extremes = {pick(stretch, key=lambda point: point[1]) for pick in (min, max)}
        yield from (point for point in dict.fromkeys(stretch) if point in extremes)
