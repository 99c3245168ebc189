"""Whether the notifiers work: checks before a verdict depends on them, and how each one's messages have fared."""

from __future__ import annotations

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config
from lastgood.notify.delivery import attempt
from lastgood.notify.github_sign_in import app_jwt
from lastgood.notify.notifiers import configured, kind_of
from lastgood.notify.outbox import new_stamp
from lastgood.notify.sending import DeliveryError, Parcel, secret, secret_url
from lastgood.store.database import now
from lastgood.store.tables.outbox import Lane, Message, MessageLink

_SHOWN_SECONDS = 7 * 86400.0
_MOST_SHOWN = 50


class Tested(BaseModel):
    notifier: str
    error: str | None


def check_notifiers(config: Config) -> list[str]:
    """What is wrong, as far as can be told without sending anything."""
    faults = []
    if not (config.github and config.github.repos) and any(notifier.kind == "github" for notifier in config.notify):
        faults.append('notify: kind "github" needs a [github] table. Add one, with repos = ["OWNER/NAME"].')
    if config.github and config.github.app_id:
        try:
            app_jwt(config.github)
        except DeliveryError as error:
            faults.append(f"github: {error}")
    for notifier in configured(config):
        for variable in kind_of(notifier).variables(config, notifier):
            try:
                (secret_url if variable == notifier.url_env else secret)(variable)
            except DeliveryError as error:
                faults.append(f"{notifier.name}: {error}")
    return list(dict.fromkeys(faults))


def send_tests(config: Config) -> list[Tested]:
    """Send each notifier one message directly, ignoring its routes and the outbox."""
    receivers = {notifier.name: notifier for notifier in configured(config)}
    return [_send_test(config, notifier) for notifier in receivers.values()]


def _send_test(config: Config, notifier: Notifier) -> Tested:
    body = kind_of(notifier).sample(config)
    result = attempt(Parcel(config=config, notifier=notifier, body=body, stamp=new_stamp()))
    return Tested(notifier=notifier.name, error=str(result) if isinstance(result, DeliveryError) else None)


class FailureView(BaseModel):
    notifier: str
    about: str
    bisections: list[int]
    error: str
    attempts: int
    tried_at: datetime
    next_try_at: datetime | None = Field(description="None when it has been given up.")


class ReceiverView(BaseModel):
    """A notifier's last week."""

    name: str
    is_configured: bool
    arrived: int = 0
    waiting: int = 0
    failed: int = 0
    last_arrived_at: datetime | None = None


def _failing(session: Session) -> Select[Message]:
    return select(Message).where(Message.error.is_not(None), Message.tried_at > now(session) - _SHOWN_SECONDS)


def failure_count(session: Session) -> int:
    return session.scalar(_failing(session).with_only_columns(func.count(Message.id))) or 0


def failures(config: Config, session: Session) -> list[FailureView]:
    """The newest. One drops out when it arrives, or a week after its last attempt."""
    names = {notifier.name for notifier in configured(config)}
    return [
        FailureView(
            notifier=message.notifier,
            about=message.about,
            bisections=_spoken_of(session, message),
            error=message.error,
            attempts=message.attempts,
            tried_at=message.tried_at,
            next_try_at=_next_try(session, message) if message.notifier in names else None,
        )
        for message in session.scalars(_failing(session).order_by(Message.id.desc()).limit(_MOST_SHOWN)).all()
    ]


def _spoken_of(session: Session, message: Message) -> list[int]:
    return sorted(session.scalars(select(MessageLink.bisection_id).filter_by(message_id=message.id)))


def _next_try(session: Session, message: Message) -> float | None:
    lane = session.get(Lane, message.notifier)
    return message.due_at and max(message.due_at, lane.free_at if lane else 0)


def receivers(config: Config, session: Session) -> list[ReceiverView]:
    """Those of the config, and those that have left it with messages unsent."""
    arrived = Message.due_at.is_(None) & Message.error.is_(None)
    counted = select(
        Message.notifier.label("name"),
        func.count().filter(arrived).label("arrived"),
        func.count().filter(Message.due_at.is_not(None), Message.error.is_(None)).label("waiting"),
        func.count(Message.error).label("failed"),
        func.max(Message.tried_at).filter(arrived).label("last_arrived_at"),
    ).where(func.coalesce(Message.tried_at, Message.created_at) > now(session) - _SHOWN_SECONDS)
    views = {notifier.name: ReceiverView(name=notifier.name, is_configured=True) for notifier in configured(config)}
    for row in session.execute(counted.group_by(Message.notifier)):
        if row.name in views or row.waiting or row.failed:
            views[row.name] = ReceiverView(**row._asdict(), is_configured=row.name in views)
    return list(views.values())
