"""Asks git how a range lies to the earlier bisections of its failure, so that no transaction has to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.bisections.snapshots.ranges import Range, Relation, range_of
from lastgood.errors import ConflictError
from lastgood.history.ends import Ends
from lastgood.history.mirrors import Commits, Mirrors
from lastgood.service import Service
from lastgood.store.bulk import one_of
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.base import digest
from lastgood.store.tables.bisections import ABANDONED


def same_failures(session: Session, identities: Iterable[str]) -> dict[str, list[Bisection]]:
    """The bisections of these failures that nobody has cancelled, by identity and newest first."""
    alike = one_of(session, Bisection.identity, identities), Bisection.state != State.CANCELLED
    found = defaultdict(list)
    for row in session.scalars(select(Bisection).where(*alike).order_by(Bisection.id.desc())):
        found[row.identity].append(row)
    return found


def rival_of(session: Session, row: Bisection, range_key: str) -> int | None:
    """The other bisection that searches this range for the same failure. The database allows only one."""
    same_search = Bisection.identity == row.identity, Bisection.range_key == range_key, Bisection.id != row.id
    return session.scalar(select(Bisection.id).where(*same_search, Bisection.state.not_in(ABANDONED)))


def need_no_rival(session: Session, row: Bisection) -> None:
    if other := rival_of(session, row, row.range_key):
        raise ConflictError(f"Bisection {other} has taken over the search of bisection {row.id}. Use that one.")


def related(service: Service, found: Range, identities: Iterable[str]) -> Range:
    with service.database.read() as session:
        others = {_key(row): row for rows in same_failures(session, identities).values() for row in rows if row.span}
    return replace(found, relations={key: _relation(service, found.ends, row) for key, row in others.items()})


def relation_to(found: Range, other: Bisection) -> Relation | None:
    """None if the other has no range, or has come or changed since git was asked."""
    return found.relations.get(_key(other))


def _key(row: Bisection) -> str:
    return digest(row.range_key, row.culprit, row.given_start, row.open_ended)


def _relation(service: Service, ends: Ends, other: Bisection) -> Relation:
    mirrors, start, end = service.mirrors, other.start or {}, other.end or {}
    shared = [mirror for mirror in mirrors if mirror.name in end]
    # Of two commits in one history, the merge base is the older.
    bases = {it.name: it.merge_base(ends.end[it.name], end[it.name]) or "" for it in shared}
    same_history = bool(bases) and all(base in (ends.end[name], end[name]) for name, base in bases.items())
    overlaps = same_history and any(
        not any(mirrors.holds(pair, {name: base}) for pair in (ends.start, start)) for name, base in bases.items()
    )
    return Relation(
        same_history=same_history,
        follows=mirrors.holds(ends.start, end),
        culprit_at_start=_holds_culprit(mirrors, ends.start, other),
        culprit_at_end=_holds_culprit(mirrors, ends.end, other),
        covering=range_of(service, _covering(mirrors, ends, other)) if overlaps else None,
    )


def _holds_culprit(mirrors: Mirrors, pair: Commits, other: Bisection) -> bool:
    commits = other.verdict["commits"] if other.verdict else ()
    # A pair holds a commit inside a pin by holding its outermost bump.
    blamed = [[commit, *commit.get("brought_in_by", ())][-1] for commit in commits]
    return all(it["repo"] in pair and mirrors.holds(pair, {it["repo"]: it["sha"]}) for it in blamed)


def _covering(mirrors: Mirrors, ends: Ends, other: Bisection) -> Ends:
    """A start that somebody gave goes before one that is only as far as a search may step back."""
    theirs = Ends(
        {**ends.start, **(other.start or {})},
        {**ends.end, **(other.end or {})},
        other.open_ended,
        given_start=other.given_start,
    )
    given = [one for one in (theirs, ends) if one.given_start or not one.open_ended] or [theirs]
    start, end = {}, {}
    for mirror in mirrors:
        name = mirror.name
        end[name] = max(theirs.end[name], ends.end[name], key=mirror.depth)
        bases = [mirror.line_leaves_at(one.start[name], end[name]) or one.start[name] for one in given]
        start[name] = min(bases, key=mirror.depth)
    oldest = next((one for one in given if one.start == start), Ends(start, end, open_ended=False))
    return Ends(start, end, oldest.open_ended, given_start=oldest.given_start)
