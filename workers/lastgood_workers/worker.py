"""A running worker: its slots, the one heartbeat that reports them all, and the ways in which it ends."""

from __future__ import annotations

import logging
import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from time import monotonic, sleep

from filelock import FileLock

from lastgood.errors import InputError, NewerSchemaError
from lastgood.fleet.jobs.configs import config_digests, difference_words
from lastgood.fleet.jobs.records import Stage
from lastgood.fleet.jobs.slots import HEARTBEAT_SECONDS, Heartbeat, HeartbeatAnswer, Roles
from lastgood.fleet.queues.broker import SERVICE_QUEUE, Broker, Task, slot_queue
from lastgood_workers.calls import Calls, UnreachableError
from lastgood_workers.consumer import Consumer, Handler
from lastgood_workers.slot import Slot
from lastgood_workers.slot_context import Machine, dead_slots, note_heartbeat

log = logging.getLogger(__name__)

# A worker without a broker polls for jobs: quickly just after a job, when the search's next one is likely, and then
# more and more slowly.
_SOONEST_ASK_SECONDS, _LATEST_ASK_SECONDS = 0.05, 1.0
# A worker with a broker still polls this often, in case its broker is not the service's.
_CHECK_SECONDS = 30.0
_LOOK_SECONDS = 0.1
_STOP_SECONDS = 5.0


class Worker:
    def __init__(self, machine: Machine, calls: Calls, slots: Sequence[Slot], died: list[str]) -> None:
        self.slots = slots
        self._calls = calls
        self._process = secrets.token_hex(8)
        self._config = machine.config
        # The dead slots are reported in the first heartbeat that gets through. No job is taken before that.
        self._died = died
        self._differs: list[str] = []
        # Why the last heartbeat got no answer.
        self.fault: str | None = None

    def beat(self, broker: str | None = None, asks: bool = False) -> HeartbeatAnswer | None:
        """Renew the leases, and stop the jobs of those that are lost. None if the service is unreachable."""
        for slot in self.slots:
            if slot.is_due_to_recover():
                threading.Thread(target=slot.recover, name="recover", daemon=True).start()
            elif not slot.is_busy:
                slot.has_room()
        leases = [slot.lease for slot in self.slots]
        # A lease whose claim is still in flight would be reported as lost, so only granted ones can be stopped.
        granted = [lease for lease in leases if lease and lease.bisection]
        states = [slot.state(lease) for slot, lease in zip(self.slots, leases, strict=True)]
        heartbeat = Heartbeat(
            process=self._process,
            slots=states,
            config=config_digests(self._config),
            broker=broker,
            asks=asks,
            died=self._died,
        )
        if not (answer := self._renew(heartbeat)):
            return None
        self._died = []
        for lease in granted:
            if lease.id in answer.lost:
                lease.stop.set()
        for slot in self.slots:
            note_heartbeat(slot.context.folder, slot.name)
        if answer.differs and answer.differs != self._differs:
            log.warning(
                "This worker leaves jobs undone, because %s. Make the two equal, and restart it.",
                difference_words(answer.differs),
                extra={"event": "config_differs"},
            )
        self._differs = answer.differs
        return answer

    def idle_seconds(self) -> float:
        if any(slot.lease for slot in self.slots):
            return 0.0
        return monotonic() - max(slot.last_job_at for slot in self.slots)

    def leave(self) -> None:
        names = [slot.name for slot in self.slots]
        # The worker may be ending because the service refuses it.
        with suppress(InputError):
            self._renew(Heartbeat(process=self._process, slots=[], config=config_digests(self._config), left=names))

    def _renew(self, heartbeat: Heartbeat) -> HeartbeatAnswer | None:
        answer, fault = None, None
        try:
            answer = self._calls.renew(heartbeat)
        except UnreachableError as error:
            fault = str(error)
            if not self.fault:
                log.warning("The heartbeat waits: %s", fault, extra={"event": "database_away"})
        self.fault = fault
        for slot in self.slots:
            slot.is_in_touch = answer is not None
        return answer


@contextmanager
def opened_worker(machine: Machine, calls: Calls, roles: Roles) -> Iterator[Worker]:
    with ExitStack() as cleanup:
        slots = []
        # One starting process at a time: `dead_slots` holds each lock briefly, which would make the slot look taken.
        with FileLock(machine.home / "starting.lock"):
            died = dead_slots(machine.home)
            for role in roles.slots:
                slots.append(Slot(machine, calls, role, roles))
                cleanup.callback(slots[-1].close)
            worker = Worker(machine, calls, slots, died)
            # Report the dead slots before releasing the lock, or another process could reuse one and be reported dead.
            if slots or died:
                worker.beat()
        if slots:
            cleanup.callback(worker.leave)
        yield worker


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
        handlers |= {task: partial(self._serve, handler) for task, handler in service_tasks.items()}
        queues = [*self._slots, *([SERVICE_QUEUE] if service_tasks else [])]
        self._consumer = Consumer(broker, queues, handlers)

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
                    # Otherwise a last heartbeat could register the slots again after they have left.
                    beating.join(_STOP_SECONDS)
        finally:
            self._broker.consumer = None

    def _take(self, stage: Stage, queue: str, run: int) -> None:
        slot = self._slots[queue]
        try:
            has_worked = slot.take(run, stage)
        except InputError as refusal:
            self._refuse(refusal)
            return
        if has_worked and (slot.trouble or not self._is_sent_jobs):
            self._ask_seconds = _SOONEST_ASK_SECONDS
            self._beat_now.set()

    def _serve(self, handler: Handler, *arguments: object) -> None:
        try:
            handler(*arguments)
        except NewerSchemaError as refusal:
            self._refuse(refusal)

    def _refuse(self, refusal: InputError) -> None:
        """The service or its database no longer accepts this worker, and waiting cannot help. `wait` raises it."""
        if not self._refusal:
            log.error("%s", refusal, extra={"event": "refused"})
        self._refusal = refusal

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
            self._refuse(refusal)
            return
        except Exception:
            log.exception("The heartbeat failed, and will try again")
            return
        self._is_sent_jobs = listens and answer is not None and answer.broker == self._broker.id
        for offer in answer.offers if answer else ():
            self._broker.offer(offer, self._queues[offer.slot])
