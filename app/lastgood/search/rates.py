"""The scale of a test that passes or fails."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from lastgood.search.graph import Floats
from lastgood.search.records import Goal, Kind
from lastgood.search.scale import REPEATS, Scale

# Not 0 and 1, so that one stray run is outvoted by others.
NEVER, ALWAYS = 0.0005, 0.9995

# The prior, by failure rate on the good and on the bad side of a culprit.
STEPS = {
    (NEVER, ALWAYS): 0.60,
    (NEVER, 0.85): 0.015,
    (NEVER, 0.55): 0.025,
    (NEVER, 0.3): 0.05,
    (NEVER, 0.12): 0.01,
    (NEVER, 0.05): 0.001,
    (0.05, ALWAYS): 0.02,
    (0.05, 0.85): 0.004,
    (0.05, 0.55): 0.006,
    (0.05, 0.3): 0.001,
    (0.3, ALWAYS): 0.003,
}
# The prior of there being no culprit, by failure rate.
FLATS = {NEVER: 0.15, 0.05: 0.002, 0.12: 0.004, 0.3: 0.05, 0.55: 0.02, 0.85: 0.003, ALWAYS: 0.13}

# What a reported rate adds to the prior. It was counted on few runs, so half of it is likely too.
REPORTED_STEP, REPORTED_HALF, REPORTED_FLAT = 1.0, 0.2, 0.3


@lru_cache(maxsize=64)
def rate_scale(goal: Goal, reported: float | None, is_steady: bool = False) -> Scale:
    steps, flats = dict(STEPS), dict(FLATS)
    if is_steady:
        steps, flats = {(NEVER, ALWAYS): STEPS[NEVER, ALWAYS]}, {rate: FLATS[rate] for rate in (NEVER, ALWAYS)}
    if reported is not None and 4 * NEVER < reported < ALWAYS:
        steps[NEVER, reported] = REPORTED_STEP
        steps[NEVER, reported / 2] = REPORTED_HALF
        flats[reported] = REPORTED_FLAT
    rates = sorted({*flats, *(rate for step in steps for rate in step)})
    good, bad = (np.array([rates.index(step[side]) for step in steps]) for side in (0, 1))
    means = np.array(rates) if goal is Goal.BREAK else 1 - np.array(rates)
    log_high, log_low = np.log(means), np.log1p(-means)
    results = [_binomial(means, repeats) for repeats in REPEATS]

    def log_likelihood(scores: Sequence[float]) -> Floats:
        high = sum(scores)
        return np.asarray(high * log_high + (len(scores) - high) * log_low)

    return Scale(
        means=means,
        log_likelihood=log_likelihood,
        results=lambda: results,
        before=good if goal is Goal.BREAK else bad,
        after=bad if goal is Goal.BREAK else good,
        step_prior=np.array(list(steps.values())),
        flat_prior={
            kind: np.array([flats.get(rate, 0) * (_kind(rate) is kind) for rate in rates])
            for kind in (Kind.NOT_REPRODUCED, Kind.FLAKY, Kind.ENVIRONMENT)
        },
    )


def rate_ruled_out(passes: int, confidence: float) -> float:
    """The lowest failure rate that would hardly have let so many runs pass."""
    return float(1 - (1 - confidence) ** (1 / passes))


def _kind(rate: float) -> Kind:
    return {NEVER: Kind.NOT_REPRODUCED, ALWAYS: Kind.ENVIRONMENT}.get(rate, Kind.FLAKY)


def _binomial(chances: Floats, runs: int) -> Floats:
    return np.stack([math.comb(runs, k) * chances**k * (1 - chances) ** (runs - k) for k in range(runs + 1)], axis=1)
