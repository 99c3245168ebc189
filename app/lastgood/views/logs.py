"""The logs and files that runs leave."""

from __future__ import annotations

from contextlib import suppress
from typing import Literal

from sqlalchemy import select

from lastgood.errors import NotFoundError
from lastgood.service import Service
from lastgood.store.tables import Run, RunState
from lastgood.store.tables.work import BUILD_QUEUE
from lastgood.views.bisection import find_run

Part = Literal["build", "test"]


def load_run(service: Service, number: int) -> Run:
    with service.database.read() as session:
        return find_run(session, number)


def run_log(service: Service, run: Run, part: Part | None = None) -> str:
    """The log of that part, by default of the last one reached. While it is being written, this is its end."""
    current: Part = "build" if run.queue == BUILD_QUEUE else "test"
    part = part or current
    key = run.build_log if part == "build" else run.test_log
    # Of a cancelled run whose worker has not stored the log, the end is all that is left.
    if part == current and (run.state is RunState.RUNNING or (run.state is RunState.CANCELLED and not key)):
        with service.database.read() as session:
            tail = session.scalar(select(Run.tail).where(Run.id == run.id))
        if tail or run.state is RunState.RUNNING:
            return tail or ""
    if key is None:
        raise NotFoundError(f"Run {run.id} has no {part} log. {run.cause or f'It is {run.state}.'}")
    return stored_file(service, key).decode(errors="replace")


def stored_file(service: Service, key: str | None) -> bytes:
    if key:
        with suppress(FileNotFoundError):
            return service.files.read(key)
    raise NotFoundError("That file has expired, or is not in this store. See store.keep_logs and store.url.")
