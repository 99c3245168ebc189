"""The units of a belief. A mix can hold a commit's Python without its binary, so with mixes these are two."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lastgood.search.graph import Bits, Floats, Graph


class Parts:
    """A commit's own bit stands for its only part, or its compiled one. A second part has a bit beyond all those."""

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
