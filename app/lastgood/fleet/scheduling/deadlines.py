"""When the clock is set back, every wait ends at once. Otherwise each would last that much longer."""

from __future__ import annotations

import logging

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lastgood.store.database import Database, now
from lastgood.store.tables import Bisection, Lane, Launch, Message, Run, UploadRecord, Worker

log = logging.getLogger(__name__)

# A smaller step is not worth the early retries, and a heartbeat can be written just after the clock was read.
_LEAST_STEP_SECONDS = 10.0
# The times at which waits begin or end. Ending one early is safe: a lease first becomes overdue, and can be renewed.
_TIMES = (
    *(Run.lease_until, Run.not_before, Run.blocked_at, Worker.seen_at, Launch.started_at, Launch.failed_at),
    *(Bisection.due_at, Bisection.updated_at, UploadRecord.due_at, Message.due_at, Lane.free_at, Lane.rested_at),
)


class Deadlines:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_look: float | None = None

    def follow_the_clock(self) -> None:
        with self._database.read() as session:
            latest, moment = self._last_look or _latest_written(session), now(session)
        if latest - moment > _LEAST_STEP_SECONDS:
            log.warning("The clock was set back by %.0f s.", latest - moment, extra={"event": "clock_set_back"})
            with self._database.write() as session:
                for time in _TIMES:
                    session.execute(update(time.class_).where(time > now(session)).values({time: now(session)}))
        self._last_look = moment


def _latest_written(session: Session) -> float:
    """For a process that has just started, since the clock may have been set while none ran."""
    return max(session.scalar(select(func.max(time))) or 0.0 for time in (Worker.seen_at, Bisection.updated_at))
