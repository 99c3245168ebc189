"""All that a worker has of the service: three calls, a way to pass files, and a lease on each run that it holds."""

from __future__ import annotations

import logging
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from tenacity import RetryCallState

from lastgood.fleet.commands.running import StoppedError, Transcript
from lastgood.fleet.jobs.outcomes import JobOutcome, Receipt
from lastgood.fleet.jobs.records import Job, StoredBuild, file_key
from lastgood.fleet.jobs.slots import Claim, Heartbeat, HeartbeatAnswer, Holding
from lastgood.fleet.jobs.values import Checksum
from lastgood.logs import mask
from lastgood.store.files import FileStore

log = logging.getLogger(__name__)

_TAIL_BYTES = 16_000


class UnreachableError(OSError):
    """The service or its database does not answer, and waiting can help."""


class Calls(Protocol):
    """Each may be repeated."""

    def claim(self, claim: Claim) -> Job | Receipt: ...

    def renew(self, heartbeat: Heartbeat) -> HeartbeatAnswer: ...

    def complete(self, outcome: JobOutcome) -> Receipt: ...


class Files(Protocol):
    """An OSError means that waiting can help, except for the FileNotFoundError of a build that is gone."""

    def put(self, job: Job, name: str, blocks: Iterable[bytes]) -> Checksum: ...

    def get(self, job: Job, build: StoredBuild) -> Iterator[bytes]: ...


class SharedStore:
    """For a worker that reaches the service's file store itself."""

    def __init__(self, store: FileStore) -> None:
        self._store = store

    def put(self, job: Job, name: str, blocks: Iterable[bytes]) -> Checksum:
        return self._store.write_blocks(file_key(job.run, job.lease, name), blocks)

    def get(self, job: Job, build: StoredBuild) -> Iterator[bytes]:
        return self._store.blocks(build.file)


@dataclass
class Lease:
    run: int
    worker: str | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    # None until the claim is granted.
    bisection: int | None = None
    # Set when the run is no longer ours, or the worker stops.
    stop: threading.Event = field(default_factory=threading.Event)
    # Whether the last heartbeat was answered.
    is_in_touch: Callable[[], bool] = lambda: True
    # What the running command has printed so far.
    transcript: Transcript | None = None

    @property
    def holding(self) -> Holding:
        tail = mask(self.transcript.end(_TAIL_BYTES).decode(errors="replace")) if self.transcript else None
        return Holding(run=self.run, lease=self.id, tail=tail)

    def tell(self, event: str, words: str, **fields: str) -> None:
        self._log(logging.INFO, event, words, fields)

    def warn(self, event: str, words: str) -> None:
        self._log(logging.WARNING, event, words, {})

    def warning_of(self, event: str, words: str) -> Callable[[RetryCallState], None]:
        """For tenacity's `before_sleep`: logs the error that is about to be retried."""
        return lambda state: self.warn(event, f"{words}: {state.outcome and state.outcome.exception()}")

    def _log(self, level: int, event: str, words: str, more: dict[str, str]) -> None:
        fields = {"event": event, "bisection": self.bisection, "run": self.run, "worker": self.worker, **more}
        log.log(level, "Run %s %s", self.run, words, extra=fields)


def sleep_unless(stop: threading.Event, seconds: float) -> None:
    if stop.wait(seconds):
        raise StoppedError
