"""One message that follows the searches from one bad pair, edited as they narrow."""

from __future__ import annotations

from typing import Any

from sqlalchemy import func, select

from lastgood.notify.claims import short_title
from lastgood.notify.outbox import Outbox
from lastgood.notify.text import Line, Text, span
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.outbox import Message
from lastgood.views.standing import standing_of
from lastgood.views.words import count_words, pair_words

_PROGRESS = "progress "
_MOST_LINES = 12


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
        [span(f"… and {total - len(rows):,} more")] if total > len(rows) else [],
    )


def _line(outbox: Outbox, row: Bisection) -> Line:
    brief = standing_of(outbox.summary(row)).brief
    return [span(f"Bisection {row.id}, "), span(short_title(row), outbox.url(row.id)), span(f": {brief}")]
