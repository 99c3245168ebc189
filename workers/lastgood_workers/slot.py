"""A slot does one run at a time, in folders that it alone owns."""

from __future__ import annotations

import itertools
import logging
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import monotonic

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import delete

from lastgood.commands.running import StoppedError
from lastgood.commands.shell import CommandError, Shell
from lastgood.errors import InputError
from lastgood.history.mirror import RemoteError
from lastgood.queues.broker import Task
from lastgood.scheduling.roles import Device, Roles, SlotRole
from lastgood.search.records import Outcome
from lastgood.service import Service
from lastgood.store.runs import LEASE_SECONDS
from lastgood.store.tables import Worker
from lastgood.store.tables.base import digest
from lastgood.store.tables.work import BUILD_QUEUE
from lastgood_workers import building, testing
from lastgood_workers.cache import empty
from lastgood_workers.checkouts import CheckoutError, RevertConflictError
from lastgood_workers.claims import claim, give_up_leases
from lastgood_workers.leases import Lease, conclude
from lastgood_workers.workspace import Workspace, need_room

log = logging.getLogger(__name__)

# How long a slot pauses before it tries again, after its device or its disk has failed it.
_PAUSE_SECONDS = 10.0
# While the database is unreachable every lease runs out. Their holders get this long to renew them once it is back.
_GRACE_SECONDS = 10.0
# Its age is for health checks. It holds the slot's name, because a container that is made anew has another.
_HEARTBEAT_FILE = "heartbeat"


class Slot:
    def __init__(self, service: Service, role: SlotRole, roles: Roles, stopping: threading.Event) -> None:
        self._service = service
        self._stopping = stopping
        self._only = roles.only
        self._variables = role.device.mask if role.device else {}
        self._folder, self._lock = _take_folder(service, role.device)
        self._paused_until = self._takes_over_from = 0.0
        self._heard_at = monotonic()
        self.worker = Worker(
            name=_name_of(self._folder),
            queues=role.queues,
            device=role.device and str(role.device),
            machine=roles.machine,
        )
        self.lease: Lease | None = None

    def heard(self) -> None:
        """The database has taken a heartbeat."""
        if self._is_out_of_touch():
            self._takes_over_from = monotonic() + _GRACE_SECONDS
        self._heard_at = monotonic()
        with suppress(OSError):
            (self._folder / _HEARTBEAT_FILE).write_text(self.worker.name)

    def step(self) -> bool:
        """Do one stage of one run. False when there is nothing to do."""
        if self._stopping.is_set() or not self._is_fit():
            return False
        takes_over = not self._is_out_of_touch() and monotonic() >= self._takes_over_from
        if not (lease := claim(self._service, self.worker, self._only, takes_over)):
            return False
        self.lease = lease
        if self._stopping.is_set():
            lease.stop.set()
        try:
            self._work(lease)
        except StoppedError:
            lease.tell("stopped", "was stopped: it is cancelled, or another worker has it, or this one is ending")
        finally:
            self.lease = None
        self._service.broker.wake(Task.ADVANCE, Task.WORK)
        return True

    def close(self) -> None:
        with self._service.database.write() as session:
            give_up_leases(session, self.worker.name, died=False)
            session.execute(delete(Worker).where(Worker.name == self.worker.name))
        self._lock.release()

    def _work(self, lease: Lease) -> None:
        try:
            if lease.run.queue == BUILD_QUEUE:
                building.build(Workspace(lease, self._folder, {}))
            else:
                testing.test(Workspace(lease, self._folder, self._variables), self._device_trouble)
        except StoppedError:
            raise
        except (RevertConflictError, CommandError) as error:
            cause = str(error)
            lease.change(lambda session, run: conclude(session, run, Outcome.SKIP, cause))
        except (CheckoutError, ChildProcessError) as error:
            lease.retry(str(error))
        except (OSError, RemoteError) as error:
            # It counts against the run once its commands have run, since a commit can fill a disk.
            lease.retry(self._pause(str(error)), counts=lease.seconds > 0)
        except InputError as error:
            lease.retry(str(error))
        except Exception as error:
            log.exception("Run %s failed inside lastgood", lease.run.id)
            lease.retry(f"lastgood itself failed ({error!r}); the log of worker {self.worker.name} has the details.")

    def _is_out_of_touch(self) -> bool:
        return monotonic() - self._heard_at > LEASE_SECONDS / 2

    def _is_fit(self) -> bool:
        if self.worker.trouble and monotonic() < self._paused_until:
            return False
        try:
            if self.worker.trouble:
                # What the last run left may be what fills the disk.
                for name in ("build", "out"):
                    empty(self._folder / name)
            need_room(self._folder)
        except OSError as error:
            self._pause(str(error))
            return False
        if self.worker.trouble and not self._device_trouble():
            self.worker.trouble = None
            log.info("%s is back", self.worker.name, extra={"event": "back", "worker": self.worker.name})
        return not self.worker.trouble

    def _device_trouble(self) -> str | None:
        config = self._service.config
        if not config.environment.health or self.worker.queues == [BUILD_QUEUE]:
            return None
        try:
            Shell(config, {**self._variables, "LASTGOOD_PYTHON": sys.executable}, self._stopping).ask(
                "environment.health", config.environment.health
            )
        except CommandError as error:
            return self._pause(str(error))
        return None

    def _pause(self, trouble: str) -> str:
        if not self.worker.trouble:
            name = self.worker.name
            log.warning("%s pauses: %s", name, trouble, extra={"event": "aside", "worker": name})
        self.worker.trouble, self._paused_until = trouble, monotonic() + _PAUSE_SECONDS
        return trouble


def free_dead_slots(service: Service) -> None:
    """A slot of this machine whose lock can be had is dead, so its runs need not wait for their leases to end."""
    for path in (service.settings.home / "slots").glob("*.lock"):
        with suppress(Timeout), FileLock(path, timeout=0), service.database.write() as session:
            name = _last_name_of(path.with_suffix(""))
            give_up_leases(session, name, died=True)
            session.execute(delete(Worker).where(Worker.name == name))


def _last_name_of(folder: Path) -> str:
    with suppress(OSError):
        return (folder / _HEARTBEAT_FILE).read_text() or _name_of(folder)
    return _name_of(folder)


def _name_of(folder: Path) -> str:
    return f"{socket.gethostname()}/{digest(os.fspath(folder.parent))[:4]}/{folder.name}"


def _take_folder(service: Service, device: Device | None) -> tuple[Path, BaseFileLock]:
    slots = service.settings.home / "slots"
    slots.mkdir(exist_ok=True)
    # A device has one folder, so its lock also keeps a second worker off the device.
    names: Iterator[str] = iter([f"{device.kind}-{device.index}"]) if device else map(str, itertools.count())
    for name in names:
        lock = FileLock(slots / f"{name}.lock", timeout=0, thread_local=False)
        with suppress(Timeout):
            lock.acquire()
            (slots / name).mkdir(exist_ok=True)
            return slots / name, lock
    raise InputError(f"Another worker on this machine has the device {device}. Stop it, or name another device.")
