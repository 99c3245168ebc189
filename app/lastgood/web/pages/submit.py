"""From a pasted log to a bisection, and to another where the report was wrong."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from fastapi import Response

from lastgood.bisections.corrections.adopt import adopt
from lastgood.bisections.intake.accept import accept_report
from lastgood.bisections.intake.findings import Remarks, UnreadError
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
    guesses: list[Plan] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    # Whether the sender's word would start a bisection.
    can_confirm: bool = False


@router.get("/submit")
def submit_page(visit: Submitter, correct: int | None = None) -> Response:
    return render(visit if correct is None else as_first_sent(visit, correct), "submit.html", answer=_Answer())


@router.post("/submit")
def submit(visit: ReportForm) -> Response:
    answer = _Answer()
    refusals: list[InputError] = []
    try:
        with reports_of(visit) as reports:
            for sent in reports:
                try:
                    remarks = _take(visit, sent, answer)
                except UnreadError as refusal:
                    refusals.append(refusal)
                    remarks = Remarks(notes=[refusal.why], can_confirm=True)
                except InputError as refusal:
                    refusals.append(refusal)
                    remarks = Remarks(notes=[str(refusal)])
                whose = f"{sent.name or 'The text'}: " if len(reports) > 1 else ""
                answer.notes += (whose + note for note in remarks.notes)
                answer.questions += [whose + remarks.question] if remarks.question else []
                answer.can_confirm |= remarks.can_confirm
    except InputError as refusal:
        refusals.append(refusal)
        answer.notes.append(str(refusal))
    if len(answer.started) == 1 and not (answer.notes or answer.questions):
        return go_to(f"/bisections/{next(iter(answer.started))}")
    status = refusals[0].status if refusals and not (answer.plans or answer.started) else 200
    return render(visit, "submit.html", status, answer=answer)


def _take(visit: Visit, sent: Sent, answer: _Answer) -> Remarks:
    """The sender waits for git, so that a wrong version is told here, with the form still filled in."""
    if visit.entered("do") in ("start", "failed"):
        corrects = number_in(visit, "corrects")
        accepted = accept_report(visit.service, sent.fields, sent.log, sent.name, git_timeout=None, corrects=corrects)
        answer.started |= {row.id: summary_of(row, visit.base_url) for row in accepted.bisections}
        answer.is_new |= len(accepted.joined) < len(accepted.bisections)
        parsed, remarks = accepted.parsed, accepted.remarks
    else:
        planned = plan_report(visit.service, sent.fields, sent.log, sent.name)
        answer.plans += planned.plans
        parsed, remarks = planned.parsed, planned.remarks
    answer.findings += parsed["findings"]
    if remarks.question:
        # The guess that the sender is asked to confirm, or what it still lacks.
        confirmed = sent.fields.model_copy(update={"failed": True})
        try:
            answer.guesses += plan_report(visit.service, confirmed, sent.log, sent.name).plans
        except InputError as lacking:
            return replace(remarks, notes=[*remarks.notes, str(lacking)])
    return remarks


@router.post("/bisections/{number}/adopt")
def adopt_seen_failure(visit: SubmittersForm, number: int) -> Response:
    adopt(visit.service, number)
    return go_to(f"/bisections/{number}")
