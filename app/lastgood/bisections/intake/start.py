"""Starts a bisection, or joins the one that already searches for the same thing."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lastgood.bisections.intake.bisection_request import BisectionRequest
from lastgood.bisections.lifecycle import FIRST_STATE
from lastgood.bisections.ranges.joining import is_compared, join, take_place, twin_among
from lastgood.bisections.ranges.relations import same_failures
from lastgood.bisections.ranges.widening import set_range
from lastgood.bisections.snapshots.ranges import Range
from lastgood.config.schema import Config
from lastgood.errors import BusyError
from lastgood.logs import finding_as_json
from lastgood.store.database import now
from lastgood.store.statuses import Awaited, Corrections, Wait
from lastgood.store.tables import Bisection, ReportLink
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ACTIVE, IS_SEARCH


def new_bisection(request: BisectionRequest, found: Range | None, moment: float) -> Bisection:
    row = Bisection(
        **vars(request.case),
        state=FIRST_STATE,
        identity=request.identity,
        goal=request.goal,
        finding=request.finding and finding_as_json(request.finding),
        script=request.script,
        edits=list(request.edits) or None,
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
        corrections=Corrections(),
        wait=None if found else Wait(Awaited.FETCH),
        created_at=moment,
        updated_at=moment,
        due_at=moment,
    )
    if found:
        set_range(row, found)
    return row


def start_or_join(
    session: Session, config: Config, asked: Sequence[tuple[BisectionRequest, Range | None]], report: int | None = None
) -> list[tuple[Bisection, bool]]:
    """For each, the bisection and whether it is new. `report` is the one that asks."""
    earlier = same_failures(session, {request.identity for request, _ in asked})
    active = session.scalar(select(func.count()).where(IS_SEARCH, Bisection.state.in_(ACTIVE))) or 0
    reports = [report] if report else []
    answers, ranged = [], []
    for request, found in asked:
        others = earlier[request.identity]
        row = new_bisection(request, found, now(session))
        if twin := twin_among(others, row, found):
            join(session, twin, row, found, reports)
        elif active >= config.limits.queue:
            raise BusyError(
                f"{active:,} bisections are queued or running, which is the limit. "
                "Try again later, cancel some, or raise limits.queue."
            )
        else:
            if found and not request.automatic and not is_compared(others, found):
                # Another has come in since git was asked. Its first step asks again, and may then join that one.
                row, found = new_bisection(request, None, now(session)), None
            session.add(row)
            others.insert(0, row)
            active += 1
        answers.append((twin or row, not twin))
        ranged += [(twin or row, found)] if found else []
    session.flush()
    for row, found in ranged:
        take_place(session, config, row, found, earlier[row.identity])
    for row, _ in answers if report else ():
        session.merge(ReportLink(report_id=report, bisection_id=row.id))
    return answers
