"""A metric as a series: its baseline and its noise, learned night by night, and whether tonight is slow.

This is a control chart. One limit is for a single value and catches a step at once. The other is for a moving average
(EWMA), and catches drift and the steps that noise hides. Losses and noise are shares of the baseline.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

# The figures are tuned on benchmarks/series.py. Limits are in standard deviations of the noise.

# A new case's noise is assumed to be 0.36 of its tolerance. That guess weighs as much as two measured nights.
_ASSUMED_NOISE, _ASSUMED_NIGHTS = 0.36, 2
# The noise is averaged over about 80 nights. The baseline is fixed after 30, so that it cannot follow a drift.
_NOISE_NIGHTS, _BASELINE_NIGHTS = 80, 30
# With this many samples or fewer, the noise is still a rough guess.
_FEW = 10
# Tonight's weight in the moving average, and the average's variance as a share of a single night's.
_SMOOTHING = 0.3
_SMOOTHED = _SMOOTHING / (2 - _SMOOTHING)
# A value past _ALARM is slow, one past _JUMP is a step and is not averaged in, and one within _USUAL is ordinary.
_ALARM, _JUMP, _USUAL = 3.5, 3.0, 2.0
# A step of this many tolerances need not pass the wider limits that `_doubt` gives a new, noisy case.
_CLEAR = 4
# Three nights in a row that are each better by _GAIN standard deviations make a new baseline.
_GAIN_NIGHTS, _GAIN = 3, 1.7
# A case with under 40 samples of its noise is new. If it has 8 siblings, each of their nights counts as 10 samples.
_NEW, _FEWEST_SIBLINGS, _SIBLING_SAMPLES = 40, 8, 10
# With that noise, a night slower than this is kept out of the baseline: it may begin a step that the noise hides.
_SUSPECT = 1.5
# The median absolute deviation of the change between two nights, in standard deviations of one night.
_MAD_OF_CHANGE = 0.6745 * math.sqrt(2)
# Stands in for a loss against a baseline of zero.
_HUGE = 1e6


class Metric(NamedTuple):
    higher_is_better: bool
    tolerance: float

    def loss(self, value: float, baseline: float) -> float:
        worse = baseline - value if self.higher_is_better else value - baseline
        return max(-_HUGE, min(_HUGE, worse / (abs(baseline) or 1 / _HUGE)))

    def exceeded_by(self, loss: float) -> bool:
        return loss > self.tolerance and not math.isclose(loss, self.tolerance)


class Series(NamedTuple):
    """All that is kept of the nights so far."""

    baseline: float
    # How many nights the baseline is the mean of.
    weight: int
    variance: float
    samples: int
    # The newest values, newest last.
    recent: tuple[float, ...]
    # The moving average of the losses.
    trend: float = 0.0
    slow_nights: int = 0
    # How many nights in a row were slow with no commit at fault.
    excused: int = 0
    # The newest value began a new baseline.
    moved: bool = False

    @property
    def noise(self) -> float:
        return math.sqrt(self.variance)

    @property
    def is_new(self) -> bool:
        return self.samples < _NEW


def observe(
    series: Series | None, value: float, metric: Metric, proven_slow: bool = False, sibling_noise: float | None = None
) -> Series:
    """The series after one more night."""
    if series is None:
        return Series(value, 1, (_ASSUMED_NOISE * metric.tolerance) ** 2, _ASSUMED_NIGHTS, (value,))
    outlier = _JUMP
    if sibling_noise and series.is_new:
        series, outlier = _with_siblings(series, sibling_noise), _SUSPECT
    loss, noise = metric.loss(value, series.baseline), series.noise
    # A lucky night must not hide the slow ones after it.
    surprise = max(loss, -_JUMP * noise) - series.trend
    jumped = abs(surprise) > _JUMP * noise
    trend = series.trend + _SMOOTHING * surprise
    slow = proven_slow or (_stays_slow if series.slow_nights else _turns_slow)(series, loss, trend, jumped, metric)
    if jumped and slow != bool(series.slow_nights):
        trend = series.trend + surprise
    variance, samples = series.variance, series.samples
    # The night that turns slow, or recovers, shows a step and not the noise.
    if slow == bool(series.slow_nights):
        samples = min(samples + 1, _NOISE_NIGHTS)
        variance += (_deviation(series, value, metric) ** 2 - variance) / samples
    baseline, weight, recent = series.baseline, series.weight, (*series.recent[1 - _GAIN_NIGHTS :], value)
    if loss < 0 and _has_gained(series, recent, metric):
        return Series(sorted(recent)[_GAIN_NIGHTS // 2], _GAIN_NIGHTS, variance, samples, recent, moved=True)
    if weight < _BASELINE_NIGHTS and not slow and _is_typical(series, loss, trend, outlier):
        weight += 1
        baseline += (value - baseline) / weight
    return Series(baseline, weight, variance, samples, recent, trend, series.slow_nights + 1 if slow else 0)


def rebased(series: Series, value: float) -> Series:
    """The series, begun again at this value. Its noise stays."""
    return Series(value, 1, series.variance, series.samples, (value,), moved=True)


def excuse(series: Series, value: float, metric: Metric, rerun: float | None) -> Series:
    """The series after a slow night that no commit caused. `rerun` is what the bisection measured on its good pair.

    The baseline stays, so that a real slowdown on the next night is noticed. It moves once three nights in a row are
    excused, or at once if it rests on a single night that the rerun shows to have been a lucky one.
    """
    recent = (*series.recent[1 - _GAIN_NIGHTS :], value)
    if series.weight == 1 and rerun and not metric.exceeded_by(metric.loss(value, rerun)):
        return rebased(series, value)
    if series.excused + 1 >= _GAIN_NIGHTS:
        return rebased(series, median(recent))
    return series._replace(recent=recent, excused=series.excused + 1, moved=False)


def noise_of_siblings(changes: Sequence[float]) -> float | None:
    """From each sibling's loss since its night before. A change that all share, such as a regression, is no noise."""
    if len(changes) < _FEWEST_SIBLINGS:
        return None
    shared = median(changes)
    return median(abs(change - shared) for change in changes) / _MAD_OF_CHANGE


def is_slower(series: Series, value: float, other: float, metric: Metric) -> bool:
    """Whether the value is slower than another night's by more than the tolerance, and than both nights' noise."""
    loss = metric.loss(value, other)
    return metric.exceeded_by(loss) and loss > _ALARM * math.sqrt(2) * series.noise


def is_step(series: Series, value: float, metric: Metric) -> bool:
    """Whether the value is clearly slower than the night before, whatever led up to that."""
    loss = metric.loss(value, series.recent[-1])
    return metric.exceeded_by(loss) and loss > _JUMP * series.noise


def is_at_baseline(series: Series, metric: Metric) -> bool:
    """Whether the newest night shows no sign of a slowdown that has yet to be noticed."""
    return metric.loss(series.recent[-1], series.baseline) <= series.noise / 2 and series.trend <= series.noise


def _with_siblings(series: Series, noise: float) -> Series:
    """Noisier siblings raise its noise. Quieter ones only confirm what it has."""
    samples = series.samples + _SIBLING_SAMPLES
    excess = max(0.0, noise**2 - series.variance)
    return series._replace(variance=series.variance + excess * _SIBLING_SAMPLES / samples, samples=samples)


def _turns_slow(series: Series, loss: float, trend: float, jumped: bool, metric: Metric) -> bool:
    if not metric.exceeded_by(loss):
        return False
    doubt, single = _doubt(series, metric), _ALARM * series.noise * math.sqrt(1 + 1 / series.weight)
    if jumped and loss > max(single, min(single * doubt, _CLEAR * metric.tolerance)):
        return True
    limit = _ALARM * doubt * series.noise
    return trend > max(metric.tolerance + series.noise / 2, limit * math.sqrt(_SMOOTHED + 1 / series.weight))


def _doubt(series: Series, metric: Metric) -> float:
    """Widens the limits of a case that looks noisy, while it has too few nights to say how noisy."""
    beyond_quiet = series.noise / metric.tolerance - 0.4 - 0.3 / series.samples
    return 1 + min(max(150 * beyond_quiet, 0), 18) / (series.samples + 12)


def _stays_slow(series: Series, loss: float, trend: float, jumped: bool, metric: Metric) -> bool:
    """A slow case recovers only on a clear return. Otherwise a level near the limit would alternate."""
    usual = _USUAL * series.noise
    if loss < usual and trend < usual * math.sqrt(_SMOOTHED + 1 / series.weight):
        # The case is noisier than it seemed.
        return False
    return metric.exceeded_by(loss) or not (jumped or series.slow_nights == 1 or trend < metric.tolerance / 2)


def _deviation(series: Series, value: float, metric: Metric) -> float:
    """Tonight's sample of the noise. A step or a drift hardly touches the change from one night to the next."""
    if series.samples > _FEW or series.slow_nights or series.trend > series.noise:
        return min(abs(metric.loss(value, series.recent[-1])) / math.sqrt(2), _JUMP * series.noise)
    # In the first nights the distance from the baseline is the better sample, and may raise the guess faster.
    return min(abs(metric.loss(value, series.baseline)) / math.sqrt(1 + 1 / series.weight), 4 * series.noise)


def _has_gained(series: Series, recent: tuple[float, ...], metric: Metric) -> bool:
    least = _GAIN * series.noise * (1 + _GAIN_NIGHTS / series.samples)
    return len(recent) == _GAIN_NIGHTS and all(metric.loss(value, series.baseline) < -least for value in recent)


def _is_typical(series: Series, loss: float, trend: float, outlier: float) -> bool:
    """Neither an outlier nor the start of a slowdown, which would pull the baseline along."""
    unsure = 1 / series.weight
    spread = series.noise * math.sqrt(1 + unsure)
    return -_JUMP * spread < loss < outlier * spread and trend < series.noise * (1.2 + unsure)
