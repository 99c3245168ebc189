"""Starts the bisections that failing cases call for, as room in the queue comes free."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lastgood.bisections.intake.bisection_request import BisectionRequest, slowdown
from lastgood.bisections.intake.ranges import find_ranges
from lastgood.bisections.intake.start import start_or_join
from lastgood.bisections.snapshots.ranges import Range
from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.fleet.queues.broker import Task
from lastgood.ledger.cases.filters import in_use
from lastgood.ledger.cases.links import link
from lastgood.ledger.cases.places import before_fork, newest_before, pairs_by_id
from lastgood.ledger.cases.verdicts import take_verdict, verdict_places
from lastgood.logs import finding_from_json
from lastgood.service import Service
from lastgood.store.bulk import insert_rows, one_of
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.ledger import CaseBisection, Entry, LedgerCase, LedgerPair, Mark
from lastgood.store.tables.triage import Follower
from lastgood.views.verdict import VerdictView

# More than this would only wait for the daily budget, and waiting is cheaper in the ledger.
_MOST_AUTOMATIC = 200
_NO_ANCESTOR = "Each pair that passed is ahead of the failing one in some repository. Submit a report with a good pair."
_DRIFT = "It slowed over several nights, so the range starts at the last night of the old level."
_FORK = "It has no pass on its branch, so the range starts at its last pass before the branch was cut."


def queue_for_bisection(session: Session, ids: Sequence[int], canary_id: int | None) -> None:
    """These cases are owed a bisection each, after the canary if there is one."""
    owed = update(LedgerCase).values(owed=True, bisection_id=None, refusal=None)
    session.connection().execute(owed.where(one_of(session, LedgerCase.id, ids)))
    unfollow(session, ids)
    insert_rows(session, Follower, [{"case_id": number, "canary_id": canary_id} for number in ids if canary_id])


def unfollow(session: Session, ids: Sequence[int]) -> None:
    session.connection().execute(delete(Follower).where(one_of(session, Follower.case_id, ids)))


def start_waiting(service: Service) -> bool:
    """Start as many as there is room for. True if any case was dealt with."""
    with service.database.read() as session:
        owed = select(LedgerCase).outerjoin(Follower).where(LedgerCase.owed)
        in_turn = owed.order_by(Follower.canary_id.is_not(None), LedgerCase.id)
        cases = session.scalars(in_turn.limit(_room(session, service.config))).all()
    if not cases:
        return False
    answers = plan_bisections(service, cases)
    with service.database.write() as session:
        room = _room(session, service.config)
        still_owed = select(LedgerCase, in_use()).where(LedgerCase.owed, LedgerCase.id.in_([it.id for it in cases]))
        current = {case.id: (case, is_in_use) for case, is_in_use in session.execute(still_owed)}
        asked, dropped = {}, []
        for seen, answer in list(zip(cases, answers, strict=True))[:room]:
            case, is_in_use = current.get(seen.id, (None, False))
            if not case or (case.good_id, case.bad_id) != (seen.good_id, seen.bad_id):
                continue
            if isinstance(answer, Planned) and is_in_use:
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


@dataclass
class Planned:
    request: BisectionRequest
    # The ids of the ledger's good and bad pair that it rests on.
    ends: tuple[int, int]
    range: Range | None = None


def plan_bisections(service: Service, cases: Sequence[LedgerCase]) -> list[Planned | InputError | None]:
    """For each, its bisection or why there can be none. None for a case that has recovered meanwhile. Asks git."""
    failing = [case for case in cases if case.bad_id and (case.good_id or case.branch)]
    with service.database.read() as session:
        pairs = pairs_by_id(session, (pair for case in failing for pair in (case.start_id, case.good_id, case.bad_id)))
        first_bad = select(Entry).join(LedgerCase).where(Entry.pair_id == LedgerCase.bad_id, Entry.source < 0)
        entries = defaultdict(list)
        for entry in session.scalars(first_bad.where(one_of(session, LedgerCase.id, (case.id for case in failing)))):
            entries[entry.case_id, entry.pair_id].append(entry)
        called = {case.id: _plan(session, case, pairs, entries[case.id, case.bad_id or 0]) for case in failing}
    possible = {number: one for number, one in called.items() if one}
    answers: dict[int, Planned | InputError] = dict.fromkeys(called, InputError(_NO_ANCESTOR))
    ranges = find_ranges(service, [one.request for one in possible.values()], None)
    for (number, one), found in zip(possible.items(), ranges, strict=True):
        if isinstance(found, InputError):
            answers[number] = found
        else:
            one.range, answers[number] = found, one
    return [answers.get(case.id) for case in cases]


def _plan(
    session: Session, case: LedgerCase, pairs: Mapping[int | None, LedgerPair], entries: Sequence[Entry]
) -> Planned | None:
    """`entries` are what was uploaded for its first bad pair."""
    good, bad = pairs.get(case.start_id or case.good_id), pairs[case.bad_id]
    assumed = [_DRIFT] if good and good.id != case.good_id else []
    if good and not good.lies_within(bad.depths):
        good = newest_before(session, case.id, [Mark.GOOD], bad.depths)
    if not good and bad.fork:
        good, assumed = before_fork(session, case, [Mark.GOOD], bad.fork), [_FORK]
    if not good:
        return None
    subject = Case.of(case, case.test)
    # A log gives the cause where a table gives only a status.
    told = max(filter(None, (entry.finding for entry in entries)), key=lambda it: bool(it["cause"]), default=None)
    finding = finding_from_json(told) if told else None
    if slow := [entry.value for entry in entries if entry.mark is Mark.SLOW and entry.value is not None]:
        finding = slowdown(subject, sorted(slow)[len(slow) // 2])
    request = BisectionRequest(
        case=subject,
        finding=finding,
        good=good.commits,
        bad=bad.commits,
        source_url=next(filter(None, (entry.source_url for entry in entries)), None),
        automatic=True,
        assumed=tuple(assumed),
    )
    return Planned(request, (good.id, bad.id))
