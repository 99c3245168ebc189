"""Chooses what a bisection does next. It reads, and writes nothing."""

from __future__ import annotations

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from lastgood import search
from lastgood.bisections.reproduce import Attempt, Settled, reproduce
from lastgood.errors import InputError
from lastgood.search.records import Kind, Probe, Probes, Source, Stuck, Verdict
from lastgood.service import Service
from lastgood.snapshots.snapshot import Situation
from lastgood.store.tables import Purpose, Run
from lastgood.verdicts.describe import describe_verdict
from lastgood.verdicts.layers import compare_layers, layer_probes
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


@dataclass(frozen=True)
class Conclude:
    found: Verdict
    view: VerdictView
    # False while follow-ups are still to come.
    final: bool


def decide(service: Service, situation: Situation) -> Queue | Settled | Conclude:
    row, space = situation.row, situation.territory.space
    if row.found:
        return _follow_up(service, situation, STORED_VERDICT.validate_python(row.found))
    match reproduce(service.config, situation):
        case Settled() as settled:
            return settled
        case Attempt(trying):
            bad = situation.territory.pair(row.bad or {})
            probe = Probe(bad, Source.FETCHED if bad in situation.terms.ready else Source.BUILT)
            return Queue(Purpose.REPRODUCE, () if situation.unfinished else (probe,), trying=trying)
    match search.next_step(space, situation.evidence, situation.terms):
        case Probes() as step:
            return Queue(Purpose.SEARCH, step.probes, step.cancel)
        case Stuck() as stuck:
            raise InputError(_cannot_work(service, next(run for run in situation.runs if run.id == stuck.run)))
        case verdict:
            follows = service.config.search.follow_up and verdict.kind is Kind.CULPRIT
            return Conclude(verdict, describe_verdict(service, situation, verdict), final=not follows)


def _follow_up(service: Service, situation: Situation, found: Verdict) -> Queue | Conclude:
    step = search.follow_up(situation.territory.space, situation.evidence, situation.terms, found)
    if isinstance(step, Probes):
        return Queue(Purpose.FOLLOW_UP, step.probes, step.cancel)
    recording = [run for run in situation.unfinished if run.purpose is Purpose.LAYERS]
    if (probes := layer_probes(service.config, situation, found)) or recording:
        return Queue(Purpose.LAYERS, probes)
    return Conclude(
        step, describe_verdict(service, situation, step, compare_layers(service, situation, found)), final=True
    )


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
        f"Mend it, and bisect the same log again. Run {run.id}, on {pair_words(run.pair)}, printed:\n{output}"
    )
