"""SIGTERM, for a worker on the database with no broker."""

import signal

import pytest

from lastgood.store.tables import RunState
from tests.support.processes import PATIENCE_SECONDS, wait_for
from tests.workers.runs import Hold, queue_run, stored

pytestmark = pytest.mark.slow


@pytest.fixture
def building(plain_project, plain_processes):
    """Starts a worker, and signals it in the first of two runs' builds."""
    hold, bisection = Hold(plain_project.history(size=2)), plain_project.submit()
    runs = [queue_run(plain_project, bisection, place) for place in (1, 2)]

    def terminated(*options):
        hold.next("build")
        # Such a worker may well have the URL too, for `lastgood submit`.
        worker = plain_processes.worker(*options, LASTGOOD_URL=plain_processes.url)
        hold.reached()
        worker.send_signal(signal.SIGTERM)
        return worker, hold, runs

    return terminated


def test_job_in_hand_is_finished_within_the_grace_and_no_other_is_taken(plain_project, building):
    worker, hold, runs = building("--grace", "1h")
    wait_for(lambda: "draining" in worker.log.read_text(), "the worker to stop taking jobs")
    hold.release()
    assert worker.wait(PATIENCE_SECONDS) == 0
    assert [stored(plain_project, run).queue for run in runs] == ["test:xpu", "build"]
    assert (plain_project.calls("build"), plain_project.calls("test")) == (1, 0)


@pytest.mark.parametrize("options", [(), ("--grace", "0.2")], ids=["by default", "past the grace"])
def test_job_in_hand_is_otherwise_ended_and_queued_again(plain_project, building, options):
    worker, hold, runs = building(*options)
    assert worker.wait(PATIENCE_SECONDS) == 0
    run = stored(plain_project, runs[0])
    assert (run.state, run.troubles, hold.is_running(), plain_project.calls("build")) == (RunState.QUEUED, 0, False, 0)
