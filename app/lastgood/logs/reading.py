"""Reads a log from end to end."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from typing import BinaryIO

from lastgood.logs.causes import finding_from, trouble_in
from lastgood.logs.decoding import text_chunks
from lastgood.logs.junit import junit_start, read_junit
from lastgood.logs.merging import distinct_failures
from lastgood.logs.notes import Certainty, Episode, Notes
from lastgood.logs.records import Finding, Reading, Result, Rules, Subject
from lastgood.logs.scanner import Scanner
from lastgood.logs.subjects import FIELDS, NOBODY, device_of_test, fields_of, filled, sole_device, subject_in
from lastgood.logs.versions import assign_versions

DEFAULT_RULES = Rules()


def read(source: str | BinaryIO, rules: Rules = DEFAULT_RULES, name: str = "") -> Reading:
    """`name` is the file's name or path, which for a benchmark's CSV is all that tells suite, dtype and mode."""
    notes = Notes(rules)
    notes.setting = _named_setting(name)
    notes.hint(notes.setting, Certainty.STATED)
    chunks = text_chunks(source)
    head = next(chunks, "")
    if (start := junit_start(head)) is not None:
        read_junit(chain(["\n" * head.count("\n", 0, start) + head[start:]], chunks), notes)
    else:
        Scanner(notes).scan(chain([head], chunks))
    return _reading(notes, is_empty=not head.strip())


def _named_setting(path: str) -> Subject:
    *folders, file = re.split(r"[/\\]", path)
    above = subject_in(" ".join(folders[-2:]))
    # Folders have all sorts of names, so they count only below a suite's.
    return filled(subject_in(file), above) if above.suite else subject_in(file)


def _reading(notes: Notes, is_empty: bool) -> Reading:
    stated, implied, mentioned, in_passing = (_hinted(notes, least) for least in sorted(Certainty, reverse=True))
    failures = distinct_failures(notes)
    ends, findings = assign_versions(
        notes.versions, [finding_from(failure, implied, in_passing) for failure in failures]
    )
    troubles = [trouble_in(failure) for failure in failures]
    return Reading(
        findings=tuple(findings),
        results=_results(notes, list(zip(failures, findings, strict=True)), stated),
        good=ends.good,
        bad=ends.bad,
        environment=notes.environment,
        subject=mentioned,
        unproven=notes.unproven,
        machine_trouble=troubles[0] if troubles and all(troubles) else None,
        why=None if findings else _why(notes, is_empty),
        left_out=notes.left_out,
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
        return Result(**fields_of(subject), passed=finding is None, value=episode.value, finding=finding)

    passes = {(episode.subject, episode.value): episode for episode in notes.passes}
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
