import json
import time
from dataclasses import replace
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastgood.notify.notifiers import github as notifier
from lastgood.store.tables import Bisection, State
from tests.notify.office import CULPRIT, HOUR, OTHER, labelling, post_signed
from tests.notify.stand_ins import REPO, Fault
from tests.support.project import BUG, failure_log


@pytest.fixture
def client(office, github):
    with office.configure(github.table).project.client(token=None) as client:
        yield client


def issue_body(project, core=None):
    good = project.good | ({"core": core} if core else {})
    return f"Last known good: core {good['core']}, ops {good['ops']}\n\n```\n{failure_log()}```"


@pytest.mark.slow
def test_label_starts_a_bisection_and_one_comment_follows_it_to_the_verdict(office, github, client):
    project = office.project.history(core={3: BUG}, size=4)
    (number,) = post_signed(client, labelling(issue_body(project))).json()["bisections"]
    office.wait()
    assert "resnet xpu training: queued" in github.on(7)[0]
    project.drive()
    office.wait()
    (comment,) = github.on(7)
    assert f'core {project.core.line[3][:10]} "Change 3 (#\u200b103)" broke resnet' in comment
    assert f"(https://lastgood.test/bisections/{number})" in comment

    # A redelivery, and the same failure in another issue, start nothing more.
    for issue in (7, 8):
        assert post_signed(client, labelling(issue_body(project), issue)).json()["bisections"] == [number]
    office.wait()
    assert len(github.comments) == 2
    assert "broke resnet" in github.on(8)[0]


def test_healthy_and_refused_reports_are_answered_in_the_comment_that_a_fixed_one_takes_over(office, github, client):
    project = office.project.history(size=4)
    for body, answer in [
        (None, "No bisection was started"),
        (issue_body(project, "abc1234" * 5 + "abcde"), "has no commit"),
    ]:
        assert post_signed(client, labelling(body)).json()["bisections"] == []
        office.wait()
        assert answer in github.on(7)[0]
    post_signed(client, labelling(issue_body(project)))
    office.wait()
    (comment,) = github.on(7)
    assert "queued" in comment
    assert "has no commit" not in comment


def test_unsure_issue_gets_the_question_and_a_person_confirms_by_labelling_it_again(office, github, client):
    good = office.project.history(size=4).good["core"]

    def label(sender_type, updated_at):
        event = json.loads(labelling(f"It crashes since Monday.\n\nModel: resnet\nlast good core: {good}"))
        event["issue"]["updated_at"], event["sender"]["type"] = updated_at, sender_type
        return post_signed(client, json.dumps(event).encode()).json()["bisections"]

    before, after = "2020-01-01T00:00:00Z", "2099-01-01T00:00:00Z"
    assert [label("User", before), label("User", before), label("Bot", after)] == [[]] * 3
    office.wait()
    assert "Is it a failure all the same?" in github.on(7)[0]
    (number,) = label("User", after)
    assert office.project.view(number).model == "resnet"


@pytest.mark.parametrize(
    ("event", "why"),
    [
        ({"by": "passer-by"}, "passer-by cannot write to acme/ops"),
        ({"by": "stranger[bot]"}, "github.trusted"),
        ({"label": "bug"}, 'the label "bisect"'),
        ({"action": "unlabeled"}, 'the label "bisect"'),
        ({"repo": "acme/other"}, "is not in github.repos"),
    ],
)
def test_other_events_start_nothing_and_get_no_comment(office, client, event, why):
    answer = post_signed(client, labelling(failure_log(), **event)).json()
    assert why in answer["notes"][0]
    assert not answer["bisections"]
    assert not office.messages()


def test_trusted_login_needs_no_write_access_and_a_form_is_read_too(office, github):
    form = urlencode({"payload": labelling("All is well.", by="Triage[bot]", label="Bisect", repo=REPO.upper())})
    with office.configure(f'{github.table}\ntrusted = "triage[bot]"').project.client(token=None) as client:
        post_signed(client, form.encode())
    office.wait()
    assert "No bisection was started" in github.on(7)[0]


def test_only_signed_bodies_of_a_sane_size_are_read(office, github, client, monkeypatch):
    documented = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = {"X-GitHub-Event": "ping", "X-Hub-Signature-256": documented}
    assert client.post("/webhooks/github", content=b"Hello, World!", headers=headers).status_code == 200
    event = labelling(failure_log())
    assert client.post("/webhooks/github", content=event, headers={"X-GitHub-Event": "issues"}).status_code == 401
    assert post_signed(client, event, secret="another").status_code == 401
    assert post_signed(client, labelling("x" * 2**20)).status_code == 413
    assert post_signed(client, b'{"action": "labeled"}').status_code == 422
    assert post_signed(client, b"\xff").status_code == 422
    monkeypatch.setenv("GITHUB_WEBHOOK_SECRET", "")
    assert "GITHUB_WEBHOOK_SECRET is not set" in post_signed(client, event, secret="").json()["detail"]
    assert not github.requests


def test_webhook_without_a_github_table_says_what_to_add(office):
    with office.project.client(token=None) as client:
        answer = post_signed(client, labelling(""))
    assert answer.status_code == 404
    assert "Add a [github] table" in answer.json()["detail"]


def test_label_is_not_believed_while_github_cannot_say_who_is_a_maintainer(office, github, client):
    github.faults.append(Fault(503))
    assert post_signed(client, labelling(failure_log())).status_code == 502
    assert not office.messages()


def test_source_url_is_written_to_only_in_listed_repositories(office, github):
    office.configure(github.table)
    for url in (
        f"{github.url}/acme/other/issues/7",
        f"{github.url}/{REPO}-fork/issues/7",
        f"{github.url}/{REPO}/../other/issues/7",
        f"{github.url}/{REPO}/actions/runs/7",
        f"https://elsewhere.test/{REPO}/issues/7",
        f"https://elsewhere.test/?{github.issue_url}",
    ):
        office.conclude(office.queue(source_url=url), CULPRIT)
    assert not office.messages()
    office.conclude(office.queue("a", source_url=f"{github.url}/ACME/Ops/pull/7#issuecomment-1"), CULPRIT)
    office.conclude(office.queue("b", source_url=github.issue_url), CULPRIT)
    office.wait()
    (comment,) = github.on(7)
    assert comment.count("did it") == 2


def test_repository_taken_off_the_list_gets_no_comment_that_was_waiting(office, github):
    office.configure(github.table).conclude(office.queue(source_url=github.issue_url), CULPRIT)
    office.configure(github.table.replace(REPO, "acme/other")).send_due()
    assert "acme/ops is not in github.repos" in office.failures()[0].error
    assert not github.requests


def test_routes_decide_whether_a_report_from_the_api_gets_a_comment(office, github):
    office.configure(github.table, '[[notify]]\nkind = "github"\ndevices = "cuda"')
    office.conclude(office.queue(source_url=github.issue_url), CULPRIT)
    assert not office.messages()
    office.conclude(office.queue(device="cuda", source_url=github.issue_url), CULPRIT)
    assert len(office.messages()) == 1


def test_comment_keeps_its_correction_beside_a_new_verdict_until_the_old_one_is_proven_again(office, github):
    number = office.configure(github.table).conclude(office.queue(source_url=github.issue_url), CULPRIT)
    for change in (lambda: office.withdraw(number), lambda: office.conclude(number, OTHER)):
        change()
        office.wait()
        assert "an earlier verdict is withdrawn: ~~core cccccccccc" in github.on(7)[0]
    office.conclude(number, CULPRIT)
    office.wait()
    assert "withdrawn" not in github.on(7)[0]


def test_search_started_again_replaces_its_failed_forerunner(office, github):
    same = {"identity": "same", "source_url": github.issue_url}
    office.configure(github.table).change(office.queue(**same), state=State.ERROR, error="The build fails.")
    office.narrow(office.queue(**same), 8)
    office.wait()
    assert "8 of 64 commits left" in github.on(7)[0]
    assert "The build fails." not in github.on(7)[0]


def test_comment_follows_a_bisection_into_the_one_that_it_joins(office, github):
    finished = office.configure(github.table).conclude(office.queue(), CULPRIT)
    late = office.change(office.queue(source_url=github.issue_url))
    with office.database.write() as session:
        session.get_one(Bisection, finished).source_url = github.issue_url
    office.change(late, state=State.CANCELLED, joined_id=finished)
    office.wait()
    (comment,) = github.on(7)
    assert "did it" in comment
    assert f"Bisection {late}" not in comment


def test_comment_whose_answer_was_lost_is_found_and_not_posted_twice(office_on_each_database, github):
    office = office_on_each_database.configure(github.table)
    github.comments |= {place: {"id": place, "issue": 7, "body": "Me too"} for place in range(120)}
    github.faults.append(Fault(502, took_effect=True))
    number = office.narrow(office.queue(source_url=github.issue_url), 8)
    office.send_due()
    office.conclude(number, CULPRIT)
    office.wait()
    (ours,) = github.on(7)[120:]
    assert "did it" in ours


def test_deleted_comment_is_posted_afresh_and_a_copy_of_it_is_left_alone(office, github):
    number = office.configure(github.table).narrow(office.queue(source_url=github.issue_url), 8)
    office.wait()
    (copied,) = github.on(7)
    github.comments = {1: {"id": 1, "issue": 7, "body": copied}}
    office.conclude(number, CULPRIT)
    office.wait()
    theirs, ours = github.on(7)
    assert theirs == copied
    assert "did it" in ours


@pytest.mark.parametrize(
    ("fault", "least_wait"),
    [
        (lambda: Fault(403, "", {"Retry-After": "200"}), 200),
        (lambda: Fault(403, "", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": int(time.time()) + 900}), 600),
        (lambda: Fault(403, {"message": "You have exceeded a secondary rate limit"}), 60),
        (lambda: Fault(429), 60),
    ],
)
def test_rate_limits_are_waited_out_as_github_asks(office, github, fault, least_wait):
    github.faults.append(fault())
    office.configure(github.table).conclude(office.queue(source_url=github.issue_url), CULPRIT)
    office.wait(HOUR)
    assert github.requests[1].at - github.requests[0].at >= least_wait
    assert len(github.on(7)) == 1


@pytest.mark.parametrize("allowed", [set(), {"GET"}], ids=["no access", "reading only"])
def test_comment_that_the_token_cannot_reach_for_a_while_is_not_taken_for_deleted(office, github, allowed):
    number = office.configure(github.table).narrow(office.queue(source_url=github.issue_url), 8)
    office.wait()
    usual, github.methods = github.methods, allowed
    office.conclude(number, CULPRIT)
    office.wait(5)
    assert "may write to the issues of acme/ops" in office.failures()[0].error
    github.methods = usual
    office.wait()
    (comment,) = github.on(7)
    assert "did it" in comment


def test_edits_slow_down_after_a_burst_and_the_latest_words_still_arrive(office, github, monkeypatch):
    monkeypatch.setattr(notifier, "PACE", replace(notifier.PACE, burst=3, per_hour=6))
    number = office.configure(github.table).queue(source_url=github.issue_url)
    for left in range(8, 2, -1):
        office.narrow(number, left)
        office.wait(2)
    assert len(github.requests) == 3
    office.conclude(number, CULPRIT)
    office.wait(HOUR / 6)
    assert len(github.requests) == 4
    assert "did it" in github.on(7)[0]


@given(st.lists(st.tuples(st.floats(0, 2 * HOUR), st.integers(1, 700)), max_size=4))
def test_no_hour_holds_over_500_writes_however_they_come(rests_and_rushes):
    sent, free_at, rested_at = [], 0.0, None
    for rest, messages in rests_and_rushes:
        free_at += rest
        for _ in range(messages):
            sent.append(free_at)
            free_at, rested_at = notifier.PACE.after_sending(free_at, rested_at)
    assert all(later - earlier > HOUR for earlier, later in zip(sent, sent[500:], strict=False))
