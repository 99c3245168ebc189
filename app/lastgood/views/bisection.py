"""A bisection and its runs."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import ScalarSelect, and_, bindparam, func, or_, select
from sqlalchemy.orm import Session, aliased, object_session, undefer

from lastgood.errors import NotFoundError
from lastgood.fleet.jobs.edits import Edit
from lastgood.fleet.jobs.records import SEEN_FILES
from lastgood.search.records import Goal, Outcome, Purpose, Source
from lastgood.store.cases import title_of
from lastgood.store.statuses import Mismatch, Stop, StopKind
from lastgood.store.tables import Bisection, Run, RunState, State
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ABANDONED
from lastgood.store.tables.work import BUILD_QUEUE
from lastgood.views.recovery import Recovery, recovery_of
from lastgood.views.statuses import mishap_view, set_aside_words, stop_headline, stop_words, wait_words
from lastgood.views.verdict import CommitView, MishapView, VerdictView
from lastgood.views.words import count_words, duration_words

LARGEST_ID = 2**31 - 1
_Row = TypeVar("_Row")
How = Literal["build", "clean build", "overlay", "mix", "package", "ready", "cached", "none"]


def _successor() -> ScalarSelect[int]:
    other = aliased(Bisection)
    took_over = and_(other.range_key == Bisection.range_key, other.state.not_in(ABANDONED))
    tried_again = and_(Bisection.state == State.ERROR, other.id > Bisection.id, other.state != State.CANCELLED)
    same_failure = other.identity == Bisection.identity, Bisection.state.in_(ABANDONED)
    return select(func.max(other.id)).where(*same_failure, or_(took_over, tried_again)).scalar_subquery()


# For a bisection that was cancelled or ended in error, the one that has taken up its failure since.
# Composing it takes far longer than running it.
SUCCESSOR = _successor()
_SUCCESSOR_OF = select(SUCCESSOR).select_from(Bisection).where(Bisection.id == bindparam("number"))


class Progress(BaseModel):
    candidates: int
    commits_left: int
    minutes_left: float
    no_culprit: float = Field(description="The chance that no commit is at fault.")
    likely: list[CommitView] = Field([], description="What the search points to, until a control confirms it.")

    @property
    def words(self) -> str:
        left = f"{self.commits_left:,} of {count_words(self.candidates, 'commit')} left"
        seconds = self.minutes_left * 60
        return f"{left}, about {duration_words(seconds)} to go" if seconds >= 1 else left


class Spent(BaseModel):
    pairs: int = Field(description="The distinct pairs tried.")
    builds: int
    fetches: int
    runs: int
    seconds: float


class SuspectView(BaseModel):
    commit: CommitView
    weight: float = Field(description="How many times as likely as a usual commit.")
    reason: str


class SteerView(BaseModel):
    """A commit that somebody suspects, or a stretch of commits that they said to skip."""

    kind: Literal["suspect", "skip"]
    first: str
    last: str
    words: str

    @property
    def label(self) -> str:
        return "Suspected" if self.kind == "suspect" else "Skipped"


class RunView(BaseModel):
    id: int
    bisection: int
    purpose: Purpose
    pair: dict[str, str] = Field(
        description="SHA-OTHER has OTHER reverted, SHA+OTHER has it applied, and SHA+OTHER.MASK some of its hunks."
    )
    source: Source
    how: How = Field("build", description="How it came by its build.")
    binary: dict[str, str] | None = Field(
        None, description="For a mix, the pair whose binary this pair's Python is laid over. A mix proves nothing."
    )
    trying: dict[str, str]
    state: RunState
    step: Literal["build", "fetch", "test"]
    worker: str | None
    outcome: Outcome | None
    value: float | None
    margin: float | None = Field(
        None, description="The share of the accuracy tolerance that it used. Above 1 it fails."
    )
    cause: str | None
    line: int | None = Field(description="Where the cause stands in the log.")
    retracted: bool
    set_aside: str | None = Field(None, description="Why it no longer counts, after a mishap.")
    files: list[str]
    seconds: float
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def counts(self) -> bool:
        return not (self.retracted or self.set_aside)


class BisectionSummary(BaseModel):
    id: int
    url: str
    title: str
    state: State
    goal: Goal
    measures: bool = Field(False, description="It searches for a change in a metric.")
    test: str
    suite: str | None
    model: str | None
    device: str | None
    mode: str | None
    dtype: str | None
    test_id: str | None
    hardware: str | None = None
    variant: str | None = None
    good: dict[str, str] | None
    bad: dict[str, str] | None
    given_good: dict[str, str] | None = Field(None, description="As it was given, which may be off the branch.")
    given_bad: dict[str, str] | None = None
    rate: float | None = Field(None, description="How often it fails, as reported.")
    edits: list[Edit] = Field([], description="What `patch` and `use` came to. They are in every checkout.")
    priority: int
    waiting: str | None = Field(description="What it waits for, if anything.")
    stalled: bool = Field(False, description="What it waits for may not come by itself.")
    progress: Progress | None
    verdict: VerdictView | None
    mishaps: list[MishapView] = []
    mismatch: Mismatch | None = Field(None, description="Set when the bad pair fails steadily, but not as reported.")
    superseded_by: int | None = Field(None, description="The later bisection that answers for this failure now.")
    error: str | None
    stop: Stop | None = Field(None, description="Where the search itself has found the error: its kind and its run.")
    seconds: float
    source_url: str | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def stopped_at_mismatch(self) -> bool:
        """Its error is the mismatch, and not a command that works at neither end."""
        return bool(self.stop and self.stop.kind is StopKind.MISMATCH)

    @property
    def is_measured(self) -> bool:
        """Its verdict gives the metric's levels, with its name and unit, which the reported number lacks."""
        return bool(self.verdict and self.verdict.level_after is not None)

    @property
    def error_headline(self) -> str:
        """Its error without a command's output."""
        return stop_headline(self.stop) if self.stop else self.error or ""

    @property
    def sides(self) -> tuple[dict[str, str] | None, dict[str, str] | None]:
        """The good pair and the bad one: those next to the commits named, or else the ends."""
        verdict = self.verdict
        if not (verdict and verdict.before and verdict.after):
            return self.good, self.bad
        return self.goal.good_first(verdict.before, verdict.after)


class BisectionView(BisectionSummary):
    finding: dict[str, Any] | None
    assumed: list[str]
    suspects: list[SuspectView]
    steering: list[SteerView] = []
    spent: Spent
    recovery: Recovery | None = Field(None, description="For a verdict that blames commits for a failure.")
    steps: list[RunView]

    @property
    def builds_words(self) -> str:
        """A package's own builds are not counted."""
        has_others = any(run.how == "package" for run in self.steps)
        return count_words(self.spent.builds, "framework build" if has_others else "build")


def find_row(session: Session, table: type[_Row], number: int, missing: str) -> _Row:
    """By a number that somebody has typed, which may be too large for the database."""
    if row := session.get(table, number) if 0 < number <= LARGEST_ID else None:
        return row
    raise NotFoundError(missing)


def find_bisection(session: Session, number: int) -> Bisection:
    """The bisection, or the one that it has joined."""
    missing = f"There is no bisection {number}. List them with `lastgood status`."
    if (row := find_row(session, Bisection, number, missing)).tryout_id:
        raise NotFoundError(missing)
    return find_bisection(session, row.joined_id) if row.joined_id else row


def find_run(session: Session, number: int) -> Run:
    return find_row(session, Run, number, f"There is no run {number}. A bisection lists its runs as its steps.")


def runs_of(session: Session, row: Bisection, with_environment: bool = False) -> list[Run]:
    runs = select(Run).where(Run.bisection_id == row.id).order_by(Run.id)
    return list(session.scalars(runs.options(undefer(Run.environment)) if with_environment else runs))


def url_of(base_url: str, number: int) -> str:
    return f"{base_url.rstrip('/')}/bisections/{number}"


def summary_of(row: Bisection, base_url: str) -> BisectionSummary:
    return BisectionSummary(**_fields(BisectionSummary, row, base_url))


def view_of(session: Session, row: Bisection, base_url: str) -> BisectionView:
    runs = runs_of(session, row)
    done = [run for run in runs if run.state is RunState.DONE]
    spent = Spent(
        pairs=len({digest(run.pair) for run in done}),
        builds=sum(run.builds for run in runs),
        fetches=sum(run.fetches for run in runs),
        runs=len(done),
        seconds=row.seconds,
    )
    derived = {"spent": spent, "steps": list(map(run_view, runs)), "recovery": recovery_of(session, row, base_url)}
    return BisectionView(**_fields(BisectionView, row, base_url) | derived)


def _stored(view: type[BaseModel], row: Bisection | Run) -> dict[str, Any]:
    """The row's columns that the view has too. An empty one leaves its field at its default."""
    values = {name: getattr(row, name, None) for name in view.model_fields}
    return {name: value for name, value in values.items() if value is not None or view.model_fields[name].is_required()}


def _fields(view: type[BaseModel], row: Bisection, base_url: str) -> dict[str, Any]:
    fields = _stored(view, row) | {"url": url_of(base_url, row.id), "title": title_of(row)}
    fields["waiting"] = row.wait and wait_words(row.wait)
    fields["mishaps"] = list(map(mishap_view, row.mishaps or ()))
    fields["edits"] = [edit.shown for edit in row.edits or ()]
    if row.stop:
        fields["error"] = stop_words(row.stop, row.id, row.mismatch)
    if row.state in ABANDONED and "superseded_by" not in fields and (session := object_session(row)):
        fields["superseded_by"] = session.scalar(_SUCCESSOR_OF, {"number": row.id})
    return fields


def run_view(run: Run) -> RunView:
    making = "fetch" if run.source is Source.FETCHED else "build"
    derived: dict[str, Any] = {
        "bisection": run.bisection_id,
        "step": making if run.queue == BUILD_QUEUE else "test",
        "line": (run.finding or {}).get("line"),
        "set_aside": run.set_aside and set_aside_words(run.set_aside),
        "files": (files := sorted(run.files.keys() - set(SEEN_FILES))),
        "seconds": run.build_seconds + run.test_seconds,
    }
    if run.purpose is Purpose.LAYERS and run.outcome is Outcome.OTHER and files and not run.finding:
        # The recorder ran to its end. It is not the test, so it need not print the test's `pass_pattern`.
        derived |= {"outcome": Outcome.PASS, "cause": None}
    return RunView.model_validate(_stored(RunView, run) | derived)
