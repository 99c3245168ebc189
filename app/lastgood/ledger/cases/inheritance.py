"""Gives a successor a copy of its predecessor's history, up to its own first upload."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from sqlalchemy import case, delete, func, insert, null, select, true
from sqlalchemy.orm import Session, aliased

from lastgood.ledger.cases.links import link
from lastgood.ledger.cases.replay import replay
from lastgood.ledger.cases.tracks import save_tracks, tracks_by_id
from lastgood.store.bulk import one_of
from lastgood.store.tables import Bisection
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark

_SAID = ("pair_id", "source", "passed", "failed", "value", "repeats", "rate", "slow_until", "finding", "source_url")


def pass_on(session: Session, ids: Collection[int]) -> None:
    """After a verdict on these cases has come or gone."""
    while ids := session.scalars(select(LedgerCase.id).where(one_of(session, LedgerCase.predecessor_id, ids))).all():
        inherit(session, ids)


def inherit(session: Session, ids: Collection[int]) -> None:
    """It replaces whatever these cases had inherited."""
    session.flush()
    session.connection().execute(delete(Entry).where(one_of(session, Entry.case_id, ids), Entry.inherited.is_(True)))
    former = aliased(LedgerCase)
    kin = select(LedgerCase, former).outerjoin(former, former.id == LedgerCase.predecessor_id)
    kin = kin.where(one_of(session, LedgerCase.id, ids)).execution_options(populate_existing=True)
    pairs = session.execute(kin).all()
    whole = _heirs(session, [(heir, predecessor) for heir, predecessor in pairs if predecessor])
    # Where the history reads the same for both, the predecessor's checkpoints save a replay of all of it.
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
    """Those with a verdict of their own, or whose predecessor both passed and failed on one pair."""
    heirs = select(LedgerCase.id).where(one_of(session, LedgerCase.id, ids))
    judged = select(Entry).where(Entry.case_id == LedgerCase.id, Entry.source > 0)
    both_ways = select(Entry).where(Entry.case_id == LedgerCase.predecessor_id, Entry.failed, Entry.mark != Mark.FAILED)
    return set(session.scalars(heirs.where(judged.exists() | both_ways.exists())))


def _copy(session: Session, ids: Collection[int], with_checkpoints: Collection[int]) -> None:
    if not ids:
        return
    checkpoint = case((one_of(session, LedgerCase.id, with_checkpoints), Entry.checkpoint), else_=null())
    copies = select(*(getattr(Entry, name) for name in _SAID), Entry.mark, LedgerCase.id, true(), checkpoint)
    copies = copies.join(LedgerCase, LedgerCase.predecessor_id == Entry.case_id)
    copies = copies.join(LedgerPair, LedgerPair.id == Entry.pair_id).where(one_of(session, LedgerCase.id, ids))
    earlier = copies.where(LedgerPair.depth < LedgerCase.first_depth, Entry.mark != Mark.OFF_BRANCH)
    # In the order of the indexes by pair and source, which is several times faster.
    earlier = earlier.order_by(Entry.pair_id, LedgerCase.id)
    session.execute(insert(Entry).from_select([*_SAID, "mark", "case_id", "inherited", "checkpoint"], earlier))


def _take_over_bisection(session: Session, predecessor: LedgerCase, heir: LedgerCase) -> None:
    """Unless it found no culprit, which may be because it ran on another card."""
    if predecessor.bisection_id and not heir.bisection_id:
        row = session.get_one(Bisection, predecessor.bisection_id)
        if row.culprit or row.state.is_active:
            link(session, heir, row.id)
