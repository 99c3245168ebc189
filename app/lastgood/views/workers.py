"""The workers, and the work that waits for them."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.store.runs import live_workers
from lastgood.store.tables import Launch, Run, RunState, Worker
from lastgood.store.waiting import can_take, paused_builders, waiting_runs
from lastgood.views.bisection import RunView, run_view


class WorkerView(BaseModel):
    name: str
    queues: list[str]
    device: str | None
    machine: str
    hardware: str | None = Field(description="With none, it tests the cases of any.")
    alive: bool
    trouble: str | None = Field(description="Why it is paused.")
    differs: list[str] = Field(description="The parts of its config that are not the service's.")
    seen_at: datetime
    run: RunView | None


class QueueView(BaseModel):
    name: str
    runs: int = Field(description="The runs that wait in it.")
    workers: int = Field(description="The live slots that can take any of them. A paused one cannot.")


class LaunchView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    queue: str
    hardware: str | None
    started_at: datetime
    error: str | None = Field(description="With none, its worker is still to come.")


class Fleet(BaseModel):
    workers: list[WorkerView]
    queues: list[QueueView]
    launches: list[LaunchView] = Field(description="The last failure of each [[launch]], and those still awaited.")


def fleet_view(session: Session) -> Fleet:
    alive = live_workers(session)
    running = {run.worker: run_view(run) for run in session.scalars(select(Run).where(Run.state == RunState.RUNNING))}
    queued = defaultdict(list)
    for run in waiting_runs(session):
        queued[run.queue].append(run)
    stored = ("name", "queues", "device", "machine", "hardware", "seen_at")
    paused = paused_builders(session)
    return Fleet(
        workers=[
            WorkerView(
                **{name: getattr(worker, name) for name in stored},
                trouble=worker.trouble or worker.test_trouble or paused.get(worker.name),
                differs=worker.differs or [],
                alive=worker in alive,
                run=running.get(worker.name),
            )
            for worker in session.scalars(select(Worker).order_by(Worker.name))
        ],
        queues=[
            QueueView(name=name, runs=len(runs), workers=sum(any(can_take(it, run) for run in runs) for it in alive))
            for name, runs in sorted(queued.items())
        ],
        launches=[LaunchView.model_validate(launch) for launch in _unsettled_launches(session)],
    )


def _unsettled_launches(session: Session) -> list[Launch]:
    launches = session.scalars(select(Launch).order_by(Launch.id)).all()
    failed = {(launch.queue, launch.hardware): launch for launch in launches if launch.error}
    return [*failed.values(), *(launch for launch in launches if not (launch.error or launch.process))]
