"""The chance that a pair of the timeline can be built and tested, given those that could not."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict

import numpy as np

from lastgood.search.evidence import Evidence, TestedPair
from lastgood.search.graph import Floats, Graph, Indices
from lastgood.search.records import Commit, Heuristic, Outcome, Pair, Probe, Source

# The timeline is taken for a Markov chain that is blocked for this share of its length,
# in stretches of one of these mean lengths. The runs weigh the lengths.
BLOCKED_SHARE = 0.1
LENGTHS = np.array([2.0, 8.0, 30.0, 120.0])[:, None]

# Between two blocked pairs, a gap is given up when it is this short, or this small a part of its stretch.
SHORT_GAP, GAP_SHARE = 4, 1 / 8
# A stretch that reaches an end of the range is seldom an accident with sound pairs inside.
GAP_SHARE_AT_AN_END = 1 / 2
# Pairs that run ahead of their pin, or lag behind it, count as if so many of them had worked.
TRUST_IN_PINS = 0.5

# Stands for the distance to a neighbour that does not exist.
_FAR = 10**9


def open_chances(evidence: Evidence, positions: Indices) -> Floats:
    known = _known(evidence)
    if not (any(known.values()) and evidence.settings.uses(Heuristic.BLOCKED_STRETCHES)):
        return np.ones(len(positions))
    places = np.array([-_FAR, *sorted(known), _FAR])
    blocked = np.array([known.get(place, False) for place in places.tolist()])
    right = np.searchsorted(places, positions)
    to_left, to_right = positions - places[right - 1], places[right] - positions

    def through(state: bool) -> Floats:
        middle = np.full(len(positions), state)
        return _passage(blocked[right - 1], middle, to_left) * _passage(middle, blocked[right], to_right)

    fit = np.log(_passage(blocked[:-1], blocked[1:], np.diff(places))).sum(axis=1)
    weights = np.exp(fit - fit.max())
    chances = weights @ (through(False) / (through(False) + through(True))) / weights.sum()

    # A stretch reaches from the first to the last of some blocked pairs in a row.
    stretch = np.cumsum(~blocked)
    first = np.minimum(np.searchsorted(stretch, stretch) + 1, len(places) - 1)
    length = places[np.searchsorted(stretch, stretch, side="right") - 1] - places[first]
    graph, last = evidence.graph, places[first] + length
    share = np.where((places[first] == 0) | (last == graph.positions[-1]), GAP_SHARE_AT_AN_END, GAP_SHARE)
    # All that lies between two versions of the test is blocked for the same reason.
    rewrites = graph.positions[[graph.arrival[graph.index[it.repo, it.sha]] for it in changes_of_test(evidence)]]
    share[np.isin(places[first], rewrites) | np.isin(last + 1, rewrites)] = 1
    short = to_left + to_right <= np.maximum(SHORT_GAP, (share * length)[right])
    return np.where(blocked[right - 1] & blocked[right] & short, 0, chances)


def edges(evidence: Evidence) -> list[Commit]:
    """The commits at which the test stops being conclusive, or starts to be, although both sides build."""
    graph = evidence.graph
    tested_pairs = {
        position: tested for tested in evidence.pairs if (position := graph.position(tested.held)) is not None
    }
    found = []
    for position, tested in sorted(tested_pairs.items()):
        if (before := tested_pairs.get(position - 1)) and before.blocked != tested.blocked:
            blank = (before if before.blocked else tested).inconclusive[0]
            if blank.outcome is not Outcome.UNBUILDABLE:
                found.append(graph.commits[(tested.held & graph.candidates).bit_length() - 1])
    return found


def changes_of_test(evidence: Evidence) -> list[Commit]:
    return [commit for commit in edges(evidence) if commit.changes_test]


def pin_chances(evidence: Evidence) -> dict[int, float]:
    """By `Pins.lead`, the chance that running ahead of the pin, or lagging behind it, does no harm."""
    broken = _in_broken_stretches(evidence)
    seen: dict[int, list[bool]] = defaultdict(list)
    for tested in evidence.pairs:
        if tested not in broken and (lead := evidence.graph.pins.lead((tested.runs or tested.inconclusive)[0].pair)):
            seen[lead].append(bool(tested.runs))
    return {lead: (TRUST_IN_PINS + sum(works)) / (TRUST_IN_PINS + len(works)) for lead, works in seen.items()}


def position_if_pinned(graph: Graph, pair: Pair) -> int | None:
    step = graph.pins.step_if_pinned(pair)
    return None if step is None else int(graph.positions[step])


def _blocked_at_their_pins(evidence: Evidence) -> set[int]:
    pairs = (
        tested.inconclusive[0].pair for tested in evidence.pairs if tested.blocked and tested.source is Source.BUILT
    )
    return {position for pair in pairs if (position := position_if_pinned(evidence.graph, pair)) is not None}


def _in_broken_stretches(evidence: Evidence) -> list[TestedPair]:
    """Blocked pairs for which the pin is not to blame: a pair of their stretch is blocked at its pin too."""
    opened = sorted(position for position, blocked in _known(evidence).items() if not blocked)
    stretches = {bisect_left(opened, position) for position in _blocked_at_their_pins(evidence)}
    placed = ((tested, evidence.graph.position(tested.held)) for tested in evidence.pairs if tested.blocked)
    return [
        tested for tested, position in placed if position is not None and bisect_left(opened, position) in stretches
    ]


def _known(evidence: Evidence) -> dict[int, bool]:
    """Whether each position that has been tried is blocked."""
    graph = evidence.graph
    failed = (graph.holds(probe.pair) for probe in evidence.settings.unbuildable if probe == Probe(probe.pair))
    facts = [(held, True) for held in failed if held is not None]
    facts += [(tested.held, True) for tested in evidence.pairs if tested.blocked]
    facts += [(tested.held, False) for tested in evidence.pairs if not tested.blocked]
    known = {position: blocked for held, blocked in facts if (position := graph.position(held)) is not None}
    return dict.fromkeys(_blocked_at_their_pins(evidence), True) | known


def _passage(origin: np.ndarray, target: np.ndarray, distance: Indices) -> Floats:
    """Over (length, passage): the chance of the target's state, that far from the origin's."""
    memory = np.exp(-distance / LENGTHS)
    usual = np.where(target, BLOCKED_SHARE, 1 - BLOCKED_SHARE)
    return np.asarray(memory * (origin == target) + (1 - memory) * usual)
