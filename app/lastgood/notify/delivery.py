"""Sends what is due. Safe to call from several processes; no transaction spans a request."""

from __future__ import annotations

import logging
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sqlalchemy import Select, func, or_, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, aliased

from lastgood.config.schema import Config
from lastgood.logs import mask
from lastgood.notify.notifiers import configured, kind_of
from lastgood.notify.outbox import new_stamp
from lastgood.notify.sending import DeliveryError, GoneError, Parcel, Receipt
from lastgood.notify.text import one_line
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables.outbox import Lane, Message

log = logging.getLogger(__name__)

# Longer than any attempt takes. After it, a message whose sender died is sent again.
LEASE_SECONDS = 60.0
# Long enough to last a weekend.
GIVE_UP_SECONDS = 3 * 86400.0
LONGEST_WAIT_SECONDS = 3600.0
_LONGEST_BACK_OFF_SECONDS = 900.0
_DRAIN_POLL_SECONDS = 0.05
_LONGEST_ERROR = 400
# An error page can repeat parts of a secret URL, so its long parts are masked. Short ones are words like "hooks".
_SECRET_PART = re.compile(r"[\w-]{9,}")


@dataclass(frozen=True)
class _Claim:
    message: int
    lease_until: float
    parcel: Parcel


def due_notifiers(service: Service) -> list[str]:
    """The names of those with a message that can go now."""
    if not (names := _names(service.config)):
        return []
    with service.database.read() as session:
        return list(session.scalars(_sendable(names, session).with_only_columns(Message.notifier).distinct()))


def deliver_next(service: Service, notifier: str) -> bool:
    """Send the notifier's message that has been due longest. False when none can go now."""
    if notifier not in due_notifiers(service):
        return False
    with service.database.write() as session:
        claim = _claim(service, notifier, session)
    if claim:
        _deliver(service, claim)
    return True


def drain(service: Service, seconds: float = 10.0) -> int:
    """Send what is due before a short-lived process ends. Returns how many messages stay in the outbox."""
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor() as pool:
        return sum(pool.map(lambda notifier: _drain(service, notifier, deadline), _names(service.config)))


def _drain(service: Service, notifier: str, deadline: float) -> int:
    waiting = _unsent([notifier]).with_only_columns(func.count(Message.id))
    while True:
        with service.database.read() as session:
            due = session.scalar(waiting.where(Message.due_at <= now(session) + deadline - time.monotonic()))
            if not due or time.monotonic() > deadline:
                return session.scalar(waiting) or 0
        if not deliver_next(service, notifier):
            time.sleep(_DRAIN_POLL_SECONDS)


def _names(config: Config) -> list[str]:
    return list(dict.fromkeys(notifier.name for notifier in configured(config)))


def _unsent(notifiers: list[str]) -> Select[Message]:
    return select(Message).where(Message.due_at.is_not(None), Message.notifier.in_(notifiers))


def _sendable(notifiers: list[str], session: Session) -> Select[Message]:
    before = aliased(Message)
    busy = select(Lane.notifier).where(Lane.free_at > now(session))
    due = _unsent(notifiers).where(Message.due_at <= now(session), Message.notifier.not_in(busy))
    return due.outerjoin(before, Message.after_id == before.id).where(
        or_(before.due_at.is_(None), before.receipt.is_not(None))
    )


def _claim(service: Service, name: str, session: Session) -> _Claim | None:
    if not (message := session.scalar(_sendable([name], session).order_by(Message.due_at, Message.id).limit(1))):
        return None
    parcel = Parcel(
        config=service.config,
        mirrors=service.mirrors,
        notifier=next(notifier for notifier in configured(service.config) if notifier.name == name),
        body=message.body,
        stamp=message.stamp,
        receipt=message.receipt,
        after=session.get_one(Message, message.after_id).receipt if message.after_id else None,
        tried_since=message.created_at if message.tried_at else None,
    )
    message.attempts += 1
    message.tried_at, message.first_tried_at = now(session), message.first_tried_at or now(session)
    lane = session.merge(Lane(notifier=name, free_at=now(session) + LEASE_SECONDS))
    return _Claim(message.id, lane.free_at, parcel)


def _deliver(service: Service, claim: _Claim) -> None:
    result = attempt(claim.parcel)
    try:
        with service.database.write() as session:
            _settle(session, claim, result)
    except DBAPIError as error:
        log.warning(
            "Message %s goes again when its lease ends, as the database is unreachable: %s", claim.message, error.orig
        )


def _settle(session: Session, claim: _Claim, result: Receipt | DeliveryError) -> None:
    message = session.get_one(Message, claim.message)
    lane = session.get_one(Lane, message.notifier)
    if lane.free_at != claim.lease_until:
        # Another sender has taken over. Our edit may have overwritten its newer one, so send the message again.
        if message.receipt and message.due_at is None:
            message.due_at = now(session)
        return
    free_at, lane.rested_at = kind_of(claim.parcel.notifier).PACE.after_sending(now(session), lane.rested_at)
    pause = free_at - now(session)
    if isinstance(result, DeliveryError):
        pause = max(pause, min(result.wait_seconds, LONGEST_WAIT_SECONDS))
        _failed(message, result, now(session), pause)
    else:
        message.receipt, message.attempts, message.first_tried_at, message.error = result, 0, None, None
        revised_meanwhile = result and message.body != claim.parcel.body
        message.due_at = now(session) if revised_meanwhile else None
    lane.free_at = now(session) + pause


def _failed(message: Message, error: DeliveryError, moment: float, pause: float) -> None:
    """Refusals are tried again too: most of them end when somebody fixes a token or invites the bot."""
    log.warning("%s could not send %s (attempt %s): %s", message.notifier, message.about, message.attempts, error)
    if isinstance(error, GoneError):
        message.after_id = message.after_id if message.receipt else None
        message.receipt, message.stamp = None, new_stamp()
    back_off = min(2 ** (message.attempts - 1), _LONGEST_BACK_OFF_SECONDS)
    given_up = moment - (message.first_tried_at or moment) >= GIVE_UP_SECONDS
    message.error, message.due_at = str(error), None if given_up else moment + max(back_off, pause)


def attempt(parcel: Parcel) -> Receipt | DeliveryError:
    try:
        return kind_of(parcel.notifier).send(parcel)
    except DeliveryError as error:
        return type(error)(_without_secrets(str(error), parcel), error.wait_seconds)
    except Exception as error:
        log.exception("%s failed while sending", parcel.notifier.name)
        return DeliveryError(f"lastgood itself failed ({type(error).__name__}). Its log has the details.")


def _without_secrets(text: str, parcel: Parcel) -> str:
    for variable in kind_of(parcel.notifier).variables(parcel.config, parcel.notifier):
        value = os.environ.get(variable, "").strip()
        for part in filter(None, (value, *_SECRET_PART.findall(value))):
            text = text.replace(part, "***")
    return one_line(mask(text), _LONGEST_ERROR)
