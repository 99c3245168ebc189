"""Keeps the tables in step with the mishaps that the runs show: what is set aside, dropped and paused."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lastgood.bisections.settled import Settled
from lastgood.search.records import Cause, Mishap
from lastgood.store.builds import drop_builds
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Run
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.work import PausedBuilder
from lastgood.views.statuses import mishap_view, pause_words

log = logging.getLogger(__name__)

_SPOILS_BUILDS = (Cause.INCREMENTAL, Cause.OVERLAY, Cause.REBUILD)


def record_mishaps(mishaps: Sequence[Mishap]) -> Settled:
    def change(session: Session, row: Bisection) -> None:
        known, standing = set(map(_itself, row.mishaps or ())), set(map(_itself, mishaps))
        row.mishaps = list(mishaps) or None
        for run in session.scalars(select(Run).where(Run.set_aside_by == row.id)).all():
            if run.bisection_id == row.id or run.set_aside not in standing:
                run.set_aside = run.set_aside_by = None
                session.get_one(Bisection, run.bisection_id).touch(now(session))
        cleared = [mishap.faulty_slot for mishap in known - standing if mishap.cause is Cause.BUILDER]
        session.execute(delete(PausedBuilder).where(PausedBuilder.slot.in_(cleared)))
        for mishap in mishaps:
            runs = session.scalars(select(Run).where(Run.id.in_(mishap.runs))).all()
            _set_aside(runs, mishap, row)
            if _itself(mishap) not in known:
                _act_on(session, row, mishap, runs)

    return Settled(None, change)


def _itself(mishap: Mishap) -> Mishap:
    """Without what it sets aside, which changes when a run is retracted."""
    return replace(mishap, runs=(), builds=())


def _set_aside(runs: Sequence[Run], mishap: Mishap, row: Bisection) -> None:
    for run in runs:
        if not run.set_aside:
            run.set_aside, run.set_aside_by = _itself(mishap), row.id


def _act_on(session: Session, row: Bisection, mishap: Mishap, runs: Sequence[Run]) -> None:
    log.warning("Bisection %s: %s", row.id, mishap_view(mishap).summary, extra={"event": "mishap", "bisection": row.id})
    if mishap.cause in _SPOILS_BUILDS:
        keys = {run.provenance.key for run in runs if run.provenance}
        drop_builds(session, lambda build: bool(build.keys & keys))
    if mishap.cause is not Cause.BUILDER:
        return
    slot = mishap.faulty_slot
    session.merge(PausedBuilder(slot=slot, why=pause_words(mishap)))
    drop_builds(session, lambda build: slot in build.builders)
    # Its builds spoil the runs of other searches too.
    searching = Bisection.state.in_(ACTIVE), Bisection.found.is_(None), Bisection.id != row.id
    for run, other in session.execute(select(Run, Bisection).join(Bisection).where(*searching)):
        if run.provenance and slot in run.provenance.builders:
            _set_aside([run], mishap, row)
            other.touch(now(session))
