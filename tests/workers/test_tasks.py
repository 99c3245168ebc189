"""The service and its slots in one process, on a real Celery worker."""

import threading
from collections import Counter

import pytest

from lastgood.bisections.advancing import advance
from lastgood.fleet.jobs.records import Stage
from lastgood.fleet.jobs.slots import Roles, SlotRole
from lastgood.fleet.queues.broker import SERVICE_QUEUE, Broker, Task
from lastgood.fleet.scheduling.scheduler import publish_config
from lastgood.store.tables import RunState
from lastgood_workers.on_database import worker_on, working
from tests.support.processes import PATIENCE_SECONDS, free_port, wait_for
from tests.support.project import BUG, blamed
from tests.workers.runs import Hold, queue_run, stored

ALONE = Roles(control=True, slots=[SlotRole.everything()])
NEVER = 10 * PATIENCE_SECONDS


@pytest.fixture
def project(plain_project):
    return plain_project.history(core={2: BUG}, size=2).configure(search="confidence = 0.9")


@pytest.fixture
def unswept(monkeypatch):
    """Only messages move anything: there is no sweep but the first, and a slot asks for a job only as it starts."""
    monkeypatch.setattr("lastgood_workers.service_tasks._SWEEP_SECONDS", NEVER)
    monkeypatch.setattr("lastgood_workers.worker._CHECK_SECONDS", NEVER)


@pytest.fixture
def post(monkeypatch):
    """`post.copies(task)` says how often each message is delivered."""

    class Post:
        sent = Counter()
        copies = staticmethod(lambda task: 1)

    def publish(broker, task, queue, arguments):
        for _ in range(Post.copies(task)):
            assert real(broker, task, queue, arguments)
        Post.sent[task] += 1
        return True

    real = Broker._publish
    monkeypatch.setattr(Broker, "_publish", publish)
    return Post


def until_sent_jobs(process):
    wait_for(lambda: process._is_sent_jobs, "the slot to listen")


def ended(project, number):
    wait_for(lambda: not project.view(number).state.is_active, "the verdict")
    view = project.view(number)
    assert blamed(view) == ("culprit", [project.core.line[2]])
    assert (project.calls("build"), project.calls("test")) == (view.spent.builds, view.spent.runs)
    return view


@pytest.mark.slow
def test_messages_alone_carry_a_bisection_to_its_verdict(project, unswept, post):
    with working(project.service, ALONE) as process:
        until_sent_jobs(process)
        view = ended(project, project.submit())
    assert post.sent[Task.BUILD] >= view.spent.builds
    assert min(post.sent[Task.TEST], post.sent[Task.ADVANCE]) >= view.spent.runs


@pytest.mark.slow
def test_doubled_messages_do_nothing_twice(project, unswept, post):
    post.copies = lambda task: 3
    with working(project.service, ALONE) as process:
        until_sent_jobs(process)
        ended(project, project.submit())


@pytest.mark.slow
@pytest.mark.parametrize("lost", [Task.TEST, Task.ADVANCE])
def test_lost_message_is_made_up_for_by_the_sweep_and_by_nothing_else(project, unswept, post, monkeypatch, lost):
    monkeypatch.setattr("lastgood_workers.worker.HEARTBEAT_SECONDS", 0.02)
    beats = []
    post.copies = lambda task: int(task is not lost)
    with working(project.service, ALONE) as process:
        until_sent_jobs(process)
        number = project.submit()
        wait_for(lambda: post.sent[lost], "the message to be lost")
        monkeypatch.setattr("lastgood_workers.worker.note_heartbeat", lambda *_: beats.append(1))
        wait_for(lambda: len(beats) > 10, "the worker to have had its chances")
        assert project.calls("test") == 0
        assert all(run.state is RunState.QUEUED for run in project.view(number).steps)
        post.copies = lambda task: 1
        project.service.broker.send(Task.SWEEP, SERVICE_QUEUE)
        ended(project, number)


@pytest.mark.slow
def test_bisection_that_is_stuck_in_git_holds_up_no_other(project, monkeypatch):
    stuck, freed = project.submit("stuck", good=project.good | {"core": project.core.line[1]}), threading.Event()

    def snapshot_of(service, row):
        if row.id == stuck:
            freed.wait(NEVER)
        return real(service, row)

    real = advance.snapshot_of
    monkeypatch.setattr(advance, "snapshot_of", snapshot_of)
    number = project.submit()
    with working(project.service, ALONE):
        try:
            ended(project, number)
            assert project.view(stuck).steps == []
        finally:
            freed.set()


@pytest.mark.slow
def test_bisection_ends_though_the_broker_was_never_there(project, caplog):
    service = project.open(broker_url=f"redis://127.0.0.1:{free_port()}/0")
    service.broker.wake(Task.ADVANCE)
    assert "The broker is unreachable" in caplog.text
    number = project.submit()
    with working(service, ALONE):
        ended(project, number)


@pytest.mark.slow
def test_process_for_some_bisections_leaves_the_others_alone(project, redis_broker):
    other, own = project.submit("other"), project.submit("own")
    service = project.open(
        broker_url=redis_broker["LASTGOOD_BROKER_URL"], broker_prefix=redis_broker["LASTGOOD_BROKER_PREFIX"]
    )
    with working(service, Roles(control=True, slots=ALONE.slots, only=frozenset([own]))):
        ended(project, own)
    assert project.view(other).steps == []


@pytest.mark.slow
def test_job_that_runs_past_the_visibility_timeout_is_done_once(project, redis_broker):
    service = project.open(
        broker_url=redis_broker["LASTGOOD_BROKER_URL"], broker_prefix=redis_broker["LASTGOOD_BROKER_PREFIX"]
    )
    celery, hold = service.broker.celery, Hold(project)
    # As hard as Redis can make it: whatever is not acknowledged is due again at once.
    celery.conf.broker_transport_options |= {"ack_emulation": True, "visibility_timeout": 0}
    hold.next("build")
    with working(service, ALONE) as process, celery.connection_for_write() as connection:
        until_sent_jobs(process)
        number = project.submit()
        hold.reached()
        channel = connection.default_channel
        assert not [it for it in channel.client.hvals(channel.global_keyprefix + "unacked") if b"lastgood.build" in it]
        channel.qos.restore_visible(interval=1)
        hold.release()
        view = ended(project, number)
    assert [stored(project, run.id).troubles for run in view.steps] == [0] * len(view.steps)


def test_worker_on_the_database_takes_nothing_while_its_config_is_not_the_services(project):
    publish_config(project.service)
    run = queue_run(project, project.submit())
    project.configure(build='clean = "true"')
    with worker_on(project.service, Roles(slots=ALONE.slots)) as worker:
        assert (worker.beat(asks=True).differs, worker.beat(asks=True).offers) == (["build"], [])
        assert not worker.slots[0].take(run, Stage.BUILD)
        publish_config(project.service)
        assert [offer.run for offer in worker.beat(asks=True).offers] == [run]
