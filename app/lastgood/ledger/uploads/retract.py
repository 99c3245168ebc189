"""Takes an upload back, with the bisections that only it called for."""

from __future__ import annotations

from collections.abc import Collection

from pydantic import Field
from sqlalchemy import ColumnElement, Exists, exists, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from lastgood.bisections.lifecycle import finish
from lastgood.fleet.queues.broker import Task
from lastgood.ledger.cases.corrections import remove_entries
from lastgood.ledger.cases.links import latest_bisection
from lastgood.ledger.cases.places import on_main_branch
from lastgood.ledger.cases.recoveries import look_for_recoveries
from lastgood.ledger.cases.verdicts import drop_verdict
from lastgood.ledger.triage.regressions import bisect_regressions
from lastgood.ledger.triage.starting import unfollow
from lastgood.ledger.uploads.listing import UploadView, find_upload, upload_view
from lastgood.ledger.uploads.pending import settle_pending
from lastgood.service import Service
from lastgood.store.bulk import batches, one_of
from lastgood.store.database import now
from lastgood.store.tables import Bisection, ReportLink, State
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ACTIVE, BLAMELESS
from lastgood.store.tables.ledger import CaseBisection, Entry, LedgerCase, Mark, UploadRecord, UploadState
from lastgood.store.tables.triage import Follower

# A retraction that has not ended after this long has lost its process, and the backlog completes it.
_TAKE_OVER_SECONDS = 600.0
# Links withdrawn in one transaction. Each may cancel a bisection and replay a case.
_BATCH = 100


class Retracted(UploadView):
    cancelled: list[int] = Field(description="The bisections that only this upload called for.")


def retract_upload(service: Service, number: int) -> Retracted:
    """Makes the ledger what it would be without the upload. A pending one is dismissed. Repeating it is safe."""
    with service.database.write() as session:
        upload = find_upload(session, number)
        if upload.state is not UploadState.RETRACTED:
            upload.state, upload.retracted_at = UploadState.RETRACTING, upload.retracted_at or now(session)
            upload.due_at = now(session) + _TAKE_OVER_SECONDS
    cancelled = []
    if upload.state is UploadState.RETRACTING:
        if upload.pair_id:
            cases = remove_entries(service.database, upload)
            cancelled = withdraw_bisections(service, upload.pair_id, cases)
            bisect_regressions(service, cases)
        with service.database.write() as session:
            session.get_one(UploadRecord, number).state = UploadState.RETRACTED
        settle_pending(service, number)
    with service.database.read() as session:
        return Retracted(**vars(upload_view(session, number)), cancelled=cancelled)


def withdraw_bisections(service: Service, pair_id: int, case_ids: Collection[int]) -> list[int]:
    """Unlinks the bisections whose pass or failure was just removed from these cases. Returns those it stopped."""
    with service.database.read() as session:
        active = CaseBisection.bisection_id.in_(
            select(Bisection.id).where(Bisection.state.in_(ACTIVE), Bisection.verdict_kind.is_(None))
        )
        # A slowdown also rests on the nights that made its baseline.
        touched = active & one_of(session, CaseBisection.case_id, case_ids)
        on_pair = (CaseBisection.good_id == pair_id) | (CaseBisection.bad_id == pair_id)
        links = select(CaseBisection).where(~CaseBisection.retracted, CaseBisection.bad_id.is_not(None))
        passed = _said(CaseBisection.good_id, Entry.passed)
        # A finished bisection may have excused its slow night, so there any value will do.
        failed = _said(
            CaseBisection.bad_id, Entry.failed | (Entry.mark == Mark.SLOW) | (Entry.value.is_not(None) & ~active)
        )
        groundless = [
            (link.case_id, link.bisection_id)
            for link, has_failed in session.execute(
                links.add_columns(failed).where(on_pair | touched, ~(passed & failed))
            )
            if not (has_failed and _passed_on_main(session, link))
        ]
    stopped = []
    for batch in batches(groundless, _BATCH):
        with service.database.write() as session:
            stopped += [number for case_id, number in batch if _take_back(service, session, case_id, number)]
    with service.database.write() as session:
        recovered = one_of(session, LedgerCase.id, case_ids), LedgerCase.bad_id.is_(None)
        waiting = select(Follower.case_id).join(LedgerCase).where(*recovered, LedgerCase.needs_bisection)
        unfollow(session, session.scalars(waiting).all())
        session.connection().execute(update(LedgerCase).where(*recovered).values(needs_bisection=False, refusal=None))
        look_for_recoveries(session, case_ids, retracted=True)
    service.broker.wake(Task.ADVANCE, Task.NOTIFY)
    return sorted(stopped)


def _said(
    pair_id: InstrumentedAttribute[int | None], what: ColumnElement[bool] | InstrumentedAttribute[bool]
) -> Exists:
    """Whether an upload, or another bisection's verdict, still says `what` of the link's case on that pair."""
    others = Entry.source != CaseBisection.bisection_id
    return exists().where(Entry.case_id == CaseBisection.case_id, Entry.pair_id == pair_id, others, what)


def _passed_on_main(session: Session, link: CaseBisection) -> bool:
    """A further branch's first failure is bisected from a pass of the main one."""
    case = session.get_one(LedgerCase, link.case_id)
    main = on_main_branch(session, case) if case.branch else None
    passes = select(Entry.case_id).where(Entry.pair_id == link.good_id, Entry.passed)
    return bool(main and session.scalar(passes.where(Entry.case_id == main.id).limit(1)))


def _take_back(service: Service, session: Session, case_id: int, number: int) -> bool:
    """Withdraws one link, and returns whether that stopped the bisection. A bisection with a report goes on."""
    session.get_one(CaseBisection, (case_id, number)).retracted = True
    row, case = session.get_one(Bisection, number), session.get_one(LedgerCase, case_id)
    is_reported = session.scalar(select(ReportLink.report_id).where(ReportLink.bisection_id == number).limit(1))
    standing = select(CaseBisection).where(~CaseBisection.retracted)
    others = standing.where(CaseBisection.bisection_id == number, CaseBisection.bad_id.is_not(None))
    if is_reported and row.verdict:
        return False
    if case.bisection_id == number:
        case.bisection_id = latest_bisection(session, case)
        unfollow(session, [case_id])
    if is_reported:
        return False
    if session.scalar(others.limit(1)):
        drop_verdict(session, row, Entry.case_id == case_id)
        return False
    drop_verdict(session, row)
    if row.verdict_kind in BLAMELESS:
        # It may rest on the wrong result, so the same pairs must not find it again by their key.
        row.range_key = digest(row.range_key, row.id)
    if was_active := row.state.is_active:
        # With a verdict out, only the follow-ups are left to stop.
        finish(service, session, row, State.DONE if row.found else State.CANCELLED)
    return was_active
