"""Catches up on what uploads had to leave for later."""

from __future__ import annotations

from lastgood.errors import InputError
from lastgood.service import Service
from lastgood.triage.red_nights import settle_red_night
from lastgood.triage.regressions import start_owed
from lastgood.uploads.accept import enter, locate
from lastgood.uploads.pending import claim_pending, load_pending, settle_pending


def catch_up(service: Service) -> bool:
    """One step, which costs no machine hours. True when there may be more."""
    return settle_red_night(service) or start_owed(service) or _enter_pending(service)


def _enter_pending(service: Service) -> bool:
    if not (row := claim_pending(service)):
        return False
    try:
        enter(service, load_pending(service, row), *locate(service, row.commits))
    except (InputError, FileNotFoundError) as error:
        settle_pending(service, row, str(error))
    else:
        settle_pending(service, row)
    return True
