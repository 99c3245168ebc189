"""A worker's slots, and the heartbeat that speaks for them all."""

from __future__ import annotations

import logging
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from time import monotonic

from filelock import FileLock

from lastgood.errors import InputError
from lastgood.fleet.jobs.configs import config_digests, difference_words
from lastgood.fleet.jobs.slots import Heartbeat, HeartbeatAnswer
from lastgood_workers.calls import Calls, UnreachableError
from lastgood_workers.roles import Roles
from lastgood_workers.slot import Slot
from lastgood_workers.slot_context import Machine
from lastgood_workers.slot_folders import dead_slots, note_heartbeat

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, machine: Machine, calls: Calls, slots: Sequence[Slot], died: list[str]) -> None:
        self.slots = slots
        self._calls = calls
        self._process = secrets.token_hex(8)
        self._config = config_digests(machine.config)
        # Told in the first heartbeat that gets through. No job is taken before that.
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
        # A claim that is still on its way is renewed too, but the answer says nothing about it.
        granted = [lease for lease in leases if lease and lease.bisection]
        states = [slot.state(lease) for slot, lease in zip(self.slots, leases, strict=True)]
        heartbeat = Heartbeat(
            process=self._process, slots=states, config=self._config, broker=broker, asks=asks, died=self._died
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
                "This worker takes no job that depends on it, as %s. Give it the same, and restart it.",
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
        # Its token may be what has ended it.
        with suppress(InputError):
            self._renew(Heartbeat(process=self._process, slots=[], config=self._config, left=names))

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
        # Processes that start together take turns, or one would take a lock that the other only probes for taken.
        with FileLock(machine.home / "starting.lock"):
            died = dead_slots(machine.home)
            for role in roles.slots:
                slots.append(Slot(machine, calls, role, roles))
                cleanup.callback(slots[-1].close)
            worker = Worker(machine, calls, slots, died)
            # Within the turn, or the next process could take a dead slot's folder, and then be reported dead.
            if slots or died:
                worker.beat()
        if slots:
            cleanup.callback(worker.leave)
        yield worker
