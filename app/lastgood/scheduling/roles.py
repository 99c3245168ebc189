"""What a process is started to do. The command line names it, and `workers` carries it out."""

from __future__ import annotations

import pkgutil
import re
import socket
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from lastgood.commands.shell import DEVICE_MASKS
from lastgood.errors import InputError
from lastgood.service import Service
from lastgood.store.tables.work import ANY_DEVICE, BUILD_QUEUE, EVERY_DEVICE


@dataclass(frozen=True)
class Device:
    kind: str
    index: int

    @classmethod
    def parse(cls, written: str) -> Device:
        if not (found := re.fullmatch(r"([a-z][a-z0-9_]*)(?::(\d+))?", written.strip().lower())):
            raise InputError(f"{written!r} is no device. Write its kind and number, such as xpu:0.")
        return cls(found[1], int(found[2] or 0))

    def __str__(self) -> str:
        return f"{self.kind}:{self.index}"

    @property
    def mask(self) -> dict[str, str]:
        """The variables that show a test this device alone."""
        names = ("LASTGOOD_DEVICE_INDEX", DEVICE_MASKS.get(self.kind))
        return {name: str(self.index) for name in names if name}


@dataclass(frozen=True)
class SlotRole:
    queues: list[str]
    device: Device | None = None

    @classmethod
    def everything(cls) -> SlotRole:
        return cls([BUILD_QUEUE, EVERY_DEVICE])

    @classmethod
    def builds(cls) -> SlotRole:
        return cls([BUILD_QUEUE])

    @classmethod
    def tests(cls, device: Device) -> SlotRole:
        return cls([f"test:{device.kind}", f"test:{ANY_DEVICE}"], device)


@dataclass(frozen=True, kw_only=True)
class Roles:
    # Advancing, sweeping and notifying.
    control: bool = False
    slots: list[SlotRole] = field(default_factory=list)
    # Machines of one name are taken to measure alike.
    machine: str = field(default_factory=socket.gethostname)
    # Work on these bisections alone, and leave others in the same database as they are.
    only: frozenset[int] | None = None


def working(service: Service, roles: Roles) -> AbstractContextManager[None]:
    """Run a Celery worker in this process for the length of the block. It is found by name, as tasks are."""
    started: AbstractContextManager[None] = pkgutil.resolve_name("lastgood_workers.process:working")(service, roles)
    return started
