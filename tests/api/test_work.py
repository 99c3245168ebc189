"""A `work` token opens the routes of workers alone, and there only what belongs to a job that it holds."""

import hashlib
import re

import pytest
from sqlalchemy import update

from lastgood.fleet.jobs.configs import JOB_FORMAT, JOB_FORMAT_HEADER
from lastgood.fleet.jobs.records import Stage
from lastgood.fleet.jobs.slots import Holding, Offer, SlotRole
from lastgood.fleet.jobs.values import LEASE_HEADER
from lastgood.store.tables import Report, RunState, Worker
from lastgood.store.tables.work import PausedBuilder
from lastgood.store.tokens import Scope, create_token, revoke_token
from tests.workers.runs import builds, claim_of, claimed_job, heartbeat, pass_time, queue_run, stored, work

PASSED = {"kind": "judged", "outcome": "pass"}


@pytest.fixture
def project(plain_project):
    return plain_project.history(size=2)


def client(project, name, scope=Scope.WORK):
    with project.service.database.write() as session:
        secret = create_token(session, name, scope)
    api = project.client(secret)
    api.headers[JOB_FORMAT_HEADER] = JOB_FORMAT
    return api


@pytest.fixture
def ours(project):
    return client(project, "ours")


@pytest.fixture
def job(project):
    """A test, held by the token "ours", beside another pair's cached build."""
    bisection = project.submit()
    for place in (1, 2):
        queue_run(project, bisection, place)
    work(project, SlotRole.builds())
    return claimed_job(project, token="ours")


def complete(api, job, ending=PASSED, **more):
    return api.post("/api/v1/work/complete", json={"run": job.run, "lease": job.lease, "ending": ending} | more)


def put(api, job, name, content=b"text"):
    return api.put(f"/api/v1/work/runs/{job.run}/files/{name}", content=content, headers={LEASE_HEADER: job.lease})


def get(api, job, key):
    return api.get(f"/api/v1/work/runs/{job.run}/builds/{key}", headers={LEASE_HEADER: job.lease})


def routes(api):
    paths = api.get("/openapi.json").json()["paths"]
    guarded = (path for path in paths if path.startswith(("/api/", "/metrics")))
    return [(method, re.sub("{.*?}", "1", path)) for path in guarded for method in paths[path]]


def test_work_token_reads_nothing_even_where_anybody_may(project):
    project.configure(more="[access]\nanonymous_read = true").submit()
    api = client(project, "ours")
    others = [route for route in routes(api) if "/work/" not in route[1]]
    assert ("get", "/api/v1/bisections/1") in others
    assert {api.request(*route).status_code for route in others} == {403}


def test_no_other_token_may_work(project):
    api = client(project, "admin", Scope.ADMIN)
    answers = [api.request(*route) for route in routes(api) if "/work/" in route[1]]
    assert [answer.status_code for answer in answers] == [403] * 5
    assert "--scope work" in answers[0].json()["detail"]


def test_worker_of_another_release_is_told_so_whatever_it_sends(ours):
    del ours.headers[JOB_FORMAT_HEADER]
    answers = [ours.request(*route, json={"unknown": 1}) for route in routes(ours) if "/work/" in route[1]]
    assert [answer.status_code for answer in answers] == [412] * 5
    assert "Its release of lastgood is not the service's" in answers[0].json()["detail"]


def test_job_is_completed_by_its_holder_alone_and_once(project, ours, job):
    theirs = client(project, "theirs")
    assert not complete(theirs, job).json()["accepted"]
    assert not complete(ours, job, lease="0" * 16).json()["accepted"]
    assert not complete(ours, job, run=job.run + 1).json()["accepted"]
    assert stored(project, job.run).state is RunState.RUNNING
    before = stored(project, job.run).test_seconds
    assert [complete(ours, job, spent={"seconds": 5}).json()["accepted"] for _ in range(2)] == [True, False]
    assert stored(project, job.run).test_seconds == before + 5


def test_another_token_can_neither_renew_a_job_nor_give_it_up(project, job):
    holding = Holding(run=job.run, lease=job.lease, tail="forged")
    beat = heartbeat(project, name="theirs/0", holding=holding, left=["bench/0"])
    before = stored(project, job.run)
    answer = client(project, "theirs").post("/api/v1/work/renew", json=beat.model_dump(mode="json"))
    after = stored(project, job.run)
    assert (answer.json()["lost"], after.state, after.lease_until) == ([job.lease], before.state, before.lease_until)


def renew(api, beat):
    return api.post("/api/v1/work/renew", json=beat.model_dump(mode="json"))


def test_another_token_can_neither_remove_a_slot_nor_pause_it_nor_claim_in_its_name(project, job):
    theirs, beat = client(project, "theirs"), heartbeat(project)
    with project.service.database.write() as session:
        session.add(PausedBuilder(slot="bench/0", why="its builds differ"))
    assert renew(theirs, heartbeat(project, name="theirs/0", left=["bench/0"], died=["bench/0"])).is_success
    paused = beat.model_copy(update={"slots": [beat.slots[0].model_copy(update={"trouble": "forged"})]})
    claim = claim_of(beat, Offer(slot="bench/0", run=job.run + 1, stage=Stage.TEST))
    answers = renew(theirs, paused), theirs.post("/api/v1/work/claim", json=claim.model_dump(mode="json"))
    assert all("belongs to another token" in answer.json()["detail"] for answer in answers)
    slot = stored(project, "bench/0", Worker)
    assert (slot.token, slot.trouble, stored(project, job.run + 1).state) == ("ours", None, RunState.QUEUED)
    assert stored(project, "bench/0", PausedBuilder)


def test_slot_passes_to_a_new_token_once_it_is_silent_and_the_old_one_is_revoked(project, ours):
    new, beat = client(project, "new"), heartbeat(project)
    renew(ours, beat)
    with project.service.database.write() as session:
        session.execute(update(Worker).values(seen_at=0.0))
    assert not renew(new, beat).is_success
    with project.service.database.write() as session:
        revoke_token(session, "ours")
    assert renew(new, beat).is_success
    assert stored(project, "bench/0", Worker).token == "new"


def test_job_reads_its_own_build_and_no_other_file(project, ours, job):
    assert hashlib.sha256(get(ours, job, job.build.key).content).hexdigest() == job.build.sha256
    [other] = {build.key for build in builds(project)} - {job.build.key}
    report = stored(project, 1, Report).log
    assert [get(ours, job, key).status_code for key in (other, report.replace("/", "%2F"))] == [410, 404]
    assert get(client(project, "theirs"), job, job.build.key).status_code == 409


def test_job_writes_its_own_files_while_it_holds_the_lease(project, ours, job):
    assert put(ours, job, "test.log").json() == {"sha256": hashlib.sha256(b"text").hexdigest(), "size": 4}
    assert [put(ours, job, name).status_code for name in ("build.tar", "file-200", "%2E%2E")] == [422] * 3
    assert put(client(project, "theirs"), job, "test.log").status_code == 409
    complete(ours, job, spent={"has_log": True})
    assert put(ours, job, "test.log", b"rewritten").status_code == 409
    assert project.service.files.read(stored(project, job.run).test_log) == b"text"


def test_file_whose_lease_ends_on_its_way_or_that_is_too_large_is_not_kept(project, ours, job, monkeypatch):
    def taken_over_meanwhile():
        yield b"half"
        pass_time(project)
        claimed_job(project, machine="other")

    monkeypatch.setattr("lastgood.fleet.scheduling.job_files.MOST_FILE_BYTES", 10)
    assert put(ours, job, "file-0", bytes(11)).status_code == 413
    assert put(ours, job, "file-0", taken_over_meanwhile()).status_code == 409
    assert not [path for path in (project.home / "store/runs").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "ending",
    [
        {"kind": "built", "archive": {"sha256": "0" * 64, "size": 1}},
        PASSED | {"finding": {"kind": "no such kind"}},
        PASSED | {"value": "NaN"},
    ],
)
def test_outcome_that_makes_no_sense_is_refused_and_changes_nothing(project, ours, job, ending):
    assert complete(ours, job, ending, spent={"seconds": 5}).status_code == 422
    assert (stored(project, job.run).state, stored(project, job.run).test_seconds) == (RunState.RUNNING, 0)
