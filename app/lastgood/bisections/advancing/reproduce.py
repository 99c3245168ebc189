"""Settles on the bad pair what a report left open: values of its case, or the failure itself."""

from __future__ import annotations

from itertools import product
from typing import Any

from lastgood.bisections.advancing.defining import define_failure
from lastgood.bisections.settled import Attempt, Settled, setting
from lastgood.bisections.snapshots.candidates import finding_in, rule_of
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.logs import finding_as_json, finding_from_json
from lastgood.logs.findings import ERRORS
from lastgood.logs.symptoms import is_left_to_runs, left_to_runs, symptom_in
from lastgood.search.records import Outcome, Purpose
from lastgood.service import Service
from lastgood.views.words import failure_words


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
        if failed and failed.finding and not _is_vague(failed.finding):
            words = failure_words(finding_from_json(failed.finding))
            return setting(f'The failure searched for is the bad pair\'s: "{words}".', finding=failed.finding)
        return None if done else Attempt(row.bad or {})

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


def _is_vague(finding: dict[str, Any] | None) -> bool:
    """A crash with no cause would match every crash, an unrelated one too."""
    return finding is None or (finding["kind"] in ERRORS and not finding["cause"])


def _words(values: dict[str, str]) -> str:
    return " and ".join(f"{name} {value}" for name, value in values.items())
