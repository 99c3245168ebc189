"""Notices that outcomes follow the clock and not the commits, where nothing that is printed says why."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lastgood.search.evidence import Evidence
from lastgood.search.graph import within
from lastgood.search.records import Cause, Goal, Mishap, Outcome, Role

# So many failures in a row, on pairs that used to pass, come of flakiness less than once in a hundred.
STREAK = 10
# Where the test was flaky before, the streak must be this unlikely at its earlier rate.
UNLIKELY_STREAK = 1e-3
# Streaks of passes are what a search for a flaky failure is full of, so one of those must be rarer still.
UNLIKELY_PASSES = 1e-4
# A metric's slope in time must be this many standard errors, from so many repeated measurements.
CLEAR_SLOPE, LEAST_REPEATS = 4.5, 6


def change_with_time(evidence: Evidence) -> Mishap | None:
    if evidence.settings.metric:
        return _change_of_speed(evidence)
    return _all_fail_now(evidence) or _flaky_no_longer(evidence) or _all_pass_now(evidence)


def _all_fail_now(evidence: Evidence) -> Mishap | None:
    """Nothing ever failed and passed again, and since some run all that passed before fails."""
    runs = sorted(
        ((run, tested) for tested in evidence.conclusive for run in tested.runs), key=lambda entry: entry[0].id
    )
    passes = [(run, tested) for run, tested in runs if run.outcome is Outcome.PASS]
    if not passes:
        return None
    last, passed = passes[-1][0].id, {tested.held for _, tested in passes}
    failures = [
        run for run, tested in runs if run.outcome is Outcome.FAIL and any(within(tested.held, it) for it in passed)
    ]
    if len(failures) < STREAK or failures[0].id < last:
        return None
    return Mishap(cause=Cause.TIME, runs=tuple(run.id for run in evidence.runs if run.id < failures[0].id))


def _flaky_no_longer(evidence: Evidence) -> Mishap | None:
    """Runs used to fail at random, and now the good pair's control waits in vain for a pass."""
    runs = sorted((run for tested in evidence.conclusive for run in tested.runs), key=lambda run: run.id)
    last_pass = max((run.id for run in runs if run.outcome is Outcome.PASS), default=math.inf)
    on_good = evidence.runs_at(evidence.graph.ends[evidence.settings.goal is Goal.FIX])
    streak = [run.id for run in on_good if run.id > last_pass and run.request.role is Role.CONTROL]
    if len(streak) < STREAK:
        return None
    earlier = [run.outcome is Outcome.FAIL for run in runs if run.id < min(streak)]
    if _chance_of_streak(earlier, len(streak)) > UNLIKELY_STREAK:
        return None
    return Mishap(cause=Cause.TIME, runs=tuple(run.id for run in evidence.runs if run.id <= last_pass))


def _all_pass_now(evidence: Evidence) -> Mishap | None:
    """Since some run nothing fails: not the bad pair, nor a build that did before on the same tester."""
    breaks = evidence.settings.goal is Goal.BREAK
    failed = [tested.held for tested in evidence.conclusive if tested.fails]
    faulty = (
        tested
        for tested in evidence.conclusive
        if any(within(held, tested.held) if breaks else within(tested.held, held) for held in failed)
    )
    runs = [run for tested in faulty for run in tested.runs]
    failures = [run for run in runs if run.outcome is Outcome.FAIL]
    last = max((run.id for run in failures), default=math.inf)
    streak = [run for run in runs if run.id > last]
    if len(streak) < STREAK or all(run.id < last for run in evidence.runs_at(evidence.graph.ends[breaks])):
        return None
    passing = {(run.pair, run.build, run.tester) for run in streak}
    if passing.isdisjoint((run.pair, run.build, run.tester) for run in failures):
        return None
    earlier = [run.outcome is Outcome.PASS for run in runs if run.id <= last]
    if _chance_of_streak(earlier, len(streak)) > UNLIKELY_PASSES:
        return None
    return Mishap(cause=Cause.RECOVERY, runs=tuple(run.id for run in evidence.runs if run.id <= last))


def _chance_of_streak(earlier: Sequence[bool], length: int) -> float:
    """That so many more are all true, by the rule of succession."""
    return math.prod((sum(earlier) + 1 + more) / (len(earlier) + 2 + more) for more in range(length))


def _change_of_speed(evidence: Evidence) -> Mishap | None:
    """The same builds measure worse, or better, the later they are run."""
    if any(mishap.cause is Cause.SPEED for mishap in evidence.settings.mishaps):
        return None
    turn_of = {run.id: turn for turn, run in enumerate(evidence.runs)}
    turns, scores = [], []
    for tested in evidence.conclusive:
        for build in {run.build for run in tested.runs}:
            same = np.array(
                [
                    (turn_of[run.id], it)
                    for run, it in zip(tested.runs, tested.scores, strict=True)
                    if run.build == build
                ]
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
