"""Chooses what a bisection does next. It reads, and writes nothing."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from lastgood import search
from lastgood.bisections.advancing.mishaps import take_mishap
from lastgood.bisections.advancing.reproduce import Attempt, reproduce
from lastgood.bisections.ranges.other_reports import before_verdict
from lastgood.bisections.ranges.widening import step_back
from lastgood.bisections.settled import Settled
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.bisections.verdicts.compiler_stage import diagnosis_probes, read_diagnosis
from lastgood.bisections.verdicts.describe import describe_verdict
from lastgood.bisections.verdicts.layers import compare_layers, layer_probes
from lastgood.errors import InputError
from lastgood.search.cache import BuildCache
from lastgood.search.graph import graph_of
from lastgood.search.records import Commit, Kind, Mishap, Probe, Probes, Source, Stuck, Verdict, Widen
from lastgood.service import Service
from lastgood.store.tables import Purpose, Run
from lastgood.views.verdict import VerdictView
from lastgood.views.words import pair_words

STORED_VERDICT = TypeAdapter(Verdict)
_SHOWN_LINES = 20
_SHOWN_CHARACTERS = 4000


@dataclass(frozen=True)
class Queue:
    purpose: Purpose
    probes: tuple[Probe, ...]
    cancel: tuple[Probe, ...] = ()
    trying: dict[str, str] = field(default_factory=dict)
    # The commits that a control is confirming.
    likely: tuple[Commit, ...] = ()


@dataclass(frozen=True)
class Conclude:
    found: Verdict
    view: VerdictView
    # False while follow-ups are still to come.
    final: bool


def decide(service: Service, snapshot: Snapshot) -> Queue | Settled | Conclude:
    row, commit_range = snapshot.row, snapshot.candidates.commit_range
    if row.found:
        found = STORED_VERDICT.validate_python(row.found)
        # Packages may have been configured since.
        before, after = (
            side and snapshot.candidates.pair(snapshot.candidates.commits(side)) for side in (found.before, found.after)
        )
        return _follow_up(service, snapshot, replace(found, before=before, after=after))
    match reproduce(service, snapshot):
        case Settled() as settled:
            return settled
        case Attempt(commits, trying):
            pair = snapshot.candidates.pair(commits)
            probe = Probe(pair, Source.FETCHED if pair in snapshot.settings.ready else Source.BUILT)
            probe = BuildCache(graph_of(commit_range), snapshot.settings).supplied(probe)
            return Queue(Purpose.REPRODUCE, () if snapshot.unfinished else (probe,), trying=trying)
    match search.next_step(commit_range, snapshot.evidence, snapshot.settings):
        case Probes() as step:
            return Queue(Purpose.SEARCH, step.probes, step.cancel, likely=step.likely)
        case Mishap() as mishap:
            return take_mishap(mishap)
        case Widen():
            return _search_further_back(service, snapshot)
        case Stuck() as stuck:
            raise InputError(_cannot_work(service, next(run for run in snapshot.runs if run.id == stuck.run)))
        case verdict:
            if first := before_verdict(service, snapshot, verdict):
                return first
            follows = service.config.search.follow_up and verdict.kind is Kind.CULPRIT
            return Conclude(verdict, describe_verdict(service, snapshot, verdict), final=not follows)


def _search_further_back(service: Service, snapshot: Snapshot) -> Settled:
    start = snapshot.row.start or {}
    note = (
        f"The failure shows on {pair_words(start)} and not on the good pair that was given, so the search steps back."
    )
    if not (settled := step_back(service, snapshot.row, start, note)):
        raise InputError(f"The failure shows on {pair_words(start)}, and nothing is older. Check the good pair.")
    return settled


def _follow_up(service: Service, snapshot: Snapshot, found: Verdict) -> Queue | Settled | Conclude:
    step = search.follow_up(snapshot.candidates.commit_range, snapshot.evidence, snapshot.settings, found)
    if isinstance(step, Probes):
        return Queue(Purpose.FOLLOW_UP, step.probes, step.cancel)
    if isinstance(step, Mishap):
        return take_mishap(step)
    assert isinstance(step, Verdict)
    for purpose, probes_for in ((Purpose.LAYERS, layer_probes), (Purpose.DIAGNOSE, diagnosis_probes)):
        probes = probes_for(service.config, snapshot, found)
        if probes or any(run.purpose is purpose for run in snapshot.unfinished):
            return Queue(purpose, probes)
    layers, diagnosis = compare_layers(service, snapshot, found), read_diagnosis(service, snapshot)
    return Conclude(step, describe_verdict(service, snapshot, step, layers, diagnosis), final=True)


def _cannot_work(service: Service, run: Run) -> str:
    key = run.test_log or run.build_log
    try:
        lines = service.files.read(key).decode(errors="replace").rstrip().splitlines() if key else []
    except FileNotFoundError:
        lines = []
    output = "\n".join(lines[-_SHOWN_LINES:])[-_SHOWN_CHARACTERS:] or run.cause or "(no output)"
    what = "the test shows neither a pass nor the reported failure" if run.test_log else "the build fails"
    return (
        f"At both ends of the range {what}, so the command is at fault and not a commit. "
        f"Fix it, and bisect the same log again. Run {run.id}, on {pair_words(run.pair)}, printed:\n{output}"
    )
