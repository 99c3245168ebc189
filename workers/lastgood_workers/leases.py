"""A slot's hold on a run, and the ways to end it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from lastgood.commands.running import StoppedError
from lastgood.commands.transcript import Transcript
from lastgood.search.records import Outcome
from lastgood.service import Service
from lastgood.store.database import is_unreachable, now
from lastgood.store.runs import abandon_build, release
from lastgood.store.tables import Bisection, Run, RunState
from lastgood.store.tables.work import BUILD_QUEUE

log = logging.getLogger(__name__)

T = TypeVar("T")

_DATABASE_RETRY_SECONDS = 1.0
# The waits before trying again after trouble with the machine. Past them a run is skipped, since a commit can cause
# the same messages.
TROUBLE_WAITS = (1, 4, 16, 64, 256)


@dataclass
class Lease:
    service: Service
    run: Run
    bisection: Bisection
    token: str
    # Set when the run is no longer ours, or the worker stops.
    stop: threading.Event = field(default_factory=threading.Event)
    # What the running command has printed so far.
    transcript: Transcript | None = None
    # The time that its commands have taken.
    seconds: float = 0.0

    def change(self, how: Callable[[Session, Run], T]) -> T:
        """Change the run if it is still ours. Hours of work may hang on it, so an absent database is waited for."""
        while True:
            try:
                with self.service.database.write() as session:
                    run = session.get(Run, self.run.id)
                    if run is None or run.lease != self.token:
                        raise StoppedError
                    result = how(session, run)
                break
            except DBAPIError as error:
                if not is_unreachable(error):
                    raise
                self.warn("database_away", f"waits for the database: {error.orig}")
                if self.stop.wait(_DATABASE_RETRY_SECONDS):
                    raise StoppedError from error
        self.run = run
        if run.outcome:
            self.tell("judged", ": ".join(filter(None, ("is judged", run.outcome, run.cause))))
        return result

    def retry(self, cause: str, counts: bool = True) -> None:
        """Put the run back after trouble with the machine, which is no evidence about a commit."""

        def give_back(session: Session, run: Run) -> None:
            charge(session, run, self.seconds)
            if counts:
                put_back(session, run, cause)
            else:
                requeue(session, run)
                run.cause = cause

        self.warn("trouble", f"met trouble with the machine: {cause}")
        self.change(give_back)

    def tell(self, event: str, words: str) -> None:
        self._log(logging.INFO, event, words)

    def warn(self, event: str, words: str) -> None:
        self._log(logging.WARNING, event, words)

    def _log(self, level: int, event: str, words: str) -> None:
        run = self.run
        fields = {"event": event, "bisection": run.bisection_id, "run": run.id, "worker": run.worker}
        log.log(level, "Run %s %s", run.id, words, extra=fields | ({"outcome": run.outcome} if run.outcome else {}))


def charge(session: Session, run: Run, seconds: float) -> None:
    if run.queue == BUILD_QUEUE:
        run.build_seconds += seconds
    else:
        run.test_seconds += seconds
    session.get_one(Bisection, run.bisection_id).seconds += seconds


def conclude(session: Session, run: Run, outcome: Outcome, cause: str | None) -> None:
    abandon_build(session, run)
    release(run, RunState.DONE)
    run.outcome, run.cause, run.finished_at = outcome, cause, now(session)
    session.get_one(Bisection, run.bisection_id).touch(now(session))


def requeue(session: Session, run: Run) -> None:
    abandon_build(session, run)
    release(run, RunState.QUEUED)


def put_back(session: Session, run: Run, cause: str, at_once: bool = False) -> None:
    """Queue the run again, unless it has met trouble too often."""
    if run.troubles >= len(TROUBLE_WAITS):
        conclude(session, run, Outcome.SKIP, f"Trouble with the machine, {run.troubles + 1} times: {cause}")
        return
    requeue(session, run)
    run.cause, run.not_before = cause, 0.0 if at_once else now(session) + TROUBLE_WAITS[run.troubles]
    run.troubles += 1
