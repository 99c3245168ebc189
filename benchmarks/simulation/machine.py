"""Plays the service's part: asks the search, makes the runs, and keeps the clock."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import replace

from benchmarks.simulation.world import World
from lastgood.search import (
    Outcome,
    Probe,
    Probes,
    Run,
    Source,
    Stuck,
    Terms,
    Verdict,
    follow_up,
    next_step,
    split_reverts,
)


class Machine:
    def __init__(self, world: World, seed: int = 0) -> None:
        self.world = world
        self.runs: list[Run] = []
        self.cached = set(world.terms.cached)
        self.builds = 0
        self.clock = 0.0
        self._dice = random.Random(seed)
        self._stray_due = world.stray
        self._unbuildable = set(world.terms.unbuildable)
        # The runs under way, with the times at which they will end.
        self._running: list[tuple[float, Probe, Run]] = []

    @property
    def minutes(self) -> float:
        return sum(run.minutes for run in self.runs)

    def bisect(self) -> Verdict | Stuck:
        return self._until_done(lambda terms: next_step(self.world.space, self.runs, terms))

    def follow_up(self, verdict: Verdict) -> Verdict | Stuck:
        return self._until_done(lambda terms: follow_up(self.world.space, self.runs, terms, verdict))

    def terms(self) -> Terms:
        return replace(
            self.world.terms,
            minutes_left=self.world.terms.minutes_left - self.minutes,
            cached=frozenset(self.cached),
            unbuildable=frozenset(self._unbuildable),
            running=tuple(probe for _, probe, _ in self._running),
        )

    def _until_done(self, ask: Callable[[Terms], Probes | Verdict | Stuck]) -> Verdict | Stuck:
        while isinstance(step := ask(self.terms()), Probes):
            if len(step.probes) + len(self._running) > self.world.terms.parallel:
                raise ValueError(f"{step} needs more slots than are free")
            self._running = [entry for entry in self._running if entry[1] not in step.cancel]
            for probe in step.probes:
                self._start(probe)
            # After a cancellation the search is asked again at once, to fill the slot.
            if not step.cancel:
                self._finish_next()
        self._running.clear()
        return step

    def _start(self, probe: Probe) -> None:
        terms = self.world.terms
        outcome, value = self.world.run(probe.pair, self._dice)
        minutes = 0.0 if outcome is Outcome.SKIP else self._setup(probe)
        minutes += 0 if outcome in (Outcome.SKIP, Outcome.UNBUILDABLE) else terms.costs.test
        run = Run(0, probe.pair, outcome, probe.source, terms.recipe, value, minutes)
        self._running.append((self.clock + minutes, probe, run))

    def _setup(self, probe: Probe) -> float:
        costs = self.world.terms.costs
        if probe in self.cached:
            return 0
        if probe.source is Source.FETCHED:
            return costs.fetch
        python_only = {commit.sha for commit in self.world.space.timeline if not commit.rebuilds}
        if python_only and not any(split_reverts(revision)[1] for revision in probe.pair):
            held = self.world.holds(probe.pair)
            builds = (other.pair for other in self.cached if other.source is Source.BUILT)
            if any(held ^ self.world.holds(pair) <= python_only for pair in builds):
                return costs.overlay
        self.builds += 1
        return costs.build

    def _finish_next(self) -> None:
        self._running.sort(key=lambda entry: entry[0])
        self.clock, probe, run = self._running.pop(0)
        run = replace(run, id=len(self.runs) + 1)
        if self._stray_due and run.outcome is Outcome.PASS:
            self._stray_due -= 1
            run = run if self._stray_due else replace(run, outcome=Outcome.FAIL)
        self.runs.append(run)
        if run.outcome is Outcome.UNBUILDABLE:
            self._unbuildable.add(probe)
        elif run.outcome is not Outcome.SKIP:
            self.cached.add(probe)
