"""From a leading cell to a verdict that names its commits."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from lastgood.search.acquit import acquit
from lastgood.search.belief import Belief
from lastgood.search.choice import most_telling, these
from lastgood.search.evidence import Evidence, failure_rate
from lastgood.search.fixed import unsettled
from lastgood.search.graph import Bits, within
from lastgood.search.metrics import measured_step
from lastgood.search.options import Option
from lastgood.search.proof import Proof, tightest_proof
from lastgood.search.records import Kind, Probes, Verdict

# Every run is another chance to stop on a lucky streak, so past this many runs the doubt allowed shrinks,
# down to this share of what the confidence leaves.
FREE_LOOKS, LEAST_DOUBT = 6, 0.25
# Most failures are steady, but a blame must not lean on that: the impartial belief caps the prior of a steady one.
# A commit that was named as a suspect is spared the two runs that this costs.
MOST_TRUST = 0.2
# A metric's step must clear the tolerance by this many standard errors, or by one after so many runs on each side.
CLEARLY, MOST_MEASUREMENTS = 3, 30


def blame(evidence: Evidence, belief: Belief, cell: Bits, options: Sequence[Option]) -> Probes | Verdict | None:
    """Prove a cell that no option splits. None if that cannot be done."""
    terms = evidence.terms
    proof = tightest_proof(evidence, cell, options)
    if proof is None:
        return None
    if needed := proof.missing or unsettled(evidence, proof.after, options):
        return these(needed, terms)

    # Hints may speed the search but not decide it, so the runs must convince an impartial belief too.
    named = any(proof.commits == 1 << index for index in evidence.graph.indices_of(terms.suspects))

    def impartial(hinted: Belief) -> Belief:
        return hinted.impartial(most_trust=1 if named else MOST_TRUST)

    hinted, unhinted = (view.chance_of(proof.commits) for view in (belief, impartial(belief)))
    confidence = min(hinted, unhinted)
    if 1 - confidence > _doubt_allowed(evidence):
        affordable = [option for option in options if option.setup + terms.costs.test <= terms.minutes_left]
        probes = most_telling(evidence, affordable, 1 - confidence, view=impartial if unhinted < hinted else None)
        if probes or confidence < terms.confidence:
            return probes
    if evidence.graph.blameless:
        return None
    return _size_up(evidence, proof, confidence, options) if terms.metric else _verdict(evidence, proof, confidence)


def _doubt_allowed(evidence: Evidence) -> float:
    looks = sum(len(site.runs) for site in evidence.told)
    return (1 - evidence.terms.confidence) * min(max((FREE_LOOKS / looks) ** 2, LEAST_DOUBT), 1)


def _size_up(evidence: Evidence, proof: Proof, confidence: float, options: Sequence[Option]) -> Probes | Verdict | None:
    """Measure both sides until the step is known to be over or under the tolerance."""
    before = max(proof.before, key=lambda site: median(site.scores))
    step, error = measured_step(evidence, before, proof.after)
    sides = [way for way in options if way.site in (before, proof.after) and len(way.site.runs) < MOST_MEASUREMENTS]
    if sides and abs(step - evidence.least_step) < CLEARLY * error:
        return these(sorted(sides, key=lambda way: len(way.site.runs)), evidence.terms)
    if step - error < evidence.least_step:
        return _too_small(evidence, confidence, options)
    return _verdict(evidence, proof, confidence)


def _too_small(evidence: Evidence, confidence: float, options: Sequence[Option]) -> Probes | Verdict | None:
    """The largest step is within the tolerance. Unless small steps add up to more, there is no regression."""
    step = acquit(evidence, Kind.NOT_REPRODUCED, confidence, options)
    if isinstance(step, Verdict):
        start, end = (median(evidence.scores_at(held)) for held in evidence.graph.ends)
        return step if end - start < evidence.least_step else None
    return step


def _verdict(evidence: Evidence, proof: Proof, confidence: float) -> Verdict:
    graph, measured = evidence.graph, evidence.terms.metric is not None
    commits = tuple(graph.commits[index] for index in graph.members(proof.commits))
    # Of a merge's parents, the one on the timeline stands for "before".
    before = min(proof.before, key=lambda site: graph.position(site.held) is None)
    earlier = (run for site in evidence.told if not site.held & proof.commits for run in site.runs)
    later = (run for site in evidence.told if within(proof.commits, site.held) for run in site.runs)
    return Verdict(
        kind=Kind.CULPRIT if len(commits) == 1 else Kind.RANGE,
        commits=commits,
        confidence=confidence,
        proof=tuple(sorted(run.id for site in (*proof.before, proof.after) for run in site.runs)),
        before=before.runs[-1].pair,
        after=proof.after.runs[-1].pair,
        rate_before=None if measured else failure_rate(earlier),
        rate_after=None if measured else failure_rate(later),
        level_before=evidence.value_of(median(before.scores)) if measured else None,
        level_after=evidence.value_of(median(proof.after.scores)) if measured else None,
    )
