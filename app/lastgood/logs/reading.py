"""Reads a text from end to end: readers give events, events make cases, and cases give findings and results.

A reading is sure when a machine format names a case or a cause, or shows a run that ended well. Any other has a doubt,
and starts nothing until its sender confirms it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter
from typing import IO, TypeVar

from lastgood.logs import statuses
from lastgood.logs.cases import Cases
from lastgood.logs.causes import cause_of, distinct_failures, finding_from, named_cases
from lastgood.logs.errors import Weight
from lastgood.logs.events import Certainty, Outcome
from lastgood.logs.evidence import SKIPS, skips_in
from lastgood.logs.file_types import not_read
from lastgood.logs.masking import hide
from lastgood.logs.records import Doubt, FailureKind, Finding, Reading, Result, Rules, Subject
from lastgood.logs.siblings import combined
from lastgood.logs.subjects import NOBODY, check_in, device_of_test, fields_of, filled, name_of, subject_in
from lastgood.logs.unpacking import report_chunks, split
from lastgood.logs.variants import joined, place_in_label
from lastgood.logs.versions import assign_versions

DEFAULT_RULES = Rules()
Case = TypeVar("Case", bound=Subject)


def read(source: str | IO[bytes], rules: Rules = DEFAULT_RULES, name: str = "") -> Reading:
    """`name` is the file's name or path, which for a benchmark's CSV is all that tells suite, dtype and mode."""
    readings: dict[str, Reading] = {}
    for path, above, chunks in split(report_chunks(source)):
        # `tail -f` comes back to a file, and every part of it counts.
        part = f"{path} from line {above}" if path in readings else path
        readings[part] = _moved(read_file(chunks, rules, path_in(name, path)), above)
    if not readings:
        # An archive whose files are all empty.
        return read("", rules, name)
    return readings[""] if "" in readings else combined(readings)


def path_in(archive: str, member: str) -> str:
    return "/".join(filter(None, (archive, member)))


def read_file(chunks: Iterator[str], rules: Rules, path: str) -> Reading:
    # Their patterns take a while to compile, which a command that reads no log need not wait for.
    from lastgood.logs.formats import events_in

    # A sheet is a part of its workbook, and no file in a folder.
    *folders, file = re.split(r"(?<!\.xlsx)[/\\]", path)
    above = subject_in(" ".join(folders[-2:]))
    # Folders have all sorts of names, so they count only below a suite's.
    setting = filled(subject_in(file), above) if above.suite else subject_in(file)
    said = events_in((hide(rules.secrets, chunk) for chunk in chunks), rules, path)
    return _reading(Cases(said, setting, check_in(file)), place_in_label(path, rules), path)


def _moved(reading: Reading, lines: int) -> Reading:
    moved = (replace(finding, line=finding.line and finding.line + lines) for finding in reading.findings)
    return replace(reading, findings=tuple(moved)) if lines else reading


def _reading(cases: Cases, place: Subject, path: str) -> Reading:
    stated, implied, mentioned = map(cases.hinted, sorted(Certainty, reverse=True))
    if len(cases.variants) == 1:
        place = replace(place, variant=joined(place.variant, *cases.variants))
    failures = _with_checks(cases, distinct_failures(cases))
    named = named_cases(cases)
    # A failure that the log ties to no case is a finding for each case that the text names, but only one result.
    owners = named if named and len(failures) == 1 and not name_of(failures[0].subject) else [NOBODY]
    findings = [finding_from(failure, owner, implied, mentioned) for failure in failures for owner in owners]
    if skipped := skips_in(cases.totals):
        findings = [replace(it, details={**it.details, SKIPS: skipped}) if it.test_id else it for it in findings]
    ends, findings = assign_versions(cases.versions, [_placed(finding, place) for finding in findings])
    results = _results(cases, list(zip(failures, findings, strict=False)), stated)
    is_understood = findings or results or cases.unproven or cases.unrun or cases.left_out
    unknown = None if is_understood or not cases.unknown_format else not_read(path, cases.unknown_format)
    return Reading(
        findings=tuple(findings),
        results=tuple(_placed(result, place) for result in results),
        good=ends.good,
        bad=ends.bad,
        mentioned=tuple(cases.mentioned),
        environment=cases.environment,
        subject=_placed(filled(named[0], mentioned) if len(named) == 1 else mentioned, place),
        unproven=cases.unproven,
        unrun=tuple(cases.unrun),
        totals=tuple(cases.totals),
        doubt=_doubt(cases, failures, findings, has_good=bool(ends.good)),
        why=None if findings else unknown or _why(cases),
        left_out=cases.left_out,
        is_unknown_format=bool(unknown),
    )


def _doubt(cases: Cases, failures: list[Outcome], findings: list[Finding], has_good: bool) -> Doubt | None:
    if not findings:
        is_told = cases.has_passes or cases.ended_well or cases.unproven or cases.withdrawn or cases.totals
        return None if is_told else Doubt.NOTHING_READ
    if all("ratio" in finding.details and not finding.good for finding in findings):
        return Doubt.NO_BASELINE if cases.mentioned and not has_good else None
    # A summary or a status word shows that tests ran and failed, though it may not say which.
    if any(totals.failed for totals in cases.totals) or any(name_of(it.subject) or it.kind for it in failures):
        return None
    cause, finding = cause_of(failures[0]), findings[0]
    is_named = cause and cause.weight >= Weight.VERDICT and cause.is_certain and finding.cause
    return None if is_named and not (finding.machine_trouble or cases.unknown_format) else Doubt.NO_CAUSE


def _with_checks(cases: Cases, failures: list[Outcome]) -> list[Outcome]:
    """A model that crashed was being checked for what the others in its log were."""
    checks = {outcome.check for outcome in (*cases.passes, *failures)} - {None, FailureKind.GRAPH_BREAKS}
    usual = cases.check or (checks.pop() if len(checks) == 1 else None)
    return [it if it.check or it.subject.test_id else replace(it, check=usual) for it in failures]


def _placed(case: Case, place: Subject) -> Case:
    """A unit test has no variant: `test_dynamic_shapes.xml` names what it tests."""
    variant = case.variant if case.test_id else joined(case.variant, place.variant)
    hardware = place.hardware or case.hardware
    if (variant, hardware) == (case.variant, case.hardware):
        return case
    return replace(case, variant=variant, hardware=hardware)


def _results(cases: Cases, failures: list[tuple[Outcome, Finding]], stated: Subject) -> list[Result]:
    """Their cases hold only what is stated, so that a night that fails names them as a night that passes does."""

    def result(outcome: Outcome, finding: Finding | None = None) -> Result:
        subject = outcome.subject if outcome.subject.test_id else filled(outcome.subject, stated)
        speedup = outcome.value if outcome.is_speedup else None
        return Result(
            **fields_of(subject),
            passed=finding is None,
            kind=_check_of(outcome, finding),
            is_kind_open=outcome.is_check_open,
            value=outcome.value,
            latency=outcome.latency,
            eager_latency=speedup and outcome.latency and round(speedup * outcome.latency, 6),
            finding=finding,
        )

    passes = {(outcome.subject, outcome.check, outcome.value, outcome.latency): outcome for outcome in cases.passes}
    results = [(outcome.line, result(outcome)) for outcome in passes.values()]
    results += (
        (line, Result(test_id=test_id, device=device_of_test(test_id), passed=True))
        for test_id, line in cases.passed_tests.items()
    )
    results += (
        (outcome.line, result(outcome, finding))
        for outcome, finding in failures
        if outcome.status != statuses.FAIL or name_of(outcome.subject)
    )
    return [result for _, result in sorted(results, key=itemgetter(0))]


def _check_of(outcome: Outcome, finding: Finding | None) -> FailureKind | None:
    """The same on a night that passes as on one that fails, however it fails."""
    if finding and finding.kind in (FailureKind.PERFORMANCE, FailureKind.GRAPH_BREAKS):
        return finding.kind
    if outcome.check or outcome.subject.test_id:
        return outcome.check
    return FailureKind.DIVERGENCE if finding and finding.kind is FailureKind.DIVERGENCE else FailureKind.ACCURACY


def _why(cases: Cases) -> str:
    if cases.left_out:
        return f"The log shows no failure as far as it was read. {cases.left_out}"
    if cases.withdrawn:
        return "Every failing test that it lists is struck out, or passed on another try."
    if cases.unproven:
        return f"The run ended in {cases.unproven}, which proves nothing."
    if cases.has_passes or cases.ended_well:
        return "The log shows a run that passed."
    if cases.totals:
        return f"No test passed or failed: {cases.totals[-1].words}."
    return "The text holds no traceback, failed test, status word, crash or NaN loss."
