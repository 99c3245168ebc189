"""Runs a search whose pairs stand for others, such as the same with a commit reverted or a package varied."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from lastgood.search.graph import Graph
from lastgood.search.records import Build, Pair, Probe, Probes, Run, SearchSettings, Source, Step, Verdict

Search = Callable[[Graph, Sequence[Run], SearchSettings], Step]


@dataclass(frozen=True)
class Translation:
    # From one of the search's own probes to what is really run; and back, with None for what is not its own.
    real: Callable[[Probe], Probe]
    searched: Callable[[Probe], Pair | None]

    def search(self, search: Search, graph: Graph, runs: Sequence[Run], settings: SearchSettings) -> Step:
        own_settings = replace(
            settings,
            builds=tuple(own for build in settings.builds if (own := self._build(build))),
            unbuildable=frozenset(self._probes(settings.unbuildable)),
            running=tuple(self._probes(settings.running)),
            ready=frozenset(),
            older=frozenset(),
            given_start=None,
            mix=False,
            proves_no_culprit=False,
        )
        own_runs = [self._run(run, pair) for run in runs if (pair := self.searched(run.probe))]
        match search(graph, own_runs, own_settings):
            case Probes() as step:
                probes = tuple(replace(self.real(probe), request=probe.request) for probe in step.probes)
                cancel = tuple(probe for probe in settings.running if Probe(self.searched(probe) or ()) in step.cancel)
                return replace(step, probes=probes[: max(settings.parallel - len(settings.running), 0)], cancel=cancel)
            case Verdict() as verdict if verdict.before and verdict.after:
                pairs = {run.id: run.pair for run in runs}
                sides = {own.pair: pairs[own.id] for own in own_runs if own.id in verdict.proof}
                return replace(verdict, before=sides.get(verdict.before), after=sides.get(verdict.after))
            case other:
                return other

    def _probes(self, probes: Iterable[Probe]) -> list[Probe]:
        return [Probe(pair, request=probe.request) for probe in probes if (pair := self.searched(probe))]

    def _run(self, run: Run, pair: Pair) -> Run:
        build = run.build and self._build(run.build)
        return replace(run, pair=pair, source=Source.BUILT, build=build, recipe=build.recipe if build else run.recipe)

    def _build(self, build: Build) -> Build | None:
        if not (pair := self.searched(build.probe)):
            return None
        return replace(build, pair=pair, base=build.base and (self._build(build.base) or build.base))
