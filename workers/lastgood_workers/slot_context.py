"""What a slot keeps from one job to the next: its folders, its device, and the worker's config and mirrors."""

from __future__ import annotations

import shutil
import sys
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lastgood.config.schema import Config
from lastgood.fleet.commands.shell import DEVICE_MASKS, CommandError, Shell
from lastgood.fleet.jobs.slots import Device
from lastgood.history.mirrors import Mirrors
from lastgood_workers.build_folder import BuildFolder
from lastgood_workers.calls import Files
from lastgood_workers.clean_room import CleanRoom

# With less than this, a disk counts as full.
_LEAST_FREE_BYTES = 16 * 2**20


class UnfitError(Exception):
    """The slot's device or disk has failed it. The text reads on from "paused: "."""


@dataclass(frozen=True)
class Machine:
    """What all slots of a worker share."""

    config: Config
    home: Path
    mirrors: Mirrors
    files: Files


@dataclass(frozen=True)
class SlotContext:
    machine: Machine
    folder: Path
    device: Device | None = None

    @cached_property
    def build(self) -> BuildFolder:
        return BuildFolder(self.folder / "build")

    def package_build(self, name: str) -> BuildFolder:
        return self._package_builds.setdefault(name, BuildFolder(self.folder / "packages" / name))

    @cached_property
    def _package_builds(self) -> dict[str, BuildFolder]:
        return {}

    @cached_property
    def clean_room(self) -> CleanRoom:
        return CleanRoom(self.folder / "clean", self.machine.home / "cache", self.machine.config.control.keep)

    @property
    def out(self) -> Path:
        return self.folder / "out"

    def shell(self, stop: threading.Event) -> Shell:
        cache = self.machine.home / "cache"
        cache.mkdir(exist_ok=True)
        variables = {
            "LASTGOOD_BUILD": str(self.build.path),
            "LASTGOOD_OUT": str(self.out),
            "LASTGOOD_CACHE": str(cache),
            "LASTGOOD_PYTHON": sys.executable,
            "LASTGOOD_TRAIN_CHECK": str(Path(__file__).with_name("train_check.py")),
        }
        if self.device:
            # These show a test its device alone.
            masks = filter(None, ("LASTGOOD_DEVICE_INDEX", DEVICE_MASKS.get(self.device.kind)))
            variables |= dict.fromkeys(masks, str(self.device.index))
        return Shell(self.machine.config, variables, stop)

    def need_room(self) -> None:
        if shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES:
            raise UnfitError(f"the disk of {self.folder} is full. Make room, or lower store.cache_size.")

    def need_health(self, stop: threading.Event) -> None:
        if command := self.machine.config.environment.health:
            try:
                self.shell(stop).ask("environment.health", command)
            except CommandError as error:
                raise UnfitError(f"its health check fails ({str(error).rstrip('.')}).") from None
