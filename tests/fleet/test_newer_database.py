"""A process on the database, which a newer release migrates while the process runs."""

import pytest
from sqlalchemy import text

from lastgood.errors import InputError
from lastgood.fleet.jobs.slots import Roles, SlotRole
from lastgood.fleet.scheduling.scheduler import Scheduler
from lastgood_workers.on_database import DatabaseCalls, working
from tests.support.processes import PATIENCE_SECONDS, wait_for
from tests.workers.runs import Hold, heartbeat, queue_run

REFUSAL = "schema 9999, from a newer release of lastgood"


def migrate_further(project):
    with project.service.database.write() as session:
        session.execute(text("ALTER TABLE runs RENAME COLUMN lease TO lease_id"))
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))


@pytest.mark.slow
@pytest.mark.parametrize("has_slots", [True, False])
def test_worker_and_service_exit_with_a_message(project, processes, has_slots):
    project.history(size=2).submit()
    worker = processes.worker() if has_slots else processes.serve("--no-worker")
    migrate_further(project)
    assert worker.wait(PATIENCE_SECONDS) == 2
    assert REFUSAL in worker.log.read_text()
    assert "Traceback" not in worker.log.read_text()


def test_job_in_hand_ends_with_the_message_and_no_traceback(project, monkeypatch, caplog):
    # So that the job meets the new schema before a heartbeat does.
    monkeypatch.setattr("lastgood_workers.worker.HEARTBEAT_SECONDS", PATIENCE_SECONDS)
    hold = Hold(project.history(size=2))
    queue_run(project, project.submit())
    hold.next("build")
    with working(project.service, Roles(slots=[SlotRole.everything()])) as worker:
        hold.reached()
        migrate_further(project)
        hold.release()
        wait_for(lambda: not worker._worker.slots[0].is_busy, "the job to end")
        with pytest.raises(InputError, match=REFUSAL):
            worker.wait()
    assert (caplog.text.count(REFUSAL), "Traceback" in caplog.text) == (1, False)


def test_migration_in_the_middle_of_a_call_gives_the_same_message(project, monkeypatch):
    def renew(*_):
        migrate_further(project)
        with project.service.database.read() as session:
            session.execute(text("SELECT lease FROM runs"))

    monkeypatch.setattr(Scheduler, "renew", renew)
    with pytest.raises(InputError, match=REFUSAL):
        DatabaseCalls(Scheduler(project.service)).renew(heartbeat(project))
