"""Formats measurements, so that the terminal and the pages agree."""

from __future__ import annotations


def value_words(value: float, unit: str | None) -> str:
    number = f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
    return number + (unit if unit in ("x", "%") else f" {unit}" if unit else "")


def change_words(change: float | None) -> str:
    # Adding zero turns -0.0 into 0.0.
    return "" if change is None else f"{round(100 * change, 1) + 0.0:+,.1f}%"


def measure_words(value: float, unit: str | None, change: float | None) -> str:
    return value_words(value, unit) + ("" if change is None else f" ({change_words(change)})")
