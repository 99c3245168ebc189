"""What is asked once a culprit is known: does its revert fix the end, and does it need a partner?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lastgood.search.cache import BuildCache
from lastgood.search.choice import next_in_turn
from lastgood.search.evidence import Evidence
from lastgood.search.graph import Graph, moved, within
from lastgood.search.progress import outlook
from lastgood.search.records import (
    Check,
    Commit,
    CommitRange,
    Goal,
    Kind,
    Mishap,
    Pair,
    Probe,
    Probes,
    Run,
    RunRequest,
    SearchSettings,
    Source,
    Step,
    Stuck,
    Verdict,
    split_reverts,
    without,
)
from lastgood.search.sides import Side, side_of
from lastgood.search.step import search, with_precautions
from lastgood.search.translation import Translation

# Follow-ups may take this many times what the search did: a second cause is a search of its own.
BUDGET = 2.0
# They end once so many pairs, and most of all that they tried, have told nothing.
MOST_BLOCKED = 4
_CHECKS = {Side.BEFORE: Check.FIXES, Side.AFTER: Check.STILL_FAILS, Side.UNKNOWN: Check.NOT_CHECKED}


def follow_up(commit_range: CommitRange, runs: Sequence[Run], settings: SearchSettings, verdict: Verdict) -> Step:
    """The next follow-up runs, a mishap, or the final verdict. A fix gets no revert check."""
    if verdict.kind is not Kind.CULPRIT or verdict.drift:
        return verdict
    spent = sum(run.minutes for run in runs if run.id > max(verdict.proof))
    # What the search took says little where it had a sibling's builds and culprit.
    usual = outlook(
        commit_range, [], SearchSettings(costs=settings.costs, metric=settings.metric, rate=verdict.rate_after)
    ).minutes_left
    searched = max(sum(run.minutes for run in runs) - spent, usual)
    settings = replace(settings, minutes_left=min(settings.minutes_left, BUDGET * searched - spent))

    def follow(graph: Graph, runs: Sequence[Run], settings: SearchSettings) -> Step:
        settings = replace(settings, older=frozenset(), start_first=False, given_start=None, proves_no_culprit=False)
        checked = _check_revert(graph, runs, settings, verdict) if settings.goal is Goal.BREAK else verdict
        if not isinstance(checked, Verdict) or verdict.bumps or verdict.dropped:
            return checked
        return _add_partners(graph, runs, replace(settings, mix=False), checked, verdict.after)

    return with_precautions(follow, commit_range, runs, settings)


def _check_revert(graph: Graph, runs: Sequence[Run], settings: SearchSettings, verdict: Verdict) -> Step:
    # What brought a package's commit in is what can be reverted.
    culprit = verdict.in_range[-1]
    probe = Probe(_reverted(graph, graph.end, culprit))
    if not culprit.rebuilds and probe not in settings.cached and settings.overlay and graph.overlays:
        cache, ready = BuildCache(graph, settings), Probe(graph.end, Source.FETCHED)
        may_fetch = settings.mix and graph.end in settings.ready and ready not in settings.unbuildable
        if base := cache.base_for(graph.end) or (cache.binaries.get(ready) if may_fetch else None):
            probe = replace(probe, request=RunRequest(base=base.key))
        elif may_fetch and all(run.probe != ready for run in runs):
            return next_in_turn(ready, settings)
    side = side_of(BuildCache(graph, settings).supplied(probe), runs, settings, verdict)
    if isinstance(side, Probes):
        return side
    if side is Side.AFTER and any(run.pair == probe.pair and run.is_partly_reverted for run in runs):
        side = Side.UNKNOWN
    second = _second_cause(graph, runs, settings, verdict, culprit) if side is Side.AFTER else None
    if isinstance(second, Probes | Mishap):
        return second
    return replace(verdict, revert=_CHECKS[side], second_causes=(second,) if isinstance(second, Verdict) else ())


def _reverted(graph: Graph, pair: Pair, culprit: Commit) -> Pair:
    if not within(1 << graph.index[culprit.repo, culprit.sha], graph.holds(pair) or 0):
        return pair
    return moved(pair, culprit.repo, without(pair[culprit.repo], culprit.sha))


def _second_cause(
    graph: Graph, runs: Sequence[Run], settings: SearchSettings, verdict: Verdict, culprit: Commit
) -> Step | None:
    """The same search over the commits after the culprit, with the culprit reverted in every pair."""
    start = graph.pairs[graph.arrival[graph.index[culprit.repo, culprit.sha]]]
    # Reverted on top of itself, a culprit on the timeline gives the pair before it, which has been run already.
    on_timeline = graph.holds(verdict.after or start) == graph.holds(start) and len(culprit.parents) < 2

    def real(pair: Pair) -> Pair:
        return verdict.before if pair == start and on_timeline and verdict.before else _reverted(graph, pair, culprit)

    def searched(probe: Probe) -> Pair | None:
        pair = probe.pair
        plain = start if pair == real(start) else moved(pair, culprit.repo, split_reverts(pair[culprit.repo])[0])
        return plain if Probe(real(plain)) == probe else None

    translation = Translation(lambda probe: Probe(real(probe.pair)), searched)
    step = translation.search(_search_while_it_tells, graph.between(start, graph.end), runs, settings)
    return None if isinstance(step, Stuck) or (isinstance(step, Verdict) and not step.commits) else step


def _search_while_it_tells(graph: Graph, runs: Sequence[Run], settings: SearchSettings) -> Step:
    tested_pairs = Evidence(graph, runs, settings).tested_pairs.values()
    blocked = sum(tested.blocked for tested in tested_pairs)
    if blocked >= MOST_BLOCKED and 2 * blocked > len(tested_pairs):
        return Verdict(kind=Kind.INCONCLUSIVE, confidence=0.0)
    return search(graph, runs, settings)


def _add_partners(
    graph: Graph, runs: Sequence[Run], settings: SearchSettings, verdict: Verdict, bad: Pair | None
) -> Step:
    """The same search over the other repositories' commits, with those of the commits found so far held at `bad`."""
    if bad is None:
        return verdict
    held = {commit.repo for commit in verdict.commits}
    oldest = tuple(revision if repo in held else graph.start[repo] for repo, revision in enumerate(bad))
    if graph.holds(oldest) == graph.holds(bad):
        return verdict
    # Most culprits need no partner, and the oldest partners show that in one build.
    side = side_of(BuildCache(graph, settings).supplied(Probe(oldest)), runs, settings, verdict)
    if side is Side.UNKNOWN and (pinned := _at_pins(graph, oldest, verdict.commits[0], held)) != oldest:
        oldest, side = pinned, side_of(BuildCache(graph, settings).supplied(Probe(pinned)), runs, settings, verdict)
    if isinstance(side, Probes):
        return side
    partner = None if side is Side.AFTER else _search_while_it_tells(graph.between(oldest, bad), runs, settings)
    if isinstance(partner, Probes | Mishap):
        return partner
    if not isinstance(partner, Verdict) or partner.kind is not Kind.CULPRIT:
        return verdict
    together = replace(
        verdict,
        kind=Kind.INTERACTION,
        commits=verdict.commits + partner.commits,
        confidence=min(verdict.confidence, partner.confidence),
        proof=tuple(sorted({*verdict.proof, *partner.proof})),
    )
    return _add_partners(graph, runs, settings, together, partner.after)


def _at_pins(graph: Graph, pair: Pair, culprit: Commit, held: set[int]) -> Pair:
    """The pair with the partners that were pinned when the culprit arrived: the oldest that are meant to build."""
    for commit in graph.timeline[: graph.arrival[graph.index[culprit.repo, culprit.sha]]]:
        for repo, sha in commit.pins:
            if commit.repo in held and repo not in held and (repo, sha) in graph.index:
                pair = moved(pair, repo, sha)
    return pair
