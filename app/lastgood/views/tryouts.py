"""A tryout with its runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lastgood.store.tables import Bisection, Run, RunState, Tryout
from lastgood.views.bisection import RunView, find_row, run_view
from lastgood.views.recovery import TriedCase, TryoutSummary, cases_of_tryout, tryout_summary
from lastgood.views.runs import remark_on
from lastgood.views.tallies import Tally, are_queued, tallies_of


class TriedCaseView(TriedCase):
    pair: dict[str, str] = Field(description="The pair that is tried. Any other among the runs is the bad pair.")
    runs: list[RunView]

    @property
    def is_queued(self) -> bool:
        return are_queued(self.runs)

    @property
    def sides(self) -> list[tuple[str, Tally]]:
        """The runs on each pair, after the words for it."""
        tried = "With the fix" if self.bisection else "The heads"
        tallies = tallies_of(run for run in self.runs if run.state is not RunState.CANCELLED)
        tallies.sort(key=lambda tally: tally.pair != self.pair)
        return [(tried if tally.pair == self.pair else "The bad pair", tally) for tally in tallies]

    @property
    def remark(self) -> str | None:
        """Why a run was neither a pass nor the failure."""
        return next(filter(None, map(remark_on, self.runs[::-1])), None)


class TryoutView(TryoutSummary):
    cases: Sequence[TriedCaseView]
    upload: int | None = Field(description="For a round, the upload by which its results are in the ledger.")


def find_tryout(session: Session, number: int) -> Tryout:
    missing = f"There is no tryout {number}. A bisection lists the verifications of its culprit."
    return find_row(session, Tryout, number, missing)


def tryout_view(session: Session, number: int, base_url: str) -> TryoutView:
    tryout, runs = find_tryout(session, number), defaultdict(list)
    for run in session.scalars(select(Run).join(Bisection).where(Bisection.tryout_id == number).order_by(Run.id)):
        runs[run.bisection_id].append(run_view(run))
    rows = cases_of_tryout(session, tryout)
    summary = tryout_summary(session, tryout, rows, base_url)
    cases = [
        TriedCaseView(**vars(case), pair=row.head or {}, runs=runs[row.id])
        for case, row in zip(summary.cases, rows, strict=True)
    ]
    return TryoutView(**vars(summary) | {"cases": cases}, upload=tryout.upload_id)


def current_tryouts(session: Session, most: int) -> list[TryoutSummary]:
    """Those under way, and the latest round of the watches."""
    latest = select(func.max(Tryout.id)).where(Tryout.watch.is_not(None)).scalar_subquery()
    current = select(Tryout).where(Tryout.finished_at.is_(None) | (Tryout.id == latest)).order_by(Tryout.id.desc())
    listed = session.scalars(current.limit(most)).all()
    return [tryout_summary(session, it, cases_of_tryout(session, it), "") for it in listed]
