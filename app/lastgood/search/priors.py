"""How suspect each commit is before any run."""

from __future__ import annotations

import numpy as np

from lastgood.search.graph import Floats, Graph

# This share is spread evenly whatever the hints say. Wrong hints then cost under two bits, which is two builds.
EVEN = 0.3
# Of the rest, the share of the named suspects.
SUSPECTS = 0.75
# What was reverted is seldom the break still in force, and what was landed again often is.
REVERTED, RELANDED = 0.25, 4.0


def commit_prior(graph: Graph, suspects: frozenset[str]) -> Floats:
    if not graph.commits:
        return graph.weights
    even = (graph.weights > 0).astype(float)
    hinted = graph.weights.copy()
    hinted[list(graph.reverts)] *= REVERTED
    hinted[graph.relands] *= RELANDED
    hinted /= hinted.sum()
    named = np.zeros_like(even)
    named[graph.indices_of(suspects)] = 1
    named *= even
    if named.any():
        hinted = (1 - SUSPECTS) * hinted + SUSPECTS * named / named.sum()
    return np.asarray(EVEN * even / even.sum() + (1 - EVEN) * hinted)
