"""Says what a bisection waits for when no worker can take its runs."""

from __future__ import annotations

from dataclasses import replace

from sqlalchemy.orm import Session

from lastgood.config.scripts import is_script
from lastgood.fleet.jobs.records import Stage
from lastgood.fleet.jobs.slots import ANY_DEVICE
from lastgood.store.launches import awaited_launch
from lastgood.store.runs import live_workers
from lastgood.store.statuses import Awaited, Wait
from lastgood.store.tables import Bisection
from lastgood.store.waiting import WaitingRun, hindrance, is_made_for, waiting_runs


def missing_worker(session: Session, row: Bisection) -> Wait | None:
    waiting = waiting_runs(session, bisection=row.id)
    slots = live_workers(session) if waiting else []
    needs_scripts = any(run.has_patch_file or is_script(run.test) for run in waiting)
    if needs_scripts and not any(slot.scripts for slot in slots):
        return Wait(Awaited.TESTER, scripts=True)
    for run in waiting:
        hindrances = {slot.name: hindrance(slot, run) for slot in slots if is_made_for(slot, run)}
        if not hindrances:
            return awaited_launch(session, run) or _asking_for(run)
        if all(hindrances.values()):
            name, why = min(hindrances.items())
            return Wait(Awaited.PAUSED_WORKER, name=name, trouble=why)
    return None


def _asking_for(run: WaitingRun) -> Wait:
    if run.slot:
        return Wait(Awaited.CONTROL_WORKER, name=run.slot)
    scripts = bool(run.has_patch_file) or is_script(run.test)
    if run.stage is Stage.BUILD:
        return Wait(Awaited.BUILDER, scripts=bool(run.has_patch_file))
    device = run.queue.removeprefix("test:")
    wait = Wait(Awaited.TESTER, hardware=run.hardware, machine=run.machine, scripts=scripts)
    return wait if device == ANY_DEVICE else replace(wait, device=device)
