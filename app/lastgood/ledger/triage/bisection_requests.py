"""The bisection that a failing case calls for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.bisections.intake.bisection_request import BisectionRequest, slowdown
from lastgood.bisections.intake.ranges import find_ranges
from lastgood.bisections.snapshots.ranges import Range
from lastgood.errors import InputError
from lastgood.ledger.cases.places import pairs_by_id
from lastgood.ledger.cases.sides import before_fork, newest_before
from lastgood.logs import finding_from_json
from lastgood.service import Service
from lastgood.store.bulk import one_of
from lastgood.store.cases import Case
from lastgood.store.tables.ledger import Entry, LedgerCase, LedgerPair, Mark

_NO_ANCESTOR = "Each pair that passed is ahead of the failing one in some repository. Submit a report with a good pair."
_DRIFT = "It slowed over several nights, so the range starts at the last night of the old level."
_FORK = "It has no pass on its branch, so the range starts at its last pass before the branch was cut."


@dataclass
class Called:
    request: BisectionRequest
    # The ids of the ledger's good and bad pair that it rests on.
    ends: tuple[int, int]
    range: Range | None = None


def called_for(service: Service, cases: Sequence[LedgerCase]) -> list[Called | InputError | None]:
    """For each, its bisection or why there can be none. None for a case that has recovered meanwhile. Asks git."""
    failing = [case for case in cases if case.bad_id and (case.good_id or case.branch)]
    with service.database.read() as session:
        pairs = pairs_by_id(session, (pair for case in failing for pair in (case.start_id, case.good_id, case.bad_id)))
        first_bad = select(Entry).join(LedgerCase).where(Entry.pair_id == LedgerCase.bad_id, Entry.source < 0)
        entries = defaultdict(list)
        for entry in session.scalars(first_bad.where(one_of(session, LedgerCase.id, (case.id for case in failing)))):
            entries[entry.case_id, entry.pair_id].append(entry)
        called = {case.id: _called(session, case, pairs, entries[case.id, case.bad_id or 0]) for case in failing}
    possible = {number: one for number, one in called.items() if one}
    answers: dict[int, Called | InputError] = dict.fromkeys(called, InputError(_NO_ANCESTOR))
    ranges = find_ranges(service, [one.request for one in possible.values()], None)
    for (number, one), found in zip(possible.items(), ranges, strict=True):
        if isinstance(found, InputError):
            answers[number] = found
        else:
            one.range, answers[number] = found, one
    return [answers.get(case.id) for case in cases]


def _called(
    session: Session, case: LedgerCase, pairs: Mapping[int | None, LedgerPair], entries: Sequence[Entry]
) -> Called | None:
    """`entries` are what was uploaded for its first bad pair."""
    good, bad = pairs.get(case.start_id or case.good_id), pairs[case.bad_id]
    assumed = [_DRIFT] if good and good.id != case.good_id else []
    if good and not good.lies_within(bad.depths):
        good = newest_before(session, case.id, [Mark.GOOD], bad.depths)
    if not good and bad.fork:
        good, assumed = before_fork(session, case, [Mark.GOOD], bad.fork), [_FORK]
    if not good:
        return None
    subject = Case.of(case, case.test)
    # A log gives the cause where a table gives only a status.
    told = max(filter(None, (entry.finding for entry in entries)), key=lambda it: bool(it["cause"]), default=None)
    finding = finding_from_json(told) if told else None
    if slow := [entry.value for entry in entries if entry.mark is Mark.SLOW and entry.value is not None]:
        finding = slowdown(subject, sorted(slow)[len(slow) // 2])
    request = BisectionRequest(
        case=subject,
        finding=finding,
        good=good.commits,
        bad=bad.commits,
        source_url=next(filter(None, (entry.source_url for entry in entries)), None),
        automatic=True,
        assumed=tuple(assumed),
    )
    return Called(request, (good.id, bad.id))
