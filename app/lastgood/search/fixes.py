"""Does a pair fix the culprit's failure? It is compared with one that has the failure."""

from __future__ import annotations

from dataclasses import replace
from enum import StrEnum

from lastgood.search.compare import Comparison, one_at_a_time
from lastgood.search.detours import turns_back
from lastgood.search.evidence import Evidence
from lastgood.search.records import STEADY_RATE, Pair, Probe, Probes, RunRequest, SearchSettings, Source, Verdict


class Answer(StrEnum):
    FIXED = "fixed"
    STILL_FAILS = "still_fails"
    # It does not build, fails in another way, or skips the test.
    UNTESTABLE = "untestable"
    # The pair beside it no longer shows the failure, so a pass would prove nothing.
    NOT_REPRODUCED = "not_reproduced"
    BUDGET = "budget"


def try_fix(evidence: Evidence, verdict: Verdict, fix: Probe, failing: Probe) -> Probes | Answer:
    settings, scale = evidence.settings, evidence.scale
    own, beside = ([run for run in evidence.all_runs if run.pair == side.pair] for side in (fix, failing))
    if any(scale.score(run) is None for run in own):
        return Answer.UNTESTABLE
    if beside and evidence.is_blocked(failing):
        return Answer.NOT_REPRODUCED
    # If the test never failed before the culprit, one failure is enough.
    if any(run.fails for run in own) and not verdict.rate_before:
        return Answer.STILL_FAILS
    if settings.metric and own and settings.can_test(own[-1].tester):
        fix, failing = (replace(it, request=replace(it.request, tester=own[-1].tester)) for it in (fix, failing))
    match turns_back(evidence, verdict, fix, doubt_about_a_fix(evidence), failing):
        case Comparison.DIFFERENT:
            return Answer.FIXED
        case Comparison.SAME:
            return Answer.STILL_FAILS if settings.metric or any(run.fails for run in own) else Answer.NOT_REPRODUCED
        case Probes() as probes:
            return probes
    return Answer.UNTESTABLE if evidence.is_blocked(fix) else Answer.BUDGET


def flaky_rate(verdict: Verdict, settings: SearchSettings) -> float | None:
    """For an axis that does not see the runs which showed the failure to be flaky."""
    rate = settings.goal.good_first(verdict.rate_before, verdict.rate_after)[1]
    return rate if rate and rate < 1 - STEADY_RATE else settings.rate


def doubt_about_a_fix(evidence: Evidence) -> float:
    """A flaky failure gives a lucky streak many chances to end the comparison."""
    return (1 - evidence.settings.confidence) / (5 if evidence.settings.rate else 1)


def cheapest(evidence: Evidence, pair: Pair, rebuilds: bool) -> Probe | Probes:
    """Unless the pair `rebuilds` the bad one, it is laid over that one's build. A ready build is first fetched."""
    graph, settings, prices, probe = evidence.graph, evidence.settings, evidence.prices, Probe(pair)
    if rebuilds or probe in settings.cached or not settings.overlay:
        return probe
    ready = Probe(graph.end, Source.FETCHED)
    may_fetch = settings.mix and graph.end in settings.ready and not evidence.is_blocked(ready)
    built = prices.base_for(graph.end) or prices.binaries.get(Probe(graph.end))
    if base := built or (prices.binaries.get(ready) if may_fetch else None):
        return replace(probe, request=RunRequest(base=base.key))
    return one_at_a_time(ready, settings) if may_fetch and all(run.probe != ready for run in evidence.runs) else probe
