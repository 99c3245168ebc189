"""The uploads that the ledger has taken, or has yet to."""

from __future__ import annotations

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from lastgood.errors import NotFoundError
from lastgood.store.tables.ledger import LedgerPair, UploadRecord, UploadState
from lastgood.views.bisection import LARGEST_ID


class UploadView(BaseModel):
    id: int
    state: UploadState
    commits: dict[str, str]
    branch: str | None = Field(description="Set if its pair is on a further branch.")
    off_branch: bool = Field(description="Its pair is on no branch of the config, so it moves nothing.")
    results: int
    left_out: int
    source_url: str | None
    error: str | None = Field(description="Why the last try to enter it failed.")
    created_at: datetime
    retracted_at: datetime | None

    @property
    def remark(self) -> str:
        left_out = f"{self.left_out:,} left out" if self.left_out else None
        return "; ".join(
            filter(None, (self.branch, "off the branch" if self.off_branch else None, left_out, self.error))
        )


class UploadPage(BaseModel):
    items: list[UploadView]
    total: int


def find_upload(session: Session, number: int) -> UploadRecord:
    if not (row := session.get(UploadRecord, number) if 0 < number <= LARGEST_ID else None):
        raise NotFoundError(f"There is no upload {number}. List them with `lastgood uploads list`.")
    return row


def upload_view(session: Session, number: int) -> UploadView:
    return _views(session, _with_pairs().where(UploadRecord.id == find_upload(session, number).id))[0]


def list_uploads(session: Session, state: UploadState | None, limit: int | None, offset: int = 0) -> UploadPage:
    fitting = [UploadRecord.state == state] if state else []
    page = _with_pairs().where(*fitting).order_by(UploadRecord.id.desc()).limit(limit).offset(offset)
    total = session.scalar(select(func.count(UploadRecord.id)).where(*fitting)) or 0
    return UploadPage(items=_views(session, page), total=total)


def _with_pairs() -> Select[UploadRecord, LedgerPair]:
    return select(UploadRecord, LedgerPair).outerjoin(LedgerPair)


def _views(session: Session, query: Select[UploadRecord, LedgerPair]) -> list[UploadView]:
    return [
        UploadView.model_validate(
            vars(row) | {"branch": pair and pair.branch, "off_branch": bool(pair and not pair.on_branch)}
        )
        for row, pair in session.execute(query)
    ]
