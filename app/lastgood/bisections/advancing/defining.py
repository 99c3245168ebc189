"""Where the sender only says that it failed, runs of the two ends define the failure."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.bisections.settled import Attempt, Settled
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.errors import InputError
from lastgood.logs import Finding, finding_as_json, finding_from_json
from lastgood.logs.decoding import tail_of
from lastgood.logs.signatures import gist
from lastgood.logs.symptoms import SUCCESS, Sample, Symptom, ending_in, symptom_of, with_symptom
from lastgood.search.records import Outcome
from lastgood.service import Service
from lastgood.store.tables import Bisection, Report, ReportLink, Run
from lastgood.views.words import pair_words

# Of each end. A second run needs no build, and shows which lines vary by chance.
_SAMPLES = 2
_OUTCOMES = {True: Outcome.FAIL, False: Outcome.PASS, None: Outcome.OTHER}


def define_failure(service: Service, snapshot: Snapshot, reported: Finding) -> Attempt | Settled:
    row = snapshot.row
    counted = {run.id for run in snapshot.evidence}
    runs = [run for run in snapshot.runs if run.id in counted]
    samples = {run.id: sample for run in runs if (sample := _sample(service, run))}
    at_ends = []
    for pair in (row.given_bad or {}, row.given_good or {}):
        own = [run for run in runs if run.pair == pair]
        at_ends.append([samples[run.id] for run in own if run.id in samples])
        if len(own) == len(at_ends[-1]) < _SAMPLES:
            return Attempt(pair)
        if not at_ends[0]:
            return _without_a_test(service, row, own[-1])
    bad, good = at_ends
    symptom = _likeliest(bad, good, _report(service, row), is_flaky=bool(row.rate and row.rate < 1))
    if not good and bad[0].ending == SUCCESS == symptom.ending:
        raise InputError(
            f"The test exits with 0 on the bad pair, and the good pair, {pair_words(row.given_good or {})}, "
            "cannot be run to compare with. Submit the report again with another good pair."
        )
    tried = sum(run.pair == row.given_bad for run in runs)
    if (
        symptom.ending is None
        and tried < _tries(row.rate, snapshot.settings.confidence)
        and snapshot.settings.minutes_left > 0
    ):
        return Attempt(row.given_bad or {})
    return _defined(reported, symptom, {number: symptom.fails(sample) for number, sample in samples.items()})


def _likeliest(bad: Sequence[Sample], good: Sequence[Sample], report: str, is_flaky: bool) -> Symptom:
    """A flaky failure is in only some of the bad pair's runs, and the good pair's may have one too."""
    good = [run for run in good if run.ending == SUCCESS] or good
    unlike = [run for run in bad if run.ending != (good[0].ending if good else SUCCESS)]
    symptom = symptom_of([run for run in unlike if run.ending == unlike[0].ending] or bad, good, report)
    # One run alone cannot tell a wrong number from one that varies.
    single = (symptom_of([run], good, report) for run in bad if is_flaky and not symptom.ending)
    return next((one for one in single if one.ending and not one.exact), symptom)


def _tries(rate: float | None, confidence: float) -> int:
    return math.ceil(math.log(1 - confidence) / math.log(1 - rate)) if rate and rate < 1 else _SAMPLES


def _defined(reported: Finding, symptom: Symptom, fails: dict[int, bool | None]) -> Settled:
    finding = finding_as_json(with_symptom(reported, symptom))

    def change(session: Session, row: Bisection) -> None:
        row.finding = finding
        for number, failed in fails.items():
            run = session.get_one(Run, number)
            run.outcome, run.finding = _OUTCOMES[failed], finding if failed else None
            run.cause = None if failed is False else finding["cause"] if failed else run.cause

    if symptom.ending is None:
        return Settled("The bad pair exits with 0, and prints nothing that sets it apart from the good pair.", change)
    return Settled(f"The failure searched for is the bad pair's: the test {symptom.words}.", change)


def _without_a_test(service: Service, row: Bisection, run: Run) -> Settled:
    """A build's error is the failure only if the report has it too."""
    cause = gist(run.cause or "")
    if run.outcome is not Outcome.UNBUILDABLE or not any(
        cause and cause in gist(line) for line in Sample(_report(service, row)).lines
    ):
        raise InputError(
            f"The bad pair was to show the failure, but its test cannot be run. Run {run.id} says: {run.cause}\n"
            "Fix that and reopen the bisection, or submit the report again with another bad pair."
        )
    return failure_to_build(run)


def failure_to_build(run: Run) -> Settled:
    assert run.finding
    finding = finding_as_json(replace(finding_from_json(run.finding), model=None, test_id=None))

    def change(session: Session, current: Bisection) -> None:
        current.finding, current.model, current.test_id = finding, None, None
        session.get_one(Run, run.id).outcome = Outcome.FAIL

    return Settled(f"The failure searched for is the bad pair's: it does not build (run {run.id}).", change)


def _sample(service: Service, run: Run) -> Sample | None:
    ending = ending_in(finding_from_json(run.finding)) if run.finding else None
    return Sample(_tail(service, run.test_log), ending) if ending else None


def _report(service: Service, row: Bisection) -> str:
    first = select(Report.log).join(ReportLink).where(ReportLink.bisection_id == row.id).order_by(Report.id).limit(1)
    with service.database.read() as session:
        key = session.scalar(first)
    return _tail(service, key)


def _tail(service: Service, key: str | None) -> str:
    if key:
        with suppress(FileNotFoundError), service.files.open(key) as file:
            return tail_of(file)
    return ""
