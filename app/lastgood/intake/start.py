"""Starts a bisection, or joins the one that already searches for the same thing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.errors import BusyError
from lastgood.intake.bisection_request import BisectionRequest
from lastgood.intake.ranges import Range, overlap
from lastgood.logs import finding_as_json
from lastgood.search.records import Goal, Kind
from lastgood.store.bulk import one_of
from lastgood.store.database import now
from lastgood.store.tables import Bisection, ReportLink, State
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ABANDONED, ACTIVE


def new_bisection(request: BisectionRequest, found: Range | None, moment: float) -> Bisection:
    row = Bisection(
        **vars(request.case),
        state=State.QUEUED,
        identity=request.identity,
        goal=request.goal,
        finding=request.finding and finding_as_json(request.finding),
        measures=request.measures,
        rate=request.rate,
        source_url=request.source_url,
        asked_good=dict(request.good),
        asked_bad=dict(request.bad),
        range_key=digest("as asked", request.good, request.bad),
        assumed=list(request.assumed),
        priority=request.priority,
        automatic=request.automatic,
        start_first=request.start_first,
        corrections={},
        waiting=None if found else "Waiting for the repositories to be fetched.",
        created_at=moment,
        updated_at=moment,
        due_at=moment,
    )
    if found:
        _set_range(row, found)
    return row


def start_or_join(
    session: Session, config: Config, asked: Sequence[tuple[BisectionRequest, Range | None]]
) -> list[tuple[Bisection, bool]]:
    """For each, the bisection and whether it is new."""
    rows = [new_bisection(request, found, now(session)) for request, found in asked]
    joinable = _joinable(session, rows)
    active = session.scalar(select(func.count()).where(Bisection.state.in_(ACTIVE))) or 0
    answers = []
    for row, (_, found) in zip(rows, asked, strict=True):
        if twin := _twin_among(joinable[row.identity], row, found):
            _join(twin, row, now(session))
        elif active >= config.limits.queue:
            raise BusyError(
                f"{active:,} bisections are queued or running, which is the limit. "
                "Try again later, cancel some, or raise limits.queue."
            )
        else:
            session.add(row)
            joinable[row.identity].insert(0, row)
            active += 1
        answers.append((twin or row, not twin))
    session.flush()
    return answers


def settle_range(session: Session, row: Bisection, found: Range) -> None:
    """Give a range to a bisection that was accepted before the mirrors were there."""
    twin = _twin_among(_joinable(session, [row])[row.identity], row, found)
    if twin and twin.span:
        _join(twin, row, now(session))
        row.state, row.joined_id, row.due_at, row.waiting = State.CANCELLED, twin.id, None, None
        linked = select(ReportLink.report_id).where(ReportLink.bisection_id == twin.id)
        moved = update(ReportLink).where(ReportLink.bisection_id == row.id, ReportLink.report_id.not_in(linked))
        session.execute(moved.values(bisection_id=twin.id))
    else:
        _set_range(row, found)
        row.waiting = None
        row.touch(now(session))


def _set_range(row: Bisection, found: Range) -> None:
    ends = found.ends
    row.start, row.end, row.open_ended = dict(ends.start), dict(ends.end), ends.open_ended
    row.range_key, row.span, row.assumed = found.key, found.span, [*row.assumed, *ends.assumed]


def _joinable(session: Session, rows: Sequence[Bisection]) -> dict[str, list[Bisection]]:
    """The other bisections of the same failures, by identity and newest first."""
    alike = one_of(session, Bisection.identity, {row.identity for row in rows}), Bisection.state.not_in(ABANDONED)
    others = defaultdict(list)
    for other in session.scalars(select(Bisection).where(*alike).order_by(Bisection.id.desc())):
        if other not in rows:
            others[other.identity].append(other)
    return others


def _twin_among(others: Sequence[Bisection], row: Bisection, found: Range | None) -> Bisection | None:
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


def _join(twin: Bisection, row: Bisection, moment: float) -> None:
    twin.priority = max(twin.priority, row.priority)
    twin.automatic = twin.automatic and row.automatic
    twin.source_url = twin.source_url or row.source_url
    if row.rate and row.rate < (twin.rate or 1):
        twin.rate = row.rate
        # Its runs ruled out only commoner failures.
        if twin.verdict_kind is Kind.NOT_REPRODUCED:
            twin.state, twin.found, twin.finished_at = State.RUNNING, None, None
        twin.touch(moment)
    # A finished one looks again for reverts and relands upstream.
    twin.due_at = moment
