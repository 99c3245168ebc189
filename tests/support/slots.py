"""A worker with one slot, stepped by the test itself."""

from contextlib import contextmanager

from lastgood.fleet.jobs.slots import Roles, SlotRole
from lastgood.fleet.scheduling.leases import take_back_leases
from lastgood_workers.on_database import worker_on


class SteppedSlot:
    def __init__(self, service, worker):
        self._service = service
        self._worker = worker
        [self.slot] = worker.slots
        self.name = self.slot.name

    def beat(self):
        self._worker.beat()

    def step(self):
        """Do one job, as the sweep and a message would have it done. False when there is none."""
        take_back_leases(self._service)
        if self.slot.is_due_to_recover():
            self.slot.recover()
        return any(self.slot.take(offer.run, offer.stage) for offer in self._worker.beat(asks=True).offers)


@contextmanager
def slot_of(service, role=None, machine="bench", hardware=None):
    roles = Roles(control=True, slots=[role or SlotRole.everything()], machine=machine, hardware=hardware)
    with worker_on(service, roles) as worker:
        yield SteppedSlot(service, worker)
