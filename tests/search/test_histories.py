from dataclasses import replace

import pytest

from benchmarks.simulation.machine import Machine
from benchmarks.simulation.world import Fault, World
from lastgood.search.records import Commit, Costs, Kind, Outcome, Probe, Source
from tests.search.scenes import (
    LINE,
    bisect,
    blamed,
    broken_by,
    builds_of,
    edited,
    runs,
    settings,
    tried,
)

# a30 merges s1 … s3, forked at a20. s3 itself merges n1 and n2, forked before the start.
SIDE = [("s1", "a20"), ("s2", "s1"), ("n1", "older"), ("n2", "n1"), ("s3", "s2", "n2")]
MERGED = replace(
    edited(LINE, {"a30"}, parents=("a29", "s3")), merged=tuple(Commit(0, sha, tuple(rest)) for sha, *rest in SIDE)
)
REVERTED = edited(LINE, {"a45"}, reverts="a10")


@pytest.mark.parametrize("culprit", ["s1", "s2", "n1", "n2", "s3", "a30"])
def test_a_commit_in_a_merge_is_blamed_only_when_all_its_parents_pass(culprit):
    verdict, machine = bisect(broken_by(culprit, commit_range=MERGED))
    assert blamed(verdict) == [culprit]
    passed = {run.pair[0] for run in machine.runs if run.id in verdict.proof and run.outcome is Outcome.PASS}
    assert passed == set(verdict.commits[0].parents)


def test_a_very_suspect_side_commit_is_tried_directly():
    _, machine = bisect(broken_by("s2", commit_range=edited(MERGED, {"s2"}, weight=1000)))
    assert ("s2",) in tried(machine)[:3]


def test_a_break_that_was_reverted_gives_way_to_the_one_in_force():
    assert blamed(bisect(World(REVERTED, [Fault(("a10",), "a45"), Fault(("a55",))]))[0]) == ["a55"]


def test_a_reverted_commit_is_blamed_if_the_revert_did_not_mend_it():
    assert blamed(bisect(broken_by("a10", commit_range=REVERTED))[0]) == ["a10"]


def test_a_break_that_was_reverted_for_good_is_not_reproduced():
    assert bisect(World(REVERTED, [Fault(("a10",), "a45")]))[0].kind is Kind.NOT_REPRODUCED


def test_a_good_pair_after_a_bad_one_moves_the_search_on_without_any_revert():
    machine = Machine(World(LINE, [Fault(("a10",), "a45"), Fault(("a55",))]))
    machine.runs += runs("a9:PPPP a10:FFFF a50:P")
    assert blamed(machine.bisect()) == ["a55"]


def test_a_break_that_a_commit_to_the_same_file_fixed_is_not_blamed():
    commit_range = edited(LINE, {"a10", "a45"}, files=frozenset({"conv.c"}))
    assert blamed(bisect(World(commit_range, [Fault(("a10",), "a45"), Fault(("a55",))]))[0]) == ["a55"]


def test_a_ready_build_that_passes_after_the_culprit_is_checked_by_our_own():
    world = World(LINE, [Fault(("a10",), "a45"), Fault(("a55",))], settings(ready=frozenset({("a50",)})))
    machine = Machine(world)
    machine.runs += runs("a9:PPPP a10:FFFF") + runs("a50:P", 9, source=Source.FETCHED)
    assert blamed(machine.bisect()) == ["a55"]


def with_a_possible_fix(*causes, **details):
    """a45 shares a file with a10, and lies behind a commit that has all compiled again."""
    cheap = edited(edited(LINE, {it.sha for it in LINE.timeline}, recompiles=0.01), {"a44", "a46"}, recompiles=1)
    measured = settings(costs=Costs(40, 0.5), builds=builds_of(Probe(("a12",))), build_minutes={"0": 40})
    return World(edited(cheap, {"a10", "a45"}, files=frozenset({"conv.c"})), causes, measured, **details)


@pytest.mark.parametrize(("conflicts", "tries"), [(False, ["a10+a45"]), (True, ["a10+a45", "a45"])])
def test_a_possible_fix_is_picked_onto_the_culprit_where_its_own_build_is_dear(conflicts, tries):
    verdict, machine = bisect(with_a_possible_fix(Fault(("a10",)), picks_conflict=conflicts))
    assert (blamed(verdict), [sha for (sha,) in tried(machine) if "a45" in sha]) == (["a10"], tries)


def test_a_pick_that_passes_leads_on_to_the_break_in_force():
    verdict, machine = bisect(with_a_possible_fix(Fault(("a10",), "a45"), Fault(("a55",))))
    assert (blamed(verdict), ("a10+a45",) in tried(machine)) == (["a55"], True)


def test_the_revert_check_overturns_a_break_that_was_fixed_without_a_sign():
    verdict, machine = bisect(World(LINE, [Fault(("a10",), "a45"), Fault(("a55",))]))
    final = machine.follow_up(verdict)
    assert (blamed(verdict), blamed(final), final.second_causes) == (["a10"], ["a55"], ())
