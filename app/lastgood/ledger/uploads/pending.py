"""Keeps the uploads that came before their commits could be looked up."""

from __future__ import annotations

import secrets

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.ledger.cases.recording import CaseResult, content_key, summarize
from lastgood.ledger.uploads.requests import Upload
from lastgood.service import Service
from lastgood.store.cases import Case
from lastgood.store.database import now
from lastgood.store.tables.ledger import UploadRecord, UploadState

_RESULTS = TypeAdapter(list[tuple[Case, CaseResult]])
_RETRY_SECONDS = 60.0
# After this long a commit is not going to appear.
_KEEP_SECONDS = 7 * 86_400


def waiting_as(service: Service, upload: Upload) -> int | None:
    """The id of a pending upload with the same commits and results, if there is one."""
    with service.database.read() as session:
        return _twin(session, upload)


def keep_pending(service: Service, upload: Upload) -> int:
    file = f"uploads/{secrets.token_hex(16)}.json"
    with service.files.writing(file) as kept:
        kept.write(_RESULTS.dump_json(list(upload.results.items())))
    with service.database.write() as session:
        if not (number := _twin(session, upload)):
            row = UploadRecord(key=_key(upload), state=UploadState.PENDING, commits=upload.commits, file=file)
            row.left_out, row.source_url = upload.left_out.total(), upload.source_url
            summarize(row, upload.results, upload.all_notes)
            row.created_at = row.sent_at = row.due_at = now(session)
            session.add(row)
            session.flush()
            return row.id
    service.files.remove(file)
    return number


def claim_pending(service: Service) -> UploadRecord | None:
    """An upload that is due for another try. It comes due again in a minute, unless `settle_pending` ends that."""
    with service.database.read() as session:
        number = session.scalar(select(UploadRecord.id).where(UploadRecord.due_at <= now(session)).limit(1))
    if not number:
        return None
    with service.database.write() as session:
        row = session.get_one(UploadRecord, number)
        row.due_at = row.due_at and now(session) + _RETRY_SECONDS
    return row if row.due_at else None


def load_pending(service: Service, row: UploadRecord) -> Upload:
    results = _RESULTS.validate_json(service.files.read(row.file or ""))
    still_tested = {case: said for case, said in results if case.test in service.config.tests}
    return Upload(row.commits, row.source_url, still_tested)


def settle_pending(service: Service, number: int, error: str | None = None) -> None:
    """Ends the tries of an upload that was entered or retracted. With an `error`, they go on for up to a week."""
    with service.database.write() as session:
        row = session.get_one(UploadRecord, number)
        if error and row.state is UploadState.PENDING:
            row.error = error
            if now(session) - row.created_at < _KEEP_SECONDS:
                return
            row.state = UploadState.EXPIRED
        file, row.file = row.file, None
        if row.state is not UploadState.RETRACTING:
            row.due_at = None
    if file:
        service.files.remove(file)


def _twin(session: Session, upload: Upload) -> int | None:
    waiting = session.scalars(select(UploadRecord).where(UploadRecord.state == UploadState.PENDING))
    alike = [row for row in waiting if row.commits == upload.commits]
    key = _key(upload) if alike else None
    return next((row.id for row in alike if row.key == key), None)


def _key(upload: Upload) -> str:
    return content_key({case.key: said for case, said in upload.results.items()}, upload.source_url)
