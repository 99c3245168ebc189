"""Passes a bisection's changes to the notifiers, each of which works out what is news to its receiver."""

from __future__ import annotations

import logging

from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.notify.notifiers import configured, kind_of
from lastgood.notify.outbox import Outbox
from lastgood.store.tables import Bisection
from lastgood.views.bisection import find_bisection

log = logging.getLogger(__name__)


def announce(config: Config, session: Session, row: Bisection) -> None:
    """Call it in the transaction that changed the row. It only writes to the outbox, and is safe to call twice."""
    for notifier in configured(config):
        savepoint = session.begin_nested()
        try:
            with savepoint:
                kind_of(notifier).announce(Outbox(config, session, notifier), find_bisection(session, row.id))
        except Exception:  # a fault in a message must not cost hours of search their verdict
            log.exception("%s cannot word its message on bisection %s", notifier.name, row.id)
