from dataclasses import replace

import pytest

from benchmarks.simulation.machine import Machine
from benchmarks.simulation.world import Fault, World, with_package
from lastgood.search import axes, review
from lastgood.search.belief import belief_of
from lastgood.search.graph import timeline_pairs
from lastgood.search.records import Check, Costs, Kind, Source
from tests.search.scenes import (
    LINE,
    bisect,
    blamed,
    broken_by,
    edited,
    proof_of,
    runs,
    settings,
    tried,
)

# Every third commit is compiled, and every sixth has Python too.
LAYERED = edited(
    edited(LINE, {f"a{n}" for n in range(61) if n % 3}, rebuilds=False, overlays=True),
    {f"a{n}" for n in range(0, 61, 6)},
    overlays=True,
)
MIXING = settings(costs=Costs(45, 5, 2, 1), mix=True, ready=frozenset(timeline_pairs(LAYERED)[::30]))


@pytest.mark.parametrize("culprit", ["a8", "a23", "a47"])
def test_a_python_culprit_takes_one_build(culprit):
    verdict, machine = bisect(broken_by(culprit, commit_range=LAYERED, settings=MIXING))
    assert (blamed(verdict), machine.builds) == ([culprit], 1)
    assert any(run.build.mixed and run.build.base.source is Source.FETCHED for run in machine.runs)
    assert not any(run.build.mixed for run in proof_of(verdict, machine))


def test_without_mix_no_binary_is_anothers():
    _, machine = bisect(broken_by("a23", commit_range=LAYERED, settings=replace(MIXING, mix=False)))
    assert not any(run.build.mixed for run in machine.runs)


@pytest.mark.parametrize("culprit", ["a21", "a23", "a24", "a28"])
def test_a_mix_that_fails_as_the_report_does_blames_nobody(culprit):
    liars = frozenset({"a6", "a12", "a18"})
    world = broken_by(
        culprit, commit_range=LAYERED, settings=MIXING, needs_binary=liars, needs_python=liars, misleading=liars
    )
    assert blamed(bisect(world)[0]) == [culprit]


def test_where_no_mix_works_few_are_tried():
    both = frozenset(f"a{n}" for n in range(0, 61, 3))
    verdict, machine = bisect(
        broken_by("a23", commit_range=LAYERED, settings=MIXING, needs_binary=both, needs_python=both)
    )
    assert blamed(verdict) == ["a23"]
    assert sum(not run.is_conclusive for run in machine.runs) <= 6


def test_the_revert_of_a_python_commit_is_laid_over():
    verdict, machine = bisect(broken_by("a23", commit_range=LAYERED, settings=MIXING))
    assert (machine.follow_up(verdict).revert, machine.builds) == (Check.FIXES, 1)


@pytest.mark.parametrize(
    ("causes", "culprit"), [([Fault(("a3",))], "a3"), ([Fault(("a3",), "a43"), Fault(("a53",))], "a53")]
)
def test_a_possible_fix_in_python_is_laid_over_the_culprits_build(causes, culprit):
    commit_range = edited(LAYERED, {"a3", "a43"}, files=frozenset({"conv.py"}))
    machine = Machine(World(commit_range, causes, MIXING))
    machine.runs += runs("a2:P a3:F")
    assert blamed(machine.bisect()) == [culprit]
    picked = [run for run in machine.runs if run.pair == ("a3+a43",)]
    assert picked and all(run.build.base for run in picked)
    assert (("a43",) in [run.pair for run in machine.runs if not run.probe.binary]) == (culprit == "a53")


def test_a_package_with_its_own_build_is_searched_over_one_ready_framework():
    verdict, machine = bisect(
        with_package(broken_by("b17", commit_range=LAYERED, settings=MIXING), "a23", 40, minutes=10)
    )
    assert (blamed(verdict), [bump.sha for bump in verdict.bumps], machine.builds) == (["b17"], ["a23"], 0)
    assert {(run.pair, run.source) for run in proof_of(verdict, machine)} == {
        (("a30", it), Source.FETCHED) for it in ("b16", "b17")
    }
    assert machine.follow_up(verdict).revert is Check.FIXES


@pytest.mark.parametrize("minutes", [10, None])
def test_a_bump_that_is_itself_at_fault_is_blamed(minutes):
    verdict, _ = bisect(with_package(broken_by("a23"), "a23", 40, minutes))
    assert (verdict.kind, blamed(verdict), verdict.bumps) == (Kind.CULPRIT, ["a23"], ())


@pytest.mark.parametrize("minutes", [10, None])
def test_a_bump_is_blamed_where_only_the_older_framework_passes_inside_its_pin(minutes):
    world = broken_by("a23", masked=[Fault(("b20",), "a23"), Fault(("a23",), "b20")])
    verdict, machine = bisect(with_package(world, "a23", 40, minutes))
    assert (blamed(verdict), verdict.bumps) == (["a23"], ())
    assert len(machine.runs) <= 35


def test_a_package_is_not_looked_into_while_its_bump_is_not_suspected():
    world = with_package(broken_by("a40"), "a23", 40, minutes=10)
    verdict, machine = bisect(world)
    assert (blamed(verdict), machine.commit_range.packages) == (["a40"], {})


def test_failures_outside_a_pin_show_that_the_failure_inside_it_is_steady():
    world = with_package(broken_by("b20"), "a23", 20, minutes=10)
    opened = world.opened(world.commit_range, "a23")

    def inner_belief(outer_runs):
        evidence = review(opened, runs(outer_runs + " a23/b0:P a23/b19:PP a23/b20:F"), settings()).evidence
        return belief_of(axes.inside_pin(evidence, 22, world.packages["a23"]).evidence(evidence)).leader()[1]

    assert inner_belief("a23/:FFPF") < inner_belief("a23/:F") < 0.9 < inner_belief("a23/:F a40/:FFF")


def test_pins_nest():
    verdict, _ = bisect(with_package(with_package(broken_by("c9"), "a23", 5, None), "b3", 20, None))
    assert (blamed(verdict), [bump.sha for bump in verdict.bumps]) == (["c9"], ["b3", "a23"])


def test_a_pin_that_moves_backwards_is_blamed_for_the_commit_that_it_drops():
    verdict, _ = bisect(with_package(World(LINE, [Fault((), "b7")]), "a23", 20, minutes=10, backwards=True))
    assert (blamed(verdict), verdict.dropped.drops) == (["a23"], "b7")


@pytest.mark.parametrize("culprit", ["b5", "b35"])
def test_each_commit_of_a_package_is_tried_with_the_framework_that_works(culprit):
    world = broken_by(culprit, masked=[Fault(("b20",), "a23"), Fault(("a23",), "b20")])
    verdict, machine = bisect(with_package(world, "a23", 40, minutes=None))
    assert blamed(verdict) == [culprit]
    assert len([pair for pair in tried(machine) if pair[1]]) <= 9
