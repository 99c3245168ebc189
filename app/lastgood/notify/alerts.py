"""One alert for all the bisections that end alike, corrected when one of them takes its verdict back.

Verdicts share an alert when they blame the same commits or, blaming none, have the same kind and range. Errors share
one when their range and cause are the same. A verdict that is withdrawn before any attempt to send it is never sent.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, func, select

from lastgood.notify.claims import Claim, claim_of
from lastgood.notify.mishaps import tell_mishaps
from lastgood.notify.outbox import Outbox
from lastgood.notify.text import Line, Text, and_more, span
from lastgood.search.records import Kind
from lastgood.store.database import now
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.outbox import Message, MessageLink
from lastgood.views.words import count_words, revision_words

_ALERT = "alert "
_MOST_CASES = 12
_MOST_FULLER = 3


def _topics(row: Bisection) -> list[str]:
    """The topics of the alerts that the bisection could share, its own first. Empty until it has a verdict or error."""
    alike: list[tuple[object, ...]] = []
    if row.verdict_kind:
        alike.append((row.verdict_kind, row.culprit or row.range_key))
    elif row.state is State.ERROR and not row.is_refused:
        alike.append((row.state, row.range_key, row.stop.kind if row.stop else row.error))
    if row.verdict_kind is Kind.INTERACTION:
        # Finding a culprit's partner adds to the verdict, and takes nothing back.
        alike += [(Kind.CULPRIT, sha) for sha in (row.culprit or "").split()]
    return [_ALERT + digest(row.goal, *parts) for parts in alike]


@dataclass(frozen=True)
class Alerts:
    outbox: Outbox
    # An editable alert is sent at once, and edited later. Any other waits for the other bisections over its range,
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
            self._follow(alert, claim, f"an update on bisection {row.id}", news)
        link.claim, link.withdrawn = claim.model_dump(), False
        self._reword(alert)

    def _news(self, alert: Message, link: MessageLink, claim: Claim) -> dict[str, Any] | None:
        """Chats do not notify of an edit, so a change in the blamed commits gets a message of its own."""
        if link.withdrawn:
            return update_words("Confirmed again", claim)
        before = Claim.model_validate(link.claim).blamed if link.claim else []
        if cleared := [sha for sha in before if sha not in claim.blamed]:
            return update_words("Correction", claim, cleared)
        told = self._standing(alert)
        if set(claim.blamed) - {sha for other in told for sha in other.blamed}:
            return update_words("Update", claim)
        if claim.verified and all(other.verified != claim.verified for other in told):
            return Text.body(*claim.verified)
        others = [other for other in told if other.number != claim.number]
        if any(it.fixed for it in (claim, *others)) != any(it.fixed for it in told):
            return fixed_words(claim, len(others))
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
            self._follow(
                alert, claim, f"the correction of bisection {claim.number}", correction_words(claim, len(standing))
            )
        if standing:
            self._reword(alert)
        elif alert.tried_at is None:
            self.outbox.session.delete(alert)
        else:
            self.outbox.revise(alert, withdrawn_words(claim))

    def _follow(self, alert: Message, claim: Claim, about: str, body: dict[str, Any]) -> None:
        """Add a message that is sent after the alert and its earlier updates."""
        topic = f"after {alert.id}"
        message = self.outbox.post(topic, about, body, after=self.outbox.latest(topic) or alert)
        self.outbox.link(message, self.outbox.session.get_one(Bisection, claim.number))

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
        """Look at the held alerts again: the bisection that they waited for may have ended with another verdict."""
        held = Message.topic.startswith(_ALERT), Message.tried_at.is_(None), Message.due_at > now(self.outbox.session)
        for alert in self.outbox.session.scalars(self.outbox.messages().where(*held)).all():
            self._reword(alert)

    def _still_searching(self, claims: list[Claim]) -> int:
        same_range = Bisection.range_key.in_({claim.range_key for claim in claims})
        searching = Bisection.state.in_(ACTIVE), Bisection.verdict_kind.is_(None), ~Bisection.stalled
        return self.outbox.session.scalar(select(func.count()).where(same_range, *searching)) or 0


def alert_words(claims: Sequence[Claim], still_searching: int) -> dict[str, Any]:
    """The heading is from the claim with the fewest commits. The others blame those too, and what follow-ups added."""
    current = [claim for claim in claims if not claim.superseded_by]
    first = min(current or claims, key=lambda claim: (len(claim.blamed), bool(claim.fixed)))
    fuller = {tuple(claim.blamed): claim for claim in reversed(claims) if claim.blamed != first.blamed}
    others = f" and {len(current or claims) - 1:,} more" if (current or claims)[1:] else ""
    lead = "Superseded: " if not current else "Fixed: " if all(claim.fixed for claim in current) else ""
    heading = f"{lead}{first.heading} {first.title}{others}"
    lines = [[span(heading, bold=True)], [span(first.summary)], *first.details, _revert(claims), *first.verified[:1]]
    lines += first.grounds
    if still_searching:
        searching = count_words(still_searching, "more bisection is", "more bisections are")
        lines.append([span(f"{searching} still searching this range. Any that ends the same way adds no new alert.")])
    lines += [[span(claim.summary)] for claim in list(fuller.values())[:_MOST_FULLER]]
    lines += [claim.reference for claim in claims[:_MOST_CASES]]
    lines.append(and_more(len(claims) - _MOST_CASES))
    # It is last, so a long alert loses it first.
    return Text.body(*lines, *next((claim.part for claim in claims if claim.part), ()))


def _revert(claims: Sequence[Claim]) -> Line:
    if not (fixed := [claim for claim in claims if claim.revert]):
        return []
    some = [span(f" (seen to fix {len(fixed):,} of the {len(claims):,} cases)")] if len(fixed) < len(claims) else []
    return [*fixed[0].revert, *some]


def revert_words(claim: Claim) -> dict[str, Any]:
    return Text.body([span(f"Update: a revert fixes {claim.title}", bold=True)], claim.revert, claim.reference)


def fixed_words(claim: Claim, others: int) -> dict[str, Any]:
    """The first of the alert's cases passes again, or the results that said so are retracted."""
    rest = f"The commit broke {count_words(others, 'more case')}, which may take longer to show it."
    return Text.body(
        [span(f"{'Green again' if claim.fixed else 'Correction: not known to be fixed'}: {claim.title}", bold=True)],
        claim.fixed or claim.revert,
        [span(rest)] if others and claim.fixed else [],
        claim.reference,
    )


def superseded_words(claim: Claim) -> dict[str, Any]:
    return Text.body(
        [span(f"Superseded: the verdict on {claim.title}", bold=True)],
        [span(f"It said: {claim.summary}")],
        claim.reference,
    )


def withdrawn_words(claim: Claim) -> dict[str, Any]:
    """The text that replaces an alert once all its verdicts are withdrawn."""
    return Text.body(
        [
            span("Withdrawn", bold=True),
            span(f": bisection {claim.number}, of "),
            claim.case,
            span(", no longer says this."),
        ]
    )


def correction_words(claim: Claim, still_standing: int) -> dict[str, Any]:
    stands = f"It still stands for {count_words(still_standing, 'other bisection')}."
    return Text.body(
        [span(f"Correction: the verdict on {claim.title} is withdrawn", bold=True)],
        [span(f"It said: {claim.summary}")],
        [span(stands if still_standing else "Do not act on it.")],
        claim.reference,
    )


def update_words(lead: str, claim: Claim, cleared: Sequence[str] = ()) -> dict[str, Any]:
    return Text.body(
        [span(f"{lead}: {claim.heading} {claim.title}", bold=True)],
        [span(f"No longer blamed: {', '.join(map(revision_words, cleared))}.")] if cleared else [],
        [span(claim.summary)],
        *claim.details,
        claim.revert,
        claim.reference,
    )
