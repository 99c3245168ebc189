"""What the report form holds: its logs and its corrections, as sent or as an earlier report had them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import BinaryIO, cast

from pydantic import ValidationError
from sqlalchemy import select
from starlette.datastructures import FormData, UploadFile

from lastgood.bisections.intake.requests import CaseFields, ReportFields
from lastgood.config.scripts import is_script
from lastgood.errors import InputError, NotFoundError, describe_faults
from lastgood.logs import read
from lastgood.search.records import Goal
from lastgood.store.tables import Report, ReportLink
from lastgood.views.bisection import LARGEST_ID, find_bisection
from lastgood.web.visits import Visit

_PLAIN_FIELDS = (*CaseFields.model_fields, "goal", "rate", "source_url", "failed")
_LABELS = {"rate": "Failure rate", "source_url": "Link"}
# A longer log would make the text area slow, and is sent again from where it is kept.
_LONGEST_SHOWN = 2**18


@dataclass(frozen=True)
class Sent:
    """One report of the form."""

    fields: ReportFields
    log: str | BinaryIO
    name: str = ""


@contextmanager
def reports_of(visit: Visit) -> Iterator[list[Sent]]:
    """Each file is a report. So is the text, unless it has no failure of its own: it then only gives versions."""
    fields = _fields(visit)
    # Browsers send a text area's line ends as CRLF.
    text = visit.entered("log").replace("\r\n", "\n")
    uploads = (file for file in visit.form.getlist("file") if isinstance(file, UploadFile))
    with ExitStack() as opened:
        files = [*_kept_log(visit, opened), *((file.file, file.filename) for file in uploads if file.filename)]
        pasted = [Sent(fields, text)] if text.strip() else []
        if not (files or pasted):
            raise InputError("There is no log yet. Paste one, or choose a file.")
        reading = read(text, visit.service.config.log_rules) if files and pasted else None
        # A sentence such as "it broke this week" speaks of the files.
        if reading and not (reading.failed and reading.is_sure):
            good = reading.good if fields.goal is Goal.BREAK else {}
            said = {"good": {**good, **fields.good}, "bad": {**reading.bad, **fields.bad}}
            fields, pasted = fields.model_copy(update=said), []
        yield [*pasted, *(Sent(fields, file, name) for file, name in files)]


def _fields(visit: Visit) -> ReportFields:
    """A field left blank leaves the word to the log."""

    def filled(names: tuple[str, ...], prefix: str = "") -> dict[str, str]:
        return {name: value for name in names if (value := visit.entered(prefix + name).strip())}

    ends = {end: filled(visit.service.config.repo_names, f"{end}.") for end in ("good", "bad")}
    insists = {"failed": True} if visit.entered("do") == "failed" else {}
    try:
        return ReportFields.model_validate({**filled(_PLAIN_FIELDS), **ends, **insists})
    except ValidationError as error:
        raise InputError(describe_faults(error.errors(), _label)) from None


def _label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ").replace(".", " ").capitalize()


def number_in(visit: Visit, field: str) -> int | None:
    written = visit.entered(field)
    is_number = written.isascii() and written.isdecimal() and len(written) < len(str(LARGEST_ID))
    return int(written) if is_number else None


def _kept_log(visit: Visit, opened: ExitStack) -> list[tuple[BinaryIO, str]]:
    if not (number := number_in(visit, "kept")):
        return []
    with visit.service.database.read() as session:
        report = session.get(Report, number)
    if report and report.log:
        with suppress(FileNotFoundError):
            file = opened.enter_context(visit.service.files.open(report.log))
            return [(cast("BinaryIO", file), (report.fields or {}).get("name", ""))]
    raise NotFoundError(f"The log of report {number} is no longer kept. Paste it, or choose its file.")


def as_first_sent(visit: Visit, number: int) -> Visit:
    """The visit, with its form filled in from the report that began a bisection."""
    with visit.service.database.read() as session:
        row = find_bisection(session, number)
        first = select(Report).join(ReportLink).where(ReportLink.bisection_id == row.id).order_by(Report.id)
        report = session.scalar(first.limit(1))
    if is_script(row.test) or row.edits:
        has = "patches" if row.edits else "a script"
        raise InputError(f"Bisection {row.id} has {has}, which this form does not take. Send it again as you did.")
    said = dict(report.fields or {}) if report else {}
    # Of a log's several failures, this one is meant.
    values = {name: value for name in _PLAIN_FIELDS if (value := said.get(name) or getattr(row, name, None))}
    for end, versions in (("good", row.asked_good), ("bad", row.asked_bad)):
        values |= {f"{end}.{repo}": version for repo, version in versions.items()}
    start = b""
    if report and report.log:
        with suppress(FileNotFoundError), visit.service.files.open(report.log) as file:
            start = file.read(_LONGEST_SHOWN + 1)
    # A file's name says part of its case, which a text area would lose.
    if report and start and (said.get("name") or len(start) > _LONGEST_SHOWN):
        values |= {"kept": report.id, "kept_name": said.get("name") or f"report {report.id}"}
    else:
        values["log"] = start.decode(errors="replace")
    return replace(visit, form=FormData({name: str(value) for name, value in {**values, "corrects": row.id}.items()}))
