import math
from dataclasses import replace

import pytest

from benchmarks.simulation.machine import Machine
from benchmarks.simulation.world import Fault, World
from lastgood.search.records import Goal, Kind, Metric, Stuck
from tests.search.scenes import LINE, bisect, blamed, broken_by, runs, settings, step_after


def measured(reported=None, higher_is_better=False, **others):
    return settings(metric=Metric(higher_is_better, tolerance=0.05, reported=reported), **others)


@pytest.mark.parametrize(
    ("good", "bad", "noise"), [(1.5, 1.35, 0.03), (100, 900, 0.01), (100, 106, 0), (-10, -8, 0.01)]
)
def test_a_step_is_found_with_its_levels(good, bad, noise):
    verdict, _ = bisect(
        broken_by("a22", settings=measured(higher_is_better=good > bad), good=good, bad=bad, noise=noise)
    )
    assert blamed(verdict) == ["a22"]
    assert (verdict.level_before, verdict.level_after) == pytest.approx((good, bad), rel=0.04)
    assert len(verdict.proof) >= 6


@pytest.mark.parametrize("bad", [104.5, 80])
def test_a_step_within_the_tolerance_or_for_the_better_is_not_blamed(bad):
    verdict, _ = bisect(broken_by("a22", settings=measured(reported=120), good=100, bad=bad, noise=0.005))
    assert (verdict.kind, verdict.commits) == (Kind.NOT_REPRODUCED, ())


@pytest.mark.parametrize(("reported", "kind"), [(101, Kind.ENVIRONMENT), (130, Kind.NOT_REPRODUCED)])
def test_without_a_step_the_reported_value_tells_what_happened(reported, kind):
    assert bisect(World(LINE, settings=measured(reported), good=100, noise=0.01))[0].kind is kind


def test_one_wild_measurement_misleads_nobody():
    machine = Machine(broken_by("a50", settings=measured(), good=100, bad=115, noise=0.01))
    machine.runs += runs("a20:P", value=400)
    assert blamed(machine.bisect()) == ["a50"]


def test_a_fix_is_a_step_for_the_better():
    world = World(LINE, [Fault((), "a22")], measured(120, goal=Goal.FIX), good=100, bad=120, noise=0.01)
    assert blamed(bisect(world)[0]) == ["a22"]


@pytest.mark.parametrize("value", [None, math.nan])
def test_runs_without_a_measurement_tell_nothing(value):
    blank = [replace(run, value=value) for run in runs("a0:P a60:P")]
    assert step_after(LINE, blank, measured()) == Stuck(run=2)


def test_small_steps_that_add_up_to_more_than_the_tolerance_are_all_named():
    steps = {"a9": 1.02, "a31": 1.03, "a50": 1.025}
    verdict, _ = bisect(World(LINE, settings=measured(108), good=100, noise=0.002, small_steps=steps))
    assert verdict.drift
    assert [blamed(step) for step in (verdict, *verdict.second_causes)] == [[sha] for sha in steps]


@pytest.mark.parametrize(("large", "straw", "guilty"), [(0.85, 0.1, "a12"), (0.2, 0.9, "a40")])
def test_the_commit_that_uses_up_most_of_an_accuracy_tolerance_is_blamed(large, straw, guilty):
    verdict, _ = bisect(broken_by("a12", "a40", margins={"a0": 0.1, "a12": large, "a40": straw}))
    assert blamed(verdict) == [guilty]
    assert (verdict.crossed_by and verdict.crossed_by.sha) == ("a40" if guilty == "a12" else None)
