from dataclasses import replace

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulation.__main__ import KINDS, puzzles, solve
from benchmarks.simulation.world import Fault, history
from lastgood.search.graph import timeline_pairs
from lastgood.search.records import Kind, Outcome, Probes, Run, Verdict
from tests.search.scenes import bisect, blamed, broken_by, outlook_after, settings, step_after

quick = hypothesis.settings(max_examples=25, derandomize=True, deadline=None)


@st.composite
def spaces(draw):
    commit_range = history(draw(st.lists(st.integers(0, 2), min_size=1, max_size=20)))
    weights = st.sampled_from([0, 0.01, 1, 1000])
    return replace(
        commit_range, timeline=tuple(replace(commit, weight=draw(weights)) for commit in commit_range.timeline)
    )


@quick
@given(spaces().filter(lambda commit_range: any(commit.weight for commit in commit_range.timeline)), st.data())
def test_whatever_is_broken_a_steady_failure_is_never_laid_on_others(commit_range, data):
    culprit = data.draw(st.sampled_from([commit.sha for commit in commit_range.timeline if commit.weight]))
    shas = st.sampled_from([commit.sha for commit in commit_range.timeline])
    stretches = [Fault((first,), last) for first, last in data.draw(st.lists(st.tuples(shas, shas), max_size=2))]
    slots = data.draw(st.sampled_from([1, 3]))
    verdict, _ = bisect(
        broken_by(culprit, commit_range=commit_range, broken=stretches, settings=settings(parallel=slots))
    )
    if not stretches:
        assert blamed(verdict) == [culprit]
    elif isinstance(verdict, Verdict) and verdict.kind is not Kind.INCONCLUSIVE:
        assert culprit in blamed(verdict)


@quick
@given(spaces(), st.data())
def test_any_runs_at_all_give_the_same_sound_step_twice(commit_range, data):
    results = st.tuples(st.sampled_from(timeline_pairs(commit_range)), st.sampled_from(Outcome))
    runs = [Run(number, *result) for number, result in enumerate(data.draw(st.lists(results, max_size=30)))]
    step = step_after(commit_range, runs, settings(parallel=2))
    assert step == step_after(replace(commit_range), runs, settings(parallel=2))
    assert not isinstance(step, Probes) or 1 <= len(step.probes) <= 2
    view = outlook_after(commit_range, runs, settings())
    assert sum(view.chances.values()) + view.no_culprit <= 1 + 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_first_simulated_world_of_each_kind_gets_its_verdict(kind):
    ((puzzle, seed),) = puzzles(kind, range(1))
    assert puzzle.solved_by(solve(puzzle, seed)[0])
