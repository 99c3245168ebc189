"""Routes for workers. A `work` token opens these alone, and here only the files of a job that it holds."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Annotated

from anyio import fail_after, from_thread
from fastapi import APIRouter, Depends, Header, HTTPException, Path, Request
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from lastgood.api.dependencies import WORK, TheService, in_threads_for
from lastgood.api.problems import responses
from lastgood.fleet.jobs.configs import JOB_FORMAT, JOB_FORMAT_HEADER
from lastgood.fleet.jobs.outcomes import JobOutcome, Receipt
from lastgood.fleet.jobs.records import Job
from lastgood.fleet.jobs.slots import Claim, Heartbeat, HeartbeatAnswer
from lastgood.fleet.jobs.values import LEASE_HEADER, Checksum, LeaseId, RunId
from lastgood.fleet.scheduling.job_files import readable_build, store_file
from lastgood.fleet.scheduling.scheduler import Scheduler
from lastgood.store.files import BLOCK_BYTES

# An upload that sends less than one block in this time is given up.
_SILENT_SECONDS = 120


async def _same_release(job_format: Annotated[str, Header(alias=JOB_FORMAT_HEADER)] = "") -> None:
    """Checked before the body, whose fields may differ between releases."""
    if job_format != JOB_FORMAT:
        raise HTTPException(412, "Its release of lastgood is not the service's. Install the same one, and restart it.")


router = APIRouter(
    prefix="/work", tags=["workers"], dependencies=[*WORK, Depends(_same_release)], responses=responses(412)
)


async def _scheduler(request: Request, service: TheService) -> Scheduler:
    return Scheduler(service, token=request.state.caller.name)


TheScheduler = Annotated[Scheduler, Depends(_scheduler)]
TheRun = Annotated[RunId, Path()]
TheLease = Annotated[LeaseId, Header(alias=LEASE_HEADER)]


@router.post("/claim")
def claim(claim: Claim, scheduler: TheScheduler) -> Job | Receipt:
    """Take a run that was offered. The answer is its job, or a receipt if there is nothing to do."""
    return scheduler.claim(claim)


@router.post("/renew")
async def renew(heartbeat: Heartbeat, scheduler: TheScheduler) -> HeartbeatAnswer:
    """Renew a worker's leases, and ask for offers."""
    return await in_threads_for("heartbeats", partial(scheduler.renew, heartbeat))


@router.post("/complete")
def complete(outcome: JobOutcome, scheduler: TheScheduler) -> Receipt:
    """Hand in a job's outcome. It is accepted only from the holder of the lease, and only once."""
    return scheduler.complete(outcome)


@router.get("/runs/{run}/builds/{key}", response_class=StreamingResponse, responses=responses(409, 410))
def build(run: TheRun, key: str, lease: TheLease, scheduler: TheScheduler) -> StreamingResponse:
    """The archive of a build that the job names."""
    files, stored = scheduler.service.files, readable_build(scheduler, run, lease, key)
    if stored:
        with suppress(FileNotFoundError):
            headers = {"Content-Length": str(files.size(stored.file))}
            return StreamingResponse(files.blocks(stored.file), media_type="application/x-tar", headers=headers)
    raise HTTPException(410, f"The job of run {run} has no such build, or its file is gone.")


@router.put("/runs/{run}/files/{name}", responses=responses(400, 409, 413))
async def file(run: TheRun, name: str, lease: TheLease, request: Request, scheduler: TheScheduler) -> Checksum:
    """Store the job's build, its log or one of its files. The answer is the checksum of what arrived."""
    chunks = request.stream()

    async def next_block() -> bytes:
        block = bytearray()
        with fail_after(_SILENT_SECONDS):
            while len(block) < BLOCK_BYTES and (chunk := await anext(chunks, b"")):
                block += chunk
        return bytes(block)

    blocks = iter(partial(from_thread.run, next_block), b"")
    try:
        return await in_threads_for("uploads", partial(store_file, scheduler, run, lease, name, blocks))
    except (ClientDisconnect, TimeoutError):
        raise HTTPException(400, "The upload was cut off, and nothing of it is kept.") from None
