"""One alert for all the bisections that end alike, corrected when one of them takes its verdict back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, func, select

from lastgood.notify.alert_words import (
    alert_words,
    correction_words,
    revert_words,
    superseded_words,
    update_words,
    withdrawn_words,
)
from lastgood.notify.claims import Claim, claim_of
from lastgood.notify.mishaps import tell_mishaps
from lastgood.notify.outbox import Outbox
from lastgood.search.records import Kind
from lastgood.store.database import now
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.outbox import Message, MessageLink

_ALERT = "alert "


def _topics(row: Bisection) -> list[str]:
    """The alerts that would be true of the bisection, its own first. None while it has nothing to tell."""
    alike: list[tuple[object, ...]] = []
    if row.verdict_kind:
        alike.append((row.verdict_kind, row.culprit or row.range_key))
    elif row.state is State.ERROR and not row.is_refused:
        alike.append((row.state, row.range_key, (row.error or "").partition(". ")[0]))
    if row.verdict_kind is Kind.INTERACTION:
        # Finding a culprit's partner adds to the verdict, and takes nothing back.
        alike += [(Kind.CULPRIT, sha) for sha in (row.culprit or "").split()]
    return [_ALERT + digest(row.goal, *parts) for parts in alike]


@dataclass(frozen=True)
class Alerts:
    outbox: Outbox
    # An alert that can be edited goes at once and grows. One that cannot first waits for the rest of its range,
    # and for the revert check.
    editable: bool

    def update(self, row: Bisection, thread: Message | None = None) -> None:
        tell_mishaps(self.outbox, row)
        topics = _topics(row)
        alert = None
        for told in self.outbox.speaking_of(row, _ALERT):
            link = self.outbox.link(told, row)
            if link.withdrawn:
                continue
            if told.topic in topics:
                alert = told
            else:
                self._withdraw(told, link)
        if topics and not alert and self.outbox.wants(row) and not self.outbox.summary(row).superseded_by:
            about = f"the {'verdict' if row.verdict else 'error'} of bisection {row.id}"
            alert = self.outbox.to_share(row, topics) or self.outbox.post(topics[0], about, {}, after=thread)
        if alert:
            self._claim(alert, row)
        if not self.editable and (topics or not row.state.is_active):
            self._release_gathered()

    def _claim(self, alert: Message, row: Bisection) -> None:
        claim, link = claim_of(self.outbox, row), self.outbox.link(alert, row)
        if link.claim == claim.model_dump() and not link.withdrawn:
            return
        if alert.tried_at and claim.is_verdict and (news := self._news(alert, link, claim)):
            self._follow(alert, f"an update on bisection {row.id}", news)
        link.claim, link.withdrawn = claim.model_dump(), False
        self._reword(alert)

    def _news(self, alert: Message, link: MessageLink, claim: Claim) -> dict[str, Any] | None:
        """Nobody is told of an edit, so a change in who is blamed gets a message of its own."""
        if link.withdrawn:
            return update_words("Confirmed again", claim)
        before = Claim.model_validate(link.claim).blamed if link.claim else []
        if cleared := [sha for sha in before if sha not in claim.blamed]:
            return update_words("Correction", claim, cleared)
        told = self._standing(alert)
        if set(claim.blamed) - {sha for other in told for sha in other.blamed}:
            return update_words("Update", claim)
        if self.editable:
            return None
        if claim.superseded_by and not any(other.superseded_by for other in told):
            return superseded_words(claim)
        return revert_words(claim) if claim.revert and not any(other.revert for other in told) else None

    def _withdraw(self, alert: Message, link: MessageLink) -> None:
        claim, link.withdrawn = Claim.model_validate(link.claim), True
        standing = self._standing(alert)
        if alert.tried_at is None:
            # Nobody has heard the claim, so there is nothing to correct.
            self.outbox.session.execute(delete(MessageLink).filter_by(message_id=alert.id, withdrawn=True))
        elif claim.is_verdict:
            self._follow(alert, f"the correction of bisection {claim.number}", correction_words(claim, len(standing)))
        if standing:
            self._reword(alert)
        elif alert.tried_at is None:
            self.outbox.session.delete(alert)
        else:
            self.outbox.revise(alert, withdrawn_words(claim))

    def _follow(self, alert: Message, about: str, body: dict[str, Any]) -> None:
        """Add a message that overtakes neither the alert nor what was last said of it."""
        topic = f"after {alert.id}"
        self.outbox.post(topic, about, body, after=self.outbox.latest(topic) or alert)

    def _standing(self, alert: Message) -> list[Claim]:
        links = select(MessageLink.claim).where(MessageLink.message_id == alert.id, ~MessageLink.withdrawn)
        claims = self.outbox.session.scalars(links.order_by(MessageLink.bisection_id))
        return [Claim.model_validate(claim) for claim in claims if claim]

    def _reword(self, alert: Message) -> None:
        claims = self._standing(alert)
        searching = 0 if self.editable else self._still_searching(claims)
        self.outbox.revise(alert, alert_words(claims, searching))
        if alert.tried_at is None:
            waits = searching or (not self.editable and all(claim.awaits_follow_ups for claim in claims))
            alert.due_at = alert.created_at + (self.outbox.notifier.gather if waits else 0)

    def _release_gathered(self) -> None:
        """The last bisection over a range may end otherwise than those that waited for it."""
        held = Message.topic.startswith(_ALERT), Message.tried_at.is_(None), Message.due_at > now(self.outbox.session)
        for alert in self.outbox.session.scalars(self.outbox.messages().where(*held)).all():
            self._reword(alert)

    def _still_searching(self, claims: list[Claim]) -> int:
        same_range = Bisection.range_key.in_({claim.range_key for claim in claims})
        searching = Bisection.state.in_(ACTIVE), Bisection.verdict_kind.is_(None), ~Bisection.stalled
        return self.outbox.session.scalar(select(func.count()).where(same_range, *searching)) or 0
