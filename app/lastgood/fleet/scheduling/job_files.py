"""What a worker without the file store may read and write: the files of a job that it holds, and no others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from sqlalchemy.orm import Session

from lastgood.errors import ConflictError, InputError, TooLargeError
from lastgood.fleet.jobs.records import (
    ARCHIVE,
    BUILD_LOG,
    MOST_FILE_BYTES,
    MOST_FILES,
    TEST_LOG,
    StoredBuild,
    file_key,
    out_file,
)
from lastgood.fleet.jobs.slots import BUILD_QUEUE
from lastgood.fleet.jobs.values import Checksum
from lastgood.fleet.scheduling.builds import inputs_of
from lastgood.fleet.scheduling.leases import held_run
from lastgood.fleet.scheduling.scheduler import Scheduler
from lastgood.store.tables import Run, RunState

_MOST_BUILD_BYTES = 200 * 10**9
_OUT_FILES = frozenset(map(out_file, range(MOST_FILES)))


def readable_build(scheduler: Scheduler, number: int, lease: str, key: str) -> StoredBuild | None:
    with scheduler.service.database.read() as session:
        run = _held(session, scheduler, number, lease)
        if run.state is not RunState.RUNNING:
            raise ConflictError(f"Run {number} is cancelled.")
        return next((build for build in inputs_of(session, run) if build.key == key), None)


def store_file(scheduler: Scheduler, number: int, lease: str, name: str, blocks: Iterable[bytes]) -> Checksum:
    """Store a job's file atomically, and only if the worker still holds the lease when the upload ends."""

    def need_lease() -> Run:
        with scheduler.service.database.read() as session:
            return _held(session, scheduler, number, lease)

    own = (ARCHIVE, BUILD_LOG) if need_lease().queue == BUILD_QUEUE else (TEST_LOG,)
    if name not in own and name not in _OUT_FILES:
        raise InputError(f"The job of run {number} stores no file of that name.")
    most_bytes = _MOST_BUILD_BYTES if name == ARCHIVE else MOST_FILE_BYTES

    def admitted() -> Iterator[bytes]:
        size = 0
        for block in blocks:
            if (size := size + len(block)) > most_bytes:
                raise TooLargeError(f"{name} is over its limit of {most_bytes / 10**6:,.0f} MB.")
            yield block
        need_lease()

    return scheduler.service.files.write_blocks(file_key(number, lease, name), admitted())


def _held(session: Session, scheduler: Scheduler, number: int, lease: str) -> Run:
    if run := held_run(session, number, lease, scheduler.token):
        return run
    raise ConflictError(f"This worker holds no lease on run {number}.")
