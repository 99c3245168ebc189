"""Reads a log from end to end."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from typing import IO, TypeVar

from lastgood.logs.bundles import report_chunks, split
from lastgood.logs.causes import finding_from
from lastgood.logs.documents.csv_file import layout_of, other_csv, read_csv
from lastgood.logs.documents.json_file import JSON_START, read_json
from lastgood.logs.documents.junit import junit_start, other_xml, read_junit
from lastgood.logs.evidence import SKIPS, skips_in
from lastgood.logs.file_types import not_read
from lastgood.logs.masking import hide
from lastgood.logs.merging import distinct_failures
from lastgood.logs.notes import Certainty, Episode, Notes
from lastgood.logs.records import FailureKind, Finding, Reading, Result, Rules, Subject
from lastgood.logs.scanner import Scanner
from lastgood.logs.siblings import combined
from lastgood.logs.subjects import FIELDS, NOBODY, check_in, device_of_test, fields_of, filled, sole_device, subject_in
from lastgood.logs.variants import joined, place_in_label
from lastgood.logs.versions import assign_versions

DEFAULT_RULES = Rules()
Case = TypeVar("Case", bound=Subject)


def read(source: str | IO[bytes], rules: Rules = DEFAULT_RULES, name: str = "") -> Reading:
    """`name` is the file's name or path, which for a benchmark's CSV is all that tells suite, dtype and mode."""
    readings = {
        path: _moved(read_file(chunks, rules, path_in(name, path)), above)
        for path, above, chunks in split(report_chunks(source))
    }
    return readings[""] if "" in readings else combined(readings)


def path_in(archive: str, member: str) -> str:
    return "/".join(filter(None, (archive, member)))


def read_file(chunks: Iterator[str], rules: Rules, path: str) -> Reading:
    notes = Notes(rules)
    chunks = (hide(rules.secrets, chunk) for chunk in chunks)
    # A sheet is a part of its workbook, and no file in a folder.
    *folders, file = re.split(r"(?<!\.xlsx)[/\\]", path)
    notes.setting, notes.check = _named_setting(folders, file), check_in(file)
    notes.hint(notes.setting, Certainty.STATED)
    head = next(chunks, "")
    text: Iterable[str] = chain([head], chunks)
    if (start := junit_start(head)) is not None:
        read_junit(chain(["\n" * head.count("\n", 0, start) + head[start:]], chunks), notes)
    elif JSON_START.match(head):
        Scanner(notes).scan(read_json(head, chunks, notes))
    elif layout := layout_of(head, path):
        read_csv(text, layout, notes)
    else:
        notes.unknown_format = other_xml(head) or other_csv(head, path)
        Scanner(notes).scan(text)
    return _reading(notes, path, is_empty=not head.strip())


def _named_setting(folders: list[str], file: str) -> Subject:
    above = subject_in(" ".join(folders[-2:]))
    # Folders have all sorts of names, so they count only below a suite's.
    return filled(subject_in(file), above) if above.suite else subject_in(file)


def _moved(reading: Reading, lines: int) -> Reading:
    moved = (replace(finding, line=finding.line and finding.line + lines) for finding in reading.findings)
    return replace(reading, findings=tuple(moved)) if lines else reading


def _reading(notes: Notes, path: str, is_empty: bool) -> Reading:
    stated, implied, mentioned, in_passing = (_hinted(notes, least) for least in sorted(Certainty, reverse=True))
    failures = distinct_failures(notes)
    _infer_checks(notes, failures)
    ends, findings = assign_versions(
        notes.versions, [finding_from(failure, implied, in_passing) for failure in failures]
    )
    place = place_in_label(path, notes.rules)
    place = replace(
        place, variant=joined(place.variant, *notes.variants) if len(notes.variants) == 1 else place.variant
    )
    findings = [_placed(finding, place) for finding in findings]
    if skipped := skips_in(notes.totals):
        findings = [replace(it, details={**it.details, SKIPS: skipped}) if it.test_id else it for it in findings]
    results = _results(notes, list(zip(failures, findings, strict=True)), stated)
    is_understood = findings or results or notes.unproven or notes.left_out
    unknown = None if is_understood or not notes.unknown_format else not_read(path, notes.unknown_format)
    troubles = [finding.machine_trouble for finding in findings]
    return Reading(
        findings=tuple(findings),
        results=tuple(_placed(result, place) for result in results),
        good=ends.good,
        bad=ends.bad,
        environment=notes.environment,
        subject=_placed(mentioned, place),
        unproven=notes.unproven,
        unrun=tuple(notes.unrun),
        totals=tuple(notes.totals),
        machine_trouble=troubles[0] if troubles and all(troubles) else None,
        why=None if findings else unknown or _why(notes, is_empty),
        left_out=notes.left_out,
        is_unknown_format=bool(unknown),
    )


def _infer_checks(notes: Notes, failures: list[Episode]) -> None:
    """A model that crashed was being checked for what the others in its log were."""
    checks = {episode.check for episode in (*notes.passes, *failures)} - {None, FailureKind.GRAPH_BREAKS}
    usual = notes.check or (checks.pop() if len(checks) == 1 else None)
    for episode in failures:
        if not episode.subject.test_id and episode.kind is not FailureKind.ACCURACY:
            episode.check = episode.check or usual


def _placed(case: Case, place: Subject) -> Case:
    """A unit test has no variant: `test_dynamic_shapes.xml` names what it tests."""
    variant = case.variant if case.test_id else joined(case.variant, place.variant)
    hardware = place.hardware or case.hardware
    return (
        case
        if (variant, hardware) == (case.variant, case.hardware)
        else replace(case, variant=variant, hardware=hardware)
    )


def _hinted(notes: Notes, least: Certainty) -> Subject:
    """For each field, the firmest hint, unless others as firm contradict it."""
    values: dict[str, str | None] = {}
    for name in FIELDS:
        if not (hints := notes.hints[name]):
            continue
        firmest = max([least, *hints.values()])
        rivals = [value for value, certainty in hints.items() if certainty == firmest]
        values[name] = sole_device(rivals) if name == "device" else rivals[0] if len(rivals) == 1 else None
    if (
        values.get("device") == "cuda"
        and "rocm" in notes.hints["device"]
        and notes.hints["device"]["cuda"] < Certainty.STATED
    ):
        values["device"] = "rocm"
    return Subject(**values)


def _results(notes: Notes, failures: list[tuple[Episode, Finding]], stated: Subject) -> tuple[Result, ...]:
    """Their cases hold only what is stated, so that a night that fails names them as a night that passes does."""
    stated = replace(stated, test_id=None)

    def result(episode: Episode, finding: Finding | None = None) -> Result:
        subject = episode.subject if episode.subject.test_id else filled(episode.subject, stated)
        speedup = episode.value if episode.is_speedup else None
        return Result(
            **fields_of(subject),
            passed=finding is None,
            kind=_check_of(episode, finding),
            is_kind_open=episode.is_check_open,
            value=episode.value,
            latency=episode.latency,
            eager_latency=speedup and episode.latency and round(speedup * episode.latency, 6),
            finding=finding,
        )

    passes = {(episode.subject, episode.check, episode.value, episode.latency): episode for episode in notes.passes}
    results = [(episode.line, result(episode)) for episode in passes.values()]
    results += (
        (line, Result(test_id=test_id, device=device_of_test(test_id), passed=True))
        for test_id, line in notes.passed_tests.items()
    )
    results += (
        (episode.line, result(episode, finding))
        # A failure with several accused is one result.
        for episode, finding in (failures[:1] if failures and failures[0][0].accused != NOBODY else failures)
        if episode.passed is not None or episode.subject.model or episode.subject.test_id
    )
    return tuple(result for _, result in sorted(results, key=itemgetter(0)))


def _check_of(episode: Episode, finding: Finding | None) -> FailureKind | None:
    """The same on a night that passes as on one that fails, however it fails."""
    if finding and finding.kind in (FailureKind.PERFORMANCE, FailureKind.GRAPH_BREAKS):
        return finding.kind
    if episode.check or episode.subject.test_id:
        return episode.check
    return FailureKind.DIVERGENCE if finding and finding.kind is FailureKind.DIVERGENCE else FailureKind.ACCURACY


def _why(notes: Notes, is_empty: bool) -> str:
    if notes.left_out:
        return f"The log shows no failure as far as it was read. {notes.left_out}"
    if is_empty:
        return "The log is empty."
    if notes.withdrawn:
        return "Every test that the report lists is struck out."
    if notes.unproven:
        return f"The run ended in {notes.unproven}, which proves nothing."
    if notes.has_passes or notes.ended_well:
        return "The log shows a run that passed."
    return "The log shows no failure: no traceback, failed test or status, crash or NaN loss. Send a failing run's log."
