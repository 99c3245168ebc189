"""The uploads that the ledger has taken, or has yet to."""

from __future__ import annotations

from collections import Counter, defaultdict
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Select, and_, func, select
from sqlalchemy.orm import Session

from lastgood.store.bulk import one_of
from lastgood.store.tables.ledger import CaseBisection, Entry, LedgerPair, Mark, UploadRecord, UploadState
from lastgood.views.bisection import find_row


class UploadView(BaseModel):
    id: int
    state: UploadState
    commits: dict[str, str]
    branch: str | None = Field(description="Set if its pair is on a further branch.")
    off_branch: bool = Field(description="Its pair is on no branch of the config, so it moves nothing.")
    results: int
    passed: int | None = Field(description="Null for an upload that an earlier release retracted or left pending.")
    failed: int | None
    slowed: int = Field(description="Passes that count as failures, by their metric.")
    left_out: int
    hardware: list[str] = Field(description="What its results name.")
    notes: list[str] = Field(description="The results and the files that were left out, and why.")
    bisections: list[int] = Field(description="Those that its results started.")
    source_url: str | None
    error: str | None = Field(description="Why the last try to enter it failed.")
    created_at: datetime
    retracted_at: datetime | None

    @property
    def remark(self) -> str:
        where = "off the branch" if self.off_branch else self.branch
        return "; ".join(filter(None, (where, self.error, *self.notes[:1])))


class UploadPage(BaseModel):
    items: list[UploadView]
    total: int


def find_upload(session: Session, number: int) -> UploadRecord:
    missing = f"There is no upload {number}. List them with `lastgood uploads list`."
    return find_row(session, UploadRecord, number, missing)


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
    rows = session.execute(query).all()
    pair_ids = {pair.id for _, pair in rows if pair}
    own = Entry.case_id == CaseBisection.case_id, Entry.pair_id == CaseBisection.bad_id
    links = select(Entry.source, CaseBisection.bisection_id).join(Entry, and_(*own)).distinct()
    links = links.where(one_of(session, CaseBisection.bad_id, pair_ids), ~CaseBisection.retracted)
    bisections = defaultdict(list)
    for source, number in session.execute(links.order_by(CaseBisection.bisection_id)):
        bisections[source].append(number)
    slow = one_of(session, Entry.pair_id, pair_ids), Entry.mark == Mark.SLOW, Entry.passed, Entry.inherited.is_(None)
    slowed = Counter(session.scalars(select(Entry.source).where(*slow)))
    return [
        UploadView.model_validate(
            vars(row)
            | {"branch": pair and pair.branch, "off_branch": bool(pair and not pair.on_branch)}
            | {"failed": None if row.passed is None else row.results - row.passed, "slowed": slowed[row.source]}
            | {"hardware": row.hardware or [], "notes": row.notes or [], "bisections": bisections[row.source]}
        )
        for row, pair in rows
    ]
