"""Signed JSON for programs: the events of each bisection, in order and never gathered."""

from __future__ import annotations

import hmac
import time
from collections.abc import Iterator
from typing import Any

from lastgood.config.notifiers import MISHAP, Notifier
from lastgood.config.schema import Config
from lastgood.notify.outbox import Outbox
from lastgood.notify.sending import Pace, Parcel, Receipt, encoded, post_to_webhook, secret
from lastgood.store.tables import Bisection, State
from lastgood.views.bisection import BisectionSummary

PACE = Pace()


def variables(config: Config, notifier: Notifier) -> list[str]:
    return [name for name in (notifier.url_env, notifier.secret_env) if name]


def sample(config: Config) -> dict[str, Any]:
    return {"event": "test", "project": config.project.name, "bisection": None}


def announce(outbox: Outbox, row: Bisection) -> None:
    topic, project = f"bisection {row.id}", outbox.config.project
    last = outbox.latest(topic)
    if not (last or outbox.wants(row) or (row.mishaps and outbox.wants(row, MISHAP))):
        return
    bisection = outbox.summary(row).model_dump(mode="json")
    # Fields that an upgrade has added are no news.
    told = BisectionSummary.model_validate(last.body["bisection"]) if last else None
    for event in _events(bisection, told.model_dump(mode="json") if told else {}):
        body = {"event": event, "project": project.name, "bisection": bisection}
        last = outbox.post(topic, f'the "{event}" event of bisection {row.id}', body, after=last)
        outbox.link(last, row)


def _events(present: dict[str, Any], told: dict[str, Any]) -> Iterator[str]:
    if any(mishap not in told.get("mishaps", ()) for mishap in present["mishaps"]):
        yield MISHAP
    if present["verdict"] != told.get("verdict"):
        yield "verdict" if present["verdict"] else "withdrawn"
    if not State(present["state"]).is_active and any(present[key] != told.get(key) for key in ("state", "finished_at")):
        yield present["state"]
    if present["superseded_by"] and not told.get("superseded_by"):
        yield "superseded"


def send(parcel: Parcel) -> Receipt:
    content, moment = encoded({"id": parcel.stamp, **parcel.body}), str(int(time.time()))
    headers = {"X-Lastgood-Timestamp": moment}
    if variable := parcel.notifier.secret_env:
        signature = hmac.new(secret(variable).encode(), f"{moment}.".encode() + content, "sha256")
        headers["X-Lastgood-Signature"] = f"sha256={signature.hexdigest()}"
    post_to_webhook(parcel.notifier.url_env, content, headers)
    return {}
