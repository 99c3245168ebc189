"""A made-up history, and what builds and tests do on it."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lastgood.search import Commit, Costs, Outcome, Pair, Space, Terms, split_reverts

USUAL = Terms(costs=Costs(build=45, test=5, fetch=2))


@dataclass(frozen=True)
class Fault:
    """Present in a pair that holds all of `needs`, until `fixed_by`."""

    needs: tuple[str, ...]
    fixed_by: str | None = None

    def present(self, held: set[str]) -> bool:
        return held.issuperset(self.needs) and self.fixed_by not in held


@dataclass(frozen=True)
class World:
    space: Space
    causes: Sequence[Fault] = ()
    terms: Terms = USUAL
    # Without and with a cause: the failure rate or, where `terms` has a metric, its level.
    good: float = 0.0
    bad: float = 1.0
    noise: float = 0.0
    broken: Sequence[Fault] = ()
    masked: Sequence[Fault] = ()
    reverts_conflict: bool = False
    # Of the runs that would pass, the one with this number fails. The first is 1.
    stray: int = 0

    def holds(self, pair: Pair) -> set[str]:
        held: set[str] = set()
        for revision in pair:
            tip, reverted = split_reverts(revision)
            waiting = [tip]
            while waiting:
                if (sha := waiting.pop()) not in held:
                    held.add(sha)
                    waiting += self._parents.get(sha, ())
            held.difference_update(reverted)
        return held

    def run(self, pair: Pair, dice: random.Random) -> tuple[Outcome, float | None]:
        if self.reverts_conflict and any(split_reverts(revision)[1] for revision in pair):
            return Outcome.SKIP, None
        held = self.holds(pair)
        if any(fault.present(held) for fault in self.broken):
            return Outcome.UNBUILDABLE, None
        if any(fault.present(held) for fault in self.masked):
            return Outcome.OTHER, None
        level = self.bad if any(cause.present(held) for cause in self.causes) else self.good
        if self.terms.metric:
            return Outcome.PASS, level * dice.gauss(1, self.noise)
        return Outcome.FAIL if dice.random() < level else Outcome.PASS, None

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        return {commit.sha: commit.parents for commit in (*self.space.timeline, *self.space.merged)}


def history(repos: Sequence[int]) -> Space:
    """A commit for each entry, in that repository. Repository 0 goes from a0 to a1, a2 and on; 1 starts at b0."""
    counts = [0] * (max(repos, default=0) + 1)

    def tips() -> Pair:
        return tuple(f"{chr(ord('a') + repo)}{count}" for repo, count in enumerate(counts))

    start, timeline = tips(), []
    for repo in repos:
        parent = tips()[repo]
        counts[repo] += 1
        timeline.append(Commit(repo, tips()[repo], (parent,)))
    return Space(start, tips(), tuple(timeline))
