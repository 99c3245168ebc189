"""From a job to its outcome, with no database and no broker."""

from __future__ import annotations

import logging
from contextlib import suppress

from lastgood.errors import InputError
from lastgood.fleet.commands.running import StoppedError
from lastgood.fleet.commands.shell import CommandError
from lastgood.fleet.jobs.outcomes import Ending, JobOutcome, Skipped, Stopped, Troubled
from lastgood.fleet.jobs.records import BuildJob, Job
from lastgood.history.mirror import RemoteError
from lastgood.logs import mask
from lastgood_workers import building, testing
from lastgood_workers.build_folder import TarError
from lastgood_workers.checkouts import RevertConflictError
from lastgood_workers.lease import Lease
from lastgood_workers.slot_context import SlotContext, UnfitError
from lastgood_workers.trees import CheckoutError
from lastgood_workers.workspace import Workspace

log = logging.getLogger(__name__)


def execute(job: Job, slot: SlotContext, lease: Lease) -> JobOutcome:
    """Whatever happens, there is an outcome."""
    workspace = Workspace(job, slot, lease)
    ending = _ending(job, workspace)
    return JobOutcome(run=job.run, lease=job.lease, ending=ending, spent=workspace.spent)


def _ending(job: Job, workspace: Workspace) -> Ending:
    try:
        workspace.clear_files()
        return building.build(job, workspace) if isinstance(job, BuildJob) else testing.test(job, workspace)
    except StoppedError:
        with suppress(StoppedError, InputError):
            workspace.keep_unfinished_log()
        return Stopped()
    except (RevertConflictError, CommandError) as error:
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
