"""Each tensor's error against float64, on the two sides of a culprit."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from lastgood.views.layers import NOISE, LayerReport
from lastgood.web.pictures.plot import Axis, column_x

# An exact tensor has no error, and a logarithmic axis has no zero.
_LEAST_ERROR = NOISE / 100


@dataclass(frozen=True)
class LayersPlot:
    ticks: list[tuple[float, str]]
    # SVG paths.
    passing: str
    failing: str
    # Where the backward pass begins, and the first tensor whose error jumps.
    backward_x: float | None
    first: tuple[float, float] | None


def layers_plot(report: LayerReport) -> LayersPlot:
    layers = report.layers
    exponents = [_exponent(error) for layer in layers for error in (layer.before, layer.after)]
    axis = Axis.around(min(exponents), max(exponents), least_step=1)

    def path(errors: Iterable[float]) -> str:
        points = (f"{column_x(index, len(layers))} {axis.y(_exponent(error))}" for index, error in enumerate(errors))
        return f"M{'L'.join(points)}"

    backward = next((index for index, layer in enumerate(layers) if layer.phase == "backward"), None)
    first = report.first
    return LayersPlot(
        ticks=[(axis.y(tick), f"1e{tick:.0f}") for tick in axis.ticks],
        passing=path(layer.before for layer in layers),
        failing=path(layer.after for layer in layers),
        backward_x=None if backward is None else column_x(backward - 0.5, len(layers)),
        first=(column_x(layers.index(first), len(layers)), axis.y(_exponent(first.after))) if first else None,
    )


def _exponent(error: float) -> float:
    return math.log10(max(error, _LEAST_ERROR))
