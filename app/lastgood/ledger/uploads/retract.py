"""Takes an upload back: the ledger becomes what it would be without it."""

from __future__ import annotations

from pydantic import Field

from lastgood.ledger.cases.corrections import remove_entries
from lastgood.ledger.triage.regressions import bisect_regressions
from lastgood.ledger.triage.retraction import call_off
from lastgood.ledger.uploads.listing import UploadView, find_upload, upload_view
from lastgood.ledger.uploads.pending import settle_pending
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables.ledger import UploadRecord, UploadState

# If it has not ended by then, its process has died, and the backlog takes it over.
_TAKE_OVER_SECONDS = 600.0


class Retracted(UploadView):
    cancelled: list[int] = Field(description="The bisections that only this upload called for.")


def retract_upload(service: Service, number: int) -> Retracted:
    """A pending one is dismissed. Doing it again does no harm."""
    with service.database.write() as session:
        upload = find_upload(session, number)
        if upload.state is not UploadState.RETRACTED:
            upload.state, upload.retracted_at = UploadState.RETRACTING, upload.retracted_at or now(session)
            upload.due_at = now(session) + _TAKE_OVER_SECONDS
    cancelled = []
    if upload.state is UploadState.RETRACTING:
        if upload.pair_id:
            cases = remove_entries(service.database, upload)
            cancelled = call_off(service, upload.pair_id, cases)
            bisect_regressions(service, cases)
        with service.database.write() as session:
            session.get_one(UploadRecord, number).state = UploadState.RETRACTED
        settle_pending(service, number)
    with service.database.read() as session:
        return Retracted(**vars(upload_view(session, number)), cancelled=cancelled)
