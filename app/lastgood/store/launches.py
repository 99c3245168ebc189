"""Which runs a launched worker is for, and which worker has come for a launch."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.fleet.jobs.slots import ANY_DEVICE, BUILD_QUEUE, EVERY_DEVICE
from lastgood.store.statuses import Awaited, Wait
from lastgood.store.tables import Launch, Worker
from lastgood.store.waiting import WaitingRun

BUILDS = "builds"


def run_queue(queue: str) -> str:
    """The runs' queue for a [[launch]] table's `queue`."""
    return BUILD_QUEUE if queue == BUILDS else f"test:{queue}"


def is_for(queue: str, hardware: str | None, run: WaitingRun) -> bool:
    if BUILD_QUEUE in (run.queue, run_queue(queue)):
        return run.queue == run_queue(queue)
    return run.queue in (run_queue(queue), run_queue(ANY_DEVICE)) and _agree(hardware, run.hardware)


def note_arrival(session: Session, process: str, slots: Sequence[Worker]) -> None:
    """A worker does not know which launch started it, so a new one is credited to the oldest launch that it fits."""
    if session.scalar(select(Launch.id).where(Launch.process == process)):
        return
    awaited = select(Launch).where(Launch.process.is_(None), Launch.failed_at.is_(None))
    # Launches for a device go first: their workers may build too, and would otherwise be credited to a builder's.
    for launch in session.scalars(awaited.order_by(Launch.queue == BUILDS, Launch.id)).all():
        if any(_fits(launch, slot) for slot in slots):
            launch.process = process
            return


def awaited_launch(session: Session, run: WaitingRun) -> Wait | None:
    """How the latest launch for this run stands, unless its worker has come."""
    launches = session.scalars(select(Launch).order_by(Launch.id.desc()))
    latest = next((it for it in launches if is_for(it.queue, it.hardware, run)), None)
    if latest and (latest.error or not latest.process):
        return Wait(Awaited.LAUNCH, name=latest.queue, trouble=latest.error)
    return None


def _fits(launch: Launch, slot: Worker) -> bool:
    if launch.queue == BUILDS:
        return BUILD_QUEUE in slot.queues
    return bool({run_queue(launch.queue), EVERY_DEVICE} & {*slot.queues}) and _agree(launch.hardware, slot.hardware)


def _agree(one: str | None, other: str | None) -> bool:
    return one is None or other is None or one == other
