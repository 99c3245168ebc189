"""Finds the mishaps in the runs: where runs of one pair disagree, the factor that makes them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import TypeVar

from lastgood.search.clock import change_with_time
from lastgood.search.compare import Comparison, Scale, Side, compare, one_at_a_time
from lastgood.search.evidence import Evidence
from lastgood.search.factors import (
    BUILDER,
    IGNORED,
    REBUILD,
    TESTER,
    Factor,
    Precautions,
    again,
    differences,
    flipped,
    is_clean,
)
from lastgood.search.graph import Graph, graph_of
from lastgood.search.records import (
    Cause,
    CommitRange,
    Heuristic,
    Mishap,
    Pair,
    Point,
    Probe,
    Probes,
    Purpose,
    Run,
    RunRequest,
    SearchSettings,
    Step,
)

# The prior that two points of one pair differ; the chance that makes it worth runs; and the doubt left in a mishap.
PRIOR, WORTH_RUNS, DOUBT = 0.05, 0.3, 0.002
# A flaky test makes isolating dear. After so many runs on one pair it is left to the fallback, at these odds.
MOST_RUNS, FALLBACK_ODDS = 24, 200

Points = dict[Point, list[Run]]
S = TypeVar("S", bound=Step)


@dataclass(frozen=True)
class Review:
    mishaps: tuple[Mishap, ...]
    # The runs and builds that no mishap puts in doubt.
    evidence: Evidence
    # The next run of a disagreement that is not explained yet.
    pending: Probe | None

    def step(self, step: S) -> S:
        """The step, with its runs made as the mishaps ask."""
        if not isinstance(step, Probes):
            return step
        precautions, settings = Precautions(self.mishaps), self.evidence.settings
        return replace(step, probes=tuple(precautions.probe(probe, settings) for probe in step.probes))

    def urgent_step(self) -> Probes | None:
        """Runs under way that can no longer count are cancelled, and a disagreement is explained, before all else."""
        settings = self.evidence.settings

        def is_void(probe: Probe) -> bool:
            return not settings.can_serve(probe.request) or probe.request.mishaps < len(self.mishaps)

        if cancel := tuple(filter(is_void, settings.running)):
            return Probes(probes=(), cancel=cancel)
        return one_at_a_time(self.pending, settings) if self.pending else None


def review(commit_range: CommitRange, runs: Sequence[Run], settings: SearchSettings) -> Review:
    """Mishaps are never stored as facts. They are found again in the runs, so they go when their runs are retracted."""
    runs = [run for run in runs if not settings.skips(run.pair)]
    mishaps: list[Mishap] = []

    def trusted(count: int) -> tuple[Graph, list[Run], SearchSettings]:
        precautions = Precautions(mishaps)
        # A skipped commit cannot be cleared, so it is a candidate even if it is ignored.
        graph = graph_of(commit_range, precautions.unignored | settings.skipped)
        return graph, list(filter(precautions.trusts, runs[:count])), precautions.settings(settings)

    def find(count: int) -> Probe | None:
        while isinstance(found := isolate(*trusted(count), mishaps), Mishap):
            mishaps.append(found)
        return found

    # Each mishap is looked for in the runs in which it was first seen, since later ones may hide it.
    for count, run in enumerate(runs):
        if run.request.mishaps > len(mishaps):
            find(count)
    pending = find(len(runs))
    return Review(tuple(mishaps), Evidence(*trusted(len(runs))), pending)


def isolate(
    graph: Graph, runs: Sequence[Run], settings: SearchSettings, known: Sequence[Mishap]
) -> Mishap | Probe | None:
    """A further mishap that the runs show, or else the run that may show one. None if all runs agree."""
    scale = Scale(runs, settings)
    isolation = _Isolation(graph, runs, settings, scale)
    findings = [*change_with_time(graph, runs, settings, scale), *isolation.findings()]
    causes = {mishap.cause for mishap in known}
    findings = [it for it in findings if not (isinstance(it, Mishap) and it.cause in causes and it.cause in _ONCE)]

    def urgency(finding: Mishap | Probe) -> int:
        return 1 if isinstance(finding, Probe) else 2 if finding.cause is Cause.UNKNOWN else 0

    return min(findings, key=urgency, default=None)


# After one of these there is nothing left to give up.
_ONCE = (Cause.UNKNOWN, Cause.SPEED)


class _Isolation:
    def __init__(self, graph: Graph, runs: Sequence[Run], settings: SearchSettings, scale: Scale) -> None:
        self._graph, self._runs, self._settings, self._scale = graph, runs, settings, scale
        self._conclusive = [run for run in runs if scale.score(run) is not None and not run.probe.binary]
        self._by_pair: dict[Pair, Points] = defaultdict(lambda: defaultdict(list))
        for run in self._conclusive:
            self._by_pair[graph.without_ignored(run.pair)][run.point].append(run)

    def findings(self) -> Iterator[Mishap | Probe]:
        for points in self._by_pair.values():
            opposed = (it for it in permutations(points, 2) if self._scale.looks_worse(points[it[0]], points[it[1]]))
            nearest_first = sorted(opposed, key=lambda it: len(differences(*it)))
            finding = next(filter(None, (self._explain(points, *it) for it in nearest_first)), None)
            spent = sum(run.request.purpose is Purpose.ISOLATE for runs in points.values() for run in runs)
            if isinstance(finding, Mishap) or (finding and spent < MOST_RUNS):
                yield finding
        if self._settings.uses(Heuristic.EVERYTHING_CLEAN) and self._controls_keep_disagreeing():
            yield self._shortcut_mishap(Cause.UNKNOWN)

    def _explain(self, points: Points, passing: Point, failing: Point) -> Mishap | Probe | None:
        good, bad = (Side(points[point], again(point, self._settings)) for point in (passing, failing))
        result = compare(self._scale, good, bad, prior=PRIOR, doubt=DOUBT, give_up=WORTH_RUNS)
        factors = differences(passing, failing)
        if result in (Comparison.SAME, Comparison.UNKNOWN) or not factors:
            return None
        # A flip that takes a build waits until the two are known to differ.
        may_flip = len(factors) > 1 and (result is Comparison.DIFFERENT or not factors[0].of_build)
        if may_flip and (probe := self._flip(points, factors[0], passing, failing)):
            return probe
        if isinstance(result, Probe):
            return result
        return self._mishap(factors[0], bad, good) if len(factors) == 1 else self._shortcut_mishap(Cause.UNKNOWN)

    def _flip(self, points: Points, factor: Factor, passing: Point, failing: Point) -> Probe | None:
        """A run between the two. It sides with one, and then differs from the other in fewer factors."""
        moved, other = (passing, failing) if factor.is_shortcut and not factor.read(failing) else (failing, passing)
        probe = flipped(moved, factor, other)
        made = next((run for run in self._runs if run.pair == probe.pair and run.request == probe.request), None)
        if made is None:
            has_build = not probe.request.build or again(moved._replace(tester=""), self._settings)
            return probe if has_build and self._settings.can_serve(probe.request) else None
        needs_more = 0 < len(points.get(made.point, ())) < min(len(points[passing]), len(points[failing]))
        return again(made.point, self._settings) if needs_more else None

    def _mishap(self, factor: Factor, bad: Side, good: Side) -> Mishap | Probe | None:
        failing, passing = bad.runs[0].point, good.runs[0].point
        if factor.is_shortcut:
            return self._shortcut_mishap(factor.cause)
        if factor is IGNORED:
            return Mishap(cause=factor.cause, commits=self._graph.ignored_between(failing.pair, passing.pair))
        if factor is REBUILD:
            # Something on the builder has changed with time, so all that is older than the newer build is in doubt.
            keys = list(dict.fromkeys(run.build.key for run in self._runs if run.build))
            older = keys[: max(keys.index(point.build.key) for point in (failing, passing) if point.build)]
            return self._setting_aside(Mishap(cause=factor.cause, builds=tuple(older)))
        is_blind = self._is_blind(factor, failing, passing, len(good.runs))
        if not isinstance(is_blind, bool):
            return is_blind
        failing_slot, passing_slot = str(factor.read(failing)), str(factor.read(passing))
        mishap = Mishap(cause=factor.cause, failing=failing_slot, passing=passing_slot, is_blind=is_blind)
        spoilt = [run for run in self._runs if factor.read(run.point) == mishap.faulty_slot]
        builds = (run.build.binary.key for run in spoilt if run.build and factor is BUILDER)
        return replace(mishap, runs=tuple(run.id for run in spoilt), builds=tuple(dict.fromkeys(builds)))

    def _is_blind(self, factor: Factor, failing: Point, passing: Point, repeats: int) -> bool | Probe | None:
        """Of two slots that disagree, the one to believe is the one that passes the good pair and fails the bad.

        So the passing slot is not blind if it ever fails, and else it is if the failing slot ever passes.
        """
        if self._scale.is_metric:
            return False
        good_end, bad_end = self._settings.goal.good_first(self._graph.start, self._graph.end)
        for point, end, fails in ((passing, bad_end, True), (failing, good_end, False)):
            slot = str(factor.read(point))
            own = [run for run in self._runs if factor.read(run.point) == slot and not run.probe.binary]
            if any(run.is_conclusive and run.fails is fails for run in own):
                return not fails
            tried = [run for run in own if run.pair == end and run.request.clean_test]
            if self._settings.skips(end) or not all(run.is_conclusive for run in tried):
                return False
            if len(tried) < repeats:
                request = RunRequest(Purpose.ISOLATE, clean_build=self._settings.costs.build > 0, clean_test=True)
                request = replace(request, tester=slot) if factor is TESTER else replace(request, builder=slot)
                probe = again(tried[-1].point, self._settings) if tried else Probe(end, request=request)
                return probe if self._settings.can_serve(request) else None
        return False

    def _shortcut_mishap(self, cause: Cause) -> Mishap:
        return self._setting_aside(Mishap(cause=cause))

    def _setting_aside(self, mishap: Mishap) -> Mishap:
        precautions = Precautions([mishap])
        return replace(mishap, runs=tuple(run.id for run in self._runs if not precautions.trusts(run)))

    def _controls_keep_disagreeing(self) -> bool:
        """A flaky test, or a cause that comes and goes, may show at no one pair. Over several pairs it adds up."""
        log_odds = 0.0
        for points in self._by_pair.values():
            runs = [run for at_point in points.values() for run in at_point]
            loose, clean = ([run for run in runs if is_clean(run.point) is wanted] for wanted in (False, True))
            if loose and clean:
                chance = max(self._scale.chance_of_step(good, bad, 0.5) for good, bad in permutations((loose, clean)))
                # Half of the pairs may not show it, and one wild run alone is not enough.
                log_odds += math.log((1 + min(chance / (1 - chance + 1e-9), math.sqrt(FALLBACK_ODDS) * 4)) / 2)
        return log_odds >= math.log(FALLBACK_ODDS)
