"""One step of a search: the next runs, or the verdict."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from lastgood.search import detours
from lastgood.search.blame import TooSmall, blame, controls_cannot_run
from lastgood.search.control import ready_to_be_a_side
from lastgood.search.evidence import Evidence
from lastgood.search.isolate import Review
from lastgood.search.locate import Nobody, Suspect, locate
from lastgood.search.no_culprit import is_comparing_the_ends, no_culprit, rare_flake_ruled_out
from lastgood.search.obstacles import edges
from lastgood.search.opening import DeadEnd, ends_if_all_inconclusive, opening
from lastgood.search.outlook import still_suspect
from lastgood.search.records import Kind, Obstacle, Probes, Step, Stuck, Verdict

# Ends a search that no number of runs would settle. A failure rate of 1 in 60 takes about half as many.
MOST_RUNS = 5000


def next_step(reviewed: Review) -> Step:
    """`review` has explained the runs that disagree, or knows the run that would. The rest is the search."""
    step = reviewed.urgent_step() or search(reviewed.evidence)
    return _ignores_the_pair(reviewed.evidence, step) or reviewed.step(step)


def search(evidence: Evidence) -> Step:
    """The next step on one axis, within the budget."""
    settings = evidence.settings
    match detours.since_the_fix(search, evidence) or detours.in_other_words(search, evidence) or _decide(evidence):
        case Probes() as wanted:
            # Once there is a suspect, no further pair will be a side of its control.
            prepare = evidence.prices.supplied if wanted.likely else partial(ready_to_be_a_side, evidence)
            probes = evidence.prices.within_budget(
                [it if it.request.purpose.is_comparison else prepare(it) for it in wanted.probes]
            )
            if (probes or settings.running) and len(evidence.all_runs) < MOST_RUNS:
                return replace(wanted, probes=probes)
            return _inconclusive(evidence, Obstacle.BUDGET)
        case Verdict(kind=Kind.ENVIRONMENT) if evidence.graph.open_ended:
            # Nobody saw `start` pass, so the culprit may just be older.
            return _inconclusive(evidence, Obstacle.STEP_BACK)
        case None if settings.running:
            return Probes(probes=())
        case None:
            return _inconclusive(evidence, _obstacle(evidence))
        case step:
            return step


def _decide(evidence: Evidence) -> Step | None:
    """None when no run would bring an answer nearer."""
    confidence = evidence.settings.confidence
    if first := opening(evidence):
        return None if isinstance(first, DeadEnd) else first
    if is_comparing_the_ends(evidence) or detours.shows_small_steps(evidence):
        return no_culprit(evidence, Kind.NOT_REPRODUCED, confidence) or detours.add_up_steps(search, evidence)
    if rare_flake_ruled_out(evidence):
        return no_culprit(evidence, Kind.NOT_REPRODUCED, confidence)
    match detours.inside_a_siblings_pin(search, evidence) or locate(evidence):
        case Suspect() as suspect:
            return _prove(evidence, suspect)
        case Nobody(kind, chance):
            return no_culprit(evidence, kind, chance)
        case step:
            return step or ends_if_all_inconclusive(evidence)


def _prove(evidence: Evidence, suspect: Suspect) -> Step | None:
    """A suspect becomes the culprit by its control, unless it stands for other commits that can be searched."""
    inner = detours.inside_the_pin(search, evidence, suspect) or detours.through_the_stretch(search, evidence, suspect)
    match inner or detours.fixes_tried_early(evidence, suspect) or blame(evidence, suspect):
        case TooSmall():
            return no_culprit(evidence, Kind.NOT_REPRODUCED, suspect.chance)
        case Verdict() as verdict:
            return (
                detours.still_in_force(evidence, verdict) or detours.larger_step(search, evidence, verdict) or verdict
            )
        case step:
            return step


def _ignores_the_pair(evidence: Evidence, step: Step) -> Stuck | None:
    """A test may read nothing of the pair, as one that starts a job elsewhere does, if its outcome follows it."""
    runs = [run for run in evidence.runs if run.is_conclusive and run.request.clean_test]
    if not (runs and all(run.read_nothing for run in runs)):
        return None
    blames_nobody = isinstance(step, Verdict) and not step.commits and step.stopped_by in (None, Obstacle.STEP_BACK)
    gives_both = not evidence.settings.rate and any(len({run.outcome for run in it.runs}) > 1 for it in evidence.pairs)
    return Stuck(run=runs[-1].id, ignores_the_pair=True) if blames_nobody or gives_both else None


def _obstacle(evidence: Evidence) -> Obstacle:
    graph = evidence.graph
    if graph.open_ended and any(run.pair == graph.start for run in evidence.runs):
        return Obstacle.STEP_BACK
    if controls_cannot_run(evidence):
        return Obstacle.NO_CLEAN_RUN
    return Obstacle.TOLERANCE if evidence.settings.metric else Obstacle.UNTESTABLE


def _inconclusive(evidence: Evidence, obstacle: Obstacle) -> Verdict:
    left, at_edges = still_suspect(evidence), tuple(edges(evidence))
    return Verdict(kind=Kind.INCONCLUSIVE, confidence=0.0, stopped_by=obstacle, left=left, edges=at_edges)
