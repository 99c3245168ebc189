"""Slack by bot token: a progress message that is edited as the searches narrow, and the verdict in its thread."""

from __future__ import annotations

from http.client import HTTPException
from typing import Any

from sqlalchemy import func, select

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config
from lastgood.notify import text
from lastgood.notify.alerts import Alerts
from lastgood.notify.claims import short_title
from lastgood.notify.outbox import Outbox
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
from lastgood.notify.text import Line, Text, and_more, span
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.outbox import Message
from lastgood.views.standing import standing_of
from lastgood.views.words import count_words, pair_words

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
_PROGRESS = "progress "
_MOST_LINES = 12


def variables(config: Config, notifier: Notifier) -> list[str]:
    return [notifier.token_env]


def announce(outbox: Outbox, row: Bisection) -> None:
    Alerts(outbox, editable=True).update(row, thread=update_progress(outbox, row))


def send(parcel: Parcel) -> Receipt:
    words = Text.model_validate(parcel.body)
    content = {"text": words.headline(), "blocks": words.blocks(), "parse": "none"}
    if receipt := parcel.receipt:
        _call(parcel.notifier, "chat.update", {"channel": receipt["channel"], "ts": receipt["ts"], **content})
        return receipt
    post = {"channel": parcel.notifier.channel, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    # A reply alone reaches only those who follow the thread.
    reply = {"thread_ts": parcel.after["thread"], "reply_broadcast": True} if parcel.after else {}
    answer = _call(parcel.notifier, "chat.postMessage", {**post, **reply, **content})
    return answer | {"thread": (parcel.after or {}).get("thread", answer["ts"])}


def _call(notifier: Notifier, method: str, arguments: dict[str, Any]) -> Receipt:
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


def update_progress(outbox: Outbox, row: Bisection) -> Message | None:
    """Returns the message that follows the bisection, if there is one."""
    message = next(iter(outbox.speaking_of(row, _PROGRESS)), None)
    # With a route by verdict, nobody can tell yet whether a search will be wanted.
    if not message and row.end and outbox.wants(row) and not outbox.notifier.verdicts:
        topic = _PROGRESS + digest(row.end)
        message = outbox.to_share(row, [topic])
        if not message and row.state is State.RUNNING and not row.verdict:
            message = outbox.post(topic, f"the progress of bisection {row.id}", {})
            _link_those_in_line(outbox, message, row)
    if message:
        outbox.link(message, row)
        outbox.revise(message, _words(outbox, message))
    return message


def _link_those_in_line(outbox: Outbox, message: Message, leader: Bisection) -> None:
    in_line = select(Bisection).where(Bisection.range_key == leader.range_key, Bisection.state == State.QUEUED)
    for row in outbox.session.scalars(in_line).all():
        if outbox.wants(row) and not outbox.speaking_of(row, _PROGRESS):
            outbox.link(message, row)


def _words(outbox: Outbox, message: Message) -> dict[str, Any]:
    linked = outbox.linked(message)
    total = outbox.session.scalar(select(func.count()).select_from(linked.subquery())) or 0
    liveliest = (Bisection.state == State.RUNNING).desc(), Bisection.state.in_(ACTIVE).desc(), Bisection.id
    rows = outbox.session.scalars(linked.order_by(*liveliest).limit(_MOST_LINES)).all()
    what = short_title(rows[0]) if total == 1 else count_words(total, "failure")
    return Text.body(
        [span(f"{'Bisecting' if rows[0].state.is_active else 'Bisected'} {what}", bold=True)],
        [span(f"Up to {pair_words(rows[0].end or {})}")],
        *(_line(outbox, row) for row in sorted(rows, key=lambda row: row.id)),
        and_more(total - len(rows)),
    )


def _line(outbox: Outbox, row: Bisection) -> Line:
    brief = standing_of(outbox.summary(row)).brief
    return [span(f"Bisection {row.id}, "), span(short_title(row), outbox.url(row.id)), span(f": {brief}")]
