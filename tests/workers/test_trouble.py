"""Trouble with a machine is no evidence about a commit."""

import errno
from types import SimpleNamespace

import pytest

from lastgood.fleet.scheduling.leases import TROUBLE_WAITS
from lastgood.search.records import Outcome
from lastgood.store.files import FileStore
from lastgood.store.tables import RunState
from lastgood.views.workers import fleet_view
from tests.support.project import BUG
from tests.support.slots import slot_of
from tests.workers.runs import XPU, builds, do_run, pass_time, queue_run, stored, work

HEALTH = """
[environment]
health = 'if [ -e sick ]; then echo "card $ZE_AFFINITY_MASK is gone"; exit 1; fi'
"""


def test_worker_with_a_sick_device_pauses_and_comes_back(project, monkeypatch):
    monkeypatch.setattr("lastgood_workers.slot._PAUSE_SECONDS", 0)
    bisection = project.history(size=2).configure(more=HEALTH).submit()
    run = queue_run(project, bisection, queue="test:xpu")
    (project.folder / "sick").touch()
    with slot_of(project.service, XPU) as slot:
        assert (slot.step(), slot.step(), project.calls("test")) == (True, False, 0)
        project.advance()
        why = "is paused: its health check fails (environment.health exited with 1: card 0 is gone)."
        assert why in project.view(bisection).waiting
        with project.service.database.read() as session:
            assert {queue.name: queue.workers for queue in fleet_view(session).queues}["test:xpu"] == 0
        (project.folder / "sick").unlink()
        slot.step()
    assert (stored(project, run).outcome, slot.slot.trouble) == (Outcome.PASS, None)


def test_failure_on_a_card_that_died_meanwhile_does_not_count(plain_project):
    plain_project.history(size=2).configure(more=HEALTH)
    plain_project.before("test.sh", '[ -e died ] || touch died sick "$LASTGOOD_BUILD/bug"')
    run = do_run(plain_project, plain_project.submit())
    assert (run.state, run.outcome, plain_project.calls("test")) == (RunState.QUEUED, None, 1)
    (plain_project.folder / "sick").unlink()
    work(plain_project)
    assert stored(plain_project, run.id).outcome is Outcome.PASS


@pytest.mark.slow
def test_pair_that_kills_every_card_is_skipped_in_the_end(plain_project):
    plain_project.history(size=2).configure(more=HEALTH).before("test.sh", "touch sick")
    run = queue_run(plain_project, plain_project.submit(), queue="test:xpu")
    for _ in range(len(TROUBLE_WAITS) + 1):
        (plain_project.folder / "sick").unlink(missing_ok=True)
        work(plain_project)
    assert stored(plain_project, run).outcome is Outcome.SKIP


def test_build_that_lost_the_network_is_tried_again_and_not_cleaned(plain_project):
    plain_project.history(size=2).configure(build='clean = "echo clean >> calls"')
    plain_project.before(
        "build.sh", "[ -e tried ] || { touch tried; echo 'curl: (6) Could not resolve host: x'; exit 1; }"
    )
    run = do_run(plain_project, plain_project.submit())
    assert (run.outcome, run.builds, plain_project.calls("clean")) == (Outcome.PASS, 1, 0)


def test_build_that_exits_with_0_on_a_full_disk_is_not_trusted(plain_project, monkeypatch):
    full = plain_project.folder / "full"
    monkeypatch.setattr(
        "shutil.disk_usage", lambda _: SimpleNamespace(free=0 if full.exists() else 10**12, total=10**12)
    )
    plain_project.history(core={1: BUG}, size=2).before("build.sh", "[ -e tried ] || { touch tried full; exit 0; }")
    run = queue_run(plain_project, plain_project.submit())
    with slot_of(plain_project.service) as slot:
        slot.step()
        pass_time(plain_project)
        assert "is full" in slot.slot.trouble
        assert (slot.step(), builds(plain_project)) == (False, [])
    full.unlink()
    work(plain_project)
    assert stored(plain_project, run).outcome is Outcome.FAIL


def test_finished_build_waits_for_a_store_that_fails(plain_project, monkeypatch):
    bisection = plain_project.history(size=2).submit()
    writing, failures = FileStore.writing, [OSError(errno.ESTALE, "Stale file handle")] * 2

    def failing_at_first(store, key):
        if failures and key.startswith("builds/"):
            raise failures.pop()
        return writing(store, key)

    monkeypatch.setattr(FileStore, "writing", failing_at_first)
    monkeypatch.setattr("lastgood_workers.workspace._STORE_WAITS", (0, 0, 0))
    assert (do_run(plain_project, bisection).outcome, plain_project.calls("build"), failures) == (Outcome.PASS, 1, [])
