"""How many bits about the answer a run is expected to give."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lastgood.search.belief import Belief
from lastgood.search.graph import Bits, Floats

# Of all the ways that the runs under way may end, this many of the likeliest are thought through.
FUTURES = 12


class Forecast:
    """What runs on some pairs would tell, once those under way have ended."""

    def __init__(self, belief: Belief, holds: Floats) -> None:
        """`holds` is over (pair, part): 1 where the pair holds the part."""
        scale, results = belief.scale, belief.scale.results()
        self._belief = belief
        self._one_run = results[0]
        self._results = np.hstack(results)
        self._before, self._after = self._results[scale.before], self._results[scale.after]
        self._first_columns = np.cumsum([0, *(table.shape[1] for table in results[:-1])])
        # Over (pair, cell): the share of the cell that the pair holds.
        self._held = holds @ belief.shares.T
        self._futures = [(1.0, belief)]

    def expect(self, held: Bits) -> None:
        """Count on one more run of a pair, which must split no cell."""
        scale = self._belief.scale
        holds = np.array([bool(cell & held) for cell in self._belief.cells], dtype=bool)
        levels = np.where(holds[:, None], scale.after, scale.before)
        futures = []
        for result in self._one_run.T:
            likelihood = result[levels]
            for chance, belief in self._futures:
                future = replace(belief, steps=belief.steps * likelihood, flats=belief.flats * result)
                futures.append((chance * float(future.steps.sum() + future.flats.sum()), future))
        futures.sort(key=lambda future: -future[0])
        self._futures = [(chance, belief.normalised()) for chance, belief in futures[:FUTURES] if chance > 0]

    def bits(self) -> Floats:
        """Over (pair, repeats): the mutual information between the result and the answer."""
        total = sum(chance for chance, _ in self._futures)
        return np.asarray(sum(chance / total * self._bits(belief) for chance, belief in self._futures))

    def _bits(self, belief: Belief) -> Floats:
        before, after, flat = belief.steps @ self._before, belief.steps @ self._after, belief.flats @ self._results
        results = self._held @ after + (1 - self._held) @ before + flat.sum(axis=0)
        noise = self._held @ self._entropy(after) + (1 - self._held) @ self._entropy(before)
        return np.asarray(np.maximum(self._entropy(results) - noise - self._entropy(flat).sum(axis=0), 0))

    def _entropy(self, rows: Floats) -> Floats:
        """Over (row, repeats): the entropy of a row's results, times the row's chance."""
        chance = rows[:, : self._one_run.shape[1]].sum(axis=1, keepdims=True)
        return np.asarray(_plogp(chance) - np.add.reduceat(_plogp(rows), self._first_columns, axis=1))


def _plogp(chances: Floats) -> Floats:
    return np.asarray(chances * np.log2(np.maximum(chances, np.finfo(float).tiny)))
