"""A second report of a failure joins the bisection that already searches for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lastgood.bisections.lifecycle import hand_over, resume
from lastgood.search.records import Goal, Kind
from lastgood.snapshots.ranges import Range, overlap
from lastgood.store.bulk import one_of
from lastgood.store.database import now
from lastgood.store.tables import Bisection, ReportLink
from lastgood.store.tables.bisections import ABANDONED


def settle_range(session: Session, row: Bisection, found: Range) -> None:
    """Give a range to a bisection that was accepted before the mirrors were there."""
    twin = twin_among(joinable(session, [row])[row.identity], row, found)
    if twin and twin.span:
        join(twin, row, now(session))
        hand_over(session, row, twin)
        linked = select(ReportLink.report_id).where(ReportLink.bisection_id == twin.id)
        moved = update(ReportLink).where(ReportLink.bisection_id == row.id, ReportLink.report_id.not_in(linked))
        session.execute(moved.values(bisection_id=twin.id))
    else:
        set_range(row, found)
        row.waiting = None
        row.touch(now(session))


def set_range(row: Bisection, found: Range) -> None:
    ends = found.ends
    row.start, row.end, row.open_ended = dict(ends.start), dict(ends.end), ends.open_ended
    row.range_key, row.span, row.assumed = found.key, found.span, [*row.assumed, *ends.assumed]


def joinable(session: Session, rows: Sequence[Bisection]) -> dict[str, list[Bisection]]:
    """The other bisections of the same failures, by identity and newest first."""
    alike = one_of(session, Bisection.identity, {row.identity for row in rows}), Bisection.state.not_in(ABANDONED)
    others = defaultdict(list)
    for other in session.scalars(select(Bisection).where(*alike).order_by(Bisection.id.desc())):
        if other not in rows:
            others[other.identity].append(other)
    return others


def twin_among(others: Sequence[Bisection], row: Bisection, found: Range | None) -> Bisection | None:
    asked_alike = None
    for other in others:
        if found and other.span:
            # A culprit outside the new range cannot be the answer to it.
            overlaps = overlap(found.span, other.blamed_span or other.span)
            if other.range_key == found.key or (overlaps and not _corrects(row, found, other)):
                return other
        elif (other.asked_good, other.asked_bad) == (row.asked_good, row.asked_bad):
            asked_alike = asked_alike or other
    return asked_alike


def _corrects(row: Bisection, found: Range, other: Bisection) -> bool:
    """Whether a person has given another pair for the one end that the other's "no commit is at fault" rests on."""
    if row.automatic:
        return False
    good, bad = (found.ends.start, found.ends.end)[:: 1 if row.goal is Goal.BREAK else -1]
    if other.verdict_kind in (Kind.ENVIRONMENT, Kind.FLAKY):
        return bool(row.asked_good) and good != other.good
    return other.verdict_kind is Kind.NOT_REPRODUCED and bool(row.asked_bad) and bad != other.bad


def join(twin: Bisection, row: Bisection, moment: float) -> None:
    twin.priority = max(twin.priority, row.priority)
    twin.automatic = twin.automatic and row.automatic
    twin.source_url = twin.source_url or row.source_url
    if row.rate and row.rate < (twin.rate or 1):
        twin.rate = row.rate
        # Its runs ruled out only commoner failures.
        if twin.verdict_kind is Kind.NOT_REPRODUCED:
            resume(twin, moment)
        twin.touch(moment)
    # A finished one looks again for reverts and relands upstream.
    twin.due_at = moment
