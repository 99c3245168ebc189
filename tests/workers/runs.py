"""Runs that a test queues itself, so that it chooses the pairs and no search is involved."""

import threading
from contextlib import contextmanager

from sqlalchemy import select, update

from lastgood.scheduling.roles import Device, SlotRole
from lastgood.search.records import Source
from lastgood.store.tables import Build, Purpose, Run, RunState
from lastgood.store.tables.work import BUILD_QUEUE
from tests.support.processes import PATIENCE_SECONDS, is_running, wait_for
from tests.support.slots import slot_of

XPU = SlotRole.tests(Device("xpu", 0))
METRIC = "metric = { pattern = '^([0-9.]+)x$', better = 'higher' }"


def queue_run(project, bisection, place=1, queue=BUILD_QUEUE, source=Source.BUILT):
    pair = project.good | {"core": project.core.line[place]}
    run = Run(bisection_id=bisection, purpose=Purpose.SEARCH, pair=pair, source=source, queue=queue, created_at=1.0)
    run.state = RunState.QUEUED
    with project.service.database.write() as session:
        session.add(run)
    return run.id


def stored(project, key, table=Run):
    with project.service.database.read() as session:
        return session.get(table, key)


def builds(project):
    with project.service.database.read() as session:
        return session.scalars(select(Build).order_by(Build.used_at)).all()


def pass_time(project):
    """As if every lease had run out and every wait were over."""
    with project.service.database.write() as session:
        session.execute(update(Run).values(not_before=0.0))
        session.execute(update(Run).where(Run.state == RunState.RUNNING).values(lease_until=0.0))


def work(project, role=None, machine="bench"):
    """Do all that is queued, without waiting between tries."""
    with slot_of(project.service, role, machine) as slot:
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
