"""Prints the figures of docs/benchmarks.md, and exits 1 if one misses its target."""

from __future__ import annotations

import argparse
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from multiprocessing import Pool
from random import Random
from statistics import fmean

import numpy as np

from benchmarks.simulation import kinds, mishaps, weeks
from benchmarks.simulation.kinds import Puzzle, half_python, steady
from benchmarks.simulation.machine import Machine
from benchmarks.simulation.world import USUAL, Fault, World, history
from lastgood.search import next_step, outlook, review
from lastgood.search.graph import timeline_pairs
from lastgood.search.records import CommitRange, Heuristic, Run, SearchSettings, Step, Verdict

KINDS = (*kinds.KINDS, *mishaps.KINDS, *weeks.KINDS)
# The stated confidences between which verdicts are counted together.
BANDS = (0.98, 0.998, 0.9995, 1.0)
# Ends a search that wanders, as one may with a heuristic turned off.
BUDGET_HOURS = 100


def puzzles(kind: Callable[[Random], Puzzle], seeds: range) -> Iterator[tuple[Puzzle, int]]:
    return ((kind(Random(f"{kind.__name__}/{seed}")), seed) for seed in seeds)


def solve(puzzle: Puzzle, seed: int) -> tuple[Step, Machine]:
    machine = Machine(puzzle.world, seed)
    verdict = machine.bisect()
    if puzzle.follow_up and isinstance(verdict, Verdict):
        verdict = machine.follow_up(verdict)
    return verdict, machine


@dataclass(frozen=True)
class Game:
    is_right: bool
    blames_innocent: bool
    wrongly_blames_nobody: bool
    # Of a blame.
    confidence: float | None
    builds: int
    runs: int
    hours: float


def _play(kind: int, seed: int, turned_off: frozenset[Heuristic]) -> Game:
    [(puzzle, _)] = puzzles(KINDS[kind], range(seed, seed + 1))
    settings = replace(puzzle.world.settings, turned_off=turned_off, minutes_left=BUDGET_HOURS * 60)
    verdict, machine = solve(replace(puzzle, world=replace(puzzle.world, settings=settings)), seed)
    confidence = verdict.confidence if isinstance(verdict, Verdict) and verdict.commits else None
    marks = puzzle.solved_by(verdict), puzzle.blames_innocent(verdict), puzzle.wrongly_blames_nobody(verdict)
    return Game(*marks, confidence, machine.builds, len(machine.runs), machine.minutes / 60)


def _games(seeds: range, *turned_off: Heuristic) -> Iterator[tuple[str, list[Game]]]:
    with Pool() as pool:
        for index, kind in enumerate(KINDS):
            games = pool.starmap(_play, [(index, seed, frozenset(turned_off)) for seed in seeds], 1)
            yield kind.__name__.replace("_", " "), games


def _means(games: list[Game], *names: str) -> list[float]:
    return [fmean(getattr(game, name) for game in games) for name in names]


def accuracy(seeds: range) -> bool:
    print(f"{'kind of world':36} {'right':>6} {'blames':>7} {'nobody':>7} {'builds':>7} {'runs':>6} {'hours':>6}")
    played: list[Game] = []
    worst = 1.0
    for name, games in _games(seeds):
        right, builds, runs, hours = _means(games, "is_right", "builds", "runs", "hours")
        innocent, nobody = sum(it.blames_innocent for it in games), sum(it.wrongly_blames_nobody for it in games)
        print(f"{name:36} {right:6.0%} {innocent:7} {nobody:7} {builds:7.1f} {runs:6.1f} {hours:6.1f}", flush=True)
        played, worst = played + games, min(worst, right)
    print(f"\n{'stated confidence':20} {'blames':>7} {'expected wrong':>15} {'wrong':>6}")
    for low, high in pairwise(BANDS):
        band = [(it.confidence, it.blames_innocent) for it in played if it.confidence and low < it.confidence <= high]
        expected, wrong = sum(1 - confidence for confidence, _ in band), sum(wrong for _, wrong in band)
        print(f"{f'{low:.2%} to {high:.2%}':20} {len(band):7} {expected:15.1f} {wrong:6}")
    innocent, nobody = sum(it.blames_innocent for it in played), sum(it.wrongly_blames_nobody for it in played)
    print(
        f"\n{len(played):,} worlds at {USUAL.confidence:.0%} confidence: "
        f"{innocent} blame an innocent commit, and {nobody} wrongly blame nobody"
    )
    return innocent <= len(played) / 1000 and nobody <= len(played) / 200 and worst >= 0.9


def heuristics(seeds: range) -> bool:
    """Each is turned off in turn, on a fifth of the seeds. One that saves neither hours nor verdicts should go."""
    seeds = seeds[: max(len(seeds) // 5, 1)]
    usual, all_help = dict(_games(seeds)), True
    print(f"{'without':24} {'not right':>9} {'blames':>7} {'hours':>7}  where it matters most")
    for heuristic in Heuristic:
        changes = {
            name: np.subtract(*(_means(it, "is_right", "blames_innocent", "hours") for it in (games, usual[name])))
            for name, games in _games(seeds, heuristic)
        }
        right, innocent, hours = np.sum(list(changes.values()), axis=0) * (len(seeds), len(seeds), 1 / len(KINDS))
        name, most = min(changes.items(), key=lambda it: (it[1][0], -it[1][2]))
        where = f"{name}: {most[0]:+.0%} right, {most[2]:+.1f} h"
        print(f"{heuristic.name:24} {-right + 0:+9.0f} {innocent:+7.0f} {hours:+7.2f}  {where}", flush=True)
        all_help &= right < 0 or innocent > 0 or hours > 0
    return all_help


def parallel(seeds: range) -> bool:
    hours, right = {}, {}
    for slots in (1, 4):
        settings = replace(USUAL, parallel=slots)
        games = [
            (puzzle, *solve(replace(puzzle, world=replace(puzzle.world, settings=settings)), seed))
            for puzzle, seed in puzzles(steady, seeds)
        ]
        hours[slots] = fmean(machine.clock for *_, machine in games) / 60
        right[slots] = fmean(puzzle.solved_by(verdict) for puzzle, verdict, _ in games)
        builds = fmean(machine.builds for *_, machine in games)
        print(f"parallel = {slots}: {hours[slots]:.2f} hours, {builds:.1f} builds, {right[slots]:.0%} right")
    print(f"{hours[4] / hours[1]:.2f} times the time")
    return hours[4] <= 0.6 * hours[1] and right[4] >= right[1]


def overlays(seeds: range) -> bool:
    builds, same = [], 0
    for puzzle, seed in puzzles(half_python, seeds):
        commit_range = puzzle.world.commit_range
        compiled = replace(
            commit_range, timeline=tuple(replace(commit, rebuilds=True) for commit in commit_range.timeline)
        )
        verdict, machine = solve(puzzle, seed)
        plain_verdict, plain = solve(replace(puzzle, world=replace(puzzle.world, commit_range=compiled)), seed)
        builds.append((machine.builds, plain.builds))
        same += puzzle.solved_by(verdict) and puzzle.solved_by(plain_verdict)
    fewer, usual = map(fmean, zip(*builds, strict=True))
    print(
        f"half the commits need no rebuild: {fewer:.1f} builds against {usual:.1f}; both right in {same}/{len(seeds)}"
    )
    return fewer < usual and same == len(seeds)


def _step_afresh(commit_range: CommitRange, runs: list[Run], settings: SearchSettings) -> Step:
    """On a copy of the range, so that nothing about it is cached."""
    return next_step(review(replace(commit_range), runs, settings))


def _milliseconds(call: Callable[..., object], *arguments: object) -> float:
    began = time.process_time()
    call(*arguments)
    return 1000 * (time.process_time() - began)


def speed(seeds: range) -> bool:
    """The slowest of every fifth step of a flaky search over 10,000 commits with four slots."""
    commit_range = history(Random(seeds.start).choices((0, 1), (5, 1), k=10_000))
    settings = replace(USUAL, parallel=4, ready=frozenset(timeline_pairs(commit_range)[::50]))
    machine = Machine(World(commit_range, [Fault((commit_range.timeline[6_789].sha,))], settings, bad=0.5), seeds.start)
    machine.bisect()
    prefixes = [machine.runs[:count] for count in range(0, len(machine.runs), 5)]

    step = max(_milliseconds(_step_afresh, commit_range, runs, settings) for runs in prefixes)
    view = fmean(_milliseconds(outlook, review(commit_range, runs, settings).evidence) for runs in prefixes)
    tracemalloc.start()
    for runs in prefixes[::10]:
        _step_afresh(commit_range, runs, settings)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"10,000 commits: a step takes at most {step:.0f} ms of CPU and {megabytes:.0f} MB; an outlook {view:.1f} ms")
    return step < 200 and megabytes < 200


def mixing(seeds: range) -> bool:
    """The slowest step of a search over 10,000 commits with mixes and 200 ready builds."""
    world = weeks.week(Random(seeds.start), commits=10_000)
    culprit = next(commit.sha for commit in world.commit_range.timeline[6_789:] if not commit.rebuilds)
    machine, slowest = Machine(replace(world, causes=[Fault((culprit,))]), seeds.start), 0.0
    machine.bisect()
    for count in range(len(machine.runs)):
        runs = machine.runs[:count]
        settings = replace(world.settings, builds=tuple(dict.fromkeys(run.build for run in runs if run.build)))
        slowest = max(slowest, _milliseconds(_step_afresh, world.commit_range, runs, settings))
    print(f"10,000 commits with mixes: the slowest of {len(machine.runs)} steps takes {slowest:.0f} ms of CPU")
    return slowest < 300


def main() -> int:
    figures = {figure.__name__: figure for figure in (accuracy, heuristics, parallel, overlays, speed, mixing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", nargs="?", choices=figures, help="all of them when left out")
    parser.add_argument("--seeds", type=int, default=125, help="worlds of each kind")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.seeds)
    missed = [name for name, figure in figures.items() if args.figure in (None, name) and not figure(seeds)]
    if missed:
        print(f"Missed the target: {', '.join(missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
