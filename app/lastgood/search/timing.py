"""Notices that outcomes follow the clock and not the commits, where nothing that is printed says why."""

from __future__ import annotations

import numpy as np

from lastgood.search.evidence import Evidence
from lastgood.search.graph import within
from lastgood.search.records import Cause, Mishap, Outcome

# So many failures in a row, on pairs that used to pass, come of flakiness less than once in a hundred.
STREAK = 10
# A metric's slope in time must be this many standard errors, from so many repeated measurements.
CLEAR_SLOPE, LEAST_REPEATS = 4.5, 6


def change_with_time(evidence: Evidence) -> Mishap | None:
    return _change_of_speed(evidence) if evidence.terms.metric else _all_fail_now(evidence)


def _all_fail_now(evidence: Evidence) -> Mishap | None:
    """Nothing ever failed and passed again, and since some run all that passed before fails."""
    runs = sorted(((run, site) for site in evidence.told for run in site.runs), key=lambda entry: entry[0].id)
    passes = [(run, site) for run, site in runs if run.outcome is Outcome.PASS]
    if not passes:
        return None
    last, passed = passes[-1][0].id, {site.held for _, site in passes}
    failures = [
        run for run, site in runs if run.outcome is Outcome.FAIL and any(within(site.held, it) for it in passed)
    ]
    if len(failures) < STREAK or failures[0].id < last:
        return None
    return Mishap(cause=Cause.TIME, runs=tuple(run.id for run in evidence.runs if run.id < failures[0].id))


def _change_of_speed(evidence: Evidence) -> Mishap | None:
    """The same builds measure worse, or better, the later they are run."""
    if any(mishap.cause is Cause.SPEED for mishap in evidence.terms.mishaps):
        return None
    turn_of = {run.id: turn for turn, run in enumerate(evidence.runs)}
    turns, scores = [], []
    for site in evidence.told:
        for build in {run.build for run in site.runs}:
            same = np.array(
                [(turn_of[run.id], it) for run, it in zip(site.runs, site.scores, strict=True) if run.build == build]
            )
            turns.append(same[:, 0] - same[:, 0].mean())
            scores.append(same[:, 1] - same[:, 1].mean())
    if (freedom := sum(len(same) - 1 for same in turns)) < LEAST_REPEATS:
        return None
    time, score = np.concatenate(turns), np.concatenate(scores)
    slope = time @ score / (time @ time)
    error = np.sqrt(np.square(score - slope * time).sum() / (freedom - 1) / (time @ time))
    if abs(slope) < CLEAR_SLOPE * error or abs(slope) * np.ptp(time) < evidence.least_step:
        return None
    return Mishap(cause=Cause.SPEED, runs=tuple(turn_of))
