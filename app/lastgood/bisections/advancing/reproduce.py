"""Settles on the bad pair what a report left open: values of its case, or the failure itself."""

from __future__ import annotations

from itertools import product
from typing import Any

from lastgood.bisections.advancing.defining import define_failure, failure_to_build
from lastgood.bisections.settled import Attempt, Settled, setting
from lastgood.bisections.snapshots.candidates import finding_in, rule_of
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.logs import finding_as_json, finding_from_json
from lastgood.logs.findings import ERRORS, in_test
from lastgood.logs.symptoms import is_left_to_runs, left_to_runs, symptom_in
from lastgood.search.records import Goal, Outcome, Purpose
from lastgood.service import Service
from lastgood.store.tables import Bisection, Run


def reproduce(service: Service, snapshot: Snapshot) -> Attempt | Settled | None:
    """The next step, or None once the search proper can go on."""
    row = snapshot.row
    open_fields = {
        name: values
        for name, values in rule_of(service.config, row.test).try_values.items()
        if values and not getattr(row, name)
    }
    done = [run for run in snapshot.runs if run.outcome and not run.retracted]
    failed = next((run for run in done if run.outcome is Outcome.FAIL and run.pair == row.bad), None)
    if not open_fields:
        reported = finding_in(row)
        if reported and is_left_to_runs(reported):
            if not symptom_in(reported):
                return define_failure(service, snapshot, reported)
            if not done:
                # The runs that defined it are retracted, as after a change to the test.
                return setting(None, finding=finding_as_json(left_to_runs(reported)))
        if reported and (is_left_to_runs(reported) or not _is_vague(row.finding)):
            return None
        return _bad_pairs_failure(row, done, failed)

    options: list[dict[str, str]] = [
        dict(zip(open_fields, values, strict=True)) for values in product(*open_fields.values())
    ]
    if failed:
        return setting(f"The failure shows with {_words(failed.trying)}, which the report left open.", **failed.trying)
    tried = [run.trying for run in done if run.purpose is Purpose.REPRODUCE]
    untried = [option for option in options if option not in tried]
    # A slowdown cannot be told from one run, so the first values serve.
    if untried and not row.measures and all(run.outcome is not Outcome.UNBUILDABLE for run in done):
        return Attempt(row.bad or {}, untried[0])
    return setting(f"The report left it open, and no run settled it, so {_words(options[0])} is assumed.", **options[0])


def _bad_pairs_failure(row: Bisection, done: list[Run], failed: Run | None) -> Attempt | Settled | None:
    """For a report that has no failure, or only says that there is one."""
    if not done:
        return Attempt(row.bad or {})
    if failed and failed.finding and not (row.finding and _is_vague(failed.finding)):
        seen = finding_from_json(failed.finding)
        test = f", in {seen.test_id}" if seen.test_id and seen.cause else ""
        note = f'The failure searched for is the bad pair\'s: "{failed.cause}"{test}.'
        return setting(note, finding=finding_as_json(in_test(seen)))
    unbuilt = next((run for run in done if run.pair == row.bad and run.outcome is Outcome.UNBUILDABLE), None)
    names_a_failure = row.finding or row.model or row.test_id or row.automatic
    if not unbuilt or names_a_failure or row.goal is Goal.FIX:
        return None
    # Where the good pair does not build either, it is the command that is at fault.
    if not (at_good := next((run for run in done if run.pair == row.good), None)):
        return Attempt(row.good or {})
    return None if at_good.outcome is Outcome.UNBUILDABLE else failure_to_build(unbuilt)


def _is_vague(finding: dict[str, Any] | None) -> bool:
    """A crash with no cause would match every crash, an unrelated one too."""
    return finding is None or (finding["kind"] in ERRORS and not finding["cause"])


def _words(values: dict[str, str]) -> str:
    return " and ".join(f"{name} {value}" for name, value in values.items())
