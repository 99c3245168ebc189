"""The builds at hand, and the cheapest way to a probe's."""

from __future__ import annotations

from dataclasses import replace

from lastgood.search.graph import Graph
from lastgood.search.records import Build, Pair, Probe, SearchSettings, Source


class BuildCache:
    def __init__(self, graph: Graph, settings: SearchSettings) -> None:
        self._graph, self._settings = graph, settings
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

    def minutes(self, probe: Probe) -> float:
        """What it takes before a probe's test can start."""
        costs, request = self._settings.costs, probe.request
        if request.build or (probe in self._best and not request.makes):
            return 0
        if probe.source is Source.FETCHED:
            return costs.fetch
        overlaid = request.base or probe.binary or (not request.makes and self.base_for(probe.pair))
        return costs.overlay if overlaid else costs.build

    def supplied(self, probe: Probe) -> Probe:
        """The probe, with an order that names its build or its base, unless it has such an order already."""
        request = probe.request
        if request.build or request.makes:
            return probe
        if build := self.build_of(probe):
            return replace(probe, request=replace(request, build=build.key))
        base = self.binaries.get(probe.binary) if probe.binary else self.base_for(probe.pair)
        return (
            replace(probe, request=replace(request, base=base.key)) if base and probe.source is Source.BUILT else probe
        )
