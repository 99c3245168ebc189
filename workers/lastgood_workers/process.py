"""A Celery worker and the threads that its tasks wake. Each duty has its own, so none waits behind a build."""

from __future__ import annotations

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from celery.exceptions import WorkerTerminate
from celery.worker import WorkController
from filelock import FileLock
from sqlalchemy.exc import DBAPIError

from lastgood.bisections.advance import advance_next
from lastgood.notify import deliver_next
from lastgood.queues.broker import Task
from lastgood.scheduling.expiry import expire
from lastgood.scheduling.roles import Roles
from lastgood.service import Service
from lastgood.uploads.backlog import catch_up
from lastgood_workers.heartbeat import BEAT_SECONDS, beat
from lastgood_workers.loop import Loop
from lastgood_workers.slot import Slot, free_dead_slots

log = logging.getLogger(__name__)

# The longest that a lost message can delay anything.
_SWEEP_SECONDS = 1.0
_EXPIRY_SECONDS = 3600.0
_STOP_SECONDS = 5.0


@contextmanager
def working(service: Service, roles: Roles) -> Iterator[None]:
    stopping = threading.Event()

    def loop(name: str, step: Callable[[], bool | None], sweep_seconds: float | None = None) -> Loop:
        return Loop(name, step, sweep_seconds or _SWEEP_SECONDS, stopping)

    with ExitStack() as cleanup:
        # Last of all: the runs given back are news for other workers, and the message ends our own consumer.
        cleanup.callback(service.broker.wake, Task.WORK)
        slots = []
        # Processes that start together take turns, or one would take a lock that the other only probes for taken.
        with FileLock(service.settings.home / "starting.lock"):
            free_dead_slots(service)
            for role in roles.slots:
                slots.append(Slot(service, role, roles, stopping))
                cleanup.callback(_close, slots[-1])
        woken = {Task.WORK: [loop(slot.worker.name, slot.step) for slot in slots]}
        timed = []
        if slots:
            beat(service, slots)
            timed.append(loop("heartbeat", partial(beat, service, slots), BEAT_SECONDS))
        if roles.control:
            woken[Task.ADVANCE] = [loop("advance", partial(advance_next, service, roles.only))]
            woken[Task.ADVANCE].append(loop("backlog", partial(catch_up, service)))
            woken[Task.NOTIFY] = [loop("notify", partial(deliver_next, service))]
            timed.append(loop("expiry", partial(expire, service), _EXPIRY_SECONDS))
        loops = [*timed, *(one for some in woken.values() for one in some)]
        cleanup.callback(_stop, stopping, slots, loops)
        _consume(service, woken, stopping)
        for one in loops:
            one.start()
        yield


def _consume(service: Service, woken: Mapping[Task, Sequence[Loop]], stopping: threading.Event) -> None:
    celery = service.broker.celery

    def register(task: Task) -> None:
        def wake() -> None:
            if stopping.is_set():
                raise WorkerTerminate
            for one in woken.get(task, ()):
                one.wake()

        celery.tasks.pop(task.value, None)
        celery.task(wake, name=task.value, shared=False)

    def consume() -> None:
        # Celery looks tasks up in the current app of the thread that runs them.
        celery.set_current()
        controller.start()

    for task in Task:
        register(task)
    # The solo pool is enough, because a task only wakes a thread.
    name = f"lastgood-{os.getpid()}@{socket.gethostname()}"
    controller = WorkController(
        celery, hostname=name, pool="solo", without_mingle=True, without_gossip=True, without_heartbeat=True
    )
    threading.Thread(target=consume, name="celery", daemon=True).start()


def _stop(stopping: threading.Event, slots: Sequence[Slot], loops: Sequence[Loop]) -> None:
    stopping.set()
    for slot in slots:
        if lease := slot.lease:
            lease.stop.set()
    for one in loops:
        one.wake()
    for one in loops:
        if one.is_alive():
            one.join(_STOP_SECONDS)


def _close(slot: Slot) -> None:
    try:
        slot.close()
    except DBAPIError as error:
        log.warning("The runs of %s go on when their leases end: %s", slot.worker.name, error.orig)
