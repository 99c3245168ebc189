"""Moves the ends of a bisection, which keeps its id and its runs."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from lastgood.bisections.ranges.relations import rival_of
from lastgood.bisections.settled import Settled
from lastgood.bisections.snapshots.ranges import Range, Span, range_of
from lastgood.fleet.scheduling.range_leader import call_next
from lastgood.history.ends import Ends, far_back
from lastgood.history.mirrors import Commits
from lastgood.search.records import Goal
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection
from lastgood.store.tables.base import digest


@dataclass(frozen=True)
class AskedRange:
    """The range of a report that a bisection answers for."""

    ends: Ends
    span: Span
    # Whether a person named each pair, and it is still to be tried before no commit is said to be at fault.
    good_pending: bool = False
    bad_pending: bool = False
    reports: tuple[int, ...] = ()

    @classmethod
    def of(cls, row: Bisection) -> AskedRange:
        """For one whose range has not moved."""
        good_pending, bad_pending = (
            bool(versions) and not row.automatic for versions in (row.asked_good, row.asked_bad)
        )
        return cls(ends_of(row), row.span or {}, good_pending, bad_pending)

    @property
    def range(self) -> Range:
        return Range(self.ends, self.span)

    def starts_before(self, span: Span) -> bool:
        return any(self.span[name][0] < low for name, (low, _) in span.items())

    def good_and_bad(self, goal: Goal) -> tuple[Commits, Commits]:
        start = self.ends.given_start or self.ends.start
        return goal.good_first(start, self.ends.end)


_ASKED = TypeAdapter(list[AskedRange])


def asked_ranges(row: Bisection) -> list[AskedRange]:
    return _ASKED.validate_python(row.asked_ranges) if row.asked_ranges else [AskedRange.of(row)]


def set_asked_ranges(row: Bisection, asked: list[AskedRange]) -> None:
    row.asked_ranges = _ASKED.dump_python(asked, mode="json")


def ends_of(row: Bisection) -> Ends:
    return Ends(row.start or {}, row.end or {}, bool(row.open_ended), given_start=row.given_start)


def set_range(row: Bisection, found: Range) -> None:
    ends = found.ends
    row.start, row.end, row.open_ended = dict(ends.start), dict(ends.end), ends.open_ended
    row.given_start = dict(ends.given_start) if ends.given_start and ends.given_start != ends.start else None
    row.range_key, row.span, row.assumed = found.key, found.span, [*row.assumed, *ends.assumed]


def set_free_range(session: Session, row: Bisection, found: Range) -> None:
    """No two bisections of a failure are stored under one key, so where another has this one, it gets its own."""
    is_taken = rival_of(session, row, found.key)
    set_range(row, found)
    if is_taken:
        row.range_key = digest(found.key, row.id)


def move_range(session: Session, row: Bisection, found: Range) -> None:
    """Inside a transaction. A repeat of any of its reports still finds it."""
    set_asked_ranges(row, asked_ranges(row))
    call_next(session, row)
    set_free_range(session, row, found)
    row.suspects = []
    row.touch(now(session))


def step_back(service: Service, row: Bisection, pair: Commits, note: str) -> Settled | None:
    """The step that lets it search back from `pair`, open-ended. None if nothing is older."""
    start = far_back(service.mirrors, pair, service.config.search.step_back)
    if service.mirrors.holds(start, row.start or {}):
        return None
    given = row.given_start or (None if row.open_ended else row.start)
    found = range_of(service, replace(ends_of(row), start=start, open_ended=True, given_start=given))
    return Settled(note, lambda session, current: move_range(session, current, found))
