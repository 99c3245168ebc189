from dataclasses import replace

import pytest

from benchmarks.simulation.machine import Machine
from benchmarks.simulation.world import Fault, World
from lastgood.search import review
from lastgood.search.fixes import flaky_rate, try_fix
from lastgood.search.follow_ups import head_passes
from lastgood.search.records import Answer, Goal, Metric, Probe
from tests.search.scenes import LINE, bisect, settings

LATENCY = {"settings": settings(metric=Metric(False, 0.05)), "good": 100, "bad": 140, "noise": 0.01}
FIX, BAD = Probe(("a50",)), Probe(("a40",))


def tried(world, seed=0, **since):
    """The answer on a50, and the runs that it took. `since` is what has changed in the world after the verdict."""
    verdict, _ = bisect(replace(world, causes=[Fault(("a12",))], small_steps={}), seed)
    rated = replace(since.pop("settings", world.settings), rate=flaky_rate(verdict, Goal.BREAK))
    machine = Machine(replace(world, settings=rated, **since), seed)
    verdict = replace(verdict, proof=(0,))
    return machine._until_done(lambda reviewed: ask(machine, verdict)), machine.runs


def ask(machine, verdict):
    evidence = review(LINE, [], machine.settings()).evidence
    return try_fix(type(evidence)(evidence.graph, machine.runs, evidence.settings), verdict, FIX, BAD)


def fixed(**details):
    return World(LINE, [Fault(("a12",), fixed_by="a50")], **details)


def test_a_steady_failure_is_shown_fixed_in_a_few_runs_of_both_pairs():
    answer, runs = tried(fixed())
    assert answer is Answer.FIXED
    assert {run.pair for run in runs} == {FIX.pair, BAD.pair}
    assert len(runs) <= 4


def test_one_failure_of_the_fix_is_enough_to_reject_it():
    answer, runs = tried(World(LINE, [Fault(("a12",))]))
    assert (answer, [run.pair for run in runs].count(FIX.pair)) == (Answer.STILL_FAILS, 1)


def test_a_pass_proves_nothing_once_the_bad_pair_passes_too():
    answer, runs = tried(fixed(), causes=[])
    assert answer is Answer.NOT_REPRODUCED
    assert len(runs) <= 8


@pytest.mark.parametrize("obstacle", ["broken", "masked"])
def test_a_fix_that_cannot_be_tested_is_not_a_fix(obstacle):
    assert tried(fixed(), **{obstacle: [Fault(("a50",))]})[0] is Answer.UNTESTABLE


def test_a_bad_pair_that_no_longer_builds_is_no_control():
    answer, runs = tried(fixed(), broken=[Fault(("a40",), fixed_by="a41")])
    assert (answer, len(runs) <= 3) == (Answer.NOT_REPRODUCED, True)


def test_a_spent_budget_gives_no_answer():
    assert tried(fixed(), settings=settings(minutes_left=60))[0] is Answer.BUDGET


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_flaky_failure_runs_as_often_as_its_rate_needs(seed):
    flaky = {"bad": 0.3, "settings": settings(rate=0.3)}
    answer, runs = tried(fixed(**flaky), seed)
    assert answer is Answer.FIXED
    assert 0.7 ** [run.pair for run in runs].count(FIX.pair) < 0.05
    assert tried(World(LINE, [Fault(("a12",))], **flaky), seed)[0] is Answer.STILL_FAILS


def test_the_head_is_tried_for_a_culprit_whose_error_was_reworded_later():
    causes, first_wording = [Fault(("a12",), fixed_by="a61")], [Fault(("a12",), fixed_by="a30")]
    verdict, machine = bisect(World(LINE, causes, masked=first_wording, masks_alike=True))
    assert verdict.first_error
    assert head_passes(review(LINE, machine.runs, machine.settings()), verdict, ("a61",), True).probes == (
        Probe(("a61",)),
    )


def test_a_slowdown_is_measured_by_turns():
    answer, runs = tried(fixed(**LATENCY))
    assert answer is Answer.FIXED
    assert [run.pair for run in runs[:6]] in ([FIX.pair, BAD.pair] * 3, [BAD.pair, FIX.pair] * 3)


def test_a_fix_that_wins_back_only_most_of_a_slowdown_is_not_a_fix():
    assert tried(fixed(**LATENCY, small_steps={"a50": 1.12}))[0] is Answer.STILL_FAILS
