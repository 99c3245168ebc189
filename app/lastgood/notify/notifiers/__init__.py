"""A module for each `kind` of [[notify]]. To add one, write it, and list it here and in config/notifiers.py."""

from __future__ import annotations

import logging
from typing import Any, Protocol

from sqlalchemy.orm import Session

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config
from lastgood.notify.github_api import GITHUB
from lastgood.notify.notifiers import console, github, slack, slack_webhook, webhook
from lastgood.notify.outbox import Outbox
from lastgood.notify.sending import Pace, Parcel, Receipt
from lastgood.store.tables import Bisection
from lastgood.views.bisection import find_bisection

log = logging.getLogger(__name__)


class NotifierKind(Protocol):
    PACE: Pace

    def announce(self, outbox: Outbox, row: Bisection) -> None:
        """Post or revise messages, if the bisection has news for this receiver."""

    def send(self, parcel: Parcel) -> Receipt:
        """Returns what it takes to edit the message, or nothing if that cannot be done. Raises DeliveryError."""

    def sample(self, config: Config) -> dict[str, Any]:
        """The body for `lastgood notify test`."""

    def variables(self, config: Config, notifier: Notifier) -> list[str]:
        """The environment variables that hold its secrets."""


_KINDS: dict[str, NotifierKind] = {
    "console": console,
    "github": github,
    "slack": slack,
    "slack_webhook": slack_webhook,
    "webhook": webhook,
}


def kind_of(notifier: Notifier) -> NotifierKind:
    return _KINDS[notifier.kind]


def configured(config: Config) -> list[Notifier]:
    """The [github] table alone makes a notifier. A [[notify]] table of that kind only gives it routes."""
    others = [notifier for notifier in config.notify if notifier.kind != GITHUB.kind]
    routed = [notifier for notifier in config.notify if notifier.kind == GITHUB.kind]
    return others + (routed or [GITHUB]) if config.github and config.github.repos else others


def announce(config: Config, session: Session, row: Bisection) -> None:
    """Call it in the transaction that changed the row. It only writes to the outbox, and is safe to call twice."""
    for notifier in () if row.tryout_id else configured(config):
        savepoint = session.begin_nested()
        try:
            with savepoint:
                kind_of(notifier).announce(Outbox(config, session, notifier), find_bisection(session, row.id))
        except Exception:  # a fault in a message must not cost hours of search their verdict
            log.exception("%s cannot word its message on bisection %s", notifier.name, row.id)
