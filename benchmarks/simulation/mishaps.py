"""Worlds in which an outcome depends on more than the commit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from random import Random

from benchmarks.simulation.kinds import Puzzle, edited, half_python, shas_of, slower, steady
from benchmarks.simulation.shop import Accident, Shop
from benchmarks.simulation.weeks import ci_reuses_binaries, compiled_among_ci_builds, week, with_ci
from benchmarks.simulation.world import Fault
from lastgood.search.graph import timeline_pairs
from lastgood.search.records import Commit, Kind

BLIND = {Accident.BLIND_TESTER, Accident.BLIND_BUILDER}
TWO_SLOTS = {Accident.BAD_BUILDER, Accident.BUILDER_BAD_FROM_A_COMMIT, Accident.SICK_DEVICE, *BLIND}
# After one of these everything fails, so "environment" is as right as the culprit.
UPDATES = {Accident.DRIVER_UPDATE, Accident.SILENT_UPDATE, Accident.COMPILER_UPDATE}
COMBINABLE = [
    Accident.STALE_OBJECT,
    Accident.CUT_OFF_FILE,
    Accident.BAD_BUILDER,
    Accident.BUILDER_BAD_FROM_A_COMMIT,
    Accident.POISONED_CACHE,
    Accident.LEFTOVER_FILE,
    Accident.SICK_DEVICE,
    Accident.DRIVER_UPDATE,
    Accident.SILENT_UPDATE,
    Accident.COMPILER_UPDATE,
]


def _suffering(dice: Random, puzzle: Puzzle, *accidents: Accident) -> Puzzle:
    innocent = [sha for sha in shas_of(puzzle.world.commit_range) if sha not in puzzle.guilty]
    shop = Shop(
        frozenset(accidents),
        slots=("a", "b") if TWO_SLOTS.intersection(accidents) or dice.random() < 0.25 else ("a",),
        renewing=frozenset(dice.sample(innocent, len(innocent) // 10)),
        moment=dice.randint(2, 16),
        from_commit=dice.choice(innocent),
    )
    also = (Kind.ENVIRONMENT,) if UPDATES.intersection(accidents) else ()
    return replace(puzzle, world=replace(puzzle.world, shop=shop), also_right=also)


def _kind(accident: Accident, plain: Callable[[Random], Puzzle] = steady) -> Callable[[Random], Puzzle]:
    def kind(dice: Random) -> Puzzle:
        return _suffering(dice, plain(dice), accident)

    kind.__name__ = accident.name.lower()
    return kind


def _ignoring(dice: Random, puzzle: Puzzle) -> Puzzle:
    def ignore(commit: Commit) -> Commit:
        return replace(commit, weight=0.0) if commit.sha in puzzle.guilty or dice.random() < 0.2 else commit

    return replace(puzzle, world=replace(puzzle.world, commit_range=edited(puzzle.world.commit_range, ignore)))


def culprit_is_ignored(dice: Random) -> Puzzle:
    return _ignoring(dice, steady(dice))


def outage(dice: Random) -> Puzzle:
    """Half have no culprit: the outage was all there is. A search that ends during it is right to say so."""
    puzzle = steady(dice)
    if dice.random() < 0.5:
        puzzle = Puzzle(replace(puzzle.world, causes=()), frozenset(), Kind.NOT_REPRODUCED)
    puzzle = _suffering(dice, puzzle, Accident.OUTAGE)
    shop = replace(puzzle.world.shop, moment=dice.randint(2, 8))
    return replace(puzzle, world=replace(puzzle.world, shop=shop), also_right=(Kind.ENVIRONMENT,))


def with_nightlies(dice: Random) -> Puzzle:
    puzzle = steady(dice)
    ready = frozenset(timeline_pairs(puzzle.world.commit_range)[::50])
    return replace(puzzle, world=replace(puzzle.world, settings=replace(puzzle.world.settings, ready=ready)))


def mislabelled_wheel(dice: Random) -> Puzzle:
    """One wheel in ten is a neighbour's, and so is one of the two around the culprit."""
    puzzle = _suffering(dice, compiled_among_ci_builds(dice), Accident.MISLABELLED_WHEEL)
    world = puzzle.world
    pairs = sorted(world.from_ci, key=lambda pair: len(world.holds(pair)))
    turn = sum(not world.is_faulty(pair) for pair in pairs)
    wrong = {at: at + dice.randint(-5, 5) for at in range(len(pairs)) if dice.random() < 0.1}
    wrong |= dice.choice([{turn: turn - 1}, {turn - 1: turn}])
    mislabelled = {pairs[at]: pairs[real] for at, real in wrong.items() if {at, real} <= {*range(len(pairs))}}
    return replace(puzzle, world=replace(world, shop=replace(world.shop, mislabelled=mislabelled)))


def fixed_among_ci_builds(dice: Random) -> Puzzle:
    """An earlier break is reverted before the culprit."""
    world = with_ci(dice, week(dice))
    own = [commit.sha for commit in world.commit_range.timeline[:-1] if commit.rebuilds and not commit.repo]
    first, revert, culprit = sorted(dice.sample(own, 3), key=own.index)
    commits = edited(world.commit_range, lambda it: replace(it, reverts=first) if it.sha == revert else it)
    causes = Fault((first,), revert), Fault((culprit,))
    return Puzzle(replace(world, commit_range=commits, causes=causes), frozenset({culprit}))


def ci_reuses_a_binary_wrongly(dice: Random) -> Puzzle:
    return _suffering(dice, ci_reuses_binaries(dice), Accident.WRONG_NO_REBUILD)


def pair_is_never_read(dice: Random) -> Puzzle:
    """The right end is an error that says so."""
    puzzle = _suffering(dice, steady(dice), dice.choice([Accident.INSTALLED_COPY, Accident.SHARED_INSTALL]))
    return replace(puzzle, kind=None)


def two_or_three_mishaps(dice: Random) -> Puzzle:
    puzzle = steady(dice)
    puzzle = _ignoring(dice, puzzle) if dice.random() < 0.2 else puzzle
    return _suffering(dice, puzzle, *dice.sample(COMBINABLE, dice.randint(2, 3)))


def flaky_with_a_mishap(dice: Random) -> Puzzle:
    puzzle = steady(dice)
    puzzle = replace(puzzle, world=replace(puzzle.world, bad=dice.uniform(0.4, 0.9)))
    return _suffering(dice, puzzle, dice.choice(COMBINABLE))


def slower_with_a_mishap(dice: Random) -> Puzzle:
    return _suffering(dice, slower(dice), dice.choice([it for it in COMBINABLE if it not in UPDATES]))


KINDS = (
    *(_kind(accident) for accident in COMBINABLE),
    _kind(Accident.WARMING_UP, slower),
    _kind(Accident.WRONG_NO_REBUILD, half_python),
    _kind(Accident.STALE_WHEEL, with_nightlies),
    mislabelled_wheel,
    fixed_among_ci_builds,
    _kind(Accident.NEW_RUNNER_IMAGE, compiled_among_ci_builds),
    _kind(Accident.OLD_RUNNER_IMAGE, compiled_among_ci_builds),
    ci_reuses_a_binary_wrongly,
    _kind(Accident.BLIND_TESTER),
    _kind(Accident.BLIND_BUILDER),
    pair_is_never_read,
    culprit_is_ignored,
    outage,
    two_or_three_mishaps,
    flaky_with_a_mishap,
    slower_with_a_mishap,
)
