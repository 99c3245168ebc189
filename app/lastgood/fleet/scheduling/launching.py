"""Starts workers on demand, with the commands of [[launch]], and keeps track of those that it has started."""

from __future__ import annotations

import logging
import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from sqlalchemy import delete, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from lastgood.config.schema import LaunchRule
from lastgood.fleet.commands.shell import without_secrets
from lastgood.fleet.jobs.slots import HEARTBEAT_SECONDS
from lastgood.fleet.scheduling.leases import OVERDUE_SECONDS
from lastgood.logs import decode, mask
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.launches import is_for, run_queue
from lastgood.store.runs import LEASE_SECONDS
from lastgood.store.tables import Bisection, Launch, Run, RunState, Worker
from lastgood.store.waiting import WaitingRun, can_take, waiting_runs
from lastgood.views.words import duration_words

log = logging.getLogger(__name__)

FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 10.0, 900.0
# After the service or its database was down, every worker looks dead until its next heartbeat.
_SETTLING_SECONDS = 3 * HEARTBEAT_SECONDS
_COMPLAINT_BYTES = 1000
_KEPT_LOGS = 100


@dataclass(frozen=True)
class Demand:
    rule: LaunchRule
    # The waiting runs that this rule is for, and that no permanent worker can take.
    runs: list[WaitingRun]
    # The rule's launches that are pending or running, and those that have failed since the last success.
    launches: list[Launch]
    failures: list[Launch]
    # All live slots, and the names of those that have a job.
    slots: list[Worker]
    busy: set[str | None]
    moment: float

    @property
    def gone(self) -> list[Launch]:
        return [it for it in self.launches if it.process and it.process not in {slot.process for slot in self.slots}]

    @property
    def late(self) -> list[Launch]:
        return [it for it in self.launches if not it.process and self.moment > it.started_at + self.rule.timeout]

    @property
    def has_recovered(self) -> bool:
        """A worker that was launched after the last failure has a job."""
        working = {slot.process for slot in self.slots if slot.name in self.busy}
        return any(it.process in working and it.id > self.failures[-1].id for it in self.launches if self.failures)

    @property
    def wants_worker(self) -> bool:
        awaited = sum(not it.process for it in self.launches)
        if self.failures:
            wait = min(FIRST_WAIT_SECONDS * 2.0 ** min(len(self.failures) - 1, 10), _LONGEST_WAIT_SECONDS)
            if awaited or self.moment < max(it.failed_at or 0.0 for it in self.failures) + wait:
                return False
        idle = sum(slot.name not in self.busy and any(can_take(slot, run) for run in self.runs) for slot in self.slots)
        return len(self.launches) < self.rule.max and len(self.runs) > idle + awaited


def demands(session: Session, rules: list[LaunchRule]) -> Iterator[Demand]:
    launches = session.scalars(select(Launch).order_by(Launch.id)).all()
    # A silent worker counts until its lease would be taken back, since it may still return.
    slots = list(session.scalars(select(Worker).where(Worker.seen_at > now(session) - LEASE_SECONDS - OVERDUE_SECONDS)))
    busy = set(session.scalars(select(Run.worker).where(Run.state == RunState.RUNNING)))
    standing = [slot for slot in slots if slot.process not in {it.process for it in launches}]
    unserved = [run for run in waiting_runs(session) if not any(can_take(slot, run) for slot in standing)]
    for rule in rules:
        own = [it for it in launches if (it.queue, it.hardware) == (rule.queue, rule.hardware)]
        runs = [run for run in unserved if _rule_for(rules, run) is rule]
        failures = [it for it in own if it.failed_at]
        yield Demand(rule, runs, [it for it in own if not it.failed_at], failures, slots, busy, now(session))


def _rule_for(rules: list[LaunchRule], run: WaitingRun) -> LaunchRule | None:
    """The first that names its queue and its hardware, or else the first whose workers can take it."""
    fitting = (rule for rule in rules if is_for(rule.queue, rule.hardware, run))
    return min(fitting, key=lambda it: (run_queue(it.queue) != run.queue, it.hardware != run.hardware), default=None)


class Launcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._commands: dict[int, subprocess.Popen[bytes]] = {}
        self._looked_at = self._steady_since = float("-inf")

    def launch(self) -> None:
        """At most one worker for each rule, so that a command that fails is not run `max` times."""
        service, rules = self._service, self._service.config.launch
        if not rules:
            return
        with service.database.read() as session:
            is_due = any(it.gone or it.late or it.has_recovered or it.wants_worker for it in demands(session, rules))
            is_settled = self._is_settled(session)
        if not (is_due and is_settled):
            return
        with service.database.write() as session:
            for demand in list(demands(session, rules)):
                self._review(session, demand)
            wanted = [it.rule for it in demands(session, rules) if it.wants_worker]
            launches = [Launch(queue=it.queue, hardware=it.hardware, started_at=now(session)) for it in wanted]
            session.add_all(launches)
            _update_stalled(session)
        for rule, launch in zip(wanted, launches, strict=True):
            threading.Thread(target=self._run, args=(rule, launch.id), name="launch", daemon=True).start()

    def _is_settled(self, session: Session) -> bool:
        if monotonic() - self._looked_at > _SETTLING_SECONDS:
            self._steady_since = monotonic()
        self._looked_at = monotonic()
        silent = select(Worker.name).where(Worker.seen_at < now(session) - _SETTLING_SECONDS)
        return monotonic() - self._steady_since > _SETTLING_SECONDS or not session.scalar(silent)

    def _review(self, session: Session, demand: Demand) -> None:
        for launch in demand.late:
            _fail(session, launch, f"no worker came within {duration_words(demand.rule.timeout)}.")
            if command := self._commands.get(launch.id):
                with suppress(ProcessLookupError):
                    os.killpg(command.pid, signal.SIGTERM)
        for launch in demand.gone:
            if demand.runs:
                # Without a wait, a worker that cannot take these runs would be started again and again.
                _fail(session, launch, "its worker ended while runs were waiting. See that worker's log and options.")
            else:
                session.delete(launch)
        if demand.has_recovered or (demand.gone and not demand.runs):
            session.execute(delete(Launch).where(Launch.id.in_([it.id for it in demand.failures])))

    def _run(self, rule: LaunchRule, number: int) -> None:
        log.info("Launching a worker for %s", rule.queue, extra={"event": "launched"})
        try:
            fault = self._command(rule, number)
        except OSError as error:
            fault = f"its command cannot be started: {error}"
        # If this is lost, the launch fails when its time is up.
        with suppress(DBAPIError), self._service.database.write() as session:
            if fault and (launch := session.get(Launch, number)) and not launch.failed_at:
                _fail(session, launch, fault)
                _update_stalled(session)

    def _command(self, rule: LaunchRule, number: int) -> str | None:
        """The command may be the worker or start one in the background, so it is left to outlive the service."""
        config, folder = self._service.config, self._service.settings.home / "launches"
        folder.mkdir(exist_ok=True)
        (folder / f"{number - _KEPT_LOGS}.log").unlink(missing_ok=True)
        variables = {"LASTGOOD_QUEUE": rule.queue, "LASTGOOD_HARDWARE": rule.hardware or ""}
        with (output := folder / f"{number}.log").open("wb") as file:
            self._commands[number] = subprocess.Popen(
                ["/bin/sh", "-c", rule.command],
                cwd=config.folder,
                env=without_secrets(config) | variables,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        status = self._commands[number].wait()
        del self._commands[number]
        return f"its command exited with {status}: {_last_words(output)}" if status else None


def _fail(session: Session, launch: Launch, error: str) -> None:
    launch.failed_at, launch.error = now(session), error
    log.warning("The launch of a worker for %s failed: %s", launch.queue, error, extra={"event": "launch_failed"})


def _update_stalled(session: Session) -> None:
    """Advance the stalled bisections, so that their status shows how the launch is going."""
    session.execute(update(Bisection).where(Bisection.stalled).values(due_at=now(session)))


def _last_words(path: Path) -> str:
    with path.open("rb") as file:
        # Read more than is shown, so that masking sees the prefix by which it knows a secret.
        file.seek(max(0, path.stat().st_size - 10 * _COMPLAINT_BYTES))
        return mask(decode(file.read())).replace("\0", "").strip()[-_COMPLAINT_BYTES:] or "it printed nothing."
