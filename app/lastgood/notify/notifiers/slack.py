"""Slack by bot token: a message that is edited as the search narrows, and the verdict in its thread."""

from __future__ import annotations

from http.client import HTTPException
from typing import Any

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config
from lastgood.notify import text
from lastgood.notify.alerts import Alerts
from lastgood.notify.outbox import Outbox
from lastgood.notify.progress import update_progress
from lastgood.notify.sending import (
    TIMEOUT_SECONDS,
    DeliveryError,
    GoneError,
    Pace,
    Parcel,
    Receipt,
    retry_after,
    secret,
)
from lastgood.store.tables import Bisection

# Slack takes a post a second in each channel, and 50 edits a minute.
PACE = Pace(pause=1.2)
sample = text.sample

_GONE = {
    "message_not_found",
    "cant_update_message",
    "edit_window_closed",
    "thread_not_found",
    "cannot_reply_to_message",
}
_ADVICE = {
    "channel_not_found": "Check `channel`; if it is private, invite the bot to it.",
    "not_in_channel": "Invite the bot to the channel with /invite.",
    "is_archived": "Unarchive the channel, or name another.",
    "missing_scope": "Give the app the chat:write scope, and install it again.",
    **dict.fromkeys(
        ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"),
        "Put a valid bot token in the variable that token_env names.",
    ),
}


def variables(config: Config, notifier: Notifier) -> list[str]:
    return [notifier.token_env]


def announce(outbox: Outbox, row: Bisection) -> None:
    Alerts(outbox, editable=True).update(row, thread=update_progress(outbox, row))


def send(parcel: Parcel) -> Receipt:
    words = text.Text.model_validate(parcel.body)
    content = {"text": words.headline(), "blocks": words.blocks(), "parse": "none"}
    if receipt := parcel.receipt:
        _call(parcel.notifier, "chat.update", {"channel": receipt["channel"], "ts": receipt["ts"], **content})
        return receipt
    post = {"channel": parcel.notifier.channel, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    # A reply alone reaches only those who follow the thread.
    reply = {"thread_ts": parcel.after["thread"], "reply_broadcast": True} if parcel.after else {}
    answer = _call(parcel.notifier, "chat.postMessage", {**post, **reply, **content})
    return {
        "channel": answer["channel"],
        "ts": answer["ts"],
        "thread": (parcel.after or {}).get("thread", answer["ts"]),
    }


def _call(notifier: Notifier, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
    from slack_sdk import WebClient
    from slack_sdk.errors import SlackApiError

    client = WebClient(secret(notifier.token_env), f"{notifier.api_url}/", TIMEOUT_SECONDS, retry_handlers=[])
    try:
        answer = client.api_call(method, json=arguments)
    except SlackApiError as refusal:
        response = refusal.response
        error = str(response.get("error")) if isinstance(response.data, dict) else f"HTTP {response.status_code}"
        kind = GoneError if error in _GONE else DeliveryError
        advice = _ADVICE.get(error, "It will be tried again.")
        raise kind(f"Slack answered {error}. {advice}", retry_after(response.headers)) from None
    except (OSError, HTTPException) as error:
        raise DeliveryError(f"Slack cannot be reached ({error}). Check the network, and any proxy.") from None
    return {"channel": answer["channel"], "ts": answer["ts"]}
