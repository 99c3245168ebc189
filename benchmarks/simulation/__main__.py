"""Prints the figures of docs/benchmarks.md, and exits 1 if one misses its target."""

from __future__ import annotations

import argparse
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from multiprocessing import Pool
from random import Random
from statistics import fmean

from benchmarks.simulation import kinds, mishaps, weeks
from benchmarks.simulation.kinds import Puzzle, half_python, steady
from benchmarks.simulation.machine import Machine
from benchmarks.simulation.world import USUAL, Fault, World, history
from lastgood.search import Stuck, Verdict, next_step, outlook, timeline_pairs

KINDS = (*kinds.KINDS, *mishaps.KINDS, *weeks.KINDS)
# The stated confidences between which verdicts are counted together.
BANDS = (0.99, 0.998, 0.9995, 1.0)


def puzzles(kind: Callable[[Random], Puzzle], seeds: range) -> Iterator[tuple[Puzzle, int]]:
    return ((kind(Random(f"{kind.__name__}/{seed}")), seed) for seed in seeds)


def solve(puzzle: Puzzle, seed: int) -> tuple[Verdict | Stuck, Machine]:
    machine = Machine(puzzle.world, seed)
    verdict = machine.bisect()
    if puzzle.follow_up and isinstance(verdict, Verdict):
        verdict = machine.follow_up(verdict)
    return verdict, machine


def _play(game: tuple[int, int]) -> tuple[bool, bool, float | None, int, int, float]:
    """Whether it is right, and blames an innocent commit; a blame's confidence; and the builds, runs and minutes."""
    [(puzzle, seed)] = puzzles(KINDS[game[0]], range(game[1], game[1] + 1))
    verdict, machine = solve(puzzle, seed)
    confidence = verdict.confidence if isinstance(verdict, Verdict) and verdict.commits else None
    spent = machine.builds, len(machine.runs), machine.minutes
    return puzzle.solved_by(verdict), puzzle.blames_innocent(verdict), confidence, *spent


def accuracy(seeds: range) -> bool:
    print(f"{'kind of world':36} {'right':>6} {'blames':>7} {'builds':>7} {'runs':>6} {'hours':>6}")
    blames: list[tuple[float, bool]] = []
    worst = 1.0
    with Pool() as pool:
        for index, kind in enumerate(KINDS):
            right, innocent, confidences, *spent = zip(
                *pool.map(_play, [(index, seed) for seed in seeds], 1), strict=True
            )
            blames += [(it, wrong) for it, wrong in zip(confidences, innocent, strict=True) if it is not None]
            worst, name, (builds, runs, minutes) = (
                min(worst, fmean(right)),
                kind.__name__.replace("_", " "),
                map(fmean, spent),
            )
            print(
                f"{name:36} {fmean(right):6.0%} {sum(innocent):7} {builds:7.1f} {runs:6.1f} {minutes / 60:6.1f}",
                flush=True,
            )
    print(f"\n{'stated confidence':20} {'blames':>7} {'expected wrong':>15} {'wrong':>6}")
    for low, high in pairwise(BANDS):
        band = [
            (confidence, wrong) for confidence, wrong in blames if low <= confidence < high or confidence == high == 1
        ]
        expected, wrong = sum(1 - confidence for confidence, _ in band), sum(wrong for _, wrong in band)
        print(f"{f'{low:.2%} to {high:.2%}':20} {len(band):7} {expected:15.1f} {wrong:6}")
    worlds, innocent_blames = len(KINDS) * len(seeds), sum(wrong for _, wrong in blames)
    print(f"\n{worlds:,} worlds at {USUAL.confidence:.0%} confidence: {innocent_blames} blame an innocent commit")
    return innocent_blames <= worlds / 1000 and worst >= 0.9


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


def speed(seeds: range) -> bool:
    """The slowest of every fifth step of a flaky search over 10,000 commits with four slots, on a space new to it."""
    commit_range = history(Random(seeds.start).choices((0, 1), (5, 1), k=10_000))
    settings = replace(USUAL, parallel=4, ready=frozenset(timeline_pairs(commit_range)[::50]))
    machine = Machine(World(commit_range, [Fault((commit_range.timeline[6_789].sha,))], settings, bad=0.5), seeds.start)
    machine.bisect()
    prefixes = [machine.runs[:count] for count in range(0, len(machine.runs), 5)]

    def milliseconds(call: Callable[..., object], *arguments: object) -> float:
        began = time.process_time()
        call(*arguments)
        return 1000 * (time.process_time() - began)

    step = max(milliseconds(next_step, replace(commit_range), runs, settings) for runs in prefixes)
    view = fmean(milliseconds(outlook, commit_range, runs, settings) for runs in prefixes)
    tracemalloc.start()
    for runs in prefixes[::10]:
        next_step(replace(commit_range), runs, settings)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"10,000 commits: a step takes at most {step:.0f} ms of CPU and {megabytes:.0f} MB; an outlook {view:.1f} ms")
    return step < 200 and megabytes < 200


def mixing(seeds: range) -> bool:
    """The slowest step of a search over 10,000 commits with mixes and 200 ready builds, on a space new to it."""
    world = weeks.week(Random(seeds.start), commits=10_000)
    culprit = next(commit.sha for commit in world.commit_range.timeline[6_789:] if not commit.rebuilds)
    machine, slowest = Machine(replace(world, causes=[Fault((culprit,))]), seeds.start), 0.0
    machine.bisect()
    for count in range(len(machine.runs)):
        runs = machine.runs[:count]
        settings = replace(world.settings, builds=tuple(dict.fromkeys(run.build for run in runs if run.build)))
        began = time.process_time()
        next_step(replace(world.commit_range), runs, settings)
        slowest = max(slowest, 1000 * (time.process_time() - began))
    print(f"10,000 commits with mixes: the slowest of {len(machine.runs)} steps takes {slowest:.0f} ms of CPU")
    return slowest < 300


def main() -> int:
    figures = {figure.__name__: figure for figure in (accuracy, parallel, overlays, speed, mixing)}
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
