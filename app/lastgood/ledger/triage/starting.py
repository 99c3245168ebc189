"""Starts the bisections that failing cases call for, as room in the queue comes free."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from lastgood.bisections.intake.bisection_request import BisectionRequest, slowdown
from lastgood.bisections.intake.ranges import find_ranges
from lastgood.bisections.intake.start import start_or_join
from lastgood.bisections.snapshots.ranges import Range
from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.fleet.queues.broker import Task
from lastgood.ledger.cases.filters import in_use
from lastgood.ledger.cases.links import latest_bisection, link
from lastgood.ledger.cases.places import before_fork, newest_before
from lastgood.ledger.cases.replay import regressions_of, series_of
from lastgood.ledger.cases.verdicts import take_verdict, verdict_places
from lastgood.ledger.triage.unanswered import Unanswered, unanswered
from lastgood.logs import finding_from_json
from lastgood.service import Service
from lastgood.store.bulk import insert_rows, one_of
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection
from lastgood.store.tables.bisections import ACTIVE, IS_SEARCH
from lastgood.store.tables.ledger import Entry, LedgerCase, Mark
from lastgood.store.tables.triage import Follower
from lastgood.views.verdict import VerdictView
from lastgood.views.words import pair_words

# More than this would only wait for the daily budget, and waiting is cheaper in the ledger.
_MOST_AUTOMATIC = 200
_NO_ANCESTOR = "Each pair that passed is ahead of the failing one in some repository. Submit a report with a good pair."
_DRIFT = "The range starts at the last night of the old level, since it may have slowed over several nights."
_FIRST_NIGHT = "Its baseline is one night's value, which may have been a lucky one."
_FORK = "It has no pass on its branch, so the range starts at its last pass before the branch was cut."


class Planned(NamedTuple):
    """The bisection that a regression needs."""

    request: BisectionRequest
    range: Range | None
    # The ledger's good and bad pair that it rests on.
    ends: tuple[int, int]


def queue_for_bisection(session: Session, ids: Sequence[int], canary_id: int | None) -> None:
    """These cases wait for room in the queue, and for the canary's verdict if there is one."""
    waiting = update(LedgerCase).values(needs_bisection=True, bisection_id=None, refusal=None)
    session.connection().execute(waiting.where(one_of(session, LedgerCase.id, ids)))
    unfollow(session, ids)
    insert_rows(session, Follower, [{"case_id": number, "canary_id": canary_id} for number in ids if canary_id])


def unfollow(session: Session, ids: Sequence[int]) -> None:
    session.connection().execute(delete(Follower).where(one_of(session, Follower.case_id, ids)))


def start_waiting(service: Service) -> bool:
    """Starts as many bisections as there is room for. True if any case was dealt with."""
    with service.database.read() as session:
        waiting = select(LedgerCase.id, LedgerCase.regressions).outerjoin(Follower).where(LedgerCase.needs_bisection)
        in_turn = waiting.order_by(Follower.canary_id.is_not(None), LedgerCase.id)
        seen = dict(session.execute(in_turn.limit(_room(session, service.config))).all())
        if not seen:
            return False
        found = unanswered(session, LedgerCase.id.in_(seen), in_use(), retrying=seen)
    plans = defaultdict(list)
    for one, plan in zip(found, plan_bisections(service, found), strict=True):
        plans[one.case.id].append(plan)
    with service.database.write() as session:
        room = _room(session, service.config)
        still_waiting = select(LedgerCase).where(LedgerCase.needs_bisection, LedgerCase.id.in_(seen))
        current = {case.id: case for case in session.scalars(still_waiting) if case.regressions == seen[case.id]}
        asked: list[tuple[LedgerCase, Planned]] = []
        for case in [current[number] for number in seen if number in current][:room]:
            if possible := [(case, plan) for plan in plans[case.id] if isinstance(plan, Planned)]:
                asked += possible
            else:
                case.needs_bisection, case.refusal = False, next(map(str, plans[case.id]), None)
                if case.bad_id and not case.refusal:
                    # Another bisection has come to answer for it while it waited.
                    case.bisection_id = latest_bisection(session, case)
                unfollow(session, [case.id])
        started = start_or_join(session, service.config, [(plan.request, plan.range) for _, plan in asked[:room]])
        for (case, plan), (row, _) in zip(asked, started, strict=False):
            link(session, case, row.id, *plan.ends)
        for case, _ in asked[room:]:
            case.needs_bisection = True
        entered = exists().where(Entry.source == Bisection.id)
        joined = select(Bisection).where(Bisection.id.in_([row.id for row, _ in started]), ~entered)
        concluded = session.scalars(joined.where(Bisection.verdict_kind.is_not(None))).all()
    for row in concluded:
        _enter_verdict(service, row)
    service.broker.wake(Task.ADVANCE)
    return room > 0


def _enter_verdict(service: Service, row: Bisection) -> None:
    """For a verdict that the ledger lacks, such as one that left it with a retracted upload."""
    verdict = VerdictView.model_validate(row.verdict)
    places = verdict_places(service.mirrors, row, verdict)
    with service.database.write() as session:
        if (current := session.get_one(Bisection, row.id)).verdict == row.verdict:
            take_verdict(session, current, verdict, places)


def _room(session: Session, config: Config) -> int:
    """Half of the queue is always left for people."""
    counted = select(func.count(), func.count().filter(Bisection.automatic)).where(Bisection.state.in_(ACTIVE))
    active, automatic = session.execute(counted.where(IS_SEARCH)).one()
    most = min(_MOST_AUTOMATIC, max(1, config.limits.queue // 2))
    return max(0, min(most - automatic, config.limits.queue - active))


def plan_bisections(service: Service, found: Sequence[Unanswered], canary: bool = False) -> list[Planned | InputError]:
    """For each regression, its bisection or why there can be none. Asks git."""
    with service.database.read() as session:
        plans = [_plan(session, one, canary) for one in found]
    ranges = iter(find_ranges(service, [plan.request for plan in plans if plan], None))
    return [_with_range(plan, next(ranges)) if plan else InputError(_NO_ANCESTOR) for plan in plans]


def _with_range(plan: Planned, found: Range | InputError | None) -> Planned | InputError:
    return found if isinstance(found, InputError) else plan._replace(range=found)


def _plan(session: Session, one: Unanswered, canary: bool) -> Planned | None:
    case, regression, good, bad = one
    is_first = bad.id == case.bad_id
    assumed = [_DRIFT] if is_first and good and good.id != case.good_id else []
    if good and not good.lies_within(bad.depths):
        good = newest_before(session, case.id, [Mark.GOOD], bad.depths)
    if not good and bad.fork:
        good, assumed = before_fork(session, case, [Mark.GOOD], bad.fork), [_FORK]
    if not good:
        return None
    # Of the regressions that start at the last pass, all but the first are other ways to fail.
    first = next(it for it in regressions_of(case.regressions) if it.start_id == regression.start_id)
    fails_anew = first != regression and not regression.is_slowdown
    if fails_anew and (red := newest_before(session, case.id, [Mark.FAILED], bad.depths)):
        assumed.append(f"It failed in another way up to {pair_words(red.commits)}, and in this way only after that.")
    subject, series = Case.of(case, case.test), series_of(case.series)
    if regression.value is None:
        finding = finding_from_json(regression.finding) if regression.finding else None
    else:
        finding = slowdown(subject, regression.value)
        if is_first and series and series.weight == 1 and not canary:
            # Given the value, a search that measures the same on the good pair would blame the machine.
            finding, assumed = replace(finding, details={}), [*assumed, _FIRST_NIGHT]
    job = select(func.min(Entry.source_url)).where(Entry.case_id == case.id, Entry.pair_id == bad.id)
    request = BisectionRequest(
        case=subject,
        finding=finding,
        good=good.commits,
        bad=bad.commits,
        source_url=session.scalar(job),
        automatic=True,
        start_first=canary,
        assumed=tuple(assumed),
    )
    return Planned(request, None, (good.id, bad.id))
