"""The stretches of history that a search went through: its range, and the inside of each pin that it entered."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lastgood import search
from lastgood.bisections.snapshots.candidates import Candidates
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.search.graph import graph_of
from lastgood.search.records import Commit, CommitRange, Outlook, Package, Pair, Run, SearchSettings
from lastgood.views.bisection import RunView


@dataclass(frozen=True)
class Level:
    commit_range: CommitRange
    settings: SearchSettings
    runs: list[RunView]
    evidence: list[Run]
    # The commit that moves the pin; None for the range itself.
    bump: Commit | None = None

    def outlook(self, newest_run: int) -> Outlook:
        runs = [run for run in self.evidence if run.id <= newest_run]
        return search.outlook(search.review(self.commit_range, runs, self.settings).evidence)


def levels_of(snapshot: Snapshot, runs: list[RunView]) -> list[Level]:
    """Outermost first."""
    candidates = snapshot.candidates
    whole = Level(candidates.commit_range, snapshot.settings, runs, snapshot.evidence)
    return list(_split(candidates, whole, {run.id: candidates.pair(run.pair) for run in runs}))


def _split(candidates: Candidates, level: Level, pairs: dict[int, Pair]) -> Iterator[Level]:
    """`pairs` are by run, without the repositories of the levels around this one."""
    graph, start = graph_of(level.commit_range), level.commit_range.start
    within = {
        run: tuple("" if held else sha for sha, held in zip(pair, start, strict=True)) for run, pair in pairs.items()
    }
    deeper = {run: pair for run, pair in within.items() if any(pair)}
    yield replace(level, runs=[run for run in level.runs if run.id not in deeper])
    for index in graph.indices_of(graph.packages):
        bump = graph.commits[index]
        for package in graph.packages[bump.sha]:
            commits = package.commit_range
            inside = {commits.start[package.repo], *(it.sha for it in graph_of(commits).commits)}
            own = {run: deeper.pop(run) for run in list(deeper) if deeper[run][package.repo] in inside}
            if own and package.minutes is None:
                # A package that the framework links is tried at its new pin by the bump's own build.
                own |= {run: commits.end for run, pair in pairs.items() if pair == graph.pair_at(index)}
            if own:
                yield from _split(candidates, _inside(candidates, level, bump, package, own), own)


def _inside(candidates: Candidates, outer: Level, bump: Commit, package: Package, pairs: dict[int, Pair]) -> Level:
    runs = [
        run.model_copy(update={"pair": run.pair | candidates.commits(pairs[run.id])})
        for run in outer.runs
        if run.id in pairs and not run.binary
    ]
    counting, was = {run.id for run in runs if run.counts}, outer.settings
    evidence = [Run(it.id, pairs[it.id], it.outcome, value=it.value) for it in outer.evidence if it.id in counting]
    settings = SearchSettings(
        costs=was.costs, confidence=was.confidence, goal=was.goal, metric=was.metric, rate=was.rate
    )
    return Level(package.commit_range, settings, runs, evidence, bump)
