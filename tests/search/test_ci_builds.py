from dataclasses import replace

import pytest

from benchmarks.simulation.shop import Accident
from benchmarks.simulation.world import Fault
from lastgood.search.graph import timeline_pairs
from lastgood.search.records import Build, Cause, Kind, RunRequest, Source
from tests.search.scenes import (
    LINE,
    bisect,
    blamed,
    broken_by,
    causes,
    edited,
    proof_of,
    runs,
    settings,
    step_after,
    suffering,
    tried,
)

EVERY_PAIR = frozenset(timeline_pairs(LINE))
PYTHON = edited(LINE, {"a29", "a30"}, rebuilds=False, overlays=True)
REUSED = {("a29",): ("a28",), ("a30",): ("a28",)}


def with_ci(culprit, ready=EVERY_PAIR, **details):
    return broken_by(culprit, settings=settings(ready=ready), **{"from_ci": ready, **details})


def sources_of_proof(world):
    verdict, machine = bisect(world)
    assert blamed(verdict) == list(world.causes[0].needs)
    return {run.source for run in proof_of(verdict, machine)}


def test_ci_builds_of_the_suspect_and_its_parent_are_its_control():
    verdict, machine = bisect(with_ci("a31"))
    proof = proof_of(verdict, machine)
    assert (blamed(verdict), machine.builds) == (["a31"], 0)
    assert {run.pair for run in proof} == {("a30",), ("a31",)}
    assert all(run.request.clean_test for run in proof)


@pytest.mark.parametrize("lacking", [("a30",), ("a31",)])
def test_control_is_built_when_a_side_is_missing_or_records_no_toolchain(lacking):
    assert sources_of_proof(with_ci("a31", ready=EVERY_PAIR - {lacking})) == {Source.BUILT}
    assert sources_of_proof(with_ci("a31", from_ci=EVERY_PAIR - {lacking})) == {Source.BUILT}


def test_ignored_parent_is_not_replaced_by_an_older_ci_build():
    world = with_ci("a31", ready=EVERY_PAIR - {("a30",)}, commit_range=edited(LINE, {"a30"}, weight=0.0))
    assert sources_of_proof(world) == {Source.BUILT}


def test_commit_at_which_the_runner_s_image_changed_is_not_blamed():
    verdict, machine = bisect(with_ci("a50", shop=suffering(Accident.NEW_RUNNER_IMAGE, from_commit="a20")))
    assert (blamed(verdict), causes(machine)) == (["a50"], [Cause.READY_BUILD])


def test_child_of_a_culprit_whose_wheel_is_stale_is_not_blamed():
    shop = replace(suffering(Accident.MISLABELLED_WHEEL), mislabelled={("a31",): ("a30",)})
    assert sources_of_proof(with_ci("a31", shop=shop)) == {Source.BUILT}


@pytest.mark.parametrize(
    ("culprit", "source"), [("a29", Source.FETCHED), ("a30", Source.FETCHED), ("a31", Source.BUILT)]
)
def test_wheel_with_an_older_binary_is_a_side_only_if_the_other_shares_it(culprit, source):
    assert sources_of_proof(with_ci(culprit, commit_range=PYTHON, reused=REUSED)) == {source}


def test_compiled_commit_is_not_blamed_for_what_a_reused_binary_hid():
    world = with_ci("a29", commit_range=PYTHON, reused=REUSED, shop=suffering(Accident.WRONG_NO_REBUILD))
    assert sources_of_proof(world) == {Source.BUILT}


def test_commit_that_may_have_fixed_the_break_is_tried_on_its_ready_build():
    commit_range = edited(LINE, {"a11", "a40"}, files=frozenset({"conv.cpp"}))
    verdict, machine = bisect(with_ci("a11", commit_range=commit_range))
    assert (blamed(verdict), machine.builds, ("a40",) in tried(machine)) == (["a11"], 0, True)


@pytest.mark.parametrize("fix", range(12, 58, 9))
def test_break_that_was_reverted_is_not_blamed_on_the_word_of_ci_builds(fix):
    world = with_ci("a11", commit_range=edited(LINE, {f"a{fix}"}, reverts="a11"))
    verdict, _ = bisect(replace(world, causes=[Fault(("a11",), f"a{fix}"), Fault((f"a{fix + 2}",))]))
    assert blamed(verdict) == [f"a{fix + 2}"]


def test_ready_builds_of_two_toolchains_prove_nothing_although_we_cannot_build():
    def ready_runs(toolchain):
        builds = [
            Build((sha,), Source.FETCHED, sha, toolchain=it) for sha, it in (("a29", "gcc 12"), ("a30", toolchain))
        ]
        made = runs("a29:P a30:F " * 6, source=Source.FETCHED, request=RunRequest(clean_test=True))
        seen = [*(replace(run, build=builds[run.fails]) for run in made), *runs("a29:U a30:U", first_id=50)]
        return step_after(LINE, seen, settings(builds=tuple(builds), ready=EVERY_PAIR))

    assert (blamed(ready_runs("gcc 12")), ready_runs("gcc 13").kind) == (["a30"], Kind.INCONCLUSIVE)
