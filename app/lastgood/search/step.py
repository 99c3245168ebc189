"""One step of a search: the next runs, or the verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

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
from lastgood.search.no_culprit import is_measuring_the_ends, no_culprit, rare_flake_ruled_out
from lastgood.search.opening import ends_if_nothing_told, is_at_a_dead_end, opening
from lastgood.search.options import Option, mix_options, options_for
from lastgood.search.packages import search_inside
from lastgood.search.precautions import Precautions
from lastgood.search.progress import still_suspect
from lastgood.search.records import (
    CommitRange,
    Kind,
    Probe,
    Probes,
    Role,
    Run,
    SearchSettings,
    Source,
    Step,
    Stuck,
    Verdict,
)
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


def next_step(commit_range: CommitRange, runs: Sequence[Run], settings: SearchSettings) -> Step:
    """The runs to add, a mishap to take into the terms, or the end. It depends on nothing but its arguments."""
    return with_precautions(search, commit_range, runs, settings)


def with_precautions(work: Search, commit_range: CommitRange, runs: Sequence[Run], settings: SearchSettings) -> Step:
    """Do a step's work on only those runs and builds that no mishap has put in doubt."""
    orphans = (
        it
        for it in settings.running
        if not (settings.can_build(it.request.builder) and settings.can_test(it.request.tester))
    )
    if cancel := tuple(orphans):
        return Probes(probes=(), cancel=cancel)
    precautions = Precautions(settings.mishaps)
    trusted = precautions.settings(settings)
    graph = graph_of(commit_range, precautions.unignored)
    step = environment_change(runs, trusted) or work(graph, precautions.runs(runs, settings), trusted)
    return precautions.probes(step, runs, trusted) if isinstance(step, Probes) else step


def search(graph: Graph, runs: Sequence[Run], settings: SearchSettings) -> Step:
    evidence = Evidence(graph, runs, settings)
    step = change_with_time(evidence) or diagnose(evidence) or _since_the_fix(evidence, runs)
    belief = Belief.of(evidence)
    match step or _decide(evidence, belief, runs):
        case Probes() as wanted if len(runs) < MOST_RUNS:
            prepared = [_prepared(evidence, belief, probe) for probe in wanted.probes]
            probes = _within_budget(evidence, prepared)
            if probes or settings.running:
                return replace(wanted, probes=probes)
        case Verdict(kind=Kind.ENVIRONMENT) if graph.open_ended:
            pass  # Nobody saw `start` pass, so the culprit may just be older.
        case None if settings.running:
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
    settings = replace(evidence.settings, older=frozenset(), start_first=True, given_start=None)
    rest = evidence.graph.between(good, evidence.graph.end)
    if settings.metric and not rest.candidates:
        return no_culprit(evidence, Kind.NOT_REPRODUCED, settings.confidence)
    since = search(rest, runs, settings)
    return None if isinstance(since, Stuck) or (isinstance(since, Verdict) and never_fixed(evidence, since)) else since


def _decide(evidence: Evidence, belief: Belief, runs: Sequence[Run]) -> Step | None:
    """None when no run would bring an answer nearer."""
    settings = evidence.settings
    if first := _by_rule(opening(evidence), settings):
        return first
    if is_at_a_dead_end(evidence):
        return None
    if is_measuring_the_ends(evidence) or shows_small_steps(evidence):
        return no_culprit(evidence, Kind.NOT_REPRODUCED, settings.confidence) or add_up_steps(search, evidence, runs)
    options = options_for(evidence, belief)
    leader, chance = belief.leader()
    view = _hopeful if evidence.suspects and not (settings.metric or settings.rate) else None
    if isinstance(leader, Kind):
        if chance >= settings.confidence or (leader is Kind.NOT_REPRODUCED and rare_flake_ruled_out(evidence)):
            return no_culprit(evidence, leader, max(chance, settings.confidence))
    elif chance >= LIKELY and evidence.conclusive:
        splitting = [option for option in options if option.tested.held & leader not in (0, leader)]
        if not splitting:
            answer = search_inside(search, evidence, leader, runs) or blame(evidence, leader, options)
            return no_culprit(evidence, Kind.NOT_REPRODUCED, chance) if isinstance(answer, TooSmall) else answer
        if chance >= settings.confidence:
            return most_telling(evidence, [*splitting, *mix_options(evidence, belief)], doubt=0, view=view)
    best = most_telling(evidence, [*options, *mix_options(evidence, belief)], doubt=1 - chance, view=view)
    return best or _by_rule(ends_if_nothing_told(evidence), settings)


def _by_rule(runs: list[Option] | Stuck, settings: SearchSettings) -> Step | None:
    if isinstance(runs, Stuck):
        return runs
    return these(runs, settings) if runs else None


def _hopeful(belief: Belief) -> Belief:
    """Only for choosing runs. A verdict that leaned on it would follow lucky streaks twice as often."""
    return belief.expecting_steady(STEADY_BESIDE_SUSPECTS)


def _prepared(evidence: Evidence, belief: Belief, probe: Probe) -> Probe:
    """With its build named. One that a verdict may well rest on is made as a control would make it."""
    graph, settings, request = evidence.graph, evidence.settings, probe.request
    held = graph.holds(probe.pair)
    if request.role is not Role.SEARCH or request.build or request.makes or (held is None and not probe.binary):
        return probe
    probe = evidence.cache.supplied(probe)
    if probe.binary or probe.source is Source.FETCHED or held is None:
        return probe
    is_last = held in graph.ends or _chance_of_being_last(graph, belief, held) >= LIKELY_LAST
    needs_no_clean_build = settings.hermetic or settings.costs.build == 0
    builds_clean = is_last and not (needs_no_clean_build or probe.request.build or probe.request.base)
    is_clean = builds_clean or bool((build := evidence.cache.build_of(probe)) and build.clean)
    tests_clean = is_clean or (is_last and needs_no_clean_build)
    builder = other_builder(evidence, held) if builds_clean else ""
    return replace(
        probe, request=replace(probe.request, clean_build=builds_clean, builder=builder, clean_test=tests_clean)
    )


def _chance_of_being_last(graph: Graph, belief: Belief, held: Bits) -> float:
    """That the culprit lies on a side of this pair where one commit stands out."""
    chances = belief.chances()
    sides = (chances[graph.members(side)] for side in (held, graph.candidates & ~held))
    return float(sum(side.sum() for side in sides if side.max(initial=0) >= STANDS_OUT * side.sum()))


def _within_budget(evidence: Evidence, probes: Sequence[Probe]) -> tuple[Probe, ...]:
    settings = evidence.settings

    def minutes(probe: Probe) -> float:
        # A search within this one has priced its own probes.
        return (evidence.cache.minutes(probe) if evidence.place(probe) else 0) + settings.costs.test

    totals = accumulate(map(minutes, probes))
    return tuple(probe for probe, total in zip(probes, totals, strict=True) if total <= settings.minutes_left)
