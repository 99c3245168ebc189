"""Catches up on what uploads had to leave for later."""

from __future__ import annotations

from lastgood.errors import InputError
from lastgood.ledger.triage.red_nights import settle_red_night
from lastgood.ledger.triage.regressions import triage_changed
from lastgood.ledger.triage.starting import start_waiting
from lastgood.ledger.uploads.accept import enter, locate
from lastgood.ledger.uploads.pending import claim_pending, load_pending, settle_pending
from lastgood.ledger.uploads.retract import retract_upload
from lastgood.service import Service
from lastgood.store.tables.ledger import UploadState


def catch_up(service: Service) -> bool:
    """Does one piece of the backlog. True when there may be more."""
    return settle_red_night(service) or triage_changed(service) or start_waiting(service) or _finish_upload(service)


def _finish_upload(service: Service) -> bool:
    if not (row := claim_pending(service)):
        return False
    if row.state is UploadState.RETRACTING:
        retract_upload(service, row.id)
        return True
    try:
        enter(service, load_pending(service, row), locate(service, row.commits), pending_id=row.id)
    except (InputError, FileNotFoundError) as error:
        settle_pending(service, row.id, str(error))
    return True
