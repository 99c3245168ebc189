"""The runs that are set by rule, because the belief has nothing to go by yet."""

from __future__ import annotations

import math

import numpy as np

from lastgood.search import axes
from lastgood.search.evidence import Evidence
from lastgood.search.options import Option, priced
from lastgood.search.records import Outcome, Pair, Probe, Probes, Source, Stuck

# After this many runs that lead nowhere, the ends are tried.
MOST_INCONCLUSIVE = 2
# The first stride back from the end, in candidates. Shorter ones would take more builds than they save.
FIRST_STRIDE = 16


class DeadEnd:
    """The test shows one outcome up to some commit, and another failure from there to the end."""


def opening(evidence: Evidence) -> Probes | Stuck | DeadEnd | None:
    graph, settings = evidence.graph, evidence.settings
    if settings.start_first and not _runs_on(evidence, graph.start) and (start := _cheapest(evidence, graph.start)):
        return _ask(evidence, start)
    has_tried = len(evidence.runs) >= MOST_INCONCLUSIVE or not graph.candidates
    if has_tried and (ends := ends_if_all_inconclusive(evidence)):
        return ends
    if step := _other_failure(evidence):
        return step
    if graph.open_ended and not _has_seen_both_sides(evidence) and (stride := _stride_back(evidence)):
        return _ask(evidence, stride)
    return None


def ends_if_all_inconclusive(evidence: Evidence) -> Probes | Stuck | None:
    """The ends that have not been tried, or the run that shows people why the command does not work."""
    graph = evidence.graph
    if evidence.conclusive or evidence.settings.skips(graph.start + graph.end):
        return None
    untried = [pair for pair in dict.fromkeys((graph.end, graph.start)) if not _runs_on(evidence, pair)]
    # Even a build that failed for another bisection is run, since only a run of our own can show people why.
    probes = [_cheapest(evidence, pair) or Probe(pair) for pair in untried]
    return _ask(evidence, *probes) if probes else Stuck(run=_runs_on(evidence, graph.end)[-1])


def _other_failure(evidence: Evidence) -> Probes | DeadEnd | None:
    """Only one outcome has been seen, and another failure beyond it. Try that end, then find where the other begins."""
    graph, settings = evidence.graph, evidence.settings
    scores = {score for tested in evidence.conclusive for score in tested.scores}
    if settings.metric or len(scores) != 1 or settings.skips(graph.start + graph.end):
        return None
    end, way = (graph.start, -1) if 1 in scores else (graph.end, 1)
    placed = [(way * at, tested) for tested in evidence.pairs if (at := graph.position(tested.held)) is not None]
    furthest = max((at for at, tested in placed if tested.runs), default=math.inf)
    beyond = [tested for at, tested in placed if at > furthest and tested.blocked]
    unrelated = [tested for tested in beyond if tested.inconclusive[0].outcome is not Outcome.UNBUILDABLE]
    at_end = next((tested for tested in unrelated if tested.held == graph.holds(end)), None)
    if at_end is None:
        first = min((tested.inconclusive[0].id for tested in unrelated), default=math.inf)
        in_vain = sum(run.id >= first for run in evidence.runs)
        probe = in_vain >= MOST_INCONCLUSIVE and not _runs_on(evidence, end) and _cheapest(evidence, end)
        return _ask(evidence, probe) if probe else None
    unseen = Outcome.PASS if evidence.conclusive[0].fails else Outcome.FAIL
    beyond_ids = {run.id for tested in unrelated for run in tested.inconclusive}
    axis = axes.other_failure(graph, unseen, beyond_ids)
    if isinstance(step := axis.turning_commit(evidence), Probes):
        return step
    # One run alone may have been a fluke.
    return _ask(evidence, at_end.inconclusive[0].probe) if len(beyond_ids) == 1 else DeadEnd()


def _ask(evidence: Evidence, *probes: Probe) -> Probes:
    settings = evidence.settings
    return Probes(probes=tuple(probe for probe in probes if probe not in settings.running)[: settings.free_slots])


def _runs_on(evidence: Evidence, pair: Pair) -> list[int]:
    held = evidence.graph.holds(pair)
    return [run.id for tested in evidence.pairs if tested.held == held for run in tested.runs + tested.inconclusive]


def _cheapest(evidence: Evidence, pair: Pair) -> Probe | None:
    ways = priced(evidence, [Probe(pair), Probe(pair, Source.FETCHED)])
    return min(ways, key=lambda way: way.setup).probe if ways else None


def _has_seen_both_sides(evidence: Evidence) -> bool:
    scores = [score for tested in evidence.conclusive for score in tested.scores]
    if evidence.settings.metric is None:
        return 0 in scores
    return bool(scores) and max(scores) - min(scores) >= evidence.scale.least_step


def _stride_back(evidence: Evidence) -> Probe | None:
    """A pair about twice as far from the end as any so far: a build that exists, if one is near enough."""
    graph, settings, prices = evidence.graph, evidence.settings, evidence.prices
    total = graph.candidates.bit_count()

    def distance(held: int) -> int:
        return total - (held & graph.candidates).bit_count()

    # A measurement means nothing without the end's to compare it with.
    if settings.metric and not evidence.pairs:
        return _cheapest(evidence, graph.end)
    reached = max((distance(tested.held) for tested in evidence.pairs), default=0)
    stride = min(max(2 * reached, FIRST_STRIDE), total)
    steps = np.searchsorted(graph.positions, total - np.minimum([stride, 2 * stride, total], total))
    probes = [*(Probe(graph.pairs[step]) for step in steps), *(Probe(pair, Source.FETCHED) for pair in settings.ready)]
    probes += (probe for probe in settings.cached if not probe.binary)
    ways = [way for way in priced(evidence, probes) if distance(way.tested.held) > reached]

    def minutes(way: Option) -> tuple[float, Pair, Source]:
        # A stride that is off by a factor of two costs about one more step.
        missed = abs(math.log2(distance(way.tested.held) / stride))
        return way.setup + missed * (prices.test + prices.build / 4), way.probe.pair, way.probe.source

    return min(ways, key=minutes).probe if ways else None
