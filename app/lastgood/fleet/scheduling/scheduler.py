"""The three calls that a worker makes, whether over HTTP or in its own process: claim, renew and complete."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.exc import DBAPIError

from lastgood.fleet.jobs.configs import config_digests, differences
from lastgood.fleet.jobs.outcomes import JobOutcome, Receipt
from lastgood.fleet.jobs.records import Job
from lastgood.fleet.jobs.slots import Claim, Heartbeat, HeartbeatAnswer
from lastgood.fleet.queues.broker import SERVICE_QUEUE, Task
from lastgood.fleet.scheduling.claims import claim_run
from lastgood.fleet.scheduling.completion import complete_run
from lastgood.fleet.scheduling.dispatch import dispatch, offers_for
from lastgood.fleet.scheduling.leases import forget_slots, lost_leases, note_alive, slot_rows
from lastgood.service import Service
from lastgood.store.tables import ConfigPart


@dataclass(frozen=True)
class Scheduler:
    service: Service
    # The name of the caller's token.
    token: str | None = None
    # Hand out the runs of these bisections alone.
    only: frozenset[int] | None = None
    # False in a worker on the database, where `service.config` is that worker's own.
    has_services_config: bool = True

    def claim(self, claim: Claim) -> Job | Receipt:
        differs = self._differences(claim.config)
        with self.service.database.read() as session:
            [slot] = slot_rows(session, [claim.slot], differs, self.token)
        answer = claim_run(self.service, claim, slot, self.token)
        if isinstance(answer, Receipt) and answer.accepted:
            self._go_on(answer)
        return answer

    def renew(self, heartbeat: Heartbeat) -> HeartbeatAnswer:
        service, differs = self.service, self._differences(heartbeat.config)
        if heartbeat.left or heartbeat.died:
            forget_slots(service, heartbeat, self.token)
        with service.database.read() as session:
            slots = slot_rows(session, heartbeat.slots, differs, self.token)
            asking = {state.name for state in heartbeat.slots if heartbeat.asks and not state.holding}
            idle = [slot for slot in slots if slot.name in asking]
            lost, offers = lost_leases(session, heartbeat, self.token), offers_for(session, idle, self.only)
        note_alive(service, heartbeat, differs, self.token)
        return HeartbeatAnswer(lost=lost, offers=offers, differs=differs, broker=service.broker.id)

    def complete(self, outcome: JobOutcome) -> Receipt:
        receipt = complete_run(self.service, outcome, self.token)
        self._go_on(receipt)
        return receipt

    def _go_on(self, receipt: Receipt) -> None:
        # Also without an outcome: a finished build or a requeued run can make the bisection due.
        if receipt.bisection:
            self.service.broker.send(Task.ADVANCE, SERVICE_QUEUE, receipt.bisection)
        # The outcome is committed already, and the next sweep will dispatch if this fails.
        with suppress(DBAPIError):
            dispatch(self.service, self.only)

    def _differences(self, workers: Mapping[str, str]) -> list[str]:
        if self.has_services_config:
            return differences(config_digests(self.service.config), workers)
        with self.service.database.read() as session:
            return differences({part.name: part.digest for part in session.scalars(select(ConfigPart))}, workers)


def publish_config(service: Service) -> None:
    with service.database.write() as session:
        session.execute(delete(ConfigPart))
        session.add_all(ConfigPart(name=name, digest=it) for name, it in config_digests(service.config).items())
