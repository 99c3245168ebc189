"""The verdicts without a culprit. Each is proven by clean runs at the ends, and must hold when a factor is flipped."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from statistics import median

from lastgood.search.compare import MEASUREMENTS, Comparison, compare, failure_rate, one_at_a_time
from lastgood.search.control import TURNS, Control
from lastgood.search.evidence import Evidence
from lastgood.search.records import Goal, Kind, Pair, Probe, Probes, Purpose, Source, Verdict, Widen

# A failure rate too low for a search to look for unless it is reported.
RARE = 0.1


def no_culprit(evidence: Evidence, kind: Kind, confidence: float) -> Probes | Verdict | Widen | None:
    """None if an end that it takes cannot be run, or a metric's ends differ."""
    graph, settings = evidence.graph, evidence.settings
    verdict = Verdict(kind=kind, confidence=confidence)
    if settings.culprit_only:
        return verdict
    if settings.metric:
        return _by_levels(evidence, verdict)
    good, bad = settings.goal.good_first(graph.start, graph.end)
    controls = []
    for end in {Kind.FLAKY: [good, bad], Kind.ENVIRONMENT: [good], Kind.NOT_REPRODUCED: [bad]}[kind]:
        if not (side := _runnable(evidence, end)):
            return None
        controls.append(control := Control(evidence, [side]))
        if not (control.has_taken_turns and _shows(evidence, kind, control)):
            return one_at_a_time(control.probe(side), settings)
    start, end_held = graph.ends
    verdict = replace(
        verdict,
        rate_before=failure_rate(evidence.runs_at(start)),
        rate_after=failure_rate(evidence.runs_at(end_held)),
        rate_ruled_out=_rate_ruled_out(evidence) if kind is Kind.NOT_REPRODUCED else None,
    )
    return _with_factors_flipped(evidence, verdict, controls)


def rare_flake_ruled_out(evidence: Evidence) -> bool:
    """Whether the bad pair passed too often for a reported rare flake. There is always a rarer one, so that will do."""
    rate = evidence.settings.rate
    if rate is None or rate > RARE or evidence.settings.metric or any(it.fails for it in evidence.conclusive):
        return False
    return _rate_ruled_out(evidence) < rate


def is_comparing_the_ends(evidence: Evidence) -> bool:
    """Once no single step has been found in a metric, it is its ends that say whether there is anything to find."""
    graph, settings = evidence.graph, evidence.settings
    if not settings.metric or settings.culprit_only or graph.candidates.bit_count() < 2:
        return False
    controlled = {run.pair for run in evidence.runs if run.request.purpose is Purpose.CONTROL}
    return controlled >= {graph.start, graph.end}


def _by_levels(evidence: Evidence, verdict: Verdict) -> Probes | Verdict | Widen | None:
    graph, settings, scale = evidence.graph, evidence.settings, evidence.scale
    start, end = _runnable(evidence, graph.start), _runnable(evidence, graph.end)
    if not (start and end) or start == end:
        return None
    control = Control(evidence, [start, end], back_to_back=False)
    good, bad = settings.goal.good_first(start, end)
    result = compare(scale, control.side(good), control.side(bad), prior=0.5, doubt=(1 - settings.confidence) / 10)
    if isinstance(result, Probe):
        return one_at_a_time(control.probe(result), settings)
    if result is not Comparison.SAME:
        return None
    before, after = (median(control.scores_on(side)) for side in (start, end))
    better_by = None
    if scale.reported is not None:
        better_by = scale.reported - before if settings.goal is Goal.BREAK else after - scale.reported
    is_as_reported = better_by is not None and better_by < scale.least_step
    verdict = replace(
        verdict,
        kind=Kind.ENVIRONMENT if is_as_reported else Kind.NOT_REPRODUCED,
        level_before=scale.value_of(before),
        level_after=scale.value_of(after),
    )
    ends = (good, bad) if is_as_reported else (bad, good)
    return _with_factors_flipped(evidence, verdict, [Control(evidence, [side]) for side in ends])


def _with_factors_flipped(evidence: Evidence, verdict: Verdict, controls: list[Control]) -> Probes | Verdict | Widen:
    """The first control's pair gets other workers too. If one of them disagrees, `isolate` takes over."""
    graph, settings, scale = evidence.graph, evidence.settings, evidence.scale
    first, least = controls[0], MEASUREMENTS if settings.metric else TURNS
    if verdict.kind is Kind.ENVIRONMENT and graph.open_ended:
        return verdict
    if verdict.kind is Kind.ENVIRONMENT and settings.given_start and settings.goal is Goal.BREAK:
        # The very pair that was given as good must fail, and not only its merge base.
        given = Control(evidence, [Probe(settings.given_start)])
        passes = len(given.runs) >= least and scale.looks_worse(given.runs, first.runs)
        if evidence.is_blocked(given.sides[0]) or (passes and not any(run.fails for run in given.runs)):
            return Widen()
        controls, first = [*controls, given], given
    for control in (first, *_flips(evidence, first)):
        is_shown = verdict.kind is not Kind.FLAKY or _shows(evidence, Kind.FLAKY, control)
        if len(control.runs) < least or not is_shown:
            return one_at_a_time(control.probe(control.sides[0]), settings)
        controls.append(control)
    return replace(verdict, proof=tuple(sorted({run.id for control in controls for run in control.runs})))


def _flips(evidence: Evidence, control: Control) -> Iterator[Control]:
    """The same pair by another worker's builder, and on another tester: another worker's, if there is one.

    Each build goes to each tester, since one worker may spoil both its builds and its tests.
    """
    settings, [side] = evidence.settings, control.sides
    if not control.runs or evidence.is_blocked(side):
        return
    tried = [run for run in evidence.all_runs if run.probe == side and run.request.clean_test]
    build, tester = control.runs[0].build, control.runs[0].tester
    builders, testers = [""], [tester]
    if build and build.source is Source.BUILT and not settings.hermetic:
        own, asked = settings.builders.get(build.builder), {run.build.builder for run in tried if run.build}
        if others := [slot for slot, worker in settings.builders.items() if worker not in ("", own)]:
            builders = [build.builder, min(others, key=lambda slot: (slot not in asked, slot))]
    if others := [slot for slot, worker in settings.testers.items() if worker and slot != tester]:
        own, asked = settings.testers.get(tester), {run.tester for run in tried}
        testers.append(min(others, key=lambda slot: (settings.testers[slot] == own, slot not in asked, slot)))
    yield from (Control(evidence, [side], *slots) for slots in islice(product(builders, testers), 1, None))


def _runnable(evidence: Evidence, pair: Pair) -> Probe | None:
    """Our own build of an end. A ready one may be stale, so it will do only if ours cannot be had."""
    ways = [Probe(pair), Probe(pair, Source.FETCHED)] if pair in evidence.settings.ready else [Probe(pair)]
    return next((way for way in ways if not evidence.is_blocked(way)), None)


def _shows(evidence: Evidence, kind: Kind, control: Control) -> bool:
    if kind is Kind.NOT_REPRODUCED:
        return _rate_ruled_out(evidence) < (evidence.settings.rate or 1)
    failures = [run.fails for run in control.runs]
    if kind is Kind.FLAKY and any(failures):
        # Passes and then failures may be a machine that has changed.
        return not all(failures[failures.index(True) :])
    return any(failures)


def _rate_ruled_out(evidence: Evidence) -> float:
    """The lowest failure rate that would hardly have let the bad pair pass so often since its last stray failure."""
    settings = evidence.settings
    runs = evidence.runs_at(settings.goal.good_first(*evidence.graph.ends)[1])
    last_failure = max((run.id for run in runs if run.fails), default=-1)
    passes = sum(run.id > last_failure for run in runs)
    return float(1 - (1 - settings.confidence) ** (1 / passes)) if passes else 1
