"""A made-up history, and what builds and tests do on it."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from benchmarks.simulation.shop import Shop
from lastgood.search.records import (
    Commit,
    CommitRange,
    Costs,
    Outcome,
    Package,
    Pair,
    SearchSettings,
    is_patched,
    split_patches,
)

USUAL = SearchSettings(costs=Costs(build=45, test=5, fetch=2))


@dataclass(frozen=True)
class Fault:
    """Present in a pair that holds all of `needs`, until `fixed_by`."""

    needs: tuple[str, ...]
    fixed_by: str | None = None

    def present(self, held: set[str]) -> bool:
        return held.issuperset(self.needs) and self.fixed_by not in held


@dataclass(frozen=True)
class World:
    commit_range: CommitRange
    causes: Sequence[Fault] = ()
    settings: SearchSettings = USUAL
    # Without and with a cause: the failure rate or, where `settings` has a metric, its level.
    good: float = 0.0
    bad: float = 1.0
    noise: float = 0.0
    broken: Sequence[Fault] = ()
    masked: Sequence[Fault] = ()
    # How masked pairs end, and whether their error reads like the reported one.
    masked_as: Outcome = Outcome.OTHER
    masks_alike: bool = False
    reverts_conflict: bool = False
    picks_conflict: bool = False
    # By commit, the share of an accuracy tolerance that it uses up.
    margins: Mapping[str, float] = field(default_factory=dict)
    # Of the runs that would pass, the one with this number ends otherwise. The first is 1.
    stray: int = 0
    stray_as: Outcome = Outcome.FAIL
    shop: Shop = field(default_factory=Shop)
    # By commit, the factors by which it changes a metric besides the causes.
    small_steps: Mapping[str, float] = field(default_factory=dict)
    # Of commits with both parts: those whose fault is in their Python; those whose Python needs their binary, or
    # whose binary needs their Python; and those of them whose mismatch looks like the reported failure.
    python_faults: frozenset[str] = frozenset()
    needs_binary: frozenset[str] = frozenset()
    needs_python: frozenset[str] = frozenset()
    misleading: frozenset[str] = frozenset()
    # The ready builds that record their commits and toolchain; and for those that CI laid over a binary, its pair.
    from_ci: frozenset[Pair] = frozenset()
    reused: Mapping[Pair, Pair] = field(default_factory=dict)
    # By the commit that bumps each, outer ones first.
    packages: Mapping[str, Package] = field(default_factory=dict)

    def holds(self, pair: Pair) -> set[str]:
        held: set[str] = set()
        for revision in filter(None, pair):
            tip, patches = split_patches(revision)
            held |= self._ancestors(tip) | {patch.sha for patch in patches}
            held -= {patch.sha for patch in patches if patch.reverts}
        for bump, package in self.packages.items():
            if not pair[package.repo]:
                held |= self._ancestors(
                    (package.commit_range.end if bump in held else package.commit_range.start)[package.repo]
                )
        return held

    def _ancestors(self, tip: str) -> set[str]:
        held, waiting = set(), [tip]
        while waiting:
            if (sha := waiting.pop()) not in held:
                held.add(sha)
                waiting += self._parents.get(sha, ())
        return held

    def conflicts(self, pair: Pair) -> bool:
        patches = [patch for revision in pair if is_patched(revision) for patch in split_patches(revision)[1]]
        return any(self.reverts_conflict if patch.reverts else self.picks_conflict for patch in patches)

    def margin(self, pair: Pair) -> float | None:
        held = self.holds(pair) if self.margins else ()
        return sum(share for sha, share in self.margins.items() if sha in held) if self.margins else None

    def opened(self, commit_range: CommitRange, bump: str) -> CommitRange:
        """The range with the package of this bump in it, wherever the bump lies."""
        if any(commit.sha == bump for commit in commit_range.timeline):
            return replace(commit_range, packages={**commit_range.packages, bump: (self.packages[bump],)})
        inner = {
            sha: tuple(replace(it, commit_range=self.opened(it.commit_range, bump)) for it in packages)
            for sha, packages in commit_range.packages.items()
        }
        return replace(commit_range, packages=inner)

    def compiles(self, pair: Pair) -> bool:
        return not any(fault.present(self.holds(pair)) for fault in self.broken)

    def is_faulty(self, pair: Pair, binary: Pair | None = None) -> bool:
        held = self.holds(pair)
        if binary:
            compiled = {commit.sha for commit in self.commit_range.timeline if commit.rebuilds} - self.python_faults
            held = held - compiled | self.holds(binary) & compiled
        return any(cause.present(held) for cause in self.causes)

    def broken_mix(self, python: Pair, binary: Pair) -> Outcome | None:
        ours, theirs = self.holds(python), self.holds(binary)
        apart = (ours - theirs) & self.needs_binary | (theirs - ours) & self.needs_python
        return None if not apart else Outcome.FAIL if apart <= self.misleading else Outcome.OTHER

    def package_build(self, pair: Pair) -> tuple[Pair, float] | None:
        """The pair and the minutes of the build that varies a package, if this pair takes one."""
        for package in self.packages.values():
            if pair[package.repo] and package.minutes is not None:
                return tuple(own if repo >= package.repo else "" for repo, own in enumerate(pair)), package.minutes
        return None

    def result(self, pair: Pair, faulty: bool, spoiled: bool, dice: random.Random) -> tuple[Outcome, float | None]:
        held = self.holds(pair)
        if any(fault.present(held) for fault in self.masked):
            return self.masked_as, None
        level = self.bad if faulty or spoiled else self.good
        if self.settings.metric:
            level *= math.prod(factor for sha, factor in self.small_steps.items() if sha in held)
            return Outcome.PASS, level * dice.gauss(1, self.noise)
        return Outcome.FAIL if spoiled or dice.random() < level else Outcome.PASS, None

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        spaces = (self.commit_range, *(package.commit_range for package in self.packages.values()))
        commits = [commit for commit_range in spaces for commit in (*commit_range.timeline, *commit_range.merged)]
        # A step that drops a commit arrives at that commit's parent.
        forwards = {commit.sha: commit.parents for commit in commits if not commit.drops}
        return forwards | {commit.drops: (commit.sha,) for commit in commits if commit.drops}


def history(repos: Sequence[int]) -> CommitRange:
    """A commit for each entry, in that repository. Repository 0 goes from a0 to a1, a2 and on; 1 starts at b0."""
    counts = [0] * (max(repos, default=0) + 1)

    def tips() -> Pair:
        return tuple(f"{chr(ord('a') + repo)}{count}" for repo, count in enumerate(counts))

    start, timeline = tips(), []
    for repo in repos:
        parent = tips()[repo]
        counts[repo] += 1
        timeline.append(Commit(repo, tips()[repo], (parent,)))
    return CommitRange(start, tips(), tuple(timeline))


def with_package(world: World, bump: str, size: int, minutes: float | None, backwards: bool = False) -> World:
    """The world with one more repository, whose pin that commit moves over `size` commits."""
    repo = len(world.commit_range.start)
    shas = [f"{chr(ord('a') + repo)}{number}" for number in range(size + 1)][:: -1 if backwards else 1]
    timeline = tuple(Commit(repo, new, (old,), drops=old if backwards else None) for old, new in pairwise(shas))

    def widened(commit_range: CommitRange) -> CommitRange:
        commits = tuple(replace(commit, bumps=commit.bumps or commit.sha == bump) for commit in commit_range.timeline)
        ends = (*commit_range.start, ""), (*commit_range.end, "")
        return CommitRange(*ends, commits, commit_range.merged)

    packages = {
        sha: replace(package, commit_range=widened(package.commit_range)) for sha, package in world.packages.items()
    }
    packages[bump] = Package(repo, CommitRange((*[""] * repo, shas[0]), (*[""] * repo, shas[-1]), timeline), minutes)
    ready = frozenset((*pair, "") for pair in world.settings.ready)
    return replace(
        world,
        commit_range=widened(world.commit_range),
        packages=packages,
        settings=replace(world.settings, ready=ready),
    )
