"""One comment on each issue, kept up to date, on all the bisections that its reports started or joined.

The issues and pull requests that lastgood opens itself go through this notifier too.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config
from lastgood.logs import mask
from lastgood.notify.claims import cc_line, short_title
from lastgood.notify.culprit_issues import reported_in, send_issue, update_issues
from lastgood.notify.github_api import GITHUB, Issue, call, expect, github_of, posted_before, refused
from lastgood.notify.outbox import Outbox
from lastgood.notify.reverts import send_revert, update_reverts
from lastgood.notify.sending import GoneError, Pace, Parcel, Receipt
from lastgood.notify.text import one_line
from lastgood.store.tables import Bisection
from lastgood.store.tables.outbox import Message, MessageLink
from lastgood.views.bisection import find_bisection, view_of
from lastgood.views.markdown import as_markdown, escape
from lastgood.views.standing import standing_of
from lastgood.views.words import count_words

# GitHub takes 500 writes an hour. Any hour holds at most 80 + 400 of ours, which leaves the token's owner a few.
PACE = Pace(pause=1.0, burst=80, per_hour=400)

# With every character escaped, these come to less than the 65,536 that GitHub takes.
_MOST_IN_FULL = 3
_LONGEST_IN_FULL = 10_000
_MOST_BISECTIONS = 20
_LONGEST_SUMMARY = 250
_MOST_NOTES = 5
_LONGEST_NOTE = 500


def variables(config: Config, notifier: Notifier) -> list[str]:
    github = github_of(config)
    return [github.secret_env] if github.app_id else [github.token_env, github.secret_env]


def sample(config: Config) -> dict[str, Any]:
    """There is no issue to test on. Given this empty body, `send` only checks that it can read each repository."""
    return {}


def send(parcel: Parcel) -> Receipt:
    github = github_of(parcel.config)
    if not parcel.body:
        for repo in github.repos:
            expect(github, "GET", repo, "/issues?per_page=1")
        return {}
    return {"issue": send_issue, "revert": send_revert}.get(parcel.body.get("kind", ""), _send_comment)(parcel)


def _send_comment(parcel: Parcel) -> Receipt:
    github, comment = github_of(parcel.config), Comment.model_validate(parcel.body)
    if not (number := comment.number or (parcel.after or {}).get("number")):
        # Its issue was given up.
        return {}
    payload, receipt = {"body": f"{parcel.mark}\n{comment.markdown}"}, parcel.receipt
    if not receipt and (found := posted_before(parcel, comment.repo, f"/issues/{number}/comments?since={{since}}")):
        receipt = {"id": str(found["id"])}
    if not receipt:
        return {"id": str(expect(github, "POST", comment.repo, f"/issues/{number}/comments", payload)["id"])}
    path = f"/issues/comments/{receipt['id']}"
    if (edit := call(github, "PATCH", comment.repo, path, payload)).is_success:
        return receipt
    # GitHub also answers 404 to a token that may not write, or may not read.
    if call(github, "GET", comment.repo, path).is_success:
        raise refused(github, comment.repo, edit)
    expect(github, "GET", comment.repo, f"/issues/{number}")
    raise GoneError("The comment has been deleted. A new one will be posted.")


class Comment(BaseModel):
    repo: str
    # None for a comment on the issue that an earlier message opens.
    number: int | None
    # Why the latest report, or a part of it, started nothing.
    notes: list[str] = []
    markdown: str = ""


def announce(outbox: Outbox, row: Bisection) -> None:
    update_issues(outbox, row)
    update_reverts(outbox, row)
    for issue in reported_in(outbox, row):
        if outbox.wants(row) or outbox.latest(str(issue)):
            message = _comment_on(outbox, issue)
            _link(outbox, message, row)
            _reword(outbox, message, Comment.model_validate(message.body))


def answer_issue(config: Config, session: Session, issue: Issue, started: Sequence[int], notes: Sequence[str]) -> None:
    """Say what came of a maintainer's label, whatever the routes are: somebody is waiting for the answer."""
    outbox = Outbox(config, session, GITHUB)
    message = _comment_on(outbox, issue)
    for number in started:
        _link(outbox, message, find_bisection(session, number))
    shown = [one_line(mask(note), _LONGEST_NOTE) for note in notes[:_MOST_NOTES]]
    if len(notes) > _MOST_NOTES:
        shown.append(f"… and {len(notes) - _MOST_NOTES:,} more.")
    _reword(outbox, message, Comment(repo=issue.repo, number=issue.number, notes=shown))


def _comment_on(outbox: Outbox, issue: Issue) -> Message:
    blank = Comment(repo=issue.repo, number=issue.number).model_dump()
    return outbox.latest(str(issue)) or outbox.post(str(issue), f"the comment on {issue}", blank)


def _link(outbox: Outbox, message: Message, row: Bisection) -> None:
    """Link the comment to the bisection. A withdrawn verdict is kept, so that the comment can show a correction."""
    link, blamed = outbox.link(message, row), (row.culprit or "").split()
    link.withdrawn = link.claim is not None and not (row.verdict and set(link.claim["blamed"]) <= set(blamed))
    if row.verdict and not link.withdrawn:
        link.claim = {"summary": row.verdict["summary"], "blamed": blamed}


def _reword(outbox: Outbox, message: Message, comment: Comment) -> None:
    # A search that was started again, after an error or with other versions, takes the place of the old one.
    newest = outbox.linked(message).with_only_columns(func.max(Bisection.id)).group_by(Bisection.identity)
    numbers = sorted(outbox.session.scalars(newest))
    rows = outbox.session.scalars(
        select(Bisection).where(Bisection.id.in_(numbers[:_MOST_BISECTIONS])).order_by(Bisection.id)
    ).all()
    blocks = [_section(outbox, message, row, in_full=place < _MOST_IN_FULL) for place, row in enumerate(rows)]
    if left_out := len(numbers) - len(rows):
        blocks.append(f"… and {count_words(left_out, 'more bisection')}.")
    if comment.notes:
        blocks.append(f"### {'Not bisected' if rows else 'No bisection was started'}")
        blocks.append("\n".join(f"- {escape(note)}" for note in comment.notes))
        label = escape(github_of(outbox.config).label)
        blocks.append(f"To try again, edit the issue, then take the label “{label}” off and put it back on.")
    blocks.append("<sub>lastgood keeps this comment up to date.</sub>")
    outbox.revise(message, comment.model_dump() | {"markdown": "\n\n".join(blocks)})


def _section(outbox: Outbox, message: Message, row: Bisection, in_full: bool) -> str:
    full = as_markdown(view_of(outbox.session, row, outbox.config.project.url or "")).strip() if in_full else ""
    bisection = outbox.summary(row)
    if full and len(full) <= _LONGEST_IN_FULL:
        section = full
    else:
        url, standing = outbox.url(row.id), standing_of(bisection)
        name = f"[Bisection {row.id}]({url})" if url else f"Bisection {row.id}"
        said = standing.sentence if row.verdict else standing.brief
        section = f"{name}, {escape(short_title(row))}: {_brief(said)}"
    if cc := cc_line(outbox.config, bisection):
        section += f"\n\n{cc}"
    link = outbox.session.get_one(MessageLink, (message.id, row.id))
    if link.withdrawn and link.claim:
        section += f"\n\n**Correction:** an earlier verdict is withdrawn: ~~{_brief(link.claim['summary'])}~~"
    return section


def _brief(summary: str) -> str:
    return escape(one_line(summary, _LONGEST_SUMMARY))
