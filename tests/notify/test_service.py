"""Real searches, from the report to the receivers."""

import os
import subprocess

import pytest

from lastgood.bisections.corrections import actions
from lastgood.notify.delivery import LEASE_SECONDS
from lastgood.store.tokens import Scope, create_token
from tests.notify.office import HOUR, labelling, post_signed
from tests.notify.stand_ins import REPO, Fault, shown
from tests.support.processes import wait_for
from tests.support.project import BUG, failure_log


@pytest.mark.slow
def test_real_searches_share_one_alert_and_a_retracted_run_corrects_it(office, slack, hook):
    project = office.configure(slack.table, hook.table, follow_up=True).project.history(core={3: BUG}, size=4)
    numbers = [project.submit(model) for model in ("resnet", "vit", "bert")]
    project.drive(until=lambda: project.view(numbers[0]).verdict)
    office.wait()
    project.drive()
    office.wait(HOUR)
    (alert,) = hook.said
    assert alert.startswith(f"core {project.core.line[3][:10]} broke resnet xpu training and 2 more")
    (root,) = slack.roots
    (verdict,) = slack.thread(root)
    assert "Reverting it on the bad pair fixes the failure." in shown(verdict)

    actions.retract(project.service, project.view(numbers[1]).verdict.proof[0].run)
    office.wait()
    assert hook.said[1].startswith("Correction: the verdict on vit xpu training is withdrawn")
    assert shown(slack.thread(root)[1]) == hook.said[1]


@pytest.mark.slow
def test_every_message_arrives_through_refusals_and_a_killed_service(
    office, plain_processes, slack, hook, receiver, github
):
    project = office.configure(slack.table, hook.table, receiver.table, github.table).project
    project.history(core={3: BUG}, size=4)
    slack.outage = Fault(200, {"ok": False, "error": "service_unavailable"})
    hook.outage = Fault(429, "rate_limited", {"Retry-After": "30"})
    receiver.outage = Fault(500)
    # GitHub takes the comment, but the service dies before it hears so.
    github.answering.clear()
    service = plain_processes.serve()
    ended = plain_processes.ended(plain_processes.submit(project.report(source_url=github.issue_url)))
    assert ended["verdict"]["commits"][0]["sha"] == project.core.line[3]
    wait_for(lambda: github.comments and len({failure.notifier for failure in office.failures()} - {"github"}) == 3)
    plain_processes.kill(service)

    slack.outage = hook.outage = receiver.outage = None
    github.answering.set()
    office.skip(max(LEASE_SECONDS, HOUR))
    plain_processes.serve()
    wait_for(lambda: not any(message.due_at for message in office.messages()), "an empty outbox")
    culprit = project.core.line[3][:10]
    (root,) = slack.roots
    for (message,) in (map(shown, slack.thread(root)), hook.said, github.on(7)):
        assert f"core {culprit}" in message
        assert "broke resnet" in message
    assert [event["event"] for event in receiver.events] == ["verdict", "done"]
    assert not office.failures()


@pytest.mark.slow
def test_night_that_the_action_uploads_ends_in_a_slack_alert_and_a_comment_on_its_issue(
    office, plain_processes, slack, github, pytestconfig
):
    authors = '[authors]\n"dev@example.com" = { slack = "U0DEV", github = "dev" }'
    project = office.configure(slack.table, github.table, authors, follow_up=True).project.history(
        core={2: BUG}, size=3
    )
    with office.database.write() as session:
        token = create_token(session, "ci", Scope.SUBMIT)
    plain_processes.serve()
    job = {"GITHUB_SERVER_URL": github.url, "GITHUB_REPOSITORY": REPO, "GITHUB_STEP_SUMMARY": "job.md", "CASE": ""}
    job |= {"LASTGOOD_URL": plain_processes.url, "LASTGOOD_TOKEN": token, "PATH": os.environ["PATH"]}
    nights = (project.good, "xpu  train resnet\npass\n"), (project.head, failure_log())
    for run, (pair, log) in enumerate(nights, start=1):
        (project.folder / "resnet.log").write_text(log)
        night = {"RESULTS": "resnet.log", "COMMITS": "\n".join(map("=".join, pair.items())), "GITHUB_RUN_ID": str(run)}
        subprocess.run(
            ["bash", pytestconfig.rootpath / "action/upload.sh"], cwd=project.folder, env=job | night, check=True
        )
    wait_for(lambda: plain_processes.http.get("/api/v1/bisections/1").is_success, "the red night's bisection")
    issue = f"Last known good: core {project.good['core']}, ops {project.good['ops']}\n\n```\n{failure_log()}```"
    assert post_signed(plain_processes.http, labelling(issue)).json()["bisections"] == [1]

    plain_processes.ended(1)
    wait_for(lambda: not any(message.due_at for message in office.messages()), "an empty outbox")
    (root,), (comment,) = slack.roots, github.on(7)
    (alert,) = map(shown, slack.thread(root))
    assert alert.startswith(f"core {project.core.line[2][:10]} broke resnet xpu training")
    assert ("<@U0DEV>" in alert, "cc @dev" in comment) == (True, True)
    assert all(f"git revert {project.core.line[2]}" in told for told in (alert, comment))
