"""The share of an accuracy tolerance that a run has used up, by what it printed. Above 1 it fails."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from lastgood.logs.formats.benchmarks import LIMITS, NUMBER, RMSE

_STATED = re.compile(rf"^accuracy margin: {NUMBER} of the tolerance", re.MULTILINE | re.IGNORECASE)
_LONGEST_LINE = 1000


def margin_in(text: str) -> float | None:
    """The largest that is stated, or else that of PyTorch's RMSE lines."""
    shares = [_number(it) for it in _STATED.findall(text)] or list(_by_rmse(text))
    return max(shares) if shares and all(map(math.isfinite, shares)) else None


def _by_rmse(text: str) -> Iterator[float]:
    for errors in RMSE.finditer(text):
        rest = text[errors.end() : errors.end() + _LONGEST_LINE].partition("\n")[0]
        limits = {name.lower(): _number(value) for name, value in LIMITS.findall(rest)}
        allowed = limits.get("multiplier", math.nan) * _number(errors[2]) + limits.get("tol", math.nan) / 10
        yield _number(errors[1]) / allowed if allowed else math.nan


def _number(text: str) -> float:
    return float(text.replace(",", "."))
