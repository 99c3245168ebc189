"""Starts the bisections that failing cases are owed, as room in the queue comes free."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lastgood.bisections.intake.start import start_or_join
from lastgood.config.schema import Config
from lastgood.fleet.queues.broker import Task
from lastgood.ledger.cases.filters import in_use
from lastgood.ledger.cases.links import link
from lastgood.ledger.cases.verdicts import take_verdict, verdict_places
from lastgood.ledger.triage.bisection_requests import Called, called_for
from lastgood.service import Service
from lastgood.store.bulk import insert_rows, one_of
from lastgood.store.tables import Bisection
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.ledger import CaseBisection, LedgerCase
from lastgood.store.tables.triage import Follower
from lastgood.views.verdict import VerdictView

# More than this would only wait for the daily budget, and waiting is cheaper in the ledger.
_MOST_AUTOMATIC = 200


def owe(session: Session, ids: Sequence[int], canary_id: int | None) -> None:
    """These cases are owed a bisection each, after the canary if there is one."""
    owed = update(LedgerCase).values(owed=True, bisection_id=None, refusal=None)
    session.connection().execute(owed.where(one_of(session, LedgerCase.id, ids)))
    unfollow(session, ids)
    insert_rows(session, Follower, [{"case_id": number, "canary_id": canary_id} for number in ids if canary_id])


def unfollow(session: Session, ids: Sequence[int]) -> None:
    session.connection().execute(delete(Follower).where(one_of(session, Follower.case_id, ids)))


def start_owed(service: Service) -> bool:
    """Start as many as there is room for. True if any case was dealt with."""
    with service.database.read() as session:
        owed = select(LedgerCase).outerjoin(Follower).where(LedgerCase.owed)
        in_turn = owed.order_by(Follower.canary_id.is_not(None), LedgerCase.id)
        cases = session.scalars(in_turn.limit(_room(session, service.config))).all()
    if not cases:
        return False
    answers = called_for(service, cases)
    with service.database.write() as session:
        room = _room(session, service.config)
        still_owed = select(LedgerCase, in_use()).where(LedgerCase.owed, LedgerCase.id.in_([it.id for it in cases]))
        current = {case.id: (case, is_in_use) for case, is_in_use in session.execute(still_owed)}
        asked, dropped = {}, []
        for seen, answer in list(zip(cases, answers, strict=True))[:room]:
            case, is_in_use = current.get(seen.id, (None, False))
            if not case or (case.good_id, case.bad_id) != (seen.good_id, seen.bad_id):
                continue
            if isinstance(answer, Called) and is_in_use:
                asked[case] = answer
            else:
                case.owed, case.refusal = False, str(answer) if answer and is_in_use else None
                dropped.append(case.id)
        unfollow(session, dropped)
        started = start_or_join(session, service.config, [(one.request, one.range) for one in asked.values()])
        undone = select(CaseBisection.bisection_id).where(CaseBisection.retracted)
        answered = session.scalars(
            select(Bisection).where(Bisection.id.in_(undone), Bisection.id.in_([row.id for row, _ in started]))
        ).all()
        for (case, one), (row, _) in zip(asked.items(), started, strict=True):
            link(session, case, row.id, *one.ends)
    for row in answered:
        _take_again(service, row)
    service.broker.wake(Task.ADVANCE)
    return room > 0


def _take_again(service: Service, row: Bisection) -> None:
    """Its verdict left the ledger with a retracted upload, and another has now called for it."""
    if row.verdict:
        verdict = VerdictView.model_validate(row.verdict)
        places = verdict_places(service.mirrors, row, verdict)
        with service.database.write() as session:
            if (current := session.get_one(Bisection, row.id)).verdict == row.verdict:
                take_verdict(session, current, verdict, places)


def _room(session: Session, config: Config) -> int:
    """Half of the queue is always left for people."""
    counted = select(func.count(), func.count().filter(Bisection.automatic)).where(Bisection.state.in_(ACTIVE))
    active, automatic = session.execute(counted).one()
    most = min(_MOST_AUTOMATIC, max(1, config.limits.queue // 2))
    return max(0, min(most - automatic, config.limits.queue - active))
