"""Takes in a report."""

from __future__ import annotations

import functools
import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from shutil import copyfileobj
from typing import Any, BinaryIO

from sqlalchemy import select

from lastgood.bisections.intake.findings import Asked, Remarks, asked_in
from lastgood.bisections.intake.ranges import find_ranges
from lastgood.bisections.intake.requests import ReportFields
from lastgood.bisections.intake.start import start_or_join
from lastgood.bisections.lifecycle import finish
from lastgood.bisections.ranges.relations import same_failures
from lastgood.bisections.verdicts.superseding import replace_earlier
from lastgood.errors import InputError, TooLargeError
from lastgood.fleet.queues.broker import Task
from lastgood.logs import MAX_LOG_BYTES, Reading, as_json, clean_text, read
from lastgood.logs.decoding import tail_of
from lastgood.notify import announce
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Report, State
from lastgood.store.tables.base import digest
from lastgood.views.words import list_words, pair_words

# How long a sender waits for git. What takes longer is settled afterwards.
GIT_TIMEOUT_SECONDS = 2.0
# Only git can say whether a report joins an earlier bisection of its failure, so that is worth a longer wait.
_PATIENCE_FOR_A_TWIN = 10


@dataclass(frozen=True, kw_only=True)
class Accepted:
    report: int
    is_new: bool
    parsed: dict[str, Any]
    bisections: list[Bisection]
    # The ids of those that were there already.
    joined: set[int]
    remarks: Remarks

    @property
    def notes(self) -> list[str]:
        return self.remarks.sentences()


@contextmanager
def masked_copy(service: Service, log: str | BinaryIO) -> Iterator[tuple[BinaryIO, str]]:
    """The log as it is kept, and its checksum."""
    if isinstance(log, str) and len(log) > MAX_LOG_BYTES:
        raise TooLargeError(
            f"The log is over the limit of {MAX_LOG_BYTES >> 20} MiB. Send the part that holds the failure."
        )
    checksum = hashlib.sha256()
    with tempfile.TemporaryFile() as copy:
        for chunk in clean_text(log, service.config.secrets):
            data = chunk.encode(errors="replace")
            checksum.update(data)
            copy.write(data)
        copy.seek(0)
        yield copy, checksum.hexdigest()


def read_report(
    service: Service, fields: ReportFields, log: BinaryIO, name: str, unseen: bool = False
) -> tuple[Reading, Asked]:
    """What a masked log says, and the bisections that it asks for."""
    reading = read(log, service.config.log_rules, name)
    return reading, asked_in(service, fields, reading, functools.cache(lambda: tail_of(log)), unseen)


def accept_report(
    service: Service,
    fields: ReportFields,
    log: str | BinaryIO,
    name: str = "",
    git_timeout: float | None = GIT_TIMEOUT_SECONDS,
    corrects: int | None = None,
    unseen: bool = False,
) -> Accepted:
    """Store the report, and start or join a bisection for each finding. Raises InputError if none can be.

    `corrects` is the bisection of an earlier try at this report. `unseen` starts one even if no failure is read.
    """
    with masked_copy(service, log) as (copy, checksum):
        reading, asked = read_report(service, fields, copy, name, unseen)
        with service.database.read() as session:
            earlier = same_failures(session, {one.identity for one in asked.requests}).values()
        before = {row.id: _terms(row) for rows in earlier for row in rows if row.span}
        if before and git_timeout:
            git_timeout *= _PATIENCE_FOR_A_TWIN
        ranged = list(zip(asked.requests, find_ranges(service, asked.requests, git_timeout), strict=True))
        refusals = [*asked.refusals, *(found for _, found in ranged if isinstance(found, InputError))]
        usable = [(one, found) for one, found in ranged if not isinstance(found, InputError)]
        if refusals and not usable:
            raise refusals[0]
        key = f"reports/{checksum}.log"
        with service.files.writing(key) as kept:
            copy.seek(0)
            copyfileobj(copy, kept)

    parsed = as_json(reading)
    report_digest = digest(checksum, name, fields.identifying)
    with service.database.write() as session:
        report = session.scalar(select(Report).where(Report.digest == report_digest))
        was_known = report is not None
        if report is None:
            report = Report(digest=report_digest, parsed=parsed, source_url=fields.source_url, created_at=now(session))
            session.add(report)
        report.log = key
        said = fields.model_dump(mode="json", exclude={"log", "script", "patch"}, exclude_defaults=True)
        report.fields = said | {"name": name}
        session.flush()
        answers = start_or_join(session, service.config, usable, report.id)
        bisections = {row.id: row for row, _ in answers}
        for row in bisections.values():
            announce(service.config, session, row)
        if answers and (mistaken := corrects and session.get(Bisection, corrects)) and corrects not in bisections:
            if mistaken.state.is_active and not mistaken.verdict:
                finish(service, session, mistaken, State.CANCELLED)
            replace_earlier(service.config, session, mistaken, answers[0][0])
    service.broker.wake(Task.ADVANCE, Task.NOTIFY)
    joined = bisections.keys() - {row.id for row, started in answers if started}
    unchecked = [row.id for row in bisections.values() if row.span is None]
    notes = [*dict.fromkeys(map(str, refusals)), reading.left_out, *asked.remarks.notes]
    notes += _joining_notes([bisections[number] for number in joined], before, was_known)
    if unchecked:
        notes.append(
            f"The versions are not checked yet, as git needs longer. If one is wrong, {_named(unchecked)} will say so."
        )
    return Accepted(
        report=report.id,
        is_new=not was_known or len(joined) < len(bisections),
        parsed=parsed,
        bisections=list(bisections.values()),
        joined=joined,
        remarks=replace(asked.remarks, notes=list(filter(None, notes))),
    )


def _joining_notes(joined: list[Bisection], before: dict[int, list[str]], was_known: bool) -> Iterator[str]:
    by_change = defaultdict(list)
    for row in joined:
        changed = [term for term in _terms(row) if term not in before[row.id]] if row.id in before else []
        by_change[list_words(changed)].append(row.id)
    known = "This report is known already" if was_known else "This failure has been reported before"
    for change, numbers in by_change.items():
        yield f"This report gives {_named(numbers)} {change}." if change else f"{known}: see {_named(numbers)}."


def _terms(row: Bisection) -> list[str]:
    """What another report can change about a bisection."""
    good, bad = (pair_words(pair or {}) for pair in (row.given_good, row.given_bad))
    rate = [f"the failure rate {row.rate:g}"] if row.rate else []
    return [f"the good pair {good}", f"the bad pair {bad}", *rate, f"the priority {row.priority}"]


def _named(numbers: Collection[int]) -> str:
    return f"bisection {min(numbers)}" + (f" and {len(numbers) - 1:,} more" if len(numbers) > 1 else "")
