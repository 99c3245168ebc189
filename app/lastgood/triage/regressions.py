"""Starts a bisection for each case that has gone from pass to fail."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.errors import BusyError, InputError
from lastgood.intake.bisection_request import BisectionRequest, slowdown
from lastgood.intake.ranges import find_ranges
from lastgood.intake.start import start_or_join
from lastgood.ledger.places import pairs_by_id
from lastgood.ledger.sides import newest_before
from lastgood.ledger.standing import Track
from lastgood.logs import finding_from_json
from lastgood.queues.broker import Task
from lastgood.scheduling.daily_budget import speaks_for_its_night
from lastgood.service import Service
from lastgood.snapshots.ranges import Range, Span, overlap
from lastgood.store.bulk import one_of
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection
from lastgood.store.tables.bisections import ABANDONED, ACTIVE
from lastgood.store.tables.ledger import UPLOADED, Entry, LedgerCase, LedgerPair, Mark
from lastgood.views.words import count_words

# More than this would only wait for the daily budget, and waiting is cheaper in the ledger.
_MOST_AUTOMATIC = 200
# Fewer failures are no sign of a common cause, however small the upload.
_FEWEST_RED = 3
_NO_ANCESTOR = "Each pair that passed is ahead of the failing one in some repository. Submit a report with a good pair."


class _Red(NamedTuple):
    """What is needed of a failing case, of which a night can have thousands."""

    id: int
    device: str | None
    good_id: int
    bad_id: int
    bisection_id: int | None
    trial_id: int | None
    owed: bool


def bisect_regressions(service: Service, cases: Mapping[Case, Track]) -> list[str]:
    """`cases` are an upload's. Returns what its sender should know."""
    failing = (track.id for track in cases.values() if track.standing.bad_id)
    with service.database.read() as session:
        rows = select(*(getattr(LedgerCase, name) for name in _Red._fields))
        rows = rows.where(
            one_of(session, LedgerCase.id, failing), LedgerCase.bad_id.is_not(None), LedgerCase.good_id.is_not(None)
        )
        turned = _unanswered(session, list(map(_Red._make, session.execute(rows.order_by(LedgerCase.id)).all())))
    notes = []
    green = Counter(case.device for case, track in cases.items() if not track.standing.bad_id)
    by_device: dict[str | None, list[_Red]] = defaultdict(list)
    for case in turned:
        by_device[case.device].append(case)
    for device, red in by_device.items():
        trials = _red_night(service, red) if len(red) >= _FEWEST_RED and len(red) > green[device] else {None: red}
        for trial_id, waiting in trials.items():
            _owe(service, waiting, trial_id)
            if trial_id:
                notes.append(
                    f"Most of this upload turned red, so bisection {trial_id} tries its good pair first, "
                    f"before {count_words(len(waiting), 'other case')}."
                )
    start_owed(service)
    return notes


def _unanswered(session: Session, failing: Sequence[_Red]) -> list[_Red]:
    """Still failing joins the bisection that it has, whatever tonight's log says."""
    pairs = pairs_by_id(session, (pair for case in failing for pair in (case.good_id, case.bad_id)))
    linked = Bisection.id.in_({case.bisection_id for case in failing})
    standing = select(Bisection).where(linked, Bisection.state.not_in(ABANDONED))
    spans: dict[int | None, Span | None] = {row.id: row.blamed_span or row.span for row in session.scalars(standing)}
    # Once the case that was tried for a red night has recovered, the environment no longer explains the others.
    tried = LedgerCase.bisection_id.in_({case.trial_id for case in failing}), LedgerCase.trial_id.is_(None)
    still_red = set(session.scalars(select(LedgerCase.bisection_id).where(*tried, LedgerCase.bad_id.is_not(None))))

    def is_answered(case: _Red) -> bool:
        if case.owed:
            return True
        if case.trial_id and case.trial_id == case.bisection_id:
            return case.trial_id in still_red and overlaps(case)
        return overlaps(case)

    def overlaps(case: _Red) -> bool:
        if case.bisection_id not in spans:
            return False
        good, bad = pairs[case.good_id].depths, pairs[case.bad_id].depths
        span = {name: [good.get(name, 0), depth] for name, depth in bad.items()}
        return overlap(span, spans[case.bisection_id] or {})

    return [case for case in failing if not is_answered(case)]


def _red_night(service: Service, red: Sequence[_Red]) -> dict[int | None, list[_Red]]:
    """The other cases, by the bisection that they wait for. A slower machine explains no crash, so each has its own."""
    with service.database.read() as session:
        slow = select(Entry.case_id).where(Entry.pair_id.in_({case.bad_id for case in red}), Entry.mark == Mark.SLOW)
        slowed = set(session.scalars(slow))
    waiting: dict[int | None, list[_Red]] = defaultdict(list)
    for measures in (False, True):
        alike = [case for case in red if (case.id in slowed) == measures]
        trial_id, own = _trial(service, alike[0].id) if len(alike) >= _FEWEST_RED else (None, False)
        waiting[trial_id] += alike[own:]
    return waiting


def _trial(service: Service, case_id: int) -> tuple[int | None, bool]:
    """The night's trial, and whether it is of this case. A night sent in parts has only one."""
    with service.database.read() as session:
        case = session.get_one(LedgerCase, case_id)
    [(wanted, found)] = _ranged(service, [case])
    if not (wanted and isinstance(found, Range)):
        return None, False
    with suppress(BusyError), service.database.write() as session:
        alike = Bisection.range_key == found.key, Bisection.device == case.device, Bisection.measures == wanted.measures
        for earlier in session.scalars(select(Bisection).where(*alike, Bisection.start_first)):
            if speaks_for_its_night(earlier) and earlier.identity != wanted.identity:
                return earlier.id, False
        [(row, _)] = start_or_join(session, service.config, [(replace(wanted, start_first=True), found)])
        session.get_one(LedgerCase, case.id).link(row.id)
        return row.id, True
    return None, False


def _owe(service: Service, cases: Sequence[_Red], trial_id: int | None) -> None:
    owed = update(LedgerCase).values(owed=True, trial_id=trial_id, bisection_id=None, refusal=None)
    with service.database.write() as session:
        session.connection().execute(owed.where(one_of(session, LedgerCase.id, (case.id for case in cases))))


def start_owed(service: Service) -> bool:
    """Start as many of the bisections owed as there is room for. True if any case was dealt with."""
    with service.database.read() as session:
        owed = select(LedgerCase).where(LedgerCase.owed).order_by(LedgerCase.trial_id.is_not(None), LedgerCase.id)
        cases = session.scalars(owed.limit(_room(session, service.config))).all()
    if not cases:
        return False
    ranged = _ranged(service, cases)
    with service.database.write() as session:
        room = _room(session, service.config)
        still_owed = select(LedgerCase).where(LedgerCase.owed, LedgerCase.id.in_([case.id for case in cases]))
        current = {case.id: case for case in session.scalars(still_owed)}
        asked = {}
        for seen, (wanted, found) in list(zip(cases, ranged, strict=True))[:room]:
            case = current.get(seen.id)
            if not case or (case.good_id, case.bad_id) != (seen.good_id, seen.bad_id):
                continue
            if wanted and isinstance(found, Range):
                asked[case] = wanted, found
            else:
                case.link(None)
                case.refusal = str(found) if found else None
        for case, (row, _) in zip(asked, start_or_join(session, service.config, list(asked.values())), strict=True):
            case.link(row.id, case.trial_id)
    service.broker.wake(Task.ADVANCE)
    return room > 0


def _room(session: Session, config: Config) -> int:
    """Half of the queue is always left for people."""
    counted = select(func.count(), func.count().filter(Bisection.automatic)).where(Bisection.state.in_(ACTIVE))
    active, automatic = session.execute(counted).one()
    most = min(_MOST_AUTOMATIC, max(1, config.limits.queue // 2))
    return max(0, min(most - automatic, config.limits.queue - active))


def _ranged(
    service: Service, cases: Sequence[LedgerCase]
) -> list[tuple[BisectionRequest | None, Range | InputError | None]]:
    """A case that has recovered meanwhile has neither."""
    turned = [case for case in cases if case.bad_id and case.good_id]
    with service.database.read() as session:
        pairs = pairs_by_id(session, (pair for case in turned for pair in (case.good_id, case.bad_id)))
        first_bad = select(Entry).join(LedgerCase).where(Entry.pair_id == LedgerCase.bad_id, Entry.source == UPLOADED)
        theirs = session.scalars(first_bad.where(LedgerCase.id.in_([case.id for case in turned])))
        entries: dict[tuple[int, int | None], Entry] = {(entry.case_id, entry.pair_id): entry for entry in theirs}
        wanted = {case.id: _wanted(session, case, pairs, entries.get((case.id, case.bad_id))) for case in turned}
    possible = {number: one for number, one in wanted.items() if one}
    ranges = dict(zip(possible, find_ranges(service, list(possible.values()), None), strict=True))
    ranges |= dict.fromkeys(wanted.keys() - possible, InputError(_NO_ANCESTOR))
    return [(wanted.get(case.id), ranges.get(case.id)) for case in cases]


def _wanted(
    session: Session, case: LedgerCase, pairs: Mapping[int | None, LedgerPair], entry: Entry | None
) -> BisectionRequest | None:
    """`entry` is what was uploaded for its first bad pair."""
    good, bad = pairs.get(case.good_id), pairs[case.bad_id]
    if good and not good.lies_within(bad.depths):
        good = newest_before(session, case.id, [Mark.GOOD], bad.depths)
    if not good:
        return None
    subject = Case.of(case, case.test)
    finding = finding_from_json(entry.finding) if entry and entry.finding else None
    if entry and entry.mark is Mark.SLOW and entry.value is not None:
        finding = slowdown(subject, entry.value)
    source_url = entry.source_url if entry else None
    return BisectionRequest(
        case=subject, finding=finding, good=good.commits, bad=bad.commits, source_url=source_url, automatic=True
    )
