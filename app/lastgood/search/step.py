"""One step of a search: the next runs, or the verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from lastgood.search.acquit import acquit, rare_flake_ruled_out
from lastgood.search.belief import Belief
from lastgood.search.blame import blame
from lastgood.search.choice import most_telling, these
from lastgood.search.evidence import Evidence
from lastgood.search.fixed import fixed_at, never_fixed
from lastgood.search.graph import Graph, graph_of
from lastgood.search.opening import opening
from lastgood.search.options import options_for, setup_minutes
from lastgood.search.progress import still_suspect
from lastgood.search.records import Kind, Probe, Probes, Run, Space, Stuck, Terms, Verdict

# From this chance on, the leader's proof is worth its builds.
LIKELY = 0.9
# Ends a search that no number of runs would settle. A failure rate of 1 in 60 takes about half as many.
MOST_RUNS = 5000


def next_step(space: Space, runs: Sequence[Run], terms: Terms) -> Probes | Verdict | Stuck:
    """The runs to add, or the end of the search. It depends on nothing but its arguments."""
    return search(graph_of(space), runs, terms)


def search(graph: Graph, runs: Sequence[Run], terms: Terms) -> Probes | Verdict | Stuck:
    evidence = Evidence(graph, runs, terms)
    if (good := fixed_at(evidence)) is not None:
        since = search(graph.between(good, graph.end), runs, replace(terms, older=frozenset(), start_first=True))
        if isinstance(since, Probes) or (isinstance(since, Verdict) and not never_fixed(evidence, since)):
            return since

    belief = Belief.of(evidence)
    match _decide(evidence, belief):
        case Probes() as wanted if len(runs) < MOST_RUNS:
            step = replace(wanted, probes=_within_budget(evidence, wanted.probes))
            if step.probes or terms.running:
                return step
        case Verdict(kind=Kind.ENVIRONMENT) if graph.open_ended:
            pass  # Nobody saw `start` pass, so the culprit may just be older.
        case Verdict() | Stuck() as end:
            return end
        case None if terms.running:
            return Probes(probes=())
    return Verdict(kind=Kind.INCONCLUSIVE, confidence=0.0, left=still_suspect(graph, belief))


def _decide(evidence: Evidence, belief: Belief) -> Probes | Verdict | Stuck | None:
    """None when no run would bring an answer nearer."""
    terms = evidence.terms
    if first := opening(evidence):
        return first if isinstance(first, Stuck) else these(first, terms)
    options = options_for(evidence, belief)
    leader, chance = belief.leader()
    if isinstance(leader, Kind):
        if chance >= terms.confidence or (leader is Kind.NOT_REPRODUCED and rare_flake_ruled_out(evidence)):
            return acquit(evidence, leader, max(chance, terms.confidence), options)
    elif chance >= LIKELY and evidence.told:
        splitting = [option for option in options if option.site.held & leader not in (0, leader)]
        if not splitting:
            return blame(evidence, belief, leader, options)
        if chance >= terms.confidence:
            return most_telling(evidence, splitting, doubt=0)
    return most_telling(evidence, options, doubt=1 - chance)


def _within_budget(evidence: Evidence, probes: Sequence[Probe]) -> tuple[Probe, ...]:
    terms = evidence.terms
    setup = setup_minutes(evidence)
    totals = accumulate(setup(probe) + terms.costs.test for probe in probes)
    return tuple(probe for probe, total in zip(probes, totals, strict=True) if total <= terms.minutes_left)
