"""What long-running commands need of their process: logs, and an orderly end."""

from __future__ import annotations

import json
import logging
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from lastgood.cli.terminal import tell
from lastgood.config.settings import Variables
from lastgood.logs import mask

if TYPE_CHECKING:
    from lastgood.service import Service
    from lastgood_workers.worker import Process

_LIBRARIES = ("celery", "kombu", "uvicorn", "alembic", "httpx", "git")
# What a record may carry as `extra`.
_FIELDS = ("event", "bisection", "run", "worker", "outcome")


class _Masked(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": mask(record.getMessage()),
            **{name: getattr(record, name) for name in _FIELDS if hasattr(record, name)},
        }
        if record.exc_info:
            line["traceback"] = mask(self.formatException(record.exc_info))
        return json.dumps(line)


def log_to_terminal() -> None:
    _log_with(_Masked("%(message)s"), logging.WARNING)


def log_as_a_service() -> None:
    """JSON lines, unless a person is watching. LASTGOOD_LOG_FORMAT (json or text) overrides that."""
    wanted = Variables().log_format.lower() or ("text" if sys.stderr.isatty() else "json")
    _log_with(_JsonLines() if wanted == "json" else _Masked("%(asctime)s %(levelname)s %(message)s"), logging.INFO)


def _log_with(formatter: logging.Formatter, level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(level=level, handlers=[handler], force=True)
    for library in _LIBRARIES:
        logging.getLogger(library).setLevel(logging.WARNING)


class _Terminated(KeyboardInterrupt):
    pass


def _terminate(*_: object) -> None:
    raise _Terminated


def stop_on_sigterm() -> None:
    """Make SIGTERM and a closed terminal end the process as Ctrl-C does, with its leases given back."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _terminate)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)


@contextmanager
def working_here(service: Service, bisections: Iterable[int]) -> Iterator[None]:
    """For a command that builds and tests by itself. It leaves the database's other bisections as they are."""
    from lastgood.config.scripts import allowing_scripts
    from lastgood.fleet.jobs.slots import Roles, SlotRole
    from lastgood.notify import drain
    from lastgood_workers.on_database import working

    log_to_terminal()
    stop_on_sigterm()
    slots = [SlotRole.everything()] * service.config.search.parallel
    roles = Roles(control=True, slots=slots, only=frozenset(bisections))
    with working(replace(service, config=allowing_scripts(service.config)), roles):
        yield
    if unsent := drain(service):
        tell(f"Messages still in the outbox: {unsent}. They go out when lastgood next runs.")


def run_until_stopped(running: Process, grace: float, until_idle: float | None = None) -> None:
    """Ctrl-C, or a second signal, gives no grace."""
    with suppress(KeyboardInterrupt):
        with suppress(_Terminated):
            running.wait(until_idle)
        running.drain(grace)


def wait_until_stopped() -> None:
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
