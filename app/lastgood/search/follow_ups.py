"""What is asked once a culprit is known.

First, does its revert fix the bad pair, and does it need a partner? Those may change the verdict. Then, each with a
budget of its own: is it fixed at the head, and by which commit? And which part of the culprit is at fault (`parts.py`)?
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from lastgood.search import axes
from lastgood.search.belief import belief_of
from lastgood.search.compare import Comparison, one_at_a_time
from lastgood.search.detours import culprit_on, fixed_at, is_mostly_blocked, turns_back
from lastgood.search.engine import search
from lastgood.search.evidence import Evidence
from lastgood.search.fixes import cheapest, doubt_about_a_fix, flaky_rate, try_fix
from lastgood.search.graph import Graph, moved
from lastgood.search.isolate import Review
from lastgood.search.locate import Suspect, locate, most_telling
from lastgood.search.outlook import outlook
from lastgood.search.records import (
    Answer,
    Check,
    Commit,
    CommitRange,
    Goal,
    Kind,
    Outcome,
    Overturned,
    Pair,
    Probe,
    Probes,
    Purpose,
    RunRequest,
    SearchSettings,
    Step,
    Verdict,
)

# Follow-ups may take this many times what the search did: a second cause is a search of its own.
BUDGET = 2.0
_OWN_BUDGETS = (Purpose.FIX, Purpose.NARROW)
# A probe is cheap if it takes no more than this, with its build.
CHEAP_MINUTES = 10.0
_CHECKS = {Comparison.DIFFERENT: Check.FIXES, Comparison.SAME: Check.STILL_FAILS, Comparison.UNKNOWN: Check.NOT_CHECKED}


def follow_up(reviewed: Review, verdict: Verdict) -> Step:
    """The next follow-up runs, or the final verdict."""
    if verdict.kind is not Kind.CULPRIT or verdict.drift:
        return verdict
    evidence = within_budget(reviewed, verdict)
    step: Step = reviewed.urgent_step() or verdict
    for question in (_check_revert, _find_rewording, _find_partners):
        step = question(evidence, step) if isinstance(step, Verdict) else step
    return reviewed.step(step)


def head_passes(reviewed: Review, verdict: Verdict, head: Pair, rebuilds: bool) -> Probes | bool:
    evidence = within_budget(reviewed, verdict, Purpose.FIX)
    probe = cheapest(evidence, head, rebuilds)
    failing = Probe(verdict.after or evidence.graph.end)
    answer = probe if isinstance(probe, Probes) else try_fix(evidence, verdict, probe, failing)
    return reviewed.step(answer) if isinstance(answer, Probes) else answer is Answer.FIXED


def fixing_commits(
    reviewed: Review, verdict: Verdict, later: CommitRange, cited: Collection[str]
) -> Probes | tuple[Commit, ...]:
    """Of the commits from the bad pair to a head that passes. Those whose messages cite the culprit are tried first."""
    evidence = within_budget(reviewed, verdict, Purpose.FIX)
    axis = axes.after_the_verdict(evidence, later, goal=Goal.FIX, suspects=frozenset(cited))
    found = locate_cheaply(axis.evidence(evidence))
    return reviewed.step(found) if isinstance(found, Probes) else found


def locate_cheaply(evidence: Evidence) -> Probes | tuple[Commit, ...]:
    """The commits among which the outcome turns, as far as cheap runs can tell. No control follows."""
    settings, prices, found = evidence.settings, evidence.prices, locate(evidence)
    if isinstance(found, Suspect) and found.chance < settings.confidence:
        again = most_telling(evidence, found.options, 1 - found.chance, None)
        found = one_at_a_time(again, settings) if again else None
    if isinstance(found, Probes) and not is_mostly_blocked(evidence):
        cheap = [it for it in map(prices.supplied, found.probes) if prices.setup(it) + prices.test <= CHEAP_MINUTES]
        if (probes := prices.within_budget(cheap)) or settings.running:
            return Probes(probes=probes)
    leader, chance = belief_of(evidence).leader()
    if isinstance(leader, Kind) or chance < settings.confidence:
        return ()
    return tuple(evidence.graph.commits[index] for index in evidence.graph.members(leader))


def within_budget(reviewed: Review, verdict: Verdict, purpose: Purpose | None = None) -> Evidence:
    """The evidence for the follow-ups of one purpose, or for the first ones. Each pays only for its own runs."""
    graph, runs, settings = reviewed.evidence.graph, reviewed.evidence.all_runs, reviewed.evidence.settings

    def is_ours(request: RunRequest) -> bool:
        return request.purpose is purpose if purpose else request.purpose not in _OWN_BUDGETS

    spent = sum(run.minutes for run in runs if run.id > max(verdict.proof) and is_ours(run.request))
    searched = sum(run.minutes for run in runs if run.id <= max(verdict.proof))
    # What the search took says little where it had a sibling's builds and culprit.
    alone = SearchSettings(costs=settings.costs, metric=settings.metric, rate=verdict.rate_after)
    searched = max(searched, outlook(Evidence(graph, [], alone)).minutes_left)
    minutes = min(settings.minutes_left, BUDGET * searched - spent)
    running = tuple(probe for probe in settings.running if is_ours(probe.request))
    rate = flaky_rate(verdict, settings.goal) or settings.rate
    if purpose and verdict.first_error:
        # By now the culprit's error is known to have had other words.
        runs = list(map(axes.counting_as(Outcome.FAIL, lambda run: run.is_reworded), runs))
    return Evidence(graph, runs, replace(settings, minutes_left=minutes, rate=rate, running=running))


def _check_revert(evidence: Evidence, verdict: Verdict) -> Step:
    graph, settings = evidence.graph, evidence.settings
    if settings.goal is Goal.FIX:
        return verdict
    # What brought a package's commit in is what can be reverted.
    culprit = verdict.in_range[-1]
    probe = cheapest(evidence, axes.with_patch(graph, graph.end, culprit), culprit.rebuilds or not graph.overlays)
    result = probe if isinstance(probe, Probes) else turns_back(evidence, verdict, probe, doubt_about_a_fix(evidence))
    if isinstance(result, Probes):
        return result
    second = _second_cause(evidence, verdict, culprit) if result is Comparison.SAME else None
    if second is not None and not isinstance(second, Verdict):
        return second
    return replace(verdict, revert=_CHECKS[result], second_causes=(second,) if second else ())


def _second_cause(evidence: Evidence, verdict: Verdict, culprit: Commit) -> Step | None:
    """The same search over the commits after the culprit, with the culprit reverted in every pair."""
    graph = evidence.graph
    start = graph.pairs[graph.arrival[graph.index[culprit.repo, culprit.sha]]]
    # Reverted on top of itself, a culprit on the timeline gives the pair before it, which has been run already.
    on_timeline = graph.holds(verdict.after or start) == graph.holds(start) and len(culprit.parents) < 2
    same = {start: verdict.before} if on_timeline and verdict.before else {}
    second = culprit_on(axes.patched(graph, start, graph.end, culprit, True, same), search, evidence)
    if not isinstance(second, Verdict):
        return second
    # If the pair before the second cause passes without the revert too, the first break had been fixed.
    before = graph.pairs_before(graph.index[second.in_range[0].repo, second.in_range[0].sha])[0]
    result = turns_back(evidence, verdict, Probe(before), 1 - evidence.settings.confidence)
    if result is Comparison.DIFFERENT and (fixed := fixed_at(evidence, verdict)):
        return fixed if isinstance(fixed, Probes) else Overturned()
    return result if isinstance(result, Probes) else second


def _find_rewording(evidence: Evidence, verdict: Verdict) -> Step:
    if verdict.first_error is None or verdict.reworded_by:
        return verdict
    reworded = {run.id for run in evidence.runs if run.is_reworded}
    found = axes.other_failure(evidence.graph, Outcome.PASS, reworded).turning_commit(evidence)
    if not isinstance(found, Probes):
        return replace(verdict, reworded_by=found)
    probes = evidence.prices.within_budget(list(map(evidence.prices.supplied, found.probes)))
    return replace(found, probes=probes) if probes or evidence.settings.running else verdict


def _find_partners(evidence: Evidence, verdict: Verdict, bad: Pair | None = None) -> Step:
    """The same search over the other repositories' commits, with those of the commits found so far held at `bad`."""
    graph, doubt = evidence.graph, 1 - evidence.settings.confidence
    bad = bad or verdict.after
    if not bad or graph.holds(bad) is None or verdict.bumps or verdict.dropped or verdict.crossed_by:
        return verdict
    held = {commit.repo for commit in verdict.commits}
    oldest = tuple(revision if repo in held else graph.start[repo] for repo, revision in enumerate(bad))
    if graph.holds(oldest) == graph.holds(bad) or verdict.first_error:
        return verdict
    # Most culprits need no partner, and the oldest partners show that in one build.
    result = turns_back(evidence, verdict, Probe(oldest), doubt)
    if result is Comparison.UNKNOWN and (pinned := _at_pins(graph, oldest, verdict.commits[0], held)) != oldest:
        oldest, result = pinned, turns_back(evidence, verdict, Probe(pinned), doubt)
    if isinstance(result, Probes):
        return result
    axis = axes.part(graph, oldest, bad, mix=False)
    partner = None if result is Comparison.SAME else culprit_on(axis, search, evidence)
    if not isinstance(partner, Verdict) or partner.kind is not Kind.CULPRIT:
        return verdict if partner is None or isinstance(partner, Verdict) else partner
    together = replace(
        verdict,
        kind=Kind.INTERACTION,
        commits=verdict.commits + partner.commits,
        confidence=min(verdict.confidence, partner.confidence),
        proof=tuple(sorted({*verdict.proof, *partner.proof})),
    )
    return _find_partners(evidence, together, partner.after) if partner.after else together


def _at_pins(graph: Graph, pair: Pair, culprit: Commit, held: set[int]) -> Pair:
    """The pair with the partners that were pinned when the culprit arrived: the oldest that are meant to build."""
    for commit in graph.timeline[: graph.arrival[graph.index[culprit.repo, culprit.sha]]]:
        for repo, sha in commit.pins:
            if commit.repo in held and repo not in held and (repo, sha) in graph.index:
                pair = moved(pair, repo, sha)
    return pair
