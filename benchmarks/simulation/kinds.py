"""The kinds of world, each with the verdict that is right for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from benchmarks.simulation.world import USUAL, Fault, World, history
from lastgood.search import Build, Commit, CommitRange, Costs, Goal, Kind, Metric, Stuck, Verdict, timeline_pairs

COMMITS = 300


@dataclass(frozen=True)
class Puzzle:
    world: World
    guilty: frozenset[str]
    kind: Kind = Kind.CULPRIT
    follow_up: bool = False
    also_right: tuple[Kind, ...] = ()

    def solved_by(self, verdict: Verdict | Stuck) -> bool:
        if not isinstance(verdict, Verdict) or verdict.kind is not self.kind:
            return isinstance(verdict, Verdict) and verdict.kind in self.also_right
        return self.guilty <= _named(verdict) if self.kind is Kind.RANGE else self.guilty == _named(verdict)

    def blames_innocent(self, verdict: Verdict | Stuck) -> bool:
        if not isinstance(verdict, Verdict) or (verdict.kind is Kind.RANGE and self.guilty & _named(verdict)):
            return False
        return not _named(verdict) <= self.guilty


def _named(verdict: Verdict) -> set[str]:
    return {commit.sha for part in (verdict, *verdict.second_causes) for commit in part.commits}


def _space(dice: Random, weights: Sequence[int] = (5, 1)) -> CommitRange:
    return history(dice.choices(range(len(weights)), weights, k=COMMITS))


def shas_of(commit_range: CommitRange, repo: int | None = None) -> list[str]:
    return [commit.sha for commit in commit_range.timeline if repo in (None, commit.repo)]


def _in_order(dice: Random, shas: list[str], count: int) -> list[str]:
    return [shas[index] for index in sorted(dice.sample(range(len(shas)), count))]


def edited(commit_range: CommitRange, edit: Callable[[Commit], Commit]) -> CommitRange:
    return replace(commit_range, timeline=tuple(map(edit, commit_range.timeline)))


def _one_culprit(dice: Random, commit_range: CommitRange) -> Puzzle:
    culprit = dice.choice(shas_of(commit_range))
    return Puzzle(World(commit_range, [Fault((culprit,))]), frozenset({culprit}))


def _with(puzzle: Puzzle, edit: Callable[[World], World]) -> Puzzle:
    return replace(puzzle, world=edit(puzzle.world))


def _stretches(dice: Random, puzzle: Puzzle) -> list[Fault]:
    """Three stretches of 5 to 30 commits that leave the culprit alone."""
    shas = shas_of(puzzle.world.commit_range)
    found: list[Fault] = []
    while len(found) < 3:
        first = dice.randrange(COMMITS - 30)
        stretch = shas[first : first + dice.randint(5, 30) + 1]
        if puzzle.guilty.isdisjoint(stretch):
            found.append(Fault((stretch[0],), stretch[-1]))
    return found


def steady(dice: Random) -> Puzzle:
    return _one_culprit(dice, _space(dice))


def rate_from_a_tenth_to_one(dice: Random) -> Puzzle:
    return _with(steady(dice), lambda world: replace(world, bad=dice.uniform(0.1, 1)))


def background_flake(dice: Random) -> Puzzle:
    return _with(steady(dice), lambda world: replace(world, good=0.05, bad=dice.uniform(0.5, 1)))


def one_stray_failure(dice: Random) -> Puzzle:
    return _with(steady(dice), lambda world: replace(world, stray=dice.randint(1, 5)))


def flaky_and_broken(dice: Random) -> Puzzle:
    puzzle = steady(dice)
    return _with(puzzle, lambda world: replace(world, bad=dice.uniform(0.3, 0.9), broken=_stretches(dice, puzzle)))


def masked(dice: Random) -> Puzzle:
    puzzle = steady(dice)
    return _with(puzzle, lambda world: replace(world, masked=_stretches(dice, puzzle)))


def inside_a_broken_stretch(dice: Random) -> Puzzle:
    commit_range, first = _space(dice), dice.randrange(200)
    stretch = shas_of(commit_range, repo=0)[first : first + dice.randint(3, 12)]
    culprit = dice.choice(stretch)
    world = World(commit_range, [Fault((culprit,))], broken=[Fault((stretch[0],), stretch[-1])])
    return Puzzle(world, frozenset({culprit}), Kind.RANGE)


def two_culprits(dice: Random) -> Puzzle:
    commit_range = _space(dice)
    culprits = dice.sample(shas_of(commit_range), 2)
    return Puzzle(World(commit_range, [Fault((sha,)) for sha in culprits]), frozenset(culprits), follow_up=True)


def interaction(dice: Random) -> Puzzle:
    commit_range = _space(dice)
    both = tuple(dice.choice(shas_of(commit_range, repo)) for repo in (0, 1))
    return Puzzle(World(commit_range, [Fault(both)]), frozenset(both), Kind.INTERACTION, follow_up=True)


def revert_and_reland(dice: Random) -> Puzzle:
    """Half the time the second break is the first one landed again, and otherwise a new one."""
    commit_range = _space(dice)
    first, revert, again = _in_order(dice, shas_of(commit_range, repo=0), 3)
    relands = first if dice.random() < 0.5 else None
    commit_range = edited(
        commit_range, lambda commit: replace(commit, reverts=first) if commit.sha == revert else commit
    )
    commit_range = edited(
        commit_range, lambda commit: replace(commit, relands=relands) if commit.sha == again else commit
    )
    return Puzzle(World(commit_range, [Fault((first,), revert), Fault((again,))]), frozenset({again}))


def three_repositories(dice: Random) -> Puzzle:
    return _one_culprit(dice, _space(dice, weights=(4, 2, 1)))


def tests_dearer_than_builds(dice: Random) -> Puzzle:
    settings = replace(USUAL, costs=Costs(build=5, test=45))
    return _with(steady(dice), lambda world: replace(world, settings=settings, bad=dice.choice([1, 1, 1, 0.6])))


def inside_a_merge(dice: Random) -> Puzzle:
    commit_range = _space(dice)
    merged: list[Commit] = []
    tips = {}
    mainline = shas_of(commit_range, repo=0)
    for place in dice.sample(range(20, len(mainline)), 10):
        tip = mainline[place - dice.randint(1, 20)]
        for number in range(dice.randint(1, 12)):
            merged.append(Commit(0, f"{mainline[place]}s{number}", (tip,)))
            tip = merged[-1].sha
        tips[mainline[place]] = (tip,)
    commit_range = edited(
        commit_range, lambda commit: replace(commit, parents=commit.parents + tips.get(commit.sha, ()))
    )
    culprit = dice.choice([*tips, *(commit.sha for commit in merged)])
    return Puzzle(World(replace(commit_range, merged=tuple(merged)), [Fault((culprit,))]), frozenset({culprit}))


def misleading_hints(dice: Random) -> Puzzle:
    """Ten innocent commits look guilty, a sibling's culprit is innocent too, and half the failures are flaky."""
    puzzle = steady(dice)
    suspect, *heavy = dice.sample([sha for sha in shas_of(puzzle.world.commit_range) if sha not in puzzle.guilty], 11)
    commit_range = edited(
        puzzle.world.commit_range, lambda commit: replace(commit, weight=1000) if commit.sha in heavy else commit
    )
    settings = replace(USUAL, suspects=frozenset({suspect}))
    return _with(
        puzzle, lambda world: replace(world, commit_range=commit_range, settings=settings, bad=dice.choice([1, 0.5]))
    )


def slower(dice: Random) -> Puzzle:
    level = 100 * dice.uniform(1.08, 1.5)
    settings = replace(USUAL, metric=Metric(False, 0.05, reported=level * dice.choice([1, 1, 0.8])))
    noise = dice.uniform(0.005, 0.04)
    return _with(steady(dice), lambda world: replace(world, settings=settings, good=100, bad=level, noise=noise))


def slower_within_tolerance(dice: Random) -> Puzzle:
    settings = replace(USUAL, metric=Metric(False, 0.05, reported=112))
    world = replace(steady(dice).world, settings=settings, good=100, bad=dice.uniform(100, 103), noise=0.02)
    return Puzzle(world, frozenset(), Kind.NOT_REPRODUCED)


def slow_drift(dice: Random) -> Puzzle:
    commit_range = _space(dice)
    steps = {sha: dice.uniform(1.02, 1.03) for sha in dice.sample(shas_of(commit_range), dice.randint(3, 4))}
    settings = replace(USUAL, metric=Metric(False, 0.05, reported=100 * math.prod(steps.values())))
    return Puzzle(World(commit_range, settings=settings, good=100, noise=0.002, small_steps=steps), frozenset(steps))


def innocent_suspect_of_a_flaky_failure(dice: Random) -> Puzzle:
    """A sibling's culprit comes after this one's, and has its builds at hand."""
    commit_range = _space(dice)
    culprit, suspect = _in_order(dice, shas_of(commit_range), 2)
    place = shas_of(commit_range).index(suspect)
    before, after = timeline_pairs(commit_range)[place : place + 2]
    builds = Build(before, key="before", clean=True), Build(after, key="after", clean=True, beside="before")
    settings = replace(USUAL, suspects=frozenset({suspect}), builds=builds)
    return Puzzle(World(commit_range, [Fault((culprit,))], settings, bad=dice.uniform(0.4, 0.7)), frozenset({culprit}))


def fix(dice: Random) -> Puzzle:
    commit_range = _space(dice)
    fixer = dice.choice(shas_of(commit_range))
    world = World(commit_range, [Fault((), fixer)], replace(USUAL, goal=Goal.FIX), bad=dice.choice([1, 0.5]))
    return Puzzle(world, frozenset({fixer}))


def no_known_good_pair(dice: Random) -> Puzzle:
    commit_range = replace(_space(dice), open_ended=True)
    settings = replace(USUAL, ready=frozenset(timeline_pairs(commit_range)[::30]))
    return _with(_one_culprit(dice, commit_range), lambda world: replace(world, settings=settings))


def no_culprit(dice: Random) -> Puzzle:
    kind, rate = dice.choice([(Kind.ENVIRONMENT, 1), (Kind.NOT_REPRODUCED, 0), (Kind.FLAKY, dice.uniform(0.2, 0.6))])
    return Puzzle(World(_space(dice), good=rate), frozenset(), kind)


def half_python(dice: Random) -> Puzzle:
    return _one_culprit(dice, edited(_space(dice), lambda commit: replace(commit, rebuilds=dice.random() < 0.5)))


KINDS = (
    steady,
    rate_from_a_tenth_to_one,
    background_flake,
    one_stray_failure,
    flaky_and_broken,
    masked,
    inside_a_broken_stretch,
    two_culprits,
    interaction,
    revert_and_reland,
    three_repositories,
    tests_dearer_than_builds,
    inside_a_merge,
    misleading_hints,
    slower,
    slower_within_tolerance,
    slow_drift,
    innocent_suspect_of_a_flaky_failure,
    fix,
    no_known_good_pair,
    no_culprit,
    half_python,
)
