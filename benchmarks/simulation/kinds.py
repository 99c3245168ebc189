"""The kinds of world, each with the verdict that is right for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from benchmarks.simulation.world import USUAL, Fault, World, history
from lastgood.search.graph import timeline_pairs
from lastgood.search.records import Build, Commit, CommitRange, Costs, Goal, Kind, Metric, Outcome, Step, Stuck, Verdict

COMMITS = 300


@dataclass(frozen=True)
class Puzzle:
    world: World
    guilty: frozenset[str]
    # None where the search must end with the error that the test ignores the pair.
    kind: Kind | None = Kind.CULPRIT
    follow_up: bool = False
    also_right: tuple[Kind, ...] = ()

    def solved_by(self, verdict: Step) -> bool:
        if self.kind is None:
            return isinstance(verdict, Stuck) and verdict.ignores_the_pair
        if not isinstance(verdict, Verdict) or verdict.kind is not self.kind:
            return isinstance(verdict, Verdict) and verdict.kind in self.also_right
        return self.guilty <= _named(verdict) if self.kind is Kind.RANGE else self.guilty == _named(verdict)

    def blames_innocent(self, verdict: Step) -> bool:
        if not isinstance(verdict, Verdict) or (verdict.kind is Kind.RANGE and self.guilty & _named(verdict)):
            return False
        return not _named(verdict) <= self.guilty

    def wrongly_blames_nobody(self, verdict: Step) -> bool:
        is_acquittal = isinstance(verdict, Verdict) and not verdict.commits and verdict.kind is not Kind.INCONCLUSIVE
        return is_acquittal and bool(self.guilty) and not self.solved_by(verdict)


def _named(verdict: Verdict) -> set[str]:
    return {commit.sha for part in (verdict, *verdict.second_causes) for commit in part.commits}


def _range(dice: Random, weights: Sequence[int] = (5, 1)) -> CommitRange:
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
    return _one_culprit(dice, _range(dice))


def rate_from_a_tenth_to_one(dice: Random) -> Puzzle:
    return _with(steady(dice), lambda world: replace(world, bad=dice.uniform(0.1, 1)))


def background_flake(dice: Random) -> Puzzle:
    return _with(steady(dice), lambda world: replace(world, good=0.05, bad=dice.uniform(0.5, 1)))


def one_stray_failure(dice: Random) -> Puzzle:
    return _with(steady(dice), lambda world: replace(world, stray=dice.randint(1, 5)))


def one_stray_error(dice: Random) -> Puzzle:
    strays = {"stray": dice.randint(3, 7), "stray_as": Outcome.OTHER, "reverts_conflict": True, "picks_conflict": True}
    return _with(steady(dice), lambda world: replace(world, **strays))


def flaky_and_broken(dice: Random) -> Puzzle:
    puzzle = steady(dice)
    return _with(puzzle, lambda world: replace(world, bad=dice.uniform(0.3, 0.9), broken=_stretches(dice, puzzle)))


def masked(dice: Random) -> Puzzle:
    puzzle = steady(dice)
    return _with(puzzle, lambda world: replace(world, masked=_stretches(dice, puzzle)))


def inside_a_broken_stretch(dice: Random) -> Puzzle:
    """It ends in a range only if neither the breaking commit can be reverted, nor the fixing one carried back."""
    commit_range, first = _range(dice), dice.randrange(200)
    stretch = shas_of(commit_range, repo=0)[first : first + dice.randint(4, 12)]
    culprit = dice.choice(stretch[1:-1])
    world = World(commit_range, [Fault((culprit,))], broken=[Fault((stretch[0],), stretch[-1])])
    world = replace(world, reverts_conflict=dice.random() < 0.5, picks_conflict=dice.random() < 0.5)
    return Puzzle(
        world, frozenset({culprit}), Kind.RANGE if world.reverts_conflict and world.picks_conflict else Kind.CULPRIT
    )


def disabled_for_a_while(dice: Random) -> Puzzle:
    """The test is skipped when the culprit lands."""
    return _with(
        inside_a_broken_stretch(dice),
        lambda world: replace(world, broken=(), masked=world.broken, masked_as=Outcome.SKIP),
    )


def error_reworded(dice: Random) -> Puzzle:
    """The culprit's error gets the reported words later. It can be told by its words, or else by a revert."""
    commit_range = _range(dice)
    culprit, later = _in_order(dice, shas_of(commit_range, repo=0), 2)
    is_alike = dice.random() < 0.5
    world = World(commit_range, [Fault((culprit,))], masked=[Fault((culprit,), later)], masks_alike=is_alike)
    return Puzzle(replace(world, reverts_conflict=is_alike and dice.random() < 0.5), frozenset({culprit}))


def unrelated_error_reads_alike(dice: Random) -> Puzzle:
    """It hides the culprit, and must not be blamed for it."""
    commit_range = _range(dice)
    unrelated, culprit, mended = _in_order(dice, shas_of(commit_range, repo=0), 3)
    world = World(commit_range, [Fault((culprit,))], masked=[Fault((unrelated,), mended)], masks_alike=True)
    return Puzzle(world, frozenset({culprit}))


def fixed_then_broken_again(dice: Random) -> Puzzle:
    """The fix changes a file of the first break's. Where it does not, only the revert check can tell."""
    commit_range = _range(dice)
    first, fixer, again = _in_order(dice, shas_of(commit_range, repo=0), 3)
    is_hinted = dice.random() < 0.75

    def with_files(commit: Commit) -> Commit:
        file = "conv" if is_hinted and commit.sha in (first, fixer) else str(dice.randrange(COMMITS))
        return replace(commit, files=frozenset({file}))

    world = World(edited(commit_range, with_files), [Fault((first,), fixer), Fault((again,))])
    return Puzzle(world, frozenset({again}), follow_up=not is_hinted)


def last_straw(dice: Random) -> Puzzle:
    commit_range = _range(dice)
    large, straw = _in_order(dice, shas_of(commit_range), 2)
    margins = {commit_range.start[0]: 0.1, large: dice.uniform(0.8, 0.89), straw: 0.11}
    return Puzzle(World(commit_range, [Fault((large, straw))], margins=margins), frozenset({large}))


def halves_disagree(dice: Random) -> Puzzle:
    """One repository breaks the build and the other fixes it, and the culprit lands in between."""
    commit_range, first = _range(dice, weights=(1, 1)), dice.randrange(200)
    stretch = commit_range.timeline[first : first + 40]
    breaker, fixer = (next(it for it in way if it.repo == repo) for way, repo in ((stretch, 0), (stretch[::-1], 1)))
    culprit = dice.choice(stretch[stretch.index(breaker) + 1 : stretch.index(fixer)]).sha
    world = World(commit_range, [Fault((culprit,))], broken=[Fault((breaker.sha,), fixer.sha)], reverts_conflict=True)
    return Puzzle(world, frozenset({culprit}))


def works_only_at_its_pin(dice: Random) -> Puzzle:
    """A submodule's commits do not work with its holder until that pins them."""
    commit_range = edited(history([1] * 100 + [0] * 20), lambda it: replace(it, pins=((1, "b100"),) * (it.sha == "a1")))
    culprit = f"b{dice.randint(5, 100)}"
    world = World(commit_range, [Fault((culprit,))], masked=[Fault(("b3",), "a1")], reverts_conflict=True)
    return Puzzle(world, frozenset({culprit}))


def needs_a_partner_among_nightlies(dice: Random) -> Puzzle:
    """The ready builds have an old partner, with which the culprit does no harm."""
    puzzle = interaction(dice)
    pairs = timeline_pairs(puzzle.world.commit_range)
    ready = frozenset((pair[0], pairs[max(place - 100, 0)][1]) for place, pair in enumerate(pairs) if place % 30 == 0)
    return _with(puzzle, lambda world: replace(world, settings=replace(USUAL, ready=ready)))


def nothing_to_build(dice: Random) -> Puzzle:
    return _with(steady(dice), lambda world: replace(world, settings=replace(USUAL, costs=Costs(build=0, test=5))))


def good_hints(dice: Random) -> Puzzle:
    """The report points to five commits, and the culprit is one."""
    puzzle = steady(dice)
    heavy = {*puzzle.guilty, *dice.sample(shas_of(puzzle.world.commit_range), 4)}
    commit_range = edited(puzzle.world.commit_range, lambda it: replace(it, weight=100) if it.sha in heavy else it)
    return _with(puzzle, lambda world: replace(world, commit_range=commit_range))


def _controls_builds(commit_range: CommitRange, sha: str) -> tuple[Build, Build]:
    place = shas_of(commit_range).index(sha)
    before, after = timeline_pairs(commit_range)[place : place + 2]
    return Build(after, key=sha, clean=True), Build(before, key=f"{sha}^", clean=True, beside=sha)


def one_of_a_burst(dice: Random) -> Puzzle:
    """Other failures of its night have found three culprits, and it has one of them."""
    commit_range = _range(dice)
    culprits = dice.sample(shas_of(commit_range), 3)
    builds = tuple(build for sha in culprits for build in _controls_builds(commit_range, sha))
    siblings = {sha: dice.randint(1, 3) for sha in culprits}
    settings = replace(USUAL, suspects=frozenset(culprits), siblings=siblings, builds=builds)
    return Puzzle(World(commit_range, [Fault((culprits[0],))], settings), frozenset(culprits[:1]))


def two_culprits(dice: Random) -> Puzzle:
    commit_range = _range(dice)
    culprits = dice.sample(shas_of(commit_range), 2)
    return Puzzle(World(commit_range, [Fault((sha,)) for sha in culprits]), frozenset(culprits), follow_up=True)


def interaction(dice: Random) -> Puzzle:
    commit_range = _range(dice)
    both = tuple(dice.choice(shas_of(commit_range, repo)) for repo in (0, 1))
    return Puzzle(World(commit_range, [Fault(both)]), frozenset(both), Kind.INTERACTION, follow_up=True)


def revert_and_reland(dice: Random) -> Puzzle:
    """Half the time the second break is the first one landed again, and otherwise a new one."""
    commit_range = _range(dice)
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
    return _one_culprit(dice, _range(dice, weights=(4, 2, 1)))


def tests_dearer_than_builds(dice: Random) -> Puzzle:
    settings = replace(USUAL, costs=Costs(build=5, test=45))
    return _with(steady(dice), lambda world: replace(world, settings=settings, bad=dice.choice([1, 1, 1, 0.6])))


def inside_a_merge(dice: Random) -> Puzzle:
    commit_range = _range(dice)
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
    commit_range = _range(dice)
    steps = {sha: dice.uniform(1.02, 1.03) for sha in dice.sample(shas_of(commit_range), dice.randint(3, 4))}
    settings = replace(USUAL, metric=Metric(False, 0.05, reported=100 * math.prod(steps.values())))
    return Puzzle(World(commit_range, settings=settings, good=100, noise=0.002, small_steps=steps), frozenset(steps))


def innocent_suspect_of_a_flaky_failure(dice: Random) -> Puzzle:
    """A sibling's culprit comes after this one's, and has its builds at hand."""
    commit_range = _range(dice)
    culprit, suspect = _in_order(dice, shas_of(commit_range), 2)
    settings = replace(USUAL, suspects=frozenset({suspect}), builds=_controls_builds(commit_range, suspect))
    settings = replace(settings, siblings={suspect: dice.randint(1, 3)})
    return Puzzle(World(commit_range, [Fault((culprit,))], settings, bad=dice.uniform(0.4, 0.7)), frozenset({culprit}))


def flaky_python_with_hints(dice: Random) -> Puzzle:
    """The shortest searches, where luck has its best chance: three commits stand out, and one is the culprit."""
    puzzle = nothing_to_build(dice)
    heavy = {*puzzle.guilty, *dice.sample(shas_of(puzzle.world.commit_range), 2)}
    commit_range = edited(puzzle.world.commit_range, lambda it: replace(it, weight=1000) if it.sha in heavy else it)
    return _with(puzzle, lambda world: replace(world, commit_range=commit_range, bad=dice.uniform(0.3, 0.8)))


def fix(dice: Random) -> Puzzle:
    commit_range = _range(dice)
    fixer = dice.choice(shas_of(commit_range))
    world = World(commit_range, [Fault((), fixer)], replace(USUAL, goal=Goal.FIX), bad=dice.choice([1, 0.5]))
    return Puzzle(world, frozenset({fixer}))


def no_known_good_pair(dice: Random) -> Puzzle:
    commit_range = replace(_range(dice), open_ended=True)
    settings = replace(USUAL, ready=frozenset(timeline_pairs(commit_range)[::30]))
    return _with(_one_culprit(dice, commit_range), lambda world: replace(world, settings=settings))


def no_culprit(dice: Random) -> Puzzle:
    kind, rate = dice.choice([(Kind.ENVIRONMENT, 1), (Kind.NOT_REPRODUCED, 0), (Kind.FLAKY, dice.uniform(0.2, 0.6))])
    return Puzzle(World(_range(dice), good=rate), frozenset(), kind)


def half_python(dice: Random) -> Puzzle:
    return _one_culprit(dice, edited(_range(dice), lambda commit: replace(commit, rebuilds=dice.random() < 0.5)))


KINDS = (
    steady,
    rate_from_a_tenth_to_one,
    background_flake,
    one_stray_failure,
    one_stray_error,
    flaky_and_broken,
    masked,
    inside_a_broken_stretch,
    disabled_for_a_while,
    error_reworded,
    unrelated_error_reads_alike,
    fixed_then_broken_again,
    last_straw,
    halves_disagree,
    works_only_at_its_pin,
    needs_a_partner_among_nightlies,
    nothing_to_build,
    good_hints,
    flaky_python_with_hints,
    one_of_a_burst,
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
