"""Passes a case's history on to those that take its place: with a hardware or a variant, or under the right test."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from itertools import groupby, product
from typing import Any

from sqlalchemy import ColumnElement, Row, delete, or_, select, tuple_
from sqlalchemy.orm import Session, aliased

from lastgood.config.schema import Config, TestRule
from lastgood.ledger.links import link
from lastgood.ledger.replay import replay
from lastgood.ledger.tracks import key_on, save_tracks, tracks_by_id
from lastgood.logs import FailureKind
from lastgood.store.bulk import batches, insert_rows, one_of
from lastgood.store.cases import SUBJECT_FIELDS, Case
from lastgood.store.database import Database
from lastgood.store.tables import Bisection
from lastgood.store.tables.ledger import UNLISTED, Entry, LedgerCase, LedgerPair, Mark

# Cases to a transaction. Each may copy and replay a whole history.
_BATCH = 50
_COPIED = ("pair_id", "source", "passed", "failed", "value", "repeats", "rate", "slow_until", "finding", "source_url")

_Row = Row[*tuple[Any, ...]]


@cache
def superseded() -> ColumnElement[bool]:
    """Uploads have moved on from the case to a successor. One more of its own brings it back."""
    old, new = aliased(LedgerCase), aliased(LedgerCase)
    moved_on = old.last_depth <= new.first_depth, or_(old.last_depth < new.last_depth, old.test != new.test)
    return LedgerCase.id.in_(select(old.id).join(new, new.predecessor_id == old.id).where(*moved_on))


def settle_successors(database: Database, config: Config, depth: int, changed: Collection[int] | None = None) -> None:
    """After these cases, or any, have gained or lost entries at a depth. An ordinary night leaves it nothing to do."""
    misfiled = {test: _misfiled_under(config, test) for test in config.tests}
    may_succeed = LedgerCase.hardware.is_not(None), LedgerCase.variant.is_not(None)
    began_since = (LedgerCase.first_depth >= depth) & or_(
        *may_succeed, LedgerCase.test.in_([test for test, others in misfiled.items() if others])
    )
    emptied = LedgerCase.first_depth.is_(None) & LedgerCase.predecessor_id.is_not(None)
    own = LedgerCase.id, LedgerCase.key, LedgerCase.test, LedgerCase.first_depth, LedgerCase.unlisted_at
    with database.read() as session:
        subject = (getattr(LedgerCase, name) for name in SUBJECT_FIELDS)
        query = select(*own, LedgerCase.branch, LedgerCase.predecessor_id, *subject)
        heirs = session.execute(query.where(began_since | emptied)).all()
        if not heirs:
            return
        distinct = select(LedgerCase.test, LedgerCase.hardware, LedgerCase.variant).distinct()
        kinds = set(map(tuple, session.execute(distinct)))
        keys = {heir.id: list(_former_keys(heir, misfiled.get(heir.test, []), kinds)) for heir in heirs}
        named = one_of(session, LedgerCase.key, {key for some in keys.values() for key in some})
        known = {row.key: row for row in session.execute(select(*own).where(named))}
    chosen = []
    for heir in heirs:
        former = [known[key] for key in keys[heir.id] if key in known]
        # One that began on the same night has no history to leave, but may have been replaced all the same.
        possible = (row for row in former if _precedes(row, heir))
        predecessor = min(possible, key=lambda row: row.first_depth == heir.first_depth, default=None)
        if (predecessor or heir.predecessor_id) and (
            changed is None or any(it.id in changed for it in (heir, *former))
        ):
            words = bool(heir.hardware) + len((heir.variant or "").replace("+", " ").split())
            chosen.append((words, heir.id, predecessor and predecessor.id))
    # The more a case says of itself, the later its turn, since it may inherit from one that inherits.
    for _, alike in groupby(sorted(chosen), lambda choice: choice[0]):
        for batch in batches(list(alike), _BATCH):
            with database.write() as session:
                cases = _cases(session, (number for _, number, _ in batch))
                for _, number, predecessor in batch:
                    cases[number].predecessor_id = predecessor
                _inherit(session, list(cases.values()))


def pass_on(session: Session, ids: Iterable[int]) -> None:
    """After a verdict on these cases has come or gone."""
    while heirs := session.scalars(select(LedgerCase).where(one_of(session, LedgerCase.predecessor_id, ids))).all():
        _inherit(session, heirs)
        ids = [heir.id for heir in heirs]


def _misfiled_under(config: Config, test: str) -> list[str]:
    """Unlisted uploads went to the first test without a metric, whatever kind of failure that was for."""
    if config.tests[test].metric or not _checks_accuracy(config.tests[test]):
        return []
    return [name for name, rule in config.tests.items() if not rule.metric and not _checks_accuracy(rule)]


def _checks_accuracy(rule: TestRule) -> bool:
    kinds = rule.match.get("kind", "*")
    return any(fnmatchcase(FailureKind.ACCURACY, it.lower()) for it in ([kinds] if isinstance(kinds, str) else kinds))


def _former_keys(heir: _Row, misfiled: Sequence[str], kinds: Collection[tuple[str | None, ...]]) -> Iterator[str]:
    """Of the cases that it may have been, the nearest first. `kinds` are the ledger's (test, hardware, variant)."""
    case = Case.of(heir, heir.test)
    # An eager latency keeps that word when it gains another.
    eager = "eager" if "eager" in (case.variant or "").split("+") else None
    variants = dict.fromkeys((case.variant, eager, None))
    for test, hardware, variant in product([case.test, *misfiled], dict.fromkeys((case.hardware, None)), variants):
        if (test, hardware, variant) != (case.test, case.hardware, case.variant) and (test, hardware, variant) in kinds:
            yield key_on(heir.branch, replace(case, test=test, hardware=hardware, variant=variant).key)


def _precedes(former: _Row, heir: _Row) -> bool:
    if not (former.first_depth and heir.first_depth and former.first_depth <= heir.first_depth):
        return False
    return bool(former.test == heir.test or (former.unlisted_at and not heir.unlisted_at))


def _cases(session: Session, ids: Iterable[int | None]) -> dict[int, LedgerCase]:
    wanted = select(LedgerCase).where(one_of(session, LedgerCase.id, set(filter(None, ids))))
    return {case.id: case for case in session.scalars(wanted.execution_options(populate_existing=True))}


def _inherit(session: Session, heirs: Sequence[LedgerCase]) -> None:
    """Makes their inherited entries what their predecessors' call for."""
    session.flush()
    former = _cases(session, (heir.predecessor_id for heir in heirs))
    entries: dict[int, list[_Row]] = defaultdict(list)
    query = select(*(getattr(Entry, name) for name in _COPIED), Entry.case_id, Entry.inherited, LedgerPair.depth)
    theirs = one_of(session, Entry.case_id, {*former, *(heir.id for heir in heirs)})
    for row in session.connection().execute(query.join(LedgerPair).where(theirs, Entry.mark != Mark.OFF_BRANCH)).all():
        entries[row.case_id].append(row)
    added, removed, changed = [], [], []
    for heir in heirs:
        predecessor = former.get(heir.predecessor_id or 0)
        due = _bequest(predecessor, heir, entries[predecessor.id]) if predecessor else []
        depths = [row.depth for row in due if row.source <= UNLISTED]
        heir.inherited_from, heir.inherited_to = min(depths, default=None), max(depths, default=None)
        held = {row[:2]: row.inherited for row in entries[heir.id]}
        lacking = [row for row in due if row[:2] not in held]
        spare = {key for key, inherited in held.items() if inherited} - {row[:2] for row in due}
        own = {"case_id": heir.id, "mark": Mark.GOOD, "inherited": True}
        added += [dict(zip(_COPIED, row, strict=False)) | own for row in lacking]
        removed += [(heir.id, *key) for key in spare]
        if lacking or spare:
            changed.append(heir)
    for batch in batches(removed):
        session.connection().execute(delete(Entry).where(tuple_(Entry.case_id, Entry.pair_id, Entry.source).in_(batch)))
    insert_rows(session, Entry, added)
    tracks = tracks_by_id(session, (heir.id for heir in changed))
    replay(session, tracks)
    save_tracks(session, tracks)
    failing_at = {track.id: track.standing.bad_id for track in tracks}
    for heir in changed:
        if (predecessor := former.get(heir.predecessor_id or 0)) and failing_at[heir.id] == predecessor.bad_id:
            _take_over_bisection(session, predecessor, heir)


def _bequest(predecessor: LedgerCase, heir: LedgerCase, entries: Sequence[_Row]) -> list[_Row]:
    first = heir.first_depth or 0
    earlier = [row for row in entries if row.depth < first]
    if predecessor.test != heir.test:
        # Its verdicts came from the wrong command.
        return [row for row in earlier if row.source == UNLISTED]
    beside = any(row.depth == first and row.source < UNLISTED for row in entries)
    if beside and predecessor.hardware == heir.hardware:
        # A variant that runs beside the plain case is new. Only unlisted uploads merged the two.
        return [row for row in earlier if row.source == UNLISTED and not row.inherited and heir.tolerance is None]
    return earlier


def _take_over_bisection(session: Session, predecessor: LedgerCase, heir: LedgerCase) -> None:
    """Unless it found no culprit, which may be because it ran on another card."""
    if predecessor.bad_id and predecessor.bisection_id and not heir.bisection_id and predecessor.test == heir.test:
        row = session.get_one(Bisection, predecessor.bisection_id)
        if row.culprit or row.state.is_active:
            link(session, heir, row.id)
