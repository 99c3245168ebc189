"""Where a pair lies in history, and which of a case's pairs lie before it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from lastgood.history.ends import further_branch
from lastgood.history.mirrors import Commits, Mirrors
from lastgood.store.bulk import one_of
from lastgood.store.cases import Case
from lastgood.store.tables.base import digest
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark


@dataclass(frozen=True)
class Place:
    commits: Commits
    depths: Mapping[str, int]
    on_branch: bool
    time: float
    # For a further branch: its name, and the depths of the newest pair of the main branch that this one holds.
    branch: str | None = None
    fork: Mapping[str, int] | None = None


def place_of(mirrors: Mirrors, commits: Commits) -> Place:
    """Asks git. A pin that is off its branch counts as its merge base, as in a search."""
    depths, fork, on_branch, branch = {}, {}, True, None
    for mirror in mirrors.holders_first():
        sha = commits[mirror.name]
        # Only the first-parent line counts: on it, the deeper of two commits descends from the other.
        cut_at = mirror.line_leaves_at(sha, mirror.head())
        if cut_at != sha:
            base = mirrors.pinned(mirror, commits) == sha and mirror.merge_base(sha, mirror.head())
            # What the main branch pins belongs to the main branch.
            if (branch or not base) and (further := further_branch(mirror, sha)):
                branch = branch or further
            else:
                sha, on_branch = base or sha, on_branch and bool(base)
        depths[mirror.name], fork[mirror.name] = mirror.depth(sha), mirror.depth(cut_at) if cut_at else 0
    time = max(mirrors[name].time(sha) for name, sha in commits.items())
    if on_branch and branch:
        return Place(commits, depths, on_branch, time, branch, fork)
    return Place(commits, depths, on_branch, time)


def find_pair(session: Session, commits: Commits) -> LedgerPair | None:
    return session.scalar(select(LedgerPair).where(LedgerPair.key == digest(commits)))


def pair_at(session: Session, place: Place) -> LedgerPair:
    """Finds or adds the pair. One that is on a branch keeps its stored place."""
    pair = find_pair(session, place.commits) or LedgerPair(key=digest(place.commits), commits=dict(place.commits))
    if not pair.on_branch:
        pair.depths, pair.depth, pair.time = dict(place.depths), sum(place.depths.values()), place.time
        pair.on_branch, pair.branch, pair.fork = place.on_branch, place.branch, dict(place.fork) if place.fork else None
        session.add(pair)
        session.flush()
    return pair


def pairs_by_id(session: Session, ids: Iterable[int | None]) -> dict[int | None, LedgerPair]:
    wanted = one_of(session, LedgerPair.id, set(filter(None, ids)))
    return {pair.id: pair for pair in session.scalars(select(LedgerPair).where(wanted))}


def newest_before(
    session: Session, case_id: int, marks: Sequence[Mark], depths: Mapping[str, int] | None
) -> LedgerPair | None:
    """The case's newest pair with one of these marks that is an ancestor, in every repository, of that at `depths`."""
    earlier = [LedgerPair.depth < sum(depths.values())] if depths else []
    return _newest_within(session, depths, Entry.case_id == case_id, Entry.mark.in_(marks), *earlier)


def newest_before_place(
    session: Session, case: LedgerCase, marks: Sequence[Mark], place: Place | None
) -> LedgerPair | None:
    """`newest_before` on the case's own branch, or else on the main branch before the place's branch was cut."""
    if not place:
        return newest_before(session, case.id, marks, None)
    own = newest_before(session, case.id, marks, place.depths) if case.branch == place.branch else None
    return own or (before_fork(session, case, marks, place.fork) if place.fork else None)


def on_main_branch(session: Session, case: LedgerCase) -> LedgerCase | None:
    """The case with the same fields on the main branch."""
    return session.scalar(select(LedgerCase).where(LedgerCase.key == Case.of(case, case.test).key))


def before_fork(
    session: Session, case: LedgerCase, marks: Sequence[Mark], fork: Mapping[str, int]
) -> LedgerPair | None:
    """The case's newest pair with one of these marks on the main branch, up to where another was cut."""
    main = on_main_branch(session, case)
    return _newest_within(session, fork, Entry.case_id == main.id, Entry.mark.in_(marks)) if main else None


def _newest_within(
    session: Session, depths: Mapping[str, int] | None, *entries: ColumnElement[bool]
) -> LedgerPair | None:
    marked = select(LedgerPair).join(Entry).where(*entries).order_by(LedgerPair.depth.desc(), LedgerPair.key.desc())
    return next((pair for pair in session.scalars(marked).all() if not depths or pair.lies_within(depths)), None)
