"""A culprit's way from its verdict back to green, and how long each stage took."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from lastgood.search.records import Answer
from lastgood.store.tables import Bisection, Run, Tryout
from lastgood.views.recovery import Recovery, broken_by
from lastgood.views.words import duration_words


@dataclass(frozen=True)
class Milestone:
    mark: str
    label: str
    # How long it took, or what holds it up.
    detail: str = ""
    url: str | None = None


def milestones_of(session: Session, row: Bisection, recovery: Recovery | None) -> list[Milestone]:
    return list(_milestones(session, row, recovery)) if recovery else []


def _milestones(session: Session, row: Bisection, recovery: Recovery) -> Iterator[Milestone]:
    """The first is timed from the report, and the others from the verdict."""
    facts = func.count(), func.count(Bisection.fixed_at), func.max(Bisection.fixed_at), func.min(Bisection.id)
    cases, green, green_at, first, ended = session.execute(
        broken_by(row.first_culprit).with_only_columns(*facts, func.max(Bisection.finished_at)).order_by(None)
    ).one()
    leader = session.get_one(Bisection, first)
    proof = Run.id.in_([it["run"] for it in (leader.verdict or {}).get("proof", ())])
    found = session.scalar(select(func.max(Run.finished_at)).where(proof)) or leader.finished_at or leader.updated_at

    def after(moment: float) -> str:
        return f"after {duration_words(moment - found)}" if moment > found else "before the verdict"

    yield Milestone("pass", "found", f"in {duration_words(max(found - leader.created_at, 0))}")
    for label, opened in (("issue", recovery.issue), ("revert", recovery.revert)):
        if opened and opened.at:
            # GitHub counts whole seconds, by its own clock.
            yield Milestone("pass", f"{label} opened", after(max(opened.at.timestamp(), found + 0.1)), opened.url)
        elif opened:
            yield Milestone(
                "other" if opened.error else "running", f"opening the {label}", "", opened.error and "/notifications"
            )
    unfixed = exists().where(Bisection.tryout_id == Tryout.id, Bisection.answer.is_distinct_from(Answer.FIXED))
    tried = [*session.execute(select(Tryout, unfixed).filter_by(culprit=row.first_culprit).order_by(Tryout.id))]
    if verified := next((it for it, is_unfixed in tried if it.finished_at and not is_unfixed), None):
        yield Milestone("pass", "fix verified", after(verified.finished_at), f"/tryouts/{verified.id}")
    elif trying := next((it for it, _ in tried[::-1] if not it.finished_at), None):
        yield Milestone("running", "verifying a fix", "", f"/tryouts/{trying.id}")
    if green == cases and green_at is not None:
        # The follow-ups only came upon that fix, so their time is not the time that it took.
        by_head = (leader.verdict or {})["fixed"]["seen_by"] == "head" and green_at <= (ended or green_at)
        yield Milestone("pass", "green again", "already" if by_head else after(green_at))
    else:
        yield Milestone("fail", "not green yet", f"{green:,} of {cases:,} cases pass" if green else "")
