"""What a slot keeps between jobs: its device, and a folder in the worker's home that it owns by a file lock."""

from __future__ import annotations

import itertools
import secrets
import shutil
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.fleet.commands.shell import DEVICE_MASKS, CommandError, Shell, allowed_environment
from lastgood.fleet.jobs.slots import Device
from lastgood.history.mirrors import Mirrors
from lastgood_workers.build_folder import BuildFolder
from lastgood_workers.calls import Files
from lastgood_workers.clean_room import CleanRoom
from lastgood_workers.compiler_caches import Bytecode
from lastgood_workers.result_files import ResultFiles

# With less than this, a disk counts as full.
_LEAST_FREE_BYTES = 16 * 2**20
# Health checks look at this file's age. It records the slot's name, which changes when a container is recreated.
_HEARTBEAT_FILE = "heartbeat"


class UnfitError(Exception):
    """The slot's device is unhealthy, or its disk is full. The text is shown after "paused: "."""


@dataclass(frozen=True)
class Machine:
    """What all slots of a worker share."""

    config: Config
    home: Path
    mirrors: Mirrors
    files: Files


class SlotContext:
    def __init__(self, machine: Machine, folder: Path, device: Device | None) -> None:
        config = machine.config
        self.machine, self.folder, self.device = machine, folder, device
        self.out, self.cache = folder / "out", machine.home / "cache"
        self.build = BuildFolder(folder / "build")
        self.package_builds = {repo.name: BuildFolder(folder / "packages" / repo.name) for repo in config.repos}
        self.clean_room = CleanRoom(folder / "clean", self.cache, config.control.keep, allowed_environment(config))
        self.bytecode = Bytecode()
        self.result_files = ResultFiles(config.folder)
        # By folder of checkouts, the checksum of the build whose products lie there.
        self.products: dict[Path, str] = {}

    def shell(self, stop: threading.Event) -> Shell:
        self.cache.mkdir(exist_ok=True)
        variables = {
            "LASTGOOD_BUILD": str(self.build.path),
            "LASTGOOD_OUT": str(self.out),
            "LASTGOOD_CACHE": str(self.cache),
            "LASTGOOD_PYTHON": sys.executable,
            "LASTGOOD_TRAIN_CHECK": str(Path(__file__).with_name("train_check.py")),
        }
        if self.device:
            # The mask hides the machine's other devices from the test.
            masks = filter(None, ("LASTGOOD_DEVICE_INDEX", DEVICE_MASKS.get(self.device.kind)))
            variables |= dict.fromkeys(masks, self.device.mask)
        return Shell(self.machine.config, variables, stop)

    def need_room(self) -> None:
        if shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES:
            raise UnfitError(f"the disk of {self.folder} is full. Make room on it.")

    def need_health(self, stop: threading.Event) -> None:
        if command := self.machine.config.environment.health:
            try:
                self.shell(stop).ask("environment.health", command)
            except CommandError as error:
                raise UnfitError(f"its health check fails ({str(error).rstrip('.')}).") from None


def take_folder(home: Path, device: Device | None) -> tuple[Path, ExitStack]:
    slots = home / "slots"
    slots.mkdir(exist_ok=True)
    # A card has one folder, so its lock also keeps a second worker off the card.
    for names in [device.cards] if device else ([str(number)] for number in itertools.count()):
        with suppress(Timeout), ExitStack() as locks:
            for name in names:
                locks.enter_context(FileLock(slots / f"{name}.lock", timeout=0, thread_local=False))
            (slots / names[0]).mkdir(exist_ok=True)
            return slots / names[0], locks.pop_all()
    raise InputError(f"Another worker on this machine has the device {device}. Stop it, or name another device.")


def name_of(folder: Path) -> str:
    """The name includes a random id, since CI runners made from one image share their host name and paths."""
    home_id = folder.parent / "id"
    if not (home_id.exists() and home_id.read_text()):
        home_id.write_text(secrets.token_hex(3))
    return f"{socket.gethostname()}/{home_id.read_text()}/{folder.name}"


def note_heartbeat(folder: Path, name: str) -> None:
    with suppress(OSError):
        (folder / _HEARTBEAT_FILE).write_text(name)


def dead_slots(home: Path) -> list[str]:
    """The names of this home's slots whose process has ended, as their free locks show."""
    dead = []
    for path in (home / "slots").glob("*.lock"):
        with suppress(Timeout, OSError), FileLock(path, timeout=0):
            folder = path.with_suffix("")
            dead.append((folder / _HEARTBEAT_FILE).read_text() or name_of(folder))
    return dead
