"""What the plots share: their height, and a vertical axis."""

from __future__ import annotations

import math
from dataclasses import dataclass

PLOT_HEIGHT = 200
_MOST_TICKS = 5
_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
# Outside these, only an exponent keeps a label short.
_PLAIN = (1e-4, 1e16)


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

    @property
    def labelled(self) -> list[tuple[float, str]]:
        """Each tick's height and label, such as 0.25, 1,500 or 124k, with the digits that tell it from the next."""
        largest, step = max(map(abs, self.ticks)), self.ticks[1] - self.ticks[0]
        if not _PLAIN[0] <= largest < _PLAIN[1]:
            return [(self.y(tick), f"{tick:.4g}") for tick in self.ticks]
        scale, prefix = next((it for it in _PREFIXES if largest >= 10 * it[0]), (1, ""))
        decimals = max(0, -math.floor(round(math.log10(step / scale), 6)))
        return [(self.y(tick), f"{tick / scale:,.{decimals}f}{prefix if tick else ''}") for tick in self.ticks]

    def y(self, value: float) -> float:
        return round(PLOT_HEIGHT * (self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0]), 1)


def column_x(index: float, columns: int) -> float:
    """The middle of one of several columns of equal width."""
    return round(100 * (index + 0.5) / columns, 2)
