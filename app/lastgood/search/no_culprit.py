"""The verdicts without a culprit, each proven by clean runs at the ends."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import median

from lastgood.search.choice import next_in_turn
from lastgood.search.contrast import MEASUREMENTS, rise_between
from lastgood.search.control import TURNS, Control
from lastgood.search.evidence import Evidence, failure_rate
from lastgood.search.metrics import reported_score
from lastgood.search.rates import rate_ruled_out
from lastgood.search.records import Goal, Kind, Outcome, Pair, Probe, Probes, Role, Run, Source, Verdict, Widen

# A failure rate too low for a search to look for unless it is reported.
RARE = 0.1


def no_culprit(evidence: Evidence, kind: Kind, confidence: float) -> Probes | Verdict | Widen | None:
    """Prove that no commit is at fault. None if an end that it takes cannot be run, or a metric's ends differ."""
    graph, settings = evidence.graph, evidence.settings
    if not settings.proves_no_culprit:
        return Verdict(kind=kind, confidence=confidence)
    if settings.metric:
        return _by_levels(evidence, confidence)
    good, bad = (graph.start, graph.end)[:: 1 if settings.goal is Goal.BREAK else -1]
    ends = dict.fromkeys([good, bad] if kind is Kind.FLAKY else [good if kind is Kind.ENVIRONMENT else bad])
    controls = []
    for end in ends:
        if not (side := _runnable(evidence, end, ready=kind is Kind.NOT_REPRODUCED)):
            return None
        controls.append(control := Control(evidence, [side]))
        if not (control.has_taken_turns and _shows(evidence, kind, control)):
            return next_in_turn(control.probe(side), settings)
    if kind is Kind.ENVIRONMENT:
        opinions = _second_opinions(
            evidence, controls[0].sides[0], controls[0].runs, is_bad=lambda run: run.outcome is Outcome.FAIL
        )
        if not isinstance(opinions, list):
            return opinions
        controls += opinions
    runs = [run for control in controls for run in control.runs]
    start, end_held = graph.ends
    return Verdict(
        kind=kind,
        confidence=confidence,
        proof=tuple(sorted({run.id for run in runs})),
        rate_before=failure_rate(evidence.runs_at(start)),
        rate_after=failure_rate(evidence.runs_at(end_held)),
        rate_ruled_out=_ruled_out(evidence) if kind is Kind.NOT_REPRODUCED else None,
    )


def rare_flake_ruled_out(evidence: Evidence) -> bool:
    """Whether the bad pair passed too often for a reported rare flake. There is always a rarer one, so that will do."""
    settings = evidence.settings
    return (
        settings.rate is not None
        and settings.rate <= RARE
        and not settings.metric
        and _ruled_out(evidence) < settings.rate
    )


def is_measuring_the_ends(evidence: Evidence) -> bool:
    """Once no single step has been found in a metric, it is its ends that say whether there is anything to find."""
    return any(run.request.role is Role.ENDS for run in evidence.runs) and evidence.settings.proves_no_culprit


def _ends_control(evidence: Evidence) -> Control | None:
    start, end = (_runnable(evidence, pair) for pair in (evidence.graph.start, evidence.graph.end))
    return Control(evidence, [start, end], back_to_back=False) if start and end and start != end else None


def _by_levels(evidence: Evidence, confidence: float) -> Probes | Verdict | Widen | None:
    if not (control := _ends_control(evidence)):
        return None
    rise = rise_between(evidence, control, *control.sides)
    if not (rise and rise.is_settled(evidence.least_step)):
        return next_in_turn(control.probe(control.side_in_turn(), Role.ENDS), evidence.settings)
    if rise.exceeds(evidence.least_step):
        return None
    start, end = (median(control.scores_on(side)) for side in control.sides)
    good, level = (control.sides[0], start) if evidence.settings.goal is Goal.BREAK else (control.sides[1], end)
    runs = list(control.runs)
    if is_environment := _as_bad_as_reported(evidence, level):
        opinions = _second_opinions(
            evidence,
            good,
            control.runs_on(good),
            is_bad=lambda run: level - (evidence.score(run) or 0) < evidence.least_step,
        )
        if not isinstance(opinions, list):
            return opinions
        runs += [run for opinion in opinions for run in opinion.runs]
    return Verdict(
        kind=Kind.ENVIRONMENT if is_environment else Kind.NOT_REPRODUCED,
        confidence=confidence,
        proof=tuple(sorted({run.id for run in runs})),
        level_before=evidence.value_of(start),
        level_after=evidence.value_of(end),
    )


def _second_opinions(
    evidence: Evidence, good: Probe, runs: Sequence[Run], is_bad: Callable[[Run], bool]
) -> list[Control] | Probes | Widen:
    """The very pair that was given as good must fail as `runs` did, and on another worker's build too."""
    settings, controls = evidence.settings, []
    if evidence.graph.open_ended:
        return []
    if settings.given_start and settings.goal is Goal.BREAK:
        given = Control(evidence, [good := Probe(settings.given_start)])
        if _cannot_run(evidence, good) or (given.has_taken_turns and not any(map(is_bad, given.runs))):
            return Widen()
        controls, runs = [given], given.runs
    build = runs[0].build if runs and not settings.hermetic and good.source is Source.BUILT else None
    others = [
        slot for slot, it in settings.builders.items() if build and it not in ("", settings.builders.get(build.builder))
    ]
    if others and not _cannot_run(evidence, good):
        asked = {run.build.builder for run in evidence.all_runs if run.build and run.probe == good}
        controls.append(Control(evidence, [good], builder=min(others, key=lambda slot: (slot not in asked, slot))))
    # If that one passes, a diagnosis follows once it has done so often enough.
    waiting = (it for it in controls if len(it.runs) < (MEASUREMENTS if settings.metric else TURNS))
    return next_in_turn(control.probe(good), settings) if (control := next(waiting, None)) else controls


def _runnable(evidence: Evidence, pair: Pair, ready: bool = False) -> Probe | None:
    """Our own build of an end. A ready one will do if it is `ready` and has been run, or if ours cannot be had."""
    ways = [Probe(pair), Probe(pair, Source.FETCHED)][: 1 + (pair in evidence.settings.ready)]
    ways = [way for way in ways if evidence.settings.skipped.isdisjoint(pair) and not _cannot_run(evidence, way)]
    tried = [way for way in ways if ready and any(run.probe == way and run.is_conclusive for run in evidence.runs)]
    return next(iter(tried or ways), None)


def _cannot_run(evidence: Evidence, side: Probe) -> bool:
    tested = evidence.place(side)
    is_blocked = (
        tested.blocked if tested else any(not run.is_conclusive for run in evidence.outside if run.probe == side)
    )
    return is_blocked or side in evidence.settings.unbuildable


def _shows(evidence: Evidence, kind: Kind, control: Control) -> bool:
    if kind is Kind.NOT_REPRODUCED:
        return _ruled_out(evidence) < (evidence.settings.rate or 1)
    outcomes = [run.outcome for run in control.runs]
    if kind is Kind.FLAKY and Outcome.FAIL in outcomes:
        # Passes and then failures may be a machine that has changed.
        return Outcome.PASS in outcomes[outcomes.index(Outcome.FAIL) :]
    return Outcome.FAIL in outcomes


def _ruled_out(evidence: Evidence) -> float:
    """By the bad pair's runs. Only the passes since the last stray failure count."""
    bad = evidence.graph.ends[evidence.settings.goal is Goal.BREAK]
    runs = evidence.runs_at(bad)
    last_failure = max((run.id for run in runs if run.outcome is Outcome.FAIL), default=-1)
    passes = sum(run.id > last_failure for run in runs)
    return rate_ruled_out(passes, evidence.settings.confidence) if passes else 1


def _as_bad_as_reported(evidence: Evidence, good: float) -> bool:
    reported = reported_score(evidence)
    if reported is None:
        return False
    better_by = reported - good if evidence.settings.goal is Goal.BREAK else good - reported
    return better_by < evidence.least_step
