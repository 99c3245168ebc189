import gzip
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from filelock import FileLock

from lastgood.bisections.intake.accept import accept_report
from lastgood.bisections.intake.requests import ReportFields
from lastgood.search.records import Kind
from lastgood.service.callers import identify
from lastgood.store.tables import State
from tests.support.project import BUG, blamed, failure_log

REPORTS = "/api/v1/reports"


def started(answer):
    assert answer.is_success, answer.text
    return [bisection["id"] for bisection in answer.json()["bisections"]]


@pytest.mark.slow
def test_log_alone_starts_a_bisection_whose_runs_and_logs_can_be_read(project):
    project.history(core={3: BUG}, size=4).before("test.sh", 'echo 1,2 > "$LASTGOOD_OUT/loss.csv"')
    api = project.client()
    log = f"{failure_log()}last known good:\ncore: {project.good['core']}\nops: {project.good['ops'][:7]}\n"
    answer = api.post(REPORTS, json={"log": log})
    assert (answer.status_code, answer.json()["parsed"]["findings"][0]["model"]) == (201, "resnet")
    assert "the head of main" in answer.json()["bisections"][0]["assumed"][0]
    project.drive()
    done = api.get(f"/api/v1/bisections/{started(answer)[0]}").json()
    assert (done["state"], done["good"], done["verdict"]["commits"][0]["sha"]) == (
        "done",
        project.good,
        project.core.line[3],
    )
    failing = next(run["id"] for run in done["steps"] if run["outcome"] == "fail")
    assert "fail_accuracy" in api.get(f"/api/v1/runs/{failing}/log").text
    assert api.get(f"/api/v1/runs/{failing}/files/loss.csv").text == "1,2\n"
    assert project.core.line[3] in api.get(f"/api/v1/bisections/{done['id']}/markdown").text


def test_twenty_copies_posted_at_once_make_one_bisection(project):
    api, report = project.history().client(), project.report()
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: api.post(REPORTS, json=report), range(20)))
    assert sorted(answer.status_code for answer in answers) == [200] * 19 + [201]
    assert len({(answer.json()["id"], *started(answer)) for answer in answers}) == 1


def test_calls_from_many_threads_of_one_process_do_not_wait_for_each_other(project, monkeypatch):
    """Each has an event loop of its own, which another's could not wake."""
    api, together = project.history().client(), Barrier(12, timeout=20)

    def identify_together(*arguments):
        together.wait()
        return identify(*arguments)

    monkeypatch.setattr("lastgood.api.middleware.identify", identify_together)
    with ThreadPoolExecutor(together.parties) as pool:
        answers = pool.map(lambda _: api.get("/api/v1/bisections").status_code, range(together.parties))
    assert list(answers) == [200] * together.parties


def test_reports_share_a_bisection_only_when_case_and_range_meet(project):
    line = project.history().core.line

    def submit(low, high, **fields):
        return project.submit(good={"core": line[low]}, bad={"core": line[high]}, **fields)

    first = submit(0, 6)
    assert submit(4, 9) == first
    assert len({first, submit(9, 12), submit(0, 6, dtype="bf16"), submit(0, 6, model="vgg")}) == 4


@pytest.mark.slow
def test_culprit_outside_a_new_range_is_not_its_answer(plain_project):
    project = plain_project.history(core={2: BUG}, size=8)
    first = project.bisect().id
    assert project.submit(good={"core": project.core.line[1]}) == first
    assert project.submit(good={"core": project.core.line[4]}) != first


@pytest.mark.slow
def test_rarer_rate_takes_up_a_search_that_saw_no_failure(plain_project):
    first = plain_project.history(size=4).bisect()
    again = plain_project.bisect(rate=first.verdict.rate_ruled_out / 2)
    assert (again.id, again.verdict.kind) == (first.id, Kind.NOT_REPRODUCED)
    assert again.verdict.rate_ruled_out <= first.verdict.rate_ruled_out / 2


def test_each_finding_gets_a_bisection_unless_the_sender_names_one(plain_project):
    api = plain_project.history().client()
    report = plain_project.report(log=failure_log("vgg") + failure_log("resnet"))
    assert len(started(api.post(REPORTS, json=report | {"model": "vgg"}))) == 1
    assert len(started(api.post(REPORTS, json=report))) == 2


def test_healthy_log_starts_nothing_and_says_why(plain_project):
    answer = plain_project.client().post(REPORTS, json={"log": "epoch 1 loss 0.31\ndone, exit status 0\n"})
    assert (started(answer), answer.json()["parsed"]["failed"]) == ([], False)
    why, how = answer.json()["notes"]
    assert (why, "--failed" in how, answer.json()["sure"]) == ("The log shows a run that passed.", True, True)


def test_file_in_any_encoding_is_read_and_kept_with_secrets_masked(project):
    api, secret = project.history().client(), "ghp_" + "a1" * 18
    body = gzip.compress(f"token {secret}\n{failure_log()}".replace("\n", "\r\n").encode("utf-16"))
    answer = api.post(f"{REPORTS}/file", params={"good": [f"core={project.good['core']}"]}, content=body)
    assert project.view(started(answer)[0]).good == project.good
    kept = api.get(f"{REPORTS}/{answer.json()['id']}/log").text
    assert failure_log() in kept
    assert secret not in kept


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"good": {"core": "abcdef1"}}, "core has no commit abcdef1"),
        ({"good": {"core": "main", "ops": "main"}}, "range is empty"),
        ({"good": {"core": "main"}, "bad": {"core": "main~3"}}, "swapped"),
        ({"good": {"core": "--upload-pack=x"}}, "has no revision"),
        ({"test": "nope"}, "has no test 'nope'"),
        ({"goal": "blame"}, "goal: use 'break' or 'fix'."),
        ({"model": "a\0b"}, "model: it holds a control character"),
        ({"source_url": "javascript:alert(1)"}, "source_url"),
        ({"modle": "x"}, "modle"),
    ],
)
def test_bad_report_is_refused_with_its_cause(plain_project, fields, cause):
    api = plain_project.history().client()
    answer = api.post(REPORTS, json=plain_project.report() | fields)
    assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text
    assert api.get("/api/v1/bisections").json()["items"] == []


def test_unreachable_remote_is_named(plain_project):
    report = plain_project.history().report()
    shutil.rmtree(plain_project.ops.path)
    answer = plain_project.client().post(REPORTS, json=report)
    assert (answer.status_code, "Cannot reach ops" in answer.json()["detail"]) == (422, True)


@pytest.mark.slow
def test_report_is_accepted_while_the_clone_is_slow_and_settled_afterwards(project):
    project.history(core={3: BUG}, size=4)
    mirror = project.service.mirrors["core"]
    mirror.path.parent.mkdir()

    def submit(good):
        return accept_report(
            project.service, ReportFields(good={"core": good}), failure_log(), git_timeout=0.01
        ).bisections[0]

    with FileLock(mirror.path.with_suffix(".lock")):
        sound, overlapping, unknown = submit(project.core.line[0]), submit(project.core.line[1]), submit("abcdef1")
        assert submit(project.core.line[0]).id == sound.id
    assert (sound.state, sound.start) == (State.QUEUED, None)
    project.drive()
    assert blamed(project.view(sound.id)) == (Kind.CULPRIT, [project.core.line[3]])
    assert project.view(overlapping.id).id == project.view(sound.id).id
    assert (project.view(unknown.id).state, "has no commit abcdef1" in project.view(unknown.id).error) == (
        State.ERROR,
        True,
    )


def test_plan_shows_suspects_and_hours_and_starts_nothing(plain_project):
    project = plain_project.history(core={9: {"nn/stem.py": "weight"}})
    project.core.commit({"docs/guide.md": ""})
    (plan,) = project.client().post("/api/v1/plans", json=project.report()).json()["plans"]
    assert (plan["commits"], plan["candidates"]) == ({"core": 17, "ops": 4}, 20)
    assert plan["suspects"][0]["commit"]["sha"] == project.core.line[9]
    assert 1 < plan["hours"] < 8
    assert len(plan["first_pairs"]) == 1
    assert (project.client().get("/api/v1/bisections").json()["items"], project.calls("build")) == ([], 0)


def test_full_queue_refuses_new_bisections_but_not_repeats(project):
    api = project.history().configure(more="[limits]\nqueue = 1").client()
    answers = [api.post(REPORTS, json=project.report(model)) for model in ("resnet", "vgg", "resnet")]
    assert [answer.status_code for answer in answers] == [201, 429, 200]
    assert "limits.queue" in answers[1].json()["detail"]
