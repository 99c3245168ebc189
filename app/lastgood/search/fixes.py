"""Does a pair fix the culprit's failure? It is compared with one that has the failure."""

from __future__ import annotations

from dataclasses import replace

from lastgood.search.compare import Comparison, one_at_a_time
from lastgood.search.detours import turns_back
from lastgood.search.evidence import Evidence
from lastgood.search.records import (
    STEADY_RATE,
    Answer,
    Goal,
    Pair,
    Probe,
    Probes,
    RunRequest,
    Source,
    Verdict,
)


def verify(evidence: Evidence, verdict: Verdict, pair: Pair, rebuilds: bool) -> Probes | Answer:
    """A fix that somebody has sent. The bad pair is run first, since the fix may be laid over its build."""
    fix, bad = cheapest(evidence, pair, rebuilds), Probe(evidence.graph.end)
    if isinstance(fix, Probes):
        return fix
    # A ready build is never set against one of ours.
    build = next((it for it in evidence.settings.builds if it.key == fix.request.base), evidence.prices.build_of(fix))
    bad = replace(bad, source=build.binary.source) if build else bad
    if not evidence.all_runs and not evidence.is_blocked(bad) and evidence.prices.within_budget([bad]):
        return one_at_a_time(evidence.prices.supplied(bad), evidence.settings)
    return try_fix(evidence, verdict, fix, bad)


def try_fix(evidence: Evidence, verdict: Verdict, fix: Probe, failing: Probe) -> Probes | Answer:
    settings, scale = evidence.settings, evidence.scale
    own = evidence.runs_of(fix.pair)
    if any(scale.score(run) is None for run in own):
        return Answer.UNTESTABLE
    if evidence.is_blocked(failing):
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


def flaky_rate(verdict: Verdict, goal: Goal) -> float | None:
    """For whatever does not see the runs that showed the failure to be flaky."""
    rate = goal.good_first(verdict.rate_before, verdict.rate_after)[1]
    return rate if rate and rate < 1 - STEADY_RATE else None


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
