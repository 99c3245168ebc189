from dataclasses import replace
from random import Random

import pytest

from benchmarks.simulation.mishaps import two_or_three_mishaps
from benchmarks.simulation.shop import Accident
from benchmarks.simulation.world import World
from lastgood.search.records import Cause, Goal, Kind, Metric, Mishap, Outcome, Purpose, Run, RunRequest
from tests.search.scenes import (
    LINE,
    bisect,
    blamed,
    broken_by,
    causes,
    edited,
    mishaps_in,
    runs,
    settings,
    step_after,
    suffering,
)

EVERY_TENTH = frozenset(f"a{n}" for n in range(0, 60, 10))


@pytest.mark.parametrize(
    ("accident", "cause"),
    [
        (Accident.STALE_OBJECT, Cause.INCREMENTAL),
        (Accident.CUT_OFF_FILE, Cause.INCREMENTAL),
        (Accident.POISONED_CACHE, Cause.CACHE),
    ],
)
def test_a_shortcut_that_fools_the_search_is_named_and_the_culprit_found(accident, cause):
    verdict, machine = bisect(broken_by("a34", shop=suffering(accident, renewing=EVERY_TENTH, moment=2)))
    assert (blamed(verdict), causes(machine)) == (["a34"], [cause])


@pytest.mark.parametrize(
    ("accident", "cause"), [(Accident.BAD_BUILDER, Cause.BUILDER), (Accident.SICK_DEVICE, Cause.TESTER)]
)
def test_a_slot_that_fails_what_another_passes_is_named(accident, cause):
    verdict, machine = bisect(broken_by("a57", shop=suffering(accident, slots=("a", "b"))))
    assert blamed(verdict) == ["a57"]
    assert [(it.cause, it.failing, it.passing) for it in machine.mishaps] == [(cause, "b", "a")]


@pytest.mark.parametrize("seed", range(12))
def test_a_worker_that_spoils_both_its_builds_and_its_tests_acquits_nobody(seed):
    shop = suffering(Accident.BAD_BUILDER, Accident.SICK_DEVICE, slots=("a", "b"))
    assert blamed(bisect(broken_by("a23", shop=shop), seed)[0]) == ["a23"]


def test_a_bad_builders_failure_does_not_vouch_for_a_compiler_that_breaks_between_the_sides():
    puzzle = two_or_three_mishaps(Random("two_or_three_mishaps/7233"))
    assert {Accident.BAD_BUILDER, Accident.COMPILER_UPDATE} <= puzzle.world.shop.accidents
    assert not puzzle.blames_innocent(bisect(puzzle.world, 7233)[0])


def test_a_builder_is_not_faulted_for_what_only_its_incremental_builds_do():
    for seed in range(4):
        _, machine = bisect(broken_by("a57", shop=suffering(Accident.CUT_OFF_FILE, slots=("a", "b"))), seed)
        assert Cause.BUILDER not in causes(machine)


def test_a_flaky_test_on_two_slots_is_no_mishap():
    for seed in range(4):
        verdict, machine = bisect(broken_by("a33", bad=0.5, shop=suffering(slots=("a", "b"))), seed)
        assert (blamed(verdict), causes(machine)) == (["a33"], [])


@pytest.mark.parametrize("hermetic", [False, True])
@pytest.mark.parametrize("culprit", ["a1", "a31", "a60"])
def test_an_ignored_culprit_is_found(culprit, hermetic):
    commit_range = edited(LINE, {"a1", "a30", "a31", "a32", "a60"}, weight=0)
    assert blamed(bisect(broken_by(culprit, commit_range=commit_range, settings=settings(hermetic=hermetic)))[0]) == [
        culprit
    ]


def test_a_commit_wrongly_said_to_need_no_rebuild_is_found():
    commit_range = edited(LINE, {f"a{n}" for n in range(21, 40)}, rebuilds=False, overlays=True)
    verdict, machine = bisect(broken_by("a33", commit_range=commit_range, shop=suffering(Accident.WRONG_NO_REBUILD)))
    assert blamed(verdict) == ["a33"]
    assert Cause.OVERLAY in causes(machine)


@pytest.mark.parametrize(
    ("accident", "cause"), [(Accident.DRIVER_UPDATE, Cause.ENVIRONMENT), (Accident.SILENT_UPDATE, Cause.TIME)]
)
def test_an_update_in_mid_search_is_no_flakiness(accident, cause):
    verdict, machine = bisect(broken_by("a44", shop=suffering(accident, moment=6)))
    assert (verdict.kind, causes(machine)) == (Kind.ENVIRONMENT, [cause])


@pytest.mark.parametrize(("earlier", "has_changed"), [("fpp" * 8, True), ("fffffffp" * 3, False)])
def test_flaky_good_pair_that_stops_passing_is_not_waited_for_for_ever(earlier, has_changed):
    outcomes = {"f": Outcome.FAIL, "p": Outcome.PASS}
    flaky = [Run(number, ("a30",), outcomes[letter]) for number, letter in enumerate(earlier)]
    streak = [Run(100 + number, ("a0",), Outcome.FAIL, request=RunRequest(Purpose.CONTROL)) for number in range(17)]
    streak.append(Run(200, ("a30",), Outcome.FAIL))
    assert (Mishap(cause=Cause.TIME, runs=tuple(run.id for run in flaky)) in mishaps_in(flaky + streak)) is has_changed


@pytest.mark.parametrize("goal", Goal)
@pytest.mark.parametrize("moment", [4, 5, 6, 7])
def test_machine_that_is_mended_in_mid_search_is_no_rare_flake(moment, goal):
    verdict, machine = bisect(World(LINE, settings=settings(goal=goal), shop=suffering(Accident.OUTAGE, moment=moment)))
    assert (verdict.kind, causes(machine)) == (Kind.NOT_REPRODUCED, [Cause.RECOVERY])
    assert machine.mishaps[0].runs == tuple(range(1, moment))
    assert len(machine.runs) < 80


@pytest.mark.parametrize("moment", [3, 5])
def test_an_outage_does_not_hide_the_culprit(moment):
    assert blamed(bisect(broken_by("a44", shop=suffering(Accident.OUTAGE, moment=moment)))[0]) == ["a44"]


@pytest.mark.parametrize(
    ("failures", "then", "is_mended"), [(6, "a9 a60", True), (1, "a9 a60", False), (6, "a60", False)]
)
def test_passes_mean_a_mended_machine_only_where_a_steady_failure_has_gone(failures, then, is_mended):
    seen = runs(f"a9:{'F' * failures} " + " ".join(f"{sha}:{'P' * 14}" for sha in then.split()))
    assert bool(mishaps_in(seen)) is is_mended


def test_stray_failure_of_a_sound_builder_does_not_hand_the_control_to_the_bad_one():
    puzzle = two_or_three_mishaps(Random("two_or_three_mishaps/109"))
    assert puzzle.world.shop.accidents >= {Accident.LEFTOVER_FILE, Accident.BUILDER_BAD_FROM_A_COMMIT}
    verdict, machine = bisect(puzzle.world, seed=109)
    assert (puzzle.solved_by(verdict), Cause.BUILDER in causes(machine)) == (True, True)


@pytest.mark.parametrize("seed", [2, 12, 16])
def test_a_slowdown_that_one_builder_makes_from_some_commit_on_is_not_blamed_on_it(seed):
    shop = suffering(Accident.BUILDER_BAD_FROM_A_COMMIT, slots=("a", "b"), from_commit="a10")
    world = broken_by(
        "a50", settings=settings(metric=Metric(False, tolerance=0.05)), good=100, bad=120, noise=0.01, shop=shop
    )
    assert blamed(bisect(world, seed)[0]) == ["a50"]


def test_a_stale_build_does_not_hide_the_failure_altogether():
    verdict, _ = bisect(broken_by("a58", shop=suffering(Accident.STALE_OBJECT)))
    assert blamed(verdict) == ["a58"]


def printed(*outputs):
    """Passing runs from text such as "a3 driver 1"."""
    entries = (output.split(" ", 1) for output in outputs)
    return [Run(number, (sha,), Outcome.PASS, environment=text) for number, (sha, text) in enumerate(entries, start=1)]


def test_a_steady_line_that_changes_splits_the_runs():
    [mishap] = mishaps_in(printed("a9 driver 1.0", "a20 driver 1.0", "a20 driver 2.0", "a30 driver 2.0"))
    assert mishap == Mishap(cause=Cause.ENVIRONMENT, runs=(1, 2), old=("driver 1.0",), new=("driver 2.0",))


@pytest.mark.parametrize(
    "outputs",
    [
        ["a9 at 10:01", "a9 at 10:02", "a9 at 10:03", "a9 at 10:04"],
        ["a9 41 C", "a9 41 C", "a9 45 C", "a9 45 C", "a9 41 C"],
        ["a9 triton 1", "a10 triton 1", "a40 triton 2", "a41 triton 2", "a10 triton 1"],
        ["a9 /tmp/abc", "a9 /tmp/def", "a9 /tmp/ghi"],
    ],
    ids=["clock", "gauge", "pin", "name"],
)
def test_a_line_that_varies_by_itself_or_with_the_pair_is_no_change(outputs):
    assert not mishaps_in(printed(*outputs))


def test_a_line_that_may_follow_the_pair_is_settled_by_running_an_earlier_pair_again():
    step = step_after(LINE, printed("a9 triton 1", "a10 triton 1", "a40 triton 2", "a41 triton 2"), settings())
    assert [probe.pair for probe in step.probes] == [("a10",)]


def test_a_sound_world_has_no_mishap():
    assert causes(bisect(World(LINE, good=0.4, shop=suffering(slots=("a", "b"))))[1]) == []


@pytest.mark.parametrize(
    ("accident", "cause"), [(Accident.BLIND_TESTER, Cause.TESTER), (Accident.BLIND_BUILDER, Cause.BUILDER)]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_slot_that_never_fails_is_not_believed_for_passing(accident, cause, seed):
    verdict, machine = bisect(broken_by("a33", shop=suffering(accident, slots=("a", "b"))), seed)
    assert blamed(verdict) == ["a33"]
    assert {(it.cause, it.faulty_slot) for it in machine.mishaps} <= {(cause, "b")}


def test_a_stale_ready_build_acquits_nobody():
    ready = settings(ready=frozenset({LINE.start, LINE.end}))
    verdict, machine = bisect(broken_by("a33", settings=ready, shop=suffering(Accident.STALE_WHEEL)))
    assert (blamed(verdict), causes(machine)) == (["a33"], [Cause.READY_BUILD])


@pytest.mark.parametrize("accident", [Accident.INSTALLED_COPY, Accident.SHARED_INSTALL])
def test_a_test_that_reads_nothing_of_the_pair_gets_no_verdict(accident):
    stuck, machine = bisect(broken_by("a33", shop=suffering(accident)))
    assert stuck.ignores_the_pair
    assert len(machine.runs) < 40


def test_a_mishap_goes_with_the_runs_that_showed_it():
    _, machine = bisect(broken_by("a44", shop=suffering(Accident.POISONED_CACHE, renewing=EVERY_TENTH, moment=2)))
    [mishap] = mishaps_in(machine.runs)
    assert not mishaps_in([run for run in machine.runs if run.id not in mishap.runs])


def test_a_faulty_tester_is_not_believed_again_when_it_is_the_last_one_alive():
    _, machine = bisect(broken_by("a57", shop=suffering(Accident.SICK_DEVICE, slots=("a", "b"))))
    seen = machine.runs[: next(run.id for run in machine.runs if run.request.mishaps)]
    seen += runs("a0:FFFFFF", first_id=100, tester="b", request=RunRequest(clean_test=True, mishaps=1))
    alone = replace(machine.settings(), testers={"b": "b"})
    assert [probe.request.tester for probe in step_after(LINE, seen, alone).probes] == ["a"]


def test_a_commit_that_is_ignored_and_skipped_is_not_cleared():
    skipping = settings(skipped=frozenset({"a29"}))
    verdict, _ = bisect(broken_by("a29", commit_range=edited(LINE, {"a29"}, weight=0), settings=skipping))
    assert (verdict.kind, blamed(verdict)) == (Kind.RANGE, ["a29", "a30"])
