from itertools import product

import pytest
from sqlalchemy import update

from lastgood.config.load import load_config
from lastgood.fleet.jobs.configs import config_digests
from lastgood.fleet.jobs.outcomes import JobOutcome, Receipt, Troubled
from lastgood.fleet.jobs.slots import Device, Holding, SlotRole
from lastgood.fleet.scheduling.dispatch import offers_for
from lastgood.fleet.scheduling.leases import TROUBLE_WAITS, take_back_leases
from lastgood.fleet.scheduling.scheduler import Scheduler
from lastgood.search.records import Outcome
from lastgood.store.runs import live_workers
from lastgood.store.tables import Bisection, Run, RunState
from tests.workers.runs import METRIC, XPU, claim_of, claimed_job, heartbeat, pass_time, queue_run, stored, work


def claimed(project, *arguments, **slot):
    job = claimed_job(project, *arguments, **slot)
    return job and job.run


def offered(project):
    """To all live slots at once, by slot."""
    with project.service.database.read() as session:
        return {offer.slot: offer.run for offer in offers_for(session, live_workers(session), None)}


def test_higher_priority_goes_first_and_then_the_oldest(project):
    project.history(size=2)
    usual, urgent = project.submit("usual"), project.submit("urgent", priority=5)
    first, second, third = (queue_run(project, it, queue="test:xpu") for it in (usual, usual, urgent))
    assert [claimed(project) for _ in range(4)] == [third, first, second, None]


def test_many_bisections_of_one_range_do_not_crowd_out_another_range(project):
    project.history(size=2)
    crowd = [queue_run(project, project.submit(model), queue="test:xpu") for model in ("one", "two", "three")]
    lonely = queue_run(project, project.submit("four", good=project.good | {"core": project.core.line[1]}))
    assert [claimed(project) for _ in range(3)] == [crowd[0], lonely, crowd[1]]


def test_idle_slots_are_shared_out_among_ranges(project):
    project.history(size=2)
    crowd = [queue_run(project, project.submit(model)) for model in ("one", "two", "three")]
    lonely = queue_run(project, project.submit("four", good=project.good | {"core": project.core.line[1]}))
    for machine in ("a", "b"):
        Scheduler(project.service).renew(heartbeat(project, machine=machine))
    assert offered(project) == {"a/0": crowd[0], "b/0": lonely}


def test_runs_are_spread_over_machines_before_a_second_slot_of_one_is_used(plain_project):
    bisection = plain_project.history(size=2).submit()
    first, second = (queue_run(plain_project, bisection, place) for place in (1, 2))
    for name in ("a/0", "a/1", "b/0"):
        Scheduler(plain_project.service).renew(heartbeat(plain_project, name=name))
    assert offered(plain_project) == {"a/0": first, "b/0": second}


def test_run_that_met_trouble_goes_to_another_machine(plain_project):
    run = queue_run(plain_project, plain_project.history(size=2).submit())
    scheduler, job = Scheduler(plain_project.service), claimed_job(plain_project, machine="a")
    scheduler.renew(heartbeat(plain_project, machine="b"))
    scheduler.complete(JobOutcome(run=run, lease=job.lease, ending=Troubled(cause="No network")))
    assert offered(plain_project) == {}
    pass_time(plain_project)
    assert offered(plain_project) == {"b/0": run}


def test_claim_whose_answer_was_lost_gets_the_same_job_and_no_other_claim_does(project):
    queue_run(project, project.history(size=2).submit())
    scheduler, beat = Scheduler(project.service), heartbeat(project)
    [offer] = scheduler.renew(beat).offers
    claim = claim_of(beat, offer)
    assert scheduler.claim(claim).lease == scheduler.claim(claim).lease == claim.lease
    assert scheduler.claim(claim_of(beat, offer)) == Receipt()


def test_late_message_for_a_build_does_not_claim_its_test(plain_project):
    run = queue_run(plain_project, plain_project.history(size=2).submit())
    scheduler, beat = Scheduler(plain_project.service), heartbeat(plain_project)
    [offer] = scheduler.renew(beat).offers
    work(plain_project, SlotRole.builds())
    assert scheduler.claim(claim_of(beat, offer)) == Receipt()
    assert stored(plain_project, run).state is RunState.QUEUED


def test_run_whose_repositories_are_not_the_configs_is_cancelled_without_trouble(plain_project):
    run = queue_run(plain_project, plain_project.history(size=2).submit())
    with plain_project.service.database.write() as session:
        session.get_one(Run, run).pair = {"core": plain_project.core.line[1]}
    work(plain_project)
    assert (stored(plain_project, run).state, stored(plain_project, run).troubles) == (RunState.CANCELLED, 0)


@pytest.mark.parametrize(
    ("case", "worker", "takes"),
    [("pvc", "pvc", True), ("pvc", "bmg", False), ("pvc", None, True), (None, "bmg", True)],
)
def test_case_is_tested_only_on_its_own_hardware_and_built_anywhere(project, case, worker, takes):
    bisection = project.history(size=2).submit(hardware=case)
    run = queue_run(project, bisection)
    work(project, hardware=worker)
    assert (project.calls("build"), stored(project, run).outcome) == (1, Outcome.PASS if takes else None)
    if not takes:
        assert "`lastgood worker --device xpu:0 --hardware pvc`" in project.view(bisection).waiting


def test_hardware_that_a_run_only_tries_chooses_its_worker_too(project):
    run = queue_run(project, project.history(size=2).submit(), queue="test:xpu")
    with project.service.database.write() as session:
        session.get_one(Run, run).trying = {"hardware": "pvc"}
    assert [claimed(project, hardware=hardware) for hardware in ("bmg", "pvc")] == [None, run]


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


def test_lease_that_ran_out_while_the_service_was_down_is_left_to_a_holder_that_comes_back(project):
    def run_out_and_sweep():
        with project.service.database.write() as session:
            session.execute(update(Run).values(lease_until=0.0))
        take_back_leases(project.service)
        take_back_leases(project.service)
        return stored(project, run).state

    run = queue_run(project, project.history(size=2).submit())
    holding = Holding(run=run, lease=claimed_job(project).lease)
    assert run_out_and_sweep() is RunState.RUNNING
    assert Scheduler(project.service).renew(heartbeat(project, holding=holding)).lost == []
    assert [run_out_and_sweep(), run_out_and_sweep()] == [RunState.RUNNING, RunState.QUEUED]
    assert Scheduler(project.service).renew(heartbeat(project, holding=holding)).lost == [holding.lease]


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


def test_worker_that_checks_out_other_submodules_is_offered_no_build(plain_project):
    project = plain_project.history(size=2)
    other = config_digests(project.configure(core="submodules = false").service.config)
    queue_run(project.configure(), project.submit())
    scheduler = Scheduler(project.service)
    answer = scheduler.renew(heartbeat(project, config=other))
    assert (answer.differs, answer.offers) == (["repos"], [])
    assert scheduler.renew(heartbeat(project)).offers


@pytest.mark.parametrize(
    ("changed", "differs"),
    [
        ("test.sh", ["tests.train/test.sh"]),
        ("ci/steps.py", ["tests.train/ci/steps.py"]),
        ("ci/layers.py", ["tests.train/ci/layers.py"]),
        ("build.sh", ["build/build.sh"]),
        ("unused.sh", []),
        ("calls", []),
        ("venv/bin/pytest", []),
    ],
)
def test_worker_whose_scripts_differ_is_offered_only_what_does_not_run_them(plain_project, tmp_path, changed, differs):
    project, theirs = plain_project.history(size=2), tmp_path / "worker"
    project.before("test.sh", "venv/bin/pytest; python3 ci/steps.py")
    files = {"ci/steps.py": "import layers", "ci/layers.py": "pass", "unused.sh": "true", "calls": "test"}
    files |= {"venv/bin/pytest": "#!/python"}
    files |= {name: (tmp_path / name).read_text() for name in ("lastgood.toml", "build.sh", "test.sh")}
    for folder, (name, text) in product((tmp_path, theirs), files.items()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n# old" * (folder / name == theirs / changed))
    queue_run(project, project.submit())
    beat = heartbeat(project, config=config_digests(load_config(theirs / "lastgood.toml")))
    answer = Scheduler(project.service).renew(beat)
    assert (answer.differs, bool(answer.offers)) == (differs, changed != "build.sh")
