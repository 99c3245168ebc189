"""Whether a [[launch]] rule should start a worker now, and what has become of those that it started."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.config.launch import LaunchRule
from lastgood.fleet.scheduling.leases import OVERDUE_SECONDS
from lastgood.store.database import now
from lastgood.store.launches import is_for, run_queue
from lastgood.store.runs import LEASE_SECONDS
from lastgood.store.tables import Launch, Run, RunState, Worker
from lastgood.store.waiting import WaitingRun, can_take, waiting_runs

FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 10.0, 900.0


@dataclass(frozen=True)
class Demand:
    rule: LaunchRule
    # Its runs that wait, and that no standing worker serves.
    runs: list[WaitingRun]
    # Its launches that are neither over nor failed, and the failures since the last that went well.
    launches: list[Launch]
    failures: list[Launch]
    # All live slots, and the names of those that have a job.
    slots: list[Worker]
    busy: set[str | None]
    moment: float

    @property
    def gone(self) -> list[Launch]:
        return [it for it in self.launches if it.process and it.process not in {slot.process for slot in self.slots}]

    @property
    def late(self) -> list[Launch]:
        return [it for it in self.launches if not it.process and self.moment > it.started_at + self.rule.timeout]

    @property
    def has_recovered(self) -> bool:
        """A worker that was launched after the last failure has a job."""
        working = {slot.process for slot in self.slots if slot.name in self.busy}
        return any(it.process in working and it.id > self.failures[-1].id for it in self.launches if self.failures)

    @property
    def wants_worker(self) -> bool:
        awaited = sum(not it.process for it in self.launches)
        if self.failures:
            wait = min(FIRST_WAIT_SECONDS * 2.0 ** min(len(self.failures) - 1, 10), _LONGEST_WAIT_SECONDS)
            if awaited or self.moment < max(it.failed_at or 0.0 for it in self.failures) + wait:
                return False
        idle = sum(slot.name not in self.busy and any(can_take(slot, run) for run in self.runs) for slot in self.slots)
        return len(self.launches) < self.rule.max and len(self.runs) > idle + awaited


def demands(session: Session, rules: list[LaunchRule]) -> Iterator[Demand]:
    launches = session.scalars(select(Launch).order_by(Launch.id)).all()
    # Until its run would be taken back, a silent worker may yet return, and so counts.
    slots = list(session.scalars(select(Worker).where(Worker.seen_at > now(session) - LEASE_SECONDS - OVERDUE_SECONDS)))
    busy = set(session.scalars(select(Run.worker).where(Run.state == RunState.RUNNING)))
    standing = [slot for slot in slots if slot.process not in {it.process for it in launches}]
    unserved = [run for run in waiting_runs(session) if not any(can_take(slot, run) for slot in standing)]
    for rule in rules:
        own = [it for it in launches if (it.queue, it.hardware) == (rule.queue, rule.hardware)]
        runs = [run for run in unserved if _rule_for(rules, run) is rule]
        failures = [it for it in own if it.failed_at]
        yield Demand(rule, runs, [it for it in own if not it.failed_at], failures, slots, busy, now(session))


def _rule_for(rules: list[LaunchRule], run: WaitingRun) -> LaunchRule | None:
    """The first that names its queue and its hardware, or else the first whose workers can take it."""
    fitting = (rule for rule in rules if is_for(rule.queue, rule.hardware, run))
    return min(fitting, key=lambda it: (run_queue(it.queue) != run.queue, it.hardware != run.hardware), default=None)
