"""Takes in a report."""

from __future__ import annotations

import functools
import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from shutil import copyfileobj
from typing import IO, Any, BinaryIO

from sqlalchemy import select

from lastgood.errors import InputError, TooLargeError
from lastgood.intake.bisection_request import BisectionRequest, requests_in
from lastgood.intake.completion import complete_from_ledger
from lastgood.intake.ranges import find_ranges
from lastgood.intake.requests import ReportFields
from lastgood.intake.start import start_or_join
from lastgood.logs import MAX_LOG_BYTES, Reading, as_json, clean_text, read
from lastgood.notify import announce
from lastgood.queues.broker import Task
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Report
from lastgood.store.tables.base import digest

# How long a sender waits for git. What takes longer is settled afterwards.
GIT_TIMEOUT_SECONDS = 2.0
# A metric is the last match of its pattern, so the end of a long log is enough.
_METRIC_TAIL_BYTES = 8 * 2**20


@dataclass(frozen=True, kw_only=True)
class Accepted:
    report: int
    is_new: bool
    parsed: dict[str, Any]
    bisections: list[Bisection]
    # Why the report, or one of its findings, started nothing.
    notes: list[str]


@contextmanager
def masked_copy(log: str | BinaryIO) -> Iterator[tuple[BinaryIO, str]]:
    """The log as it is kept, and its checksum."""
    if isinstance(log, str) and len(log) > MAX_LOG_BYTES:
        raise TooLargeError(
            f"The log is over the limit of {MAX_LOG_BYTES >> 20} MiB. Send the part that holds the failure."
        )
    checksum = hashlib.sha256()
    with tempfile.TemporaryFile() as copy:
        for chunk in clean_text(log):
            data = chunk.encode(errors="replace")
            checksum.update(data)
            copy.write(data)
        copy.seek(0)
        yield copy, checksum.hexdigest()


def read_report(
    service: Service, fields: ReportFields, log: BinaryIO, name: str, unseen: bool = False
) -> tuple[Reading, list[BisectionRequest], list[InputError]]:
    """What a masked log says, the bisections that it asks for, and why its other findings start none."""
    reading = read(log, service.config.log_rules, name)
    requested, refusals = requests_in(service, fields, reading, functools.cache(lambda: tail_of(log)), unseen)
    return reading, [complete_from_ledger(service, one) for one in requested], refusals


def tail_of(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, 2) - _METRIC_TAIL_BYTES))
    return file.read().decode(errors="replace")


def accept_report(
    service: Service,
    fields: ReportFields,
    log: str | BinaryIO,
    name: str = "",
    git_timeout: float | None = GIT_TIMEOUT_SECONDS,
) -> Accepted:
    """Store the report, and start or join a bisection for each finding. Raises InputError if none can be."""
    with masked_copy(log) as (copy, checksum):
        reading, requested, refusals = read_report(service, fields, copy, name)
        ranges = find_ranges(service, requested, git_timeout)
        refusals += [found for found in ranges if isinstance(found, InputError)]
        usable = [
            (one, found) for one, found in zip(requested, ranges, strict=True) if not isinstance(found, InputError)
        ]
        if refusals and not usable:
            raise refusals[0]
        key = f"reports/{checksum}.log"
        with service.files.writing(key) as kept:
            copy.seek(0)
            copyfileobj(copy, kept)

    report_digest = digest(checksum, name, fields.model_dump(exclude={"log", "priority"}))
    parsed = as_json(reading)
    with service.database.write() as session:
        report = session.scalar(select(Report).where(Report.digest == report_digest))
        is_new = report is None
        if report is None:
            report = Report(
                digest=report_digest, log=key, parsed=parsed, source_url=fields.source_url, created_at=now(session)
            )
            session.add(report)
            session.flush()
        bisections = {}
        for row, started in start_or_join(session, service.config, usable, report.id):
            bisections[row.id], is_new = row, is_new or started
            announce(service.config, session, row)
    service.broker.wake(Task.ADVANCE, Task.NOTIFY)
    notes = list(dict.fromkeys(map(str, refusals)))
    notes += filter(None, [reading.left_out])
    if not usable:
        notes.append(reading.why or "The log shows no failure.")
    return Accepted(report=report.id, is_new=is_new, parsed=parsed, bisections=list(bisections.values()), notes=notes)
