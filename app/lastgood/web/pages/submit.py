"""From a pasted log to a bisection."""

from __future__ import annotations

from typing import BinaryIO

from fastapi import Response
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from lastgood.errors import InputError, describe_faults
from lastgood.intake.accept import Accepted, accept_report
from lastgood.intake.plan import Plans, plan_report
from lastgood.intake.requests import CaseFields, ReportFields
from lastgood.views.bisection import summary_of
from lastgood.web.rendering import render
from lastgood.web.routing import go_to, page_router
from lastgood.web.visits import ReportForm, Submitter, Visit

router = page_router()

_PLAIN_FIELDS = (*CaseFields.model_fields, "goal", "rate", "source_url")


@router.get("/submit")
def submit_page(visit: Submitter) -> Response:
    return _page(visit)


@router.post("/submit")
def submit(visit: ReportForm) -> Response:
    try:
        fields, (log, name) = _fields(visit), _log(visit)
        if visit.entered("do") != "start":
            return _page(visit, planned=plan_report(visit.service, fields, log, name))
        accepted = accept_report(visit.service, fields, log, name)
    except InputError as error:
        return _page(visit, problem=error)
    if len(accepted.bisections) == 1 and not accepted.notes:
        return go_to(f"/bisections/{accepted.bisections[0].id}")
    return _page(visit, accepted=accepted)


def _page(
    visit: Visit, planned: Plans | None = None, accepted: Accepted | None = None, problem: InputError | None = None
) -> Response:
    answer = planned or accepted
    return render(
        visit,
        "submit.html",
        status=problem.status if problem else 200,
        problem=problem,
        findings=answer.parsed["findings"] if answer else [],
        notes=answer.notes if answer else [],
        plans=planned.plans if planned else [],
        started=[summary_of(row, visit.base_url) for row in accepted.bisections] if accepted else [],
    )


def _fields(visit: Visit) -> ReportFields:
    """A field left blank leaves the word to the log."""

    def filled(names: tuple[str, ...], prefix: str = "") -> dict[str, str]:
        return {name: value for name in names if (value := visit.entered(prefix + name).strip())}

    ends = {end: filled(visit.service.config.repo_names, f"{end}.") for end in ("good", "bad")}
    try:
        return ReportFields.model_validate({**filled(_PLAIN_FIELDS), **ends})
    except ValidationError as error:
        raise InputError(describe_faults(error.errors())) from None


def _log(visit: Visit) -> tuple[str | BinaryIO, str]:
    file = visit.form.get("file")
    if isinstance(file, UploadFile) and file.filename:
        return file.file, file.filename
    if not visit.entered("log").strip():
        raise InputError("There is no log yet. Paste one, or choose a file.")
    # Browsers send a text area's line ends as CRLF.
    return visit.entered("log").replace("\r\n", "\n"), ""
