"""Works out which bisections a report asks for."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from lastgood.bisections.intake.bisection_request import BisectionRequest, choose_test, fits, slowdown
from lastgood.bisections.intake.completion import complete_from_ledger
from lastgood.bisections.intake.edits import edits_of
from lastgood.bisections.intake.requests import ReportFields
from lastgood.config.schema import Config, last_value
from lastgood.config.scripts import script_test
from lastgood.errors import InputError
from lastgood.history.mirrors import Commits
from lastgood.logs import FailureKind, Finding, Reading, Subject, finding_of, is_vague
from lastgood.logs.cases import WRAPS
from lastgood.logs.findings import in_test
from lastgood.logs.questions import question_of, unused_versions
from lastgood.logs.records import Doubt
from lastgood.logs.symptoms import left_to_runs, unread_failure
from lastgood.logs.unit_tests import same_test
from lastgood.search.records import Goal
from lastgood.service import Service
from lastgood.store.cases import SUBJECT_FIELDS, Case

_MOST_NAMED = 10
# A test command shows neither a build's error nor, in one run, a slowdown.
_NOT_IN_OUTPUT = (FailureKind.BUILD, FailureKind.PERFORMANCE)
HOW_TO_CONFIRM = 'To bisect it, send it again with `--failed` ("failed": true). Runs of the two ends then define it.'


class UnreadError(InputError):
    """A document that has no reader. Its sender can still say that it shows a failure."""

    def __init__(self, why: str) -> None:
        super().__init__(f"{why} {HOW_TO_CONFIRM}")
        self.why = why


@dataclass(frozen=True, kw_only=True)
class Remarks:
    """What the sender is told. Each door adds how to confirm, in its own way."""

    # Why the report, or one of its findings, starts nothing.
    notes: list[str]
    # Set if nothing starts until the sender confirms that it is a failure.
    question: str | None = None
    # Whether the sender's word would start what the reading does not.
    can_confirm: bool = False

    def sentences(self, how_to_confirm: str = HOW_TO_CONFIRM) -> list[str]:
        return list(filter(None, (self.question, *self.notes, how_to_confirm if self.can_confirm else None)))


@dataclass(frozen=True)
class Asked:
    requests: list[BisectionRequest]
    # What is wrong with the findings that ask for none.
    refusals: list[InputError]
    remarks: Remarks


def asked_in(
    service: Service, fields: ReportFields, reading: Reading, text: Callable[[], str], unseen: bool = False
) -> Asked:
    """`text` gives the log. `unseen` asks for a bisection even if the log shows no failure."""
    named = _about(fields, reading.findings)
    # A CTest test says no more than its own failing tests do.
    named = [it for it in named if WRAPS not in it.details] or named
    is_sure = reading.is_sure or (reading.doubt is Doubt.NO_BASELINE and bool(fields.good))
    findings: list[Finding | None] = []
    troubles: list[str] = []
    if fields.failed or (fields.script and not (named and is_sure)):
        findings = [_by_runs(it) for it in named] or [unread_failure(text(), reading.subject)]
    elif named and is_sure:
        troubles = [it.machine_trouble for it in named if it.machine_trouble]
        findings = [_by_runs(it) if is_vague(it) and not it.model else it for it in named if not it.machine_trouble]
    elif not named and (measured := _measurement(service.config, fields, reading, text)):
        findings = [measured]
    elif unseen or (not named and fields.goal is Goal.FIX):
        rule = service.config.tests.get(fields.test or "")
        findings = [finding_of(FailureKind.PERFORMANCE, None, Subject()) if unseen and rule and rule.metric else None]
    requests: dict[str, BisectionRequest] = {}
    refusals = []
    for finding in findings:
        try:
            one = _requested(service, fields, reading, finding)
        except InputError as refusal:
            refusals.append(refusal)
        else:
            requests.setdefault(one.identity, one)
    notes = [
        f"This is trouble with the machine and no commit's doing, so it is not bisected: {trouble}"
        for trouble in list(dict.fromkeys(troubles))[:_MOST_NAMED]
    ]
    if not findings and reading.is_unknown_format:
        refusals.append(UnreadError(reading.why or ""))
    elif not findings and is_sure and reading.why:
        notes.append(reading.why)
    if not (fields.good or reading.good) and (findings or not is_sure) and (unused := unused_versions(reading)):
        notes.append(unused)
    question = None if findings or is_sure else question_of(reading)
    remarks = Remarks(notes=notes, question=question, can_confirm=not findings)
    completed, since = [complete_from_ledger(service, one) for one in requests.values()], time.monotonic()
    edited = [replace(it, edits=edits_of(service.mirrors, fields.patch, fields.use, it.bad, since)) for it in completed]
    return Asked(edited, refusals, remarks)


def _by_runs(finding: Finding) -> Finding:
    return finding if finding.kind in _NOT_IN_OUTPUT else left_to_runs(finding)


def _about(fields: ReportFields, findings: tuple[Finding, ...]) -> list[Finding]:
    """A sender who names one of a log's several models or tests means that one. A log's only one is renamed."""
    chosen = list(findings)
    for name in SUBJECT_FIELDS:
        if not (value := getattr(fields, name)):
            continue
        in_log = list(dict.fromkeys(filter(None, (getattr(finding, name) for finding in chosen))))
        meant = [it for it in in_log if it == value] or [it for it in in_log if _is_alike(name, it, value)]
        if meant:
            chosen = [finding for finding in chosen if getattr(finding, name) in meant]
        elif len(in_log) > 1 and fields.failed:
            return []
        elif len(in_log) > 1:
            more = f" and {len(in_log) - _MOST_NAMED:,} more" if len(in_log) > _MOST_NAMED else ""
            raise InputError(
                f"The log shows no failure with the {name.replace('_', ' ')} {value!r}, only with "
                f"{', '.join(in_log[:_MOST_NAMED])}{more}. Name one of those, or none to bisect them all."
            )
    return chosen


def _is_alike(name: str, in_log: str, named: str) -> bool:
    return same_test(in_log, named) if name == "test_id" else in_log.lower() == named.lower()


def _overridden(subject: Subject, fields: ReportFields) -> Subject:
    """A name that differs from the log's only in letter case is the log's, which is the one that runs."""
    values = {name: (getattr(fields, name) or "", getattr(subject, name) or "") for name in SUBJECT_FIELDS}
    return Subject(
        **{
            name: (read if said.lower() in ("", read.lower()) else said) or None
            for name, (said, read) in values.items()
        }
    )


def _measurement(config: Config, fields: ReportFields, reading: Reading, text: Callable[[], str]) -> Finding | None:
    subject = _overridden(reading.subject, fields)
    for name, rule in config.tests.items():
        suits = name == fields.test if fields.test else fits(rule, subject, FailureKind.PERFORMANCE)
        if suits and rule.metric and (value := last_value(rule.metric, text())) is not None:
            return slowdown(subject, value)
    return None


def _test_for(config: Config, fields: ReportFields, subject: Subject, finding: Finding | None) -> str:
    """A speed test that crashed is run again as a speed test, if the config has one."""
    if fields.script:
        if finding and finding.kind is FailureKind.PERFORMANCE:
            raise InputError("A script has no metric. Have it exit with 1 when it is too slow, and leave the log out.")
        return script_test(fields.script_name or "repro.py")
    if finding is None or finding.details.get("unread"):
        return choose_test(config, fields.test, subject, None)
    if finding.check is not finding.kind:
        with suppress(InputError):
            return choose_test(config, fields.test, subject, finding.check)
    return choose_test(config, fields.test, subject, finding.kind)


def _requested(service: Service, fields: ReportFields, reading: Reading, finding: Finding | None) -> BisectionRequest:
    subject = _overridden(finding or reading.subject, fields)
    case = Case.of(subject, _test_for(service.config, fields, subject, finding))

    def by_name(*versions: Commits) -> dict[str, str]:
        return {service.mirrors[name].name: version for given in versions for name, version in given.items()}

    if finding and finding.kind is FailureKind.BUILD and not service.config.build:
        finding = in_test(finding)
    # The "last known good" of a log lies before the failure, and a fix lies after it.
    good_in_log = by_name(reading.good, finding.good if finding else {}) if fields.goal is Goal.BREAK else {}
    return BisectionRequest(
        case=case,
        finding=finding
        and replace(finding, model=finding.model or case.model, test_id=finding.test_id or case.test_id),
        script=fields.script,
        good=by_name(good_in_log, fields.good),
        bad=by_name(reading.bad, finding.bad if finding else {}, fields.bad),
        goal=fields.goal,
        rate=fields.rate,
        priority=fields.priority,
        source_url=fields.source_url,
    )
