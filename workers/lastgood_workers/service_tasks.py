"""The service's own tasks. Each only acts on what the database says is due."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from time import monotonic

from sqlalchemy.exc import DBAPIError

from lastgood.bisections.advancing.advance import advance, most_urgent
from lastgood.fleet.queues.broker import SERVICE_QUEUE, Task
from lastgood.fleet.scheduling.deadlines import Deadlines
from lastgood.fleet.scheduling.dispatch import dispatch
from lastgood.fleet.scheduling.expiry import expire, make_room
from lastgood.fleet.scheduling.launching import Launcher
from lastgood.fleet.scheduling.leases import take_back_leases
from lastgood.ledger.triage.known import KnownFailures
from lastgood.ledger.uploads.backlog import catch_up
from lastgood.ledger.watching import Watcher
from lastgood.notify import deliver_next, due_notifiers
from lastgood.service import Service
from lastgood.store.schema import blaming_newer_schema, refuse_newer_schema
from lastgood_workers.consumer import Handler

log = logging.getLogger(__name__)

# The longest that a lost message can delay anything.
_SWEEP_SECONDS = 1.0
# Inside one process none is lost, and only what falls due by the clock waits for a sweep.
_LOCAL_SWEEP_SECONDS = 5.0
# Looking for a backlog costs more than all the rest of a sweep.
_BACKLOG_SECONDS = 5.0
_EXPIRY_SECONDS = 3600.0
# Bisections are advanced one at a time, most urgent first. When a step takes longer than _SLOW_SECONDS, the next
# starts beside it, up to _MOST_ADVANCING at once.
_SLOW_SECONDS = 0.5
_MOST_ADVANCING = 16


class ServiceTasks:
    def __init__(self, service: Service, only: frozenset[int] | None) -> None:
        self._service = service
        self._only = only
        self._launcher = Launcher(service)
        self._deadlines = Deadlines(service.database)
        self._watcher, self._known = Watcher(service), KnownFailures(service)
        self._caught_up_at = float("-inf")
        self._lock = threading.Lock()
        # What is under way in this process and since when, and what was asked for again meanwhile.
        self._began: dict[Hashable, float] = {}
        self._again: set[Hashable] = set()
        self._stopping = threading.Event()

    @property
    def handlers(self) -> dict[Task, Handler]:
        tasks: dict[Task, Callable[..., None]] = {
            Task.ADVANCE: self.advance,
            Task.NOTIFY: self.deliver,
            Task.EXPIRE: self.expire,
            Task.SWEEP: self.sweep,
        }
        return {task: partial(self._waiting_for_database, task, work) for task, work in tasks.items()}

    @contextmanager
    def on_schedule(self) -> Iterator[None]:
        """By a thread of its own, since Celery's timers stand still while the broker is unreachable."""

        def tick() -> None:
            expired_at = float("-inf")
            while True:
                self._send(Task.SWEEP)
                if monotonic() - expired_at > _EXPIRY_SECONDS:
                    expired_at = monotonic()
                    self._send(Task.EXPIRE)
                if self._stopping.wait(_SWEEP_SECONDS if self._only is None else _LOCAL_SWEEP_SECONDS):
                    return

        threading.Thread(target=tick, name="schedule", daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()

    def advance(self, number: int) -> None:
        if self._alone(number, partial(advance, self._service, number, self._only), goes_on=False):
            dispatch(self._service, self._only)
            self._send_advance()
            self._send_deliveries()

    def deliver(self, notifier: str) -> None:
        self._alone((Task.NOTIFY, notifier), partial(deliver_next, self._service, notifier))

    def expire(self) -> None:
        self._alone(Task.EXPIRE, partial(expire, self._service))

    def sweep(self, *wanted: str) -> None:
        """Send every task that is due, even if it was sent before. `wanted` limits that to some kinds of task."""
        if not wanted or Task.ADVANCE in wanted:
            self._send_advance()
        if not wanted or Task.NOTIFY in wanted:
            self._send_deliveries()
        if not wanted:
            refuse_newer_schema(self._service.database)
            self._alone("clock", self._deadlines.follow_the_clock)
            dispatch(self._service, self._only)
            self._alone("leases", partial(take_back_leases, self._service, self._only))
        if not wanted and self._only is None:
            self._alone("launches", self._launcher.launch)
            self._alone("watches", self._watcher.step)
            self._alone("known failures", self._known.step)
        if Task.ADVANCE in wanted or monotonic() - self._caught_up_at > _BACKLOG_SECONDS:
            self._caught_up_at = monotonic()
            self._alone("backlog", partial(catch_up, self._service))
            self._alone("room", partial(make_room, self._service))

    def _waiting_for_database(self, task: Task, work: Callable[..., None], _queue: str, *arguments: object) -> None:
        try:
            with blaming_newer_schema(self._service.database):
                work(*arguments)
        except DBAPIError as error:
            log.warning("%s waits for the database: %s", task, error.orig)

    def _send_advance(self) -> None:
        with self._lock:
            advancing = {key: began for key, began in self._began.items() if isinstance(key, int)}
        if len(advancing) >= _MOST_ADVANCING or any(monotonic() - it < _SLOW_SECONDS for it in advancing.values()):
            return
        if number := most_urgent(self._service, self._only, advancing):
            self._send(Task.ADVANCE, number)

    def _send_deliveries(self) -> None:
        for notifier in due_notifiers(self._service):
            self._send(Task.NOTIFY, notifier)

    def _send(self, task: Task, *arguments: object) -> None:
        self._service.broker.send(task, SERVICE_QUEUE, *arguments)

    def _alone(self, key: Hashable, step: Callable[[], bool | None], goes_on: bool = True) -> bool:
        """Repeat `step` until it is false. If another thread runs this key, it steps once more; return False."""
        with self._lock:
            if key in self._began:
                self._again.add(key)
                return False
            self._began[key] = monotonic()
        try:
            while not self._stopping.is_set():
                self._again.discard(key)
                if not ((step() and goes_on) or key in self._again):
                    break
        finally:
            with self._lock:
                del self._began[key]
                self._again.discard(key)
        return True
