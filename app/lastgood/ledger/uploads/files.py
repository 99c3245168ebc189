"""Reads a night's results from a log, a CSV, a workbook, JUnit XML, a benchmark's JSON, or an archive of them."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any, BinaryIO

from lastgood.bisections.intake.bisection_request import choose_test
from lastgood.bisections.intake.requests import versions_of
from lastgood.config.schema import Config, MetricRule, last_value
from lastgood.errors import InputError
from lastgood.ledger.uploads.requests import ResultFileFields, Upload, check_size
from lastgood.logs import FailureKind, Reading, Result, Subject, is_vague
from lastgood.logs.decoding import text_chunks
from lastgood.logs.file_types import ADVICE, listed
from lastgood.logs.masking import mask
from lastgood.logs.reading import path_in, read_file
from lastgood.logs.siblings import reconciled
from lastgood.logs.subjects import fields_of
from lastgood.logs.unpacking import Unpacking
from lastgood.logs.variants import EAGER, is_eager, joined
from lastgood.store.cases import SUBJECT_FIELDS
from lastgood.views.words import count_words

# About as much as can be read before a sender gives up.
_MAX_ARCHIVE_BYTES = 2 * 2**30
# A night tells each result several times: in a CSV, its JSON, a log, the joined logs and a summary.
_MOST_RETELLINGS = 6
# A metric is the last match of its pattern, so the end of a long log is enough.
_METRIC_TAIL_CHARACTERS = 8 * 2**20
# What shows that a file has results, though none could be read from it.
_TABLES = (".csv", ".tsv", ".xlsx")
_OUTCOMES = re.compile(
    r"\b(?:PASS|FAIL)(?:ED)?\b|^(?:not )?ok \d|\b\d+ (?:tests? )?(?:passed|failed|passing|failing)\b|<test"
    r"|[\"'](?:pass|fail)(?:ed|ures?)?[\"']",
    re.MULTILINE,
)
# A benchmark's table of compilation times lies beside its results.
_COMPILE_TIMES = "_compilation_metrics."
_NAMES = ("model", "test_id")


def upload_of_files(config: Config, fields: ResultFileFields, body: BinaryIO) -> Upload:
    upload = Upload(versions_of(fields.commit), fields.source_url)
    unpacking, told = Unpacking(_MAX_ARCHIVE_BYTES), 0
    readings: dict[str, Reading] = {}
    suspects: set[str] = set()
    for member, file in unpacking.files(body):
        path = mask(path_in(fields.name or "", member))
        reading = read_file(text_chunks(file), config.log_rules, path)
        told += len(reading.results)
        # A reader stops at the limit, and says that it has left some out.
        check_size(max(len(reading.results) + bool(reading.left_out), told // _MOST_RETELLINGS))
        if not _add_metric(config, upload, fields, reading, file):
            # A tar may hold one path twice.
            path = path if path not in readings else f"{path} ({len(readings)})"
            readings[path] = reading
            if _looks_like_results(path, reading, file):
                suspects.add(path)
    readings = reconciled(readings)
    results = [result for reading in readings.values() for result in _results(reading, fields)]
    _add_all(config, upload, results, fields.test)
    check_size(len(upload.results))
    for path, reading in readings.items():
        _remark(upload, fields, path, reading)
    upload.remarks += filter(None, unpacking.skipped.values())
    _account_for_files(upload, fields, readings, suspects, unpacking.skipped)
    if not (upload.results or upload.left_out):
        advice = [] if any(ADVICE in note for note in upload.notes) else [ADVICE]
        raise InputError(" ".join(["No result was found.", *upload.notes, *advice]))
    return upload


def _looks_like_results(path: str, reading: Reading, file: IO[bytes]) -> bool:
    if reading.results or reading.findings or reading.is_sure or reading.unrun or _COMPILE_TIMES in path:
        return False
    return path.lower().removesuffix(".gz").endswith(_TABLES) or bool(_OUTCOMES.search(_tail(file)))


def _account_for_files(
    upload: Upload,
    fields: ResultFileFields,
    readings: dict[str, Reading],
    suspects: set[str],
    skipped: dict[str, str | None],
) -> None:
    """Names each file that gave no result, and apart from those, each whose results are lost."""
    is_named = fields.model or fields.test_id or fields.test
    has_failures = any(result.failed for result in upload.results.values())
    empty = [mask(path) for path in skipped]
    upload.unread += (path for path in empty if path.lower().removesuffix(".gz").endswith((*_TABLES, ".xml", ".json")))
    for path, reading in readings.items():
        is_entered = bool(reading.results or (reading.findings and is_named))
        # A job's own log adds to the failures beside it only that it exited with 1.
        is_lost = not is_entered and any(not (is_vague(it) and has_failures) for it in reading.findings)
        if path in suspects or reading.left_out or is_lost:
            upload.unread.append(path or "the file")
        if path and not is_entered:
            empty.append(path)
    if empty and (len(readings) > 1 or skipped):
        upload.remarks.insert(0, f"{count_words(len(empty), 'file')} gave no result: {listed(empty)}.")


def _remark(upload: Upload, fields: ResultFileFields, path: str, reading: Reading) -> None:
    if not (path or fields.mode) and any(result.model and not result.mode for result in reading.results):
        upload.remarks.append(
            "These cases have no mode, dtype or suite. A benchmark's file name tells them: add `name`."
        )
    if not fields.test and any(result.is_kind_open for result in reading.results):
        upload.remarks.append(
            f"{path or 'The file'} says only PASS, as check_accuracy.py and check_graph_breaks.py both do, and counts "
            "for both. Put `accuracy` or `graph_breaks` in its name."
        )
    if reading.left_out:
        upload.remarks.append(f"{path or 'The file'} was not read whole. {reading.left_out}")
    if reading.is_unknown_format and reading.why and _COMPILE_TIMES not in path:
        upload.remarks.append(reading.why)
    if reading.unproven and not reading.results:
        upload.leave_out_unproven(reading.unproven)


def _add_metric(config: Config, upload: Upload, fields: ResultFileFields, reading: Reading, log: IO[bytes]) -> bool:
    """Returns whether the file is one run of a test whose metric it prints."""
    if len(reading.results) > 1 or reading.findings or reading.unproven or any(it.latency for it in reading.results):
        return False
    subject = Subject(**_case(reading.results[0] if reading.results else reading.subject, fields))
    _, metric = _measuring_test(config, subject, fields.test)
    if not metric or (value := last_value(metric, _tail(log))) is None:
        return False
    result = Result(**fields_of(subject), passed=True, kind=FailureKind.PERFORMANCE, value=value)
    _add_named(config, upload, result, fields.test)
    return True


def _tail(log: IO[bytes]) -> str:
    log.seek(0)
    tail = ""
    for chunk in text_chunks(log):
        tail = tail[-_METRIC_TAIL_CHARACTERS:] + chunk
    return tail


def _results(reading: Reading, fields: ResultFileFields) -> list[Result]:
    results = [replace(result, **_case(result, fields)) for result in reading.results]
    if reading.findings and not results:
        # A log that fails before it names a case, which the sender may know.
        finding = reading.findings[0]
        case = _case(Subject(hardware=finding.hardware, variant=finding.variant), fields)
        is_told = finding.check in (FailureKind.PERFORMANCE, FailureKind.DIVERGENCE)
        kind = finding.check if is_told else None if fields.test_id else FailureKind.ACCURACY
        results = [Result(**case, passed=False, kind=kind, finding=finding)]
    return results


def _add_all(config: Config, upload: Upload, results: list[Result], test: str | None) -> None:
    # A log has the speed-up of a run whose latency is in the CSV beside it.
    timed = {tuple(fields_of(result).values()) for result in results if result.latency}
    troubled = set()
    for result in results:
        case = tuple(fields_of(result).values())
        if result.finding and (trouble := result.finding.machine_trouble):
            if (case, result.kind) not in troubled:
                upload.leave_out_troubled(trouble)
            troubled.add((case, result.kind))
        elif result.kind is not FailureKind.PERFORMANCE or (result.finding and result.finding.kind is result.kind):
            _add_named(config, upload, result, test)
            if result.is_kind_open and not test and _checks_graph_breaks(config):
                _add_named(config, upload, replace(result, kind=FailureKind.GRAPH_BREAKS), test)
        elif result.latency or not result.passed or case not in timed:
            _add_speed(config, upload, result, test)


def _checks_graph_breaks(config: Config) -> bool:
    return any(FailureKind.GRAPH_BREAKS in rule.match.get("kind", "") for rule in config.tests.values())


def _add_speed(config: Config, upload: Upload, result: Result, named: str | None) -> None:
    """A run that was timed says nothing about accuracy, not even if it failed."""
    test, metric = _measuring_test(config, result, named)
    if metric and metric.better == "higher" and (result.value or not result.passed):
        _add_named(config, upload, result, named, test)
    elif not metric or metric.better == "higher" or (result.passed and not result.latency):
        what, better = ("latency", "lower") if result.latency and not result.value else ("speed-up", "higher")
        upload.left_out[f'A {what} needs a test whose metric has better = "{better}".'] += 1
    else:
        if is_eager(result) or EAGER not in (test or "").lower():
            _add_named(config, upload, replace(result, value=result.latency), named, test)
        if result.model and not is_eager(result) and (result.eager_latency or not result.passed):
            eager = replace(result, variant=joined(result.variant, EAGER), value=result.eager_latency)
            # Any other test would time the compiled run again.
            if EAGER in ((eager_test := _measuring_test(config, eager, named)[0]) or "").lower():
                upload.add(config, eager, eager_test)


def _add_named(config: Config, upload: Upload, result: Result, named: str | None, chosen: str | None = None) -> None:
    if result.model or result.test_id or named:
        upload.add(config, result, named or chosen)
    else:
        upload.left_out["Its file names no model or unit test. Give the model, the test id or the test."] += 1


def _case(subject: Subject, fields: ResultFileFields) -> dict[str, Any]:
    """The sender overrides a file, but never gives its many models one name."""
    given = {name: getattr(fields, name) or getattr(subject, name) for name in SUBJECT_FIELDS}
    if is_eager(subject):
        given["variant"] = joined(given["variant"], EAGER)
    return given | {name: value for name in _NAMES if (value := getattr(subject, name))}


def _measuring_test(config: Config, subject: Subject, named: str | None) -> tuple[str | None, MetricRule | None]:
    with suppress(InputError):
        test = choose_test(config, named, subject, FailureKind.PERFORMANCE)
        return test, config.tests[test].metric
    return None, None
