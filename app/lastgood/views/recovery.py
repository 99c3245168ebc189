"""What has been done about a culprit since its verdict."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Select, and_, func, or_, select
from sqlalchemy.orm import Session

from lastgood.search.records import Answer, Goal, Kind, Outcome
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection, Message, Run, State, Tryout
from lastgood.views.statuses import wait_words
from lastgood.views.words import count_words, edit_words, pair_words

# With a culprit's SHA, the topics of its messages in the outbox.
ISSUE_TOPIC, REVERT_TOPIC = "culprit ", "revert "
_ANSWERS = {
    Answer.FIXED: ("pass", "fixed"),
    Answer.STILL_FAILS: ("fail", "not fixed"),
    Answer.UNTESTABLE: ("other", "not fixed: it cannot be built or tested, or fails in another way"),
    Answer.NOT_REPRODUCED: ("other", "not shown: the bad pair no longer fails as it did"),
    Answer.BUDGET: ("other", "not shown: the budget ran out"),
}


class TriedCase(BaseModel):
    title: str
    bisection: int | None = Field(description="In a verification, the bisection that found this case's culprit.")
    state: State
    answer: Answer | None = Field(description="For a verification, once it is known.")
    waiting: str | None = None
    error: str | None = None

    @property
    def is_queued(self) -> bool:
        return self.state is State.QUEUED

    @property
    def standing(self) -> tuple[str, str]:
        """A mark's name, and the words."""
        if self.answer:
            return _ANSWERS[self.answer]
        if self.state.is_active:
            return "running", self.waiting or ("queued" if self.is_queued else "under way")
        return ("other", self.error) if self.error else ("skip", self.state)


class TryoutSummary(BaseModel):
    """Some cases tried on a pair: the verification of a fix, or a round of a [[watch]]."""

    id: int
    url: str
    commits: dict[str, str] = Field(description="Those of the fix, or the heads.")
    fixed: bool | None = Field(description="Whether it fixes every case. None until it has ended, and for a round.")
    failed: int = Field(description="For a round, the cases that failed or could not be built.")
    summary: str
    cases: Sequence[TriedCase]
    created_at: datetime
    finished_at: datetime | None

    @property
    def mark(self) -> str:
        ended = {True: "pass", False: "fail", None: "fail" if self.failed else "measured"}[self.fixed]
        return ended if self.finished_at else "running"


class Opened(BaseModel):
    """An issue or a pull request of lastgood's."""

    url: str | None = Field(description="None until GitHub has taken it.")
    at: datetime | None
    error: str | None = Field(description="Why the last attempt failed.")


class Recovery(BaseModel):
    """It is the same for all the bisections that blame one commit."""

    issue: Opened | None = None
    revert: Opened | None = None
    verifications: list[TryoutSummary] = Field([], description="The newest, newest first.")


def broken_by(first: str | None) -> Select[Bisection]:
    """The bisections with this `first_culprit`: for each failure, the newest."""
    # Apart, so that only the index is scanned.
    starting = select(Bisection.id).where(Bisection.culprit.startswith(f"{first} ")).correlate(None)
    with_partner = and_(Bisection.verdict_kind == Kind.INTERACTION, Bisection.id.in_(starting))
    blaming = or_(Bisection.culprit == first, with_partner), Bisection.goal == Goal.BREAK
    newest = select(func.max(Bisection.id)).where(*blaming).group_by(Bisection.identity).correlate(None)
    return select(Bisection).where(Bisection.id.in_(newest)).order_by(Bisection.id)


def cases_of_tryout(session: Session, tryout: Tryout) -> Sequence[Bisection]:
    return session.scalars(select(Bisection).where(Bisection.tryout_id == tryout.id).order_by(Bisection.id)).all()


def recovery_of(session: Session, row: Bisection, base_url: str, verifications: int = 5) -> Recovery | None:
    if not (row.culprit and row.goal is Goal.BREAK):
        return None
    newest = select(Tryout).where(Tryout.culprit == row.first_culprit).order_by(Tryout.id.desc())
    tryouts = session.scalars(newest.limit(verifications)).all()
    return Recovery(
        issue=_opened(session, f"{ISSUE_TOPIC}{row.first_culprit}"),
        revert=_opened(session, f"{REVERT_TOPIC}{row.first_culprit}"),
        verifications=[tryout_summary(session, it, cases_of_tryout(session, it), base_url) for it in tryouts],
    )


def _opened(session: Session, topic: str) -> Opened | None:
    sent = select(Message).where(Message.notifier == "github", Message.topic == topic).order_by(Message.id.desc())
    message = session.scalar(sent.limit(1))
    if not (message and (message.receipt or message.due_at)) or message.body.get("is_withdrawn"):
        return None
    receipt = message.receipt or {}
    return Opened(url=receipt.get("html_url"), at=receipt.get("created_at"), error=message.error)


def tryout_summary(session: Session, tryout: Tryout, rows: Sequence[Bisection], base_url: str) -> TryoutSummary:
    has_answer = tryout.culprit and tryout.finished_at
    red = Bisection.tryout_id == tryout.id, Run.outcome.not_in((Outcome.PASS, Outcome.SKIP))
    failed = len(set(session.scalars(select(Run.bisection_id).join(Bisection).where(*red)))) if tryout.watch else 0
    return TryoutSummary(
        id=tryout.id,
        url=f"{base_url.rstrip('/')}/tryouts/{tryout.id}",
        commits=tryout.commits,
        fixed=all(row.answer is Answer.FIXED for row in rows) if has_answer else None,
        failed=failed,
        summary=_summary(tryout, rows, failed),
        cases=[
            TriedCase(
                title=title_of(row),
                bisection=row.verifies_id,
                state=row.state,
                answer=row.answer,
                waiting=row.wait and wait_words(row.wait),
                error=row.error,
            )
            for row in rows
        ],
        created_at=tryout.created_at,
        finished_at=tryout.finished_at,
    )


def _summary(tryout: Tryout, rows: Sequence[Bisection], failed: int) -> str:
    patches = (edit_words(edit) for edit in tryout.edits or () if edit.patch)
    tried = " with ".join(filter(None, (pair_words(tryout.commits), *patches)))
    subject = tried if tryout.commits else tried[0].upper() + tried[1:]
    cases = title_of(rows[0]) if len(rows) == 1 else count_words(len(rows), "case")
    if not tryout.finished_at:
        return f"Trying {tried} on {cases}."
    if tryout.watch:
        return f"The heads, {tried}, were tried on {cases}" + (f": {failed:,} failed." if failed else ".")
    if not (answers := [row.answer for row in rows if row.answer]):
        return f"The verification of {tried} ended without an answer."
    if (fixed := answers.count(Answer.FIXED)) == len(rows):
        every = {1: cases, 2: "both cases"}.get(fixed, f"all {cases}")
        return f"{subject} fixes {every}."
    if fixed:
        return f"{subject} fixes {fixed:,} of {cases}."
    does_not = "does not" if set(answers) == {Answer.STILL_FAILS} else "is not shown to"
    return f"{subject} {does_not} fix {'any of the ' if len(rows) > 1 else ''}{cases}."
