from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from lastgood.errors import InputError
from lastgood.fleet.jobs.slots import Holding
from lastgood.fleet.scheduling.scheduler import Scheduler
from lastgood.store.database import Database, WriterBusyError
from lastgood.store.tables import Token
from lastgood.views.logs import run_log
from tests.fleet.servers import PgBouncer
from tests.support.processes import wait_for
from tests.support.project import BUG, Project, blamed
from tests.workers.runs import claimed_job, heartbeat, queue_run, stored


def test_writers_of_separate_processes_never_overlap(project):
    with project.service.database.write() as session:
        session.add(Token(name="count", sha256="", scope="read", created_at=0))

    def count(service):
        for _ in range(20):
            with service.database.write() as session:
                session.get_one(Token, "count").created_at += 1

    with ThreadPoolExecutor() as pool:
        list(pool.map(count, [project.open() for _ in range(3)]))
    with project.service.database.read() as session:
        assert session.get_one(Token, "count").created_at == 60


def test_failed_write_leaves_nothing(project):
    def fail():
        with project.service.database.write() as session:
            session.add(Token(name="half", sha256="", scope="read", created_at=0))
            session.flush()
            raise ValueError("after the insert")

    with pytest.raises(ValueError, match="after the insert"):
        fail()
    with project.service.database.read() as session:
        assert session.get(Token, "half") is None


@pytest.mark.parametrize("url", ["mysql://db/lastgood", "lastgood.db", "postgresql://db:port/x"])
def test_unusable_url_is_refused_with_an_example(url):
    with pytest.raises(InputError, match="postgresql://USER@HOST/NAME"):
        Database(url)


@pytest.mark.parametrize("same_process", [True, False])
def test_writer_gives_up_on_a_lock_that_is_held_too_long(project, monkeypatch, same_process):
    monkeypatch.setattr("lastgood.store.database._BUSY_SECONDS", 0.2)
    holder = project.open().database
    waiter = holder if same_process else project.open().database
    with holder.write(), pytest.raises(WriterBusyError, match="another writer"), waiter.write():
        pass
    with waiter.write():
        pass


def test_heartbeat_does_not_wait_for_the_writer(project):
    run = queue_run(project, project.history(size=2).submit())
    holding = Holding(run=run, lease=claimed_job(project).lease, tail="still building")
    with project.open().database.write():
        assert Scheduler(project.service).renew(heartbeat(project, holding=holding)).lost == []
        if not project.service.database.is_sqlite:
            assert run_log(project.service, stored(project, run)) == "still building"
    wait_for(lambda: run_log(project.service, stored(project, run)) == "still building", "the heartbeat to be written")


@pytest.mark.slow
def test_bisection_runs_through_pgbouncer_and_leaves_no_setting_on_its_connections(postgres_url, tmp_path):
    limit = text("SHOW idle_in_transaction_session_timeout")
    with PgBouncer(postgres_url, tmp_path) as pooler, closing(Project(tmp_path, pooler.url)) as project:
        view = project.history(core={2: BUG}, size=2).bisect()
        assert blamed(view) == ("culprit", [project.core.line[2]])
        with project.service.database.write() as session:
            assert session.scalar(limit) == "25s"
        with project.service.database.read() as session:
            assert session.scalar(limit) == "0"
