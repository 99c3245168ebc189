"""Alerts on standard error, to see what a chat would be told."""

from __future__ import annotations

import sys

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config
from lastgood.notify import text
from lastgood.notify.alerts import Alerts
from lastgood.notify.outbox import Outbox
from lastgood.notify.sending import Pace, Parcel, Receipt
from lastgood.store.tables import Bisection

PACE = Pace()
sample = text.sample


def variables(config: Config, notifier: Notifier) -> list[str]:
    return []


def announce(outbox: Outbox, row: Bisection) -> None:
    Alerts(outbox, editable=False).update(row)


def send(parcel: Parcel) -> Receipt:
    print(text.Text.model_validate(parcel.body).plain(), end="\n\n", file=sys.stderr, flush=True)
    return {}
