"""Messages that have not got through, for the dashboard."""

from __future__ import annotations

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.store.database import now
from lastgood.store.tables.outbox import Message

_SHOWN_SECONDS = 7 * 86400.0
_MOST_SHOWN = 50


class FailureView(BaseModel):
    notifier: str
    about: str
    error: str
    attempts: int
    tried_at: datetime
    next_try_at: datetime | None = Field(description="None when it has been given up.")


def failures(session: Session) -> list[FailureView]:
    """Newest first. One drops out when it arrives, or a week after its last attempt."""
    failing = select(Message).where(Message.error.is_not(None), Message.tried_at > now(session) - _SHOWN_SECONDS)
    return [
        FailureView(
            notifier=message.notifier,
            about=message.about,
            error=message.error,
            attempts=message.attempts,
            tried_at=message.tried_at,
            next_try_at=message.due_at,
        )
        for message in session.scalars(failing.order_by(Message.id.desc()).limit(_MOST_SHOWN))
    ]
