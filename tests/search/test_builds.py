from dataclasses import replace

import pytest

from benchmarks.simulation.machine import Machine
from benchmarks.simulation.world import Fault
from lastgood.search import review
from lastgood.search.graph import timeline_pairs
from lastgood.search.records import Build, Outcome, Probe, Probes, Source
from tests.search.scenes import (
    LINE,
    TWO_REPOS,
    bisect,
    blamed,
    broken_by,
    builds_of,
    edited,
    runs,
    settings,
    step_after,
)


def test_ready_builds_come_first_and_the_proof_is_of_one_make():
    ready = frozenset(timeline_pairs(LINE)[::10])
    verdict, machine = bisect(broken_by("a31", settings=settings(ready=ready)))
    assert blamed(verdict) == ["a31"]
    assert machine.runs[0].source is Source.FETCHED
    assert machine.builds <= 5
    assert {run.source for run in machine.runs if run.id in verdict.proof} == {Source.BUILT}


def test_a_failed_fetch_is_not_asked_for_again():
    failed = Probe(("a30",), Source.FETCHED)
    assert step_after(LINE, [], settings(ready=frozenset({failed.pair}))).probes == (failed,)
    assert (
        failed
        not in step_after(LINE, [], settings(ready=frozenset({failed.pair}), unbuildable=frozenset({failed}))).probes
    )


def test_runs_of_different_recipes_prove_nothing_against_each_other():
    history = runs("a29:PPPPPP", recipe="old") + runs("a30:FFFFFF", first_id=7, recipe="new")
    known = settings(recipe="new", builds=(Build(("a30",), key="after", recipe="new"),))
    assert step_after(LINE, history, known).probes == (Probe(("a29",)),)


def test_ready_builds_that_disagree_with_ours_are_set_aside():
    machine = Machine(broken_by("a10", settings=settings(ready=frozenset({("a29",)}))))
    machine.runs += runs("a29:PPP", source=Source.FETCHED) + runs("a30:FFF a29:F", first_id=4)
    assert blamed(machine.bisect()) == ["a10"]
    assert all(run.source is Source.BUILT for run in machine.runs[3:])


def test_a_cached_build_off_the_timeline_is_used_and_one_outside_the_space_is_not():
    inside, outside = Probe(("a25", "b2")), Probe(("a22", "elsewhere"))
    assert step_after(TWO_REPOS, [], settings(builds=builds_of(inside, outside))).probes == (inside,)


def test_a_build_older_than_start_does_not_stand_in_for_it():
    history = runs("older:PPPPPP a1:FFFFFF")
    known = settings(older=frozenset({"older"}), builds=builds_of(Probe(("a1",))))
    assert step_after(LINE, history, known).probes == (Probe(LINE.start),)


def test_commits_that_need_no_rebuild_save_builds():
    commit_range = edited(LINE, {f"a{n}" for n in range(1, 61) if n % 10}, rebuilds=False)
    verdict, machine = bisect(broken_by("a25", commit_range=commit_range))
    assert blamed(verdict) == ["a25"]
    assert machine.builds <= bisect(broken_by("a25"))[1].builds - 2


def test_free_slots_get_different_pairs():
    step = step_after(LINE, [], settings(parallel=4, running=(Probe(("a30",)),)))
    assert len({("a30",), *(probe.pair for probe in step.probes)}) == 4


def test_a_build_that_can_no_longer_matter_is_cancelled():
    useless, useful = Probe(("a50",)), Probe(("a10",))
    step = step_after(LINE, runs("a20:FF"), settings(parallel=3, running=(useless, useful)))
    assert isinstance(step, Probes)
    assert step.cancel == (useless,)


def test_four_slots_reach_the_verdict_much_sooner():
    world = broken_by("a41")
    verdict, wide = bisect(replace(world, settings=settings(parallel=4)))
    assert blamed(verdict) == ["a41"]
    assert wide.clock < 0.7 * bisect(world)[1].clock


def test_a_build_that_failed_for_another_bisection_is_not_made_again():
    failed = frozenset(Probe((f"a{n}",)) for n in range(20, 40))
    _, machine = bisect(broken_by("a50", broken=[Fault(("a20",), "a40")], settings=settings(unbuildable=failed)))
    assert Outcome.UNBUILDABLE not in {run.outcome for run in machine.runs}


@pytest.mark.parametrize(("second_took", "price"), [(2, 2), (40, 40)], ids=["incremental", "always whole"])
def test_a_build_is_priced_by_what_it_compiles_again_as_the_builds_so_far_show(second_took, price):
    commit_range = edited(edited(LINE, {it.sha for it in LINE.timeline}, recompiles=0), {"a30"}, recompiles=1)
    built = settings(builds=builds_of(Probe(("a10",)), Probe(("a20",))), build_minutes={"0": 40, "1": second_took})
    prices = review(commit_range, [], built).evidence.prices
    assert [prices.setup(Probe((sha,))) for sha in ("a20", "a29", "a30")] == pytest.approx([0, price, 40], rel=0.01)
