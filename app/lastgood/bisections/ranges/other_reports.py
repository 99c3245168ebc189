"""Before a verdict goes out, it is held against each report that the bisection answers for."""

from __future__ import annotations

from dataclasses import replace

from sqlalchemy.orm import Session

from lastgood.bisections.lifecycle import FIRST_STATE
from lastgood.bisections.ranges.widening import AskedRange, asked_ranges, move_range, set_asked_ranges, set_free_range
from lastgood.bisections.settled import Settled
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.search.records import Goal, Kind, Outcome, Verdict
from lastgood.service import Service
from lastgood.store.cases import Case
from lastgood.store.database import now
from lastgood.store.tables import Bisection, ReportLink
from lastgood.store.tables.base import digest
from lastgood.views.words import pair_words


def before_verdict(service: Service, snapshot: Snapshot, verdict: Verdict) -> Settled | None:
    """What must be done first, so that no report is lost or given a commit that its range does not reach."""
    row = snapshot.row
    if not row.asked_ranges:
        return None
    if not verdict.commits:
        return _try_another_range(snapshot, verdict)
    blamed = [{snapshot.candidates.changes[commit.sha].repo: commit.sha} for commit in verdict.in_range]
    for asked in asked_ranges(row):
        # The report that it began with has been corrected by those that moved its end.
        if asked.reports and not any(service.mirrors.holds(asked.ends.end, commit) for commit in blamed):
            return _split_off(asked)
    return None


def _try_another_range(snapshot: Snapshot, verdict: Verdict) -> Settled | None:
    """No commit is at fault only once each pair that somebody named for that end has said so too."""
    row, asked = snapshot.row, asked_ranges(snapshot.row)
    on_good = verdict.kind in (Kind.ENVIRONMENT, Kind.FLAKY)
    if not on_good and verdict.kind is not Kind.NOT_REPRODUCED:
        return None
    agreeing = Outcome.FAIL if on_good else Outcome.PASS
    runs = [run for run in snapshot.runs if run.outcome is agreeing and run.value is None and not run.retracted]
    tried = [row.given_good if on_good else row.given_bad, *(run.pair for run in runs)]
    for one in reversed(asked):
        pair = one.good_and_bad(row.goal)[0 if on_good else 1]
        # A start that was known to be good is still worth a try after a person has narrowed the range.
        was_narrowed = not one.ends.open_ended and one.starts_before(row.span or {}) and row.goal is Goal.BREAK
        if ((one.good_pending or was_narrowed) if on_good else one.bad_pending) and pair not in tried:
            break
    else:
        return None

    def change(session: Session, current: Bisection) -> None:
        def tried_now(it: AskedRange) -> AskedRange:
            if it.good_and_bad(row.goal)[0 if on_good else 1] not in (pair, tried[0]):
                return it
            return replace(it, good_pending=False) if on_good else replace(it, bad_pending=False)

        set_asked_ranges(current, list(map(tried_now, asked)))
        move_range(session, current, one.range)

    found = "fails too" if on_good else "does not fail"
    end = "good" if on_good else "bad"
    return Settled(
        f"The {end} pair {pair_words(tried[0] or {})} {found}, so another report's is tried: {pair_words(pair)}.",
        change,
    )


def _split_off(asked: AskedRange) -> Settled:
    def change(session: Session, row: Bisection) -> None:
        good, bad = map(dict, asked.good_and_bad(row.goal))
        shared = ("identity", "goal", "finding", "script", "edits", "measures", "rate", "priority")
        own = Bisection(
            **vars(Case.of(row, row.test)),
            **{name: getattr(row, name) for name in shared},
            **dict.fromkeys(("created_at", "updated_at", "due_at"), now(session)),
            state=FIRST_STATE,
            asked_good=good,
            asked_bad=bad,
            range_key=digest("split off", row.id, asked.range.key),
            assumed=[f"Its report had joined bisection {row.id}, whose culprit is newer than its range."],
        )
        session.add(own)
        session.flush()
        set_free_range(session, own, asked.range)
        session.add_all(ReportLink(report_id=report, bisection_id=own.id) for report in asked.reports)
        set_asked_ranges(row, [one for one in asked_ranges(row) if one != asked])
        note = f"This verdict is not for the report that ends at {pair_words(asked.ends.end)}: see bisection {own.id}."
        row.assumed = [*row.assumed, note]

    return Settled(None, change)
