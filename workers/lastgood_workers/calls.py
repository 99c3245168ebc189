"""All that a worker needs of the service: three calls, and a way to pass files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Protocol

from lastgood.fleet.jobs.checksums import Checksum
from lastgood.fleet.jobs.outcomes import JobOutcome, Receipt
from lastgood.fleet.jobs.records import Job, StoredBuild, file_key
from lastgood.fleet.jobs.slots import Claim, Heartbeat, HeartbeatAnswer
from lastgood.store.files import FileStore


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
