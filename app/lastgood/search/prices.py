"""What a run costs, given the builds at hand."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from statistics import median

from lastgood.search.graph import Graph
from lastgood.search.records import Build, Commit, Pair, Probe, SearchSettings, Source

# A test counts as no less than this share of a build, or one pair would be run dozens of times for next to nothing.
LEAST_TEST_SHARE = 0.01
# Until one has been seen, a build that compiles nothing is taken to cost this share of a whole one.
FIXED_SHARE = 0.15


class Prices:
    """In minutes."""

    def __init__(self, graph: Graph, settings: SearchSettings) -> None:
        self._graph, self._settings, self._costs = graph, settings, settings.costs
        self.build = settings.costs.build
        self.test = max(settings.costs.test, LEAST_TEST_SHARE * self.build, 1e-6)
        # Of equals, a clean one is taken before others, and then the newest.
        best_last = sorted(settings.usable_builds, key=lambda build: build.clean)
        self._best = {build.probe: build for build in best_last}
        whole = [build for build in best_last if not build.base]
        self.binaries = {build.probe: build for build in whole}
        built = (build for build in whole if build.source is Source.BUILT and graph.overlays and settings.overlay)
        self._bases = {binary: build for build in built if (binary := graph.compiled(build.pair)) is not None}

    def build_of(self, probe: Probe) -> Build | None:
        return self._best.get(probe)

    def base_for(self, pair: Pair) -> Build | None:
        """A build that differs from the pair only in files that need no compiling."""
        return self._bases.get(self._graph.compiled(pair) or 0) if self._bases else None

    def setup(self, probe: Probe) -> float:
        """What it takes before a probe's test can start."""
        request = probe.request
        if request.build or (probe in self._best and not request.makes):
            return 0
        if probe.source is Source.FETCHED:
            return self._costs.fetch
        is_overlay = request.base or probe.binary or (not request.makes and self.base_for(probe.pair))
        return self._costs.overlay if is_overlay else self.to_compile(probe.pair)

    def to_compile(self, pair: Pair) -> float:
        """An incremental build, which compiles only what differs from the nearest build so far."""
        least, whole = self._learned
        return least + (whole - least) * self._differs(pair, [build for build, _ in self._timed])

    def to_patch(self, commit: Commit) -> float:
        """A pair that has been built, with this commit reverted or picked."""
        least, whole = self._learned
        return least + (whole - least) * commit.recompiles

    @cached_property
    def _timed(self) -> list[tuple[Build, float]]:
        minutes = self._settings.build_minutes
        own = (it for it in self._settings.usable_builds if it.source is Source.BUILT and not it.base)
        return [(build, minutes[build.key]) for build in own if build.key in minutes]

    @cached_property
    def _learned(self) -> tuple[float, float]:
        """What a build takes that compiles nothing, and what one that compiles all."""
        if not self._timed:
            return self.build, self.build
        builds, whole = [build for build, _ in self._timed], max(minutes for _, minutes in self._timed)
        shares = [(self._differs(it.pair, builds[:count]), took) for count, (it, took) in enumerate(self._timed)]
        small = [(took - whole * share) / (1 - share) for share, took in shares if share < 1 / 2]
        return max(median(small or [whole * FIXED_SHARE]), whole * LEAST_TEST_SHARE), whole

    def _differs(self, pair: Pair, builds: Sequence[Build]) -> float:
        churn, others = self._graph.churn(pair), [self._graph.churn(build.pair) for build in builds]
        nearest = min((abs(churn - it) for it in others if churn is not None and it is not None), default=math.inf)
        return -math.expm1(-nearest)

    def supplied(self, probe: Probe) -> Probe:
        """The probe, with a request that names the cheapest build or base for it, unless it names one already."""
        request = probe.request
        if request.build or request.makes:
            return probe
        if build := self.build_of(probe):
            return replace(probe, request=replace(request, build=build.key))
        base = self.binaries.get(probe.binary) if probe.binary else self.base_for(probe.pair)
        if base and probe.source is Source.BUILT:
            return replace(probe, request=replace(request, base=base.key))
        return probe

    def within_budget(self, probes: Sequence[Probe]) -> tuple[Probe, ...]:
        # A package with a build of its own has been priced on its own axis.
        def minutes(probe: Probe) -> float:
            is_package = any(own and not start for own, start in zip(probe.pair, self._graph.start, strict=True))
            return self._costs.test + (0 if is_package else self.setup(probe))

        totals = accumulate(map(minutes, probes))
        return tuple(it for it, total in zip(probes, totals, strict=True) if total <= self._settings.minutes_left)
