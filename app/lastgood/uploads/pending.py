"""Keeps the uploads that came before their commits could be looked up."""

from __future__ import annotations

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lastgood.ledger.recording import Said
from lastgood.service import Service
from lastgood.store.cases import Case
from lastgood.store.database import now
from lastgood.store.tables.base import digest
from lastgood.store.tables.ledger import PendingUpload
from lastgood.uploads.requests import Upload

_RESULTS = TypeAdapter(list[tuple[Case, Said]])
_RETRY_SECONDS = 60.0
# After this long a commit is not going to appear.
_KEEP_SECONDS = 7 * 86_400


class PendingView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    commits: dict[str, str]
    results: int
    source_url: str | None
    error: str | None = Field(description="Why the last try failed.")
    created_at: datetime


def list_pending(session: Session) -> list[PendingView]:
    rows = session.scalars(select(PendingUpload).order_by(PendingUpload.created_at))
    return [PendingView.model_validate(row) for row in rows]


def keep_pending(service: Service, upload: Upload) -> None:
    content = _RESULTS.dump_json(list(upload.results.items()))
    key = digest(upload.commits, content.decode())
    with service.files.writing(_file(key)) as file:
        file.write(content)
    with service.database.write() as session:
        row = PendingUpload(key=key, commits=upload.commits, results=len(upload.results), source_url=upload.source_url)
        row.created_at = row.due_at = now(session)
        session.merge(row)


def claim_pending(service: Service) -> PendingUpload | None:
    """One that is due. Unless it is settled, it is due again in a while."""
    with service.database.read() as session:
        key = session.scalar(select(PendingUpload.key).where(PendingUpload.due_at <= now(session)).limit(1))
    if not key:
        return None
    with service.database.write() as session:
        if row := session.get(PendingUpload, key):
            row.due_at = now(session) + _RETRY_SECONDS
    return row


def load_pending(service: Service, row: PendingUpload) -> Upload:
    results = _RESULTS.validate_json(service.files.read(_file(row.key)))
    still_tested = {case: said for case, said in results if case.test in service.config.tests}
    return Upload(row.commits, row.source_url, still_tested)


def settle_pending(service: Service, row: PendingUpload, error: str | None = None) -> None:
    with service.database.write() as session:
        if error and now(session) - row.created_at < _KEEP_SECONDS:
            if current := session.get(PendingUpload, row.key):
                current.error = error
            return
        session.execute(delete(PendingUpload).where(PendingUpload.key == row.key))
    service.files.remove(_file(row.key))


def _file(key: str) -> str:
    return f"uploads/{key}.json"
