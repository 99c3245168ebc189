"""Triage: finds the cases with a regression that no bisection answers for, and queues them for one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lastgood.ledger.cases.filters import in_use
from lastgood.ledger.cases.history import find_case
from lastgood.ledger.cases.listing import CaseView, case_views, cases_where
from lastgood.ledger.triage.red_nights import choose_canary
from lastgood.ledger.triage.starting import queue_for_bisection, start_waiting
from lastgood.ledger.triage.unanswered import Unanswered, unanswered
from lastgood.service import Service
from lastgood.store.bulk import one_of
from lastgood.store.tables.ledger import LedgerCase
from lastgood.views.words import count_words

# Fewer failures are no sign of a common cause, however small the upload.
_FEWEST_RED = 3


def bisect_regressions(service: Service, ids: Collection[int], advanced: Collection[int] = ()) -> list[str]:
    """Triages these cases, of which the `advanced` ones have a newer pair than before. Returns notes for the sender."""
    with service.database.read() as session:
        theirs = one_of(session, LedgerCase.id, ids), in_use()
        found = unanswered(session, *theirs, ~LedgerCase.needs_bisection, retrying=advanced)
        machine = LedgerCase.device, LedgerCase.hardware
        passing = select(*machine, func.count()).where(*theirs, LedgerCase.bad_id.is_(None)).group_by(*machine)
        green = Counter({(device, hardware): count for device, hardware, count in session.execute(passing)})
    by_machine = defaultdict(list)
    # A case waits as a whole, so its newest regression stands for it.
    for one in {it.case.id: it for it in found}.values():
        by_machine[one.case.device, one.case.hardware].append(one)
    notes = []
    for key, red in by_machine.items():
        is_red_night = len(red) >= _FEWEST_RED and len(red) > green[key]
        for canary_id, waiting in (_by_canary(service, red) if is_red_night else {None: red}).items():
            with service.database.write() as session:
                queue_for_bisection(session, [it.case.id for it in waiting], canary_id)
            if canary_id:
                notes.append(
                    f"Most of this upload turned red, so bisection {canary_id} tries its good pair first, "
                    f"before {count_words(len(waiting), 'other case')}."
                )
    start_waiting(service)
    return notes


def _by_canary(service: Service, red: Sequence[Unanswered]) -> dict[int | None, list[Unanswered]]:
    """The other cases, by the bisection that they wait for. A slower machine explains no crash, so each has its own."""
    waiting: dict[int | None, list[Unanswered]] = defaultdict(list)
    for measures in (False, True):
        alike = [it for it in red if it.regression.is_slowdown == measures]
        canary_id, is_first = choose_canary(service, alike[0]) if len(alike) >= _FEWEST_RED else (None, False)
        waiting[canary_id] += alike[1:] if is_first else alike
    return waiting


def triage_changed(service: Service) -> bool:
    """Triages the cases whose regressions have changed without an upload, as by a verdict. False if there are none."""
    with service.database.read() as session:
        if not session.scalar(select(LedgerCase.id).where(LedgerCase.needs_triage).limit(1)):
            return False
    with service.database.write() as session:
        taken = update(LedgerCase).where(LedgerCase.needs_triage).values(needs_triage=False)
        ids = session.scalars(taken.returning(LedgerCase.id)).all()
    bisect_regressions(service, ids)
    return True


def correct_case(
    service: Service, number: int, correction: Callable[[Session, LedgerCase, bool], None], value: bool
) -> CaseView:
    """Applies `set_retired` or `set_accepted`, and bisects the case if that leaves it red."""
    with service.database.write() as session:
        correction(session, find_case(session, number), value)
    bisect_regressions(service, [number])
    with service.database.read() as session:
        return case_views(session, service.config, cases_where(LedgerCase.id == number))[0]
