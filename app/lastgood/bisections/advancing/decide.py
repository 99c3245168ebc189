"""Chooses what a bisection does next. It reads, and writes nothing."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from lastgood import search
from lastgood.bisections.advancing.mishaps import record_mishaps
from lastgood.bisections.advancing.mismatch import mismatch_in, stops_at_mismatch
from lastgood.bisections.advancing.reproduce import reproduce
from lastgood.bisections.ranges.other_reports import before_verdict
from lastgood.bisections.ranges.widening import step_back
from lastgood.bisections.settled import Attempt, Settled, setting
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.bisections.tryouts import Tried, next_of_tryout
from lastgood.bisections.verdicts.describe import describe_verdict
from lastgood.bisections.verdicts.fixed import fixed_at_the_head, head_to_try, known_fix
from lastgood.bisections.verdicts.guilty_part import guilty_part
from lastgood.bisections.verdicts.numerics import compare_layers, diagnosis_probes, layer_probes, read_diagnosis
from lastgood.bisections.verdicts.publication import withdraw
from lastgood.bisections.verdicts.swapped_tests import follows_the_tests
from lastgood.errors import InputError
from lastgood.fleet.jobs.edits import Edit
from lastgood.fleet.jobs.slots import BUILD_QUEUE
from lastgood.fleet.scheduling.blocked_runs import DOUBTED_AFTER
from lastgood.search.records import (
    Commit,
    Goal,
    Kind,
    OpenPin,
    Outcome,
    Overturned,
    Probe,
    Probes,
    Purpose,
    Source,
    Step,
    Stuck,
    Verdict,
    Widen,
)
from lastgood.service import Service
from lastgood.store.statuses import Stop, StopKind
from lastgood.views.verdict import VerdictView
from lastgood.views.words import pair_words

_SHOWN_LINES = 20
_SHOWN_CHARACTERS = 4000


@dataclass(frozen=True)
class Queue:
    # Of the probes that are no part of a comparison.
    purpose: Purpose
    probes: tuple[Probe, ...]
    cancel: tuple[Probe, ...] = ()
    trying: dict[str, str] = field(default_factory=dict)
    # The commits that a control is confirming.
    likely: tuple[Commit, ...] = ()
    # For these runs alone. Their pairs name them, as patches.
    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class Conclude:
    found: Verdict
    view: VerdictView
    # False while follow-ups are still to come.
    final: bool


Decision = Queue | Settled | Conclude | Stop | Tried


def decide(service: Service, snapshot: Snapshot) -> Decision:
    row, candidates = snapshot.row, snapshot.candidates
    if row.tryout_id:
        if isinstance(tried := next_of_tryout(service, snapshot), Tried):
            return tried
        runs, edits = tried
        return Queue(Purpose.FIX if row.verifies_id else Purpose.WATCH, runs.probes, runs.cancel, edits=edits)
    if list(snapshot.review.mishaps) != (row.mishaps or []):
        return record_mishaps(snapshot.review.mishaps)
    if check := _try_a_passing_pair(snapshot):
        return check
    if found := row.found:
        # Packages may have been configured since.
        before, after = (side and candidates.pair(candidates.commits(side)) for side in (found.before, found.after))
        step = search.follow_up(snapshot.review, replace(found, before=before, after=after))
        return _after_follow_up(service, snapshot, step) if isinstance(step, Verdict) else _act(service, snapshot, step)
    match reproduce(service, snapshot):
        case Settled() as settled:
            return settled
        case Attempt(commits, trying):
            pair = candidates.pair(commits)
            probe = Probe(pair, Source.FETCHED if pair in snapshot.settings.ready else Source.BUILT)
            probe = snapshot.review.evidence.prices.supplied(probe)
            return Queue(Purpose.REPRODUCE, () if snapshot.unfinished else (probe,), trying=trying)
    if (mismatch := mismatch_in(snapshot)) != row.mismatch:
        return setting(None, mismatch=mismatch)
    step = search.next_step(snapshot.review)
    has_ended = isinstance(step, Verdict) and step.kind is Kind.INCONCLUSIVE
    if mismatch and stops_at_mismatch(snapshot, has_ended):
        return _stop(service, snapshot, StopKind.MISMATCH, mismatch.run)
    return _act(service, snapshot, step)


def _act(service: Service, snapshot: Snapshot, step: Step) -> Decision:
    row = snapshot.row
    match step:
        case Probes():
            purpose = Purpose.FOLLOW_UP if row.found else Purpose.SEARCH
            return Queue(purpose, step.probes, step.cancel, likely=step.likely)
        case OpenPin(bump):
            return setting(None, opened_pins=[*(row.opened_pins or ()), bump.sha])
        case Overturned():
            note = "The first verdict's break had been fixed by a later commit, so the search has gone on from there."
            return Settled(note, lambda session, current: withdraw(service, session, current))
        case Widen():
            return _search_further_back(service, snapshot)
        case Stuck(ignores_the_pair=True):
            return _stop(service, snapshot, StopKind.IGNORES_THE_PAIR, step.run)
        case Stuck():
            run = next(run for run in snapshot.runs if run.id == step.run)
            unbuilt = StopKind.BUILD_FAILS if run.build_log else StopKind.CANNOT_START
            return _stop(service, snapshot, StopKind.TEST_INCONCLUSIVE if run.test_log else unbuilt, step.run)
        case Verdict():
            if first := before_verdict(service, snapshot, step):
                return first
            follows = service.config.search.follow_up and step.kind is Kind.CULPRIT
            return Conclude(
                step, describe_verdict(service, snapshot, step, fixed=known_fix(row, step)), final=not follows
            )


def _try_a_passing_pair(snapshot: Snapshot) -> Queue | None:
    """Once after each try of a blocked run, to tell whether the machine or that run's pair is at fault."""
    if not (blocked := next((run for run in snapshot.unfinished if run.blocks >= DOUBTED_AFTER), None)):
        return None
    row, purpose = snapshot.row, Purpose.FOLLOW_UP if snapshot.row.found else Purpose.SEARCH
    passes = [it for it in snapshot.evidence if it.outcome is Outcome.PASS and not (it.build and it.build.mixed)]
    probe = Probe(passes[-1].pair, passes[-1].source) if passes else Probe(snapshot.candidates.pair(row.good or {}))
    since = [run for run in snapshot.runs if (run.finished_at or math.inf) > (blocked.blocked_at or 0)]
    if not (tries := [run for run in since if snapshot.probe_of(run).pair == probe.pair]):
        return Queue(purpose, (snapshot.review.evidence.prices.supplied(probe),), trying=blocked.trying)
    # The search has no use for this build, and would cancel it.
    return Queue(purpose, ()) if any(run.queue == BUILD_QUEUE and not run.finished_at for run in tries) else None


def _search_further_back(service: Service, snapshot: Snapshot) -> Settled:
    start = snapshot.row.start or {}
    note = (
        f"The failure shows on {pair_words(start)} and not on the good pair that was given, so the search steps back."
    )
    if not (settled := step_back(service, snapshot.row, start, note)):
        raise InputError(f"The failure shows on {pair_words(start)}, and nothing is older. Check the good pair.")
    return settled


def _after_follow_up(service: Service, snapshot: Snapshot, verdict: Verdict) -> Decision:
    if snapshot.row.goal is Goal.BREAK and not snapshot.row.head:
        return setting(None, head=head_to_try(service, snapshot.row))
    if isinstance(fixed := fixed_at_the_head(service, snapshot, verdict), Probes):
        return Queue(Purpose.FIX, fixed.probes)
    if not fixed and (known := known_fix(snapshot.row, verdict)) and known.seen_by == "ledger":
        fixed = known
    if isinstance(swap := follows_the_tests(snapshot, verdict), tuple):
        return Queue(Purpose.SWAP, swap[0], edits=(swap[1],))
    for purpose, probes_for in ((Purpose.LAYERS, layer_probes), (Purpose.DIAGNOSE, diagnosis_probes)):
        probes = probes_for(service.config, snapshot, verdict)
        if probes or any(run.purpose is purpose for run in snapshot.unfinished):
            return Queue(purpose, probes)
    if isinstance(part := guilty_part(service, snapshot, verdict), Probes):
        return Queue(Purpose.NARROW, part.probes)
    layers, diagnosis = compare_layers(service, snapshot, verdict), read_diagnosis(service, snapshot)
    view = describe_verdict(service, snapshot, verdict, fixed=fixed, part=part, layers=layers, diagnosis=diagnosis)
    return Conclude(verdict, view, final=True)


def _stop(service: Service, snapshot: Snapshot, kind: StopKind, number: int) -> Stop:
    run = next(run for run in snapshot.runs if run.id == number)
    key = run.test_log or run.build_log
    try:
        lines = service.files.read(key).decode(errors="replace").rstrip().splitlines() if key else []
    except FileNotFoundError:
        lines = []
    output = "\n".join(lines[-_SHOWN_LINES:])[-_SHOWN_CHARACTERS:] or run.cause or "(no output)"
    return Stop(kind, run.id, run.pair, output)
