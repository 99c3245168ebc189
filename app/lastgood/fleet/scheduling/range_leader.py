"""Whose turn it is among the bisections over one range."""

from __future__ import annotations

from sqlalchemy import Select, and_, exists, or_, select, update
from sqlalchemy.orm import Session

from lastgood.store.database import now
from lastgood.store.statuses import Awaited, Wait
from lastgood.store.tables import Bisection, Run, RunState
from lastgood.store.tables.bisections import ACTIVE, IS_SEARCH, among
from lastgood.store.tables.work import ANY_DEVICE, BUILD_QUEUE


def _in_line(row: Bisection) -> Select[Bisection]:
    searching = Bisection.range_key == row.range_key, Bisection.state.in_(ACTIVE), Bisection.verdict_kind.is_(None)
    # Going ahead of a stalled one is no use if it waits for a worker that `row` would need too.
    needed = Run.queue.in_((BUILD_QUEUE, f"test:{row.device or ANY_DEVICE}")), Run.state == RunState.QUEUED
    # A blocked run may lack something that only its own test needs.
    waits = exists().where(Run.bisection_id == Bisection.id, Run.blocks == 0, *needed)
    same_wait = and_(Bisection.machine.is_(None), waits)
    in_line = select(Bisection).where(IS_SEARCH, *searching, or_(~Bisection.stalled, same_wait), Bisection.id != row.id)
    return in_line.order_by(Bisection.priority.desc(), Bisection.id).limit(1)


def leader_before(session: Session, row: Bisection, only: frozenset[int] | None) -> Bisection | None:
    """Bisections over one range go one at a time, so that the rest start from the leader's builds and culprit."""
    first = None if row.verdict_kind else session.scalar(_in_line(row).where(among(only)))
    return first if first and (-first.priority, first.id) < (-row.priority, row.id) else None


def call_next(session: Session, row: Bisection) -> None:
    """`row` has stopped leading its range."""
    if following := session.scalar(_in_line(row)):
        following.due_at = now(session)
        waits_for_row = (
            Bisection.wait["what"].as_string() == Awaited.LEADER,
            Bisection.wait["bisection"].as_integer() == row.id,
        )
        behind = update(Bisection).where(Bisection.range_key == row.range_key, *waits_for_row)
        session.execute(behind.values(wait=Wait(Awaited.LEADER, following.id)))
        if following.wait == Wait(Awaited.LEADER, following.id):
            following.wait = None
