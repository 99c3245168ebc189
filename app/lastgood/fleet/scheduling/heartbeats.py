"""Notes that slots are alive, renews their leases, and frees the runs of those that have gone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from lastgood.fleet.jobs.slots import Heartbeat, SlotState
from lastgood.fleet.scheduling.leases import bury, requeue
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.launches import note_arrival
from lastgood.store.runs import LEASE_SECONDS
from lastgood.store.tables import Run, RunState, Worker
from lastgood.store.tables.work import PausedBuilder


def slot_row(state: SlotState, differs: list[str]) -> Worker:
    return Worker(**state.model_dump(exclude={"holding"}), differs=differs)


def note_alive(service: Service, heartbeat: Heartbeat, slots: Sequence[Worker], token: str | None) -> None:
    service.database.write_aside(heartbeat.process, partial(_renew, heartbeat, slots, token))


def _renew(heartbeat: Heartbeat, slots: Sequence[Worker], token: str | None, session: Session) -> None:
    for held in (slot.holding for slot in heartbeat.slots if slot.holding):
        ours = Run.id == held.run, Run.lease == held.lease, Run.token == token, Run.state == RunState.RUNNING
        renewed = {"lease_until": now(session) + LEASE_SECONDS, "overdue_since": None, "tail": held.tail}
        session.execute(update(Run).where(*ours).values(renewed))
    known = session.scalars(select(Worker).where(Worker.name.in_([slot.name for slot in slots]))).all()
    is_new = all(row.process != heartbeat.process for row in known)
    for slot in slots:
        slot.process, slot.broker, slot.seen_at = heartbeat.process, heartbeat.broker, now(session)
        session.merge(slot)
    if is_new and slots:
        note_arrival(session, heartbeat.process, slots)


def lost_leases(session: Session, heartbeat: Heartbeat, token: str | None) -> list[str]:
    held = {slot.holding.lease: slot.holding.run for slot in heartbeat.slots if slot.holding}
    ours = select(Run.lease).where(Run.id.in_(held.values()), Run.token == token, Run.state == RunState.RUNNING)
    return sorted(held.keys() - set(session.scalars(ours))) if held else []


def forget_slots(service: Service, heartbeat: Heartbeat, token: str | None) -> None:
    """Their runs need not wait for the leases to end."""
    gone = [*heartbeat.left, *heartbeat.died]
    with service.database.write() as session:
        held = select(Run).where(Run.worker.in_(gone), Run.token == token, Run.state == RunState.RUNNING)
        for run in session.scalars(held).all():
            (bury if run.worker in heartbeat.died else requeue)(session, run)
        session.execute(delete(Worker).where(Worker.name.in_(gone)))
        session.execute(delete(PausedBuilder).where(PausedBuilder.slot.in_(gone)))
