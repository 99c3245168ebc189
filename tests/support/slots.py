"""A worker's slot, stepped by the test itself."""

import threading
from contextlib import contextmanager

from lastgood.scheduling.roles import Roles, SlotRole
from lastgood_workers.heartbeat import beat
from lastgood_workers.slot import Slot


@contextmanager
def slot_of(service, role=None, machine="bench"):
    slot = Slot(service, role or SlotRole.everything(), Roles(machine=machine), threading.Event())
    try:
        beat(service, [slot])
        yield slot
    finally:
        slot.close()
