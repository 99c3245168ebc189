"""Runs that a test queues itself, so that it chooses the pairs and no search is involved."""

import secrets
import threading
from contextlib import contextmanager

from sqlalchemy import select, update

from lastgood.fleet.jobs.configs import config_digests
from lastgood.fleet.jobs.slots import Claim, Device, Heartbeat, SlotRole, SlotState
from lastgood.fleet.scheduling.leases import take_back_leases
from lastgood.fleet.scheduling.scheduler import Scheduler
from lastgood.search.records import Purpose, Source
from lastgood.store.builds import fetch_recipe
from lastgood.store.tables import Build, Run, RunState
from lastgood.store.tables.work import BUILD_QUEUE
from tests.support.processes import PATIENCE_SECONDS, is_running, wait_for
from tests.support.slots import slot_of

XPU = SlotRole.tests(Device("xpu", 0))
METRIC = "metric = { pattern = '^([0-9.]+)x$', better = 'higher' }"


def queue_run(project, bisection, place=1, queue=BUILD_QUEUE, source=Source.BUILT):
    pair = project.good | {"core": project.core.line[place]}
    run = Run(bisection_id=bisection, purpose=Purpose.SEARCH, pair=pair, source=source, queue=queue, created_at=1.0)
    run.state, run.recipe = (
        RunState.QUEUED,
        fetch_recipe(project.service.config.prebuilt[0]) if source is Source.FETCHED else "",
    )
    with project.service.database.write() as session:
        session.add(run)
    return run.id


def stored(project, key, table=Run):
    with project.service.database.read() as session:
        return session.get(table, key)


def builds(project):
    with project.service.database.read() as session:
        return session.scalars(select(Build).order_by(Build.used_at)).all()


def heartbeat(project, role=None, machine="bench", name=None, hardware=None, holding=None, **more):
    """Of a worker with one slot that exists only in what it says."""
    queues = (role or SlotRole.everything()).queues
    slot = SlotState(name=name or f"{machine}/0", queues=queues, machine=machine, hardware=hardware, holding=holding)
    said = {"process": slot.name, "slots": [slot], "config": config_digests(project.service.config), "asks": True}
    return Heartbeat(**said | more)


def claim_of(beat, offer):
    return Claim(run=offer.run, stage=offer.stage, lease=secrets.token_hex(8), slot=beat.slots[0], config=beat.config)


def claimed_job(project, role=None, machine="bench", token=None, **slot):
    """Claim what is offered to such a slot, and do nothing with it."""
    take_back_leases(project.service)
    scheduler, beat = Scheduler(project.service, token), heartbeat(project, role, machine, **slot)
    offers = scheduler.renew(beat).offers
    return scheduler.claim(claim_of(beat, offers[0])) if offers else None


def pass_time(project):
    """As if every lease had run out and every wait were over."""
    with project.service.database.write() as session:
        session.execute(update(Run).values(not_before=0.0))
        session.execute(update(Run).where(Run.state == RunState.RUNNING).values(lease_until=0.0, overdue_since=0.0))


def work(project, role=None, machine="bench", hardware=None):
    """Do all that is queued, without waiting between tries."""
    with slot_of(project.service, role, machine, hardware) as slot:
        while slot.step():
            pass_time(project)


def do_run(project, bisection, place=1, **how):
    number = queue_run(project, bisection, place, **how)
    work(project)
    return stored(project, number)


class Hold:
    """Stops the next build or test at its start, with a child that has left its process group."""

    def __init__(self, project):
        self._folder = project.folder
        for kind in ("build", "test"):
            project.before(
                f"{kind}.sh",
                f"if [ -e hold-{kind} ] && mv hold-{kind} held; then echo holding; setsid sleep 600 &\n"
                "echo $$ $! > pids.new; mv pids.new pids; while [ -e held ]; do sleep 0.05; done; fi",
            )
        self._pids = []

    def next(self, kind):
        (self._folder / "pids").unlink(missing_ok=True)
        (self._folder / f"hold-{kind}").touch()

    def reached(self):
        wait_for((self._folder / "pids").exists, "the command to start")
        self._pids = (self._folder / "pids").read_text().split()

    def release(self):
        (self._folder / "held").unlink(missing_ok=True)

    def is_running(self):
        return any(map(is_running, self._pids))

    @contextmanager
    def slot_in(self, kind, slot):
        """The slot takes one step, and stays in its command for the length of the block."""
        self.next(kind)
        stepping = threading.Thread(target=slot.step, daemon=True)
        stepping.start()
        try:
            self.reached()
            yield
        finally:
            self.release()
            stepping.join(PATIENCE_SECONDS)
