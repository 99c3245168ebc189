"""What people correct in the ledger: they take an upload's entries out, and retire cases."""

from __future__ import annotations

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.ledger.cases.history import find_case
from lastgood.ledger.cases.listing import CaseView, case_views, cases_where
from lastgood.ledger.cases.replay import replay, save_tracks, tracks_by_id
from lastgood.ledger.cases.succession import settle_successors
from lastgood.store.bulk import batches, one_of
from lastgood.store.database import Database, now
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, UploadRecord, UploadState

_RECENT_UPLOADS = 100


def remove_entries(database: Database, upload: UploadRecord) -> list[int]:
    """Removes the upload's entries and returns their cases. If it is cut short, calling it again completes it."""
    with database.read() as session:
        depth = session.get_one(LedgerPair, upload.pair_id).depth
        ids = list(session.scalars(select(Entry.case_id).where(Entry.source == upload.source)))
    for batch in batches(ids):
        with database.write() as session:
            theirs = one_of(session, Entry.case_id, batch), Entry.pair_id == upload.pair_id
            session.connection().execute(delete(Entry).where(*theirs, Entry.source == upload.source))
            tracks = tracks_by_id(session, batch)
            replay(session, tracks, depth)
            save_tracks(session, tracks)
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


def set_retired(database: Database, config: Config, number: int, retired: bool) -> CaseView:
    """A retired case keeps its history and goes on taking results, but holds nothing back and starts nothing."""
    with database.write() as session:
        case = find_case(session, number)
        case.retired_at = (case.retired_at or now(session)) if retired else None
        return case_views(session, config, cases_where(LedgerCase.id == number))[0]
