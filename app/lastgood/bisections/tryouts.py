"""Starts a tryout, and chooses the next runs of each of its cases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from lastgood.bisections.lifecycle import FIRST_STATE
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.bisections.verdicts.fixed import rebuilds_the_bad_pair
from lastgood.fleet.jobs.edits import Edit
from lastgood.search.evidence import Evidence
from lastgood.search.factors import Precautions
from lastgood.search.fixes import verify
from lastgood.search.graph import graph_of
from lastgood.search.isolate import Review
from lastgood.search.records import Answer, Probe, Probes
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Tryout
from lastgood.store.tables.base import digest


@dataclass(frozen=True)
class Tried:
    """The case needs no more runs. A round gives no answer: its run is the result."""

    answer: Answer | None = None


def start_tryout(session: Session, tryout: Tryout, cases: Sequence[Bisection]) -> None:
    tryout.created_at = now(session)
    session.add(tryout)
    session.flush()
    for place, row in enumerate(cases):
        # No report joins them, and together they get one range's share of the slots.
        row.identity, row.range_key = digest("tryout", tryout.id, place), digest("tryout", tryout.id)
        row.tryout_id, row.state, row.asked_good, row.asked_bad = tryout.id, FIRST_STATE, {}, {}
        row.created_at = row.updated_at = row.due_at = now(session)
    session.add_all(cases)


def next_of_tryout(service: Service, snapshot: Snapshot) -> tuple[Probes, tuple[Edit, ...]] | Tried:
    """The next run, with its edits."""
    row, pair = snapshot.row, snapshot.candidates.pair(snapshot.row.head or {})
    if not row.found:
        return Tried() if snapshot.evidence else (Probes(probes=() if snapshot.unfinished else (Probe(pair),)), ())
    with service.database.read() as session:
        edits = tuple(session.get_one(Tryout, row.tryout_id).edits or ())
    # What misled the search is avoided here too.
    mishaps = tuple(row.mishaps or ())
    settings = Precautions(mishaps).settings(snapshot.settings)
    evidence = Evidence(graph_of(snapshot.candidates.commit_range), snapshot.evidence, settings)
    reviewed, verdict = Review(mishaps, evidence, None), replace(row.found, after=evidence.graph.end)
    step = reviewed.urgent_step() or verify(evidence, verdict, pair, rebuilds_the_bad_pair(service, row, edits))
    if isinstance(step, Answer):
        return Tried(step)
    return reviewed.step(step), edits if any(probe.pair == pair for probe in step.probes) else ()
