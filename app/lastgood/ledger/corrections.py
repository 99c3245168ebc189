"""Takes an upload's entries out, and retires cases."""

from __future__ import annotations

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.ledger.history import find_case
from lastgood.ledger.listing import CaseView, case_views, cases_where
from lastgood.ledger.replay import replay
from lastgood.ledger.succession import settle_successors
from lastgood.ledger.tracks import save_tracks, tracks_by_id
from lastgood.store.bulk import batches, one_of
from lastgood.store.database import Database, now
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, UploadRecord


def remove_entries(database: Database, config: Config, upload: UploadRecord) -> list[int]:
    """Returns their cases, which stand as if it had never come. If it is cut short, calling it again completes it."""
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
    settle_successors(database, config, depth)
    return ids


def _restore_upload_times(session: Session, upload: UploadRecord, ids: list[int]) -> None:
    own = Entry.case_id == LedgerCase.id, Entry.inherited.is_(None)
    latest = select(func.max(UploadRecord.sent_at)).join(Entry, UploadRecord.id == -Entry.source).where(*own)
    set_by_it = update(LedgerCase).where(one_of(session, LedgerCase.id, ids), LedgerCase.uploaded_at <= upload.sent_at)
    restored = func.coalesce(latest.scalar_subquery(), LedgerCase.unlisted_at)
    session.connection().execute(set_by_it.values(uploaded_at=restored))


def set_retired(database: Database, config: Config, number: int, retired: bool) -> CaseView:
    """A retired case keeps its history and goes on taking results, but holds nothing back and starts nothing."""
    with database.write() as session:
        case = find_case(session, number)
        case.retired_at = (case.retired_at or now(session)) if retired else None
        return case_views(session, config, cases_where(LedgerCase.id == number))[0]
