"""Gives a bisection its range once the mirrors are there, and a new one when the config's repositories change."""

from __future__ import annotations

from dataclasses import replace

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lastgood.bisections.lifecycle import hand_over
from lastgood.bisections.ranges.joining import is_compared, join, take_place, twin_among
from lastgood.bisections.ranges.relations import related, same_failures
from lastgood.bisections.ranges.widening import ends_of, move_range, set_range
from lastgood.bisections.settled import Update
from lastgood.bisections.snapshots.ranges import Range, find_range, range_of
from lastgood.errors import InputError
from lastgood.history.ends import extended
from lastgood.history.mirrors import Commits
from lastgood.notify import announce
from lastgood.search.records import split_patches
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.runs import cancel_runs, unfinished_runs
from lastgood.store.tables import Bisection, ReportLink, RunState
from lastgood.views.bisection import runs_of

_ASKED = ("goal", "asked_good", "asked_bad", "automatic", "priority", "rate", "source_url")


def range_change(service: Service, row: Bisection) -> Update | None:
    """Asks git, and returns what a transaction must then do. None when its range serves."""
    if row.span is None:
        found = related(service, find_range(service, row.asked_good, row.asked_bad, row.goal), [row.identity])
        return lambda session, current: _settle(service, session, current, found)
    if set(row.span) != set(service.config.repo_names) and not row.found:
        return _refit(service, row)
    return None


def _settle(service: Service, session: Session, row: Bisection, found: Range) -> None:
    others = [other for other in same_failures(session, [row.identity])[row.identity] if other is not row]
    row.touch(now(session))
    if not is_compared(others, found):
        return
    # Its twin may have this very range, which no two can be stored with.
    asked = Bisection(**{name: getattr(row, name) for name in _ASKED}, assumed=[])
    set_range(asked, found)
    twin = twin_among([other for other in others if other.span], asked, found)
    if twin:
        reports = session.scalars(select(ReportLink.report_id).where(ReportLink.bisection_id == row.id)).all()
        join(session, twin, asked, found, reports)
        hand_over(session, row, twin)
        linked = select(ReportLink.report_id).where(ReportLink.bisection_id == twin.id)
        moved = update(ReportLink).where(ReportLink.bisection_id == row.id, ReportLink.report_id.not_in(linked))
        session.execute(moved.values(bisection_id=twin.id))
    else:
        set_range(row, found)
        row.wait = None
    take_place(session, service.config, twin or row, found, others)
    announce(service.config, session, row)


def _refit(service: Service, row: Bisection) -> Update:
    mirrors, ends = service.mirrors, ends_of(row)
    added = [mirror for mirror in mirrors if mirror.name not in ends.end]
    removed = sorted(ends.end.keys() - set(service.config.repo_names))
    if all(ends.start[name] == sha for name, sha in ends.end.items() if name not in removed):
        raise InputError(
            f"The config no longer has {' and '.join(removed)}, which held all of this range. "
            "Put it back and reopen the bisection, or submit the report again."
        )
    for mirror in added:
        mirror.refresh()
    start, end = extended(mirrors, ends.start), extended(mirrors, ends.end)
    for mirror in added:
        start[mirror.name] = mirror.line_leaves_at(start[mirror.name], end[mirror.name]) or end[mirror.name]
    # A run still counts if it is certain what it held of each repository that has come or gone.
    still_count = all(ends.start[name] == ends.end[name] for name in removed) and all(
        mirror.repo.pinned_by or start[mirror.name] == end[mirror.name] for mirror in added
    )
    changes = [f"gained {mirror.name}" for mirror in added] + [f"lost {name}" for name in removed]
    note = f"The config has {' and '.join(changes)}, so the range is fitted to it" + (
        "." if still_count else ", and the runs so far are retracted."
    )
    given = ends.given_start and extended(mirrors, ends.given_start)
    found = range_of(service, replace(ends, start=start, end=end, given_start=given, assumed=(note,)))

    def fitted(pair: Commits) -> dict[str, str]:
        whole = extended(mirrors, {name: split_patches(revision)[0] for name, revision in pair.items()})
        return {name: pair.get(name, sha) for name, sha in whole.items()}

    with service.database.read() as session:
        pairs = {run.id: fitted(run.pair) for run in runs_of(session, row)}

    def change(session: Session, current: Bisection) -> None:
        cancel_runs(session, unfinished_runs(session, current))
        for run in runs_of(session, current):
            run.pair = pairs[run.id] if still_count else {**pairs[run.id], **run.pair}
            run.retracted |= not still_count and run.state is RunState.DONE
        move_range(session, current, found)
        current.asked_ranges = None

    return change
