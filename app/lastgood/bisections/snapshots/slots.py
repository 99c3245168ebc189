"""The live slots to which a control can be bound."""

from __future__ import annotations

from sqlalchemy.orm import Session

from lastgood.fleet.jobs.edits import holds_code
from lastgood.fleet.jobs.slots import ANY_DEVICE, BUILD_QUEUE
from lastgood.service import Service
from lastgood.store.runs import live_workers
from lastgood.store.tables import Bisection
from lastgood.store.waiting import WaitingRun, can_take, paused_builders


def slots_for(service: Service, session: Session, row: Bisection) -> tuple[dict[str, str], dict[str, str]]:
    """Those that can build, and those that can test for this bisection, each with its worker's id."""
    slots = live_workers(session)
    test = WaitingRun(
        id=0,
        queue=f"test:{row.device or ANY_DEVICE}",
        is_due=True,
        troubled_on=None,
        test=row.test,
        hardware=row.hardware and row.hardware.lower(),
        machine=None,
        slot=None,
        is_blocked=True,
        has_patch_file=holds_code(row.edits or ()),
        paused=paused_builders(session),
    )
    build = test._replace(queue=BUILD_QUEUE)
    # One that listens to another `lastgood bisect` cannot be asked for anything.
    workers = {slot.name: (slot.process or "") * (slot.broker in (None, service.broker.id)) for slot in slots}
    builders = {slot.name: workers[slot.name] for slot in slots if can_take(slot, build)}
    # A slot that a test has paused comes back only by testing, so it serves where there is no other.
    testers = [it for it in slots if can_take(it, test)] or [
        it for it in slots if can_take(it, test._replace(is_blocked=False))
    ]
    return builders, {slot.name: workers[slot.name] for slot in testers}
