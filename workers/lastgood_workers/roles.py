"""What a process is started to do."""

from __future__ import annotations

import socket
from dataclasses import dataclass, field

from lastgood.fleet.jobs.slots import SlotRole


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
