"""What is asked once a culprit is known: does its revert fix the end, and does it need a partner?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lastgood.search.graph import Graph, graph_of, moved, within
from lastgood.search.records import (
    Check,
    Commit,
    Goal,
    Kind,
    Pair,
    Probe,
    Probes,
    Run,
    Source,
    Space,
    Terms,
    Verdict,
    split_reverts,
    without,
)
from lastgood.search.sides import Side, side_of
from lastgood.search.step import search

_CHECKS = {Side.BEFORE: Check.FIXES, Side.AFTER: Check.STILL_FAILS, Side.UNKNOWN: Check.NOT_CHECKED}


def follow_up(space: Space, runs: Sequence[Run], terms: Terms, verdict: Verdict) -> Probes | Verdict:
    """The next follow-up runs, or the final verdict. A fix gets no revert check."""
    if verdict.kind is not Kind.CULPRIT:
        return verdict
    graph = graph_of(space)
    terms = replace(terms, older=frozenset(), start_first=False)
    checked = _check_revert(graph, runs, terms, verdict) if terms.goal is Goal.BREAK else verdict
    return checked if isinstance(checked, Probes) else _add_partners(graph, runs, terms, checked, verdict.after)


def _check_revert(graph: Graph, runs: Sequence[Run], terms: Terms, verdict: Verdict) -> Probes | Verdict:
    side = side_of(Probe(_reverted(graph, graph.end, verdict.commits[0])), runs, terms, verdict)
    if isinstance(side, Probes):
        return side
    second = _second_cause(graph, runs, terms, verdict) if side is Side.AFTER else None
    if isinstance(second, Probes):
        return second
    return replace(verdict, revert=_CHECKS[side], second_causes=(second,) if second else ())


def _reverted(graph: Graph, pair: Pair, culprit: Commit) -> Pair:
    if not within(1 << graph.index[culprit.repo, culprit.sha], graph.holds(pair) or 0):
        return pair
    return moved(pair, culprit.repo, without(pair[culprit.repo], culprit.sha))


def _second_cause(graph: Graph, runs: Sequence[Run], terms: Terms, verdict: Verdict) -> Probes | Verdict | None:
    """The same search over the commits after the culprit, with the culprit reverted in every pair."""
    culprit = verdict.commits[0]
    start = graph.pairs[graph.arrival[graph.index[culprit.repo, culprit.sha]]]
    # Reverted on top of itself, a culprit on the timeline gives the pair before it, which has been run already.
    on_timeline = graph.holds(verdict.after or start) == graph.holds(start) and len(culprit.parents) < 2

    def real(pair: Pair) -> Pair:
        return verdict.before if pair == start and on_timeline and verdict.before else _reverted(graph, pair, culprit)

    def searched(pair: Pair) -> Pair | None:
        plain = start if pair == real(start) else moved(pair, culprit.repo, split_reverts(pair[culprit.repo])[0])
        return plain if real(plain) == pair else None

    def searched_probes(probes: Iterable[Probe]) -> list[Probe]:
        return [Probe(pair) for probe in probes if probe.source is Source.BUILT and (pair := searched(probe.pair))]

    running = searched_probes(terms.running)
    step = search(
        graph.between(start, graph.end),
        [replace(run, pair=pair) for run in runs if (pair := searched(run.pair))],
        replace(
            terms,
            cached=frozenset(searched_probes(terms.cached)),
            unbuildable=frozenset(searched_probes(terms.unbuildable)),
            running=tuple(running),
            ready=frozenset(),
        ),
    )
    if isinstance(step, Probes):
        probes, cancel = (tuple(Probe(real(probe.pair)) for probe in part) for part in (step.probes, step.cancel))
        return Probes(probes=probes[: max(terms.parallel - len(terms.running), 0)], cancel=cancel)
    if isinstance(step, Verdict) and step.before and step.after:
        return replace(step, before=real(step.before), after=real(step.after))
    return None


def _add_partners(
    graph: Graph, runs: Sequence[Run], terms: Terms, verdict: Verdict, bad: Pair | None
) -> Probes | Verdict:
    """The same search over the other repositories' commits, with those of the commits found so far held at `bad`."""
    if bad is None:
        return verdict
    held = {commit.repo for commit in verdict.commits}
    oldest = tuple(revision if repo in held else graph.start[repo] for repo, revision in enumerate(bad))
    if graph.holds(oldest) == graph.holds(bad):
        return verdict
    # Most culprits need no partner, and the oldest partners show that in one build.
    side = side_of(Probe(oldest), runs, terms, verdict)
    if side is Side.UNKNOWN and (pinned := _at_pins(graph, oldest, verdict.commits[0], held)) != oldest:
        oldest, side = pinned, side_of(Probe(pinned), runs, terms, verdict)
    if isinstance(side, Probes):
        return side
    partner = None if side is Side.AFTER else search(graph.between(oldest, bad), runs, terms)
    if isinstance(partner, Probes):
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
    return _add_partners(graph, runs, terms, together, partner.after)


def _at_pins(graph: Graph, pair: Pair, culprit: Commit, held: set[int]) -> Pair:
    """The pair with the partners that were pinned when the culprit arrived: the oldest that are meant to build."""
    for commit in graph.timeline[: graph.arrival[graph.index[culprit.repo, culprit.sha]]]:
        for repo, sha in commit.pins:
            if commit.repo in held and repo not in held and (repo, sha) in graph.index:
                pair = moved(pair, repo, sha)
    return pair
