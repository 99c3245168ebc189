"""A case that gains a hardware or a variant succeeds the one that had none, and inherits its history."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, product
from typing import Any

from sqlalchemy import ColumnElement, Row, case, delete, func, insert, null, or_, select, true
from sqlalchemy.orm import Session, aliased

from lastgood.ledger.cases.links import link, mention
from lastgood.ledger.cases.replay import key_on, replay, save_tracks, tracks_by_id
from lastgood.store.bulk import batches, one_of, update_rows
from lastgood.store.cases import SUBJECT_FIELDS, Case
from lastgood.store.database import Database
from lastgood.store.tables import Bisection
from lastgood.store.tables.ledger import ACCEPTANCE, Entry, LedgerCase, LedgerPair, Mark

# Cases to a transaction. Each may copy a whole history.
_BATCH = 200

_Row = Row[*tuple[Any, ...]]
_COPIED = [it.name for it in Entry.__table__.c if it.name not in ("case_id", "inherited", "checkpoint")]


@cache
def superseded() -> ColumnElement[bool]:
    """True for a case whose results now go to a successor. A newer result of its own makes it false again."""
    old, new = aliased(LedgerCase), aliased(LedgerCase)
    moved_on = old.last_depth <= new.first_depth, old.last_depth < new.last_depth
    return LedgerCase.id.in_(select(old.id).join(new, new.predecessor_id == old.id).where(*moved_on))


def settle_successors(database: Database, depth: int, changed: Collection[int] | None = None) -> None:
    """Chooses predecessors again after the `changed` cases, or any, have gained or lost entries at `depth`."""
    may_succeed = LedgerCase.hardware.is_not(None), LedgerCase.variant.is_not(None)
    began_since = (LedgerCase.first_depth >= depth) & or_(*may_succeed)
    emptied = LedgerCase.first_depth.is_(None) & LedgerCase.predecessor_id.is_not(None)
    own = LedgerCase.id, LedgerCase.key, LedgerCase.test, LedgerCase.first_depth
    with database.read() as session:
        subject = (getattr(LedgerCase, name) for name in SUBJECT_FIELDS)
        query = select(*own, LedgerCase.branch, LedgerCase.predecessor_id, *subject)
        heirs = session.execute(query.where(began_since | emptied)).all()
        if not heirs:
            return
        distinct = select(LedgerCase.hardware, LedgerCase.variant).distinct()
        kinds = set(map(tuple, session.execute(distinct)))
        keys = {heir.id: list(_former_keys(heir, kinds)) for heir in heirs}
        named = one_of(session, LedgerCase.key, {key for some in keys.values() for key in some})
        known = {row.key: row for row in session.execute(select(*own).where(named))}
    chosen = []
    for heir in heirs:
        former = [known[key] for key in keys[heir.id] if key in known]
        # Prefer a predecessor that began earlier. One from the same night has no history, but is still superseded.
        possible = (row for row in former if _precedes(row, heir))
        predecessor = min(possible, key=lambda row: row.first_depth == heir.first_depth, default=None)
        if (predecessor or heir.predecessor_id) and (
            changed is None or any(it.id in changed for it in (heir, *former))
        ):
            words = bool(heir.hardware) + len((heir.variant or "").replace("+", " ").split())
            chosen.append((words, heir.id, predecessor and predecessor.id))
    # Less specific cases go first: `pvc dynamic` inherits from `pvc` what that has inherited from the plain case.
    for _, alike in groupby(sorted(chosen), lambda choice: choice[0]):
        for batch in batches(list(alike), _BATCH):
            with database.write() as session:
                update_rows(session, LedgerCase, [{"id": heir, "predecessor_id": former} for _, heir, former in batch])
                inherit(session, [heir for _, heir, _ in batch])


def _former_keys(heir: _Row, kinds: Collection[tuple[str | None, ...]]) -> Iterator[str]:
    """The keys of its possible predecessors, the nearest first. `kinds` are the ledger's (hardware, variant)."""
    case = Case.of(heir, heir.test)
    # An eager latency keeps that word when it gains another.
    eager = "eager" if "eager" in (case.variant or "").split("+") else None
    variants = dict.fromkeys((case.variant, eager, None))
    for hardware, variant in product(dict.fromkeys((case.hardware, None)), variants):
        if (hardware, variant) != (case.hardware, case.variant) and (hardware, variant) in kinds:
            yield key_on(heir.branch, replace(case, hardware=hardware, variant=variant).key)


def _precedes(former: _Row, heir: _Row) -> bool:
    return bool(former.first_depth and heir.first_depth and former.first_depth <= heir.first_depth)


def update_successors(session: Session, ids: Collection[int]) -> None:
    """Copies these cases' histories to their successors again, after a verdict was entered or removed."""
    while ids := session.scalars(select(LedgerCase.id).where(one_of(session, LedgerCase.predecessor_id, ids))).all():
        inherit(session, ids)


def inherit(session: Session, ids: Collection[int]) -> None:
    """Gives each case a fresh copy of its predecessor's entries from before its own first upload."""
    session.flush()
    session.connection().execute(delete(Entry).where(one_of(session, Entry.case_id, ids), Entry.inherited.is_(True)))
    former = aliased(LedgerCase)
    kin = select(LedgerCase, former).outerjoin(former, former.id == LedgerCase.predecessor_id)
    kin = kin.where(one_of(session, LedgerCase.id, ids)).execution_options(populate_existing=True)
    pairs = session.execute(kin).all()
    whole = _heirs(session, [(heir, predecessor) for heir, predecessor in pairs if predecessor])
    # Where the copied entries get the same marks, the predecessor's checkpoints save a replay of the whole history.
    plain = whole - _reading_otherwise(session, whole)
    _copy(session, whole, plain)
    tracks = tracks_by_id(session, ids)
    began = min((heir.first_depth for heir, _ in pairs if heir.id in plain and heir.first_depth), default=0)
    replay(session, [track for track in tracks if track.id in plain], began)
    replay(session, [track for track in tracks if track.id not in plain])
    save_tracks(session, tracks)
    covered = select(Entry.case_id, func.min(LedgerPair.depth), func.max(LedgerPair.depth)).join(LedgerPair)
    covered = covered.where(one_of(session, Entry.case_id, ids), Entry.inherited.is_(True), Entry.source < 0)
    spans = {number: (first, last) for number, first, last in session.execute(covered.group_by(Entry.case_id))}
    failing_at = {track.id: track.standing.bad_id for track in tracks}
    for heir, predecessor in pairs:
        heir.inherited_from, heir.inherited_to = spans.get(heir.id, (None, None))
        if heir.id in whole and predecessor.bad_id and failing_at[heir.id] == predecessor.bad_id:
            _take_over_bisection(session, predecessor, heir)


def _heirs(session: Session, pairs: Sequence[tuple[LedgerCase, LedgerCase]]) -> set[int]:
    """The successors that inherit. A variant that began beside the plain case is a new case, and does not."""
    first_nights = LedgerPair.depth.in_({heir.first_depth for heir, _ in pairs})
    ran = select(Entry.case_id, LedgerPair.depth).join(LedgerPair).where(first_nights, Entry.source < 0)
    ran_on = set(map(tuple, session.execute(ran.where(one_of(session, Entry.case_id, (it.id for _, it in pairs))))))
    return {
        heir.id
        for heir, predecessor in pairs
        if predecessor.hardware != heir.hardware or (predecessor.id, heir.first_depth) not in ran_on
    }


def _reading_otherwise(session: Session, ids: Collection[int]) -> set[int]:
    """The heirs whose marks may differ: they have a verdict, or their predecessor passed and failed on one pair."""
    heirs = select(LedgerCase.id).where(one_of(session, LedgerCase.id, ids))
    judged = select(Entry).where(Entry.case_id == LedgerCase.id, Entry.source >= ACCEPTANCE)
    both_ways = select(Entry).where(Entry.case_id == LedgerCase.predecessor_id, Entry.failed, Entry.mark != Mark.FAILED)
    return set(session.scalars(heirs.where(judged.exists() | both_ways.exists())))


def _copy(session: Session, ids: Collection[int], with_checkpoints: Collection[int]) -> None:
    if not ids:
        return
    checkpoint = case((one_of(session, LedgerCase.id, with_checkpoints), Entry.checkpoint), else_=null())
    copies = select(*(getattr(Entry, name) for name in _COPIED), LedgerCase.id, true(), checkpoint)
    copies = copies.join(LedgerCase, LedgerCase.predecessor_id == Entry.case_id)
    copies = copies.join(LedgerPair, LedgerPair.id == Entry.pair_id).where(one_of(session, LedgerCase.id, ids))
    earlier = copies.where(LedgerPair.depth < LedgerCase.first_depth, Entry.mark != Mark.OFF_BRANCH)
    # In the order of the indexes by pair and source, which is several times faster.
    earlier = earlier.order_by(Entry.pair_id, LedgerCase.id)
    session.execute(insert(Entry).from_select([*_COPIED, "case_id", "inherited", "checkpoint"], earlier))


def _take_over_bisection(session: Session, predecessor: LedgerCase, heir: LedgerCase) -> None:
    """Links the predecessor's bisection, unless it found no culprit: it may have run on another card."""
    if predecessor.bisection_id and not heir.bisection_id:
        row = session.get_one(Bisection, predecessor.bisection_id)
        if row.culprit or row.state.is_active:
            ends = mention(session, predecessor.id, row.id)
            link(session, heir, row.id, ends.good_id, ends.bad_id)
