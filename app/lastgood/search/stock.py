"""The builds at hand, and the cheapest way to a probe's."""

from __future__ import annotations

from dataclasses import replace

from lastgood.search.graph import Graph
from lastgood.search.records import Build, Pair, Probe, Source, Terms


class Stock:
    def __init__(self, graph: Graph, terms: Terms) -> None:
        self._graph, self._terms = graph, terms
        # Of equals, a clean one is taken before others, and then the newest.
        best_last = sorted(terms.usable_builds, key=lambda build: build.clean)
        self._best = {build.probe: build for build in best_last}
        whole = [build for build in best_last if not build.base]
        self.binaries = {build.probe: build for build in whole}
        built = (build for build in whole if build.source is Source.BUILT and graph.overlays and terms.overlay)
        self._bases = {binary: build for build in built if (binary := graph.compiled(build.pair)) is not None}

    def build_of(self, probe: Probe) -> Build | None:
        return self._best.get(probe)

    def base_for(self, pair: Pair) -> Build | None:
        """A build that differs from the pair only in files that need no compiling."""
        return self._bases.get(self._graph.compiled(pair) or 0) if self._bases else None

    def minutes(self, probe: Probe) -> float:
        """What it takes before a probe's test can start."""
        costs, order = self._terms.costs, probe.order
        if order.build or (probe in self._best and not order.makes):
            return 0
        if probe.source is Source.FETCHED:
            return costs.fetch
        overlaid = order.base or probe.binary or (not order.makes and self.base_for(probe.pair))
        return costs.overlay if overlaid else costs.build

    def supplied(self, probe: Probe) -> Probe:
        """The probe, with an order that names its build or its base, unless it has such an order already."""
        order = probe.order
        if order.build or order.makes:
            return probe
        if build := self.build_of(probe):
            return replace(probe, order=replace(order, build=build.key))
        base = self.binaries.get(probe.binary) if probe.binary else self.base_for(probe.pair)
        return replace(probe, order=replace(order, base=base.key)) if base and probe.source is Source.BUILT else probe
