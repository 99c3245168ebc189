"""What people correct in the ledger: they remove an upload's entries, retire cases and accept slowdowns."""

from __future__ import annotations

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lastgood.errors import ConflictError
from lastgood.ledger.cases.replay import update_standings
from lastgood.ledger.cases.succession import settle_successors, update_successors
from lastgood.store.bulk import batches, one_of
from lastgood.store.database import Database, now
from lastgood.store.tables.ledger import ACCEPTANCE, Entry, LedgerCase, LedgerPair, Mark, UploadRecord, UploadState

_RECENT_UPLOADS = 100


def remove_entries(database: Database, upload: UploadRecord) -> list[int]:
    """Removes the upload's entries and returns their cases. If it is cut short, calling it again completes it."""
    with database.read() as session:
        depth = session.get_one(LedgerPair, upload.pair_id).depth
        ids = list(session.scalars(select(Entry.case_id).where(Entry.source == upload.source)))
    for batch in batches(ids):
        with database.write() as session:
            theirs = one_of(session, Entry.case_id, batch), Entry.pair_id == upload.pair_id
            session.connection().execute(delete(Entry).where(*theirs, Entry.source.in_((upload.source, ACCEPTANCE))))
            update_standings(session, batch, depth)
            _restore_upload_times(session, upload, batch)
    settle_successors(database, depth)
    return ids


def _restore_upload_times(session: Session, upload: UploadRecord, ids: list[int]) -> None:
    """Resets each case's `uploaded_at` to its latest other upload. Recent uploads are tried first, as it is faster."""
    theirs = one_of(session, LedgerCase.id, ids), LedgerCase.uploaded_at <= upload.sent_at
    left = set(session.scalars(select(LedgerCase.id).where(*theirs)))
    before = select(UploadRecord).where(
        UploadRecord.state == UploadState.ENTERED, UploadRecord.sent_at <= upload.sent_at
    )
    own = Entry.inherited.is_(None)
    for other in session.scalars(before.order_by(UploadRecord.sent_at.desc()).limit(_RECENT_UPLOADS)).all():
        in_it = select(Entry.case_id).where(Entry.pair_id == other.pair_id, Entry.source == other.source, own)
        if found := set(session.scalars(in_it.where(one_of(session, Entry.case_id, left)))):
            _set_upload_time(session, found, other.sent_at)
        if not (left := left - found):
            return
    latest = select(func.max(UploadRecord.sent_at)).join(Entry, UploadRecord.id == -Entry.source)
    latest = latest.where(Entry.case_id == LedgerCase.id, own)
    _set_upload_time(session, left, latest.scalar_subquery())


def _set_upload_time(session: Session, ids: set[int], moment: object) -> None:
    session.connection().execute(
        update(LedgerCase).where(one_of(session, LedgerCase.id, ids)).values(uploaded_at=moment)
    )


def set_retired(session: Session, case: LedgerCase, retired: bool) -> None:
    """A retired case keeps its history and goes on taking results, but holds nothing back and starts nothing."""
    case.retired_at = (case.retired_at or now(session)) if retired else None


def set_accepted(session: Session, case: LedgerCase, accepted: bool) -> None:
    """Makes a slow case's newest value its baseline, or takes back the latest such acceptance."""
    entries = select(Entry, LedgerPair).join(LedgerPair).where(Entry.case_id == case.id)
    if accepted:
        found = session.execute(entries.where(Entry.pair_id == case.newest_id, Entry.mark == Mark.SLOW)).first()
        if not found:
            raise ConflictError(f"Case {case.id} is not slow on its newest pair, so there is no slowdown to accept.")
        acceptance = Entry(case_id=case.id, pair_id=case.newest_id, source=ACCEPTANCE, mark=Mark.ACCEPTED)
        acceptance.passed = acceptance.failed = False
        session.add(acceptance)
    else:
        found = session.execute(entries.where(Entry.source == ACCEPTANCE).order_by(LedgerPair.depth.desc())).first()
        if not found:
            raise ConflictError(f"No slowdown of case {case.id} has been accepted, so there is nothing to undo.")
        session.delete(found.Entry)
    update_standings(session, [case.id], found.LedgerPair.depth)
    update_successors(session, [case.id])
