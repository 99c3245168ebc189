"""Reads a night's results from a log, a benchmark's CSV, JUnit XML, or a tar archive of them."""

from __future__ import annotations

import lzma
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from gzip import BadGzipFile
from typing import Any, BinaryIO, cast

from lastgood.config.metric import last_value
from lastgood.config.schema import Config, MetricRule
from lastgood.errors import InputError, TooLargeError
from lastgood.intake.accept import masked_copy, tail_of
from lastgood.intake.bisection_request import choose_test
from lastgood.intake.requests import versions_of
from lastgood.logs import FailureKind, Reading, Result, Subject, read
from lastgood.logs.subjects import fields_of
from lastgood.store.cases import SUBJECT_FIELDS
from lastgood.uploads.file_names import KNOWN_ENDINGS, may_hold_results
from lastgood.uploads.requests import ResultFileFields, Upload, check_size

# About as much as can be read before a sender gives up.
_MAX_ARCHIVE_BYTES = 2 * 2**30
_NAMES = ("model", "test_id")


def upload_of_files(config: Config, fields: ResultFileFields, body: BinaryIO) -> Upload:
    upload = Upload(versions_of(fields.commit), fields.source_url)
    try:
        for name, file in _files(body, fields.name or ""):
            with masked_copy(file) as (copy, _):
                reading = read(copy, config.output_rules, name)
                # A reader stops at the limit, and says that it has left some out.
                check_size(len(reading.results) + bool(reading.left_out))
                _add(config, upload, fields, reading, copy)
            if not (name or fields.mode) and any(result.model and not result.mode for result in reading.results):
                upload.remarks.append(
                    "These cases have no mode, dtype or suite. A benchmark's file name tells them: add `name`."
                )
            if reading.left_out:
                upload.remarks.append(f"{name or 'The file'} was not read whole. {reading.left_out}")
            if reading.unproven and not reading.results:
                upload.leave_out_unproven(reading.unproven)
            check_size(len(upload.results))
    except (tarfile.TarError, EOFError, BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"The archive is damaged ({error}). Pack it again.") from None
    if not (upload.results or upload.left_out):
        advice = (
            "Send a CSV with a name column and an accuracy, status or speedup column, a benchmark's or test run's log, "
            f"JUnit XML, or a folder of {', '.join(KNOWN_ENDINGS)} files."
        )
        raise InputError(" ".join(["No result was found.", *upload.notes, advice]))
    return upload


def _files(body: BinaryIO, name: str) -> Iterator[tuple[str, BinaryIO]]:
    """Nothing is unpacked to disk under its own name, so a member's path is only ever a label."""
    is_archive = tarfile.is_tarfile(body)
    body.seek(0)
    if not is_archive:
        yield name, body
        return
    with tarfile.open(fileobj=body) as archive:
        size = 0
        for member in archive:
            size += tarfile.BLOCKSIZE + member.size
            if size > _MAX_ARCHIVE_BYTES:
                raise TooLargeError(f"The archive unpacks to over {_MAX_ARCHIVE_BYTES >> 30} GiB. Send it in parts.")
            if member.isfile() and may_hold_results(member.name):
                yield member.name, cast(BinaryIO, archive.extractfile(member))


def _add(config: Config, upload: Upload, fields: ResultFileFields, reading: Reading, log: BinaryIO) -> None:
    results = [replace(result, **_case(result, fields)) for result in reading.results or _whole_log(reading)]
    if len(results) <= 1 and not reading.findings and not reading.unproven:
        subject = results[0] if results else Subject(**_case(reading.subject, fields))
        _, metric = _measuring_test(config, subject, fields.test)
        if metric and (value := last_value(metric, tail_of(log))) is not None:
            _add_named(config, upload, Result(**fields_of(subject), passed=True, value=value), fields.test)
            return
    if all(result.value is None for result in results):
        for result in results:
            _add_named(config, upload, result, fields.test)
        return
    # A table of speed-ups says nothing about accuracy, not even in its rows that failed.
    for result in results:
        test, metric = _measuring_test(config, result, fields.test)
        if metric and metric.better == "higher":
            upload.add(config, result, test)
        else:
            upload.left_out['A speed-up needs a test whose metric has better = "higher".'] += 1


def _add_named(config: Config, upload: Upload, result: Result, test: str | None) -> None:
    if result.model or result.test_id or test:
        upload.add(config, result, test)
    else:
        upload.left_out["Its file names no model or unit test. Give the model, the test id or the test."] += 1


def _whole_log(reading: Reading) -> list[Result]:
    """A log that fails before it names a case, which the sender may know."""
    return [Result(passed=False, finding=finding) for finding in reading.findings[:1]]


def _case(subject: Subject, fields: ResultFileFields) -> dict[str, Any]:
    """The sender overrides a file, but never gives its many models one name."""
    given = {name: getattr(fields, name) or getattr(subject, name) for name in SUBJECT_FIELDS}
    return given | {name: value for name in _NAMES if (value := getattr(subject, name))}


def _measuring_test(config: Config, subject: Subject, named: str | None) -> tuple[str | None, MetricRule | None]:
    with suppress(InputError):
        test = choose_test(config, named, subject, FailureKind.PERFORMANCE)
        return test, config.tests[test].metric
    return None, None
