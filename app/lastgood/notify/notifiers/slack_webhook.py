"""Slack or Mattermost by incoming webhook: verdicts only, since nothing can be edited."""

from __future__ import annotations

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config
from lastgood.notify import text
from lastgood.notify.alerts import Alerts
from lastgood.notify.outbox import Outbox
from lastgood.notify.sending import Pace, Parcel, Receipt, encoded, post_to_webhook
from lastgood.store.tables import Bisection

PACE = Pace(pause=1.0)
sample = text.sample


def variables(config: Config, notifier: Notifier) -> list[str]:
    return [notifier.url_env] if notifier.url_env else []


def announce(outbox: Outbox, row: Bisection) -> None:
    Alerts(outbox, editable=False).update(row)


def send(parcel: Parcel) -> Receipt:
    words = text.Text.model_validate(parcel.body)
    # Slack shows the blocks. Mattermost drops them, and shows the text as Markdown.
    payload = {"text": words.markdown(), "blocks": words.blocks(), "unfurl_links": False, "unfurl_media": False}
    post_to_webhook(parcel.notifier.url_env, encoded(payload), {})
    return {}
