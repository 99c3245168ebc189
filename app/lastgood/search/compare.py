"""The one test of whether two sides differ: the sides of a control, two workers, a revert and the bad pair."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist, fmean, median

import numpy as np

from lastgood.search.graph import Floats
from lastgood.search.levels import rate_levels
from lastgood.search.records import Goal, Point, Probe, Probes, Run, SearchSettings

# The runs that a metric needs on each side. After the most, a step counts if it is one standard error over the least.
MEASUREMENTS, MOST_MEASUREMENTS = 3, 30
MOST_RUNS = 1000
# Where one side is flaky, it is the other's steadiness that has to be shown. So that gets this many times the runs.
STEADY_TURNS = 3


class Comparison(Enum):
    SAME = auto()
    DIFFERENT = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Side:
    # Its conclusive runs, and the probe that makes another, if there can be one.
    runs: Sequence[Run]
    again: Probe | None = None


def compare(
    scale: Scale, good: Side, bad: Side, *, prior: float, doubt: float, give_up: float | None = None
) -> Probe | Comparison:
    """Whether `bad` is worse than `good`, or the next run. They are the same once the chance is under `give_up`."""
    chance, fewest = scale.chance_of_step(good.runs, bad.runs, prior), min(len(good.runs), len(bad.runs))
    if scale.is_metric and fewest >= MOST_MEASUREMENTS:
        return Comparison.DIFFERENT if chance >= NormalDist().cdf(1) else Comparison.SAME
    has_enough = fewest >= (MEASUREMENTS if scale.is_metric else 1)
    if has_enough and chance >= 1 - doubt:
        return Comparison.DIFFERENT
    if (has_enough and chance <= doubt) or (give_up and chance <= give_up):
        return Comparison.SAME
    sides = [side for side in (good, bad) if side.again and len(side.runs) < MOST_RUNS]
    return (sides and _side_in_turn(sides).again) or Comparison.UNKNOWN


def _side_in_turn(sides: Sequence[Side]) -> Side:
    def share(side: Side) -> tuple[float, int]:
        is_steady = len({run.outcome for run in side.runs}) < 2
        return len(side.runs) / (STEADY_TURNS if is_steady else 1), side.runs[-1].id if side.runs else 0

    return min(sides, key=share)


def one_at_a_time(probe: Probe, settings: SearchSettings) -> Probes:
    """Ask for a comparison's next run, unless its last is still under way."""
    is_busy = any(other.request.purpose.is_comparison or other == probe for other in settings.running)
    return Probes(probes=() if is_busy or not settings.free_slots else (probe,))


class Scale:
    """Turns runs into scores, which the commit that is sought raises, and weighs two sets of them."""

    def __init__(self, runs: Sequence[Run], settings: SearchSettings) -> None:
        self._runs, self._settings = runs, settings
        metric = settings.metric
        self.is_metric = metric is not None
        self._sign = -1 if bool(metric and metric.higher_is_better) == (settings.goal is Goal.BREAK) else 1
        # The smallest rise in score that is worth blaming. The bounds keep the logarithm finite and above zero.
        self.least_step = abs(math.log1p(max(self._sign * max(metric.tolerance, 1e-6), -0.99))) if metric else 1.0
        values = [run.value for run in runs if run.value is not None and math.isfinite(run.value)]
        self._unit = None if min(values, default=1) > 0 else max(map(abs, values)) or 1.0

    def score(self, run: Run) -> float | None:
        """None for a run that is inconclusive."""
        if not run.is_conclusive:
            return None
        if not self.is_metric:
            return float(run.fails == (self._settings.goal is Goal.BREAK))
        return self.score_of(run.value) if run.value is not None and math.isfinite(run.value) else None

    def score_of(self, value: float) -> float:
        """Tolerances are relative, so a metric is scored by its logarithm where it has one."""
        return self._sign * (value / self._unit if self._unit else math.log(value))

    def value_of(self, score: float) -> float:
        return self._sign * score * self._unit if self._unit else math.exp(self._sign * score)

    @property
    def reported(self) -> float | None:
        """The score of the value in the report."""
        value = self._settings.metric and self._settings.metric.reported
        return self.score_of(value) if value and 0 < value < math.inf else None

    def badness(self, runs: Sequence[Run]) -> list[float]:
        """Scores that rise with the failure, also where it is a fix that is sought."""
        sign = 1 if self._settings.goal is Goal.BREAK else -1
        return [sign * score for run in runs if (score := self.score(run)) is not None]

    def chance_of_step(self, good: Sequence[Run], bad: Sequence[Run], prior: float) -> float:
        """That `bad` is at a worse level than `good`, given these runs and the `prior` chance of it."""
        if not (good and bad):
            return prior
        if self.is_metric:
            # A few measurements understate their noise, so a prior in favour of a step is not taken.
            prior, for_step = min(prior, 0.5), self._chance_over_tolerance(good, bad)
            against = 1 - for_step
        else:
            for_step, against = self._likelihoods(good, bad)
        return prior * for_step / (prior * for_step + (1 - prior) * against)

    def _likelihoods(self, good: Sequence[Run], bad: Sequence[Run]) -> tuple[float, float]:
        """Of a step between the sides, and of both being at one of its two rates."""
        levels, compared = rate_levels(Goal.BREAK, self._settings.rate), {run.point for run in (*good, *bad)}
        weights = np.log(levels.step_prior) + sum(fit for point, fit in self._repeats.items() if point not in compared)
        low, high = (levels.log_likelihood([run.fails for run in side]) for side in (good, bad))
        step = weights + low[levels.before] + high[levels.after]
        same = weights + np.logaddexp((low + high)[levels.before], (low + high)[levels.after]) - math.log(2)
        peak = max(step.max(), same.max())
        return float(np.exp(step - peak).sum()), float(np.exp(same - peak).sum())

    @cached_property
    def _repeats(self) -> dict[Point, Floats]:
        """How well each step fits the repeats at a point. It shows how flaky the test is, whatever the culprit."""
        levels, failures = rate_levels(Goal.BREAK, self._settings.rate), defaultdict(list)
        for run in self._runs:
            if run.is_conclusive:
                failures[run.point].append(run.fails)

        def fit(scores: Sequence[float]) -> Floats:
            at_level = levels.log_likelihood(scores)
            return np.asarray(np.logaddexp(at_level[levels.before], at_level[levels.after]))

        return {point: fit(scores) - fit(scores[:1]) for point, scores in failures.items() if len(scores) > 1}

    def _chance_over_tolerance(self, good: Sequence[Run], bad: Sequence[Run]) -> float:
        """By a least-squares fit. Where the sides took turns it has a slope in time, so that warming up cancels out."""
        rows = sorted(
            (run.id, is_bad, score)
            for is_bad, side in enumerate((good, bad))
            for run, score in zip(side, self._tamed(self.badness(side)), strict=True)
        )
        took_turns = sum(one[1] != other[1] for one, other in pairwise(rows)) > MEASUREMENTS
        design = np.array([(1, turn if took_turns else 0, row[1]) for turn, row in enumerate(rows)], dtype=float)
        scores = np.array([score for *_, score in rows])
        if len(rows) <= MEASUREMENTS:
            return 0.5
        inverse = np.linalg.pinv(design.T @ design)
        fitted = inverse @ design.T @ scores
        variance = float(np.square(scores - design @ fitted).sum()) / (len(rows) - 2 - took_turns)
        error = max(math.sqrt(variance * inverse[-1, -1]), 1e-9)
        return NormalDist().cdf((float(fitted[-1]) - self.least_step) / error)

    def _tamed(self, scores: Sequence[float]) -> list[float]:
        """The scores, with wild ones pulled in to about three standard deviations."""
        middle = median(scores)
        reach = max(4.5 * median([abs(score - middle) for score in scores]), 2 * self.least_step)
        return [min(max(score, middle - reach), middle + reach) for score in scores]

    def looks_worse(self, good: Sequence[Run], bad: Sequence[Run]) -> bool:
        """A glance, to choose what is worth comparing."""
        rise = fmean(self.badness(bad)) - fmean(self.badness(good))
        return rise >= self.least_step if self.is_metric else rise > 0


def failure_rate(runs: Sequence[Run]) -> float | None:
    return fmean(run.fails for run in runs) if runs else None
