"""Tryouts: some cases tried on a pair, to verify a fix or to watch the heads."""

from __future__ import annotations

from sqlalchemy.orm import Mapped, mapped_column

from lastgood.fleet.jobs.edits import Edit
from lastgood.store.tables.base import Record, Table


class Tryout(Table):
    """Each of its cases is a row of `bisections` that searches nothing, so its runs are scheduled like any others."""

    __tablename__ = "tryouts"

    id: Mapped[int] = mapped_column(primary_key=True)
    # For a verification the SHA of the culprit, and for a round the key of its [[watch]].
    culprit: Mapped[str | None] = mapped_column(index=True)
    watch: Mapped[str | None] = mapped_column(index=True)
    # The commits of the fix, or the heads.
    commits: Mapped[dict[str, str]]
    # The fix's patches, which go on top of those commits or the bad pair's.
    edits: Mapped[list[Edit] | None] = mapped_column(Record(list[Edit]))
    created_at: Mapped[float]
    finished_at: Mapped[float | None]
    # The upload by which a round's results are in the ledger.
    upload_id: Mapped[int | None]
