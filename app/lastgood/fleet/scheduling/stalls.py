"""Says what a bisection waits for when no worker can take its runs."""

from __future__ import annotations

from sqlalchemy.orm import Session

from lastgood.config.scripts import is_script
from lastgood.fleet.jobs.records import Stage
from lastgood.fleet.jobs.slots import ANY_DEVICE
from lastgood.store.launches import launch_words
from lastgood.store.runs import live_workers
from lastgood.store.tables import Bisection
from lastgood.store.waiting import WaitingRun, hindrance, is_made_for, waiting_runs


def missing_worker(session: Session, row: Bisection) -> str | None:
    waiting = waiting_runs(session, bisection=row.id)
    slots = live_workers(session) if waiting else []
    if waiting and is_script(row.test) and not any(slot.scripts for slot in slots):
        return "Waiting for a worker that may run scripts. Set `scripts.allow = true` in its config, and restart it."
    for run in waiting:
        hindrances = {slot.name: hindrance(slot, run) for slot in slots if is_made_for(slot, run)}
        if not hindrances:
            return launch_words(session, run) or _asking_for(run)
        if all(hindrances.values()):
            name, why = min(hindrances.items())
            return f"Waiting for worker {name}, which is paused: {why}"
    return None


def _asking_for(run: WaitingRun) -> str:
    if run.slot:
        return f"Waiting for worker {run.slot}, which began its control. If another comes first, that one begins anew."
    if run.stage is Stage.BUILD:
        return "Waiting for a worker that builds. Start one with `lastgood worker --builds`."
    if run.machine:
        return f"Waiting for a worker on a {run.machine} machine, where its other measurements were made."
    device = run.queue.removeprefix("test:")
    needs, options = "that tests", ""
    if device != ANY_DEVICE:
        needs, options = f"with the device {device}", f" --device {device}:0"
    if is_script(run.test):
        needs += " and `scripts.allow` in its config"
    if run.hardware:
        needs, options = f"{needs} on {run.hardware} hardware", f"{options} --hardware {run.hardware}"
    return f"Waiting for a worker {needs}. Start one with `lastgood worker{options}`."
