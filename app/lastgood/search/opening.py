"""The first runs of a search, where they are set by rule and not by the belief."""

from __future__ import annotations

import math

import numpy as np

from lastgood.search.evidence import Evidence
from lastgood.search.options import Option, priced
from lastgood.search.records import Pair, Probe, Source, Stuck

# After this many runs that told nothing, and none that told anything, the command itself is in doubt.
BLANK_START = 2
# The first stride back from the end, in candidates. Shorter ones would take more builds than they save.
FIRST_STRIDE = 16


def opening(evidence: Evidence) -> list[Option] | Stuck:
    """The runs to make before the belief has its say, if any."""
    graph, terms = evidence.graph, evidence.terms
    if terms.start_first and not _runs_on(evidence, graph.start) and (start := _best_way(evidence, graph.start)):
        return [start]
    ends_allowed = terms.skipped.isdisjoint(graph.start + graph.end)
    if not evidence.told and ends_allowed and (len(evidence.runs) >= BLANK_START or not graph.candidates):
        untried = [pair for pair in dict.fromkeys((graph.end, graph.start)) if not _runs_on(evidence, pair)]
        ways = [_best_way(evidence, pair) or _doomed_build(evidence, pair) for pair in untried]
        return ways or Stuck(run=_runs_on(evidence, graph.end)[-1])
    if graph.open_ended and not _seen_both_sides(evidence) and (stride := _stride_back(evidence)):
        return [stride]
    return []


def _runs_on(evidence: Evidence, pair: Pair) -> list[int]:
    held = evidence.graph.holds(pair)
    return [run.id for site in evidence.sites.values() if site.held == held for run in site.runs + site.blanks]


def _best_way(evidence: Evidence, pair: Pair) -> Option | None:
    return min(priced(evidence, [Probe(pair), Probe(pair, Source.FETCHED)]), key=lambda way: way.setup, default=None)


def _doomed_build(evidence: Evidence, pair: Pair) -> Option:
    """A build that failed for another bisection. Only a run of our own can show people why."""
    site = evidence.site(evidence.graph.holds(pair) or 0, Source.BUILT)
    return Option(Probe(pair), site, evidence.terms.costs.build, works=0)


def _seen_both_sides(evidence: Evidence) -> bool:
    scores = [score for site in evidence.told for score in site.scores]
    if evidence.terms.metric is None:
        return 0 in scores
    return bool(scores) and max(scores) - min(scores) >= evidence.least_step


def _stride_back(evidence: Evidence) -> Option | None:
    """A pair about twice as far from the end as any so far: a build that exists, if one is near enough."""
    graph, terms = evidence.graph, evidence.terms
    total = graph.candidates.bit_count()

    def distance(held: int) -> int:
        return total - (held & graph.candidates).bit_count()

    # A measurement means nothing without the end's to compare it with.
    if terms.metric and not evidence.sites:
        return _best_way(evidence, graph.end)
    reached = max((distance(site.held) for site in evidence.sites.values()), default=0)
    stride = min(max(2 * reached, FIRST_STRIDE), total)
    steps = np.searchsorted(graph.positions, total - np.minimum([stride, 2 * stride, total], total))
    probes = [*(Probe(graph.pairs[step]) for step in steps), *(Probe(pair, Source.FETCHED) for pair in terms.ready)]
    ways = [way for way in priced(evidence, [*probes, *terms.cached]) if distance(way.site.held) > reached]

    def minutes(way: Option) -> tuple[float, Pair, Source]:
        # A stride that is off by a factor of two costs about one more step.
        missed = abs(math.log2(distance(way.site.held) / stride))
        return way.setup + missed * (terms.costs.test + terms.costs.build / 4), way.probe.pair, way.probe.source

    return min(ways, key=minutes, default=None)
