"""A worker's slots: the work that each takes, and the heartbeats and claims that tell the service of them."""

from __future__ import annotations

import re
import socket
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from lastgood.errors import InputError
from lastgood.fleet.jobs.records import Stage
from lastgood.fleet.jobs.values import Label, LeaseId, Record, RunId, Text

BUILD_QUEUE = "build"
# The queue of tests whose case names no device. A worker that lists it as "*" takes tests of every device.
ANY_DEVICE = "any"
EVERY_DEVICE = "*"
# Also how soon a cancelled command is stopped.
HEARTBEAT_SECONDS = 2.0
_MOST_SLOTS = 1024


@dataclass(frozen=True)
class Device:
    kind: str
    index: int
    # Further cards of the same slot, for distributed tests.
    others: tuple[int, ...] = ()

    @classmethod
    def parse(cls, written: str) -> Device:
        if not (found := re.fullmatch(r"([a-z][a-z0-9_]*)(?::(\d+(?:,\d+)*))?", written.strip().lower())):
            raise InputError(f"{written!r} is no device. Write its kind and number, such as xpu:0, or xpu:0,1 for two.")
        first, *others = dict.fromkeys(map(int, (found[2] or "0").split(",")))
        return cls(found[1], first, tuple(others))

    @property
    def mask(self) -> str:
        return ",".join(map(str, (self.index, *self.others)))

    @property
    def cards(self) -> list[str]:
        return [f"{self.kind}-{index}" for index in (self.index, *self.others)]

    def __str__(self) -> str:
        return f"{self.kind}:{self.mask}"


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


class Holding(Record):
    run: RunId
    lease: LeaseId
    # The end of the running command's output.
    tail: Text | None = None


class SlotState(Record):
    name: Label
    queues: list[Label]
    device: Label | None = None
    machine: Label
    # None takes the cases of any hardware.
    hardware: Label | None = None
    # Its config allows scripts.
    scripts: bool = False
    # Why it is paused.
    trouble: Text | None = None
    holding: Holding | None = None


class Claim(Record):
    run: RunId
    stage: Stage
    lease: LeaseId
    slot: SlotState
    config: dict[Label, Label]
    # What build.fingerprint printed, or why it failed. The build's key depends on it.
    fingerprint: Text = ""
    fingerprint_fault: Text | None = None


class Heartbeat(Record):
    process: Label
    slots: Annotated[list[SlotState], Field(max_length=_MOST_SLOTS)]
    config: dict[Label, Label]
    # The id of the broker on which it hears messages now.
    broker: Label | None = None
    # It asks for offers in the answer, as it does when no broker brings them.
    asks: bool = False
    # `left`: its own slots, as it shuts down. `died`: slots in the same home whose process was killed.
    left: Annotated[list[Label], Field(max_length=_MOST_SLOTS)] = []
    died: Annotated[list[Label], Field(max_length=_MOST_SLOTS)] = []


class Offer(Record):
    slot: str
    run: RunId
    stage: Stage


class HeartbeatAnswer(Record):
    # The leases that are no longer the worker's.
    lost: list[str] = []
    offers: list[Offer] = []
    # The parts of its config that are not the service's.
    differs: list[str] = []
    # The id of the broker on which jobs are sent.
    broker: str


@dataclass(frozen=True, kw_only=True)
class Roles:
    # Advancing, sweeping and notifying.
    control: bool = False
    slots: list[SlotRole] = field(default_factory=list)
    # Machines of one name are taken to measure alike.
    machine: str = field(default_factory=socket.gethostname)
    # With none, its slots test the cases of any.
    hardware: str | None = None
    # Work on these bisections alone, and leave others in the same database as they are.
    only: frozenset[int] | None = None
