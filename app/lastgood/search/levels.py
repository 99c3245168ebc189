"""The levels that a pair can be at, with their priors: failure rates, or a metric's means and noise."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lastgood.search.graph import Floats, Indices
from lastgood.search.records import Goal, Kind

# How many runs on one build a plan looks ahead.
REPEATS = (1, 2, 4, 8)
# The prior that no commit is at fault.
NO_CULPRIT = 0.3

# Not 0 and 1, so that one stray run is outvoted by others.
NEVER, ALWAYS = 0.0005, 0.9995
# So many failures are steady, and so many tests fail now and then without any fault.
STEADY_SHARE, BACKGROUND_SHARE = 0.82, 0.05
# The Beta priors of a flaky failure's rate, and of a background rate. They are integrated over five bins.
FLAKY_BETA, BACKGROUND_BETA = (3, 4), (1, 8)
BIN_RATES, BIN_EDGES = (0.05, 0.12, 0.3, 0.55, 0.85), (0, 0.08, 0.2, 0.42, 0.7, 1)
# A reported rate takes this share of the prior. It was counted on few runs, so half of that rate gets some too.
REPORTED_SHARE, REPORTED_HALF_SHARE = 0.55, 0.1

# A metric's level is one of so many means with one of so many amounts of noise. Plans sort results into so many bins.
MEANS, NOISES, RESULT_BINS = 36, 5, 12
# The means reach this many tolerances beyond what was measured: the other level may not have been seen yet.
REACH = 3
# The share of measurements that are wild, as on a busy machine.
WILD = 0.005
# The chance that our machine measures the bad side much as the reporter's did.
LIKE_REPORTED = 0.6


@dataclass(frozen=True, kw_only=True)
class Levels:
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


@lru_cache(maxsize=64)
def rate_levels(goal: Goal, reported: float | None, is_steady: bool = False) -> Levels:
    flaky = {} if is_steady else _binned(FLAKY_BETA, 1 - STEADY_SHARE)
    steady = STEADY_SHARE
    if reported is not None and 4 * NEVER < reported < ALWAYS:
        rest = 1 - REPORTED_SHARE - REPORTED_HALF_SHARE
        steady, flaky = rest * steady, {rate: rest * share for rate, share in flaky.items()}
        for rate, share in ((reported, REPORTED_SHARE), (reported / 2, REPORTED_HALF_SHARE)):
            flaky[rate] = flaky.get(rate, 0) + share
    sound = {NEVER: 1 - BACKGROUND_SHARE} | ({} if is_steady else _binned(BACKGROUND_BETA, BACKGROUND_SHARE))
    # A culprit at least triples the rate. A smaller change would take thousands of runs to tell from none.
    steps = {
        (good, bad): good_share * bad_share
        for good, good_share in sound.items()
        for bad, bad_share in {ALWAYS: steady, **flaky}.items()
        if 3 * good <= bad
    }
    flats = {
        Kind.NOT_REPRODUCED: {NEVER: steady / 2},
        Kind.FLAKY: flaky,
        Kind.ENVIRONMENT: {ALWAYS: steady / 2},
    }
    rates = sorted({rate for step in steps for rate in step})
    good, bad = (np.array([rates.index(step[side]) for step in steps]) for side in (0, 1))
    before, after = goal.good_first(good, bad)
    means = np.array(rates) if goal is Goal.BREAK else 1 - np.array(rates)
    log_high, log_low = np.log(means), np.log1p(-means)
    results = [_binomial(means, repeats) for repeats in REPEATS]

    def log_likelihood(scores: Sequence[float]) -> Floats:
        high = sum(scores)
        return np.asarray(high * log_high + (len(scores) - high) * log_low)

    return Levels(
        means=means,
        log_likelihood=log_likelihood,
        results=lambda: results,
        before=before,
        after=after,
        step_prior=np.array(list(steps.values())) * (1 - NO_CULPRIT),
        flat_prior={kind: np.array([at.get(rate, 0) for rate in rates]) * NO_CULPRIT for kind, at in flats.items()},
    )


def metric_levels(goal: Goal, seen: Sequence[float], least_step: float, reported: float | None) -> Levels:
    """A grid around the scores that have been `seen`, of which there is at least one."""
    grid = np.linspace(min(seen) - REACH * least_step, max(seen) + REACH * least_step, MEANS)
    span, spacing = grid[-1] - grid[0], grid[1] - grid[0]
    means, noises = np.tile(grid, NOISES), np.repeat(np.geomspace(0.6 * spacing, span / 4, NOISES), MEANS)

    def log_likelihood(scores: Sequence[float]) -> Floats:
        usual = _normal(np.array(scores)[:, None], means, noises)
        return np.asarray(np.log((1 - WILD) * usual + WILD / span).sum(axis=0))

    def results() -> list[Floats]:
        bins = np.linspace(grid[0], grid[-1], RESULT_BINS)
        blur = span / RESULT_BINS / 3
        tables = (_normal(bins, means[:, None], np.hypot(noises / k**0.5, blur)[:, None]) for k in REPEATS)
        return [table / table.sum(axis=1, keepdims=True) for table in tables]

    bad_prior = np.full(MEANS, (1 - LIKE_REPORTED) / span)
    if reported is not None:
        bad_prior += LIKE_REPORTED * _normal(grid, reported, max(least_step / 2, spacing))
    low, high = np.nonzero(grid[None, :] - grid[:, None] >= least_step)
    # Small steps are commoner than large ones.
    steps = bad_prior[goal.good_first(low, high)[1]] / (grid[high] - grid[low])
    flats = bad_prior + bad_prior.mean()
    offsets = np.repeat(np.arange(NOISES) * MEANS, len(low))
    return Levels(
        means=means,
        log_likelihood=log_likelihood,
        results=results,
        before=np.tile(low, NOISES) + offsets,
        after=np.tile(high, NOISES) + offsets,
        step_prior=np.tile(steps / steps.sum(), NOISES) * (1 - NO_CULPRIT),
        flat_prior={Kind.NOT_REPRODUCED: np.tile(flats / flats.sum(), NOISES) * NO_CULPRIT},
    )


def _binned(beta: tuple[int, int], share: float) -> dict[float, float]:
    # Beta(a, b) is the distribution of the a-th smallest of a + b - 1 even draws.
    below = _binomial(np.array(BIN_EDGES, dtype=float), sum(beta) - 1)[:, beta[0] :].sum(axis=1)
    return dict(zip(BIN_RATES, (share * np.diff(below)).tolist(), strict=True))


def _binomial(chances: Floats, runs: int) -> Floats:
    return np.stack([math.comb(runs, k) * chances**k * (1 - chances) ** (runs - k) for k in range(runs + 1)], axis=1)


def _normal(x: Floats, mean: Floats | float, deviation: Floats | float) -> Floats:
    return np.asarray(np.exp(-0.5 * ((x - mean) / deviation) ** 2) / (deviation * math.sqrt(2 * math.pi)))
