"""One GitHub issue for each culprit. It is edited as things change, and what people must hear of gets a comment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select

from lastgood.notify.claims import cc_line, short_title, verification_lines
from lastgood.notify.github_api import Issue, expect, github_of, posted_before
from lastgood.notify.outbox import Outbox
from lastgood.notify.sending import Parcel, Receipt
from lastgood.notify.text import Text, one_line
from lastgood.search.records import Goal, Kind
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Report, ReportLink, State
from lastgood.store.tables.outbox import Message
from lastgood.views.bisection import view_of
from lastgood.views.grounds import fixed_sentence
from lastgood.views.markdown import as_markdown, escape, fenced, unreferenced
from lastgood.views.recovery import ISSUE_TOPIC, broken_by
from lastgood.views.verdict import VerdictView

# With these a body stays under the 65,536 characters that GitHub takes, and a title under its 256.
_MOST_CASES, _LONGEST_CASE, _LONGEST_PROOF, _LONGEST_TITLE = 100, 300, 30_000, 240
FOOTER = "<sub>lastgood keeps this text up to date, and overwrites edits. Add yours in a comment.</sub>"


class CulpritIssue(BaseModel):
    kind: Literal["issue"] = "issue"
    repo: str
    title: str = ""
    markdown: str = ""
    standing: Literal["red", "green", "withdrawn"] = "red"


def send_issue(parcel: Parcel) -> Receipt:
    github, issue = github_of(parcel.config), CulpritIssue.model_validate(parcel.body)
    payload = {"title": issue.title, "body": f"{parcel.mark}\n{issue.markdown}"}
    receipt = parcel.receipt
    if not receipt and (found := posted_before(parcel, issue.repo, "/issues?state=all&since={since}")):
        receipt = receipt_of(found)
    if not receipt:
        return receipt_of(expect(github, "POST", issue.repo, "/issues", payload | {"labels": github.issue_labels}))
    expect(github, "PATCH", issue.repo, f"/issues/{receipt['number']}", payload)
    return receipt


def receipt_of(opened: dict[str, object]) -> Receipt:
    """Of an issue or a pull request."""
    return {name: str(opened[name]) for name in ("number", "html_url", "created_at")}


def update_issues(outbox: Outbox, row: Bisection) -> None:
    """That of the commit which the bisection blames, and those of any that it blamed before."""
    messages = outbox.speaking_of(row, ISSUE_TOPIC)
    topic, repo = f"{ISSUE_TOPIC}{row.first_culprit}", github_of(outbox.config).issues
    if row.culprit and row.goal is Goal.BREAK and all(message.topic != topic for message in messages):
        message = outbox.latest(topic)
        if not message and repo and _needs_an_issue(outbox, row):
            message = outbox.post(topic, f"the issue on {row.culprit[:10]}", CulpritIssue(repo=repo).model_dump())
        if message:
            outbox.link(message, row)
            messages.append(message)
    for message in messages:
        _reword(outbox, message)


def _needs_an_issue(outbox: Outbox, row: Bisection) -> bool:
    """It waits for the follow-ups, which may find that the branch has the fix already."""
    is_proven = row.verdict_kind in (Kind.CULPRIT, Kind.INTERACTION) and row.state is State.DONE
    if not (is_proven and outbox.wants(row)) or row.fixed_at is not None:
        return False
    return not reported_in(outbox, row)


def reported_in(outbox: Outbox, row: Bisection) -> list[Issue]:
    """The issues from which its reports came."""
    reported_at = select(Report.source_url).join(ReportLink).where(ReportLink.bisection_id == row.id).distinct()
    urls = (row.source_url, *outbox.session.scalars(reported_at))
    return [issue for issue in dict.fromkeys(Issue.at(github_of(outbox.config), url) for url in urls) if issue]


def _reword(outbox: Outbox, message: Message) -> None:
    told = CulpritIssue.model_validate(message.body)
    rows = outbox.session.scalars(broken_by(message.topic.removeprefix(ISSUE_TOPIC))).all()
    issue = _standing(outbox, told.repo, rows) if rows else _withdrawn(told)
    outbox.revise(message, issue.model_dump())
    if not message.tried_at:
        # Nobody has seen it, so it is opened only while there is something to do.
        message.due_at = (message.due_at or now(outbox.session)) if issue.standing == "red" else None
        return
    for tryout in outbox.answered(rows[0]) if rows else ():
        topic = f"verification {tryout.id}"
        if tryout.finished_at and tryout.finished_at.timestamp() > message.created_at and not outbox.latest(topic):
            _comment(outbox, message, topic, Text.model_validate(Text.body(*verification_lines(tryout))).markdown())
    if issue.standing != told.standing:
        _comment(outbox, message, f"after {message.id}", _news(issue, rows))


def _standing(outbox: Outbox, repo: str, rows: Sequence[Bisection]) -> CulpritIssue:
    red = [row for row in rows if row.fixed_at is None]
    first = (red or rows)[0]
    commit = VerdictView.model_validate(first.verdict).commits[0]
    # A line that is struck out is how the team says that a case passes again.
    cases = [_case_line(row) if row in red else f"~~{_case_line(row)}~~" for row in rows[:_MOST_CASES]]
    more = f"… and {len(rows) - _MOST_CASES:,} more." if rows[_MOST_CASES:] else ""
    others = f" and {len(rows) - 1:,} more" if rows[1:] else ""
    title = f'{commit.name} broke {short_title(first)}{others}: "{commit.subject}"'
    blocks = fenced("\n".join(["Cases:", *cases])), more, proof_of(outbox, first), FOOTER
    return CulpritIssue(
        repo=repo,
        title=one_line(unreferenced(title), _LONGEST_TITLE),
        markdown="\n\n".join(filter(None, blocks)),
        standing="red" if red else "green",
    )


def proof_of(outbox: Outbox, row: Bisection) -> str:
    view = view_of(outbox.session, row, outbox.config.project.url or "")
    proof = as_markdown(view).strip()
    if len(proof) > _LONGEST_PROOF and view.verdict:
        proof = escape(f"{view.verdict.lead} The proof is in bisection {row.id} of lastgood.")
    return "\n\n".join(filter(None, (proof, cc_line(outbox.config, view))))


def _case_line(row: Bisection) -> str:
    """A unit test as CATEGORY,CLASS,TEST, where the class is as JUnit writes it. Any other case by its title."""
    path, bracket, parameters = (row.test_id or "").partition("[")
    *place, name = path.split("::")
    if not place:
        return short_title(row)
    classname = ".".join([place[0].removesuffix(".py").replace("/", "."), *place[1:]])
    return one_line(f"{row.suite or row.test},{classname},{name}{bracket}{parameters}", _LONGEST_CASE)


def _withdrawn(told: CulpritIssue) -> CulpritIssue:
    title = one_line(f"Withdrawn: {told.title.removeprefix('Withdrawn: ')}", _LONGEST_TITLE)
    markdown = f"**The verdict that this issue gave is withdrawn.** Do not act on it.\n\n{FOOTER}"
    return CulpritIssue(repo=told.repo, title=title, markdown=markdown, standing="withdrawn")


def _news(issue: CulpritIssue, rows: Sequence[Bisection]) -> str:
    if issue.standing == "withdrawn":
        return "**Correction:** the verdict is withdrawn. This commit is no longer blamed."
    if not (fixed := issue.standing == "green" and VerdictView.model_validate(rows[0].verdict).fixed):
        return (
            "**Update:** this commit is blamed, and its cases are not known to be fixed. The text above has the proof."
        )
    return f"**Green again:** every case passes. {escape(fixed_sentence(fixed, rows[0].measures))}"


def _comment(outbox: Outbox, issue: Message, topic: str, markdown: str) -> None:
    """The number of the issue comes from its receipt."""
    body = {"repo": issue.body["repo"], "number": None, "markdown": markdown}
    outbox.post(topic, f"a comment on {issue.about}", body, after=issue)
