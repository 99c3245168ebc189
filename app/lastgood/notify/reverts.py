"""The draft pull request that reverts a culprit. It is opened when an admin asks, and never merged."""

from __future__ import annotations

from base64 import b64encode
from typing import Literal
from urllib.parse import quote

from git import GitCommandError
from pydantic import BaseModel
from sqlalchemy import func

from lastgood.config.notifiers import GitHub
from lastgood.errors import ConflictError, InputError
from lastgood.fleet.queues.broker import Task
from lastgood.history.ends import further_branch
from lastgood.history.mirror import Mirror, complaint_of
from lastgood.history.reverting import revert_commit
from lastgood.notify.culprit_issues import FOOTER, proof_of, receipt_of
from lastgood.notify.github_api import GITHUB, expect, github_of, posted_before
from lastgood.notify.github_sign_in import token_for
from lastgood.notify.outbox import Outbox
from lastgood.notify.sending import DeliveryError, Parcel, Receipt
from lastgood.notify.text import one_line
from lastgood.service import Service
from lastgood.store.database import now
from lastgood.store.tables import Bisection
from lastgood.store.tables.outbox import Message
from lastgood.views.bisection import find_bisection, summary_of
from lastgood.views.grounds import to_revert
from lastgood.views.markdown import unreferenced
from lastgood.views.offers import revert_refusal
from lastgood.views.recovery import REVERT_TOPIC, broken_by

_LONGEST_TITLE = 240


class Revert(BaseModel):
    kind: Literal["revert"] = "revert"
    # The repository on GitHub, and its name in the config.
    repo: str
    name: str
    # What `revert_commit` needs.
    sha: str
    onto: str
    moment: int
    base: str
    branch: str
    title: str
    markdown: str = ""
    is_withdrawn: bool = False


def open_revert(service: Service, number: int) -> None:
    """Asking again changes nothing, unless the last one was closed with its verdict."""
    config = service.config
    with service.database.read() as session:
        bisection, moment = summary_of(find_bisection(session, number), ""), int(now(session))
    if refusal := revert_refusal(config, bisection):
        raise ConflictError(refusal)
    assert bisection.verdict and bisection.bad
    commit = to_revert(bisection.verdict)
    mirror = service.mirrors[commit.repo]
    mirror.refresh()
    base = further_branch(mirror, bisection.bad[commit.repo]) or mirror.repo.branch
    onto = mirror.commit(f"refs/heads/{base}") or mirror.head()
    # A conflict is told now, and not when the message is sent.
    revert_commit(mirror, commit.sha, onto, moment)
    with service.database.write() as session:
        outbox, row = Outbox(config, session, GITHUB), find_bisection(session, number)
        if row.first_culprit != bisection.verdict.commits[0].sha:
            raise ConflictError(f"The verdict of bisection {row.id} has just been withdrawn.")
        topic = f"{REVERT_TOPIC}{row.first_culprit}"
        if (last := outbox.latest(topic)) and not last.body["is_withdrawn"]:
            return
        earlier = session.scalar(
            outbox.messages().filter_by(topic=topic).with_only_columns(func.count()).order_by(None)
        )
        revert = Revert(
            repo=github_of(config).reverted_at(commit.url) or "",
            name=commit.repo,
            sha=commit.sha,
            onto=onto,
            moment=moment,
            base=base,
            branch=f"lastgood/revert-{commit.sha[:12]}{f'-{earlier + 1}' if earlier else ''}",
            title=one_line(unreferenced(f'Revert "{commit.subject}"'), _LONGEST_TITLE),
        )
        message = outbox.post(topic, f"the revert of {commit.name}", revert.model_dump())
        for blaming in session.scalars(broken_by(row.first_culprit)).all():
            outbox.link(message, blaming)
        _reword(outbox, message)
    service.broker.wake(Task.NOTIFY)


def update_reverts(outbox: Outbox, row: Bisection) -> None:
    if row.culprit and (own := outbox.latest(f"{REVERT_TOPIC}{row.first_culprit}")):
        outbox.link(own, row)
    for message in outbox.speaking_of(row, REVERT_TOPIC):
        if not message.body["is_withdrawn"]:
            _reword(outbox, message)


def _reword(outbox: Outbox, message: Message) -> None:
    first = outbox.session.scalar(broken_by(message.topic.removeprefix(REVERT_TOPIC)).limit(1))
    words = proof_of(outbox, first) if first else "**The verdict behind this revert is withdrawn.** Do not merge it."
    outbox.revise(message, message.body | {"markdown": f"{words}\n\n{FOOTER}", "is_withdrawn": not first})


def send_revert(parcel: Parcel) -> Receipt:
    github, revert = github_of(parcel.config), Revert.model_validate(parcel.body)
    payload = {"body": f"{parcel.mark}\n{revert.markdown}"}
    receipt, head = parcel.receipt, quote(f"{revert.repo.partition('/')[0]}:{revert.branch}")
    if not receipt and (found := posted_before(parcel, revert.repo, f"/pulls?state=all&head={head}")):
        receipt = receipt_of(found)
    if receipt:
        path = f"/pulls/{receipt['number']}"
        # One that is merged cannot be closed.
        closes = revert.is_withdrawn and expect(github, "GET", revert.repo, path)["state"] == "open"
        expect(github, "PATCH", revert.repo, path, payload | ({"state": "closed"} if closes else {}))
        return receipt
    if revert.is_withdrawn:
        return {}
    assert parcel.mirrors
    _push(github, parcel.mirrors[revert.name], revert)
    opening = {"title": revert.title, "head": revert.branch, "base": revert.base, "draft": True}
    return receipt_of(expect(github, "POST", revert.repo, "/pulls", payload | opening))


def _push(github: GitHub, mirror: Mirror, revert: Revert) -> None:
    """It is never forced. The token goes in the environment, where other users cannot read it."""
    login = b64encode(f"x-access-token:{token_for(github, revert.repo)}".encode()).decode()
    settings = {
        "COUNT": "1",
        "KEY_0": f"http.{github.web_url}/.extraHeader",
        "VALUE_0": f"Authorization: Basic {login}",
    }
    try:
        if not mirror.has(revert.onto):
            mirror.refresh()
        sha = revert_commit(mirror, revert.sha, revert.onto, revert.moment)
        pushing = "push", "--quiet", "--", f"{github.web_url}/{revert.repo}.git", f"{sha}:refs/heads/{revert.branch}"
        mirror.git(*pushing, environment={f"GIT_CONFIG_{name}": value for name, value in settings.items()})
    except InputError as error:
        raise DeliveryError(str(error)) from None
    except GitCommandError as error:
        raise DeliveryError(
            f"The branch cannot be pushed ({complaint_of(error)}). "
            f"Check that {github.sign_in} may write to the contents of {revert.repo}."
        ) from None
