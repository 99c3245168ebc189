"""The pairs on the two sides of a culprit, built the same way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lastgood.search.evidence import Evidence, Site
from lastgood.search.graph import Bits, moved, within
from lastgood.search.options import Option
from lastgood.search.records import Pair, Probe, Source

# So many of the nearest pairs that hold a culprit are considered for its far side.
NEAREST = 12


@dataclass(frozen=True)
class Proof:
    """`after` holds `commits`, and `before` holds all the rest of it: one site, or one for each parent of a merge."""

    commits: Bits
    before: list[Site]
    after: Site
    # What it would take to run the sides that have not shown their outcome.
    minutes: float


def tightest_proof(evidence: Evidence, cell: Bits, options: Sequence[Option]) -> Proof | None:
    """The narrowest proof around a cell that can be had, and of those the cheapest to complete."""
    graph = evidence.graph
    ways = {option.site: option for option in options}
    # A control must be able to run its sides.
    runnable = (site for site in dict.fromkeys([*evidence.told, *ways]) if not site.blocked)
    sites = sorted(runnable, key=lambda site: site.held.bit_count())
    # The other repositories must be equal on both sides, or the change might be theirs.
    movable = sum(bits & graph.candidates for bits in graph.repo_bits if bits & cell)
    if cell.bit_count() > 1:
        movable = graph.candidates

    proofs = []
    for make in dict.fromkeys(site.make for site in sites):
        alike = [site for site in sites if site.make == make]
        highs = [site for site in alike if within(cell, site.held) and (site in ways or _shows(evidence, site, 1))]
        lows = [site for site in alike[::-1] if not cell & site.held and (site in ways or _shows(evidence, site, 0))]
        for after in highs[:NEAREST]:
            below = [site for site in lows if within(site.held, after.held)]
            before = (
                _cover(after, [s for s in below if within(after.held & ~s.held, movable | graph.base)]) or below[:1]
            )
            commits = after.held
            for site in before:
                commits &= ~site.held
            if before and within(commits, graph.candidates):
                sides = [(after, 1), *((site, 0) for site in before)]
                missing = [ways[site] for site, score in sides if not _shows(evidence, site, score)]
                minutes = sum(way.setup + evidence.terms.costs.test for way in missing)
                proofs.append(Proof(commits, before, after, minutes))

    return min(proofs, key=lambda proof: (proof.commits.bit_count(), proof.minutes), default=None)


def sides_of(evidence: Evidence, proof: Proof, options: Sequence[Option]) -> list[Probe]:
    """The very pairs around the commits, whatever is ignored: first those before, and last the one after."""
    graph = evidence.graph
    known = {option.site: option.probe.pair for option in options}
    known |= {site: site.runs[-1].pair for site in evidence.told}
    members = graph.members(proof.commits)
    first, last = graph.commits[members[0]], graph.commits[members[-1]]

    def exact(site: Site, *pairs: Pair) -> Pair:
        fitting = (pair for pair in pairs if graph.holds(pair) == site.held and skipped.isdisjoint(pair))
        return next(fitting, known[site])

    skipped = evidence.terms.skipped
    after = exact(proof.after, moved(known[proof.after], last.repo, last.sha))
    parents = [moved(after, first.repo, parent) for parent in first.parents]
    pairs = [*(exact(site, *parents, graph.pairs[graph.arrival[members[0]] - 1]) for site in proof.before), after]
    # Ready builds come from other days and machines, so they are sides only where we cannot build.
    held = (site.held for site in (*proof.before, proof.after))
    is_blocked = any(evidence.site(bits, Source.BUILT).blocked for bits in held)
    if proof.after.make[0] is Source.FETCHED and is_blocked:
        return [Probe(known[site], Source.FETCHED) for site in (*proof.before, proof.after)]
    return [Probe(pair) for pair in pairs]


def _cover(after: Site, largest_first: list[Site]) -> list[Site]:
    left = after.held
    chosen: list[Site] = []
    for site in largest_first:
        if site.held & left or not chosen:
            chosen.append(site)
            left &= ~site.held
    return chosen


def _shows(evidence: Evidence, site: Site, score: int) -> bool:
    return bool(site.scores) if evidence.terms.metric else score in site.scores
