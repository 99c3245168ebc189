import logging
import re

import pytest
from sqlalchemy import update

from lastgood.bisections.corrections.actions import cancel
from lastgood.errors import InputError
from lastgood.fleet.scheduling.leases import take_back_leases
from lastgood.search.records import Outcome
from lastgood.store.tables import BuildState, RunState, Worker
from lastgood.views.logs import run_log
from tests.support.processes import wait_for
from tests.support.project import BUG
from tests.support.slots import slot_of
from tests.workers.runs import XPU, Hold, builds, claimed_job, do_run, pass_time, queue_run, stored, work


def test_late_outcome_is_refused(project):
    hold = Hold(project)
    run = queue_run(project, project.history(size=2).submit())
    with slot_of(project.service) as late:
        late.step()
        with hold.slot_in("test", late):
            pass_time(project)
            work(project)
            counted = stored(project, run)
    after = stored(project, run)
    assert project.calls("test") == 2
    assert counted.worker != late.name
    assert (after.outcome, after.test_log, after.test_seconds) == (Outcome.PASS, counted.test_log, counted.test_seconds)


def test_late_build_is_refused_and_leaves_no_file(plain_project):
    hold = Hold(plain_project)
    run = queue_run(plain_project, plain_project.history(size=2).submit())
    with slot_of(plain_project.service) as late, hold.slot_in("build", late):
        pass_time(plain_project)
        work(plain_project)
    [kept] = builds(plain_project)
    store = plain_project.home / "store"
    assert (plain_project.calls("build"), stored(plain_project, run).builds) == (2, 1)
    assert list((store / "builds").iterdir()) == [store / kept.file]


def test_heartbeat_renews_the_lease_and_shows_the_output(project):
    hold = Hold(project)
    run = queue_run(project, project.history(size=2).submit())
    with slot_of(project.service) as slot, hold.slot_in("build", slot), slot_of(project.service) as other:
        wait_for(slot.slot.lease.transcript.whole)
        pass_time(project)
        slot.beat()
        assert not other.step()
        assert run_log(project.service, stored(project, run)) == "holding\n"


def test_cancel_stops_the_command_at_the_next_heartbeat_and_keeps_its_log_and_time(project):
    hold = Hold(project)
    bisection = project.history(size=2).submit()
    run = queue_run(project, bisection)
    with slot_of(project.service) as slot, hold.slot_in("build", slot):
        cancel(project.service, bisection)
        assert hold.is_running()
        slot.beat()
        wait_for(lambda: not hold.is_running(), "the command to end")
    assert (stored(project, run).state, builds(project), project.calls("build")) == (RunState.CANCELLED, [], 0)
    assert project.service.files.read(stored(project, run).build_log) == b"holding\n"
    assert project.view(bisection).seconds == stored(project, run).build_seconds > 0


def test_restart_frees_the_runs_of_dead_slots_and_of_no_living_one(project, monkeypatch):
    bisection = project.history(size=2).submit()
    orphaned, held = queue_run(project, bisection), queue_run(project, bisection, 2)
    with slot_of(project.service) as living:
        with slot_of(project.service) as dead:
            pass
        for slot in (dead, living):
            claimed_job(project, name=slot.name)
        monkeypatch.setattr("socket.gethostname", lambda: "a-new-container")
        with slot_of(project.service):
            assert [stored(project, run).state for run in (orphaned, held)] == [RunState.QUEUED, RunState.RUNNING]
        assert stored(project, living.name, Worker)


def test_bisection_whose_only_worker_died_is_stalled_until_another_comes(project):
    def stalled():
        with project.client() as client:
            return float(re.search(r"^lastgood_stalled_bisections (.*)", client.get("/metrics").text, re.MULTILINE)[1])

    bisection = project.history(size=2).submit()
    claimed_job(project)
    project.advance()
    run = claimed_job(project).run
    assert stalled() == 0
    pass_time(project)
    with project.service.database.write() as session:
        session.execute(update(Worker).values(seen_at=0.0))
    take_back_leases(project.service)
    project.advance()
    assert (stored(project, run).state, stalled()) == (RunState.QUEUED, 1)
    assert project.view(bisection).waiting.startswith("Waiting for a worker that builds")
    assert (claimed_job(project, machine="another").run, stalled()) == (run, 0)


def test_device_is_refused_to_a_second_worker(plain_project):
    service = plain_project.service
    with slot_of(service, XPU), pytest.raises(InputError, match="has the device xpu:0"), slot_of(service, XPU):
        pass


def test_build_is_never_made_twice_at_once(project):
    hold = Hold(project.history(size=2))
    maker, sharer = (queue_run(project, project.submit(model)) for model in ("one", "two"))
    with slot_of(project.service) as slot, hold.slot_in("build", slot), slot_of(project.service) as other:
        other.step()
        assert stored(project, sharer).state is RunState.WAITING
    work(project)
    assert [stored(project, run).outcome for run in (maker, sharer)] == [Outcome.PASS] * 2
    assert project.calls("build") == 1


def test_run_that_waits_for_a_cancelled_build_makes_it_itself(plain_project):
    hold = Hold(plain_project.history(size=2))
    cancelled = plain_project.submit("one")
    _, sharer = queue_run(plain_project, cancelled), queue_run(plain_project, plain_project.submit("two"))
    service = plain_project.service
    with slot_of(service) as slot, hold.slot_in("build", slot), slot_of(service) as other:
        other.step()
        cancel(service, cancelled)
    work(plain_project)
    assert (stored(plain_project, sharer).outcome, stored(plain_project, sharer).builds) == (Outcome.PASS, 1)
    assert [build.state for build in builds(plain_project)] == [BuildState.READY]


def test_each_event_is_logged_with_its_bisection_run_and_worker(plain_project, caplog):
    caplog.set_level(logging.INFO, "lastgood_workers")
    run = do_run(plain_project, plain_project.history(core={1: BUG}, size=2).submit())
    events = [record for record in caplog.records if record.name.startswith("lastgood_workers")]
    assert [record.event for record in events] == ["claimed", "built", "claimed", "judged"]
    assert {(it.bisection, it.run, it.worker) for it in events} == {(run.bisection_id, run.id, run.worker)}
    assert events[-1].outcome == "fail"
