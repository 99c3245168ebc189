"""Where a case stands: a pure fold over what is said of it, from the oldest pair to the newest."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from lastgood.ledger.cases.series import Metric, Series, excuse, is_at_baseline, is_step, observe
from lastgood.store.tables.ledger import Mark, Status

# A flaky case has recovered once its passes in a row would be luck less often than this.
_LUCK = 0.01


class Claim(NamedTuple):
    """What one verdict, or all uploads together, say of a pair. Neither passed nor failed, it excuses a slowdown."""

    pair_id: int
    depth: int
    source: int
    passed: bool
    failed: bool
    value: float | None = None
    rate: float | None = None
    slow_until: int | None = None
    inherited: bool = False

    @property
    def is_verdict(self) -> bool:
        return self.source > 0


class Standing(NamedTuple):
    status: Status | None = None
    # The last known good pair, the first known bad one after it, and the newest heard of.
    good_id: int | None = None
    bad_id: int | None = None
    newest_id: int | None = None
    # The last good value of its metric. None, too, when the next value is excused.
    level: float | None = None
    # While it is known to be flaky: how often it fails, and its passes in a row.
    rate: float | None = None
    streak: int = 0
    # Where a bisection starts: the last known good pair, or for a drift the last one of the old level.
    start_id: int | None = None
    # The depths of its oldest and newest uploaded pairs, not counting inherited ones.
    first_depth: int | None = None
    last_depth: int | None = None
    # A verdict has shown that it is slow up to this depth, even where a value is within the tolerance.
    slow_until: int | None = None
    series: Series | None = None


def passes_needed(rate: float) -> int:
    return math.ceil(math.log(_LUCK) / math.log(1 - rate))


def median_of(values: Collection[float], metric: Metric | None) -> float | None:
    """The median of a pair's values. Of two in the middle it is the better, since a busy machine only slows."""
    best_first = sorted(set(values), reverse=not metric or metric.higher_is_better)
    return best_first[(len(best_first) - 1) // 2] if best_first else None


def step(standing: Standing, claim: Claim, metric: Metric | None) -> tuple[Standing, Mark]:
    """The standing after one more claim, and what that claim counts as."""
    if not claim.passed and not claim.failed:
        return standing._replace(level=None, slow_until=None), Mark.NEW_LEVEL
    if claim.inherited and claim.passed and claim.failed:
        # The pass may have been another card's.
        return standing, Mark.LUCKY
    if not claim.is_verdict and not claim.inherited:
        standing = standing._replace(first_depth=standing.first_depth or claim.depth, last_depth=claim.depth)
    if not claim.passed:
        return _failed(standing._replace(start_id=_start_of_failure(standing)), claim), Mark.FAILED
    start_id: int | None = claim.pair_id
    if metric and claim.value is not None:
        series, slow, start_id = _measured(standing, claim, claim.value, metric)
        standing = standing._replace(series=series)
        if slow:
            return _failed(standing._replace(start_id=start_id), claim), Mark.SLOW
    if standing.rate and not claim.is_verdict:
        streak = 0 if claim.failed or standing.newest_id == claim.pair_id else standing.streak + 1
        if streak < passes_needed(standing.rate):
            return standing._replace(newest_id=claim.pair_id, streak=streak), Mark.LUCKY
    return _passed(standing, claim, start_id), Mark.GOOD


def _start_of_failure(standing: Standing) -> int | None:
    return standing.start_id if standing.bad_id else standing.good_id


def _measured(standing: Standing, claim: Claim, value: float, metric: Metric) -> tuple[Series, bool, int | None]:
    """The series with this value, whether it is slow, and where a bisection would start."""
    before = standing.series
    proven = standing.level is not None and claim.depth <= (standing.slow_until or 0)
    series = observe(before, value, metric, proven)
    slow = bool(series.slow_nights)
    if before is None:
        return series, False, claim.pair_id
    if standing.level is None:
        return excuse(before, value) if slow else series, False, claim.pair_id
    if not slow:
        at_baseline = is_at_baseline(series, metric) or not standing.start_id
        return series, False, claim.pair_id if at_baseline else standing.start_id
    # Right after a recovery that never reached the baseline, this is the same slowdown again.
    sudden = is_step(before, value, metric) and standing.status is not Status.RECOVERED
    return series, True, _start_of_failure(standing) if sudden else standing.start_id


def _failed(standing: Standing, claim: Claim) -> Standing:
    if standing.good_id == claim.pair_id:
        return standing._replace(status=Status.FLAKY)
    rate = claim.rate if claim.is_verdict else standing.rate
    return standing._replace(
        status=Status.FLAKY if rate else Status.FAILING,
        bad_id=standing.bad_id or claim.pair_id,
        newest_id=claim.pair_id,
        rate=rate,
        streak=0,
        slow_until=claim.slow_until or standing.slow_until,
    )


def _passed(standing: Standing, claim: Claim, start_id: int | None) -> Standing:
    same_pair = standing.newest_id == claim.pair_id
    if claim.failed or (same_pair and standing.bad_id):
        status = Status.FLAKY
    elif same_pair and standing.status:
        status = standing.status
    else:
        status = Status.RECOVERED if standing.bad_id else Status.PASSING
    return Standing(
        status,
        good_id=claim.pair_id,
        newest_id=claim.pair_id,
        level=standing.level if claim.value is None else claim.value,
        start_id=start_id,
        first_depth=standing.first_depth,
        last_depth=standing.last_depth,
        series=standing.series,
    )
