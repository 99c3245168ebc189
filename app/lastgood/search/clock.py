"""Notices that the machine has changed during a search. Time is the one factor that cannot be flipped back."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

import numpy as np

from lastgood.search.compare import Comparison, Scale, Side, compare
from lastgood.search.factors import again
from lastgood.search.graph import Graph, within
from lastgood.search.records import (
    Cause,
    Goal,
    Heuristic,
    Mishap,
    Point,
    Probe,
    Purpose,
    Run,
    RunRequest,
    SearchSettings,
)

# The prior that the machine changes at any one run, and the doubt left when that is said.
PRIOR, DOUBT = 0.001, 0.05
# A metric's slope in time must be this many standard errors, from so many repeated measurements.
CLEAR_SLOPE, LEAST_REPEATS = 4.5, 6
# A line of `environment.command` that holds for fewer runs than this, or changes more often, is a clock or a gauge.
LEAST_RUNS, MOST_CHANGES = 2, 2
_VALUE = re.compile(r"\w*\d[\w.+-]*")

Lines = tuple[str, ...]


def change_with_time(
    graph: Graph, runs: Sequence[Run], settings: SearchSettings, scale: Scale
) -> Iterator[Mishap | Probe]:
    """A change that the environment's lines or the outcomes show, or the run that would confirm it."""
    conclusive = [run for run in runs if scale.score(run) is not None and not run.probe.binary]
    yield from _printed_changes([run for run in runs if run.environment is not None], settings)
    if not scale.is_metric:
        yield from _streak(graph, conclusive, settings, scale, runs)
    elif settings.uses(Heuristic.SPEED) and _speed_changes(conclusive, scale):
        yield Mishap(cause=Cause.SPEED, runs=tuple(run.id for run in conclusive))


def _streak(
    graph: Graph, runs: Sequence[Run], settings: SearchSettings, scale: Scale, all_runs: Sequence[Run]
) -> Iterator[Mishap | Probe]:
    """Since some run all fail, even the good pair and a pair that passed; or all pass, even the bad pair."""
    if not runs:
        return
    fails = runs[-1].fails
    places = {pair: graph.holds(pair, settings.older) for pair in {run.pair for run in runs}}
    placed = [(run, held) for run in runs if (held := places[run.pair]) is not None]
    contrary = [(run, held) for run, held in placed if run.fails != fails]
    # A pass speaks for all older pairs, and a failure for all newer ones.
    towards_start = fails == (settings.goal is Goal.BREAK)
    reach = {held for _, held in contrary}
    spoken_for = {
        held
        for held in places.values()
        if held is not None and any(within(held, it) if towards_start else within(it, held) for it in reach)
    }
    moment = contrary[-1][0].id if contrary else 0
    earlier = [run for run, held in placed if held in spoken_for and run.id <= moment]
    streak = [run for run, held in placed if held in spoken_for and run.id > moment]
    good, bad = (earlier, streak) if fails else (streak, earlier)
    if compare(scale, Side(good), Side(bad), prior=PRIOR, doubt=DOUBT) is not Comparison.DIFFERENT:
        return
    has_turned = not {run.point for run, _ in contrary}.isdisjoint(run.point for run in streak)
    reaches_the_end = any(places[run.pair] == graph.ends[not towards_start] for run in streak)
    end = graph.start if towards_start else graph.end
    if has_turned and reaches_the_end:
        stale = tuple(run.id for run in runs if run.id <= moment)
        yield Mishap(cause=Cause.TIME if fails else Cause.RECOVERY, runs=stale)
    elif reaches_the_end and (probe := again(contrary[-1][0].point, settings)):
        yield probe
    elif has_turned and not settings.skips(end):
        at_end = [run for run in all_runs if run.probe == Probe(end)]
        if all(run.is_conclusive and run.id <= moment for run in at_end):
            yield (at_end and again(at_end[-1].point, settings)) or Probe(end, request=RunRequest(Purpose.ISOLATE))


def _speed_changes(runs: Sequence[Run], scale: Scale) -> bool:
    """Whether the same points measure worse, or better, the later they are run."""
    by_point: dict[Point, list[tuple[int, float]]] = defaultdict(list)
    for turn, (run, score) in enumerate(zip(runs, scale.badness(runs), strict=True)):
        by_point[run.point].append((turn, score))
    if (freedom := len(runs) - len(by_point)) < LEAST_REPEATS:
        return False
    time, scores = np.concatenate([same - np.mean(same, axis=0) for same in by_point.values()]).T
    slope = time @ scores / (time @ time)
    error = np.sqrt(np.square(scores - slope * time).sum() / (freedom - 1) / (time @ time))
    return bool(abs(slope) >= CLEAR_SLOPE * error and abs(slope) * np.ptp(time) >= scale.least_step)


def _printed_changes(runs: Sequence[Run], settings: SearchSettings) -> Iterator[Mishap | Probe]:
    """A line such as Triton's version may follow the pair, so a change counts once one pair has printed both."""
    for tester in dict.fromkeys(run.tester for run in runs):
        by_moment: dict[int, list[tuple[str, list[Run], list[Run]]]] = defaultdict(list)
        for name, before, after in _changed_lines([run for run in runs if run.tester == tester]):
            by_moment[after[0].id].append((name, before, after))
        for moment, changes in by_moment.items():
            if shown := [it for it in changes if {run.pair for run in it[1]} & {run.pair for run in it[2]}]:
                name, before, _ = shown[0]
                stale = (run for run in runs if _lines(run, name) == _lines(before[0], name) and run.id < moment)
                yield Mishap(
                    cause=Cause.ENVIRONMENT,
                    runs=tuple(run.id for run in stale),
                    old=tuple(line for name, before, _ in shown for line in _lines(before[0], name)),
                    new=tuple(line for name, _, after in shown for line in _lines(after[0], name)),
                )
                continue
            last = changes[0][1][-1]
            is_asked = any(run.id > last.id and run.pair == last.pair for run in runs)
            if not is_asked and (probe := again(last.point, settings)):
                yield probe


def split_lines(outputs: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines that all outputs share, and the last one's others."""
    shared = set.intersection(*(set(output.splitlines()) for output in outputs)) if outputs else set()
    lines = [line for line in outputs[-1].splitlines() if line.strip()] if outputs else []
    return [line for line in lines if line in shared], [line for line in lines if line not in shared]


def _changed_lines(runs: Sequence[Run]) -> Iterator[tuple[str, list[Run], list[Run]]]:
    """Each steady line that has changed, with the runs before and after."""
    outputs = [_by_name(text) for text in dict.fromkeys(run.environment or "" for run in runs)]
    names = dict.fromkeys(name for lines in outputs for name in lines)
    for name in (name for name in names if len({lines.get(name) for lines in outputs}) > 1):
        spells = [(lines, list(same)) for lines, same in groupby(runs, key=lambda run: _lines(run, name))]
        if len(spells[-1][1]) < LEAST_RUNS and all(spells[-1][0] != lines for lines, _ in spells[:-1]):
            spells.pop()
        never_returns = len({lines for lines, _ in spells}) == len(spells) <= MOST_CHANGES + 1
        if never_returns and all(len(same) >= LEAST_RUNS for _, same in spells):
            yield from ((name, before, after) for (_, before), (_, after) in pairwise(spells))


def _lines(run: Run, name: str) -> Lines:
    return _by_name(run.environment or "").get(name, ())


@lru_cache(256)
def _by_name(output: str) -> dict[str, Lines]:
    """Lines that differ only in their numbers, as `driver 1.3` and `driver 1.4` do, have one name."""
    lines = defaultdict(list)
    for line in filter(None, map(str.strip, output.splitlines())):
        lines[_VALUE.sub("#", line)].append(line)
    return {name: tuple(same) for name, same in lines.items()}
