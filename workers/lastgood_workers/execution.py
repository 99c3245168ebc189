"""From a job to its outcome, with no database and no broker."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.fleet.commands.running import StoppedError
from lastgood.fleet.commands.shell import CommandError
from lastgood.fleet.jobs.edits import holds_code
from lastgood.fleet.jobs.outcomes import Ending, JobOutcome, Skipped, Stopped, Troubled
from lastgood.fleet.jobs.records import BuildJob, Job
from lastgood.fleet.jobs.slots import Device
from lastgood.history.mirror import RemoteError
from lastgood.history.mirrors import Mirrors
from lastgood.logs import mask
from lastgood.store.files import FileStore
from lastgood_workers import building, testing
from lastgood_workers.build_folder import TarError
from lastgood_workers.calls import Lease, SharedStore
from lastgood_workers.checkouts import CheckoutError
from lastgood_workers.patching import ConflictError
from lastgood_workers.slot_context import Machine, SlotContext, UnfitError
from lastgood_workers.workspace import Workspace

log = logging.getLogger(__name__)


def execute(job: Job, slot: SlotContext, lease: Lease) -> JobOutcome:
    """Whatever happens, there is an outcome."""
    workspace = Workspace(job, slot, lease)
    ending = _ending(job, workspace)
    return JobOutcome(run=job.run, lease=job.lease, ending=ending, spent=workspace.spent)


def _ending(job: Job, workspace: Workspace) -> Ending:
    try:
        # The service checks this too, but a worker does not rely on the service for it.
        if holds_code(job.edits) and not workspace.config.scripts.allow:
            return Troubled(
                cause="This worker runs no patch files or unpublished commits. Set scripts.allow in its config."
            )
        workspace.clear_files()
        return building.build(job, workspace) if isinstance(job, BuildJob) else testing.test(job, workspace)
    except StoppedError:
        with suppress(StoppedError, InputError):
            workspace.keep_unfinished_log()
        return Stopped()
    except (ConflictError, CommandError) as error:
        return Skipped(cause=str(error))
    except (UnfitError, OSError, RemoteError) as error:
        # It counts against the run once its commands have run, since a commit can fill a disk or kill a card.
        is_fit = isinstance(error, ChildProcessError)
        return Troubled(cause=mask(str(error)), counts=is_fit or workspace.seconds > 0, pauses=not is_fit)
    except (CheckoutError, TarError, InputError) as error:
        return Troubled(cause=str(error))
    except Exception as error:
        log.exception("Run %s failed inside lastgood", job.run)
        where = f"the log of worker {workspace.lease.worker} has the details"
        return Troubled(cause=mask(f"lastgood itself failed ({error!r}); {where}."))


def executor(
    config: Config, home: Path, store: Path, folder: Path, device: Device | None
) -> Callable[[Job], JobOutcome]:
    """Runs jobs without a service, for `lastgood reproduce`: in `folder`, with builds and logs kept in `store`."""
    files = SharedStore(FileStore(str(store), config.folder, home))
    slot = SlotContext(Machine(config, home, Mirrors(config, home), files), folder, device)
    return lambda job: execute(job, slot, Lease(job.run, id=job.lease))
