"""Worlds with cheap probes: Python that is laid over any binary, and packages inside pins."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from benchmarks.simulation.kinds import Puzzle, edited, shas_of
from benchmarks.simulation.world import USUAL, Fault, World, history, with_package
from lastgood.search.graph import moved, timeline_pairs
from lastgood.search.records import Commit

# By (rebuilds, overlays), the shares of the framework's commits.
PARTS = {(False, True): 0.6, (True, False): 0.25, (True, True): 0.15}


def week(dice: Random, commits: int = 350) -> World:
    """With a ready build a day. A third of the commits with both parts break mixes, some just as the report does."""

    def with_parts(commit: Commit) -> Commit:
        rebuilds, overlays = dice.choices(list(PARTS), list(PARTS.values()))[0]
        return commit if commit.repo else replace(commit, rebuilds=rebuilds, overlays=overlays)

    commit_range = edited(history(dice.choices((0, 1), (10, 1), k=commits)), with_parts)
    needy = [
        commit.sha for commit in commit_range.timeline if commit.rebuilds and commit.overlays and dice.random() < 1 / 3
    ]
    ready = frozenset(timeline_pairs(commit_range)[::50])
    return World(
        commit_range,
        settings=replace(USUAL, costs=replace(USUAL.costs, overlay=1), mix=True, ready=ready),
        needs_binary=frozenset(needy),
        needs_python=frozenset(sha for sha in needy if dice.random() < 1 / 4),
        misleading=frozenset(sha for sha in needy if dice.random() < 1 / 4),
    )


def _broken_by(world: World, culprit: str) -> Puzzle:
    return Puzzle(replace(world, causes=[Fault((culprit,))]), frozenset({culprit}))


def python_over_ready_builds(dice: Random) -> Puzzle:
    world = week(dice)
    culprit = dice.choice([commit.sha for commit in world.commit_range.timeline if commit.overlays])
    return _broken_by(replace(world, python_faults=frozenset({culprit})), culprit)


def compiled_among_mixes(dice: Random) -> Puzzle:
    world = week(dice)
    return _broken_by(world, dice.choice([commit.sha for commit in world.commit_range.timeline if commit.rebuilds]))


def with_ci(dice: Random, world: World, reusing: bool = False) -> World:
    """CI has built 19 in 20 of the framework's commits, with the second repository at a pin that seldom moves.

    If it is `reusing`, it lays a commit that needs no rebuild over its parent's binary.
    """
    commit_range = world.commit_range
    pairs, reused = [commit_range.start], {}
    for commit, pair in zip(commit_range.timeline, timeline_pairs(commit_range)[1:], strict=True):
        if commit.repo == 0:
            moves_the_pin = commit.rebuilds and dice.random() < 1 / 25
            pairs.append(pair if moves_the_pin else moved(pairs[-1], 0, commit.sha))
            if reusing and not commit.rebuilds:
                reused[pairs[-1]] = reused.get(pairs[-2], pairs[-2])
    ready = frozenset(pair for pair in pairs if dice.random() < 19 / 20)
    return replace(world, settings=replace(world.settings, ready=ready), from_ci=ready, reused=reused)


def compiled_among_ci_builds(dice: Random) -> Puzzle:
    world = with_ci(dice, week(dice))
    return _broken_by(world, dice.choice([it.sha for it in world.commit_range.timeline if it.rebuilds and not it.repo]))


def ci_reuses_binaries(dice: Random) -> Puzzle:
    world = with_ci(dice, week(dice), reusing=True)
    return _broken_by(world, dice.choice(shas_of(world.commit_range)))


def inside_a_pin(dice: Random) -> Puzzle:
    world = week(dice)
    bump = dice.choice([commit.sha for commit in world.commit_range.timeline if not commit.rebuilds])
    return _broken_by(with_package(world, bump, 60, minutes=10), f"c{dice.randint(1, 60)}")


def inside_nested_linked_pins(dice: Random) -> Puzzle:
    world = World(history([0] * 40))
    world = with_package(world, dice.choice(shas_of(world.commit_range)), 6, minutes=None)
    return _broken_by(with_package(world, f"b{dice.randint(1, 6)}", 30, minutes=None), f"c{dice.randint(1, 30)}")


KINDS = (
    python_over_ready_builds,
    compiled_among_mixes,
    compiled_among_ci_builds,
    ci_reuses_binaries,
    inside_a_pin,
    inside_nested_linked_pins,
)
