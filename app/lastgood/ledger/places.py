"""Where a pair lies in history."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.history.mirrors import Commits, Mirrors
from lastgood.store.tables.base import digest
from lastgood.store.tables.ledger import LedgerPair


@dataclass(frozen=True)
class Place:
    commits: Commits
    depths: Mapping[str, int]
    on_branch: bool
    time: float


def place_of(mirrors: Mirrors, commits: Commits) -> Place:
    """Asks git. A pin that is off its branch counts as its merge base, as in a search."""
    depths, on_branch = {}, True
    for mirror in mirrors:
        sha = commits[mirror.name]
        # Only first parents count: there depth and ancestry are one, and a later merge changes nothing.
        if mirror.line_leaves_at(sha, mirror.head()) != sha:
            base = mirrors.pinned(mirror, commits) == sha and mirror.merge_base(sha, mirror.head())
            sha, on_branch = base or sha, on_branch and bool(base)
        depths[mirror.name] = mirror.depth(sha)
    return Place(commits, depths, on_branch, max(mirrors[name].time(sha) for name, sha in commits.items()))


def find_pair(session: Session, commits: Commits) -> LedgerPair | None:
    return session.scalar(select(LedgerPair).where(LedgerPair.key == digest(commits)))


def pair_at(session: Session, place: Place) -> LedgerPair:
    pair = find_pair(session, place.commits)
    if pair is None:
        pair = LedgerPair(
            key=digest(place.commits),
            commits=dict(place.commits),
            depths=dict(place.depths),
            depth=sum(place.depths.values()),
            on_branch=place.on_branch,
            time=place.time,
        )
        session.add(pair)
        session.flush()
    return pair


def pairs_by_id(session: Session, ids: Iterable[int | None]) -> dict[int | None, LedgerPair]:
    wanted = set(ids) - {None}
    return {pair.id: pair for pair in session.scalars(select(LedgerPair).where(LedgerPair.id.in_(wanted)))}
