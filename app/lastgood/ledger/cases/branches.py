"""Keeps the ledger's pairs true to the branches, after a force-push, a merge, or a branch that the config now names."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lastgood.history.mirror import Mirror, RemoteError
from lastgood.history.mirrors import Mirrors
from lastgood.ledger.cases.places import Place, find_pair, pair_at, place_of
from lastgood.ledger.cases.replay import tracks_of, update_standings
from lastgood.ledger.cases.succession import settle_successors
from lastgood.store.bulk import batches, one_of, update_rows
from lastgood.store.cases import Case
from lastgood.store.database import Database
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark

# By branch, the commits on its first-parent line.
_Lines = Mapping[str, Collection[str]]


def moved_pairs(database: Database, mirrors: Mirrors, tonight: Place) -> list[Place]:
    """The new places of the pairs that have left their branch, or come onto one. Asks git."""
    names = {mirror.name for mirror in mirrors}
    with database.read() as session:
        pairs = [pair for pair in session.scalars(select(LedgerPair)) if set(pair.commits) == names]
    depth = sum(tonight.depths.values())
    # A branch that was reset to an older commit looks like a late upload, until it is fetched.
    is_late = any(pair.on_branch and pair.branch == tonight.branch and pair.depth > depth for pair in pairs)
    if is_late or _misplaced(mirrors, pairs):
        with suppress(RemoteError):
            mirrors.refresh_for()
            return [_new_place(mirrors, pair) for pair in _misplaced(mirrors, pairs)]
    return []


def _misplaced(mirrors: Mirrors, pairs: Sequence[LedgerPair]) -> list[LedgerPair]:
    # A shallow history cannot show that it lacks a commit.
    if not pairs or any(mirror.boundary for mirror in mirrors):
        return []
    lines = {it.name: it.first_parent_lines(min(pair.depths[it.name] for pair in pairs)) for it in mirrors}
    # The pairs of a branch that was deleted, or that the config no longer names, stay as they are.
    followed = {None, *(branch for its_lines in lines.values() for branch in its_lines)}
    return [
        pair
        for pair in pairs
        if pair.branch in followed
        and pair.on_branch != all(_is_on(mirrors, it, lines[it.name], pair) for it in mirrors)
    ]


def _is_on(mirrors: Mirrors, mirror: Mirror, lines: _Lines, pair: LedgerPair) -> bool:
    """Whether the pair's commit of this repository lets it be on a branch, in the place that it has."""
    sha = pair.commits[mirror.name]
    is_of_main = pair.on_branch and not pair.branch
    if any(sha in line for branch, line in lines.items() if branch == mirror.repo.branch or not is_of_main):
        return True
    if not mirror.repo.pinned_by:
        return False
    if pair.on_branch:
        # A pin that was off the line from the start was given the depth of its merge base, and has not moved.
        return mirror.obtain(sha) and mirror.depth(sha) != pair.depths[mirror.name]
    return mirrors.written_pin(mirror, pair.commits[mirror.repo.pinned_by.repo]) == sha


def _new_place(mirrors: Mirrors, pair: LedgerPair) -> Place:
    if all(mirrors[name].has(sha) for name, sha in pair.commits.items()):
        return place_of(mirrors, pair.commits)
    # A mirror that was cloned after the force-push never had the commit.
    return Place(pair.commits, pair.depths, on_branch=False, time=pair.time)


def move_pairs(database: Database, places: Sequence[Place]) -> None:
    """Takes these pairs' results out of the standings, and enters again those that are on a branch now."""
    with database.read() as session:
        leaving = {it.id: it for place in places if (it := find_pair(session, place.commits)) and it.on_branch}
        theirs = one_of(session, Entry.pair_id, leaving)
        ids = session.scalars(select(Entry.case_id).where(theirs).distinct()).all()
    depth = min((pair.depth for pair in leaving.values()), default=0)
    for batch in batches(ids):
        with database.write() as session:
            _take_off(session, batch, leaving, depth)
    if leaving:
        with database.write() as session:
            # Again, for any entry that was made meanwhile.
            late = session.scalars(select(Entry.case_id).where(theirs, Entry.mark != Mark.OFF_BRANCH)).all()
            _take_off(session, set(late), leaving, depth)
            session.execute(update(LedgerPair).where(LedgerPair.id.in_(leaving)).values(on_branch=False))
        settle_successors(database, depth, set(ids))
    for place in places:
        with database.write() as session:
            pair = pair_at(session, place)
        if admitted := admit(database, pair):
            settle_successors(database, pair.depth, set(admitted))


def _take_off(session: Session, ids: Collection[int], pair_ids: Collection[int], depth: int) -> None:
    theirs = one_of(session, Entry.case_id, ids), one_of(session, Entry.pair_id, pair_ids)
    session.connection().execute(update(Entry).where(*theirs).values(mark=Mark.OFF_BRANCH, checkpoint=None))
    update_standings(session, ids, depth)


def admit(database: Database, pair: LedgerPair) -> list[int]:
    """Lets the pair's entries count, if it has come onto a branch. Returns the cases that have gained some."""
    with database.read() as session:
        kept = select(Entry.case_id).where(Entry.pair_id == pair.id, Entry.mark == Mark.OFF_BRANCH)
        ids = session.scalars(kept.distinct()).all() if pair.on_branch else []
    admitted = []
    for batch in batches(ids):
        with database.write() as session:
            admitted += _admit(session, pair, batch)
    return admitted


def _admit(session: Session, pair: LedgerPair, ids: list[int]) -> list[int]:
    """Moves the pair's entries to the cases of its branch. While it was off the branch, they were the main one's."""
    cases = session.scalars(select(LedgerCase).where(LedgerCase.id.in_(ids))).all()
    tracks = tracks_of(session, {Case.of(case, case.test).key: Case.of(case, case.test) for case in cases}, pair.branch)
    copied = []
    for case, track in zip(cases, tracks, strict=True):
        moved = update(Entry).where(Entry.case_id == case.id, Entry.pair_id == pair.id)
        session.connection().execute(moved.values(case_id=track.id, mark=Mark.GOOD))
        metric = {"higher_is_better": case.higher_is_better, "tolerance": case.tolerance}
        copied.append({"id": track.id, "uploaded_at": case.uploaded_at, **metric})
    update_rows(session, LedgerCase, copied)
    update_standings(session, [track.id for track in tracks], pair.depth)
    return [track.id for track in tracks]
