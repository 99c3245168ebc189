"""Has a bisection search for the failure that its bad pair shows, in place of the one that was reported."""

from __future__ import annotations

from lastgood.bisections.lifecycle import resume
from lastgood.bisections.ranges.relations import need_no_rival
from lastgood.bisections.verdicts.publication import withdraw
from lastgood.errors import ConflictError
from lastgood.fleet.queues.broker import Task
from lastgood.logs import finding_as_json, finding_from_json, same_failure
from lastgood.logs.findings import in_test
from lastgood.logs.symptoms import unread_failure
from lastgood.notify import announce
from lastgood.search.records import Outcome
from lastgood.service import Service
from lastgood.store.cases import Case
from lastgood.store.database import now
from lastgood.store.runs import cancel_runs, unfinished_runs
from lastgood.store.tables import Run
from lastgood.views.bisection import find_bisection, runs_of


def adopt(service: Service, number: int) -> None:
    """It keeps its id and its runs, and still answers for the report that began it."""
    with service.database.write() as session:
        row = find_bisection(session, number)
        if not row.mismatch:
            raise ConflictError(f"The bad pair of bisection {row.id} has shown no other failure than the reported one.")
        need_no_rival(session, row)
        mismatch = row.mismatch
        shown = session.get_one(Run, mismatch.run)
        # A run with no finding only lacked the line of a pass, so new runs of the two ends must define the failure.
        seen = finding_from_json(shown.finding) if shown.finding else unread_failure("", Case.of(row, row.test))
        # They are being judged against the reported failure.
        cancel_runs(session, unfinished_runs(session, row))
        outcome = shown.outcome
        for run in runs_of(session, row):
            run.retracted |= bool(run.outcome and not shown.finding)
            if run.outcome is outcome and run.finding and same_failure(seen, finding_from_json(run.finding)):
                run.outcome = Outcome.FAIL
        if row.verdict:
            withdraw(service, session, row)
        row.finding = finding_as_json(in_test(seen) if shown.test_log else seen)
        row.mismatch, row.measures, row.automatic = None, False, False
        row.assumed = [
            *row.assumed,
            f'The failure searched for is the one of run {shown.id}, and not the reported "{mismatch.reported}".',
        ]
        resume(row, now(session))
        announce(service.config, session, row)
    service.broker.wake(Task.ADVANCE, Task.NOTIFY)
