"""Where a case stands: a pure fold over its entries, from the oldest pair to the newest."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from lastgood.store.tables.ledger import UPLOADED, Mark, Status

# A flaky case has recovered once its passes in a row would be luck less often than this.
_LUCK = 0.01


class Claim(NamedTuple):
    """What an entry says. A verdict's that neither passed nor failed clears a slowdown."""

    pair_id: int
    source: int
    passed: bool
    failed: bool
    value: float | None = None
    rate: float | None = None


class Standing(NamedTuple):
    status: Status | None = None
    # The last known good pair, the first known bad one after it, and the newest heard of.
    good_id: int | None = None
    bad_id: int | None = None
    newest_id: int | None = None
    # The last good value of its metric.
    level: float | None = None
    # While it is known to be flaky: how often it fails, and its passes in a row.
    rate: float | None = None
    streak: int = 0


@dataclass(slots=True)
class Track:
    """A case as the fold needs it: how its values compare, and where it stands."""

    id: int
    higher_is_better: bool
    tolerance: float | None
    standing: Standing


def passes_needed(rate: float) -> int:
    return math.ceil(math.log(_LUCK) / math.log(1 - rate))


def step(standing: Standing, claim: Claim, case: Track) -> tuple[Standing, Mark]:
    """The standing after one more entry, and what that entry counts as."""
    if not claim.passed and not claim.failed:
        return standing._replace(level=None), Mark.NEW_LEVEL
    if not claim.passed:
        return _failed(standing, claim), Mark.FAILED
    if _is_slow(claim.value, standing.level, case):
        return _failed(standing, claim), Mark.SLOW
    if standing.rate and claim.source == UPLOADED:
        streak = 0 if claim.failed or standing.newest_id == claim.pair_id else standing.streak + 1
        if streak < passes_needed(standing.rate):
            return standing._replace(newest_id=claim.pair_id, streak=streak), Mark.LUCKY
    return _passed(standing, claim), Mark.GOOD


def _is_slow(value: float | None, level: float | None, case: Track) -> bool:
    if value is None or level is None or case.tolerance is None:
        return False
    loss = level - value if case.higher_is_better else value - level
    allowed = case.tolerance * abs(level)
    return loss > allowed and not math.isclose(loss, allowed)


def _failed(standing: Standing, claim: Claim) -> Standing:
    if standing.good_id == claim.pair_id:
        return standing._replace(status=Status.FLAKY)
    rate = standing.rate if claim.source == UPLOADED else claim.rate
    status = Status.FLAKY if rate else Status.FAILING
    return Standing(status, standing.good_id, standing.bad_id or claim.pair_id, claim.pair_id, standing.level, rate)


def _passed(standing: Standing, claim: Claim) -> Standing:
    same_pair = standing.newest_id == claim.pair_id
    if claim.failed or (same_pair and standing.bad_id):
        status = Status.FLAKY
    elif same_pair and standing.status:
        status = standing.status
    else:
        status = Status.RECOVERED if standing.bad_id else Status.PASSING
    level = standing.level if claim.value is None else claim.value
    return Standing(status, claim.pair_id, None, claim.pair_id, level)
