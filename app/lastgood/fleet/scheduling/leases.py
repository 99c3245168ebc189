"""A lease says which slot owns a run. Heartbeats renew it; it ends with the job, or with the worker's death."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from lastgood.errors import InputError
from lastgood.fleet.jobs.outcomes import Receipt
from lastgood.fleet.jobs.slots import Heartbeat, SlotState
from lastgood.search.records import Outcome
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.launches import note_arrival
from lastgood.store.runs import LEASE_SECONDS, abandon_build, release
from lastgood.store.tables import Bisection, Run, RunState, Token, Worker
from lastgood.store.tables.bisections import among
from lastgood.store.tables.work import PausedBuilder

log = logging.getLogger(__name__)

# The waits before trying again after trouble with the machine. After the last, the run is skipped, since its commit
# may be the cause.
TROUBLE_WAITS = (1, 4, 16, 64, 256)
# During an outage of the service or the database, every lease expires. So an expired lease is first marked as overdue,
# and is taken back only if its worker does not renew it within this time.
OVERDUE_SECONDS = 10.0


def held_run(session: Session, number: int, lease: str, token: str | None) -> Run | None:
    """The run, if this is its lease. A cancelled one keeps its lease until its log has come."""
    # After a restore from a backup, the run may be gone.
    run = session.get(Run, number)
    return run if run and run.lease == lease and run.token == token else None


def receipt_for(run: Run) -> Receipt:
    return Receipt(bisection=run.bisection_id, accepted=True, outcome=run.outcome, cause=run.cause)


def conclude(session: Session, run: Run, outcome: Outcome, cause: str | None) -> None:
    abandon_build(session, run)
    release(run, RunState.DONE)
    run.outcome, run.cause, run.finished_at = outcome, cause, now(session)
    session.get_one(Bisection, run.bisection_id).touch(now(session))


def requeue(session: Session, run: Run) -> None:
    abandon_build(session, run)
    release(run, RunState.QUEUED)
    # Its worker may have been the only one, and then the bisection is stalled.
    session.get_one(Bisection, run.bisection_id).due_at = now(session)


def put_back(session: Session, run: Run, cause: str, at_once: bool = False) -> None:
    """Queue the run again, unless it has met trouble too often."""
    if run.troubles >= len(TROUBLE_WAITS):
        conclude(session, run, Outcome.SKIP, f"Trouble with the machine, {run.troubles + 1} times: {cause}")
        return
    requeue(session, run)
    run.cause, run.not_before = cause, 0.0 if at_once else now(session) + TROUBLE_WAITS[run.troubles]
    run.troubles += 1


def bury(session: Session, run: Run) -> None:
    """Requeue a dead worker's run. It counts as trouble, or a commit that crashes machines would never stop."""
    fields = {"event": "worker_lost", "bisection": run.bisection_id, "run": run.id, "worker": run.worker}
    log.warning("Run %s is taken back from %s, which has died", run.id, run.worker, extra=fields)
    put_back(session, run, f"Its worker {run.worker} died.", at_once=True)


def take_back_leases(service: Service, only: frozenset[int] | None = None) -> None:
    running = select(Run).join(Bisection).where(Run.state == RunState.RUNNING, among(only))
    with service.database.read() as session:
        if not session.scalar(running.where(Run.lease_until < now(session)).limit(1)):
            return
    with service.database.write() as session:
        for run in session.scalars(running.where(Run.lease_until < now(session))).all():
            if run.overdue_since is None:
                run.overdue_since, run.lease_until = now(session), now(session) + OVERDUE_SECONDS
            else:
                bury(session, run)


def slot_rows(session: Session, states: Sequence[SlotState], differs: list[str], token: str | None) -> list[Worker]:
    """The slots as their worker describes them, with the pauses that their tests have caused."""
    known = session.scalars(select(Worker).where(Worker.name.in_([state.name for state in states]))).all()
    for row in known:
        if not _may_speak_for(session, row, token):
            raise InputError(
                f"The slot {row.name} belongs to another token's worker. Use that token, or revoke it and wait "
                f"{LEASE_SECONDS:.0f} s, or give this worker another LASTGOOD_HOME."
            )
    paused = {row.name: row.test_trouble for row in known}
    return [_slot_row(state, differs, test_trouble=paused.get(state.name)) for state in states]


def _slot_row(state: SlotState, differs: list[str], **more: str | None) -> Worker:
    return Worker(**state.model_dump(exclude={"holding"}), differs=differs, **more)


def _may_speak_for(session: Session, slot: Worker, token: str | None) -> bool:
    """A slot passes to another token only when it is silent and its own is gone. Without one, the caller is trusted."""
    if token in (None, slot.token):
        return True
    return slot.seen_at < now(session) - LEASE_SECONDS and not (slot.token and session.get(Token, slot.token))


def note_alive(service: Service, heartbeat: Heartbeat, differs: list[str], token: str | None) -> None:
    service.database.write_aside(f"{token} {heartbeat.process}", partial(_renew, heartbeat, differs, token))


def _renew(heartbeat: Heartbeat, differs: list[str], token: str | None, session: Session) -> None:
    for held in (slot.holding for slot in heartbeat.slots if slot.holding):
        ours = Run.id == held.run, Run.lease == held.lease, Run.token == token, Run.state == RunState.RUNNING
        renewed = {"lease_until": now(session) + LEASE_SECONDS, "overdue_since": None, "tail": held.tail}
        session.execute(update(Run).where(*ours).values(renewed))
    slots = [_slot_row(state, differs) for state in heartbeat.slots]
    known = session.scalars(select(Worker).where(Worker.name.in_([slot.name for slot in slots]))).all()
    is_new = all(row.process != heartbeat.process for row in known)
    for slot in slots:
        slot.process, slot.broker, slot.seen_at = heartbeat.process, heartbeat.broker, now(session)
        slot.token = token
        session.merge(slot)
    if is_new and slots:
        note_arrival(session, heartbeat.process, slots)


def lost_leases(session: Session, heartbeat: Heartbeat, token: str | None) -> list[str]:
    held = {slot.holding.lease: slot.holding.run for slot in heartbeat.slots if slot.holding}
    ours = select(Run.lease).where(Run.id.in_(held.values()), Run.token == token, Run.state == RunState.RUNNING)
    return sorted(held.keys() - set(session.scalars(ours))) if held else []


def forget_slots(service: Service, heartbeat: Heartbeat, token: str | None) -> None:
    """Remove the slots that have left or died, and queue their runs again without waiting for the leases to expire."""
    gone = {*heartbeat.left, *heartbeat.died}
    with service.database.write() as session:
        known = session.scalars(select(Worker).where(Worker.name.in_(gone))).all()
        gone -= {slot.name for slot in known if not _may_speak_for(session, slot, token)}
        held = select(Run).where(Run.worker.in_(gone), Run.token == token, Run.state == RunState.RUNNING)
        for run in session.scalars(held).all():
            (bury if run.worker in heartbeat.died else requeue)(session, run)
        session.execute(delete(Worker).where(Worker.name.in_(gone)))
        session.execute(delete(PausedBuilder).where(PausedBuilder.slot.in_(gone)))
