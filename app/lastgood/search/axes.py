"""An axis is another row of candidates to search, such as a pin's commits, or those after a culprit with it reverted.

To add one, write a function that returns an `Axis`, and search along it from `detours.py` or `follow_ups.py`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lastgood.search.evidence import Evidence
from lastgood.search.graph import Graph, graph_of, moved, within
from lastgood.search.locate import Suspect, locate
from lastgood.search.records import (
    Build,
    Commit,
    CommitRange,
    Goal,
    Metric,
    Outcome,
    Package,
    Pair,
    Patch,
    Probe,
    Probes,
    Run,
    Source,
    Step,
    Verdict,
    split_patches,
)

Search = Callable[[Evidence], Step]
# The settings of an axis that starts somewhere inside the range.
_INNER: dict[str, Any] = {"older": frozenset(), "given_start": None, "start_first": False}


@dataclass(frozen=True)
class Axis:
    graph: Graph
    # How its settings differ from those of the axis around it.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # How a run counts on it.
    read: Callable[[Run], Run] = lambda run: run
    # Where its pairs stand for others: the probe that is really run for one of its own, and back, or None.
    real: Callable[[Probe], Probe] | None = None
    own: Callable[[Probe], Pair | None] = lambda probe: probe.pair
    beyond: Sequence[float] = ()

    def search(self, search: Search, outer: Evidence) -> Step:
        inner = self.evidence(outer)
        step = search(inner)
        if not self.real:
            return step
        if isinstance(step, Probes):
            probes = tuple(replace(self.real(probe), request=probe.request) for probe in step.probes)
            cancel = tuple(probe for probe in outer.settings.running if Probe(self.own(probe) or ()) in step.cancel)
            return replace(step, probes=probes[: outer.settings.free_slots], cancel=cancel)
        if isinstance(step, Verdict) and step.before and step.after:
            pairs = {run.id: run.pair for run in outer.all_runs}
            sides = {run.pair: pairs[run.id] for run in inner.all_runs if run.id in step.proof}
            return replace(step, before=sides.get(step.before), after=sides.get(step.after))
        return step

    def turning_commit(self, outer: Evidence) -> Probes | Commit | None:
        """The commit at which its outcome turns, by `locate` alone: it is blamed for nothing, so needs no control."""
        found = locate(self.evidence(outer))
        if isinstance(found, Suspect):
            return self.graph.commits[found.commits.bit_length() - 1]
        return found if isinstance(found, Probes) else None

    def evidence(self, outer: Evidence) -> Evidence:
        settings, runs = replace(outer.settings, **self.settings), list(map(self.read, outer.all_runs))
        if not self.real:
            return Evidence(self.graph, runs, settings)
        settings = replace(
            settings,
            builds=tuple(own for build in settings.builds if (own := self._build(build))),
            unbuildable=frozenset(self._probes(settings.unbuildable)),
            running=tuple(self._probes(settings.running)),
            ready=frozenset(),
            mix=False,
        )
        placed = [self._run(run, pair) for run in runs if (pair := self.own(run.probe))]
        return Evidence(self.graph, placed, settings, self.beyond)

    def _probes(self, probes: Iterable[Probe]) -> list[Probe]:
        return [Probe(pair, request=probe.request) for probe in probes if (pair := self.own(probe))]

    def _run(self, run: Run, pair: Pair) -> Run:
        build = run.build and self._build(run.build)
        return replace(run, pair=pair, source=Source.BUILT, build=build, recipe=build.recipe if build else run.recipe)

    def _build(self, build: Build) -> Build | None:
        if not (pair := self.own(build.probe)):
            return None
        return replace(build, pair=pair, base=build.base and (self._build(build.base) or build.base))


def part(graph: Graph, start: Pair, end: Pair, **settings: Any) -> Axis:
    """The commits between two pairs of the range."""
    return Axis(graph.between(start, end), _INNER | {"culprit_only": True} | settings)


def after_the_verdict(evidence: Evidence, commits: CommitRange, **settings: Any) -> Axis:
    """Commits outside the range. By now it is known whether the failure is steady."""
    is_steady = not (evidence.settings.rate or evidence.settings.metric)
    return Axis(graph_of(commits), _INNER | {"is_steady": is_steady, "mix": False} | settings)


def counting_as(outcome: Outcome, which: Callable[[Run], bool]) -> Callable[[Run], Run]:
    return lambda run: replace(run, outcome=outcome, is_reworded=False) if which(run) else run


def other_failure(graph: Graph, outcome: Outcome, runs: Container[int]) -> Axis:
    """Where a failure that is not the reported one begins or ends: its `runs` count as having this outcome."""
    steady = {"is_steady": True, "rate": None, "mix": False}
    return Axis(graph, steady, counting_as(outcome, lambda run: run.id in runs))


def margin(graph: Graph, end: Pair, least_step: float) -> Axis:
    """The share of an accuracy tolerance that is used up, as a metric. Its score is that share."""

    def measured(run: Run) -> Run:
        if run.margin is None or not run.is_conclusive:
            return replace(run, outcome=Outcome.SKIP)
        return replace(run, outcome=Outcome.PASS, value=math.exp(min(run.margin, 2)), margin=None)

    metric = Metric(higher_is_better=False, tolerance=math.expm1(least_step))
    return replace(part(graph, graph.start, end, metric=metric, goal=Goal.BREAK, rate=None), read=measured)


def with_patch(graph: Graph, pair: Pair, commit: Commit, reverts: bool = True) -> Pair:
    """The pair with the commit reverted if it holds it, or cherry-picked if it does not."""
    holds = within(1 << graph.index[commit.repo, commit.sha], graph.holds(pair) or 0)
    return moved(pair, commit.repo, Patch(commit.sha, reverts).on(pair[commit.repo])) if holds == reverts else pair


def patched(graph: Graph, start: Pair, end: Pair, commit: Commit, reverts: bool, same: Mapping[Pair, Pair]) -> Axis:
    """The commits between two pairs, with a patch on each. `same` has the pairs that it turns into unpatched ones."""
    originals = {real: pair for pair, real in same.items()}

    def real(probe: Probe) -> Probe:
        return Probe(same.get(probe.pair) or with_patch(graph, probe.pair, commit, reverts))

    def own(probe: Probe) -> Pair | None:
        unpatched = moved(probe.pair, commit.repo, split_patches(probe.pair[commit.repo])[0])
        pair = originals.get(probe.pair, unpatched)
        return pair if real(Probe(pair)) == probe else None

    # A failure may come of what the patch left as it was.
    read = counting_as(Outcome.SKIP, lambda run: run.is_partly_patched and run.fails)
    return replace(part(graph, start, end), real=real, own=own, read=read)


def reverted_at(graph: Graph, pair: Pair, commit: Commit) -> Axis:
    """One commit, whose two sides are a later pair without it and with it."""
    index = graph.index[commit.repo, commit.sha]
    after = moved(graph.pair_at(index), commit.repo, commit.sha)
    before = moved(after, commit.repo, commit.parents[0])
    return patched(graph, before, after, commit, True, {before: with_patch(graph, pair, commit), after: pair})


def inside_pin(evidence: Evidence, bump: int, package: Package) -> Axis:
    """A package's commits vary, and the framework stays."""
    hosts, settings = _Hosts(evidence, bump, package), evidence.settings
    changes = _INNER | {"culprit_only": True}
    if package.minutes is not None:
        framework = [repo for repo, revision in enumerate(evidence.graph.start) if revision]
        builds = tuple(build for build in settings.builds if not any(build.pair[repo] for repo in framework))
        recipes = [build.recipe for build in builds if build.pair[package.repo]]
        # One run on the old pin says whether the package holds the culprit at all.
        changes |= {"costs": replace(settings.costs, build=package.minutes), "builds": builds}
        changes["start_first"] = not graph_of(package.commit_range).indices_of(settings.suspects)
        changes["recipe"] = recipes[-1] if recipes else ""
    # A metric's level may differ from one build of the framework to another.
    later = (tested for tested in evidence.conclusive if tested.held >> bump & 1 and not settings.metric)
    beyond = [score for it in later for run, score in zip(it.runs, it.scores, strict=True) if not hosts.own(run.probe)]
    graph = graph_of(package.commit_range, evidence.graph.unignored)
    return Axis(graph, changes, real=hosts.real, own=hosts.own, beyond=beyond)


class _Hosts:
    """The framework on which each of a package's commits is tried: that from after the bump, or else from before."""

    def __init__(self, evidence: Evidence, index: int, package: Package) -> None:
        graph, commits = evidence.graph, package.commit_range
        self._package, self._repo = package, package.repo
        self._places = {commit.sha: place for place, commit in enumerate(graph_of(commits).commits, start=1)}
        self._places[commits.start[self._repo]] = 0
        self._bump = Probe(graph.pair_at(index))
        inside = (run for run in evidence.all_runs if run.pair[self._repo] in self._places)
        tried = [run for run in inside if graph.holds(self._outer(run.pair))]
        used = [Probe(self._outer(run.pair), run.source) for run in tried]
        newer = [host for host in used if within(1 << index, graph.holds(host.pair) or 0)]
        older = [host for host in used if host not in newer]
        if package.minutes is not None:
            # Any build that has shown the failure, or its absence, will do, a ready one too.
            oldest_first = sorted(evidence.conclusive, key=lambda tested: tested.held.bit_count())
            newer += [tested.runs[-1].probe for tested in oldest_first if tested.held >> index & 1]
            older += [tested.runs[-1].probe for tested in oldest_first[::-1] if not tested.held >> index & 1]
            ready = sorted((graph.holds(pair) or 0, pair) for pair in evidence.settings.ready)
            fetches = (Probe(pair, Source.FETCHED) for held, pair in ready if held >> index & 1)
            newer += [probe for probe in fetches if probe not in evidence.settings.unbuildable]
        self._hosts = [next(iter(newer), self._bump), next(iter(older), Probe(graph.pairs_before(index)[0]))]
        self._runs: Sequence[tuple[Probe, Run]] = list(zip(used, tried, strict=True))

    def real(self, probe: Probe) -> Probe:
        host = self._host_of(probe.pair[self._repo])
        pair = tuple(inner or outer for inner, outer in zip(probe.pair, host.pair, strict=True))
        # The bump's own build has the new pin already.
        is_bump = host == self._bump and self._package.minutes is None and probe.pair == self._package.commit_range.end
        return Probe(host.pair if is_bump else pair, host.source)

    def own(self, probe: Probe) -> Pair | None:
        """A pair that is inconclusive on one framework is not held against the commit until it has tried the other."""
        if probe == self._bump and self._package.minutes is None:
            return self._package.commit_range.end
        revision = probe.pair[self._repo]
        if revision not in self._places or probe.binary:
            return None
        host = self._host_of(revision)
        beside = list(zip(probe.pair, host.pair, strict=True))
        is_package_build = not any(own and outer for own, outer in beside)
        is_on_host = probe.source is host.source and all(own == outer for own, outer in beside if own and outer)
        inner = tuple("" if own == outer else own for own, outer in beside)
        return inner if is_package_build or is_on_host else None

    def _outer(self, pair: Pair) -> Pair:
        return tuple(own if outer else "" for own, outer in zip(pair, self._bump.pair, strict=True))

    def _host_of(self, revision: str) -> Probe:
        """One that has worked with this commit; else one not yet tried with it, that worked with the nearest."""
        place = self._places.get(revision, 0)

        def merit(host: Probe) -> tuple[bool, bool, bool, float]:
            own = [(self._places[run.pair[self._repo]], run.is_conclusive) for used, run in self._runs if used == host]
            here = [works for at, works in own if at == place]
            # The newer framework works with the newer commits, and the older with the older.
            way = 1 if host == self._hosts[0] else -1
            is_ruled_out = any(not works and way * at >= way * place for at, works in own)
            has_worked, is_untried = any(here), not here
            return has_worked, is_untried, not is_ruled_out, way

        return max(self._hosts, key=merit)
