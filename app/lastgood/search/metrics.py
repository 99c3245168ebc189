"""The scale of a test that measures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from lastgood.search.evidence import Evidence
from lastgood.search.graph import Floats
from lastgood.search.records import Goal, Kind
from lastgood.search.scale import REPEATS, Scale

# A level is one of so many means with one of so many amounts of noise. Plans sort results into so many bins.
MEANS, NOISES, BINS = 36, 5, 12
# The means reach this many tolerances beyond what was measured: the other level may not have been seen yet.
REACH = 3
# The share of measurements that are wild, as on a busy machine.
WILD = 0.005
NO_CULPRIT = 0.25
# The chance that our machine measures the bad side much as the reporter's did.
LIKE_REPORTED = 0.6


def metric_scale(evidence: Evidence) -> Scale:
    """A grid around the measurements so far, of which there is at least one."""
    least = evidence.least_step
    seen = [median(tested.scores) for tested in (*evidence.conclusive, *evidence.conclusive_mixes)]
    grid = np.linspace(min(seen) - REACH * least, max(seen) + REACH * least, MEANS)
    span, spacing = grid[-1] - grid[0], grid[1] - grid[0]
    means, noises = np.tile(grid, NOISES), np.repeat(np.geomspace(0.6 * spacing, span / 4, NOISES), MEANS)

    def log_likelihood(scores: Sequence[float]) -> Floats:
        usual = _normal(np.array(scores)[:, None], means, noises)
        return np.asarray(np.log((1 - WILD) * usual + WILD / span).sum(axis=0))

    def results() -> list[Floats]:
        bins = np.linspace(grid[0], grid[-1], BINS)
        blur = span / BINS / 3
        tables = (_normal(bins, means[:, None], np.hypot(noises / k**0.5, blur)[:, None]) for k in REPEATS)
        return [table / table.sum(axis=1, keepdims=True) for table in tables]

    guide = np.full(MEANS, (1 - LIKE_REPORTED) / span)
    if (reported := reported_score(evidence)) is not None:
        guide += LIKE_REPORTED * _normal(grid, reported, max(least / 2, spacing))
    low, high = np.nonzero(grid[None, :] - grid[:, None] >= least)
    # Small steps are commoner than large ones.
    steps = guide[high if evidence.settings.goal is Goal.BREAK else low] / (grid[high] - grid[low])
    flats = guide + guide.mean()
    offsets = np.repeat(np.arange(NOISES) * MEANS, len(low))
    return Scale(
        means=means,
        log_likelihood=log_likelihood,
        results=results,
        before=np.tile(low, NOISES) + offsets,
        after=np.tile(high, NOISES) + offsets,
        step_prior=np.tile(steps / steps.sum(), NOISES) * (1 - NO_CULPRIT),
        flat_prior={Kind.NOT_REPRODUCED: np.tile(flats / flats.sum(), NOISES) * NO_CULPRIT},
    )


def reported_score(evidence: Evidence) -> float | None:
    metric = evidence.settings.metric
    if metric is None or metric.reported is None or not 0 < metric.reported < math.inf:
        return None
    return evidence.score_of(metric.reported)


def _normal(x: Floats, mean: Floats | float, deviation: Floats | float) -> Floats:
    return np.asarray(np.exp(-0.5 * ((x - mean) / deviation) ** 2) / (deviation * math.sqrt(2 * math.pi)))
