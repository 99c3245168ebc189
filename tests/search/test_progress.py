import pytest

from benchmarks.simulation.world import World
from tests.search.scenes import LINE, bisect, broken_by, edited, outlook_after, settings


def test_the_plan_is_near_what_the_search_then_takes():
    plan = outlook_after(LINE, [], settings())
    assert plan.commits_left == 60
    assert plan.minutes_left == pytest.approx(bisect(broken_by("a22"))[1].minutes, rel=0.25)


def test_the_chances_add_up_and_leave_out_ignored_commits():
    view = outlook_after(edited(LINE, {"a5"}, weight=0), [], settings())
    assert "a5" not in view.chances
    assert sum(view.chances.values()) + view.no_culprit == pytest.approx(1)


def test_at_the_verdict_one_commit_and_no_time_are_left():
    _, machine = bisect(broken_by("a22"))
    view = outlook_after(LINE, machine.runs, machine.settings())
    assert (view.commits_left, view.minutes_left) == (1, 0)
    assert view.chances["a22"] > 0.99


def test_no_commits_are_left_when_none_is_at_fault():
    _, machine = bisect(World(LINE, good=1))
    assert outlook_after(LINE, machine.runs, machine.settings()).commits_left == 0
