"""A test that blames its machine pauses the slot, and costs no commit unless another pair passes there."""

import pytest
from sqlalchemy import select, update

from lastgood.fleet.jobs.slots import SlotRole
from lastgood.search.records import Kind, Outcome
from lastgood.store.tables import Bisection, Run
from lastgood.views.workers import fleet_view
from tests.support.project import BUG, blamed
from tests.support.slots import slot_of
from tests.workers.runs import XPU, queue_run, stored

NO_DEVICE = 'echo "RuntimeError: No XPU devices are available."; exit 1'
SAYINGS = {
    "crash": NO_DEVICE,
    "profile": 'echo "No evidence: torch finds no xpu device on this machine."; exit 125',
    "bare": 'echo "No XPU devices"; exit 1',
    "network": "echo 'curl: (6) Could not resolve host: models.example'; exit 6",
}


def let_time_pass(project):
    with project.service.database.write() as session:
        session.execute(update(Run).values(blocked_at=Run.blocked_at - 3600, finished_at=Run.finished_at - 3600))


def work_for_hours(project, slots, hours):
    for _ in range(hours):
        let_time_pass(project)
        project.advance()
        while any(slot.step() for slot in slots):
            project.advance()


def troubles(project):
    with project.service.database.read() as session:
        return {worker.name: worker.trouble for worker in fleet_view(session).workers}


def outcomes(project):
    with project.service.database.read() as session:
        return set(session.scalars(select(Run.outcome).where(Run.outcome.is_not(None))))


@pytest.mark.parametrize("saying", SAYINGS)
def test_slot_is_paused_by_its_first_such_test_and_waits_before_the_next(plain_project, saying):
    project = plain_project.history(size=2)
    project.before("test.sh", SAYINGS[saying])
    run = queue_run(project, project.submit(), queue="test:xpu")
    with slot_of(project.service, XPU) as slot:
        assert (slot.step(), slot.step(), stored(project, run).outcome) == (True, False, None)
        assert troubles(project) == {slot.name: stored(project, run).cause}
        assert 'lastgood_slots{state="aside"} 1' in project.client().get("/metrics").text


@pytest.mark.slow
def test_bisection_stalls_skips_nothing_and_goes_on_when_the_device_is_back(project):
    project.history(core={3: BUG}, size=4).before("test.sh", f"[ -e card ] || {{ {NO_DEVICE}; }}")
    number = project.submit()
    with slot_of(project.service) as slot:
        work_for_hours(project, [slot], 8)
        view = project.view(number)
        assert (view.stalled, outcomes(project)) == (True, set())
        assert "is paused: RuntimeError: No XPU devices" in view.waiting
        assert {stored(project, run.id).test_seconds for run in view.steps} == {0}
        (project.folder / "card").touch()
        work_for_hours(project, [slot], 1)
        assert troubles(project) == {slot.name: None}
    assert blamed(project.view(number)) == (Kind.CULPRIT, [project.core.line[3]])
    assert outcomes(project) == {Outcome.PASS, Outcome.FAIL}


@pytest.mark.slow
def test_failure_that_comes_before_the_device_is_needed_does_not_vouch_for_it(plain_project):
    project = plain_project.history(core={3: BUG}, size=4)
    project.before("test.sh", f'[ -e "$LASTGOOD_BUILD/bug" ] || {{ {NO_DEVICE}; }}')
    number = project.submit()
    with slot_of(project.service) as slot:
        work_for_hours(project, [slot], 8)
    assert stored(project, number, Bisection).stalled
    assert outcomes(project) <= {Outcome.FAIL}


@pytest.mark.slow
def test_another_worker_takes_over_at_once_and_gets_the_control(plain_project):
    project = plain_project.history(core={3: BUG}, size=4)
    project.before("test.sh", f'[ "$ZE_AFFINITY_MASK" != 0 ] || {{ {NO_DEVICE}; }}')
    number = project.submit()
    with slot_of(project.service, XPU) as broken, slot_of(project.service, SlotRole.everything()) as sound:
        work_for_hours(project, [broken, sound], 1)
        assert [bool(troubles(project)[slot.name]) for slot in (broken, sound)] == [True, False]
    assert blamed(project.view(number)) == (Kind.CULPRIT, [project.core.line[3]])
    assert outcomes(project) == {Outcome.PASS, Outcome.FAIL}


@pytest.mark.slow
def test_commits_that_themselves_lose_the_device_are_skipped(plain_project):
    blind = {2: {"marks/blind": ""}, 7: {"marks/blind": None}}
    project = plain_project.history(core={**blind, 8: BUG}, size=9)
    project.before("test.sh", f'[ ! -e "$LASTGOOD_BUILD/blind" ] || {{ {NO_DEVICE}; }}')
    number = project.submit()
    with slot_of(project.service) as slot:
        work_for_hours(project, [slot], 12)
        assert troubles(project) == {slot.name: None}
    assert blamed(project.view(number)) == (Kind.CULPRIT, [project.core.line[8]])
    assert Outcome.SKIP in outcomes(project)


@pytest.mark.slow
def test_case_that_finds_no_device_holds_up_no_other(plain_project):
    project = plain_project.history(core={2: BUG}, size=2)
    project.before("test.sh", f'[ "$LASTGOOD_MODEL" != needy ] || {{ {NO_DEVICE}; }}')
    needy, other = project.submit("needy"), project.submit()
    with slot_of(project.service) as slot:
        work_for_hours(project, [slot], 2)
    assert (blamed(project.view(other))[0], project.view(needy).verdict) == (Kind.CULPRIT, None)
