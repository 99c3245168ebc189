import queue
import threading

from lastgood.queues.broker import Task
from lastgood.scheduling.roles import Roles, working
from tests.support.processes import PATIENCE_SECONDS, free_port, wait_for


def consumers():
    return {thread for thread in threading.enumerate() if thread.name == "celery"}


def test_message_wakes_a_worker_that_would_not_sweep(plain_project, monkeypatch):
    steps = queue.SimpleQueue()
    monkeypatch.setattr("lastgood_workers.process._SWEEP_SECONDS", 10 * PATIENCE_SECONDS)
    monkeypatch.setattr("lastgood_workers.process.advance_next", lambda *_: steps.put("step"))
    before = consumers()
    # Twice, because a consumer that outlived its block would take the messages of the next.
    for _ in range(2):
        with working(plain_project.service, Roles(control=True)):
            steps.get(timeout=PATIENCE_SECONDS)
            plain_project.service.broker.wake(Task.ADVANCE)
            steps.get(timeout=PATIENCE_SECONDS)
        wait_for(lambda: consumers() <= before, "the consumer to end")


def test_broker_that_is_away_fails_no_sender(plain_project, caplog):
    away = plain_project.open(broker_url=f"redis://127.0.0.1:{free_port()}/0")
    away.broker.wake(Task.WORK)
    assert "The broker is unreachable" in caplog.text
