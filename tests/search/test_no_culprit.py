import pytest

from benchmarks.simulation.world import Fault, World, history
from lastgood.search.records import Goal, Kind, Outcome, Probe
from tests.search.scenes import LINE, bisect, settings, step_after


@pytest.mark.parametrize(
    ("goal", "rate", "kind", "ends"),
    [
        (Goal.BREAK, 1, Kind.ENVIRONMENT, {LINE.start}),
        (Goal.BREAK, 0, Kind.NOT_REPRODUCED, {LINE.end}),
        (Goal.BREAK, 0.4, Kind.FLAKY, {LINE.start, LINE.end}),
        (Goal.FIX, 1, Kind.ENVIRONMENT, {LINE.end}),
        (Goal.FIX, 0, Kind.NOT_REPRODUCED, {LINE.start}),
    ],
)
def test_a_verdict_without_a_culprit_is_proven_at_the_ends(goal, rate, kind, ends):
    verdict, machine = bisect(World(LINE, good=rate, settings=settings(goal=goal)))
    assert (verdict.kind, verdict.commits) == (kind, ())
    assert {run.pair for run in machine.runs if run.id in verdict.proof} == ends


@pytest.mark.slow
@pytest.mark.parametrize(("reported", "at_most"), [(None, 0.3), (1 / 60, 1 / 60)])
def test_not_reproduced_says_which_rate_it_rules_out(reported, at_most):
    verdict, _ = bisect(World(history([0] * 4), settings=settings(rate=reported)))
    assert verdict.rate_ruled_out <= at_most
    assert (1 - verdict.rate_ruled_out) ** len(verdict.proof) == pytest.approx(0.01)


def test_start_is_tried_first_when_asked():
    assert step_after(LINE, [], settings(start_first=True)).probes == (Probe(LINE.start),)


@pytest.mark.parametrize(("trouble", "outcome"), [("broken", Outcome.UNBUILDABLE), ("masked", Outcome.OTHER)])
def test_a_command_that_never_works_is_stuck_after_four_runs(trouble, outcome):
    stuck, machine = bisect(World(LINE, **{trouble: [Fault(())]}))
    assert len(machine.runs) == 4
    assert machine.runs[stuck.run - 1].outcome is outcome


@pytest.mark.parametrize("commits", [1, 2, 7, 60, 61, 300])
def test_ends_that_failed_to_build_for_others_still_get_a_run_to_show(commits):
    commit_range = history([0] * commits)
    failed = frozenset({Probe(commit_range.start), Probe(commit_range.end)})
    stuck, machine = bisect(World(commit_range, broken=[Fault(())], settings=settings(unbuildable=failed)))
    assert machine.runs[stuck.run - 1].pair == commit_range.end
    assert len(machine.runs) <= 4
