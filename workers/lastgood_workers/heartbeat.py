"""Tells the database that slots are alive, and tells slots when a run is no longer theirs."""

from __future__ import annotations

from collections.abc import Sequence

from lastgood.logs import mask
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.runs import LEASE_SECONDS
from lastgood.store.tables import Run
from lastgood_workers.leases import Lease
from lastgood_workers.slot import Slot

# Also how soon a cancelled command is stopped.
BEAT_SECONDS = 2.0
_TAIL_BYTES = 16_000


def beat(service: Service, slots: Sequence[Slot]) -> None:
    leases = [(lease, _tail(lease)) for slot in slots if (lease := slot.lease)]
    with service.database.write() as session:
        for slot in slots:
            slot.worker.seen_at = now(session)
            session.merge(slot.worker)
        for lease, tail in leases:
            # After a restore from a backup, the run may be gone.
            run = session.get(Run, lease.run.id)
            if run and run.lease == lease.token:
                run.lease_until, run.tail = now(session) + LEASE_SECONDS, tail
            else:
                lease.stop.set()
    for slot in slots:
        slot.heard()


def _tail(lease: Lease) -> str | None:
    if lease.transcript is None:
        return None
    return mask(lease.transcript.end(_TAIL_BYTES).decode(errors="replace").replace("\0", ""))
