"""Finds the cases that have gone from pass to fail, and that no bisection answers for yet."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.bisections.snapshots.ranges import overlap
from lastgood.ledger.cases.filters import in_use
from lastgood.ledger.cases.places import pairs_by_id
from lastgood.ledger.triage.red_nights import choose_canary
from lastgood.ledger.triage.starting import queue_for_bisection, start_waiting
from lastgood.service import Service
from lastgood.store.bulk import one_of
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.ledger import Entry, LedgerCase, Mark
from lastgood.store.tables.triage import Follower
from lastgood.views.words import count_words

# Fewer failures are no sign of a common cause, however small the upload.
_FEWEST_RED = 3


class _Row(NamedTuple):
    """What is needed of a case, of which a night can have thousands."""

    id: int
    device: str | None
    hardware: str | None
    branch: str | None
    good_id: int | None
    start_id: int | None
    bad_id: int | None
    bisection_id: int | None
    owed: bool
    canary_id: int | None


def bisect_regressions(service: Service, ids: Collection[int], advanced: Collection[int] = ()) -> list[str]:
    """Of an upload's cases; to the `advanced` ones its pair is news. Returns what its sender should know."""
    with service.database.read() as session:
        own = select(*(getattr(LedgerCase, name) for name in _Row._fields[:-1]), Follower.canary_id).outerjoin(Follower)
        theirs = own.where(one_of(session, LedgerCase.id, ids), in_use()).order_by(LedgerCase.id)
        cases = list(map(_Row._make, session.connection().execute(theirs).all()))
        turned = _unanswered(session, _once_good(session, [case for case in cases if case.bad_id]), advanced)
    green = Counter((case.device, case.hardware) for case in cases if not case.bad_id)
    by_machine = defaultdict(list)
    for case in turned:
        by_machine[case.device, case.hardware].append(case)
    notes = []
    for machine, red in by_machine.items():
        is_red_night = len(red) >= _FEWEST_RED and len(red) > green[machine]
        for canary_id, waiting in (_by_canary(service, red) if is_red_night else {None: red}).items():
            with service.database.write() as session:
                queue_for_bisection(session, [case.id for case in waiting], canary_id)
            if canary_id:
                notes.append(
                    f"Most of this upload turned red, so bisection {canary_id} tries its good pair first, "
                    f"before {count_words(len(waiting), 'other case')}."
                )
    start_waiting(service)
    return notes


def _once_good(session: Session, failing: Sequence[_Row]) -> list[_Row]:
    """Those that have passed before. For a further branch, a pass on the main one will do."""
    unknown = one_of(session, LedgerCase.id, (case.id for case in failing if case.branch and not case.good_id))
    on_main = {Case.of(case, case.test).key: case.id for case in session.scalars(select(LedgerCase).where(unknown))}
    passed = select(LedgerCase.key).where(one_of(session, LedgerCase.key, on_main), LedgerCase.good_id.is_not(None))
    passed_on_main = {on_main[key] for key in session.scalars(passed)}
    return [case for case in failing if case.good_id or case.id in passed_on_main]


def _unanswered(session: Session, failing: Sequence[_Row], advanced: Collection[int]) -> list[_Row]:
    """Still failing joins the bisection that it has, whatever tonight's log says."""
    pairs = pairs_by_id(session, (pair for case in failing for pair in (case.start_id, case.good_id, case.bad_id)))
    linked = select(Bisection).where(one_of(session, Bisection.id, {case.bisection_id or 0 for case in failing}))
    bisections: dict[int | None, Bisection] = {row.id: row for row in session.scalars(linked)}
    # Once the canary's own case has recovered, the environment no longer explains the others.
    tried = select(LedgerCase.bisection_id).outerjoin(Follower).where(Follower.case_id.is_(None))
    canaries = LedgerCase.bisection_id.in_({case.canary_id for case in failing})
    still_red = set(session.scalars(tried.where(canaries, LedgerCase.bad_id.is_not(None))))

    def is_answered(case: _Row) -> bool:
        row = bisections.get(case.bisection_id)
        if case.owed or not row:
            return case.owed
        # What somebody has cancelled takes a newer night to start again.
        if row.state is State.ERROR or (row.state is State.CANCELLED and case.id in advanced):
            return False
        if case.canary_id == row.id and row.id not in still_red:
            return False
        start = pairs.get(case.start_id or case.good_id)
        span = {
            name: [start.depths.get(name, 0) if start else 0, end] for name, end in pairs[case.bad_id].depths.items()
        }
        return overlap(span, row.blamed_span or row.span or {})

    return [case for case in failing if not is_answered(case)]


def _by_canary(service: Service, red: Sequence[_Row]) -> dict[int | None, list[_Row]]:
    """The other cases, by the bisection that they wait for. A slower machine explains no crash, so each has its own."""
    with service.database.read() as session:
        slow = select(Entry.case_id).where(Entry.pair_id.in_({case.bad_id for case in red}), Entry.mark == Mark.SLOW)
        slowed = set(session.scalars(slow))
    waiting: dict[int | None, list[_Row]] = defaultdict(list)
    for measures in (False, True):
        alike = [case for case in red if (case.id in slowed) == measures]
        canary_id, own = choose_canary(service, alike[0].id) if len(alike) >= _FEWEST_RED else (None, False)
        waiting[canary_id] += alike[own:]
    return waiting
