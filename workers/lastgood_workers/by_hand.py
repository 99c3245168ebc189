"""Executes jobs for a person and not for a service, as `lastgood reproduce` does on each side."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from lastgood.config.schema import Config
from lastgood.fleet.jobs.outcomes import JobOutcome
from lastgood.fleet.jobs.records import Job
from lastgood.fleet.jobs.slots import Device
from lastgood.history.mirrors import Mirrors
from lastgood.store.files import FileStore
from lastgood_workers.calls import SharedStore
from lastgood_workers.execution import execute
from lastgood_workers.lease import Lease
from lastgood_workers.slot_context import Machine, SlotContext


def executor(
    config: Config, home: Path, store: Path, folder: Path, device: Device | None
) -> Callable[[Job], JobOutcome]:
    """A slot in `folder`, whose jobs leave their builds and logs in `store`."""
    files = SharedStore(FileStore(str(store), config.folder, home))
    slot = SlotContext(Machine(config, home, Mirrors(config, home), files), folder, device)
    return lambda job: execute(job, slot, Lease(job.run, id=job.lease))
