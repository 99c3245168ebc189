from lastgood.scheduling.roles import Device, SlotRole
from lastgood.search.records import Outcome
from lastgood.store.tables import Bisection, RunState, Worker
from lastgood_workers.claims import claim
from lastgood_workers.leases import TROUBLE_WAITS
from tests.support.slots import slot_of
from tests.workers.runs import METRIC, XPU, pass_time, queue_run, stored, work

EVERYTHING = SlotRole.everything()


def claimed(project, role=EVERYTHING, machine="bench"):
    worker = Worker(name=f"{machine}/0", queues=role.queues, machine=machine)
    lease = claim(project.service, worker, only=None, takes_over=True)
    return lease and lease.run.id


def test_higher_priority_goes_first_and_then_the_oldest(project):
    project.history(size=2)
    usual, urgent = project.submit("usual"), project.submit("urgent", priority=5)
    first, second, third = (queue_run(project, bisection) for bisection in (usual, usual, urgent))
    assert [claimed(project) for _ in range(4)] == [third, first, second, None]


def test_many_bisections_of_one_range_do_not_crowd_out_another_range(project):
    project.history(size=2)
    crowd = [queue_run(project, project.submit(model)) for model in ("one", "two", "three")]
    lonely = queue_run(project, project.submit("four", good=project.good | {"core": project.core.line[1]}))
    assert [claimed(project) for _ in range(3)] == [crowd[0], lonely, crowd[1]]


def test_slot_takes_only_its_own_kind_of_work(project):
    bisection = project.history(size=2).submit()
    on_xpu, anywhere, to_build = (queue_run(project, bisection, queue=it) for it in ("test:xpu", "test:any", "build"))
    assert [claimed(project, SlotRole.builds()) for _ in range(2)] == [to_build, None]
    assert [claimed(project, SlotRole.tests(Device("cuda", 0))) for _ in range(2)] == [anywhere, None]
    assert claimed(project, XPU) == on_xpu


def test_run_is_taken_over_only_when_its_lease_has_run_out(project):
    run = queue_run(project, project.history(size=2).submit())
    assert (claimed(project, machine="dying"), claimed(project)) == (run, None)
    pass_time(project)
    assert claimed(project) == run
    assert stored(project, run).worker == "bench/0"


def test_run_that_kills_every_worker_is_skipped_in_the_end(plain_project):
    run = queue_run(plain_project, plain_project.history(size=2).submit())
    deaths = 0
    while claimed(plain_project):
        deaths += 1
        pass_time(plain_project)
    assert (deaths, stored(plain_project, run).outcome) == (len(TROUBLE_WAITS) + 1, Outcome.SKIP)


def test_leases_that_ran_out_while_the_database_was_away_are_left_to_their_holders(plain_project, monkeypatch):
    run = queue_run(plain_project, plain_project.history(size=2).submit())
    claimed(plain_project, machine="holder")
    clock = [0.0]
    monkeypatch.setattr("lastgood_workers.slot.monotonic", lambda: clock[0])
    with slot_of(plain_project.service) as slot:
        pass_time(plain_project)
        clock[0] += 3600
        assert not slot.step()
        slot.heard()
        assert not slot.step()
        clock[0] += 11
        assert slot.step()
    assert stored(plain_project, run).worker == slot.worker.name


def slowdown(project):
    project.history(size=2).configure(test=METRIC).before("test.sh", "echo 1.5x")
    return project.submit(log="xpu  eval  resnet\n1.2x\n")


def test_measurements_stay_on_the_kind_of_machine_that_made_the_first(project):
    bisection = slowdown(project)
    first = queue_run(project, bisection)
    work(project, machine="fast")
    assert stored(project, first).value == 1.5
    second = queue_run(project, bisection, 2)
    work(project, machine="slow")
    assert (stored(project, second).queue, stored(project, second).state) == ("test:xpu", RunState.QUEUED)
    assert claimed(project, machine="fast") == second


def test_machine_that_died_before_measuring_does_not_keep_the_bisection(project):
    bisection = slowdown(project)
    first, _ = (queue_run(project, bisection, queue="test:xpu") for _ in range(2))
    assert (claimed(project, machine="dying"), claimed(project, machine="other")) == (first, None)
    pass_time(project)
    assert claimed(project, machine="other") == first
    assert stored(project, bisection, Bisection).machine == "other"
