"""What a run costs, given the builds at hand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from lastgood.search.graph import Graph
from lastgood.search.records import Build, Pair, Probe, SearchSettings, Source

# A test counts as no less than this share of a build, or one pair would be run dozens of times for next to nothing.
LEAST_TEST_SHARE = 0.01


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
        return self._costs.overlay if is_overlay else self.build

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
