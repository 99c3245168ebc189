"""Reports, and the bisections that they start."""

from __future__ import annotations

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, ForeignKey, Index, text, true
from sqlalchemy.orm import Mapped, mapped_column, validates

from lastgood.fleet.jobs.edits import Edit
from lastgood.logs.findings import IN_TEST
from lastgood.logs.records import FailureKind
from lastgood.search.records import Answer, Goal, Kind, Mishap, Verdict
from lastgood.store.statuses import Corrections, Mismatch, Stop, Wait
from lastgood.store.tables.base import Record, Table

_JOINABLE = text("state NOT IN ('cancelled', 'error')")


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"
    ERROR = "error"

    @property
    def is_active(self) -> bool:
        return self in ACTIVE


ACTIVE = (State.QUEUED, State.RUNNING)
# A new report of the same failure starts afresh.
ABANDONED = (State.CANCELLED, State.ERROR)
# The verdicts that say that no commit is at fault.
BLAMELESS = (Kind.ENVIRONMENT, Kind.FLAKY, Kind.NOT_REPRODUCED)


class Report(Table):
    __tablename__ = "reports"

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    # The masked log's key in the file store, until it expires.
    log: Mapped[str | None]
    parsed: Mapped[dict[str, Any]]
    # What the sender said beside the log, and the file's name.
    fields: Mapped[dict[str, Any] | None]
    source_url: Mapped[str | None]
    created_at: Mapped[float]


class ReportLink(Table):
    __tablename__ = "report_links"

    report_id: Mapped[int] = mapped_column(ForeignKey("reports.id"), primary_key=True)
    bisection_id: Mapped[int] = mapped_column(ForeignKey("bisections.id"), primary_key=True, index=True)


class Bisection(Table):
    __tablename__ = "bisections"
    __table_args__ = (
        Index(
            "uq_bisections_search",
            "identity",
            "range_key",
            unique=True,
            sqlite_where=_JOINABLE,
            postgresql_where=_JOINABLE,
        ),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[State] = mapped_column(index=True)
    # A digest of the case as reported, the signature and the goal.
    identity: Mapped[str] = mapped_column(index=True)
    goal: Mapped[Goal]
    test: Mapped[str]
    suite: Mapped[str | None]
    model: Mapped[str | None]
    device: Mapped[str | None]
    mode: Mapped[str | None]
    dtype: Mapped[str | None]
    test_id: Mapped[str | None]
    hardware: Mapped[str | None]
    variant: Mapped[str | None]
    # None until the bad pair shows a failure, when the report described none.
    finding: Mapped[dict[str, Any] | None]
    # How the bad pair fails, if not as reported.
    mismatch: Mapped[Mismatch | None] = mapped_column(Record(Mismatch))
    # Python that is run in place of a test of the config.
    script: Mapped[str | None] = mapped_column(deferred=True)
    # What `patch` and `use` came to. They are in all its runs, and in the keys of their builds.
    edits: Mapped[list[Edit] | None] = mapped_column(Record(list[Edit]))
    rate: Mapped[float | None]
    source_url: Mapped[str | None]

    # The versions as written, and the ends that they came to. The ends are None until the mirrors are there.
    asked_good: Mapped[dict[str, str]]
    asked_bad: Mapped[dict[str, str]]
    start: Mapped[dict[str, str] | None] = mapped_column("start_pair")
    end: Mapped[dict[str, str] | None] = mapped_column("end_pair")
    # The older pair as it was given, where that lies off the branch and `start` is its merge base, or older still.
    given_start: Mapped[dict[str, str] | None]
    # The ranges of all its reports, once they differ.
    asked_ranges: Mapped[list[Any] | None]
    open_ended: Mapped[bool] = mapped_column(default=False)
    range_key: Mapped[str] = mapped_column(index=True)
    # By repository, the depths of the ends; and of the commits blamed, once there are any.
    span: Mapped[dict[str, Any] | None]
    blamed_span: Mapped[dict[str, Any] | None]
    assumed: Mapped[list[str]] = mapped_column(default=list)
    # Set when its range, once known, turned out to overlap another's. That one answers for it.
    joined_id: Mapped[int | None] = mapped_column(ForeignKey("bisections.id"))
    # The earlier bisections that its culprit would answer for, and the later one that answers for it.
    replaces: Mapped[list[Any] | None]
    superseded_by: Mapped[int | None]

    priority: Mapped[int] = mapped_column(default=0)
    # Started by results and not by a person, so within the daily budget.
    automatic: Mapped[bool] = mapped_column(default=False)
    start_first: Mapped[bool] = mapped_column(default=False)
    corrections: Mapped[Corrections] = mapped_column(Record(Corrections), default=Corrections())
    # The bumps whose packages the search has asked for.
    opened_pins: Mapped[list[str] | None]
    # Its suspected and skipped commits, as people are shown them.
    steering: Mapped[list[Any] | None]
    # The recipe of its latest build, and the one kind of machine that measures its metric.
    recipe: Mapped[str | None]
    measures: Mapped[bool] = mapped_column(default=False)
    machine: Mapped[str | None]

    # When to advance it next. `version` rises with every change that advancing depends on.
    due_at: Mapped[float | None] = mapped_column(index=True)
    version: Mapped[int] = mapped_column(default=0)
    wait: Mapped[Wait | None] = mapped_column(Record(Wait))
    # It waits for something that may not come soon, so others over its range go ahead.
    stalled: Mapped[bool] = mapped_column(default=False)
    progress: Mapped[dict[str, Any] | None]
    suspects: Mapped[list[Any]] = mapped_column(default=list)
    seconds: Mapped[float] = mapped_column(default=0.0)

    # The search's own verdict, from which follow-ups go on, and the one shown to people.
    found: Mapped[Verdict | None] = mapped_column(Record(Verdict))
    verdict: Mapped[dict[str, Any] | None]
    verdict_kind: Mapped[Kind | None]
    # The SHAs blamed, joined by spaces: verdicts group by it.
    culprit: Mapped[str | None] = mapped_column(index=True)
    # The same for each second cause, and the text that a search for a commit goes through. Both follow the verdict.
    second_culprits: Mapped[list[str] | None]
    blamed_text: Mapped[str | None]
    # When its case was seen to pass again. It follows the verdict too.
    fixed_at: Mapped[float | None]
    # The later pair that is tried: the branches' heads when the follow-ups came to them, or a tryout's pair.
    head: Mapped[dict[str, str] | None]
    # Set on a row that is no search but a case of a tryout. In a verification, the bisection that it copies, and the
    # answer.
    tryout_id: Mapped[int | None] = mapped_column(index=True)
    verifies_id: Mapped[int | None]
    answer: Mapped[Answer | None]
    # What has changed an outcome and is no commit. The runs decide it, and this is a copy for the pages.
    mishaps: Mapped[list[Mishap] | None] = mapped_column(Record(list[Mishap]))
    # In the state `error`: what the search has found, or else the message of whatever failed.
    stop: Mapped[Stop | None] = mapped_column(Record(Stop))
    error: Mapped[str | None]

    created_at: Mapped[float]
    updated_at: Mapped[float]
    finished_at: Mapped[float | None]

    @validates("verdict")
    def _index_verdict(self, _: str, verdict: dict[str, Any] | None) -> dict[str, Any] | None:
        causes = [cause["commits"] for cause in (verdict, *verdict["second_causes"])] if verdict else []
        self.second_culprits = [" ".join(it["sha"] for it in commits) for commits in causes[1:] if commits] or None
        named = [it for commits in causes for commit in commits for it in (commit, *commit.get("brought_in_by", ()))]
        self.blamed_text = "\n".join(map(_searchable, named)) or None
        fixed = verdict and verdict.get("fixed")
        self.fixed_at = datetime.fromisoformat(fixed["at"]).timestamp() if fixed else None
        return verdict

    @property
    def good(self) -> dict[str, str] | None:
        return self.start if self.goal is Goal.BREAK else self.end

    @property
    def bad(self) -> dict[str, str] | None:
        return self.end if self.goal is Goal.BREAK else self.start

    @property
    def given_good(self) -> dict[str, str] | None:
        return (self.goal is Goal.BREAK and self.given_start) or self.good

    @property
    def given_bad(self) -> dict[str, str] | None:
        return (self.goal is Goal.FIX and self.given_start) or self.bad

    @property
    def first_culprit(self) -> str | None:
        """What follows a verdict is filed under it, so a partner that a follow-up adds changes nothing."""
        return self.culprit and (self.culprit if self.verdict_kind is Kind.RANGE else self.culprit.partition(" ")[0])

    @property
    def is_refused(self) -> bool:
        """Its versions turned out to be wrong after it was accepted. That concerns only its sender."""
        return self.state is State.ERROR and self.span is None

    @property
    def fails_to_build(self) -> bool:
        """The failure is the project's own build, so a pair that builds has passed. A model's kernels are not that."""
        finding = self.finding or {}
        is_of_a_test = self.model or self.test_id or IN_TEST in finding.get("details", ())
        return finding.get("kind") == FailureKind.BUILD and not is_of_a_test

    def touch(self, moment: float) -> None:
        """Have it advanced again, and void any step being worked out from older facts."""
        self.version += 1
        self.due_at = self.updated_at = moment


# For every list and count of bisections.
IS_SEARCH = Bisection.tryout_id.is_(None)


def _searchable(commit: dict[str, Any]) -> str:
    number = f" #{commit['pull_request']}" if commit["pull_request"] else ""
    return f"{commit['repo']} {commit['sha']} {commit['subject']} {commit['author']}{number}"


def among(numbers: frozenset[int] | None) -> ColumnElement[bool]:
    """None stands for all bisections."""
    return true() if numbers is None else Bisection.id.in_(numbers)
