"""When runs of one pair disagree steadily, finds what differs between them, by changing one thing at a time."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import permutations
from statistics import fmean, pstdev

import numpy as np

from lastgood.search.choice import next_in_turn
from lastgood.search.evidence import Evidence
from lastgood.search.precautions import mishap_of
from lastgood.search.rates import rate_scale
from lastgood.search.records import (
    Build,
    Cause,
    Goal,
    Mishap,
    Outcome,
    Pair,
    Probe,
    Probes,
    Role,
    Run,
    RunRequest,
    Source,
)

# So many runs each way, all opposed, come of flakiness at most once in two thousand. A flaky test needs more.
STEADY, STEADY_IF_FLAKY = 6, 8
# So many make it worth a build, and give up on a condition that sides with neither.
PLAUSIBLE = 3
# The odds at which controls are taken to disagree with the search, although no one cause can be shown.
UNEXPLAINED = 200
# One wild measurement is not enough for that.
MOST_ODDS_OF_A_MEASUREMENT = 20


@dataclass(frozen=True)
class _Conditions:
    pair: Pair
    tester: str
    clean_test: bool
    build: Build | None

    @staticmethod
    def of(run: Run) -> _Conditions:
        return _Conditions(run.pair, run.tester, run.request.clean_test, run.build)

    @property
    def builder(self) -> str:
        return (self.build.base or self.build).builder if self.build else ""

    @property
    def is_built_clean(self) -> bool:
        return bool(self.build and self.build.clean and not self.build.base)

    def distance(self, other: _Conditions) -> int:
        differing = sum(getattr(self, it.name) != getattr(other, it.name) for it in fields(self))
        return differing + (self.builder != other.builder) + (self.is_built_clean != other.is_built_clean)


def diagnose(evidence: Evidence) -> Probes | Mishap | None:
    """The next run that would explain a disagreement, or the explanation. None if there is none to explain."""
    groups: dict[object, dict[_Conditions, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in evidence.all_runs:
        if run.request.role is not Role.REFERENCE and not run.probe.binary:
            groups[evidence.graph.holds(run.pair, evidence.settings.older) or run.pair][_Conditions.of(run)].append(run)
    outcomes = ({run.outcome for run in runs if run.is_conclusive} for at in groups.values() for runs in at.values())
    is_flaky = any(len(seen) > 1 for seen in outcomes)
    for at in groups.values():
        opposed = [
            (one, other) for one, other in permutations(at, 2) if _opposed(evidence, at[one], at[other], is_flaky)
        ]
        for failing, passing in sorted(opposed, key=lambda pair: pair[0].distance(pair[1])):
            if step := _explain(evidence, at, failing, passing, STEADY_IF_FLAKY if is_flaky else STEADY):
                return step
    return _unexplained(evidence)


def _opposed(evidence: Evidence, failing: Sequence[Run], passing: Sequence[Run], is_flaky: bool) -> bool:
    if not evidence.settings.metric:
        outcomes = [{run.outcome for run in runs if run.is_conclusive} for runs in (failing, passing)]
        return outcomes == [{Outcome.FAIL}, {Outcome.PASS}] and (len(failing) >= PLAUSIBLE or not is_flaky)
    sign = 1 if evidence.settings.goal is Goal.BREAK else -1
    slow, fast = ([sign * it for run in runs if (it := evidence.score(run)) is not None] for runs in (failing, passing))
    if not (slow and fast) or max(len(slow), len(fast)) < PLAUSIBLE:
        return False
    margin = 2 * max(pstdev(slow), pstdev(fast))
    return fmean(slow) - fmean(fast) >= evidence.least_step and min(slow) - max(fast) >= margin


def _explain(
    evidence: Evidence, at: dict[_Conditions, list[Run]], failing: _Conditions, passing: _Conditions, steady: int
) -> Probes | Mishap | None:
    def rerun(conditions: _Conditions, until: int) -> Probes | None:
        done = len(at.get(conditions, ()))
        return _run(evidence, conditions) if done < until else None

    def confirm(until: int) -> Probes | bool:
        fewest = min(failing, passing, key=lambda conditions: len(at[conditions]))
        return len(at[fewest]) >= until or rerun(fewest, until) or False

    # Go from the run that was held to less towards the other.
    loose, strict = sorted((failing, passing), key=lambda it: (it.is_built_clean, it.clean_test, at[it][-1].id))
    for name in ("tester", "clean_test"):
        between = replace(loose, **{name: getattr(strict, name)})
        if between not in (loose, strict):
            return rerun(between, PLAUSIBLE)
    if loose.pair == strict.pair and loose.builder != strict.builder and _is_incremental(loose.build):
        if (answer := confirm(PLAUSIBLE)) is not True:
            return answer or None
        is_tried = any(it.is_built_clean and it.builder == loose.builder for it in at)
        if not is_tried and evidence.settings.can_build(loose.builder):
            request = RunRequest(
                clean_build=True, builder=loose.builder, clean_test=loose.clean_test, tester=loose.tester
            )
            return next_in_turn(Probe(loose.pair, request=replace(request, role=Role.DIAGNOSIS)), evidence.settings)
        if is_tried and any(
            it.is_built_clean and it.builder == loose.builder and at[it][-1].is_conclusive for it in at
        ):
            return None
    if (answer := confirm(steady)) is not True:
        return answer or None
    return _mishap(evidence, failing, passing)


def _is_incremental(build: Build | None) -> bool:
    return bool(build and build.source is Source.BUILT and not (build.base or build).clean)


def _run(evidence: Evidence, conditions: _Conditions) -> Probes | None:
    """None if its slot or its build has gone."""
    settings, build = evidence.settings, conditions.build
    if not settings.can_test(conditions.tester) or (build and all(it.key != build.key for it in settings.builds)):
        return None
    request = RunRequest(
        Role.DIAGNOSIS, build.key if build else "", clean_test=conditions.clean_test, tester=conditions.tester
    )
    return next_in_turn(Probe(conditions.pair, build.source if build else Source.BUILT, request=request), settings)


def _mishap(evidence: Evidence, failing: _Conditions, passing: _Conditions) -> Mishap:
    """One thing differs between the two."""
    runs = evidence.all_runs
    builds = [conditions.build for conditions in (failing, passing) if conditions.build]
    if failing.tester != passing.tester:
        ids = tuple(run.id for run in runs if run.tester == failing.tester)
        return Mishap(cause=Cause.TESTER, runs=ids, failing=failing.tester, passing=passing.tester)
    if failing.clean_test != passing.clean_test:
        return mishap_of(Cause.CACHE, runs)
    if failing.pair != passing.pair:
        ignored = evidence.graph.differing(failing.pair, passing.pair)
        return Mishap(cause=Cause.IGNORED, commits=tuple(commit.sha for commit in ignored))
    if any(build.source is Source.FETCHED for build in builds):
        return mishap_of(Cause.READY_BUILD, runs)
    if any(map(_is_incremental, builds)):
        return mishap_of(Cause.INCREMENTAL, runs)
    if any(build.base for build in builds):
        return mishap_of(Cause.OVERLAY, runs)
    if failing.builder != passing.builder:
        ids = tuple(run.id for run in runs if run.build and failing.builder in run.build.builders)
        return Mishap(cause=Cause.BUILDER, runs=ids, failing=failing.builder, passing=passing.builder)
    # Something on the builder has changed with time, so all that is older than the newer build is in doubt.
    keys = list(dict.fromkeys(run.build.key for run in sorted(runs, key=lambda run: run.id) if run.build))
    older = keys[: max(keys.index(build.key) for build in builds)]
    ids = tuple(run.id for run in runs if run.build and (run.build.base or run.build).key in older)
    return Mishap(cause=Cause.REBUILD, runs=ids, builds=tuple(older))


def _unexplained(evidence: Evidence) -> Mishap | None:
    """A flaky test, or a cause that comes and goes, allows no steady comparison. Controls that keep failing tell."""
    if any(mishap.cause is Cause.UNKNOWN for mishap in evidence.settings.mishaps):
        return None
    if sum(math.log((1 + odds) / 2) for odds in _odds_of_differing(evidence)) < math.log(UNEXPLAINED):
        return None
    runs = evidence.all_runs
    return (
        Mishap(cause=Cause.UNKNOWN, runs=tuple(run.id for run in runs))
        if evidence.settings.metric
        else mishap_of(Cause.UNKNOWN, runs)
    )


def _odds_of_differing(evidence: Evidence) -> Iterator[float]:
    """At each site, between the search's runs and the controls'."""
    scale = rate_scale(evidence.settings.goal, evidence.settings.rate)
    for tested in evidence.conclusive:
        scored = list(zip(tested.runs, tested.scores, strict=True))
        searched, controlled = (
            [it for run, it in scored if run.request.role is role] for role in (Role.SEARCH, Role.CONTROL)
        )
        if not (searched and controlled):
            continue
        if not evidence.settings.metric:
            one, other = (np.exp(scale.log_likelihood(scores)) for scores in (searched, controlled))
            yield float(one.mean() * other.mean() / max((one * other).mean(), np.finfo(float).tiny))
        elif len(controlled) > 1 and abs(shift := fmean(searched) - fmean(controlled)) > evidence.least_step / 2:
            noise = max(float(np.std(controlled, ddof=1)), evidence.least_step / 4)
            surprise = shift**2 / (2 * noise**2 * (1 / len(searched) + 1 / len(controlled)))
            yield min(math.exp(min(surprise, 10)) / 10, MOST_ODDS_OF_A_MEASUREMENT)
