"""A run is blocked when its test blames the machine, as with "No XPU devices are available".

The slot counts as paused until one of its tests has a result. It tries the run again after longer and longer waits,
and other slots may take the run at once. A commit can cause the same words, so the bisection also runs a pair that is
known to pass. Only if that passes between two of the run's tries, on the same slot, is the run skipped.
"""

from __future__ import annotations

import logging

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lastgood.fleet.scheduling.leases import conclude, requeue
from lastgood.search.records import Outcome
from lastgood.store.database import now
from lastgood.store.tables import Run, Worker

log = logging.getLogger(__name__)

# One block may be a passing fault of the network, which is not worth a further run.
DOUBTED_AFTER = 2


def block(session: Session, run: Run, cause: str) -> None:
    passes = select(Run.id).filter_by(bisection_id=run.bisection_id, worker=run.worker, outcome=Outcome.PASS)
    if run.blocks >= DOUBTED_AFTER and session.scalar(passes.where(Run.finished_at > run.blocked_at)):
        session.execute(update(Worker).where(Worker.test_trouble == cause).values(test_trouble=None))
        conclude(session, run, Outcome.SKIP, f"Another pair passes on the same worker, but this one says: {cause}")
        return
    requeue(session, run)
    run.cause, run.blocks, run.blocked_at = cause, run.blocks + 1, now(session)
    note_test_trouble(session, run, cause)


def note_test_trouble(session: Session, run: Run, cause: str | None) -> None:
    """Pause the run's slot, or with None end its pause."""
    if (slot := session.get(Worker, run.worker)) and slot.test_trouble != cause:
        slot.test_trouble = cause
        if cause:
            log.warning("%s is paused: %s", slot.name, cause, extra={"event": "aside", "worker": slot.name})
        else:
            log.info("%s is back", slot.name, extra={"event": "back", "worker": slot.name})
