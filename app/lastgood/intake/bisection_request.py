"""Works out which bisections a report asks for."""

from __future__ import annotations

import fnmatch
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lastgood.config.metric import last_value
from lastgood.config.schema import Config, TestRule
from lastgood.errors import InputError
from lastgood.history.mirrors import Commits
from lastgood.intake.requests import ReportFields
from lastgood.logs import FailureKind, Finding, Reading, Subject, finding_of
from lastgood.search.records import Goal
from lastgood.service import Service
from lastgood.store.cases import SUBJECT_FIELDS, Case
from lastgood.store.tables.base import digest


@dataclass(frozen=True, kw_only=True)
class BisectionRequest:
    """A bisection that somebody asks for."""

    case: Case
    # None when nothing describes the failure: the bad pair will show it.
    finding: Finding | None
    good: Commits = field(default_factory=dict)
    bad: Commits = field(default_factory=dict)
    goal: Goal = Goal.BREAK
    rate: float | None = None
    priority: int = 0
    source_url: str | None = None
    automatic: bool = False
    start_first: bool = False
    assumed: tuple[str, ...] = ()

    @property
    def measures(self) -> bool:
        return self.finding is not None and self.finding.kind is FailureKind.PERFORMANCE

    @property
    def identity(self) -> str:
        # A slowdown is one failure however a log words it.
        signature = FailureKind.PERFORMANCE if self.measures else self.finding and self.finding.signature
        return digest(self.case.key, signature, self.goal)


def choose_test(config: Config, named: str | None, subject: Subject, kind: FailureKind | None) -> str:
    """The test that is named, or the first that fits. A slowdown needs one with a metric."""
    slow = kind is FailureKind.PERFORMANCE
    if named and named not in config.tests:
        raise InputError(f"The config has no test {named!r}. Use one of: {', '.join(config.tests)}.")
    fitting = [named] if named else [name for name, rule in config.tests.items() if _fits(rule, subject, kind)]
    if not fitting:
        case = Case.of(subject, "this failure").title
        raise InputError(
            f"No test of the config matches {case}. Name one of {', '.join(config.tests)}, or widen a `match`."
        )
    chosen = next((name for name in fitting if bool(config.tests[name].metric) == slow), fitting[0])
    if slow and not config.tests[chosen].metric:
        raise InputError(
            f"This is a slowdown, and tests.{chosen} has no metric to measure it by. Add one to the config."
        )
    return chosen


def _fits(rule: TestRule, subject: Subject, kind: FailureKind | None) -> bool:
    """What the report leaves open does not count against a test, except that a unit test needs its id."""
    for name, allowed in rule.match.items():
        value = kind if name == "kind" else getattr(subject, name)
        patterns = [allowed] if isinstance(allowed, str) else allowed
        if value is None and name not in ("test_id", "model"):
            continue
        if value is None or not any(fnmatch.fnmatchcase(value.lower(), pattern.lower()) for pattern in patterns):
            return False
    return True


def requests_in(
    service: Service, fields: ReportFields, reading: Reading, text: Callable[[], str], unseen: bool = False
) -> tuple[list[BisectionRequest], list[InputError]]:
    """The bisections to start, and why the other findings start none.

    `text` gives the log. `unseen` asks for a bisection even if the log shows no failure.
    """
    findings: list[Finding | None] = list(_about(fields, reading.findings))
    if not findings and (measured := _measurement(service.config, fields, reading, text)):
        findings = [measured]
    elif not findings and (unseen or fields.goal is Goal.FIX):
        findings = [None]
    requested: dict[str, BisectionRequest] = {}
    refusals = []
    for finding in findings:
        try:
            one = _requested(service, fields, reading, finding)
        except InputError as refusal:
            refusals.append(refusal)
        else:
            requested.setdefault(one.identity, one)
    return list(requested.values()), refusals


def _about(fields: ReportFields, findings: tuple[Finding, ...]) -> list[Finding]:
    """A sender who names one of a log's several models or tests means that one."""
    chosen = list(findings)
    for name in SUBJECT_FIELDS:
        if value := getattr(fields, name):
            chosen = [finding for finding in chosen if getattr(finding, name) == value] or chosen
    return chosen


def _overridden(subject: Subject, fields: ReportFields) -> Subject:
    return Subject(**{name: getattr(fields, name) or getattr(subject, name) for name in SUBJECT_FIELDS})


def _measurement(config: Config, fields: ReportFields, reading: Reading, text: Callable[[], str]) -> Finding | None:
    subject = _overridden(reading.subject, fields)
    for name, rule in config.tests.items():
        fits = name == fields.test if fields.test else _fits(rule, subject, FailureKind.PERFORMANCE)
        if fits and rule.metric and (value := last_value(rule.metric, text())) is not None:
            return slowdown(subject, value)
    return None


def slowdown(subject: Subject, value: float) -> Finding:
    finding = finding_of(FailureKind.PERFORMANCE, f"measured {value:g}", subject)
    return replace(finding, details={"value": value})


def _requested(service: Service, fields: ReportFields, reading: Reading, finding: Finding | None) -> BisectionRequest:
    subject = _overridden(finding or reading.subject, fields)
    case = Case.of(subject, choose_test(service.config, fields.test, subject, finding.kind if finding else None))

    def by_name(*versions: Commits) -> dict[str, str]:
        return {service.mirrors[name].name: version for given in versions for name, version in given.items()}

    # The "last known good" of a log lies before the failure, and a fix lies after it.
    good_in_log = by_name(reading.good, finding.good if finding else {}) if fields.goal is Goal.BREAK else {}
    return BisectionRequest(
        case=case,
        finding=finding
        and replace(finding, model=finding.model or case.model, test_id=finding.test_id or case.test_id),
        good=by_name(good_in_log, fields.good),
        bad=by_name(reading.bad, finding.bad if finding else {}, fields.bad),
        goal=fields.goal,
        rate=fields.rate,
        priority=fields.priority,
        source_url=fields.source_url,
    )
