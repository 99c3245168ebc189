"""Plays the service's part: asks the search, makes the runs, and keeps the clock."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmarks.simulation.shop import Accident
from benchmarks.simulation.world import World
from lastgood.search import follow_up, next_step, review
from lastgood.search.isolate import Review
from lastgood.search.records import (
    Build,
    Cause,
    Mishap,
    OpenPin,
    Outcome,
    Overturned,
    Probe,
    Probes,
    Run,
    SearchSettings,
    Source,
    Step,
    Verdict,
)


@dataclass(frozen=True)
class _Content:
    """What a build really holds."""

    faulty: bool
    spoiled: bool = False
    broken_mix: Outcome | None = None


class Machine:
    def __init__(self, world: World, seed: int = 0) -> None:
        self.world = world
        self.runs: list[Run] = []
        self.mishaps: tuple[Mishap, ...] = ()
        self.commit_range = world.commit_range
        self.cache = {build.key: build for build in world.settings.builds}
        # Of the framework, in full.
        self.builds = 0
        self.clock = 0.0
        self._shop = replace(world.shop)
        self._contents: dict[str, _Content] = {}
        self._paused: set[str] = set()
        self._dice = random.Random(seed)
        self._stray_due = world.stray
        self._unbuildable = set(world.settings.unbuildable)
        # The runs under way, with the times at which they will end.
        self._running: list[tuple[float, Probe, Run]] = []

    @property
    def minutes(self) -> float:
        return sum(run.minutes for run in self.runs)

    def bisect(self) -> Step:
        return self._until_done(next_step)

    def follow_up(self, verdict: Verdict) -> Step:
        step = self._until_done(lambda reviewed: follow_up(reviewed, verdict))
        if isinstance(step, Overturned) and isinstance(step := self.bisect(), Verdict):
            return self.follow_up(step)
        return step

    def settings(self) -> SearchSettings:
        return replace(
            self.world.settings,
            minutes_left=self.world.settings.minutes_left - self.minutes,
            builds=tuple(self.cache.values()),
            unbuildable=frozenset(self._unbuildable),
            running=tuple(probe for _, probe, _ in self._running),
            builders={slot: slot for slot in self._shop.slots if slot not in self._paused},
            testers={slot: slot for slot in self._shop.slots},
        )

    def _until_done(self, ask: Callable[[Review], Step]) -> Step:
        while isinstance(step := ask(self._review()), Probes | OpenPin):
            if isinstance(step, OpenPin):
                self.commit_range = self.world.opened(self.commit_range, step.bump.sha)
                continue
            self._running = [entry for entry in self._running if entry[1] not in step.cancel]
            if len(step.probes) + len(self._running) > self.world.settings.parallel:
                raise ValueError(f"{step} needs more slots than are free")
            for probe in step.probes:
                self._start(probe)
            # After a cancellation the search is asked again at once, to fill the slot.
            if not step.cancel:
                self._finish_next()
        self._running.clear()
        return step

    def _review(self) -> Review:
        """A faulty builder is paused, and its builds are dropped."""
        while (reviewed := review(self.commit_range, self.runs, self.settings())).mishaps != self.mishaps:
            self.mishaps = reviewed.mishaps
            self._paused = {mishap.faulty_slot for mishap in self.mishaps if mishap.cause is Cause.BUILDER}
            self.cache = {key: build for key, build in self.cache.items() if build.binary.builder not in self._paused}
        return reviewed

    def _start(self, probe: Probe) -> None:
        world, request, number = self.world, probe.request, len(self.runs) + 1
        run = Run(0, probe.pair, Outcome.SKIP, probe.source, world.settings.recipe, request=request)
        if not world.conflicts(probe.pair):
            build, minutes = (self.cache[request.build], 0.0) if request.build else self._make(probe, number)
            run = replace(run, build=build, minutes=minutes, outcome=Outcome.UNBUILDABLE)
            if world.compiles(probe.pair):
                run = self._test(run, number)
        self._running.append((self.clock + run.minutes, probe, run))

    def _make(self, probe: Probe, number: int) -> tuple[Build | None, float]:
        world, request, costs = self.world, probe.request, self.world.settings.costs
        package = world.package_build(probe.pair)
        if costs.build == 0 and probe.source is Source.BUILT and not package:
            return None, 0
        base = self.cache[request.base] if request.base else None
        builder = self._shop.pick(request.builder, self._paused, self._dice)
        key = f"{number}/{len(self._contents)}"
        source = Source.BUILT if package else probe.source
        pair = package[0] if package else probe.pair
        build = Build(pair, source, key, world.settings.recipe, builder, request.clean_build, request.beside, base)
        build = replace(build, mixed=bool(probe.binary))
        faulty = world.is_faulty(probe.pair, base.pair if base and probe.binary else None)
        if base:
            under = self._content(base)
            is_compiled = Accident.WRONG_NO_REBUILD in self._shop.accidents
            is_as_built = under.faulty == world.is_faulty(base.pair) and not is_compiled
            broken = world.broken_mix(probe.pair, base.pair) if probe.binary else None
            self._contents[key] = _Content(faulty if is_as_built else under.faulty, under.spoiled, broken)
            return build, costs.overlay
        if source is Source.FETCHED:
            return self._fetch(build), costs.fetch
        self._contents[key] = _Content(*self._shop.build(builder, request, world.holds(probe.pair), faulty, number))
        self.builds += not package
        return build, package[1] if package else costs.build

    def _fetch(self, build: Build) -> Build:
        world, shop = self.world, self._shop
        pair = shop.mislabelled.get(build.pair, build.pair)
        binary = world.reused.get(pair, pair)
        is_compiled = Accident.WRONG_NO_REBUILD in shop.accidents
        faulty, spoiled, image = shop.fetch(world.holds(binary), world.is_faulty(binary if is_compiled else pair))
        self._contents[build.key] = _Content(faulty, spoiled)
        if pair != build.pair or pair not in world.from_ci:
            return build
        return replace(build, toolchain=image, base=replace(build, pair=binary) if binary != pair else None)

    def _content(self, build: Build) -> _Content:
        return self._contents.get(build.key) or _Content(self.world.is_faulty(build.pair))

    def _test(self, run: Run, number: int) -> Run:
        world, shop = self.world, self._shop
        is_own = run.build and run.build.pair == run.pair
        content = self._content(run.build) if run.build and is_own else _Content(world.is_faulty(run.pair))
        tester = shop.pick(run.request.tester, set(), self._dice)
        faulty, spoiled = shop.test(tester, run.request, world.holds(run.pair), content.faulty, number)
        outcome, value = world.result(run.pair, faulty, spoiled or content.spoiled, self._dice)
        return replace(
            run,
            outcome=content.broken_mix or outcome,
            value=value and value * shop.slowness(number),
            minutes=run.minutes + world.settings.costs.test,
            tester=tester,
            is_reworded=outcome is Outcome.OTHER and world.masks_alike,
            margin=world.margin(run.pair),
            read_nothing=shop.hides_the_pair,
            environment=shop.environment(number, run.pair[0]),
        )

    def _finish_next(self) -> None:
        self._running.sort(key=lambda entry: entry[0])
        self.clock, probe, run = self._running.pop(0)
        run = replace(run, id=len(self.runs) + 1)
        if self._stray_due and run.outcome is Outcome.PASS:
            self._stray_due -= 1
            run = run if self._stray_due else replace(run, outcome=self.world.stray_as)
        self.runs.append(run)
        if run.outcome is Outcome.UNBUILDABLE:
            self._unbuildable.add(probe)
        elif run.build:
            self.cache[run.build.key] = run.build
