"""The service's clock is eight hours ahead, and is then set back."""

import pytest
from sqlalchemy import update

from lastgood.fleet.scheduling import deadlines
from lastgood.fleet.scheduling.leases import take_back_leases
from lastgood.store import database
from lastgood.store.tables import Bisection, Lane, Run, Worker
from tests.workers.runs import claimed_job, queue_run, stored


@pytest.fixture
def set_clock(monkeypatch):
    time, clock = database.time.time, database._CLOCK

    def set_clock(ahead):
        monkeypatch.setattr(database.time, "time", lambda: time() + ahead)
        monkeypatch.setattr(database, "_CLOCK", f"{clock} + {ahead}")

    return set_clock


@pytest.mark.parametrize("restarts", [False, True])
def test_dead_worker_s_run_is_taken_back_and_nothing_waits_for_hours(project, set_clock, restarts):
    set_clock(8 * 3600)
    bisection = project.history(size=2).submit()
    run, watcher = queue_run(project, bisection), deadlines.Deadlines(project.service.database)
    claimed_job(project)
    with project.service.database.write() as session:
        session.add(Lane(notifier="slack", free_at=database.now(session) + 5))
    watcher.follow_the_clock()
    set_clock(0)
    (deadlines.Deadlines(project.service.database) if restarts else watcher).follow_the_clock()
    take_back_leases(project.service)
    set_clock(30)
    assert claimed_job(project, machine="other").run == run
    with project.service.database.read() as session:
        times = session.get(Bisection, bisection).due_at, session.get(Lane, "slack").free_at
        assert max(*times, session.get(Worker, "bench/0").seen_at) <= database.now(session)


def test_steady_clock_ends_no_wait(project, set_clock):
    run = queue_run(project, project.history(size=2).submit())
    watcher = deadlines.Deadlines(project.service.database)
    with project.service.database.write() as session:
        later = database.now(session) + 256
        session.execute(update(Run).values(not_before=later))
    for ahead in (0, 60, 58):
        set_clock(ahead)
        watcher.follow_the_clock()
    assert stored(project, run).not_before == later
