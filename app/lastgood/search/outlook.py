"""Where a search stands, for people to watch."""

from __future__ import annotations

import math

import numpy as np

from lastgood.search import axes
from lastgood.search.belief import Belief, belief_of
from lastgood.search.detours import fixed_at
from lastgood.search.evidence import Evidence
from lastgood.search.graph import Floats, Graph, Indices
from lastgood.search.records import Commit, Outlook

# The commits left are those of the fewest cells with this share of the chance. Progress assumes a steady failure,
# and a search that ends early does not.
PROBABLY, SURELY = 0.8, 0.95
# About so many runs confirm a steady failure once it is found.
CONFIRMING_RUNS = 3
# About so many measurements place a pair on one side of a step.
METRIC_REPEATS = 2.0


def outlook(evidence: Evidence) -> Outlook:
    whole, settings = evidence.graph, evidence.settings
    while isinstance(good := fixed_at(evidence), tuple):
        evidence = axes.part(evidence.graph, good, whole.end).evidence(evidence)
    graph, belief = evidence.graph, belief_of(evidence)
    chances, no_culprit = belief.chances(), float(belief.flats.sum())
    known = dict(zip(graph.candidate_shas, chances[graph.weights > 0].tolist(), strict=True))
    return Outlook(
        chances=known if graph is whole else dict.fromkeys(whole.candidate_shas, 0.0) | known,
        no_culprit=no_culprit,
        commits_left=_count(graph, _likeliest(graph, belief, PROBABLY)) if no_culprit < settings.confidence else 0,
        minutes_left=_minutes_left(evidence, belief, chances),
    )


def _count(graph: Graph, commits: Indices) -> int:
    return int((~graph.is_unread[commits]).sum()) or len(commits)


def still_suspect(evidence: Evidence) -> tuple[Commit, ...]:
    graph, belief = evidence.graph, belief_of(evidence)
    indices = _likeliest(graph, belief, SURELY)
    return tuple(graph.commits[index] for index in indices[np.argsort(-belief.chances()[indices], kind="stable")])


def _likeliest(graph: Graph, belief: Belief, share: float) -> Indices:
    """A hint alone clears no commit, so cells stay whole."""
    chances = belief.steps.sum(axis=1)
    likeliest_first = np.argsort(-chances, kind="stable")
    needed = likeliest_first[np.cumsum(chances[likeliest_first]) - chances[likeliest_first] < share * chances.sum()]
    return graph.members(belief.parts.commits(sum(belief.cells[row] for row in needed)))


def _minutes_left(evidence: Evidence, belief: Belief, chances: Floats) -> float:
    """A build for each bit still unknown about the culprit, with the runs that it takes to tell two sides apart."""
    settings, graph = evidence.settings, evidence.graph
    if max(chances.max(initial=0), belief.flats.sum(axis=1).max()) >= settings.confidence:
        return 0.0
    bits, repeats = 0.0, METRIC_REPEATS
    if chances.any():
        located = chances[chances > 0] / chances.sum()
        bits = float(-(located * np.log2(located)).sum())
        if settings.metric is None:
            # A failure that comes one time in n takes about n * sqrt(n) runs a pair.
            gaps = belief.levels.means[belief.levels.after] - belief.levels.means[belief.levels.before]
            repeats = float(np.average(gaps, weights=belief.steps.sum(axis=0))) ** -1.5
    # Builds that exist already give their bits for nothing.
    left = belief.leading_cell()
    existing = {
        graph.holds(pair, settings.older) for pair in (*settings.ready, *(probe.pair for probe in settings.cached))
    }
    free = math.log2(1 + sum(held & left not in (0, left) for held in existing if held is not None))
    builds = max(bits - free, 0)
    if graph.overlays and settings.overlay and chances.any():
        # Only compiled commits need builds, and with mixes only a compiled culprit does.
        compiled = chances[graph.members(graph.rebuilding)].sum() / chances.sum()
        builds = max(builds + math.log2(max(compiled, 1e-9)), 0) * (compiled if settings.mix else 1)
    control = settings.mix or not settings.hermetic
    return (builds + control) * evidence.prices.build + (bits + CONFIRMING_RUNS) * repeats * evidence.prices.test
