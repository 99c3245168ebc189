"""The whole way, on PostgreSQL and Redis: from a push that breaks a watched case to a green ledger."""

import itertools

import pytest
from sqlalchemy import select, update

from lastgood.store.database import now
from lastgood.store.tables import Lane, Message, Tryout
from lastgood.store.tokens import Scope, create_token
from tests.notify.conftest import clock, github, slack, start  # noqa: F401
from tests.notify.stand_ins import REPO, Fault, shown
from tests.support.processes import Processes, wait_for
from tests.support.project import BUG, Project
from tests.web.visitor import Visitor

SUBJECT = "Fixes #12, @everyone <!channel> `x` $(id) ../main (#41)"
WATCH = '[[watch]]\nevery = "1s"\ncases = [{ test = "train", model = "resnet", device = "xpu" }]'


@pytest.fixture
def project(tmp_path, postgres_url):
    made = Project(tmp_path, postgres_url)
    yield made.history(size=1)
    made.close()


def fail_now_and_then(stand_in, fault):
    stand_in.faults.extend(itertools.islice(itertools.cycle([fault, None, None, None]), 12))


@pytest.mark.slow
def test_a_regression_goes_from_a_push_back_to_green(project, redis_broker, github, slack):  # noqa: F811
    github.repository = project.core.path
    tables = slack.table, WATCH, github.table, f'issues = "{REPO}"\nreverts = "{REPO}"'
    project.configure(
        follow_up=True, core=f'trust = ["lastgood/*"]\nweb_url = "{github.url}/{REPO}"', more="\n".join(tables)
    )
    # GitHub does what it is asked and loses the answer. Slack, which cannot be asked what it has, only refuses.
    fail_now_and_then(github, Fault(502, took_effect=True))
    fail_now_and_then(slack, Fault(200, {"ok": False, "error": "service_unavailable"}))
    with project.service.database.write() as session:
        token = create_token(session, "worker", Scope.WORK)
    processes = Processes(project)
    processes.variables |= redis_broker

    def get(path):
        return processes.http.get(f"/api/v1{path}").json()

    def statuses():
        return {case["title"]: case["status"] for case in get("/last-known-good")["items"]}

    def restarted(service):
        processes.kill(service)
        # In place of waiting for the minute after which another process takes over a dead one's message.
        with project.service.database.write() as session:
            session.execute(update(Lane).values(free_at=now(session) + 2))
        return processes.serve("--no-worker")

    try:
        service = processes.serve("--no-worker")
        far = {"LASTGOOD_HOME": project.folder / "far", "LASTGOOD_TOKEN": token, "LASTGOOD_DATABASE_URL": None}
        processes.worker("--url", processes.url, "--builds", "--device", "xpu:0", **far)
        wait_for(lambda: statuses().get("resnet xpu") == "passing", "the first round")

        _, culprit, _ = project.core.commits(
            [{"files": {"a": ""}}, {"files": BUG, "message": SUBJECT}, {"files": {"b": ""}}]
        )
        wait_for(lambda: processes.http.get("/api/v1/tryouts/2").is_success, "the second round")
        service = restarted(service)
        [listed] = wait_for(lambda: get("/bisections")["items"], "a bisection")
        view = processes.ended(listed["id"])
        assert [commit["sha"] for commit in view["verdict"]["commits"]] == [culprit]
        wait_for(lambda: github.issues, "the issue")
        service = restarted(service)

        path = f"/api/v1/bisections/{view['id']}"
        assert processes.http.post(f"{path}/revert").status_code == 202
        [pull] = wait_for(lambda: github.pulls, "the draft revert")
        assert (
            processes.run("verify", view["id"], "--rev", f"core={pull['head']}", "--url", processes.url).returncode == 0
        )

        project.core.git("update-ref", "refs/heads/main", pull["head"])
        wait_for(lambda: get(f"/bisections/{view['id']}")["verdict"]["fixed"], "a green round")
        wait_for(lambda: not _rows(project, Message, Message.due_at.is_not(None)), "an empty outbox")
        assert statuses() == {"resnet xpu": "recovered", "train build": "passing"}
        assert (len(_rows(project, Tryout, Tryout.watch.is_not(None))), len(get("/uploads")["items"])) == (3, 3)
        assert get(f"/bisections/{view['id']}")["verdict"]["fixed"]["by"]["sha"] == project.core.git(
            "rev-parse", "main"
        )
    finally:
        processes.close()

    [issue], [pull], [progress] = github.issues, github.pulls, slack.roots
    assert (pull["draft"], pull["head"]) == (True, f"lastgood/revert-{culprit[:12]}")
    assert [comment.split("**")[1].lstrip("[").split()[0] for comment in github.on(issue["number"])] == [
        "Verification",
        "Green",
    ]
    assert [shown(it).split()[0] for it in slack.thread(progress)] == ["Fixed:", "Verification", "Green"]
    for text in (it[part] for it in (issue, pull) for part in ("title", "body")):
        assert ("@everyone" in text, "#12" in text, "Fixes #" in text) == (False, False, True)
    overview = Visitor(project.service).read("/")
    assert all(
        stage in overview for stage in ("found in", "issue opened", "revert opened", "fix verified", "green again")
    )


def _rows(project, table, which):
    with project.service.database.read() as session:
        return session.scalars(select(table).where(which)).all()
