"""However calls are lost, late or doubled, a run counts once."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import delete

from lastgood.fleet.jobs.outcomes import JobOutcome, Judged, Receipt, Spent, Stopped
from lastgood.fleet.jobs.records import Stage
from lastgood.fleet.jobs.slots import Offer
from lastgood.fleet.scheduling.leases import take_back_leases
from lastgood.fleet.scheduling.scheduler import Scheduler
from lastgood.search.records import Outcome
from lastgood.store.tables import Run
from tests.workers.runs import claim_of, heartbeat, pass_time, queue_run, stored

WORKERS = ("a", "b")
EVENTS = st.tuples(st.sampled_from(["claim", "claim again", "judge", "stop", "run out"]), st.sampled_from(WORKERS))


@pytest.fixture
def bisection(plain_project):
    return plain_project.history(size=2).submit()


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(events=st.lists(EVENTS, min_size=4, max_size=10))
def test_only_the_holder_of_the_lease_is_heard_and_only_once(plain_project, bisection, events):
    project, scheduler = plain_project, Scheduler(plain_project.service)
    with project.service.database.write() as session:
        session.execute(delete(Run))
    run = queue_run(project, bisection, queue="test:xpu")
    claims, holder, heard, is_judged = {}, None, 0, False
    for event, worker in events:
        if event == "claim" or worker not in claims:
            offer = Offer(slot=worker, run=run, stage=Stage.TEST)
            claims[worker] = claim_of(heartbeat(project, machine=worker), offer)
        lease = claims[worker].lease
        if event.startswith("claim"):
            holder = holder or (None if is_judged else lease)
            assert isinstance(scheduler.claim(claims[worker]), Receipt) == (holder != lease)
        elif event == "run out":
            pass_time(project)
            take_back_leases(project.service)
            holder = None
        else:
            ending = Judged(outcome=Outcome.PASS) if event == "judge" else Stopped()
            receipt = scheduler.complete(JobOutcome(run=run, lease=lease, ending=ending, spent=Spent(seconds=1)))
            assert receipt.accepted == (holder == lease)
            if holder == lease:
                holder, heard, is_judged = None, heard + 1, event == "judge"
    assert (stored(project, run).test_seconds, bool(stored(project, run).outcome)) == (heard, is_judged)
