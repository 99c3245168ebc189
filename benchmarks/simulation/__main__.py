"""Prints the figures of docs/search.md, and exits 1 if one misses its target."""

from __future__ import annotations

import argparse
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random
from statistics import fmean

from benchmarks.simulation.kinds import KINDS, Puzzle, half_python, steady
from benchmarks.simulation.machine import Machine
from benchmarks.simulation.world import USUAL, Fault, World, history
from lastgood.search import Kind, Stuck, Verdict, next_step, outlook, timeline_pairs


def puzzles(kind: Callable[[Random], Puzzle], seeds: range) -> Iterator[tuple[Puzzle, int]]:
    return ((kind(Random(f"{kind.__name__}/{seed}")), seed) for seed in seeds)


def solve(puzzle: Puzzle, seed: int) -> tuple[Verdict | Stuck, Machine]:
    machine = Machine(puzzle.world, seed)
    verdict = machine.bisect()
    if puzzle.follow_up and isinstance(verdict, Verdict):
        verdict = machine.follow_up(verdict)
    return verdict, machine


def accuracy(seeds: range) -> bool:
    print(f"{'kind of world':26} {'right':>6} {'blames':>7} {'builds':>7} {'runs':>6} {'hours':>6}")
    given: list[bool] = []
    worst, blames = 1.0, 0
    for kind in KINDS:
        games = [(puzzle, *solve(puzzle, seed)) for puzzle, seed in puzzles(kind, seeds)]
        right = fmean(puzzle.solved_by(verdict) for puzzle, verdict, _ in games)
        innocent = sum(puzzle.blames_innocent(verdict) for puzzle, verdict, _ in games)
        given += [p.solved_by(v) for p, v, _ in games if isinstance(v, Verdict) and v.kind is not Kind.INCONCLUSIVE]
        worst, blames = min(worst, right), blames + innocent
        builds, runs, minutes = map(fmean, zip(*((m.builds, len(m.runs), m.minutes) for *_, m in games), strict=True))
        name = kind.__name__.replace("_", " ")
        print(f"{name:26} {right:6.0%} {innocent:7} {builds:7.1f} {runs:6.1f} {minutes / 60:6.1f}", flush=True)
    print(
        f"{len(KINDS) * len(seeds)} worlds, {len(given)} verdicts at {USUAL.confidence:.0%} or more:"
        f" {fmean(given):.2%} are right, and {blames} blame an innocent commit"
    )
    return fmean(given) >= USUAL.confidence and worst >= 0.9


def parallel(seeds: range) -> bool:
    hours, right = {}, {}
    for slots in (1, 4):
        terms = replace(USUAL, parallel=slots)
        games = [
            (puzzle, *solve(replace(puzzle, world=replace(puzzle.world, terms=terms)), seed))
            for puzzle, seed in puzzles(steady, seeds)
        ]
        hours[slots] = fmean(machine.clock for *_, machine in games) / 60
        right[slots] = fmean(puzzle.solved_by(verdict) for puzzle, verdict, _ in games)
        builds = fmean(machine.builds for *_, machine in games)
        print(f"parallel = {slots}: {hours[slots]:.2f} hours, {builds:.1f} builds, {right[slots]:.0%} right")
    print(f"{hours[4] / hours[1]:.2f} times the time")
    return hours[4] <= hours[1] / 2 and right[4] >= right[1]


def overlays(seeds: range) -> bool:
    builds, same = [], 0
    for puzzle, seed in puzzles(half_python, seeds):
        space = puzzle.world.space
        compiled = replace(space, timeline=tuple(replace(commit, rebuilds=True) for commit in space.timeline))
        verdict, machine = solve(puzzle, seed)
        plain_verdict, plain = solve(replace(puzzle, world=replace(puzzle.world, space=compiled)), seed)
        builds.append((machine.builds, plain.builds))
        same += puzzle.solved_by(verdict) and puzzle.solved_by(plain_verdict)
    fewer, usual = map(fmean, zip(*builds, strict=True))
    print(
        f"half the commits need no rebuild: {fewer:.1f} builds against {usual:.1f}; both right in {same}/{len(seeds)}"
    )
    return fewer < usual and same == len(seeds)


def speed(seeds: range) -> bool:
    """The slowest of every fifth step of a flaky search over 10,000 commits with four slots, on a space new to it."""
    space = history(Random(seeds.start).choices((0, 1), (5, 1), k=10_000))
    terms = replace(USUAL, parallel=4, ready=frozenset(timeline_pairs(space)[::50]))
    machine = Machine(World(space, [Fault((space.timeline[6_789].sha,))], terms, bad=0.5), seeds.start)
    machine.bisect()
    prefixes = [machine.runs[:count] for count in range(0, len(machine.runs), 5)]

    def milliseconds(call: Callable[..., object], *arguments: object) -> float:
        began = time.process_time()
        call(*arguments)
        return 1000 * (time.process_time() - began)

    step = max(milliseconds(next_step, replace(space), runs, terms) for runs in prefixes)
    view = fmean(milliseconds(outlook, space, runs, terms) for runs in prefixes)
    tracemalloc.start()
    for runs in prefixes[::10]:
        next_step(replace(space), runs, terms)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"10,000 commits: a step takes at most {step:.0f} ms of CPU and {megabytes:.0f} MB; an outlook {view:.1f} ms")
    return step < 200 and megabytes < 200


def main() -> int:
    figures = {figure.__name__: figure for figure in (accuracy, parallel, overlays, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", nargs="?", choices=figures, help="all of them when left out")
    parser.add_argument("--seeds", type=int, default=100, help="worlds of each kind")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.seeds)
    missed = [name for name, figure in figures.items() if args.figure in (None, name) and not figure(seeds)]
    if missed:
        print(f"Missed the target: {', '.join(missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
