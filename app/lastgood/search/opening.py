"""The first runs of a search, where they are set by rule and not by the belief."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lastgood.search.evidence import Evidence
from lastgood.search.options import Option, priced
from lastgood.search.records import Outcome, Pair, Probe, Source, Stuck

# After this many runs that told nothing, and none that told anything, the command itself is in doubt.
BLANK_START = 2
# The first stride back from the end, in candidates. Shorter ones would take more builds than they save.
FIRST_STRIDE = 16


def opening(evidence: Evidence) -> list[Option] | Stuck:
    """The runs to make before the belief has its say, if any."""
    graph, settings = evidence.graph, evidence.settings
    if settings.start_first and not _runs_on(evidence, graph.start) and (start := _best_way(evidence, graph.start)):
        return [start]
    if (len(evidence.runs) >= BLANK_START or not graph.candidates) and (ends := ends_if_nothing_told(evidence)):
        return ends
    if _ends_allowed(evidence) and (pair := _towards_the_edge(evidence)) and (way := _best_way(evidence, pair)):
        return [way]
    if graph.open_ended and not _seen_both_sides(evidence) and (stride := _stride_back(evidence)):
        return [stride]
    return []


def ends_if_nothing_told(evidence: Evidence) -> list[Option] | Stuck:
    """The ends that have not been tried, or the run that shows people why the command does not work."""
    graph = evidence.graph
    if evidence.conclusive or not _ends_allowed(evidence):
        return []
    untried = [pair for pair in dict.fromkeys((graph.end, graph.start)) if not _runs_on(evidence, pair)]
    ways = [_best_way(evidence, pair) or _doomed_build(evidence, pair) for pair in untried]
    return ways or Stuck(run=_runs_on(evidence, graph.end)[-1])


def _ends_allowed(evidence: Evidence) -> bool:
    return evidence.settings.skipped.isdisjoint(evidence.graph.start + evidence.graph.end)


def is_at_a_dead_end(evidence: Evidence) -> bool:
    """The test shows one outcome up to some commit, and nothing from there to the end that would show the other."""
    frontier = _frontier(evidence)
    return frontier is not None and frontier.is_end_blank and abs(frontier.conclusive - frontier.blank) == 1


@dataclass(frozen=True)
class _Frontier:
    """Where only one outcome has been seen, and unrelated failures beyond it: the test may have been changed."""

    end: Pair
    is_end_blank: bool
    # The positions of the last pair that told something, and of the first beyond it.
    conclusive: int
    blank: int


def _frontier(evidence: Evidence) -> _Frontier | None:
    graph = evidence.graph
    if (
        evidence.settings.metric
        or len(scores := {score for tested in evidence.conclusive for score in tested.scores}) != 1
    ):
        return None
    end, way = (graph.start, -1) if 1 in scores else (graph.end, 1)
    placed = [
        (way * at, tested)
        for tested in evidence.tested_pairs.values()
        if (at := graph.position(tested.held)) is not None
    ]
    conclusive = max((at for at, tested in placed if tested.runs), default=math.inf)
    beyond = [(at, tested) for at, tested in placed if at > conclusive and tested.blocked]
    unrelated = [tested for _, tested in beyond if tested.inconclusive[0].outcome is Outcome.OTHER]
    if len(unrelated) < BLANK_START and all(tested.held != graph.holds(end) for tested in unrelated):
        return None
    is_end_blank = any(tested.held == graph.holds(end) for tested in unrelated)
    return _Frontier(end, is_end_blank, way * int(conclusive), way * min(at for at, _ in beyond))


def _towards_the_edge(evidence: Evidence) -> Pair | None:
    """First that end, and if it tells nothing either, the middle of what is left."""
    if not (frontier := _frontier(evidence)):
        return None
    if not frontier.is_end_blank:
        return None if _runs_on(evidence, frontier.end) else frontier.end
    graph = evidence.graph
    middle = graph.pairs[int(np.searchsorted(graph.positions, (frontier.conclusive + frontier.blank) // 2))]
    return None if _runs_on(evidence, middle) else middle


def _runs_on(evidence: Evidence, pair: Pair) -> list[int]:
    held = evidence.graph.holds(pair)
    return [
        run.id
        for tested in evidence.tested_pairs.values()
        if tested.held == held
        for run in tested.runs + tested.inconclusive
    ]


def _best_way(evidence: Evidence, pair: Pair) -> Option | None:
    return min(priced(evidence, [Probe(pair), Probe(pair, Source.FETCHED)]), key=lambda way: way.setup, default=None)


def _doomed_build(evidence: Evidence, pair: Pair) -> Option:
    """A build that failed for another bisection. Only a run of our own can show people why."""
    tested = evidence.tested(evidence.graph.holds(pair) or 0, Source.BUILT)
    return Option(Probe(pair), tested, evidence.settings.costs.build, works=0)


def _seen_both_sides(evidence: Evidence) -> bool:
    scores = [score for tested in evidence.conclusive for score in tested.scores]
    if evidence.settings.metric is None:
        return 0 in scores
    return bool(scores) and max(scores) - min(scores) >= evidence.least_step


def _stride_back(evidence: Evidence) -> Option | None:
    """A pair about twice as far from the end as any so far: a build that exists, if one is near enough."""
    graph, settings = evidence.graph, evidence.settings
    total = graph.candidates.bit_count()

    def distance(held: int) -> int:
        return total - (held & graph.candidates).bit_count()

    # A measurement means nothing without the end's to compare it with.
    if settings.metric and not evidence.tested_pairs:
        return _best_way(evidence, graph.end)
    reached = max((distance(tested.held) for tested in evidence.tested_pairs.values()), default=0)
    stride = min(max(2 * reached, FIRST_STRIDE), total)
    steps = np.searchsorted(graph.positions, total - np.minimum([stride, 2 * stride, total], total))
    probes = [*(Probe(graph.pairs[step]) for step in steps), *(Probe(pair, Source.FETCHED) for pair in settings.ready)]
    ways = [
        way
        for way in priced(evidence, [*probes, *(probe for probe in settings.cached if not probe.binary)])
        if distance(way.tested.held) > reached
    ]

    def minutes(way: Option) -> tuple[float, Pair, Source]:
        # A stride that is off by a factor of two costs about one more step.
        missed = abs(math.log2(distance(way.tested.held) / stride))
        return way.setup + missed * (settings.costs.test + settings.costs.build / 4), way.probe.pair, way.probe.source

    return min(ways, key=minutes, default=None)
