"""From a pasted log to a bisection, and to another where the report was wrong."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from fastapi import Response

from lastgood.bisections.corrections.adopt import adopt
from lastgood.bisections.intake.accept import accept_report
from lastgood.bisections.intake.findings import HOW_TO_INSIST
from lastgood.bisections.intake.plan import Plan, plan_report
from lastgood.errors import InputError
from lastgood.views.bisection import BisectionSummary, summary_of
from lastgood.web.rendering import render
from lastgood.web.report_form import Sent, as_first_sent, number_in, reports_of
from lastgood.web.routing import go_to, page_router
from lastgood.web.visits import ReportForm, Submitter, SubmittersForm, Visit

router = page_router()


@dataclass
class _Answer:
    """What came of the form's reports."""

    findings: list[dict[str, Any]] = field(default_factory=list)
    plans: list[Plan] = field(default_factory=list)
    started: dict[int, BisectionSummary] = field(default_factory=dict)
    is_new: bool = False
    notes: list[str] = field(default_factory=list)
    # A log was read, and gave nothing to bisect.
    is_unread: bool = False


@router.get("/submit")
def submit_page(visit: Submitter, correct: int | None = None) -> Response:
    return render(visit if correct is None else as_first_sent(visit, correct), "submit.html", answer=_Answer())


@router.post("/submit")
def submit(visit: ReportForm) -> Response:
    answer, refusals = _Answer(), []
    try:
        with reports_of(visit) as reports:
            for sent in reports:
                try:
                    notes = _take(visit, sent, answer)
                except InputError as refusal:
                    refusals.append(refusal)
                    notes = [str(refusal)]
                    answer.is_unread |= notes[0].endswith(HOW_TO_INSIST)
                # The page has a button for that.
                notes = [note.removesuffix(HOW_TO_INSIST) for note in notes if note != HOW_TO_INSIST]
                answer.notes += (f"{sent.name or 'The text'}: {note}" if len(reports) > 1 else note for note in notes)
    except InputError as refusal:
        refusals.append(refusal)
        answer.notes.append(str(refusal))
    if len(answer.started) == 1 and not answer.notes:
        return go_to(f"/bisections/{next(iter(answer.started))}")
    status = refusals[0].status if refusals and not (answer.plans or answer.started) else 200
    return render(visit, "submit.html", status, answer=answer)


def _take(visit: Visit, sent: Sent, answer: _Answer) -> list[str]:
    """The sender waits for git, so that a wrong version is told here, with the form still filled in."""
    if visit.entered("do") not in ("start", "failed"):
        planned = plan_report(visit.service, sent.fields, sent.log, sent.name)
        answer.findings += planned.parsed["findings"]
        answer.plans += planned.plans
        answer.is_unread |= not planned.plans
        return planned.notes
    corrects = number_in(visit, "corrects")
    accepted = accept_report(visit.service, sent.fields, sent.log, sent.name, git_timeout=None, corrects=corrects)
    answer.findings += accepted.parsed["findings"]
    answer.started |= {row.id: summary_of(row, visit.base_url) for row in accepted.bisections}
    answer.is_new |= len(accepted.joined) < len(accepted.bisections)
    answer.is_unread |= not accepted.bisections
    return accepted.notes


@router.post("/bisections/{number}/adopt")
def adopt_seen_failure(visit: SubmittersForm, number: int) -> Response:
    adopt(visit.service, number)
    return go_to(f"/bisections/{number}")
