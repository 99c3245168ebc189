"""Lets the results on a pair count once it turns out to be on a branch."""

from __future__ import annotations

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.history.mirrors import Mirrors
from lastgood.ledger.cases.places import pair_at, place_of
from lastgood.ledger.cases.replay import replay, save_tracks, tracks_by_id, tracks_of
from lastgood.ledger.cases.succession import settle_successors
from lastgood.store.bulk import batches, update_rows
from lastgood.store.cases import Case
from lastgood.store.database import Database
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark

# Each costs a few calls of git, while a sender waits.
_MOST_LOOKED_AT = 30


def admit_earlier_nights(database: Database, config: Config, mirrors: Mirrors, branch: str) -> None:
    """A branch's nights from before the config named it were kept as off the branch. Its first upload finds them."""
    with database.read() as session:
        if session.scalar(
            select(LedgerCase.id).where(LedgerCase.branch == branch, LedgerCase.uploaded_at > 0).limit(1)
        ):
            return
        kept = select(Entry).where(Entry.pair_id == LedgerPair.id, Entry.mark == Mark.OFF_BRANCH).exists()
        pairs = session.scalars(select(LedgerPair).where(kept).order_by(LedgerPair.id.desc()).limit(_MOST_LOOKED_AT))
        known = [pair.commits for pair in pairs if set(pair.commits) == set(config.repo_names)]
    for commits in reversed(known):
        if all(mirrors[name].has(sha) for name, sha in commits.items()):
            place = place_of(mirrors, commits)
            with database.write() as session:
                pair = pair_at(session, place)
            if admitted := admit(database, pair):
                settle_successors(database, pair.depth, set(admitted))


def admit(database: Database, pair: LedgerPair) -> list[int]:
    """Returns the cases that have gained entries."""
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
    metrics = {track.id: track.metric for track in tracks_by_id(session, ids)}
    tracks = tracks_of(session, {case.key: Case.of(case, case.test) for case in cases}, pair.branch)
    times = []
    for case, track in zip(cases, tracks, strict=True):
        moved = update(Entry).where(Entry.case_id == case.id, Entry.pair_id == pair.id)
        session.connection().execute(moved.values(case_id=track.id, mark=Mark.GOOD))
        track.metric = metrics[case.id]
        times.append({"id": track.id, "uploaded_at": case.uploaded_at})
    replay(session, tracks, pair.depth)
    save_tracks(session, tracks)
    update_rows(session, LedgerCase, times)
    return [track.id for track in tracks]
