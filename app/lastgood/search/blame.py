"""From a leading cell, through its control, to a verdict that names its commits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from lastgood.search.belief import Belief
from lastgood.search.choice import most_telling, next_in_turn, these
from lastgood.search.contrast import chance_of_no_step, rise_between
from lastgood.search.control import Control
from lastgood.search.evidence import Evidence, failure_rate
from lastgood.search.fixed import unsettled
from lastgood.search.graph import Bits, within
from lastgood.search.options import Option
from lastgood.search.proof import Proof, sides_of, tightest_proof
from lastgood.search.records import Kind, Probe, Probes, Role, Verdict

# Every run is another chance to stop on a lucky streak, so past this many runs the doubt allowed shrinks,
# down to this share of what the confidence leaves.
FREE_LOOKS, LEAST_DOUBT = 6, 0.1
# A search that has cleared its named suspects has had that chance to stop as well.
LEAST_DOUBT_AFTER_SUSPECTS = 0.03
# Most failures are steady, but a blame must not lean on that: the impartial belief caps the prior of a steady one.
MOST_TRUST = 0.2
# No side runs more often than this in a row.
LONGEST_TURN = 4
# After controls on so many pairs have told nothing, where other runs did, it is clean runs that do not work.
MOST_FAILED_CONTROLS = 2


class TooSmall:
    """The metric's step at the leader is within the tolerance."""


def blame(evidence: Evidence, cell: Bits, options: Sequence[Option]) -> Probes | Verdict | TooSmall | None:
    """Prove a cell that no option splits. None if that cannot be done."""
    graph, settings = evidence.graph, evidence.settings
    proof = tightest_proof(evidence, cell, options)
    if proof is None or controls_cannot_run(evidence):
        return None
    if needed := unsettled(evidence, proof.after, options):
        return these(needed, settings)
    control = Control(evidence, sides_of(evidence, proof, options))
    answer = _side_to_run(evidence, proof, control)
    if isinstance(answer, Probe):
        likely = tuple(graph.commits[index] for index in graph.members(proof.commits))
        building = (
            probe for probe in settings.running if probe.request.role is Role.SEARCH and probe not in settings.cached
        )
        cancel = tuple(probe for probe in building if probe not in control.sides)
        if second := control.side_to_build_at_once():
            return Probes(probes=(control.probe(second),), likely=likely)
        return replace(next_in_turn(control.probe(answer), settings), cancel=cancel, likely=likely)
    return _verdict(evidence, proof, control, answer) if isinstance(answer, float) else answer


def controls_cannot_run(evidence: Evidence) -> bool:
    blocked = (
        tested
        for tested in evidence.conclusive
        if tested.blocked and tested.inconclusive[-1].request.role is Role.CONTROL
    )
    has_worked = any(run.is_conclusive and run.request.role is Role.CONTROL for run in evidence.runs)
    return sum(1 for _ in blocked) >= MOST_FAILED_CONTROLS and not has_worked


def _side_to_run(evidence: Evidence, proof: Proof, control: Control) -> Probe | float | TooSmall | None:
    """Or the confidence, once the control has passed."""
    *befores, after = control.sides
    if not control.has_taken_turns:
        return control.side_in_turn()
    belief, allowed = Belief.of(evidence), _doubt_allowed(evidence, proof.commits)
    # Hints may speed the search but not decide it, so the runs must convince an impartial belief too.
    hinted, unhinted = (1 - view.chance_of(proof.commits) for view in (belief, _impartial(belief)))
    doubt = max(hinted, unhinted)
    if evidence.settings.metric:
        rises = [rise_between(evidence, control, before, after) for before in befores]
        if not all(rise and rise.is_settled(evidence.least_step) for rise in rises):
            return control.side_in_turn()
        if not all(rise and rise.exceeds(evidence.least_step) for rise in rises):
            return TooSmall()
        # Neighbours that were measured at other times cannot outweigh a step that was measured by turns.
        return 1.0 - min(doubt, allowed)

    scores = {side: control.scores_on(side) for side in control.sides}
    fooled, before = max(
        (chance_of_no_step(belief, proof.commits, scores[side], scores[after]), rank)
        for rank, side in enumerate(befores)
    )
    low, high = scores[befores[before]], scores[after]
    if 1 not in high or 0 not in low:
        return control.side_in_turn()
    if doubt + fooled <= allowed:
        return 1 - doubt - fooled
    if len({run.pair for run in control.runs[-LONGEST_TURN:]}) == 1:
        return control.side_in_turn()
    if doubt < fooled:
        # Where one side is flaky, it is the other's steadiness that has to be shown.
        steady = [side for side in (befores[before], after) if len(set(scores[side])) == 1]
        return steady[0] if len(steady) == 1 else control.side_in_turn()
    ways = [Option(side, tested, 0, 1) for side in control.sides if (tested := evidence.place(side))]
    alone = evidence.with_settings(running=(), parallel=1)
    if best := most_telling(alone, ways, doubt, view=_impartial if unhinted > hinted else None):
        return best.probes[0]
    return 1 - doubt - fooled if 1 - doubt - fooled >= evidence.settings.confidence else None


def _impartial(belief: Belief) -> Belief:
    return belief.impartial(MOST_TRUST)


def _doubt_allowed(evidence: Evidence, commits: Bits) -> float:
    settings, suspects = evidence.settings, evidence.suspects
    looks = sum(len(tested.runs) for tested in evidence.conclusive)
    # A lucky streak may favour any named suspect, or some other commit, so none gets more than its share.
    share = 1 if settings.metric else 1 / max(len(suspects), 2)
    is_second_try = suspects and not settings.metric and not any(commits >> index & 1 for index in suspects)
    least = LEAST_DOUBT_AFTER_SUSPECTS if is_second_try else LEAST_DOUBT
    return (1 - settings.confidence) * max(min((FREE_LOOKS / looks) ** 3, share), least)


def _verdict(evidence: Evidence, proof: Proof, control: Control, confidence: float) -> Verdict:
    graph, measured = evidence.graph, evidence.settings.metric is not None
    commits = tuple(graph.commits[index] for index in graph.members(proof.commits))
    *befores, after = control.sides
    # Of a merge's parents, the one on the timeline stands for "before".
    before = min(befores, key=lambda side: graph.position(graph.holds(side.pair) or 0) is None)
    earlier = (run for tested in evidence.conclusive if not tested.held & proof.commits for run in tested.runs)
    later = (run for tested in evidence.conclusive if within(proof.commits, tested.held) for run in tested.runs)
    return Verdict(
        kind=Kind.CULPRIT if len(commits) == 1 else Kind.RANGE,
        commits=commits,
        confidence=confidence,
        proof=tuple(run.id for run in control.runs),
        before=before.pair,
        after=after.pair,
        rate_before=None if measured else failure_rate(earlier),
        rate_after=None if measured else failure_rate(later),
        level_before=evidence.value_of(median(control.scores_on(before))) if measured else None,
        level_after=evidence.value_of(median(control.scores_on(after))) if measured else None,
    )
