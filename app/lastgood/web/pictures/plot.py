"""What the plots share: their height, and a vertical axis."""

from __future__ import annotations

import math
from dataclasses import dataclass

PLOT_HEIGHT = 200
_MOST_TICKS = 5


@dataclass(frozen=True)
class Axis:
    """From its first tick to its last."""

    ticks: list[float]

    @classmethod
    def around(cls, low: float, high: float, least_step: float) -> Axis:
        """With round ticks that hold both values."""
        rough = max((high - low) / (_MOST_TICKS - 1), least_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        return cls([number * step for number in range(first, max(math.ceil(high / step), first + 1) + 1)])

    def y(self, value: float) -> float:
        return round(PLOT_HEIGHT * (self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0]), 1)


def column_x(index: float, columns: int) -> float:
    """The middle of one of several columns of equal width."""
    return round(100 * (index + 0.5) / columns, 2)
