"""The pairs on the two sides of a culprit, built the same way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lastgood.search.evidence import Evidence, Site
from lastgood.search.graph import Bits, within
from lastgood.search.options import Option

# The runs that a metric needs on each side.
MEASUREMENTS = 3
# So many of the nearest pairs that hold a culprit are considered for its far side.
NEAREST = 12


@dataclass(frozen=True)
class Proof:
    """`after` holds `commits`, and `before` holds all the rest of it: one site, or one for each parent of a merge."""

    commits: Bits
    before: list[Site]
    after: Site
    # The runs that it still lacks.
    missing: list[Option]


def tightest_proof(evidence: Evidence, cell: Bits, options: Sequence[Option]) -> Proof | None:
    """The narrowest proof around a cell that can be had, and of those the cheapest to complete."""
    graph = evidence.graph
    ways = {option.site: option for option in options}
    sites = sorted(dict.fromkeys([*evidence.told, *ways]), key=lambda site: site.held.bit_count())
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
                proofs.append(Proof(commits, before, after, missing))

    def effort(proof: Proof) -> tuple[int, float]:
        return proof.commits.bit_count(), sum(option.setup + evidence.terms.costs.test for option in proof.missing)

    return min(proofs, key=effort, default=None)


def _cover(after: Site, largest_first: list[Site]) -> list[Site]:
    left = after.held
    chosen: list[Site] = []
    for site in largest_first:
        if site.held & left or not chosen:
            chosen.append(site)
            left &= ~site.held
    return chosen


def _shows(evidence: Evidence, site: Site, score: int) -> bool:
    return len(site.scores) >= MEASUREMENTS if evidence.terms.metric else score in site.scores
