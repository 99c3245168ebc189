"""Which side of a known culprit a pair behaves like."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum, auto
from statistics import median

from lastgood.search.contrast import MEASUREMENTS
from lastgood.search.records import Outcome, Probe, Probes, Run, SearchSettings, Verdict

# A verdict's rates were counted on few runs, so they are trusted only this near to 0 and 1.
LEAST_RATE = 0.002
# A pair that is still on neither side after this many runs is given up.
MOST_RUNS = 1000


class Side(Enum):
    BEFORE = auto()
    AFTER = auto()
    UNKNOWN = auto()


def side_of(probe: Probe, runs: Sequence[Run], settings: SearchSettings, verdict: Verdict) -> Probes | Side:
    """The first clear answer of the runs on a pair, or the run to add."""
    own = [run for run in runs if run.pair == probe.pair]
    if side := _by_level(own, verdict) if settings.metric else _by_rate(own, verdict, settings.confidence):
        return side
    if probe in settings.running or len(settings.running) >= settings.parallel:
        return Probes(probes=())
    minutes = settings.costs.test + (
        0 if probe.request.build else settings.costs.overlay if probe.request.base else settings.costs.build
    )
    hopeless = probe in settings.unbuildable or len(own) >= MOST_RUNS or minutes > settings.minutes_left
    return Side.UNKNOWN if hopeless else Probes(probes=(probe,))


def _by_rate(runs: list[Run], verdict: Verdict, confidence: float) -> Side | None:
    before, after = (
        min(max(rate or 0, LEAST_RATE), 1 - LEAST_RATE) for rate in (verdict.rate_before, verdict.rate_after)
    )
    log_odds = 0.0
    for run in runs:
        if not run.is_conclusive:
            return Side.UNKNOWN
        log_odds += math.log(after / before if run.outcome is Outcome.FAIL else (1 - after) / (1 - before))
        if 1 / (1 + math.exp(-abs(log_odds))) >= confidence:
            return Side.AFTER if log_odds > 0 else Side.BEFORE
    return None


def _by_level(runs: list[Run], verdict: Verdict) -> Side | None:
    first = runs[:MEASUREMENTS]
    values = [run.value for run in first if run.value is not None and run.is_conclusive]
    if len(values) < len(first) or verdict.level_before is None or verdict.level_after is None:
        return Side.UNKNOWN
    if len(values) < MEASUREMENTS:
        return None
    level = median(values)
    return Side.BEFORE if abs(level - verdict.level_before) < abs(level - verdict.level_after) else Side.AFTER
