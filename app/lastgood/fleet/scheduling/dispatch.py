"""Offers the most urgent runs to idle slots. An offer is not recorded, so the next sweep makes a lost one again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.fleet.jobs.slots import HEARTBEAT_SECONDS, Offer
from lastgood.fleet.queues.broker import slot_queue
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Run, RunState, Worker
from lastgood.store.waiting import can_take, waiting_runs

# A slot that has died is offered runs for no longer than this.
_SILENT_SECONDS = 3 * HEARTBEAT_SECONDS


def dispatch(service: Service, only: frozenset[int] | None = None) -> None:
    """Send jobs to the slots that listen on this process's broker."""
    with service.database.read() as session:
        listening = Worker.broker == service.broker.id, Worker.seen_at > now(session) - _SILENT_SECONDS
        slots = {slot.name: slot for slot in session.scalars(select(Worker).where(*listening))}
        busy = set(session.scalars(select(Run.worker).where(Run.state == RunState.RUNNING))) if slots else set()
        idle = [slot for slot in slots.values() if slot.name not in busy]
        offers = offers_for(session, idle, only, filter(None, busy))
    for offer in offers:
        slot = slots[offer.slot]
        service.broker.offer(offer, slot_queue(slot.name, slot.queues, slot.device))


def offers_for(
    session: Session, idle: Sequence[Worker], only: frozenset[int] | None, busy: Iterable[str] = ()
) -> list[Offer]:
    free = [slot for slot in idle if not slot.trouble]
    load = Counter(map(_host, busy))
    offers = []
    for run in waiting_runs(session, only) if free else ():
        if able := [slot for slot in free if run.is_due and can_take(slot, run)]:
            # Ties go by name, so the same slot gets a search's runs, and its builds stay incremental.
            slot = min(able, key=lambda it: (it.name == run.troubled_on, load[_host(it.name)], it.name))
            offers.append(Offer(slot=slot.name, run=run.id, stage=run.stage))
            free.remove(slot)
            load[_host(slot.name)] += 1
    return offers


def _host(slot: str) -> str:
    return slot.partition("/")[0]
