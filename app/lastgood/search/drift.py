"""A metric whose ends differ by more than the tolerance, in steps that each stay within it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from lastgood.search.contrast import MEASUREMENTS
from lastgood.search.evidence import Evidence
from lastgood.search.records import Run, Step, Stuck, Verdict
from lastgood.search.translation import Search

# So many steps are sought, down to this share of the tolerance.
MOST_STEPS, SMALLEST = 8, 1 / 5


def shows_small_steps(evidence: Evidence) -> bool:
    """Whether what has been measured rises clearly more than once, and nowhere by the tolerance."""
    if not (evidence.settings.metric and evidence.settings.proves_no_culprit):
        return False
    least = evidence.least_step
    tested_pairs = sorted(
        (tested for tested in evidence.conclusive if evidence.graph.position(tested.held) is not None),
        key=lambda it: it.held,
    )
    repeated = [tested for tested in tested_pairs if len(tested.scores) >= MEASUREMENTS]
    clear = sum(min(high.scores) - max(low.scores) >= SMALLEST * least for low, high in pairwise(repeated))
    return clear > 1 and all(median(high.scores) - median(low.scores) < least for low, high in pairwise(tested_pairs))


def add_up_steps(search: Search, evidence: Evidence, runs: Sequence[Run]) -> Step | None:
    """The same search with a smaller tolerance, between neighbouring measurements, where they differ most."""
    graph, settings = evidence.graph, evidence.settings
    assert settings.metric
    metric = replace(settings.metric, tolerance=settings.metric.tolerance * SMALLEST, reported=None)
    finer = replace(settings, metric=metric, proves_no_culprit=False, start_first=False)
    measured = {
        tested.held: tested.runs[-1].pair for tested in evidence.conclusive if graph.position(tested.held) is not None
    }
    levels = [(median(evidence.scores_at(held)), measured[held]) for held in sorted(measured)]
    rises = sorted(((high - low, start, end) for (low, start), (high, end) in pairwise(levels)), reverse=True)
    steps: list[Verdict] = []
    for rise, start, end in rises[:MOST_STEPS]:
        if rise < SMALLEST * evidence.least_step:
            break
        found = search(graph.between(start, end), runs, finer)
        if not isinstance(found, Verdict | Stuck):
            return found
        if isinstance(found, Verdict) and found.level_before and found.level_after:
            if evidence.score_of(found.level_after) - evidence.score_of(found.level_before) >= evidence.least_step:
                return found
            steps.append(found)
    if not steps:
        return None
    first, *others = sorted(steps, key=lambda step: graph.holds(step.after or ()) or 0)
    return replace(first, drift=True, second_causes=tuple(others), confidence=min(it.confidence for it in steps))
