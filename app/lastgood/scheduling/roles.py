"""What a process is started to do. The command line names it, and `lastgood_workers` carries it out."""

from __future__ import annotations

import pkgutil
import socket
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from lastgood.config.schema import Config
from lastgood.config.settings import Settings
from lastgood.jobs.slots import SlotRole

if TYPE_CHECKING:
    from lastgood.service import Service

__all__ = ["Roles", "Running", "SlotRole", "working", "working_for"]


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


class Running(Protocol):
    def wait(self, until_idle: float | None = None) -> None:
        """Return when Celery is told to shut down, or after so many seconds without a job."""

    def drain(self, seconds: float) -> None:
        """Take no more jobs, and wait up to so long for those in hand."""


def working(service: Service, roles: Roles) -> AbstractContextManager[Running]:
    """Run a Celery worker in this process for the length of the block. It is found by name, as tasks are."""
    started: AbstractContextManager[Running] = pkgutil.resolve_name("lastgood_workers.on_database:working")(
        service, roles
    )
    return started


def working_for(
    url: str, config: Config, settings: Settings, roles: Roles, shared_store: bool = False
) -> AbstractContextManager[Running]:
    """The same for a service elsewhere, with no database."""
    started: AbstractContextManager[Running] = pkgutil.resolve_name("lastgood_workers.over_http:working")(
        url, config, settings, roles, shared_store
    )
    return started
