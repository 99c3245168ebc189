"""Messages, sent and to be sent."""

from __future__ import annotations

from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from lastgood.store.tables.base import Table


class Message(Table):
    """One message, with its latest text. It stays due until the receiver is known to have that text."""

    __tablename__ = "outbox"
    __table_args__ = (Index(None, "notifier", "topic"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    notifier: Mapped[str]
    # `topic` is the key by which it is found for an update. `about` is its label on the dashboard.
    topic: Mapped[str]
    about: Mapped[str]
    body: Mapped[dict[str, Any]]
    # It waits for this one to arrive or be given up, and goes into its thread where there are threads.
    after_id: Mapped[int | None] = mapped_column(ForeignKey("outbox.id"))
    # Random, and the same in every attempt, so that a repeat can be told from a new message.
    stamp: Mapped[str]
    # None until it has arrived; then what the receiver needs to edit it, or empty if it cannot be edited.
    receipt: Mapped[dict[str, str] | None]

    due_at: Mapped[float | None] = mapped_column(index=True)
    # These three describe the attempts since it last arrived.
    attempts: Mapped[int] = mapped_column(default=0)
    first_tried_at: Mapped[float | None]
    error: Mapped[str | None]
    # Set at the first attempt. From then on it may have been read, so it can only be corrected, and not dropped.
    tried_at: Mapped[float | None] = mapped_column(index=True)
    created_at: Mapped[float]


class MessageLink(Table):
    """A bisection that a message speaks of."""

    __tablename__ = "outbox_links"

    message_id: Mapped[int] = mapped_column(ForeignKey("outbox.id"), primary_key=True)
    bisection_id: Mapped[int] = mapped_column(ForeignKey("bisections.id"), primary_key=True, index=True)
    # What an alert claims of it, kept because a withdrawn verdict is gone from the bisection.
    claim: Mapped[dict[str, Any] | None]
    withdrawn: Mapped[bool] = mapped_column(default=False)


class Lane(Table):
    """A notifier sends one message at a time, whichever process sends it."""

    __tablename__ = "outbox_lanes"

    notifier: Mapped[str] = mapped_column(primary_key=True)
    # The end of a sender's lease, of the pause between messages, or of the wait that the receiver asked for.
    free_at: Mapped[float]
    # For a receiver with an hourly limit: the time at which a whole burst is allowed again.
    rested_at: Mapped[float | None]
