"""A case's values night by night, with its baseline and change points."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from lastgood.ledger.cases.history import Point, SeriesView
from lastgood.web.pictures.plot import Axis, column_x

# More than a year's nights would be a smear.
_MOST_NIGHTS = 400
# Only the newest change points are numbered. More numbers than this would run into each other.
_MOST_TURNS = 12


@dataclass(frozen=True)
class SeriesPlot:
    ticks: list[tuple[float, str]]
    points: list[tuple[float, float, Point]]
    # SVG paths: through the values, along the baseline, and along the tolerance beside that.
    values: str
    baseline: str
    limit: str
    # Each change point, between its night and the one before.
    turns: list[tuple[float, Point]]
    first: datetime
    last: datetime


def series_plot(series: SeriesView) -> SeriesPlot:
    points = series.points[-_MOST_NIGHTS:]
    slack = -series.tolerance if series.higher_is_better else series.tolerance
    values, baselines = [it.value for it in points], [it.baseline for it in points]
    limits = [baseline + slack * abs(baseline) for baseline in baselines]
    # Bounded, so that the span of the largest numbers is still a number.
    low, high = (max(-1e300, min(1e300, end(*values, *baselines, *limits))) for end in (min, max))
    axis = Axis.around(low, high, series.tolerance * (max(abs(low), abs(high)) or 1) / 4)
    count = len(points)

    def steps(levels: list[float]) -> str:
        corners = (
            (column_x(at + side, count), axis.y(level)) for at, level in enumerate(levels) for side in (-0.5, 0.5)
        )
        return "M" + "L".join(f"{x} {y}" for x, y in corners)

    placed = [(column_x(at, count), axis.y(point.value), point) for at, point in enumerate(points)]
    return SeriesPlot(
        ticks=axis.labelled,
        points=placed,
        values="M" + "L".join(f"{x} {y}" for x, y, _ in placed),
        baseline=steps(baselines),
        limit=steps(limits),
        turns=[(column_x(at - 0.5, count), point) for at, point in enumerate(points) if point.turn][-_MOST_TURNS:],
        first=points[0].time,
        last=points[-1].time,
    )
