"""Where the first suspect is not the whole answer, the search goes on along another axis.

Each function returns the next step there, or None to let the search go on where it was.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from itertools import chain, pairwise, permutations
from statistics import median

from lastgood.search import axes
from lastgood.search.axes import Axis, Search
from lastgood.search.belief import belief_of
from lastgood.search.compare import MEASUREMENTS, Comparison, Scale, Side, compare, one_at_a_time
from lastgood.search.evidence import Evidence
from lastgood.search.factors import again
from lastgood.search.graph import within
from lastgood.search.locate import Suspect
from lastgood.search.records import (
    Commit,
    Goal,
    Heuristic,
    Kind,
    OpenPin,
    Outcome,
    Pair,
    Probe,
    Probes,
    Purpose,
    Run,
    RunRequest,
    Source,
    Step,
    Stuck,
    Verdict,
    is_patched,
)

# The prior that a break was fixed at a given later pair; the chance that makes it worth runs; and the doubt left.
FIXED_PRIOR, WORTH_RUNS, FIXED_DOUBT = 0.02, 0.5, 0.02
# A later commit may have fixed a suspect from this score on. One that alone changes a file of the suspect's has 1,
# and a subject that says "fix" multiplies that. So many of the likeliest are tried.
MAY_FIX, SAYS_FIX, MOST_FIXES = 1.0, 4, 2
# It is first picked onto the culprit, if its own pair would take so many times as long.
PICK_SAVES = 3
# It counts in full if one in so many of its files is the suspect's.
FOCUS = 5
# A failure that was steady, and now passes, is not run again once the chance that it differs from a fix is this low.
NO_LONGER_FAILS = 0.1
# An inner axis is given up once so many pairs, and most of all that it tried, have been inconclusive.
MOST_BLOCKED = 4
# So many small steps of a metric are sought, down to this share of the tolerance.
MOST_STEPS, SMALLEST = 8, 1 / 5
# With this share of an accuracy tolerance used up before the culprit, an earlier commit may deserve the blame.
MOSTLY_USED = 0.5


def culprit_on(axis: Axis, search: Search, evidence: Evidence) -> Probes | OpenPin | Verdict | None:
    """None if the axis has no culprit, or its pairs do not work."""

    def while_it_works(inner: Evidence) -> Step:
        return Verdict(kind=Kind.INCONCLUSIVE, confidence=0.0) if is_mostly_blocked(inner) else search(inner)

    step = axis.search(while_it_works, evidence)
    return step if isinstance(step, Probes | OpenPin) or (isinstance(step, Verdict) and step.commits) else None


def is_mostly_blocked(evidence: Evidence) -> bool:
    blocked = sum(tested.blocked for tested in evidence.pairs)
    return blocked >= MOST_BLOCKED and 2 * blocked > len(evidence.pairs)


def turns_back(
    evidence: Evidence, verdict: Verdict, probe: Probe, doubt: float, failing: Probe | None = None
) -> Probes | Comparison:
    """DIFFERENT if a pair behaves as those before the verdict's commits do, and SAME if as those after.

    A pair that is known to be `failing` takes turns with it. Without one, the runs so far stand for that side.
    """
    settings, graph = evidence.settings, evidence.graph
    own = evidence.runs_of(probe.pair)
    if any(evidence.scale.score(run) is None for run in own):
        return Comparison.UNKNOWN
    after = [run for run in evidence.all_runs if run.id in verdict.proof and run.pair == verdict.after]
    scale, beside = evidence.scale, [run for run in evidence.all_runs if failing and run.pair == failing.pair]
    if settings.metric and verdict.level_before and verdict.level_after:
        # Half way between the two levels is the line. By turns, it must come within the tolerance of the old one.
        step = math.log(abs(verdict.level_after / verdict.level_before))
        line = math.copysign(max(abs(step) / 2, abs(step) - scale.least_step), step) if failing else step / 2
        metric = replace(settings.metric, tolerance=abs(math.expm1(line)))
        scale = Scale(evidence.all_runs, replace(settings, metric=metric))
        after = [run for run in beside if run.id > max(verdict.proof)] if failing else after
    elif held := graph.holds(verdict.after or ()):
        later = (tested for tested in evidence.conclusive if within(held, tested.held))
        after = [run for tested in later for run in tested.runs if run.pair != probe.pair]
    if not settings.metric:
        after += [run for run in beside if run not in after]

    def side(runs: list[Run], again: Probe | None) -> Side:
        again = again and evidence.prices.supplied(again)
        can_run = again and not evidence.is_blocked(again) and evidence.prices.within_budget([again])
        return Side([run for run in runs if run.is_conclusive], again if can_run else None)

    sides = side(own, probe), side(after, failing)
    if failing and not all(it.runs or it.again for it in sides):
        return Comparison.UNKNOWN
    give_up = NO_LONGER_FAILS if failing and not (settings.rate or settings.metric) else None
    result = compare(scale, *settings.goal.good_first(*sides), prior=0.5, doubt=doubt, give_up=give_up)
    if result is Comparison.SAME and any(run.is_partly_patched for run in own):
        return Comparison.UNKNOWN
    return one_at_a_time(result, settings) if isinstance(result, Probe) else result


def fixed_at(evidence: Evidence, verdict: Verdict | None = None) -> Pair | Probes | None:
    """The latest pair at which an earlier break is over, or the run that would show that.

    Any sign at all is followed up where the break is that of a `verdict`.
    """
    graph, settings = evidence.graph, evidence.settings
    blamed = sum(1 << graph.index[it.repo, it.sha] for it in verdict.in_range) if verdict else 0
    worth_runs = FIXED_PRIOR if verdict else WORTH_RUNS
    # A pair that has shown both outcomes is flaky, and so is not at the good level.
    recoveries = [
        (broken, later)
        for broken, later in permutations(evidence.conclusive, 2)
        if broken.held != later.held and within(broken.held, later.held)
        if broken.source is later.source or ((verdict or later.source is Source.BUILT) and not settings.metric)
        if within(blamed, broken.held) and (settings.metric or 1 not in later.scores) and evidence.rises(later, broken)
    ]
    pending = None
    for broken, later in sorted(recoveries, key=lambda it: -it[1].held):
        # CI builds a commit with its pins, which lag behind the timeline.
        is_of_ci = later.source is Source.FETCHED and {*later.runs[-1].pair} <= {*chain(*graph.pairs)}
        if graph.position(later.held) is not None or is_of_ci:
            sides = (Side(it.runs, again(it.runs[-1].point, settings, Purpose.SEARCH)) for it in (later, broken))
            good, bad = settings.goal.good_first(*sides)
            result = compare(evidence.scale, good, bad, prior=FIXED_PRIOR, doubt=FIXED_DOUBT, give_up=worth_runs)
            if result is Comparison.DIFFERENT:
                own = Probe(later.runs[-1].pair)
                if later.source in (Source.BUILT, broken.source):
                    return own.pair
                # A ready build may pass for being stale, which only our own build of its pair can tell.
                result = Comparison.UNKNOWN if evidence.at(later.held).runs or evidence.is_blocked(own) else own
            pending = pending or (one_at_a_time(result, settings) if isinstance(result, Probe) else None)
    return pending


def since_the_fix(search: Search, evidence: Evidence) -> Step | None:
    """A history may go good, bad, good, bad. Only the break after the last good pair is still in force."""
    good = fixed_at(evidence)
    if not isinstance(good, tuple):
        return good
    graph, settings = evidence.graph, evidence.settings
    rest = axes.part(graph, good, graph.end, culprit_only=settings.culprit_only)
    if settings.metric and not rest.graph.candidates:
        return None
    step = rest.search(search, evidence)
    # If all pairs since then are bad after all, the good one was luck, and the earlier break goes on.
    all_bad = Kind.ENVIRONMENT if settings.goal is Goal.BREAK else Kind.NOT_REPRODUCED
    is_luck = isinstance(step, Verdict) and step.kind in (Kind.FLAKY, all_bad)
    return None if is_luck or isinstance(step, Stuck) else step


def fixes_tried_early(evidence: Evidence, suspect: Suspect) -> Probes | None:
    """Where nothing is built, the runs of `still_in_force` go before the control, since their failures shorten it."""
    graph, index = evidence.graph, suspect.commits.bit_length() - 1
    if evidence.prices.build or evidence.settings.metric or suspect.commits.bit_count() > 1:
        return None
    likely = Verdict(kind=Kind.CULPRIT, commits=(graph.commits[index],), confidence=0, after=graph.pair_at(index))
    return still_in_force(evidence, likely, doubt=1 / 3)


def still_in_force(evidence: Evidence, verdict: Verdict, doubt: float = FIXED_DOUBT) -> Probes | None:
    """The runs that would show that the verdict's break was fixed, and the bad pair fails for a later commit."""
    graph, prices, culprit = evidence.graph, evidence.prices, verdict.in_range[-1]
    if isinstance(step := fixed_at(evidence, verdict), Probes):
        return replace(step, likely=verdict.commits)
    fixes = _not_ruled_out_by_ready_builds(evidence, verdict, _possible_fixes(evidence, culprit))
    if isinstance(fixes, Probe):
        return replace(one_at_a_time(fixes, evidence.settings), likely=verdict.commits)
    are_many = len(fixes) > (1 if prices.build else MOST_FIXES)
    if are_many and not fixes[0].undoes(culprit) and evidence.settings.goal is Goal.BREAK:
        # One revert on the bad pair rules out all of them.
        result = turns_back(evidence, verdict, Probe(axes.with_patch(graph, graph.end, culprit)), doubt)
        if result not in (Comparison.SAME, Comparison.UNKNOWN):
            return replace(result, likely=verdict.commits) if isinstance(result, Probes) else None
    steps = (_try_possible_fix(evidence, verdict, fix, doubt) for fix in fixes[:MOST_FIXES])
    return next((replace(step, likely=verdict.commits) for step in steps if step), None)


def _try_possible_fix(evidence: Evidence, verdict: Verdict, fix: Commit, doubt: float) -> Probes | None:
    """Its own pair is run, unless that is dear and the culprit still fails with the commit picked onto it."""
    graph, prices, culprit = evidence.graph, evidence.prices, verdict.in_range[-1]
    own, broken = (graph.pair_at(graph.index[it.repo, it.sha]) for it in (fix, culprit))
    probe = Probe(own)
    tested = evidence.place(probe)
    if not tested or evidence.runs_at(tested.held) or evidence.is_blocked(probe) or not prices.within_budget([probe]):
        return None
    picked, minutes = Probe(axes.with_patch(graph, broken, fix, reverts=False)), prices.to_patch(fix)
    if base := None if fix.rebuilds else prices.base_for(broken):
        picked, minutes = replace(picked, request=RunRequest(base=base.key)), evidence.settings.costs.overlay
    is_dear = prices.setup(probe) + prices.test > PICK_SAVES * (minutes + prices.test)
    result = turns_back(evidence, verdict, picked, doubt) if is_dear else Comparison.UNKNOWN
    if result is Comparison.SAME:
        return None
    return result if isinstance(result, Probes) else one_at_a_time(probe, evidence.settings)


def _not_ruled_out_by_ready_builds(evidence: Evidence, verdict: Verdict, fixes: list[Commit]) -> list[Commit] | Probe:
    """Or the next ready build to run. A commit whose ready build still shows the break is no fix."""
    graph, settings, prices = evidence.graph, evidence.settings, evidence.prices
    if len(fixes) * (settings.costs.fetch + prices.test) > prices.build:
        return fixes
    before = [run for run in evidence.runs if run.pair == verdict.before and run.is_conclusive]
    blamed, left = graph.holds(verdict.after or ()) or graph.ends[1], []
    for fix in fixes:
        probes = (Probe(pair, Source.FETCHED) for pair in sorted(settings.ready) if pair[fix.repo] == fix.sha)
        places = {it: at for it in probes if (at := evidence.place(it)) and within(blamed, at.held)}
        probe = next((it for it, at in places.items() if evidence.admits(it, at.held) and not at.blocked), None)
        if probe and not places[probe].runs:
            return probe
        if not (probe and before and evidence.scale.looks_worse(*settings.goal.good_first(before, places[probe].runs))):
            left.append(fix)
    return left


def _possible_fixes(evidence: Evidence, culprit: Commit) -> list[Commit]:
    """The later commits that undo it, or share with it a file or a word that few others do. Likeliest first."""
    graph = evidence.graph
    later = graph.timeline[graph.arrival[graph.index[culprit.repo, culprit.sha]] :]
    shared = {
        commit: (commit.files & culprit.files if commit.repo == culprit.repo else frozenset())
        | (commit.words & culprit.words)
        for commit in later
    }
    counts = Counter(topic for topics in shared.values() for topic in topics)

    def score(commit: Commit) -> float:
        if commit.undoes(culprit):
            return math.inf
        files = shared[commit] & commit.files
        # A fix is mostly about those files, where a sweep over the whole tree only passes them.
        by_files = sum(1 / counts[file] for file in files) * min(FOCUS * len(files) / (len(commit.files) or 1), 1)
        by_words = sum(1 / counts[word] for word in shared[commit] & commit.words)
        return SAYS_FIX * by_files + by_words / 2 if commit.is_fix else by_files

    # The last commit cannot be a fix, since the bad pair fails.
    return sorted((it for it in later[:-1] if it.weight and score(it) >= MAY_FIX), key=score, reverse=True)


def in_other_words(search: Search, evidence: Evidence) -> Step | None:
    """A refactoring may reword the culprit's error. The earlier wording counts, unless a revert shows two faults."""
    graph, settings = evidence.graph, evidence.settings
    reworded = {run.id for run in evidence.runs if run.is_reworded}
    if not reworded or settings.goal is Goal.FIX:
        return None
    step = Axis(graph, read=axes.counting_as(Outcome.FAIL, lambda run: run.is_reworded)).search(search, evidence)
    if not isinstance(step, Verdict) or not reworded.intersection(step.proof):
        return step
    held = graph.holds(step.after or ()) or graph.ends[1]
    reported = [run for run in evidence.runs if run.fails and within(held, graph.holds(run.pair) or 0)]
    if not reported:
        end = Probe(graph.end)
        is_tried = evidence.runs_at(graph.ends[1]) or evidence.is_blocked(end)
        return None if is_tried else one_at_a_time(end, settings)
    if step.kind is not Kind.CULPRIT:
        return None
    failing = reported[0].pair
    reverted = Probe(axes.with_patch(graph, failing, step.in_range[-1]))
    result = turns_back(evidence, replace(step, after=failing), reverted, 1 - settings.confidence)
    if isinstance(result, Probes):
        return replace(result, likely=step.commits)
    return None if result is Comparison.SAME else replace(step, first_error=min(reworded.intersection(step.proof)))


def inside_the_pin(search: Search, evidence: Evidence, suspect: Suspect) -> Step | None:
    """Where the suspect moves a pin, the commits that it brings in. If none is at fault, the bump is tried itself."""
    graph, index = evidence.graph, suspect.commits.bit_length() - 1
    if suspect.commits.bit_count() > 1 or not (bump := graph.commits[index]).bumps:
        return None
    if bump.sha not in graph.packages:
        return OpenPin(bump)
    for package in graph.packages[bump.sha]:
        step = axes.inside_pin(evidence, index, package).search(search, evidence)
        if not isinstance(step, Verdict | Stuck):
            return step
        if isinstance(step, Verdict) and step.commits and _has_one_framework(step, graph.start):
            if step.dropped or not any(commit.drops for commit in step.commits):
                return replace(step, bumps=(*step.bumps, bump))
            if step.kind is Kind.CULPRIT:
                # A commit that the test needs is not at fault for being taken away.
                return replace(step, commits=(bump,), dropped=step.commits[0])
    return None


def inside_a_siblings_pin(search: Search, evidence: Evidence) -> Step | None:
    """A commit inside a pin has a control of its own, so its bump need not be singled out first."""
    graph, settings = evidence.graph, evidence.settings
    bumps = [it for it in evidence.suspects if graph.commits[it].bumps and graph.commits[it].sha in settings.siblings]
    if not (bumps and settings.uses(Heuristic.SIBLINGS) and any(tested.fails for tested in evidence.conclusive)):
        return None
    chances = belief_of(evidence).chances()
    likeliest = max(bumps, key=lambda it: chances[it])
    if chances[likeliest] < WORTH_RUNS:
        return None
    step = inside_the_pin(search, evidence, Suspect(1 << likeliest, chances[likeliest], ()))
    return (isinstance(step, Verdict) and still_in_force(evidence, step)) or step


def _has_one_framework(verdict: Verdict, framework: Pair) -> bool:
    sides = zip(verdict.before or (), verdict.after or (), framework, strict=False)
    return all(before == after for before, after, is_framework in sides if is_framework)


def through_the_stretch(search: Search, evidence: Evidence, suspect: Suspect) -> Step | None:
    """Where the suspects cannot be run, revert the commit that began that, or carry back the one that ended it."""
    graph, settings = evidence.graph, evidence.settings
    first, *others = graph.members(suspect.commits)
    start = graph.pair_at(first)
    blocked = evidence.at(graph.holds(start) or 0).inconclusive
    if not (others and blocked) or settings.culprit_only or graph.position(graph.holds(start) or 0) is None:
        return None
    breaker, fixer = graph.commits[first], graph.commits[others[-1]]
    before, last, end = graph.pairs_before(first)[0], graph.pairs_before(others[-1])[0], graph.pair_at(others[-1])
    tries = [axes.patched(graph, start, end, breaker, True, {start: before})]
    if fixer.repo == breaker.repo:
        tries.append(axes.patched(graph, start, last, fixer, False, {last: end}))
    # The failure in the stretch may be the reported one in other words. Then its revert cures the end too.
    is_failure = blocked[0].outcome is Outcome.OTHER and settings.goal is Goal.BREAK
    same_fault = axes.reverted_at(graph, end, breaker)
    tries.insert(0 if is_failure else len(tries), same_fault)
    for axis in tries:
        if axis.graph.candidates and not _never_works(axis, evidence):
            step = culprit_on(axis, search, evidence)
            if isinstance(step, Verdict) and axis is same_fault and is_failure:
                return replace(step, first_error=blocked[0].id, reworded_by=fixer)
            if step and not (isinstance(step, Verdict) and step.kind is Kind.RANGE):
                return step
    return None


def _never_works(axis: Axis, evidence: Evidence) -> bool:
    """Whether the first two runs with its patch were inconclusive, or the only one that it has."""
    own = [axis.read(run) for run in evidence.all_runs if any(map(is_patched, run.pair)) and axis.own(run.probe)]
    return len(own) >= min(2, axis.graph.candidates.bit_count()) and not any(run.is_conclusive for run in own)


def larger_step(search: Search, evidence: Evidence, verdict: Verdict) -> Step | None:
    """The commit that crosses an accuracy tolerance may add little. Then the one that used most of it is to blame."""
    graph, settings = evidence.graph, evidence.settings
    if verdict.kind is not Kind.CULPRIT or not verdict.before or graph.holds(verdict.before) in (None, graph.base):
        return None
    proof = [run for run in evidence.runs if run.id in verdict.proof and run.margin is not None]
    before, after = ([it.margin or 0 for it in proof if it.pair == side] for side in (verdict.before, verdict.after))
    if not (before and after) or settings.goal is Goal.FIX or settings.culprit_only:
        return None
    used, last_straw = median(before), median(after) - median(before)
    oldest = min((run for run in evidence.runs if run.margin is not None), key=lambda run: graph.holds(run.pair) or 0)
    if used < max(MOSTLY_USED, last_straw):
        return None
    least_step = max(last_straw, MOSTLY_USED / 2)
    if used - (oldest.margin or 0) < least_step:
        start = Probe(graph.start)
        is_tried = evidence.runs_at(graph.base) or evidence.is_blocked(start)
        return None if is_tried else replace(one_at_a_time(start, settings), likely=verdict.commits)
    step = culprit_on(axes.margin(graph, verdict.before, least_step), search, evidence)
    if not isinstance(step, Verdict):
        return step
    if step.kind is not Kind.CULPRIT or not (step.level_before and step.level_after):
        return None
    return replace(
        verdict,
        commits=step.commits,
        bumps=step.bumps,
        confidence=min(verdict.confidence, step.confidence),
        proof=(*verdict.proof, *step.proof),
        margins=(math.log(step.level_before), math.log(step.level_after)),
        crossed_by=verdict.commits[0],
    )


def shows_small_steps(evidence: Evidence) -> bool:
    """Whether a metric rises clearly more than once, and nowhere by the tolerance."""
    settings, least = evidence.settings, evidence.scale.least_step
    if not settings.metric or settings.culprit_only or not settings.uses(Heuristic.SMALL_STEPS):
        return False
    on_timeline = (tested for tested in evidence.conclusive if evidence.graph.position(tested.held) is not None)
    pairs = sorted(on_timeline, key=lambda tested: tested.held)
    repeated = [tested for tested in pairs if len(tested.scores) >= MEASUREMENTS]
    clear = sum(min(high.scores) - max(low.scores) >= SMALLEST * least for low, high in pairwise(repeated))
    return clear > 1 and all(median(high.scores) - median(low.scores) < least for low, high in pairwise(pairs))


def add_up_steps(search: Search, evidence: Evidence) -> Step | None:
    """A metric's ends differ, and no one step does: search with a smaller tolerance where neighbours differ most."""
    graph, scale, metric = evidence.graph, evidence.scale, evidence.settings.metric
    assert metric
    finer = replace(metric, tolerance=metric.tolerance * SMALLEST, reported=None)
    measured = {it.held: it for it in evidence.conclusive if graph.position(it.held) is not None}
    levels = [(median(measured[held].scores), measured[held].runs[-1].pair) for held in sorted(measured)]
    rises = sorted(((high - low, start, end) for (low, start), (high, end) in pairwise(levels)), reverse=True)
    steps: list[Verdict] = []
    for rise, start, end in rises[:MOST_STEPS]:
        if rise < SMALLEST * scale.least_step:
            break
        found = culprit_on(axes.part(graph, start, end, metric=finer), search, evidence)
        if isinstance(found, Probes | OpenPin):
            return found
        if found and found.level_before and found.level_after:
            if scale.score_of(found.level_after) - scale.score_of(found.level_before) >= scale.least_step:
                return found
            steps.append(found)
    if not steps:
        return None
    first, *others = sorted(steps, key=lambda step: graph.holds(step.after or ()) or 0)
    return replace(first, drift=True, second_causes=tuple(others), confidence=min(it.confidence for it in steps))
