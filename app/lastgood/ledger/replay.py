"""Works standings out afresh, after a change anywhere but at the newest end. The caller saves them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lastgood.ledger.places import pairs_by_id
from lastgood.ledger.standing import Claim, Standing, Track, step
from lastgood.store.bulk import one_of, update_rows
from lastgood.store.tables.ledger import UPLOADED, Entry, LedgerPair, Mark, Status

History = list[tuple[Claim, Mark]]


def replay(session: Session, cases: Sequence[Track]) -> None:
    histories = _histories(session, cases, 0)
    _fold(session, [(case, Standing(), histories[case.id]) for case in cases])


def replay_from(session: Session, cases: Sequence[Track], pair: LedgerPair) -> None:
    """The same after a change on `pair`, without reading whole histories: a plain pass leaves nothing to carry over."""
    if not cases:
        return
    passes = select(func.max(LedgerPair.depth)).join(Entry).where(Entry.mark == Mark.GOOD, Entry.source == UPLOADED)
    # The cases of one upload mostly share their nights, so the first one's last pass tells how far back to look.
    floor = session.scalar(passes.where(Entry.case_id == cases[0].id, LedgerPair.depth < pair.depth)) or 0
    earlier = set(session.scalars(select(LedgerPair.id).where(LedgerPair.depth == floor)))
    histories = _histories(session, cases, floor) if floor else {}
    resumed, whole = [], []
    for case in cases:
        history = histories.get(case.id)
        if history and history[0][0].pair_id in earlier and _is_fresh_start(case, *history[0]):
            first = history[0][0]
            standing = Standing(Status.PASSING, good_id=first.pair_id, newest_id=first.pair_id, level=first.value)
            resumed.append((case, standing, history[1:]))
        else:
            whole.append(case)
    _fold(session, resumed)
    replay(session, whole)


def _is_fresh_start(case: Track, claim: Claim, mark: Mark) -> bool:
    tells_level = claim.value is not None or (case.standing.level is None and case.tolerance is None)
    return mark is Mark.GOOD and claim.source == UPLOADED and tells_level


def _histories(session: Session, cases: Sequence[Track], floor: int) -> dict[int, History]:
    """The entries on the branch from a depth on, oldest first."""
    histories: dict[int, History] = defaultdict(list)
    if not cases:
        return histories
    said = Entry.pair_id, Entry.source, Entry.passed, Entry.failed, Entry.value, Entry.rate
    query = select(Entry.case_id, Entry.mark, *said).join(LedgerPair).where(LedgerPair.on_branch)
    theirs = one_of(session, Entry.case_id, (case.id for case in cases))
    for row in session.execute(query.where(theirs, LedgerPair.depth >= floor)):
        histories[row[0]].append((Claim(*row[2:]), row[1]))
    pairs = pairs_by_id(session, (claim.pair_id for history in histories.values() for claim, _ in history))
    order = {number: pair.order for number, pair in pairs.items()}
    for history in histories.values():
        # On one pair verdicts go first, since they say how to read its uploads.
        history.sort(key=lambda entry: (order[entry[0].pair_id], -entry[0].source))
    return histories


def _fold(session: Session, starts: Sequence[tuple[Track, Standing, History]]) -> None:
    changed = []
    for case, standing, history in starts:
        for claim, before in history:
            standing, mark = step(standing, claim, case)
            if mark is not before:
                changed.append({"case_id": case.id, "pair_id": claim.pair_id, "source": claim.source, "mark": mark})
        case.standing = standing
    update_rows(session, Entry, changed)
