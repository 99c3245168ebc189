"""Each slot owns a folder in its worker's home, by a lock that ends with its process."""

from __future__ import annotations

import itertools
import secrets
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from lastgood.errors import InputError
from lastgood.fleet.jobs.slots import Device

# Its age is for health checks. It holds the slot's name, because a container that is made anew has another.
_HEARTBEAT_FILE = "heartbeat"


def take_folder(home: Path, device: Device | None) -> tuple[Path, BaseFileLock]:
    slots = home / "slots"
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


def name_of(folder: Path) -> str:
    """It holds an id of the home, since CI runners made from one image share their host name and their paths."""
    home_id = folder.parent / "id"
    if not (home_id.exists() and home_id.read_text()):
        home_id.write_text(secrets.token_hex(3))
    return f"{socket.gethostname()}/{home_id.read_text()}/{folder.name}"


def note_heartbeat(folder: Path, name: str) -> None:
    with suppress(OSError):
        (folder / _HEARTBEAT_FILE).write_text(name)


def dead_slots(home: Path) -> list[str]:
    """The names of this home's slots whose locks can be had."""
    dead = []
    for path in (home / "slots").glob("*.lock"):
        with suppress(Timeout, OSError), FileLock(path, timeout=0):
            folder = path.with_suffix("")
            dead.append((folder / _HEARTBEAT_FILE).read_text() or name_of(folder))
    return dead
