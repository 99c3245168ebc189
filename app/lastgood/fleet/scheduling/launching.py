"""Starts workers on demand, with the commands of [[launch]]."""

from __future__ import annotations

import logging
import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from time import monotonic

from sqlalchemy import delete, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from lastgood.config.launch import LaunchRule
from lastgood.fleet.commands.shell import without_secrets
from lastgood.fleet.jobs.slots import HEARTBEAT_SECONDS
from lastgood.fleet.scheduling.demand import Demand, demands
from lastgood.logs import decode, mask
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Launch, Worker
from lastgood.views.words import duration_words

log = logging.getLogger(__name__)

# After the service or its database was down, every worker looks dead until its next heartbeat.
_SETTLING_SECONDS = 3 * HEARTBEAT_SECONDS
_COMPLAINT_BYTES = 1000
_KEPT_LOGS = 100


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
        """It may be the worker itself, or leave one behind. So it has no guard, and outlives the service."""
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
    """They say what they wait for."""
    session.execute(update(Bisection).where(Bisection.stalled).values(due_at=now(session)))


def _last_words(path: Path) -> str:
    with path.open("rb") as file:
        # Far enough back for the start of a secret, by which it is known.
        file.seek(max(0, path.stat().st_size - 10 * _COMPLAINT_BYTES))
        return mask(decode(file.read())).replace("\0", "").strip()[-_COMPLAINT_BYTES:] or "it printed nothing."
