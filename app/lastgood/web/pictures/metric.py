"""Every measurement, by pair in the order of the timeline."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import median

from lastgood.views.tallies import Tally, tallies_of
from lastgood.web.pictures.lanes import place_of
from lastgood.web.pictures.plot import Axis, column_x
from lastgood.web.replay import Frame

# Ticks are at least this share of the values apart, so that mere noise does not fill the plot.
_LEAST_STEP = 0.01


@dataclass(frozen=True)
class MetricPlot:
    ticks: list[tuple[float, str]]
    points: list[tuple[float, float, Tally]]
    # An SVG path through each pair's median.
    medians: str


def metric_plot(frame: Frame) -> MetricPlot | None:
    # Columns and axis are those of the whole search, so that the plot holds still during a replay.
    measured = [tally for tally in tallies_of(frame.all_runs) if tally.values and not tally.is_set_aside]
    if not measured:
        return None
    columns = [tally.key for tally in sorted(measured, key=lambda tally: place_of(frame, tally.pair))]
    values = [value for tally in measured for value in tally.values]
    axis = Axis.around(min(values), max(values), _LEAST_STEP * (max(map(abs, values)) or 1))
    so_far = (tally for tally in tallies_of(frame.runs, frame.unit) if tally.values and tally.key in columns)
    shown = {column_x(columns.index(tally.key), len(columns)): tally for tally in so_far}
    medians = "L".join(f"{x} {axis.y(median(shown[x].values))}" for x in sorted(shown))
    return MetricPlot(
        ticks=axis.labelled,
        points=[(x, axis.y(value), tally) for x, tally in shown.items() for value in tally.values],
        medians=medians and f"M{medians}",
    )
