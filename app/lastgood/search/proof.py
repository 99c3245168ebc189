"""The pairs on the two sides of a culprit, built the same way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lastgood.search.evidence import Evidence, TestedPair
from lastgood.search.graph import Bits, moved, within
from lastgood.search.options import Option
from lastgood.search.records import Pair, Probe, Source

# So many of the nearest pairs that hold a culprit are considered for its far side.
NEAREST = 12


@dataclass(frozen=True)
class Proof:
    """`after` holds `commits`, and `before` holds all the rest of it: one site, or one for each parent of a merge."""

    commits: Bits
    before: list[TestedPair]
    after: TestedPair
    # What it would take to run the sides that have not shown their outcome.
    minutes: float


def tightest_proof(evidence: Evidence, cell: Bits, options: Sequence[Option]) -> Proof | None:
    """The narrowest proof around a cell that can be had, and of those the cheapest to complete."""
    graph = evidence.graph
    ways = {option.tested: option for option in options}
    # A control must be able to run its sides.
    runnable = (tested for tested in dict.fromkeys([*evidence.conclusive, *ways]) if not tested.blocked)
    tested_pairs = sorted(runnable, key=lambda tested: tested.held.bit_count())
    # The other repositories must be equal on both sides, or the change might be theirs.
    movable = sum(bits & graph.candidates for bits in graph.repo_bits if bits & cell)
    if cell.bit_count() > 1:
        movable = graph.candidates

    proofs = []
    for make in dict.fromkeys(tested.make for tested in tested_pairs):
        alike = [tested for tested in tested_pairs if tested.make == make]
        highs = [
            tested for tested in alike if within(cell, tested.held) and (tested in ways or _shows(evidence, tested, 1))
        ]
        lows = [
            tested
            for tested in alike[::-1]
            if not cell & tested.held and (tested in ways or _shows(evidence, tested, 0))
        ]
        for after in highs[:NEAREST]:
            below = [tested for tested in lows if within(tested.held, after.held)]
            before = (
                _cover(after, [s for s in below if within(after.held & ~s.held, movable | graph.base)]) or below[:1]
            )
            commits = after.held
            for tested in before:
                commits &= ~tested.held
            if before and within(commits, graph.candidates):
                sides = [(after, 1), *((tested, 0) for tested in before)]
                missing = [ways[tested] for tested, score in sides if not _shows(evidence, tested, score)]
                minutes = sum(way.setup + evidence.settings.costs.test for way in missing)
                proofs.append(Proof(commits, before, after, minutes))

    return min(proofs, key=lambda proof: (proof.commits.bit_count(), proof.minutes), default=None)


def sides_of(evidence: Evidence, proof: Proof, options: Sequence[Option]) -> list[Probe]:
    """The very pairs around the commits, whatever is ignored: first those before, and last the one after."""
    graph = evidence.graph
    known = {option.tested: option.probe.pair for option in options}
    known |= {tested: tested.runs[-1].pair for tested in evidence.conclusive}
    members = graph.members(proof.commits)
    first, last = graph.commits[members[0]], graph.commits[members[-1]]

    def exact(tested: TestedPair, *pairs: Pair) -> Pair:
        fitting = (pair for pair in pairs if graph.holds(pair) == tested.held and skipped.isdisjoint(pair))
        return next(fitting, known[tested])

    skipped = evidence.settings.skipped
    after = exact(proof.after, moved(known[proof.after], last.repo, last.sha))
    parents = [moved(after, first.repo, parent) for parent in first.parents]
    pairs = [*(exact(tested, *parents, graph.pairs[graph.arrival[members[0]] - 1]) for tested in proof.before), after]
    # Ready builds come from other days and machines, so they are sides only where we cannot build.
    held = (tested.held for tested in (*proof.before, proof.after))
    is_blocked = any(evidence.tested(bits, Source.BUILT).blocked for bits in held)
    if proof.after.make[0] is Source.FETCHED and is_blocked:
        return [Probe(known[tested], Source.FETCHED) for tested in (*proof.before, proof.after)]
    return [Probe(pair) for pair in pairs]


def _cover(after: TestedPair, largest_first: list[TestedPair]) -> list[TestedPair]:
    left = after.held
    chosen: list[TestedPair] = []
    for tested in largest_first:
        if tested.held & left or not chosen:
            chosen.append(tested)
            left &= ~tested.held
    return chosen


def _shows(evidence: Evidence, tested: TestedPair, score: int) -> bool:
    return bool(tested.scores) if evidence.settings.metric else score in tested.scores
