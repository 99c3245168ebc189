"""Reads a test's metric from its output."""

from __future__ import annotations

import math
import re
from collections import deque

from lastgood.config.schema import MetricRule


def last_value(rule: MetricRule, text: str) -> float | None:
    for found in deque(re.finditer(rule.pattern, text, re.MULTILINE), maxlen=1):
        try:
            value = float(found[1] or "")
        except ValueError:
            return None
        return value if math.isfinite(value) else None
    return None
