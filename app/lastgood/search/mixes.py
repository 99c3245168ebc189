"""A mix is one commit's Python over another's binary. It fails across a commit whose two parts need each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lastgood.search.graph import Bits, Floats, Graph

# How often a commit with both parts breaks newer Python over an older binary. The runs weigh these rates.
RATES = np.array([0.02, 0.1, 0.3, 0.8])
RATE_PRIOR = np.array([0.15, 0.3, 0.4, 0.15])
# Beside that: older Python over a newer binary, since more is added than removed; and a commit that is only compiled.
BACKWARDS, COMPILED_ONLY = 0.3, 0.05
# A mix with less than this chance to work is neither tried nor believed.
UNLIKELY = 0.1
# The share of broken mixes that fail just as the report does.
MISLEADING = 0.25
# No mix is as good as a build. And mixes that mislead do so together, so a second one would settle nothing: one
# that fails is largely believed, until a build says otherwise.
LEAST_DOUBT, MOST_DOUBT = 0.002, 0.1


@dataclass(frozen=True, slots=True)
class Gap:
    """The compiled commits that only a mix's Python holds, and those that only its binary holds."""

    ahead: Bits = 0
    behind: Bits = 0

    def __or__(self, other: Gap) -> Gap:
        return Gap(self.ahead | other.ahead, self.behind | other.behind)

    def __sub__(self, other: Gap) -> Gap:
        return Gap(self.ahead & ~other.ahead, self.behind & ~other.behind)


def gap_of(graph: Graph, python: Bits, binary: Bits) -> Gap:
    # A repository with nothing to lay over is all in the binary.
    compiled = graph.rebuilding & graph.overlaid_repos
    return Gap(python & ~binary & compiled, binary & ~python & compiled)


class Compatibility:
    """What the mixes so far say about others."""

    def __init__(self, graph: Graph, working: Sequence[Gap], broken: Sequence[Gap]) -> None:
        self._graph = graph
        self._cleared = Gap()
        for gap in working:
            self._cleared |= gap
        # One whose commits have all been cleared failed for a reason of its own.
        self._broken = [left for gap in broken if self._exposure(left := gap - self._cleared)]
        self._weights = RATE_PRIOR * np.exp(-RATES * self._exposure(self._cleared))
        for gap in self._broken:
            self._weights = self._weights * self._breaks(gap)
        self._weights = self._weights / self._weights.sum() if self._weights.any() else RATE_PRIOR

    def works(self, gap: Gap) -> float:
        gap -= self._cleared
        chances = 1 - self._breaks(gap)
        for broken in self._broken:
            chances = chances * self._breaks(broken - gap) / self._breaks(broken)
        return float(self._weights @ chances)

    def misleads(self, gap: Gap) -> float:
        """The chance that a mix which fails as reported is merely broken."""
        works = self.works(gap)
        lying = (1 - works) * MISLEADING
        # A mix is chosen to fail about half the time.
        return min(max(lying / (lying + works / 2), LEAST_DOUBT), MOST_DOUBT)

    def _breaks(self, gap: Gap) -> Floats:
        return np.asarray(-np.expm1(-RATES * self._exposure(gap)))

    def _exposure(self, gap: Gap) -> float:
        def weighed(commits: Bits) -> float:
            both = (commits & self._graph.two_part).bit_count()
            return both + COMPILED_ONLY * (commits.bit_count() - both)

        return weighed(gap.ahead) + BACKWARDS * weighed(gap.behind)


class Parts:
    """The units of a belief. A mix can hold a commit's Python without its binary, so with mixes these are two.

    A commit's own bit stands for its only part, or its compiled one. A second part has a bit beyond all those.
    """

    def __init__(self, graph: Graph, mixing: bool) -> None:
        self._graph = graph
        self._offset = len(graph.commits) + len(graph.start)
        self._split = graph.two_part & graph.candidates if mixing else 0
        self._split_indices = graph.members(self._split)

    def of(self, held: Bits) -> Bits:
        return held | (held & self._split) << self._offset

    def mixed(self, python: Bits, binary: Bits) -> Bits:
        rebuilding = self._graph.rebuilding
        return python & ~rebuilding | binary & rebuilding | (python & self._split) << self._offset

    def commits(self, parts: Bits) -> Bits:
        return (parts | parts >> self._offset) & self._graph.candidates

    def unpack(self, sets: Sequence[Bits]) -> NDArray[np.uint8]:
        """A row for each set: a column for each commit, and then one for each second part."""
        first = self._graph.unpack([bits & ((1 << self._offset) - 1) for bits in sets])
        if not self._split:
            return first
        second = self._graph.unpack([bits >> self._offset for bits in sets])
        return np.hstack([first, second[:, self._split_indices]])

    def spread(self, by_commit: Floats) -> Floats:
        """Each commit's chance, shared evenly by its parts."""
        halved = by_commit.copy()
        halved[self._split_indices] /= 2
        return np.concatenate([halved, halved[self._split_indices]])

    def gather(self, by_part: Floats) -> Floats:
        by_commit = by_part[: len(self._graph.commits)].copy()
        by_commit[self._split_indices] += by_part[len(by_commit) :]
        return by_commit
