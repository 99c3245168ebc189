"""Goes on inside a pin, once its bump is the suspect: the package's commits vary, and the framework stays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lastgood.search.evidence import Evidence
from lastgood.search.graph import Bits, graph_of, within
from lastgood.search.records import Commit, Kind, Package, Pair, Probe, Run, Source, Step, Stuck, Verdict
from lastgood.search.translation import Search, Translation


def search_inside(search: Search, evidence: Evidence, leader: Bits, runs: Sequence[Run]) -> Step | None:
    """None if the leader is no bump, or no commit of its packages is at fault: then the bump itself is tried."""
    graph = evidence.graph
    index = leader.bit_length() - 1
    if leader.bit_count() > 1 or not (bump := graph.commits[index]).bumps:
        return None
    for package in graph.packages(bump):
        hosts = _Hosts(evidence, index, package, runs)
        step = _search_package(search, evidence, package, hosts, runs)
        if not isinstance(step, Verdict | Stuck):
            return step
        if isinstance(step, Verdict) and step.commits and hosts.are_equal(step) and (verdict := _within(step, bump)):
            return verdict
    return None


class _Hosts:
    """The framework on which each of a package's commits is tried: that from after the bump, or else from before."""

    def __init__(self, evidence: Evidence, index: int, package: Package, runs: Sequence[Run]) -> None:
        graph = evidence.graph
        self._package, self._repo = package, package.repo
        self._places = {
            commit.sha: place for place, commit in enumerate(graph_of(package.commit_range).commits, start=1)
        }
        self._places[package.commit_range.start[self._repo]] = 0
        self._bump = Probe(graph.pair_at(index))
        tried = [run for run in runs if run.pair[self._repo] in self._places and graph.holds(self._outer(run.pair))]
        used = [Probe(self._outer(run.pair), run.source) for run in tried]
        newer = [host for host in used if within(1 << index, graph.holds(host.pair) or 0)]
        older = [host for host in used if host not in newer]
        if package.minutes is not None:
            # Any build that has shown the failure, or its absence, will do, a ready one too.
            conclusive = sorted(evidence.conclusive, key=lambda tested: tested.held.bit_count())
            newer += [tested.runs[-1].probe for tested in conclusive if tested.held >> index & 1]
            older += [tested.runs[-1].probe for tested in conclusive[::-1] if not tested.held >> index & 1]
            ready = sorted(
                (held, pair) for pair in evidence.settings.ready if (held := graph.holds(pair) or 0) >> index & 1
            )
            fetches = (Probe(pair, Source.FETCHED) for _, pair in ready)
            newer += [probe for probe in fetches if probe not in evidence.settings.unbuildable]
        self.hosts = [next(iter(newer), self._bump), next(iter(older), Probe(graph.pairs_before(index)[0]))]
        self._runs = [(host, run) for host, run in zip(used, tried, strict=True) if host in self.hosts]

    def real(self, probe: Probe) -> Probe:
        revision = probe.pair[self._repo]
        host = self._host_of(revision)
        pair = tuple(inner or outer for inner, outer in zip(probe.pair, host.pair, strict=True))
        # The bump's own build has the new pin already.
        is_bump = host == self._bump and self._package.minutes is None and probe.pair == self._package.commit_range.end
        return Probe(host.pair if is_bump else pair, host.source)

    def searched(self, probe: Probe) -> Pair | None:
        """A pair that tells nothing on one framework is not held against the commit until it has tried the other."""
        if probe == self._bump and self._package.minutes is None:
            return self._package.commit_range.end
        revision = probe.pair[self._repo]
        if revision not in self._places or probe.binary:
            return None
        host = self._host_of(revision)
        inner = tuple("" if own == outer else own for own, outer in zip(probe.pair, host.pair, strict=True))
        is_package_build = not any(own and outer for own, outer in zip(probe.pair, host.pair, strict=True))
        is_on_host = probe.source is host.source and not any(
            own and outer for own, outer in zip(inner, host.pair, strict=True)
        )
        return inner if is_package_build or is_on_host else None

    def are_equal(self, verdict: Verdict) -> bool:
        """Whether both sides had one framework."""
        sides = (side for side in (verdict.before, verdict.after) if side)
        return (
            len({tuple(own for own, outer in zip(side, self._bump.pair, strict=True) if outer) for side in sides}) == 1
        )

    def _outer(self, pair: Pair) -> Pair:
        return tuple(own if outer else "" for own, outer in zip(pair, self._bump.pair, strict=True))

    def _host_of(self, revision: str) -> Probe:
        """One that has worked with this commit; else one not yet tried with it, that worked with the nearest."""
        place = self._places.get(revision, 0)

        def merit(host: Probe) -> tuple[bool, bool, bool, float]:
            own = [(self._places[run.pair[self._repo]], run.is_conclusive) for used, run in self._runs if used == host]
            here = [is_conclusive for at, is_conclusive in own if at == place]
            # The newer framework works with the newer commits, and the older with the older.
            way = 1 if host == self.hosts[0] else -1
            is_ruled_out = any(not is_conclusive and way * at >= way * place for at, is_conclusive in own)
            return any(here), not here, not is_ruled_out, way

        return max(self.hosts, key=merit)


def _search_package(search: Search, evidence: Evidence, package: Package, hosts: _Hosts, runs: Sequence[Run]) -> Step:
    settings = replace(evidence.settings, start_first=False)
    if package.minutes is not None:
        builds = [build for build in settings.builds if not any(build.pair[repo] for repo in _framework(evidence))]
        own = [build.recipe for build in builds if build.pair[package.repo]]
        settings = replace(
            settings,
            costs=replace(settings.costs, build=package.minutes),
            builds=tuple(builds),
            recipe=own[-1] if own else "",
            # One run on the old pin says whether the package holds the culprit at all.
            start_first=True,
        )
    return Translation(hosts.real, hosts.searched).search(search, graph_of(package.commit_range), runs, settings)


def _framework(evidence: Evidence) -> list[int]:
    return [repo for repo, revision in enumerate(evidence.graph.start) if revision]


def _within(verdict: Verdict, bump: Commit) -> Verdict | None:
    if verdict.dropped or not any(commit.drops for commit in verdict.commits):
        return replace(verdict, bumps=(*verdict.bumps, bump))
    # A commit that the test needs is not at fault for being taken away.
    return replace(verdict, commits=(bump,), dropped=verdict.commits[0]) if verdict.kind is Kind.CULPRIT else None
