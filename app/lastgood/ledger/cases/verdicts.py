"""Enters in the ledger what a verdict has proven, and removes it when the verdict is taken back."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from lastgood.config.scripts import is_script
from lastgood.history.mirrors import Commits, Mirrors
from lastgood.ledger.cases.links import mention
from lastgood.ledger.cases.places import Place, find_pair, pair_at, place_of
from lastgood.ledger.cases.replay import regressions_of, tracks_of, update_standings
from lastgood.ledger.cases.succession import update_successors
from lastgood.search.records import STEADY_RATE, Goal, Kind, Outcome, is_patched
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection
from lastgood.store.tables.base import digest
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark
from lastgood.views.verdict import VerdictView

Places = Mapping[str, Place]


@dataclass(frozen=True)
class _Side:
    commits: Commits
    passed: bool = False
    failed: bool = False
    rate: float | None = None
    rerun: float | None = None


def verdict_places(mirrors: Mirrors, row: Bisection, verdict: VerdictView) -> Places:
    """Where the pairs lie that `take_verdict` needs. Asks git, so call it beforehand."""
    pairs = [side.commits for side in _sides(row, verdict)]
    if pairs and row.bad and _is_slowdown(row):
        pairs.append(row.bad)
    # A pair with a commit inside a pin names a package too, and is none that CI could test.
    whole = (commits for commits in pairs if set(commits) == {mirror.name for mirror in mirrors})
    return {digest(commits): place_of(mirrors, commits) for commits in whole}


def take_verdict(session: Session, row: Bisection, verdict: VerdictView, places: Places) -> None:
    """Replaces the entries of this bisection. A pair that is not in `places` counts only if the ledger has it."""
    drop_verdict(session, row)
    if is_script(row.test) or row.edits:
        return
    case = Case.of(row, row.test)
    end = places.get(digest(row.bad)) if _is_slowdown(row) else None
    for side in _sides(row, verdict):
        if not (pair := _pair(session, side.commits, places)):
            continue
        [track] = tracks_of(session, {case.key: case}, pair.branch)
        entry = Entry(case_id=track.id, pair_id=pair.id, source=row.id, mark=Mark.GOOD)
        entry.passed, entry.failed, entry.rate, entry.value = side.passed, side.failed, side.rate, side.rerun
        entry.finding = row.finding if side.failed else None
        if side.failed and end and end.on_branch and end.branch == pair.branch:
            entry.slow_until = sum(end.depths.values())
        session.merge(entry)
        _update(session, [track.id], pair.depth)
        mention(session, track.id, row.id)
        known = session.get_one(LedgerCase, track.id, populate_existing=True)
        # While it searched, it answered for every regression in its range.
        known.needs_triage = True
        is_latest = [it.is_proven for it in regressions_of(known.regressions)] == [True] and known.bad_id == pair.id
        if side.failed and row.goal is Goal.BREAK and (is_latest or not known.bisection_id):
            known.bisection_id = row.id


def drop_verdict(session: Session, row: Bisection, *conditions: ColumnElement[bool]) -> None:
    """Removes the bisection's entries: all of them, or those that meet the conditions."""
    said = Entry.source == row.id, *conditions
    if entries := session.execute(select(Entry.case_id, LedgerPair.depth).join(LedgerPair).where(*said)).all():
        session.execute(delete(Entry).where(*said))
        _update(session, {entry.case_id for entry in entries}, min(entry.depth for entry in entries))


def excuse_cases(session: Session, row: Bisection, ids: Collection[int]) -> None:
    """The bisection found the machine at fault on its bad pair, which goes for these cases too."""
    if pair := find_pair(session, row.bad or {}):
        for number in ids:
            excuse = Entry(case_id=number, pair_id=pair.id, source=row.id, passed=False, failed=False)
            excuse.mark = Mark.EXCUSED if pair.on_branch else Mark.OFF_BRANCH
            session.merge(excuse)
        _update(session, ids, pair.depth)


def _pair(session: Session, commits: Commits, places: Places) -> LedgerPair | None:
    place = places.get(digest(commits))
    pair = pair_at(session, place) if place and place.on_branch else find_pair(session, commits)
    return pair if pair and pair.on_branch else None


def _update(session: Session, ids: Collection[int], depth: int) -> None:
    update_standings(session, ids, depth)
    update_successors(session, ids)


def _is_slowdown(row: Bisection) -> bool:
    return row.measures and row.goal is Goal.BREAK


def _sides(row: Bisection, verdict: VerdictView) -> list[_Side]:
    """The proven pairs, but for those that hold a patch of lastgood's own, which nobody else can check out."""
    return [side for side in _proven(row, verdict) if not any(is_patched(sha) for sha in side.commits.values())]


def _proven(row: Bisection, verdict: VerdictView) -> Iterator[_Side]:
    if verdict.commits:
        good, bad = row.goal.good_first(verdict.before, verdict.after)
        good_rate, bad_rate = row.goal.good_first(verdict.rate_before, verdict.rate_after)
        fails_otherwise = any(run.pair == good and run.outcome is Outcome.OTHER for run in verdict.proof)
        if good and (good_rate or 0) <= STEADY_RATE and not fails_otherwise:
            yield _Side(good, passed=True)
        if bad:
            yield _Side(bad, failed=True, rate=_flaky(bad_rate))
        if _is_slowdown(row):
            # The later steps of a drift. Only their slow sides are entered: the pair before each is slow too.
            yield from (_Side(later.after, failed=True) for later in verdict.second_causes if later.after)
        if verdict.fixed and verdict.fixed.seen_by == "head":
            yield _Side(verdict.fixed.commits, passed=True)
    elif row.bad and verdict.kind is Kind.FLAKY:
        failures = sum(run.outcome is Outcome.FAIL for run in verdict.proof)
        # The rule of succession: a few runs never give a rate of 0 or 1.
        yield _Side(row.bad, failed=True, rate=(failures + 1) / (len(verdict.proof) + 2))
    elif row.bad and row.goal is Goal.BREAK and verdict.kind in (Kind.NOT_REPRODUCED, Kind.ENVIRONMENT):
        # Neither a pass nor a failure: it excuses what CI saw on this one pair.
        yield _Side(row.bad, rerun=verdict.level_before)


def _flaky(rate: float | None) -> float | None:
    return max(rate, STEADY_RATE) if rate is not None and rate < 1 - STEADY_RATE else None
