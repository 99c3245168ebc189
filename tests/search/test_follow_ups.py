from dataclasses import replace

import pytest

from benchmarks.simulation.world import Fault, World, history
from lastgood.search import follow_up, review
from lastgood.search.records import Check, Kind, Metric
from tests.search.scenes import (
    LINE,
    TWO_REPOS,
    bisect,
    blamed,
    broken_by,
    edited,
    settings,
)


def followed_up(world):
    verdict, machine = bisect(world)
    builds = machine.builds
    return machine.follow_up(verdict), machine.builds - builds


def test_a_lone_culprit_costs_one_build_for_its_revert_and_one_for_partners():
    verdict, builds = followed_up(broken_by("a30", commit_range=TWO_REPOS))
    assert (verdict.kind, verdict.revert, verdict.second_causes, builds) == (Kind.CULPRIT, Check.FIXES, (), 2)


@pytest.mark.parametrize(
    "details",
    [{}, {"bad": 0.5}, {"settings": settings(metric=Metric(False, 0.05)), "good": 100, "bad": 120, "noise": 0.01}],
)
def test_a_revert_that_still_fails_leads_to_the_second_cause(details):
    verdict, _ = followed_up(World(LINE, [Fault(("a12",)), Fault(("a40",))], **details))
    assert (blamed(verdict), verdict.revert) == (["a12"], Check.STILL_FAILS)
    (second,) = verdict.second_causes
    assert (blamed(second), second.after) == (["a40"], ("a40-a12",))


def test_the_partner_is_found_even_when_the_revert_conflicts():
    verdict, _ = followed_up(broken_by("a30", "b3", commit_range=TWO_REPOS, reverts_conflict=True))
    assert (verdict.kind, blamed(verdict), verdict.revert) == (Kind.INTERACTION, ["a30", "b3"], Check.NOT_CHECKED)


def test_an_interaction_may_take_three_repositories():
    assert blamed(followed_up(broken_by("a9", "b2", "c5", commit_range=history([0, 1, 2] * 10)))[0]) == [
        "a9",
        "c5",
        "b2",
    ]


def test_partners_that_are_too_old_to_build_give_way_to_the_pinned_ones():
    commit_range = edited(TWO_REPOS, {"a20"}, pins=((1, "b6"),))
    verdict, builds = followed_up(broken_by("a30", commit_range=commit_range, broken=[Fault(("a20",), fixed_by="b6")]))
    assert (verdict.kind, builds) == (Kind.CULPRIT, 3)


def test_a_spent_budget_ends_the_follow_ups():
    verdict, machine = bisect(broken_by("a30", "b3", commit_range=TWO_REPOS))
    final = follow_up(review(TWO_REPOS, machine.runs, replace(machine.settings(), minutes_left=0)), verdict)
    assert final == replace(verdict, revert=Check.NOT_CHECKED)


def test_a_verdict_without_a_culprit_has_nothing_to_follow():
    verdict, machine = bisect(World(LINE, good=1))
    assert machine.follow_up(verdict) is verdict


@pytest.mark.parametrize("needs", [("a30",), ("a30", "b3")])
def test_the_runs_of_follow_ups_do_not_upset_a_reopened_search(needs):
    verdict, machine = bisect(broken_by(*needs, commit_range=TWO_REPOS))
    machine.follow_up(verdict)
    builds = machine.builds
    assert (blamed(machine.bisect()), machine.builds) == (["a30"], builds)


def test_a_partner_search_stops_when_its_pairs_do_not_work_together():
    world = broken_by("b12", commit_range=TWO_REPOS, masked=[Fault(("b11",), "a33")])
    verdict, builds = followed_up(world)
    assert (verdict.kind, blamed(verdict)) == (Kind.CULPRIT, ["b12"])
    assert builds <= 6
