from dataclasses import replace
from itertools import pairwise

import pytest

from benchmarks.simulation.machine import Machine
from benchmarks.simulation.shop import Accident
from benchmarks.simulation.world import Fault, World
from lastgood.search.records import Build, Kind, Metric, Outcome, Probe, Purpose, RunRequest, Widen
from tests.search.scenes import (
    LINE,
    TWO_REPOS,
    bisect,
    blamed,
    broken_by,
    edited,
    proof_of,
    runs,
    settings,
    step_after,
    suffering,
    unpatchable,
)

TWO_SLOTS = suffering(slots=("a", "b"))


def assert_controlled(verdict, machine):
    proof = proof_of(verdict, machine)
    first, second = dict.fromkeys(run.build for run in proof)
    assert {first.pair, second.pair} == {verdict.before, verdict.after}
    assert first.clean and second.clean and first.builder == second.builder
    made = list(dict.fromkeys(run.build for run in machine.runs if run.build))
    assert abs(made.index(first) - made.index(second)) == 1
    assert all(run.request.clean_test for run in proof)
    assert len({run.tester for run in proof}) == 1
    assert sum(one.pair != other.pair for one, other in pairwise(proof)) >= 3


@pytest.mark.parametrize("seed", range(3))
def test_one_slot_builds_both_sides_clean_and_one_tests_them_by_turns(seed):
    assert_controlled(*bisect(broken_by("a23", shop=TWO_SLOTS), seed))


@pytest.mark.parametrize("culprit", ["a13", "a28", "a49"])
def test_sides_that_the_search_has_built_clean_in_turn_need_no_further_build(culprit):
    verdict, machine = bisect(broken_by(culprit))
    assert_controlled(verdict, machine)
    assert {run.request.purpose for run in machine.runs if run.request.clean_build} == {Purpose.SEARCH}
    builds = tuple(machine.cache.values())
    verdict, sibling = bisect(broken_by(culprit, settings=settings(suspects=frozenset({culprit}), builds=builds)))
    assert (blamed(verdict), sibling.builds) == ([culprit], 0)


@pytest.mark.parametrize("culprit", ["a16", "a26"])
@pytest.mark.parametrize("moment", range(7, 14))
def test_a_compiler_that_breaks_between_two_builds_gets_no_commit_blamed(culprit, moment):
    verdict, _ = bisect(broken_by(culprit, shop=suffering(Accident.COMPILER_UPDATE, moment=moment)))
    assert blamed(verdict) == [culprit] or verdict.kind is Kind.ENVIRONMENT


def test_the_bad_side_is_built_first_if_its_earlier_build_has_gone():
    [probe] = step_after(LINE, runs("a29:PPPPPPPPPPPP a30:FFFFFFFFFFFF"), settings()).probes
    assert (probe.pair, probe.request.clean_build) == (("a30",), True)


def test_no_side_is_built_beside_a_build_that_another_search_has_left():
    old = Build(("a30",), key="old", clean=True)
    known = settings(suspects=frozenset({"a30"}), builds=(Build(("a29",), key="incremental"), old))
    verdict, machine = bisect(broken_by("a30", settings=known))
    assert old in {run.build for run in machine.runs} - {run.build for run in proof_of(verdict, machine)}
    assert_controlled(verdict, machine)


def test_the_edges_of_a_range_and_a_second_cause_have_controls_too():
    verdict, machine = bisect(unpatchable("a22", broken=[Fault(("a20",), "a24")], shop=TWO_SLOTS))
    assert verdict.kind is Kind.RANGE
    assert_controlled(verdict, machine)
    verdict, machine = bisect(World(LINE, [Fault(("a12",)), Fault(("a40",))], shop=TWO_SLOTS))
    assert_controlled(machine.follow_up(verdict).second_causes[0], machine)


def test_runs_without_a_control_name_a_likely_commit_and_no_verdict():
    step = step_after(LINE, runs("a29:PPPPPPPPPPPP a30:FFFFFFFFFFFF"), settings())
    assert [commit.sha for commit in step.likely] == ["a30"]
    assert (step.probes[0].request.purpose, step.probes[0].request.clean_build) == (Purpose.CONTROL, True)


def test_a_control_costs_at_most_one_build_and_none_where_builds_are_hermetic():
    culprits = ("a7", "a23", "a38", "a51")
    plain, hermetic = (
        [bisect(broken_by(sha, settings=settings(hermetic=is_so)))[1] for sha in culprits] for is_so in (False, True)
    )
    assert [one.builds - other.builds for one, other in zip(plain, hermetic, strict=True)] == [1, 0, 0, 1]
    assert not any(run.build.clean for machine in hermetic for run in machine.runs)


def test_sides_that_need_no_rebuild_share_one_clean_binary_of_their_own():
    commit_range = edited(LINE, {f"a{n}" for n in range(11, 40)}, rebuilds=False, overlays=True)
    verdict, machine = bisect(broken_by("a25", commit_range=commit_range))
    binaries = {run.build.base or run.build for run in proof_of(verdict, machine)}
    assert [(binary.clean, binary.pair in (verdict.before, verdict.after)) for binary in binaries] == [(True, True)]


def test_a_control_whose_slot_has_gone_starts_again_on_another():
    bound = Probe(("a30",), request=RunRequest(Purpose.CONTROL, tester="gone"))
    assert step_after(LINE, [], settings(running=(bound,), testers={"here": "here"})).cancel == (bound,)
    assert not step_after(LINE, [], settings(running=(bound,))).cancel


def test_once_one_side_needs_the_lasting_cache_both_get_it():
    clean = runs("a29:P a30:F", first_id=20, request=RunRequest(Purpose.CONTROL, clean_test=True))
    history = [*runs("a29:PPPPPP a30:FFFFFF"), clean[0], replace(clean[1], lasting_cache=True)]
    [probe] = step_after(LINE, history, settings(costs=replace(settings().costs, build=0))).probes
    assert (probe.pair, probe.request.lasting_cache) == (("a29",), True)


def test_a_machine_that_slows_down_with_every_run_makes_no_step():
    measuring = settings(metric=Metric(False, 0.05, reported=130))
    shop = suffering(Accident.WARMING_UP, moment=1000)
    assert not bisect(World(LINE, settings=measuring, good=100, noise=0.003, shop=shop))[0].commits


def test_environment_is_said_after_clean_builds_by_two_workers():
    verdict, machine = bisect(World(LINE, good=1, shop=TWO_SLOTS))
    proof = proof_of(verdict, machine)
    assert verdict.kind is Kind.ENVIRONMENT
    assert {(run.pair, run.build.clean, run.build.builder) for run in proof} == {(("a0",), True, it) for it in "ab"}


@pytest.mark.parametrize("is_fixed_there", [True, False])
def test_the_good_pair_that_was_given_is_run_before_its_merge_base_speaks_for_it(is_fixed_there):
    failure = Fault((), "release" if is_fixed_there else None)
    machine = Machine(World(LINE, [failure], settings(given_start=("release",))))
    end = machine.bisect()
    assert end == Widen() if is_fixed_there else end.kind is Kind.ENVIRONMENT
    assert {run.outcome for run in machine.runs if run.pair == ("release",)} == {
        Outcome.PASS if is_fixed_there else Outcome.FAIL
    }


def test_a_partner_has_a_control_of_its_own():
    verdict, machine = bisect(broken_by("a30", "b3", commit_range=TWO_REPOS))
    final = machine.follow_up(verdict)
    partners = [run for run in proof_of(final, machine) if run.id not in verdict.proof]
    assert {(run.pair, run.build.clean) for run in partners} == {(("a30", "b2"), True), (("a30", "b3"), True)}
