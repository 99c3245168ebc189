import pytest

from benchmarks.simulation.world import Fault, World, history
from lastgood.search.graph import timeline_pairs
from lastgood.search.records import Costs, Goal, Kind, Outcome, Probes
from tests.search.scenes import (
    LINE,
    TWO_REPOS,
    bisect,
    blamed,
    broken_by,
    edited,
    runs,
    settings,
    step_after,
    tried,
)


def test_timeline_pairs_move_one_repository_at_a_time():
    assert timeline_pairs(history([0, 1, 0])) == [("a0", "b0"), ("a1", "b0"), ("a1", "b1"), ("a2", "b1")]


@pytest.mark.parametrize(
    ("culprit", "before", "after"),
    [("a1", ("a0", "b0"), ("a1", "b0")), ("b7", ("a21", "b6"), ("a21", "b7")), ("b15", ("a45", "b14"), ("a45", "b15"))],
)
def test_a_culprit_is_proven_by_the_pairs_on_its_two_sides(culprit, before, after):
    verdict, machine = bisect(broken_by(culprit, commit_range=TWO_REPOS))
    assert (verdict.kind, blamed(verdict), verdict.before, verdict.after) == (Kind.CULPRIT, [culprit], before, after)
    proof = {(run.pair, run.outcome) for run in machine.runs if run.id in verdict.proof}
    assert proof == {(before, Outcome.PASS), (after, Outcome.FAIL)}
    assert (verdict.rate_before, verdict.rate_after) == (0, 1)


def test_five_repositories_are_searched_together():
    assert blamed(bisect(broken_by("d3", commit_range=history([0, 1, 2, 3, 4] * 6)))[0]) == ["d3"]


def test_the_ends_are_not_tested_by_habit():
    _, machine = bisect(broken_by("a25", settings=settings(costs=Costs(build=0, test=0.2))))
    assert {LINE.start, LINE.end}.isdisjoint(tried(machine))
    assert len(tried(machine)) <= 7


def test_one_pass_and_one_fail_are_not_yet_a_verdict():
    assert isinstance(step_after(LINE, runs("a29:P a30:F"), settings(suspects=frozenset({"a30"}))), Probes)


def test_a_flaky_failure_is_found_with_its_rates():
    verdict, _ = bisect(broken_by("a40", bad=0.3))
    assert blamed(verdict) == ["a40"]
    assert verdict.rate_before == 0
    assert 0.1 < verdict.rate_after < 0.6


def test_a_stray_failure_is_outvoted():
    assert blamed(bisect(broken_by("a50", stray=1))[0]) == ["a50"]


@pytest.mark.slow
def test_a_reported_rare_flake_is_followed_to_its_culprit():
    verdict, _ = bisect(broken_by("a2", commit_range=history([0] * 4), bad=0.05, settings=settings(rate=0.05)))
    assert blamed(verdict) == ["a2"]


@pytest.mark.parametrize("rate", [1, 0.5])
def test_a_fix_is_the_commit_after_which_it_stops_failing(rate):
    verdict, _ = bisect(World(LINE, [Fault((), fixed_by="a17")], settings(goal=Goal.FIX), bad=rate))
    assert (blamed(verdict), verdict.rate_after) == (["a17"], 0)
    assert verdict.rate_before > 0


def test_ignored_commits_cost_no_builds_but_the_true_parent():
    commit_range = edited(LINE, {f"a{n}" for n in range(1, 61)} - {"a20", "a40"}, weight=0)
    verdict, machine = bisect(broken_by("a40", commit_range=commit_range, settings=settings(hermetic=True)))
    assert (blamed(verdict), verdict.before, verdict.after) == (["a40"], ("a39",), ("a40",))
    assert machine.builds <= 4


def test_with_only_ignored_commits_those_are_searched():
    commit_range = edited(LINE, {commit.sha for commit in LINE.timeline}, weight=0)
    assert blamed(bisect(broken_by("a30", commit_range=commit_range))[0]) == ["a30"]
