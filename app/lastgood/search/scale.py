"""The levels that a pair can be at: failure rates, or a metric's means with their noise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lastgood.search.graph import Floats, Indices
from lastgood.search.records import Kind

# How many runs on one build a plan looks ahead.
REPEATS = (1, 2, 4, 8)


@dataclass(frozen=True, kw_only=True)
class Scale:
    """Levels, what runs look like at each, and the prior over how a history moves between them."""

    # The mean score at each level, and the log-likelihood at each level of some scores.
    means: Floats
    log_likelihood: Callable[[Sequence[float]], Floats]
    # For each of REPEATS, a table over (level, result): the chance of that result of so many runs.
    results: Callable[[], list[Floats]]
    # The steps that a culprit can make, from one level to another.
    before: Indices
    after: Indices
    step_prior: Floats
    # With no culprit, every pair is at one level: the prior of that for each level, and what it is called.
    flat_prior: dict[Kind, Floats]
