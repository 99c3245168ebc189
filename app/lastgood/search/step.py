"""One step of a search: the next runs, or the verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from lastgood.search.acquit import acquit, is_measuring_the_ends, rare_flake_ruled_out
from lastgood.search.belief import Belief
from lastgood.search.blame import TooSmall, blame
from lastgood.search.buildability import edges
from lastgood.search.choice import most_telling, these
from lastgood.search.control import other_builder
from lastgood.search.diagnosis import diagnose
from lastgood.search.drift import add_up_steps, shows_small_steps
from lastgood.search.environment import environment_change
from lastgood.search.evidence import Evidence
from lastgood.search.fixed import fixed_at, never_fixed
from lastgood.search.graph import Bits, Graph, graph_of
from lastgood.search.opening import ends_if_nothing_told, is_at_a_dead_end, opening
from lastgood.search.options import Option, mix_options, options_for
from lastgood.search.packages import search_inside
from lastgood.search.precautions import Precautions
from lastgood.search.progress import still_suspect
from lastgood.search.records import Kind, Probe, Probes, Role, Run, Source, Space, Step, Stuck, Terms, Verdict
from lastgood.search.timing import change_with_time
from lastgood.search.translation import Search

# From this chance on, the leader's control is worth its builds.
LIKELY = 0.9
# A pair with this chance of being the last, and so a side of that control, is built and tested clean at once.
LIKELY_LAST, STANDS_OUT = 0.1, 0.6
# Where a suspect is named, such as another failure's culprit, runs are chosen
# as if a steady break were this many times as likely.
STEADY_BESIDE_SUSPECTS = 6
# Ends a search that no number of runs would settle. A failure rate of 1 in 60 takes about half as many.
MOST_RUNS = 5000


def next_step(space: Space, runs: Sequence[Run], terms: Terms) -> Step:
    """The runs to add, a mishap to take into the terms, or the end. It depends on nothing but its arguments."""
    return with_precautions(search, space, runs, terms)


def with_precautions(work: Search, space: Space, runs: Sequence[Run], terms: Terms) -> Step:
    """Do a step's work on only those runs and builds that no mishap has put in doubt."""
    orphans = (
        it for it in terms.running if not (terms.can_build(it.order.builder) and terms.can_test(it.order.tester))
    )
    if cancel := tuple(orphans):
        return Probes(probes=(), cancel=cancel)
    precautions = Precautions(terms.mishaps)
    trusted = precautions.terms(terms)
    graph = graph_of(space, precautions.heeded)
    step = environment_change(runs, trusted) or work(graph, precautions.runs(runs, terms), trusted)
    return precautions.probes(step, runs, trusted) if isinstance(step, Probes) else step


def search(graph: Graph, runs: Sequence[Run], terms: Terms) -> Step:
    evidence = Evidence(graph, runs, terms)
    step = change_with_time(evidence) or diagnose(evidence) or _since_the_fix(evidence, runs)
    belief = Belief.of(evidence)
    match step or _decide(evidence, belief, runs):
        case Probes() as wanted if len(runs) < MOST_RUNS:
            prepared = [_prepared(evidence, belief, probe) for probe in wanted.probes]
            probes = _within_budget(evidence, prepared)
            if probes or terms.running:
                return replace(wanted, probes=probes)
        case Verdict(kind=Kind.ENVIRONMENT) if graph.open_ended:
            pass  # Nobody saw `start` pass, so the culprit may just be older.
        case None if terms.running:
            return Probes(probes=())
        case None | Probes():
            pass
        case end:
            return end
    left = still_suspect(graph, belief)
    return Verdict(kind=Kind.INCONCLUSIVE, confidence=0.0, left=left, edges=tuple(edges(evidence)))


def _since_the_fix(evidence: Evidence, runs: Sequence[Run]) -> Step | None:
    if (good := fixed_at(evidence)) is None:
        return None
    terms = replace(evidence.terms, older=frozenset(), start_first=True, given_start=None)
    rest = evidence.graph.between(good, evidence.graph.end)
    if terms.metric and not rest.candidates:
        return acquit(evidence, Kind.NOT_REPRODUCED, terms.confidence)
    since = search(rest, runs, terms)
    return None if isinstance(since, Stuck) or (isinstance(since, Verdict) and never_fixed(evidence, since)) else since


def _decide(evidence: Evidence, belief: Belief, runs: Sequence[Run]) -> Step | None:
    """None when no run would bring an answer nearer."""
    terms = evidence.terms
    if first := _by_rule(opening(evidence), terms):
        return first
    if is_at_a_dead_end(evidence):
        return None
    if is_measuring_the_ends(evidence) or shows_small_steps(evidence):
        return acquit(evidence, Kind.NOT_REPRODUCED, terms.confidence) or add_up_steps(search, evidence, runs)
    options = options_for(evidence, belief)
    leader, chance = belief.leader()
    view = _hopeful if evidence.suspects and not (terms.metric or terms.rate) else None
    if isinstance(leader, Kind):
        if chance >= terms.confidence or (leader is Kind.NOT_REPRODUCED and rare_flake_ruled_out(evidence)):
            return acquit(evidence, leader, max(chance, terms.confidence))
    elif chance >= LIKELY and evidence.told:
        splitting = [option for option in options if option.site.held & leader not in (0, leader)]
        if not splitting:
            answer = search_inside(search, evidence, leader, runs) or blame(evidence, leader, options)
            return acquit(evidence, Kind.NOT_REPRODUCED, chance) if isinstance(answer, TooSmall) else answer
        if chance >= terms.confidence:
            return most_telling(evidence, [*splitting, *mix_options(evidence, belief)], doubt=0, view=view)
    best = most_telling(evidence, [*options, *mix_options(evidence, belief)], doubt=1 - chance, view=view)
    return best or _by_rule(ends_if_nothing_told(evidence), terms)


def _by_rule(runs: list[Option] | Stuck, terms: Terms) -> Step | None:
    if isinstance(runs, Stuck):
        return runs
    return these(runs, terms) if runs else None


def _hopeful(belief: Belief) -> Belief:
    """Only for choosing runs. A verdict that leaned on it would follow lucky streaks twice as often."""
    return belief.expecting_steady(STEADY_BESIDE_SUSPECTS)


def _prepared(evidence: Evidence, belief: Belief, probe: Probe) -> Probe:
    """With its build named. One that a verdict may well rest on is made as a control would make it."""
    graph, terms, order = evidence.graph, evidence.terms, probe.order
    held = graph.holds(probe.pair)
    if order.role is not Role.SEARCH or order.build or order.makes or (held is None and not probe.binary):
        return probe
    probe = evidence.stock.supplied(probe)
    if probe.binary or probe.source is Source.FETCHED or held is None:
        return probe
    is_last = held in graph.ends or _chance_of_being_last(graph, belief, held) >= LIKELY_LAST
    needs_no_clean_build = terms.hermetic or terms.costs.build == 0
    builds_clean = is_last and not (needs_no_clean_build or probe.order.build or probe.order.base)
    is_clean = builds_clean or bool((build := evidence.stock.build_of(probe)) and build.clean)
    tests_clean = is_clean or (is_last and needs_no_clean_build)
    builder = other_builder(evidence, held) if builds_clean else ""
    return replace(probe, order=replace(probe.order, clean_build=builds_clean, builder=builder, clean_test=tests_clean))


def _chance_of_being_last(graph: Graph, belief: Belief, held: Bits) -> float:
    """That the culprit lies on a side of this pair where one commit stands out."""
    chances = belief.chances()
    sides = (chances[graph.members(side)] for side in (held, graph.candidates & ~held))
    return float(sum(side.sum() for side in sides if side.max(initial=0) >= STANDS_OUT * side.sum()))


def _within_budget(evidence: Evidence, probes: Sequence[Probe]) -> tuple[Probe, ...]:
    terms = evidence.terms

    def minutes(probe: Probe) -> float:
        # A search within this one has priced its own probes.
        return (evidence.stock.minutes(probe) if evidence.place(probe) else 0) + terms.costs.test

    totals = accumulate(map(minutes, probes))
    return tuple(probe for probe, total in zip(probes, totals, strict=True) if total <= terms.minutes_left)
