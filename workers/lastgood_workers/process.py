"""A running worker: its tasks, its heartbeat, and the ways in which it ends."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from time import monotonic, sleep

from lastgood.errors import InputError
from lastgood.fleet.jobs.records import Stage
from lastgood.fleet.jobs.slots import HEARTBEAT_SECONDS
from lastgood.fleet.queues.broker import SERVICE_QUEUE, Broker, Task, slot_queue
from lastgood_workers.calls import UnreachableError
from lastgood_workers.consumer import Consumer, Handler
from lastgood_workers.worker import Worker

log = logging.getLogger(__name__)

# A worker that nobody sends jobs asks for them: soon after its last, when the search's next is likely, and then less
# and less often.
_SOONEST_ASK_SECONDS, _LATEST_ASK_SECONDS = 0.05, 1.0
# One that is sent them asks as seldom as this, in case its broker is not the service's after all.
_CHECK_SECONDS = 30.0
_LOOK_SECONDS = 0.1
_STOP_SECONDS = 5.0


class Process:
    def __init__(self, worker: Worker, broker: Broker, service_tasks: Mapping[Task, Handler]) -> None:
        self._worker = worker
        self._broker = broker
        self._slots = {slot_queue(it.name, it.state().queues, it.state().device): it for it in worker.slots}
        self._queues = {slot.name: queue for queue, slot in self._slots.items()}
        # In an embedded broker, only the service's own process sends anything.
        self._has_sender = bool(service_tasks) or not broker.is_embedded
        self._is_sent_jobs = False
        self._ask_seconds = _SOONEST_ASK_SECONDS
        self._beat_now = threading.Event()
        self._stopping = False
        self._refusal: InputError | None = None
        handlers = {Task[stage.name]: partial(self._take, stage) for stage in Stage if self._slots}
        queues = [*self._slots, *([SERVICE_QUEUE] if service_tasks else [])]
        self._consumer = Consumer(broker, queues, {**handlers, **service_tasks})

    def wait(self, until_idle: float | None = None) -> None:
        """Return when Celery is told to shut down, or after so many seconds without a job."""
        while not self._consumer.ended.wait(_LOOK_SECONDS):
            if self._refusal:
                raise self._refusal
            if until_idle is not None and self._worker.idle_seconds() >= until_idle:
                if self._worker.fault:
                    raise UnreachableError(self._worker.fault)
                return

    def drain(self, seconds: float) -> None:
        """Take no more jobs, and wait up to so long for those in hand."""
        deadline = monotonic() + seconds
        for slot in self._worker.slots:
            slot.takes_jobs = False
        self._beat_now.set()
        if seconds and (jobs := sum(bool(slot.lease) for slot in self._worker.slots)):
            log.info("Stopping, with up to %.0f s for the jobs in hand: %s", seconds, jobs, extra={"event": "draining"})
        while any(slot.lease for slot in self._worker.slots) and monotonic() < deadline and not self._refusal:
            sleep(_LOOK_SECONDS)

    @contextmanager
    def running(self) -> Iterator[None]:
        beating = threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True)
        self._broker.consumer = self._consumer
        try:
            with self._consumer.consuming(on_listening=self._beat_now.set):
                beating.start()
                try:
                    yield
                finally:
                    self._stopping = True
                    self._beat_now.set()
                    for slot in self._worker.slots:
                        slot.stop()
                    # Or a last heartbeat could enter the slots again after they have left.
                    beating.join(_STOP_SECONDS)
        finally:
            self._broker.consumer = None

    def _take(self, stage: Stage, queue: str, run: int) -> None:
        slot = self._slots[queue]
        if slot.take(run, stage) and (slot.trouble or not self._is_sent_jobs):
            self._ask_seconds = _SOONEST_ASK_SECONDS
            self._beat_now.set()

    def _keep_beating(self) -> None:
        asked_at = float("-inf")
        while self._slots and not self._stopping:
            self._beat_now.clear()
            listens = self._has_sender and self._broker.is_heard
            asks = not (listens and self._is_sent_jobs) or monotonic() - asked_at > _CHECK_SECONDS
            asked_at = monotonic() if asks else asked_at
            self._beat(listens, asks)
            is_waiting = not self._is_sent_jobs and not all(slot.lease for slot in self._worker.slots)
            seconds, self._ask_seconds = self._ask_seconds, min(1.5 * self._ask_seconds, _LATEST_ASK_SECONDS)
            self._beat_now.wait(seconds if is_waiting else HEARTBEAT_SECONDS)

    def _beat(self, listens: bool, asks: bool) -> None:
        try:
            answer = self._worker.beat(self._broker.id if listens else None, asks)
        except InputError as refusal:
            self._refusal = refusal
            return
        except Exception:
            log.exception("The heartbeat failed, and will try again")
            return
        self._is_sent_jobs = listens and answer is not None and answer.broker == self._broker.id
        for offer in answer.offers if answer else ():
            self._broker.offer(offer, self._queues[offer.slot])
