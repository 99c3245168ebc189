"""Moves bisections on by a step. Safe to call twice, and from several processes."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from git import GitCommandError
from sqlalchemy import or_, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from lastgood import search
from lastgood.bisections.advancing.decide import Conclude, Queue, decide
from lastgood.bisections.advancing.new_runs import add_run, new_run
from lastgood.bisections.lifecycle import begin, finish
from lastgood.bisections.ranges.changes import range_change
from lastgood.bisections.settled import Settled
from lastgood.bisections.snapshots.candidates import rule_of
from lastgood.bisections.snapshots.costs import GUESSED
from lastgood.bisections.snapshots.ranges import Span, span_of
from lastgood.bisections.snapshots.snapshot import Snapshot, snapshot_of
from lastgood.bisections.tryouts import Tried
from lastgood.bisections.verdicts.commits import candidate_view, suspect_views
from lastgood.bisections.verdicts.publication import publish, withdraw
from lastgood.bisections.verdicts.upstream import with_latest_fate
from lastgood.errors import InputError
from lastgood.fleet.scheduling.daily_budget import held_back
from lastgood.fleet.scheduling.range_leader import call_next, leader_before
from lastgood.fleet.scheduling.stalls import missing_worker
from lastgood.history.mirror import complaint_of
from lastgood.ledger.cases.recoveries import first_green
from lastgood.ledger.cases.verdicts import take_verdict, verdict_places
from lastgood.notify import announce
from lastgood.search.records import Outcome, Purpose, Verdict
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.runs import cancel_runs, unfinished_runs
from lastgood.store.statuses import Awaited, Stop, Wait
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.bisections import among
from lastgood.views.bisection import Progress

log = logging.getLogger(__name__)

# Events make a bisection due at once. These only notice what sends no event, such as a worker that has gone.
_LOOK_AGAIN_SECONDS = 20.0
_IN_LINE_SECONDS = 300.0
_MOST_LIKELY = 20


class _OvertakenError(Exception):
    """The bisection changed while its step was worked out. It is due again, so the step is dropped."""


def most_urgent(service: Service, only: frozenset[int] | None = None, busy: Collection[int] = ()) -> int | None:
    """The bisection to advance next, of those that are due and not `busy`."""
    with service.database.read() as session:
        due = select(Bisection.id).where(Bisection.due_at <= now(session), among(only), Bisection.id.not_in(busy))
        if busy:
            # One that has not begun would only wait for the same commits, or for the busy one's builds.
            ranges = select(Bisection.range_key).where(Bisection.id.in_(busy)).correlate(None)
            due = due.where(or_(Bisection.state != State.QUEUED, Bisection.range_key.not_in(ranges)))
        # Those under way go first: a worker is idle until they have moved.
        urgency = (Bisection.state == State.RUNNING).desc(), Bisection.priority.desc(), Bisection.due_at
        return session.scalar(due.order_by(*urgency).limit(1))


def advance(service: Service, number: int, only: frozenset[int] | None = None) -> None:
    """One step, if it is due."""
    with service.database.read() as session:
        row = session.scalar(select(Bisection).where(Bisection.id == number, Bisection.due_at <= now(session)))
    if row is None:
        return
    with suppress(_OvertakenError):
        try:
            _advance(service, row, only)
        except InputError as error:
            _fail(service, row, str(error))
        except (GitCommandError, OSError) as error:
            cause = complaint_of(error) if isinstance(error, GitCommandError) else error
            _wait(service, row, Wait(Awaited.SERVICE, trouble=str(cause)))
        except (DBAPIError, _OvertakenError):
            raise
        except Exception as error:
            log.exception("Bisection %s cannot advance", row.id)
            _fail(service, row, f"lastgood itself failed ({error!r}). Its log has the details; the runs are kept.")


def _advance(service: Service, row: Bisection, only: frozenset[int] | None) -> None:
    if not row.state.is_active:
        _look_upstream(service, row)
    elif change := range_change(service, row):
        with _changing(service, row) as (session, current):
            change(session, current)
    elif not _must_wait(service, row, only):
        snapshot = snapshot_of(service, row)
        match decide(service, snapshot):
            case Queue() as queue:
                _queue(service, snapshot, queue)
            case Conclude() as conclusion:
                _conclude(service, snapshot, conclusion)
            case Tried(answer):
                with _changing(service, row) as (session, current):
                    current.answer = answer
                    finish(service, session, current, State.DONE)
            case Stop() as stop:
                _fail(service, row, stop)
            case Settled() as settled:
                with _changing(service, row) as (session, current):
                    settled.apply(current)
                    current.touch(now(session))
                    announce(service.config, session, current)


@contextmanager
def _changing(service: Service, seen: Bisection) -> Iterator[tuple[Session, Bisection]]:
    with service.database.write() as session:
        current = session.get_one(Bisection, seen.id)
        if current.version != seen.version:
            raise _OvertakenError
        current.version += 1
        yield session, current


def _must_wait(service: Service, row: Bisection, only: frozenset[int] | None) -> bool:
    with service.database.read() as session:
        held, in_line = held_back(service.config, session, row), leader_before(session, row, only)
    if held:
        _wait(service, row, held)
    if held or not in_line:
        return bool(held)
    # Asked again as the writer, or the leader could finish and call us before we are in line.
    with _changing(service, row) as (session, current):
        leader = leader_before(session, current, only)
        current.wait = Wait(Awaited.LEADER, leader.id) if leader else None
        current.stalled, current.due_at = False, now(session) + (_IN_LINE_SECONDS if leader else 0)
    return True


def _wait(service: Service, row: Bisection, reason: Wait) -> None:
    with _changing(service, row) as (session, current):
        _set_waiting(session, current, reason if current.state.is_active else None)


def _set_waiting(session: Session, row: Bisection, reason: Wait | None) -> None:
    row.wait, row.stalled, row.due_at = reason, bool(reason), now(session) + _LOOK_AGAIN_SECONDS
    if reason:
        call_next(session, row)


def _fail(service: Service, row: Bisection, error: Stop | str) -> None:
    with _changing(service, row) as (session, current):
        if current.state.is_active:
            # A verdict that is out stands, even if its follow-ups cannot be made.
            current.stop, message = (error, None) if isinstance(error, Stop) else (None, error)
            finish(service, session, current, State.DONE if current.found else State.ERROR, message)
        current.due_at = None


def _queue(service: Service, snapshot: Snapshot, queue: Queue) -> None:
    progress = _progress(service, snapshot, queue) if queue.purpose in (Purpose.REPRODUCE, Purpose.SEARCH) else None
    runs = [new_run(service, snapshot, probe, queue.purpose, queue.trying, queue.edits) for probe in queue.probes]
    with _changing(service, snapshot.row) as (session, row):
        if row.verdict and not row.found:
            withdraw(service, session, row)
        cancel_runs(session, [run for run in unfinished_runs(session, row) if snapshot.probe_of(run) in queue.cancel])
        for run in runs:
            add_run(session, service.config, snapshot, run)
        if not row.tryout_id and (row.state is State.QUEUED or not row.suspects):
            row.suspects = [view.model_dump(mode="json") for view in suspect_views(service, snapshot.candidates)]
        begin(row)
        row.progress = progress.model_dump(mode="json") if progress else row.progress
        if queue.probes:
            row.updated_at = now(session)
        _set_waiting(session, row, missing_worker(session, row))
        if queue.cancel:
            # The slots that this frees are filled by the next step.
            row.due_at = now(session)
        announce(service.config, session, row)


def _progress(service: Service, snapshot: Snapshot, queue: Queue) -> Progress:
    outlook, earlier = search.outlook(snapshot.review.evidence), snapshot.row.progress
    left, runs = outlook.commits_left, snapshot.review.evidence.runs
    candidates = snapshot.candidates.commit_range.candidates
    # A pass only clears commits, though the chance that it frees may make others likelier.
    if earlier and runs and runs[-1].outcome is Outcome.PASS and earlier["candidates"] == candidates:
        left = min(left, earlier["commits_left"] or left)
    is_stated = rule_of(service.config, snapshot.row.test).minutes is not None
    return Progress(
        candidates=candidates,
        commits_left=left,
        minutes_left=0 if snapshot.settings.costs.test == GUESSED.test and not is_stated else outlook.minutes_left,
        no_culprit=outlook.no_culprit,
        likely=[candidate_view(service, snapshot.candidates, it) for it in queue.likely[:_MOST_LIKELY]],
    )


def _conclude(service: Service, snapshot: Snapshot, conclusion: Conclude) -> None:
    span = _blamed_span(service, snapshot, conclusion.found)
    places = verdict_places(service.mirrors, snapshot.row, conclusion.view)
    with _changing(service, snapshot.row) as (session, row):
        row.found = row.found or conclusion.found
        row.progress = row.progress and row.progress | {
            "commits_left": len(conclusion.view.commits),
            "minutes_left": 0,
            "likely": [],
        }
        row.blamed_span = span
        take_verdict(session, row, conclusion.view, places)
        publish(service, session, row, conclusion.view)
        if conclusion.final:
            finish(service, session, row, State.DONE)
            if not conclusion.view.fixed and first_green(session, row):
                row.due_at = now(session)
        else:
            cancel_runs(session, unfinished_runs(session, row))
            begin(row)
            row.wait, row.stalled = None, False
            row.touch(now(session))


def _blamed_span(service: Service, snapshot: Snapshot, verdict: Verdict) -> Span | None:
    candidates = snapshot.candidates
    start: dict[str, str] = {}
    end: dict[str, str] = {}
    for commit in verdict.in_range:
        landed = candidates.timeline.landed_by(candidates.changes[commit.sha])
        start.setdefault(landed.repo, landed.parents[0])
        end[landed.repo] = landed.sha
    return span_of(service, start, end) or None


def _look_upstream(service: Service, row: Bisection) -> None:
    verdict = with_latest_fate(service, row)
    with _changing(service, row) as (session, current):
        if verdict:
            publish(service, session, current, verdict)
        current.due_at = None
