"""Which commits a pair holds, and how it stands to the pins between its repositories."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from lastgood.search.records import Commit, CommitRange, Pair

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# A set of commits, one bit for each index of `Graph.commits`.
Bits = int


def timeline_pairs(commit_range: CommitRange) -> list[Pair]:
    """`start`, and then the pair after each commit of the timeline."""
    pairs, revisions = [commit_range.start], list(commit_range.start)
    for commit in commit_range.timeline:
        revisions[commit.repo] = commit.sha
        pairs.append(tuple(revisions))
    return pairs


def moved(pair: Pair, repo: int, revision: str) -> Pair:
    return (*pair[:repo], revision, *pair[repo + 1 :])


def within(inner: Bits, outer: Bits) -> bool:
    return inner & outer == inner


class Graph:
    """A range in one order, with a merge's side commits just before it, so that the timeline's pairs are prefixes."""

    def __init__(self, commit_range: CommitRange, unignored: frozenset[str] = frozenset()) -> None:
        self.unignored = unignored
        self.start, self.end, self.open_ended = commit_range.start, commit_range.end, commit_range.open_ended
        self.timeline, self.merged, self.packages = commit_range.timeline, commit_range.merged, commit_range.packages
        self.pairs = timeline_pairs(commit_range)
        self.pins = Pins(commit_range.start, commit_range.timeline)
        ordered = list(_in_order(commit_range))
        self.commits = [commit for commit, _ in ordered]
        # For each commit, the index in `pairs` of the first pair that holds it.
        self.arrival = [arrival for _, arrival in ordered]
        self.index = {(commit.repo, commit.sha): index for index, commit in enumerate(self.commits)}
        self.weights = np.array([commit.weight for commit in self.commits], dtype=float)
        # `ignore` speeds a search and never decides it.
        if not self.weights.any():
            self.weights[:] = 1
        self.is_unread = np.array([commit.is_unread for commit in self.commits], dtype=bool)
        # These add up along a history, and 1 - exp(-sum) is the share of a whole build that it compiles again.
        self._churn = -np.log1p(-np.minimum([commit.recompiles for commit in self.commits], 0.999))
        self.candidates = _pack(self.weights > 0)
        self.candidate_shas = [commit.sha for commit, weight in zip(self.commits, self.weights, strict=True) if weight]
        # For each commit that was reverted, its revert.
        self.reverts = {
            self.index[commit.repo, commit.reverts]: index
            for index, commit in enumerate(self.commits)
            if commit.reverts and (commit.repo, commit.reverts) in self.index
        }
        self.relands = [index for index, commit in enumerate(self.commits) if commit.relands]

        # One more bit for each repository stands for all that `start` holds. Older revisions lack it.
        repos = np.array([commit.repo for commit in self.commits])
        self._base = [1 << (len(self.commits) + repo) for repo in range(len(commit_range.start))]
        self.base = sum(self._base)
        self.ends = self.base, self.base | self.candidates
        self.repo_bits = [_pack(repos == repo) | base for repo, base in enumerate(self._base)]
        self.rebuilding = self._where(commit.rebuilds for commit in self.commits)
        # The commits with both a compiled part and one that is laid over.
        self.two_part = self.rebuilding & self._where(commit.overlays for commit in self.commits)
        laid_over = {commit.repo for commit in self.commits if commit.overlays}
        self.overlaid_repos = sum(self.repo_bits[repo] for repo in laid_over)
        self._touching_ignored = self._where(commit.touches_ignored for commit in self.commits)
        self.overlays = not all(commit.rebuilds for commit in self.commits)
        self._forks = {parent for commit in commit_range.merged for parent in commit.parents}
        self._forks.update(parent for commit in commit_range.timeline for parent in commit.parents[1:])
        self._side: dict[int, Bits] = {}
        for index, commit in enumerate(self.commits):
            if commit is not self.timeline[self.arrival[index] - 1]:
                ancestors = 1 << index
                for parent in commit.parents:
                    ancestors |= self._ancestors(commit.repo, parent) or 0
                self._side[index] = ancestors
        # For each pair of the timeline, the number of candidates that it holds.
        arrivals = np.array(self.arrival, dtype=np.intp)[self.weights > 0]
        self.positions = np.searchsorted(arrivals, np.arange(len(self.pairs)), side="right")
        # One pair stands for all that differ only in ignored commits, so that their builds are shared.
        firsts = np.searchsorted(self.positions, self.positions).tolist()
        self._standing_for = [commit_range.end if first == firsts[-1] else self.pairs[first] for first in firsts]
        self._churns: dict[Pair, float | None] = {}
        self._derived: dict[tuple[Pair, Pair], Graph] = {}

    def holds(self, pair: Pair, older: frozenset[str] = frozenset()) -> Bits | None:
        """The candidates in a pair, or None if it has no place in this range."""
        commits = self._all_commits(pair, older)
        return None if commits is None else commits & (self.candidates | self.base)

    def compiled(self, pair: Pair, trusting_ignore: bool = True) -> Bits | None:
        """Equal for two pairs when the build of one serves the other."""
        commits = self._all_commits(pair, frozenset())
        binary = self.rebuilding | self.base | (0 if trusting_ignore else self._touching_ignored)
        return commits & binary if commits and within(self.base, commits) else None

    def churn(self, pair: Pair) -> float | None:
        """Of all commits that a pair holds. What lies between two pairs of the timeline is the difference."""
        if pair not in self._churns:
            commits = self._all_commits(pair, frozenset())
            self._churns[pair] = None if commits is None else float(self.unpack([commits])[0] @ self._churn)
        return self._churns[pair]

    def without_ignored(self, pair: Pair) -> Pair:
        """Equal for two pairs that differ only in ignored commits, inside the pins that are open too."""
        return tuple(self._stand_ins.get(revision, revision) for revision in pair) if self._ignored else pair

    def ignored_between(self, one: Pair, other: Pair) -> tuple[str, ...]:
        """For two such pairs, the commits that only one of them holds."""
        shas: set[str] = set()
        for revision in (*one, *other):
            while revision in self._ignored:
                shas ^= {revision}
                revision = self._ignored[revision]
        return tuple(sorted(shas))

    @cached_property
    def _ignored(self) -> dict[str, str]:
        """The parent of each ignored commit, parents first."""
        weighed = zip(self.commits, self.weights, strict=True)
        parents = {commit.sha: commit.parents[0] for commit, weight in weighed if not weight and commit.parents}
        for package in (package for commit in self.commits for package in self.packages.get(commit.sha, ())):
            parents |= graph_of(package.commit_range, self.unignored)._ignored
        return parents

    @cached_property
    def _stand_ins(self) -> dict[str, str]:
        """For each ignored commit, its nearest ancestor that is not."""
        nearest: dict[str, str] = {}
        for sha, parent in self._ignored.items():
            nearest[sha] = nearest.get(parent, parent)
        return nearest

    def position(self, held: Bits) -> int | None:
        """How far along the timeline these candidates are, or None if no pair of the timeline holds just them."""
        candidates = held & self.candidates
        prefix = self.candidates & ((1 << candidates.bit_length()) - 1)
        if candidates != prefix or not within(self.base, held):
            return None
        return None if candidates.bit_length() - 1 in self._side else candidates.bit_count()

    def pair_at(self, index: int) -> Pair:
        """The pair that ends with a commit. A side commit takes the partners of its merge."""
        commit = self.commits[index]
        if index in self._side:
            return moved(self.pairs[self.arrival[index]], commit.repo, commit.sha)
        return self._standing_for[self.arrival[index]]

    def pairs_before(self, index: int) -> list[Pair]:
        """The pairs of a commit's parents."""
        commit, arrival = self.commits[index], self.arrival[index]
        first = [] if index in self._side else [self._standing_for[arrival - 1]]
        return first + [moved(self.pairs[arrival], commit.repo, parent) for parent in commit.parents[len(first) :]]

    def indices_of(self, shas: Iterable[str]) -> list[int]:
        keys = ((repo, sha) for sha in shas for repo in range(len(self.start)))
        return [self.index[key] for key in keys if key in self.index]

    def members(self, bits: Bits) -> Indices:
        return np.flatnonzero(self.unpack([bits])[0])

    def unpack(self, sets: Sequence[Bits]) -> NDArray[np.uint8]:
        """A row of zeros and ones for each set."""
        width = (len(self.commits) + len(self.start)) // 8 + 1
        packed = np.frombuffer(b"".join(bits.to_bytes(width, "little") for bits in sets), dtype=np.uint8)
        return np.unpackbits(packed.reshape(len(sets), width), axis=1, count=len(self.commits), bitorder="little")

    def between(self, start: Pair, end: Pair) -> Graph:
        """The part of this graph after `start` and up to `end`. A repository that is equal in both stays there."""
        if (start, end) not in self._derived:
            inside = (self._all_commits(end, frozenset()) or 0) & ~(self._all_commits(start, frozenset()) or 0)
            kept = {(self.commits[index].repo, self.commits[index].sha) for index in self.members(inside)}
            timeline = tuple(commit for commit in self.timeline if (commit.repo, commit.sha) in kept)
            merged = tuple(commit for commit in self.merged if (commit.repo, commit.sha) in kept)
            part = CommitRange(start, end, timeline, merged, packages=self.packages)
            self._derived[start, end] = Graph(part, self.unignored)
        return self._derived[start, end]

    def _where(self, flags: Iterable[bool]) -> Bits:
        return _pack(np.fromiter(flags, dtype=bool))

    def _all_commits(self, pair: Pair, older: frozenset[str]) -> Bits | None:
        commits = 0
        for repo, revision in enumerate(pair):
            ancestors = self._ancestors(repo, revision)
            if ancestors is None and revision not in older and revision not in self._forks:
                return None
            commits |= ancestors or 0
        return commits

    def _ancestors(self, repo: int, revision: str) -> Bits | None:
        index = self.index.get((repo, revision))
        if index is None:
            return self._base[repo] if revision == self.start[repo] else None
        return self._side.get(index) or self.repo_bits[repo] & ((2 << index) - 1) | self._base[repo]


_graphs: WeakKeyDictionary[CommitRange, dict[frozenset[str], Graph]] = WeakKeyDictionary()


def graph_of(commit_range: CommitRange, unignored: frozenset[str] = frozenset()) -> Graph:
    """The `unignored` commits are searched, and rebuilt, although they are ignored."""

    def searched(commits: tuple[Commit, ...]) -> tuple[Commit, ...]:
        return tuple(
            replace(one, weight=one.weight or 1.0, rebuilds=True) if one.sha in unignored else one for one in commits
        )

    graphs = _graphs.setdefault(commit_range, {})
    if unignored not in graphs:
        timeline, merged = searched(commit_range.timeline), searched(commit_range.merged)
        graphs[unignored] = Graph(replace(commit_range, timeline=timeline, merged=merged), unignored)
    return graphs[unignored]


def _in_order(commit_range: CommitRange) -> Iterator[tuple[Commit, int]]:
    waiting = {(commit.repo, commit.sha): rank for rank, commit in enumerate(commit_range.merged)}
    for arrival, commit in enumerate(commit_range.timeline, start=1):
        brought, parents = [], list(commit.parents[1:])
        while parents:
            rank = waiting.pop((commit.repo, parents.pop()), None)
            if rank is not None:
                brought.append(rank)
                parents += commit_range.merged[rank].parents
        for rank in sorted(brought):
            yield commit_range.merged[rank], arrival
        yield commit, arrival


def _pack(flags: NDArray[np.bool_]) -> Bits:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


AHEAD = 1


@dataclass
class _Pin:
    holder: int
    pinned: int
    # For each bump, oldest first: its place on the timeline, and that of the commit which it pins.
    bumps: list[int]
    targets: list[int]


class Pins:
    """The timeline puts a pinned commit beside the holder of its day, which may not work with it yet."""

    def __init__(self, start: Pair, timeline: Sequence[Commit]) -> None:
        self._start, self._timeline = start, timeline
        self._places = {commit.sha: place for place, commit in enumerate(timeline)}
        pins: dict[int, _Pin] = {}
        for place, commit in enumerate(timeline):
            for repo, sha in commit.pins:
                pin = pins.setdefault(repo, _Pin(commit.repo, repo, [], []))
                if (target := self._places.get(sha, -1)) > max(pin.targets, default=-1):
                    pin.bumps.append(place)
                    pin.targets.append(target)
        self._pins = [pin for pin in pins.values() if pin.bumps]

    def lead(self, pair: Pair) -> int:
        """`AHEAD` if a commit is newer than its holder pins, else -1 if one is older, else 0."""
        leads = [self._places.get(pair[pin.pinned], -1) - self._target(pin, pair) for pin in self._pins]
        return AHEAD if any(lead > 0 for lead in leads) else -any(leads)

    def step_if_pinned(self, pair: Pair) -> int | None:
        """For a pair that is just as its holder pins it, the first step of the timeline that holds all of it."""
        places = [
            self._places.get(sha, -1 if sha == first else None) for sha, first in zip(pair, self._start, strict=True)
        ]
        if not self._pins or self.lead(pair) or None in places:
            return None
        return max(place + 1 for place in places if place is not None)

    def settled(self, pair: Pair) -> Iterator[Pair]:
        """The pair with a pinned commit put back to its pin, and with the holder put forward to its bump."""
        for pin in self._pins:
            place, target = self._places.get(pair[pin.pinned], -1), self._target(pin, pair)
            if place > target:
                yield self._moved(pair, pin.pinned, target)
            if target <= place and (bump := bisect_left(pin.targets, max(place, target + 1))) < len(pin.bumps):
                yield self._moved(pair, pin.holder, pin.bumps[bump])

    def _target(self, pin: _Pin, pair: Pair) -> int:
        passed = bisect_right(pin.bumps, self._places.get(pair[pin.holder], -1))
        return pin.targets[passed - 1] if passed else -1

    def _moved(self, pair: Pair, repo: int, place: int) -> Pair:
        return moved(pair, repo, self._timeline[place].sha if place >= 0 else self._start[repo])
