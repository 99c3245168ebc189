"""Tells the operator of each thing that has changed an outcome and is no commit, without waiting for the verdict."""

from __future__ import annotations

from lastgood.config.notifiers import MISHAP
from lastgood.notify.claims import short_title
from lastgood.notify.outbox import Outbox
from lastgood.notify.text import Text, span
from lastgood.store.tables import Bisection
from lastgood.store.tables.base import digest
from lastgood.views.statuses import mishap_view


def tell_mishaps(outbox: Outbox, row: Bisection) -> None:
    """The bisections of one night that meet the same mishap make one message."""
    for mishap in map(mishap_view, row.mishaps or ()):
        topic = f"{MISHAP} {digest(mishap.summary)}"
        if not outbox.wants(row, MISHAP) or outbox.speaking_of(row, topic):
            continue
        body = Text.body(
            [span("Something that is no commit has changed an outcome", bold=True)],
            [span(mishap.words)],
            [span(f"Seen in bisection {row.id}: "), span(short_title(row), outbox.url(row.id))],
        )
        message = outbox.to_share(row, [topic]) or outbox.post(topic, f"a mishap in bisection {row.id}", body)
        outbox.link(message, row)
