import pytest

from benchmarks.simulation.machine import Machine
from benchmarks.simulation.world import Fault, World, history
from lastgood.search.records import Kind, Outcome, Probes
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
    unpatchable,
)


@pytest.mark.parametrize("trouble", ["broken", "masked"])
def test_a_long_stretch_that_tells_nothing_is_left_in_few_builds(trouble):
    verdict, machine = bisect(
        broken_by("a250", commit_range=history([0] * 300), **{trouble: [Fault(("a100",), "a190")]})
    )
    assert blamed(verdict) == ["a250"]
    assert machine.builds <= 12


def test_a_broken_stretch_that_no_patch_mends_is_given_as_a_range():
    verdict, _ = bisect(unpatchable("a22", broken=[Fault(("a20",), "a24")]))
    assert (verdict.kind, blamed(verdict)) == (Kind.RANGE, ["a20", "a21", "a22", "a23", "a24"])
    assert (verdict.before, verdict.after) == (("a19",), ("a24",))


def test_a_long_range_is_given_without_building_all_of_it():
    verdict, machine = bisect(unpatchable("a150", commit_range=history([0] * 300), broken=[Fault(("a50",), "a250")]))
    assert len(verdict.commits) == 201
    assert machine.builds < 40


@pytest.mark.parametrize("culprit", ["a14", "b5"])
def test_the_partner_is_moved_where_the_halves_disagree(culprit):
    verdict, _ = bisect(broken_by(culprit, commit_range=TWO_REPOS, broken=[Fault(("a11",), fixed_by="b7")]))
    assert (verdict.kind, blamed(verdict)) == (Kind.CULPRIT, [culprit])


def test_one_dead_end_does_not_stop_the_search():
    assert blamed(bisect(broken_by("a5", broken=[Fault(("a12",))]))[0]) == ["a5"]


def test_nothing_is_blamed_when_no_pair_before_it_can_be_run():
    assert bisect(broken_by("a5", broken=[Fault((), fixed_by="a12")]))[0].kind is Kind.INCONCLUSIVE


def test_an_unrelated_failure_gets_a_second_run_before_a_range_is_given():
    step = step_after(LINE, runs("a19:PPPPPP a20:O a21:FFFFFF"), settings())
    assert isinstance(step, Probes)
    assert step.probes[0].pair == ("a20",)
    step = step_after(LINE, runs("a19:PPPPPP a20:OO a21:FFFFFF"), settings())
    assert step.probes[0].pair == ("a21-a20",)


@pytest.mark.parametrize(
    ("conflict", "sides"),
    [("picks_conflict", [("a21-a20",), ("a22-a20",)]), ("reverts_conflict", [("a21+a24",), ("a22+a24",)])],
)
def test_both_sides_of_a_culprit_in_a_broken_stretch_carry_the_same_patch(conflict, sides):
    verdict, _ = bisect(broken_by("a22", broken=[Fault(("a20",), "a24")], **{conflict: True}))
    assert (verdict.kind, blamed(verdict), [verdict.before, verdict.after]) == (Kind.CULPRIT, ["a22"], sides)


@pytest.mark.parametrize("is_alike", [True, False])
def test_an_error_that_is_reworded_later_is_blamed_on_its_first_commit(is_alike):
    verdict, machine = bisect(broken_by("a12", masked=[Fault(("a12",), "a40")], masks_alike=is_alike))
    verdict = machine.follow_up(verdict)
    assert (blamed(verdict), verdict.reworded_by.sha) == (["a12"], "a40")
    assert machine.runs[verdict.first_error - 1].outcome is Outcome.OTHER


def test_an_unrelated_error_that_reads_alike_is_not_blamed():
    verdict, _ = bisect(broken_by("a25", masked=[Fault(("a12",), "a40")], masks_alike=True))
    assert (blamed(verdict), verdict.first_error) == (["a25"], None)


@pytest.mark.parametrize(
    ("causes", "masked"), [([Fault(("a25",))], Fault((), "a25")), ([], Fault(("a25",)))], ids=["added", "rewritten"]
)
def test_a_test_that_tells_nothing_on_one_side_of_a_commit_ends_the_search_there(causes, masked):
    verdict, machine = bisect(World(LINE, causes, masked=[masked]))
    assert (verdict.kind, [commit.sha for commit in verdict.edges]) == (Kind.INCONCLUSIVE, ["a25"])
    assert len(machine.runs) <= len(bisect(broken_by("a25"))[1].runs)


def test_the_pairs_between_a_fault_and_a_rewrite_of_the_test_are_not_tried_one_by_one():
    commit_range = edited(LINE, {"a45"}, changes_test=True)
    verdict, machine = bisect(unpatchable("a45", commit_range=commit_range, masked=[Fault(("a15",), "a45")]))
    assert (verdict.kind, blamed(verdict)[0], blamed(verdict)[-1]) == (Kind.RANGE, "a15", "a45")
    assert len(machine.runs) <= 2 * len(bisect(broken_by("a45"))[1].runs)


def test_a_submodules_commits_are_tried_with_the_holder_that_works():
    commit_range = edited(history([1] * 60 + [0] * 3), {"a1"}, pins=((1, "b60"),))
    verdict, machine = bisect(broken_by("b41", commit_range=commit_range, masked=[Fault(("b3",), "a1")]))
    assert (blamed(verdict), verdict.after) == (["b41"], ("a1", "b41"))
    assert len(tried(machine)) <= 11


@pytest.mark.parametrize("obstacle", ["broken", "masked"])
def test_a_stretch_that_is_blocked_at_the_pin_too_is_not_walked_again_at_the_pin(obstacle):
    commit_range = edited(history([0, 0, 0, 0, 1] * 30), {"a10"}, pins=((1, "b2"),))
    verdict, machine = bisect(broken_by("a33", commit_range=commit_range, **{obstacle: [Fault(("a40",), "a90")]}))
    assert blamed(verdict) == ["a33"]
    assert len({run.pair for run in machine.runs if not run.is_conclusive}) <= 4


def test_commits_marked_as_skip_are_never_tried():
    verdict, machine = bisect(broken_by("a30", settings=settings(skipped=frozenset({"a29", "a30"}))))
    assert blamed(verdict) == ["a29", "a30", "a31"]
    assert {("a29",), ("a30",)}.isdisjoint(tried(machine))


def test_a_pair_whose_unrelated_failure_was_a_fluke_gets_a_second_run():
    machine = Machine(unpatchable("a30"))
    machine.runs += runs("a28:PPP a30:FFF a29:O")
    verdict = machine.bisect()
    assert blamed(verdict) == ["a30"]
