"""GitHub's webhook: a maintainer's label makes an issue a report."""

from __future__ import annotations

import hmac
import os
from datetime import datetime
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Depends, Header, HTTPException, Request
from pydantic import BaseModel, Field, ValidationError

from lastgood.api.dependencies import GitTimeout, TheService
from lastgood.api.problems import responses
from lastgood.bisections.intake.accept import Accepted, accept_report
from lastgood.bisections.intake.requests import ReportFields
from lastgood.config.notifiers import GitHub
from lastgood.errors import InputError, NotFoundError, TooLargeError, describe_faults
from lastgood.fleet.queues.broker import Task
from lastgood.notify import DeliveryError, Issue, answer_issue, is_maintainer
from lastgood.service import Service
from lastgood.store.tables import Report

router = APIRouter(tags=["webhooks"])

# An issue's body has at most 65,536 characters. Anyone can make us read this much, so it is kept small.
_MAX_BODY_BYTES = 2**20
_HOW_TO_CONFIRM = (
    "To bisect it as it is, put the label on again without editing the issue. Runs of the two ends then define the "
    "failure. It helps to add the failing run's log, or a line such as `Model: resnet50`."
)


class _Label(BaseModel):
    name: str


class _User(BaseModel):
    login: str
    type: str = "User"


class _Repository(BaseModel):
    full_name: str


class _Issue(BaseModel):
    number: int = Field(gt=0, lt=10**10)
    body: str | None = None
    updated_at: datetime | None = None


class _IssuesEvent(BaseModel):
    action: str
    issue: _Issue
    repository: _Repository
    sender: _User
    label: _Label | None = None


class WebhookAnswer(BaseModel):
    """GitHub shows it under the webhook's recent deliveries."""

    bisections: list[int] = []
    notes: list[str] = Field([], description="Why the event, or a part of its report, started nothing.")


async def _github(service: TheService) -> GitHub:
    if not (service.config.github and service.config.github.repos):
        raise NotFoundError('GitHub is not set up. Add a [github] table with repos = ["OWNER/NAME"] to the config.')
    return service.config.github


TheGitHub = Annotated[GitHub, Depends(_github)]


async def _signed_payload(request: Request, github: TheGitHub) -> bytes:
    if not (secret := os.environ.get(github.secret_env, "").strip()):
        raise HTTPException(503, f"{github.secret_env} is not set. Set it to the webhook's secret, and restart.")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            raise TooLargeError(f"The body is over {_MAX_BODY_BYTES >> 20} MiB. Have the webhook send only Issues.")
    expected = f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"
    if not hmac.compare_digest(expected.encode(), request.headers.get("x-hub-signature-256", "").encode()):
        raise HTTPException(
            401, f"The signature is missing or wrong. Give the webhook the secret in {github.secret_env}."
        )
    # GitHub's default content type is a form, with the JSON as its one field.
    if body.startswith(b"payload="):
        return parse_qs(body.decode(errors="replace"), keep_blank_values=True)["payload"][0].encode()
    return bytes(body)


@router.post("/webhooks/github", responses=responses(401, 404, 413, 422, 502, 503))
def github_webhook(
    payload: Annotated[bytes, Depends(_signed_payload)],
    github: TheGitHub,
    service: TheService,
    git_timeout: GitTimeout,
    x_github_event: Annotated[str, Header()] = "",
) -> WebhookAnswer:
    """Start a bisection when a maintainer puts the label on an issue. It takes a signature in place of a token."""
    if x_github_event != "issues":
        return WebhookAnswer(notes=["The signature is right. Only Issues events start bisections."])
    try:
        event = _IssuesEvent.model_validate_json(payload)
    except ValidationError as error:
        raise InputError(f"This is no Issues event as GitHub sends them. {describe_faults(error.errors())}") from None
    if event.action != "labeled" or not event.label or event.label.name.lower() != github.label.lower():
        return WebhookAnswer(notes=[f'Only putting the label "{github.label}" on an issue starts a bisection.'])
    if not (repo := github.listed(event.repository.full_name)):
        return WebhookAnswer(notes=[f"{event.repository.full_name} is not in github.repos. Add it to bisect there."])
    try:
        if not is_maintainer(github, repo, event.sender.login):
            advice = "Have a maintainer put the label on, or add the login to github.trusted."
            return WebhookAnswer(notes=[f"{event.sender.login} cannot write to {repo}. {advice}"])
    except DeliveryError as error:
        raise HTTPException(
            502, f"GitHub did not say who is a maintainer; redeliver this event later. {error}"
        ) from None
    return _take_report(service, github, Issue(repo, event.issue.number), event, git_timeout)


def _take_report(
    service: Service, github: GitHub, issue: Issue, event: _IssuesEvent, git_timeout: float | None
) -> WebhookAnswer:
    def accept(failed: bool) -> Accepted:
        fields = ReportFields(source_url=issue.url(github), failed=failed)
        return accept_report(service, fields, event.issue.body or "", git_timeout=git_timeout)

    try:
        accepted = accept(failed=False)
        if accepted.remarks.can_confirm and _confirms(service, event, accepted):
            accepted = accept(failed=True)
        started, remarks = [row.id for row in accepted.bisections], accepted.remarks
        notes = remarks.sentences(_HOW_TO_CONFIRM)
    except InputError as refusal:
        started, notes = [], [str(refusal)]
    with service.database.write() as session:
        answer_issue(service.config, session, issue, started, notes)
    service.broker.wake(Task.NOTIFY)
    return WebhookAnswer(bisections=started, notes=notes)


def _confirms(service: Service, event: _IssuesEvent, accepted: Accepted) -> bool:
    """Whether a person has put the label on again, after this very text was answered. A redelivery is older."""
    if accepted.is_new or event.sender.type == "Bot":
        return False
    with service.database.read() as session:
        answered_at = session.get_one(Report, accepted.report).created_at
    return event.issue.updated_at is None or event.issue.updated_at.timestamp() > answered_at
