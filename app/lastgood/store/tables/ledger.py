"""The ledger: what is known of each case on each pair, and where that leaves the case."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from lastgood.store.tables.base import Table

# The source of an entry that uploads made. Any other source is a bisection's id.
UPLOADED = 0


class Status(StrEnum):
    PASSING = "passing"
    # It passed on its newest pair, and failed on the one before.
    RECOVERED = "recovered"
    FAILING = "failing"
    FLAKY = "flaky"


class Mark(StrEnum):
    """What an entry counts as, given those before it."""

    GOOD = "good"
    FAILED = "failed"
    SLOW = "slow"
    LUCKY = "lucky"
    # A verdict found no commit behind a slowdown, so values are compared afresh from here on.
    NEW_LEVEL = "new_level"
    OFF_BRANCH = "off_branch"


class LedgerPair(Table):
    __tablename__ = "ledger_pairs"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    commits: Mapped[dict[str, str]]
    # By repository, and their sum: a pair is always deeper than one that it descends from.
    depths: Mapped[dict[str, Any]]
    depth: Mapped[int]
    on_branch: Mapped[bool]
    # Of its newest commit.
    time: Mapped[float]

    @property
    def order(self) -> tuple[int, str]:
        """Ancestry. The key settles ties, so that arrival never does."""
        return self.depth, self.key

    def lies_within(self, depths: Mapping[str, int]) -> bool:
        """No repository is ahead of these depths."""
        return all(self.depths.get(name, 0) <= depth for name, depth in depths.items())


class LedgerCase(Table):
    __tablename__ = "ledger_cases"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    test: Mapped[str]
    suite: Mapped[str | None]
    model: Mapped[str | None] = mapped_column(index=True)
    device: Mapped[str | None]
    mode: Mapped[str | None]
    dtype: Mapped[str | None]
    test_id: Mapped[str | None]
    hardware: Mapped[str | None]
    variant: Mapped[str | None]
    # Its test's metric at the latest upload.
    higher_is_better: Mapped[bool] = mapped_column(default=True)
    tolerance: Mapped[float | None]
    # None for a case that only verdicts speak of.
    uploaded_at: Mapped[float | None]

    # Its standing, which follows from its entries alone. The status is None while none is on the branch.
    status: Mapped[Status | None]
    good_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    bad_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    newest_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    level: Mapped[float | None]
    rate: Mapped[float | None]
    streak: Mapped[int] = mapped_column(default=0)

    # The bisection of its latest failure, and the one that is tried first for its red night.
    bisection_id: Mapped[int | None] = mapped_column(ForeignKey("bisections.id"), index=True)
    trial_id: Mapped[int | None] = mapped_column(ForeignKey("bisections.id"), index=True)
    # Its failure is owed a bisection, and waits for room in the queue.
    owed: Mapped[bool] = mapped_column(default=False, index=True)
    # Why none could be started. The next upload tries again.
    refusal: Mapped[str | None]

    def link(self, bisection_id: int | None, trial_id: int | None = None) -> None:
        self.bisection_id, self.trial_id, self.owed, self.refusal = bisection_id, trial_id, False, None


class Entry(Table):
    """All that one source says of a case on a pair. Saying it again changes nothing."""

    __tablename__ = "ledger_entries"
    __table_args__ = (Index(None, "pair_id", "mark", "case_id"), Index(None, "source"))

    case_id: Mapped[int] = mapped_column(ForeignKey("ledger_cases.id"), primary_key=True)
    pair_id: Mapped[int] = mapped_column(ForeignKey("ledger_pairs.id"), primary_key=True)
    source: Mapped[int] = mapped_column(primary_key=True)
    passed: Mapped[bool]
    failed: Mapped[bool]
    # The best that was measured.
    value: Mapped[float | None]
    # How often a verdict saw it fail, if not always.
    rate: Mapped[float | None]
    finding: Mapped[dict[str, Any] | None]
    source_url: Mapped[str | None]
    mark: Mapped[Mark]


class PendingUpload(Table):
    """An upload that came before its commits could be looked up."""

    __tablename__ = "pending_uploads"

    # A digest of its content, which is in the file store.
    key: Mapped[str] = mapped_column(primary_key=True)
    commits: Mapped[dict[str, str]]
    results: Mapped[int]
    source_url: Mapped[str | None]
    error: Mapped[str | None]
    due_at: Mapped[float]
    created_at: Mapped[float]
