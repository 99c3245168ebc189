"""Where a case stands: a pure fold over what is said of it, from the oldest pair to the newest.

A case that is red has one or more regressions: it broke, then it began to fail in another way, or slowed again.
Each is a range that needs a bisection, until a verdict explains it. All of them end when the case passes.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from statistics import median
from typing import Any, NamedTuple

from lastgood.ledger.cases.series import Metric, Series, excuse, is_at_baseline, is_slower, is_step, observe, rebased
from lastgood.logs import FailureKind, finding_from_json, same_failure
from lastgood.store.tables.ledger import ACCEPTANCE, Mark, Status

# A flaky case has changed once its passes or its failures in a row would be luck less often than this.
_LUCK = 0.01
# A case that stays red and keeps changing remembers only its newest regressions.
_MOST_REGRESSIONS = 5

StoredFinding = dict[str, Any]
_SLOWDOWN: StoredFinding = {"kind": FailureKind.PERFORMANCE.value}


class Claim(NamedTuple):
    """What one verdict, or all uploads together, say of a pair."""

    pair_id: int
    depth: int
    source: int
    passed: bool
    failed: bool
    value: float | None = None
    finding: StoredFinding | None = None
    sibling_noise: float | None = None
    # Only for a verdict: how often it saw the case fail, and the depth up to which it showed it to be slow.
    rate: float | None = None
    slow_until: int | None = None
    # Only for a verdict: its pair has an uploaded value too.
    is_measured: bool = False
    # Only for uploads: a verdict blames nobody for this pair, having measured `rerun` on its good one.
    excused: bool = False
    rerun: float | None = None
    accepted: bool = False
    inherited: bool = False

    @property
    def is_verdict(self) -> bool:
        return self.source > ACCEPTANCE


class Regression(NamedTuple):
    """One change for the worse, between two pairs. There is no start if the case has never passed."""

    start_id: int | None
    end_id: int
    finding: StoredFinding | None
    # For a slowdown, the level that it led to.
    value: float | None = None
    # A verdict has proven where it began.
    is_proven: bool = False
    # The newest pair for which a verdict blames nobody. From then on each red night becomes the end.
    excused_id: int | None = None

    @property
    def is_open(self) -> bool:
        return not self.is_proven and self.end_id != self.excused_id

    @property
    def is_slowdown(self) -> bool:
        return _is_slowdown(self.finding)


class Standing(NamedTuple):
    status: Status | None = None
    # The last known good pair, the first known bad one after it, and the newest heard of.
    good_id: int | None = None
    bad_id: int | None = None
    newest_id: int | None = None
    # The last good value of its metric.
    level: float | None = None
    # While it is known to be flaky: how often it fails, and its passes and its failures in a row.
    rate: float | None = None
    streak: int = 0
    red_streak: int = 0
    # Where a gradual change would have begun: the last night at the baseline, or before the failures in a row.
    start_id: int | None = None
    # The depths of its oldest and newest uploaded pairs, not counting inherited ones.
    first_depth: int | None = None
    last_depth: int | None = None
    # A verdict has shown that it is slow up to this depth, even where a value is within the tolerance.
    slow_until: int | None = None
    series: Series | None = None
    regressions: tuple[Regression, ...] = ()


def step(standing: Standing, claim: Claim, metric: Metric | None) -> tuple[Standing, Mark]:
    """The standing after one more claim, and what that claim counts as."""
    if not claim.passed and not claim.failed:
        # It takes effect through the uploads of its pair.
        return standing, Mark.EXCUSED if claim.is_verdict else Mark.ACCEPTED
    if claim.inherited and claim.passed and claim.failed:
        # The pass may have been another card's.
        return standing, Mark.LUCKY
    if claim.is_verdict and claim.passed and standing.series and (claim.is_measured or _is_slow(standing)):
        # Its good side may be slow from an earlier regression. Only the uploaded values can tell.
        return standing, Mark.LUCKY
    if not claim.is_verdict and not claim.inherited:
        standing = standing._replace(first_depth=standing.first_depth or claim.depth, last_depth=claim.depth)
    if not claim.passed:
        return _failed(standing, claim), Mark.FAILED
    if metric and claim.value is not None:
        standing, is_slow = _measured(standing, claim, claim.value, metric)
        if is_slow:
            return standing, Mark.SLOW
    else:
        standing = standing._replace(start_id=claim.pair_id)
    if standing.rate and not claim.is_verdict:
        streak = 0 if claim.failed or standing.newest_id == claim.pair_id else standing.streak + 1
        if streak < nights_beyond_luck(1 - standing.rate):
            return standing._replace(newest_id=claim.pair_id, streak=streak, red_streak=0), Mark.LUCKY
    return _passed(standing, claim), Mark.GOOD


def _is_slow(standing: Standing) -> bool:
    return any(it.is_slowdown for it in standing.regressions)


def _passed(standing: Standing, claim: Claim) -> Standing:
    same_pair = standing.newest_id == claim.pair_id
    if claim.failed or (same_pair and standing.bad_id):
        status = Status.FLAKY
    elif same_pair and standing.status:
        status = standing.status
    else:
        status = Status.RECOVERED if standing.bad_id and not claim.accepted else Status.PASSING
    return Standing(
        status,
        good_id=claim.pair_id,
        newest_id=claim.pair_id,
        level=standing.level if claim.value is None else claim.value,
        start_id=standing.start_id,
        first_depth=standing.first_depth,
        last_depth=standing.last_depth,
        series=standing.series,
    )


def _failed(standing: Standing, claim: Claim) -> Standing:
    failures = [it for it in standing.regressions if not it.is_slowdown]
    # A case that was slow until now did pass on its newest pair.
    last_pass = standing.newest_id if standing.bad_id else standing.good_id
    new = Regression(failures[-1].start_id if failures else last_pass, claim.pair_id, claim.finding)
    known = next((it for it in reversed(standing.regressions) if fail_alike(it.finding, claim.finding)), None)
    if claim.is_verdict:
        standing = standing._replace(rate=claim.rate, red_streak=0, slow_until=claim.slow_until or standing.slow_until)
        standing = standing._replace(start_id=claim.pair_id) if claim.rate else standing
        # A slowdown's culprit says nothing about the slowdowns before it.
        return _red(standing, claim, None if new.is_slowdown else known, new._replace(is_proven=True))
    if standing.rate:
        red_streak = standing.red_streak if standing.newest_id == claim.pair_id else standing.red_streak + 1
        if red_streak >= nights_beyond_luck(standing.rate):
            standing, known, new = standing._replace(rate=None), None, new._replace(start_id=standing.start_id)
        standing = standing._replace(red_streak=red_streak)
    if known:
        moves = claim.excused or known.excused_id
        finding = known.finding if known.is_slowdown else most_telling((known.finding, claim.finding))
        new = known._replace(end_id=claim.pair_id if moves else known.end_id, finding=finding)
    return _red(standing, claim, known, new._replace(excused_id=claim.pair_id) if claim.excused else new)


def _measured(standing: Standing, claim: Claim, value: float, metric: Metric) -> tuple[Standing, bool]:
    """The standing with this value in its series, and whether the value is slow."""
    before = standing.series
    proven = claim.depth <= (standing.slow_until or 0) and not claim.excused
    series = observe(before, value, metric, proven, claim.sibling_noise)
    if before and claim.accepted:
        series = rebased(before, value)
    elif before and claim.excused and series.slow_nights == 1:
        series = excuse(before, value, metric, claim.rerun)
    if not (before and series.slow_nights):
        at_baseline = is_at_baseline(series, metric) or not standing.start_id
        return standing._replace(series=series, start_id=claim.pair_id if at_baseline else standing.start_id), False

    # Whatever made it fail has been fixed, since it gives a value again.
    slowdowns = tuple(it for it in standing.regressions if it.is_slowdown)
    known = slowdowns[-1] if slowdowns else None
    # Right after a recovery that never reached the baseline, this is the same slowdown again.
    sudden = is_step(before, value, metric) and standing.status is not Status.RECOVERED
    standing = standing._replace(series=series, regressions=slowdowns)
    if not known:
        new = Regression(standing.good_id if sudden else standing.start_id, claim.pair_id, _SLOWDOWN, value)
    elif known.value is None:
        new = known._replace(end_id=claim.pair_id, value=value)
    elif is_slower(before, value, known.value, metric) and not claim.excused:
        again = Regression(standing.newest_id if sudden else known.end_id, claim.pair_id, _SLOWDOWN, value)
        return _red(standing, claim, None, again), True
    else:
        new = known._replace(value=_level_since(known.value, series, metric))
    return _red(standing, claim, known, new), True


def _level_since(level: float, series: Series, metric: Metric) -> float:
    """A slow case's level moves when all its recent nights have left it, as after a partial fix."""
    left = (is_slower(series, it, level, metric) or is_slower(series, level, it, metric) for it in series.recent)
    return median(series.recent) if all(left) else level


def _red(standing: Standing, claim: Claim, known: Regression | None, new: Regression) -> Standing:
    """The standing after a failure or a slow night. The `new` regression takes the place of the `known` one."""
    if standing.good_id == claim.pair_id:
        return standing._replace(status=Status.FLAKY, rate=None)
    kept = [new if it is known else it for it in standing.regressions] if known else [*standing.regressions, new]
    return standing._replace(
        status=Status.FLAKY if standing.rate else Status.FAILING,
        bad_id=standing.bad_id or claim.pair_id,
        newest_id=claim.pair_id,
        streak=0,
        regressions=tuple(kept[-_MOST_REGRESSIONS:]),
    )


def nights_beyond_luck(chance: float) -> int:
    """How many nights in a row are no longer luck, for an outcome with this chance on each."""
    return math.ceil(math.log(_LUCK) / math.log(chance))


def median_of(values: Collection[float], metric: Metric | None) -> float | None:
    """The median of a pair's values. Of two in the middle it is the better, since a busy machine only slows."""
    best_first = sorted(values, reverse=not metric or metric.higher_is_better)
    return best_first[(len(best_first) - 1) // 2] if best_first else None


def most_telling(findings: Iterable[StoredFinding | None]) -> StoredFinding | None:
    """The first that has a cause, as one from a log does. One from a table has only a status."""
    return max(filter(None, findings), key=lambda it: bool(it["cause"]), default=None)


def fail_alike(one: StoredFinding | None, other: StoredFinding | None) -> bool:
    """All slowdowns are alike, and a failure that nothing describes is like any other failure."""
    if _is_slowdown(one) or _is_slowdown(other):
        return _is_slowdown(one) and _is_slowdown(other)
    if not one or not other or one["signature"] == other["signature"]:
        return True
    return same_failure(finding_from_json(one), finding_from_json(other))


def _is_slowdown(finding: StoredFinding | None) -> bool:
    return finding is not None and finding["kind"] == FailureKind.PERFORMANCE
