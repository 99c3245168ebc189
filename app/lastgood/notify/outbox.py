"""One notifier's part of the outbox, within a transaction."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from lastgood.config.notifiers import ERROR, Notifier
from lastgood.config.schema import Config
from lastgood.store.database import now
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.outbox import Message, MessageLink
from lastgood.views.bisection import BisectionSummary, summary_of, url_of
from lastgood.views.recovery import TryoutSummary, recovery_of

# A bisection that starts this long after a message is of another night, and gets a message of its own.
_SHARE_SECONDS = 20 * 3600.0


def new_stamp() -> str:
    return secrets.token_hex(16)


@dataclass(frozen=True)
class Outbox:
    config: Config
    session: Session
    notifier: Notifier

    def wants(self, row: Bisection, news: str | None = None) -> bool:
        """Whether the notifier's routes match the bisection. Corrections of what was sent do not ask this."""
        news = news or (ERROR if row.state is State.ERROR else row.verdict_kind)
        routes = (
            (self.notifier.devices, row.device),
            (self.notifier.suites, row.suite),
            (self.notifier.verdicts, news),
        )
        return all(
            not patterns or any(fnmatchcase((value or "").lower(), pattern.lower()) for pattern in patterns)
            for patterns, value in routes
        )

    def url(self, number: int) -> str | None:
        return url_of(self.config.project.url, number) if self.config.project.url else None

    def summary(self, row: Bisection) -> BisectionSummary:
        return summary_of(row, self.config.project.url or "")

    def answered(self, row: Bisection) -> list[TryoutSummary]:
        """The latest verifications of its culprit that have an answer, in the order in which they ended."""
        recovery = recovery_of(self.session, row, self.config.project.url or "")
        ended = (it for it in (recovery.verifications if recovery else ()) if it.finished_at)
        answered = (tryout for tryout in ended if any(case.answer for case in tryout.cases))
        return sorted(answered, key=lambda it: it.finished_at or it.created_at)

    def messages(self) -> Select[Message]:
        return select(Message).where(Message.notifier == self.notifier.name).order_by(Message.id.desc())

    def latest(self, topic: str) -> Message | None:
        return self.session.scalar(self.messages().where(Message.topic == topic).limit(1))

    def speaking_of(self, row: Bisection, topic_start: str) -> list[Message]:
        """The messages linked to the bisection, newest first."""
        linked = self.messages().join(MessageLink).where(MessageLink.bisection_id == row.id)
        return list(self.session.scalars(linked.where(Message.topic.startswith(topic_start))))

    def to_share(self, row: Bisection, topics: Sequence[str]) -> Message | None:
        """A recent message on one of the topics that still stands."""
        recent = Message.topic.in_(topics), Message.created_at > row.created_at - _SHARE_SECONDS
        return self.session.scalar(self.messages().join(MessageLink).where(*recent, ~MessageLink.withdrawn).limit(1))

    def link(self, message: Message, row: Bisection) -> MessageLink:
        return self.session.merge(MessageLink(message_id=message.id, bisection_id=row.id))

    def linked(self, message: Message) -> Select[Bisection]:
        members = select(Bisection).join(MessageLink)
        return members.where(MessageLink.message_id == message.id, Bisection.joined_id.is_(None))

    def post(self, topic: str, about: str, body: dict[str, Any], after: Message | None = None) -> Message:
        message = Message(notifier=self.notifier.name, topic=topic, about=about, body=body, stamp=new_stamp())
        message.after_id = after.id if after else None
        message.due_at = message.created_at = now(self.session)
        self.session.add(message)
        self.session.flush()
        return message

    def revise(self, message: Message, body: dict[str, Any]) -> None:
        """Change the message's text, unless it has been delivered to a receiver that cannot edit."""
        if body == message.body or message.receipt == {}:
            return
        message.body = body
        # A message that is backing off after a failure keeps its time.
        if message.due_at is None:
            message.due_at, message.attempts, message.first_tried_at = now(self.session), 0, None
