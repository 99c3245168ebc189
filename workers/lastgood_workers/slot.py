"""A slot does one job at a time: it claims a run, executes the job, and hands in the outcome."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, wait_fixed

from lastgood.fleet.commands.running import StoppedError
from lastgood.fleet.commands.shell import CommandError
from lastgood.fleet.jobs.configs import config_digests
from lastgood.fleet.jobs.outcomes import BuildFailed, Built, JobOutcome, Receipt, Stopped, Troubled
from lastgood.fleet.jobs.records import BuildJob, Job, Stage
from lastgood.fleet.jobs.slots import BUILD_QUEUE, Claim, Roles, SlotRole, SlotState
from lastgood.search.records import Source
from lastgood.views.words import pair_words
from lastgood_workers.build_folder import empty
from lastgood_workers.calls import Calls, Lease, UnreachableError, sleep_unless
from lastgood_workers.execution import execute
from lastgood_workers.slot_context import Machine, SlotContext, UnfitError, name_of, take_folder

log = logging.getLogger(__name__)

T = TypeVar("T")

# How long a slot pauses before it tries again, after its device or its disk has failed it.
_PAUSE_SECONDS = 10.0
_RETRY_SECONDS = 1.0
# The service sends the next job while the last is being completed, so it can arrive just before the slot is free.
_HAND_OVER_SECONDS = 1.0
_ENDING = "its worker is stopping."


class Slot:
    def __init__(self, machine: Machine, calls: Calls, role: SlotRole, roles: Roles) -> None:
        folder, self._lock = take_folder(machine.home, role.device)
        self.context = SlotContext(machine, folder, role.device)
        self.name = name_of(folder)
        self._calls = calls
        self._described = SlotState(
            name=self.name,
            queues=role.queues,
            device=role.device and str(role.device),
            machine=roles.machine,
            hardware=roles.hardware,
            scripts=machine.config.scripts.allow,
        )
        self._busy = threading.Lock()
        self._stopping = threading.Event()
        self._paused_until = 0.0
        self.trouble: str | None = None
        self.lease: Lease | None = None
        self.last_job_at = monotonic()
        self.takes_jobs = True
        self.is_in_touch = True

    def state(self, lease: Lease | None = None) -> SlotState:
        trouble = self.trouble or (None if self.takes_jobs else _ENDING)
        return self._described.model_copy(update={"trouble": trouble, "holding": lease and lease.holding})

    @property
    def is_busy(self) -> bool:
        return self._busy.locked()

    def take(self, run: int, stage: Stage) -> bool:
        """False if the run was no longer available, or the slot could not take it."""
        if not self._busy.acquire(timeout=_HAND_OVER_SECONDS):
            return False
        try:
            self.lease = Lease(run, self.name, is_in_touch=lambda: self.is_in_touch)
            return self.takes_jobs and self.has_room() and not self.trouble and self._work(self.lease, stage)
        except StoppedError:
            return False
        except OSError as error:
            # Pause, or the slot would be offered the same run again and again.
            self._pause(str(error))
            return False
        finally:
            self.lease = None
            self._busy.release()

    def has_room(self) -> bool:
        try:
            self.context.need_room()
        except (UnfitError, OSError) as error:
            if not self.trouble:
                self._pause(str(error))
            return False
        return True

    def is_due_to_recover(self) -> bool:
        return bool(self.trouble) and monotonic() >= self._paused_until and not self.is_busy

    def recover(self) -> None:
        """End the pause, if its cause has gone."""
        with self._busy:
            try:
                # What the last job left may be what fills the disk.
                self.context.build.clear()
                empty(self.context.out)
                self.context.need_room()
                if self._described.queues != [BUILD_QUEUE]:
                    self.context.need_health(self._stopping)
            except (UnfitError, OSError) as error:
                self._pause(str(error))
            except StoppedError:
                pass
            else:
                self.trouble = None
                log.info("%s is back", self.name, extra={"event": "back", "worker": self.name})

    def stop(self) -> None:
        """End its command at once."""
        self.takes_jobs = False
        self._stopping.set()
        if lease := self.lease:
            lease.stop.set()

    def close(self) -> None:
        self._lock.close()

    def _work(self, lease: Lease, stage: Stage) -> bool:
        claim = self._claim(lease, stage)
        answer = self._persistently(lease, lambda: self._calls.claim(claim))
        if isinstance(answer, Receipt) and not answer.accepted:
            return False
        lease.bisection = answer.bisection
        if isinstance(answer, Receipt):
            lease.tell("claimed", f"is claimed, and needs no {stage} here")
            receipt = answer
        else:
            lease.tell("claimed", f"is claimed, to {stage} {pair_words(answer.pair)}")
            outcome = execute(answer, self.context, lease)
            if isinstance(outcome.ending, Troubled) and outcome.ending.pauses:
                self._pause(outcome.ending.cause)
            receipt = self._persistently(lease, lambda: self._calls.complete(outcome))
            _tell_ending(lease, answer, outcome, receipt)
        if receipt.outcome:
            words = ": ".join(filter(None, ("is judged", receipt.outcome, receipt.cause)))
            lease.tell("judged", words, outcome=receipt.outcome)
        self.last_job_at = monotonic()
        return True

    def _claim(self, lease: Lease, stage: Stage) -> Claim:
        rule, fingerprint, fault = self.context.machine.config.build, "", None
        if stage is Stage.BUILD and rule and rule.fingerprint:
            try:
                fingerprint = self.context.shell(lease.stop).ask("build.fingerprint", rule.fingerprint)
            except CommandError as error:
                fault = str(error)
        return Claim(
            run=lease.run,
            stage=stage,
            lease=lease.id,
            slot=self.state(),
            config=config_digests(self.context.machine.config),
            fingerprint=fingerprint,
            fingerprint_fault=fault,
        )

    def _persistently(self, lease: Lease, call: Callable[[], T]) -> T:
        """Wait for an unreachable service without a limit, since giving up could lose hours of work."""
        return Retrying(
            retry=retry_if_exception_type(UnreachableError),
            wait=wait_fixed(_RETRY_SECONDS),
            before_sleep=lease.warning_of("database_away", "waits"),
            sleep=partial(sleep_unless, self._stopping),
        )(call)

    def _pause(self, trouble: str) -> None:
        if not self.trouble:
            log.warning("%s is paused: %s", self.name, trouble, extra={"event": "aside", "worker": self.name})
        self.trouble, self._paused_until = trouble, monotonic() + _PAUSE_SECONDS


def _tell_ending(lease: Lease, job: Job, outcome: JobOutcome, receipt: Receipt) -> None:
    ending = outcome.ending
    if isinstance(ending, Stopped) or not receipt.accepted:
        lease.tell("stopped", "was stopped: it is cancelled, or another worker has it, or this one is ending")
    elif isinstance(ending, Troubled):
        lease.warn("trouble", f"met trouble with the machine: {ending.cause}")
    elif isinstance(ending, Built | BuildFailed) and isinstance(job, BuildJob):
        overlaid = isinstance(ending, Built) and ending.overlaid
        how = "fetch" if job.source is Source.FETCHED else "overlay" if overlaid else "build"
        made = "made" if isinstance(ending, Built) else "failed"
        lease.tell("built", f"{made} its {how} in {outcome.spent.seconds:.0f} s")
