"""Enters what a verdict has proven, until it is retracted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lastgood.history.mirrors import Commits, Mirrors
from lastgood.ledger.places import Place, find_pair, pair_at, place_of
from lastgood.ledger.replay import replay
from lastgood.ledger.standing import Track
from lastgood.ledger.tracks import save_tracks, tracks_of, tracks_where
from lastgood.search.records import STEADY_RATE, Goal, Kind, Outcome, split_reverts
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection
from lastgood.store.tables.ledger import Entry, LedgerCase, Mark
from lastgood.views.verdict import VerdictView


@dataclass(frozen=True)
class _Side:
    commits: Commits
    passed: bool = False
    failed: bool = False
    rate: float | None = None


def verdict_depths(mirrors: Mirrors, row: Bisection, verdict: VerdictView) -> dict[str, int]:
    """The depths for `take_verdict`, which leave out pairs off the branch. Asks git, so call it beforehand."""
    places = (place_of(mirrors, side.commits) for side in _sides(row, verdict))
    return {sha: place.depths[name] for place in places if place.on_branch for name, sha in place.commits.items()}


def take_verdict(session: Session, row: Bisection, verdict: VerdictView, depths: Mapping[str, int]) -> None:
    """It replaces whatever the bisection said before. A pair without depths counts only if the ledger knows it."""
    drop_verdict(session, row)
    moment = max((commit.time.timestamp() for commit in verdict.commits), default=row.created_at)
    for side in _sides(row, verdict):
        pair = find_pair(session, side.commits)
        if not pair and all(sha in depths for sha in side.commits.values()):
            by_repo = {name: depths[sha] for name, sha in side.commits.items()}
            pair = pair_at(session, Place(side.commits, by_repo, on_branch=True, time=moment))
        if not pair or not pair.on_branch:
            continue
        [track] = tracks_of(session, [Case.of(row, row.test)])
        entry = Entry(case_id=track.id, pair_id=pair.id, source=row.id, mark=Mark.OFF_BRANCH)
        entry.passed, entry.failed, entry.rate = side.passed, side.failed, side.rate
        session.add(entry)
        _work_out(session, [track])
        case = session.get_one(LedgerCase, track.id)
        if side.failed and row.goal is Goal.BREAK and (track.standing.bad_id == pair.id or not case.bisection_id):
            case.link(row.id)


def drop_verdict(session: Session, row: Bisection) -> None:
    spoken_of = select(Entry.case_id).where(Entry.source == row.id)
    tracks = tracks_where(session, LedgerCase.id.in_(spoken_of))
    session.execute(delete(Entry).where(Entry.source == row.id))
    _work_out(session, tracks)


def clear_slowdowns(session: Session, row: Bisection, cases: Sequence[LedgerCase]) -> None:
    """The bisection found the machine slower, which goes for these cases too: they are compared afresh."""
    slow = [case for case in cases if case.bad_id]
    for case in slow:
        said = {"passed": False, "failed": False, "mark": Mark.NEW_LEVEL}
        session.merge(Entry(case_id=case.id, pair_id=case.bad_id, source=row.id, **said))
    _work_out(session, tracks_where(session, LedgerCase.id.in_([case.id for case in slow])))


def _work_out(session: Session, tracks: Sequence[Track]) -> None:
    replay(session, tracks)
    save_tracks(session, tracks)


def _sides(row: Bisection, verdict: VerdictView) -> list[_Side]:
    """Nobody can check out our own reverts, so a pair with one is of no use in the ledger."""
    return [side for side in _proven(row, verdict) if not any(split_reverts(sha)[1] for sha in side.commits.values())]


def _proven(row: Bisection, verdict: VerdictView) -> Iterator[_Side]:
    if verdict.commits:
        sides = [(verdict.before, verdict.rate_before), (verdict.after, verdict.rate_after)]
        (good, good_rate), (bad, bad_rate) = sides if row.goal is Goal.BREAK else reversed(sides)
        if good and (good_rate or 0) <= STEADY_RATE:
            yield _Side(good, passed=True)
        if bad:
            yield _Side(bad, failed=True, rate=_flaky(bad_rate))
    elif row.bad and verdict.kind is Kind.FLAKY:
        failures = sum(run.outcome is Outcome.FAIL for run in verdict.proof)
        # The rule of succession: a few runs never give a rate of 0 or 1.
        yield _Side(row.bad, failed=True, rate=(failures + 1) / (len(verdict.proof) + 2))
    elif row.bad and row.measures and verdict.kind in (Kind.NOT_REPRODUCED, Kind.ENVIRONMENT):
        yield _Side(row.bad)


def _flaky(rate: float | None) -> float | None:
    return max(rate, STEADY_RATE) if rate is not None and rate < 1 - STEADY_RATE else None
