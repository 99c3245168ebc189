"""The workers, and the work that waits for them."""

from __future__ import annotations

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lastgood.store.runs import live_workers, serves
from lastgood.store.tables import Run, RunState, Worker
from lastgood.views.bisection import RunView, run_view


class WorkerView(BaseModel):
    name: str
    queues: list[str]
    device: str | None
    machine: str
    alive: bool
    trouble: str | None = Field(description="Why it is paused.")
    seen_at: datetime
    run: RunView | None


class QueueView(BaseModel):
    name: str
    runs: int = Field(description="The runs that wait in it.")
    workers: int = Field(description="The live workers that serve it.")


class Fleet(BaseModel):
    workers: list[WorkerView]
    queues: list[QueueView]


def fleet_view(session: Session) -> Fleet:
    alive = live_workers(session)
    running = {run.worker: run_view(run) for run in session.scalars(select(Run).where(Run.state == RunState.RUNNING))}
    queued = select(Run.queue, func.count()).where(Run.state == RunState.QUEUED).group_by(Run.queue).order_by(Run.queue)
    stored = ("name", "queues", "device", "machine", "trouble", "seen_at")
    return Fleet(
        workers=[
            WorkerView(
                **{name: getattr(worker, name) for name in stored}, alive=worker in alive, run=running.get(worker.name)
            )
            for worker in session.scalars(select(Worker).order_by(Worker.name))
        ],
        queues=[
            QueueView(name=name, runs=runs, workers=sum(serves(worker, name, None) for worker in alive))
            for name, runs in session.execute(queued)
        ],
    )
