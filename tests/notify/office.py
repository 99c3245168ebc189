"""A project with notifiers, whose bisections say what the test wants and whose time can be skipped."""

import hmac
import json

from sqlalchemy import select, update

from lastgood.notify import announce, deliver_next, due_notifiers, failures
from lastgood.search.records import Kind
from lastgood.store.database import now
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.outbox import Lane, Message
from lastgood.views.verdict import CommitView, VerdictView
from tests.notify.stand_ins import REPO, SIGNING_SECRET
from tests.views.stored import store

CULPRIT, PARTNER, OTHER = "c" * 40, "d" * 40, "e" * 40
MINUTE, HOUR, DAY = 60, 3600, 86400
_TIMES = {
    Message: ("due_at", "tried_at", "first_tried_at", "created_at"),
    Lane: ("free_at", "rested_at"),
    Bisection: ("created_at",),
}


class Office:
    def __init__(self, project, clock):
        self.project = project
        self.clock = clock

    def configure(self, *tables, **lines):
        self.project.configure(more="\n".join(tables), project='url = "https://lastgood.test/"', **lines)
        return self

    @property
    def database(self):
        return self.project.service.database

    def queue(self, model="resnet", **columns):
        return store(self.database, model, **columns)

    def change(self, number, **columns):
        with self.database.write() as session:
            row = session.get_one(Bisection, number)
            for name, value in columns.items():
                setattr(row, name, value)
            announce(self.project.service.config, session, row)
        return number

    def narrow(self, number, left):
        progress = {"candidates": 64, "commits_left": left, "minutes_left": left * 5, "no_culprit": 0.1}
        return self.change(number, state=State.RUNNING, progress=progress)

    def conclude(self, number, *shas, kind=None, state=State.DONE, subject="Fuse the norm", summary=None, **more):
        kind = kind or (Kind.INTERACTION if len(shas) > 1 else Kind.CULPRIT)
        commits = [
            CommitView(repo="core", sha=sha, subject=subject, author=subject, time=0, url=f"https://git.test/{sha}")
            for sha in shas
        ]
        summary = summary or f'{" and ".join(commit.name for commit in commits) or kind} "{subject}" did it.'
        verdict = VerdictView(kind=kind, commits=commits, confidence=0.995, summary=summary, lead=summary, **more)
        verdict = verdict.model_dump(mode="json")
        return self.change(number, state=state, verdict=verdict, verdict_kind=kind, culprit=" ".join(shas) or None)

    def publish(self, verdict, model="resnet", **columns):
        """A stored verdict, with its real summary."""
        return self.change(store(self.database, model, verdict, **columns))

    def withdraw(self, number):
        return self.change(number, state=State.RUNNING, verdict=None, verdict_kind=None, culprit=None)

    def skip(self, seconds):
        """Make everything in the database that much older."""
        with self.database.write() as session:
            for table, names in _TIMES.items():
                session.execute(update(table).values({name: getattr(table, name) - seconds for name in names}))
        self.clock.skipped += seconds

    def send_due(self):
        """True if anything was tried."""
        tried = False
        while due := due_notifiers(self.project.service):
            tried |= deliver_next(self.project.service, due[0])
        return tried

    def wait(self, seconds=MINUTE):
        """Skip the time, sending each message when its moment comes. A slow machine only makes it longer."""
        while seconds > 0:
            with self.database.read() as session:
                moments = [*session.scalars(select(Message.due_at)), *session.scalars(select(Lane.free_at))]
                ahead = [moment - now(session) for moment in moments if moment and moment > now(session)]
            if not self.send_due():
                self.skip(step := min([seconds, *ahead]))
                seconds -= step
        self.send_due()

    def messages(self):
        with self.database.read() as session:
            return session.scalars(select(Message).order_by(Message.id)).all()

    def failures(self):
        with self.database.read() as session:
            return failures(self.project.service.config, session)


def labelling(body, issue=7, by="maintainer", label="bisect", repo=REPO, action="labeled"):
    event = {
        "action": action,
        "issue": {"number": issue, "body": body},
        "label": {"name": label},
        "repository": {"full_name": repo},
        "sender": {"login": by},
    }
    return json.dumps(event).encode()


def post_signed(client, content, event="issues", secret=SIGNING_SECRET):
    signature = f"sha256={hmac.new(secret.encode(), content, 'sha256').hexdigest()}"
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}
    return client.post("/webhooks/github", content=content, headers=headers)
