"""The ledger: what is known of each case on each pair, and where that leaves the case."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from lastgood.store.tables.base import Table

# The source of the entry by which a person accepts a slow night as the new baseline.
ACCEPTANCE = 0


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
    # A verdict found no commit behind this pair's failure or slowdown.
    EXCUSED = "excused"
    # A person has made this pair's value the baseline.
    ACCEPTED = "accepted"
    OFF_BRANCH = "off_branch"


class UploadState(StrEnum):
    # It came before its commits could be looked up.
    PENDING = "pending"
    ENTERED = "entered"
    # Its entries are being removed.
    RETRACTING = "retracting"
    RETRACTED = "retracted"
    # Its commits never appeared.
    EXPIRED = "expired"


class LedgerPair(Table):
    __tablename__ = "ledger_pairs"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    commits: Mapped[dict[str, str]]
    # By repository, and their sum: a pair is always deeper than one that it descends from.
    depths: Mapped[dict[str, Any]]
    depth: Mapped[int]
    # Whether it is on any branch of the config. For a further branch: which, and the depths at which that was cut.
    on_branch: Mapped[bool]
    branch: Mapped[str | None]
    fork: Mapped[dict[str, Any] | None]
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
    # None is the main branch. Each further one has cases of its own.
    branch: Mapped[str | None]
    # Its test's metric at the latest upload.
    higher_is_better: Mapped[bool] = mapped_column(default=True)
    tolerance: Mapped[float | None]
    # None for a case that only verdicts speak of.
    uploaded_at: Mapped[float | None]
    retired_at: Mapped[float | None]

    # The case whose history it has taken over, and the depths that this history covers.
    predecessor_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_cases.id"), index=True)
    inherited_from: Mapped[int | None]
    inherited_to: Mapped[int | None]

    # Its standing, which follows from its entries alone: see `ledger.cases.standing`. The status is None with no entry.
    status: Mapped[Status | None]
    good_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    bad_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    newest_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    level: Mapped[float | None]
    rate: Mapped[float | None]
    streak: Mapped[int] = mapped_column(default=0)
    red_streak: Mapped[int] = mapped_column(default=0, server_default="0")
    start_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    first_depth: Mapped[int | None]
    last_depth: Mapped[int | None]
    slow_until: Mapped[int | None]
    series: Mapped[str | None]
    regressions: Mapped[str | None]

    # The bisection of its latest failure.
    bisection_id: Mapped[int | None] = mapped_column(ForeignKey("bisections.id"), index=True)
    # A verdict or a force-push has changed its regressions, so one of them may now need a bisection.
    needs_triage: Mapped[bool] = mapped_column(default=False, server_default=false(), index=True)
    # One does, and waits for room in the queue.
    needs_bisection: Mapped[bool] = mapped_column(default=False, index=True)
    # Why none could be started. The next upload tries again.
    refusal: Mapped[str | None]


class CaseBisection(Table):
    """A bisection that answers, or once did, for a case."""

    __tablename__ = "case_bisections"

    case_id: Mapped[int] = mapped_column(ForeignKey("ledger_cases.id"), primary_key=True)
    bisection_id: Mapped[int] = mapped_column(ForeignKey("bisections.id"), primary_key=True, index=True)
    # The pass and the failure that called for it, if results did.
    good_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    bad_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    # One of the two has been retracted since.
    retracted: Mapped[bool] = mapped_column(default=False)


class Entry(Table):
    """All that one source says of a case on a pair. Saying it again changes nothing."""

    __tablename__ = "ledger_entries"
    __table_args__ = (Index(None, "pair_id", "mark", "case_id"), Index(None, "source"))

    case_id: Mapped[int] = mapped_column(ForeignKey("ledger_cases.id"), primary_key=True)
    pair_id: Mapped[int] = mapped_column(ForeignKey("ledger_pairs.id"), primary_key=True)
    # A bisection's id, an upload's id negated, or ACCEPTANCE.
    source: Mapped[int] = mapped_column(primary_key=True)
    passed: Mapped[bool]
    failed: Mapped[bool]
    # What was measured, and the further values of an upload that has several. For a verdict that blames nobody,
    # what it measured on its good pair.
    value: Mapped[float | None]
    repeats: Mapped[list[Any] | None]
    # For a new case: how much the values of its siblings varied on that night.
    noise: Mapped[float | None]
    # How often a verdict saw it fail, if not always.
    rate: Mapped[float | None]
    # The depth up to which a verdict has shown it to be slow.
    slow_until: Mapped[int | None]
    finding: Mapped[dict[str, Any] | None]
    source_url: Mapped[str | None]
    mark: Mapped[Mark]
    # True for a copy of the predecessor's.
    inherited: Mapped[bool | None]
    # The case's standing after this pair, so that a replay need not begin at the first night.
    checkpoint: Mapped[str | None]


class UploadRecord(Table):
    __tablename__ = "uploads"

    id: Mapped[int] = mapped_column(primary_key=True)
    # A digest of its results and its link, by which a repeat is known.
    key: Mapped[str] = mapped_column(index=True)
    state: Mapped[UploadState] = mapped_column(index=True)
    # As written, until they have been looked up.
    commits: Mapped[dict[str, str]]
    pair_id: Mapped[int | None] = mapped_column(ForeignKey("ledger_pairs.id"))
    results: Mapped[int]
    # How many of them passed, the hardware that they name, and what its sender was told about reading it.
    passed: Mapped[int | None]
    hardware: Mapped[list[str] | None]
    notes: Mapped[list[str] | None]
    left_out: Mapped[int] = mapped_column(default=0)
    source_url: Mapped[str | None]
    # While it is pending: its results in the file store, why the last try failed, and when the next is due.
    file: Mapped[str | None]
    error: Mapped[str | None]
    due_at: Mapped[float | None] = mapped_column(index=True)
    created_at: Mapped[float]
    # When it was last sent.
    sent_at: Mapped[float]
    retracted_at: Mapped[float | None]

    @property
    def source(self) -> int:
        """Of its entries."""
        return -self.id
