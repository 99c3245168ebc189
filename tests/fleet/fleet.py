"""A real API and three real workers, each with a home of its own as on separate machines."""

import json
import os
import subprocess
from contextlib import ExitStack, contextmanager

from sqlalchemy import delete

from lastgood.store.tables import Build
from tests.fleet.servers import Postgres, Redis
from tests.support.processes import Processes, is_running, wait_for
from tests.support.project import Project
from tests.workers.runs import Hold

ROLES = {"builder": ("--builds",), "second-builder": ("--builds",), "tester": ("--device", "xpu:0")}


@contextmanager
def small_disk(folder):
    """Yields whether this machine lets us mount one. If not, the folder is an ordinary one."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "lastgood-test", folder]
    mounted = os.geteuid() == 0 and subprocess.run(mount, capture_output=True, check=False).returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


class Fleet(ExitStack):
    def start(self, folder):
        self.postgres, self.redis = self.enter_context(Postgres()), self.enter_context(Redis())
        # It holds the store and the workers' homes.
        self.disk = folder / "disk"
        self.disk_is_small = self.enter_context(small_disk(self.disk))
        self.project = Project(folder, self.postgres.url).history(size=0)
        self.callback(self.project.close)
        self.project.configure(search="confidence = 0.9", more='[store]\nurl = "disk/store"')
        self.project.before("test.sh", "trap 'echo \"$LASTGOOD_MODEL\" >> calls' EXIT")
        self.hold = Hold(self.project)
        self.processes = Processes(self.project)
        self.callback(self.processes.close)
        self.processes.variables["LASTGOOD_BROKER_URL"] = self.redis.url
        # All at once on the empty database, so they race to migrate it.
        self.workers = {name: self.start_worker(name) for name in ROLES}
        self.api = self.processes.serve()
        wait_for(lambda: len(self.slots()) == self.redis.listeners() - 1 == len(ROLES), "the workers")
        return self

    def start_worker(self, name):
        return self.processes.start("worker", *ROLES[name], "--machine", name, LASTGOOD_HOME=self.disk / name)

    def slots(self):
        return self.processes.http.get("/api/v1/workers").json()["workers"]

    def busy_worker(self):
        [name] = [slot["machine"] for slot in self.slots() if slot["run"]]
        return name

    def events(self, event):
        lines = (line for log in self.project.folder.glob("worker-*.log") for line in log.read_text().split("\n")[:-1])
        return [
            entry
            for entry in (json.loads(line) for line in lines if line.startswith("{"))
            if entry.get("event") == event
        ]

    def land_bug(self, model):
        """Returns a report over new commits, and its culprit."""
        core = self.project.core
        good, culprit, _ = core.grow(3, {len(core.line) + 1: {f"marks/bug-{model}": ""}})
        return self.project.report(model, good=self.project.good | {"core": good}, bad=self.project.head), culprit

    @contextmanager
    def bisecting(self, model, held_in):
        """The block is the fault. It starts in the first build or test; after it, all must end well."""
        report, culprit = self.land_bug(model)
        # With the builds of earlier faults, its first step would be no build.
        with self.project.service.database.write() as session:
            session.execute(delete(Build))
        self.hold.next(held_in)
        number = self.processes.submit(report)
        try:
            self.hold.reached()
            yield number
        finally:
            self.hold.release()
        self.expect_verdict(number, model, culprit)

    def expect_verdict(self, number, model, culprit):
        view = self.processes.ended(number)
        assert view["verdict"], view["error"]
        assert (view["verdict"]["kind"], [it["sha"] for it in view["verdict"]["commits"]]) == ("culprit", [culprit])
        counted = [run for run in view["steps"] if run["outcome"]]
        assert {run["outcome"] for run in counted} == {"pass", "fail"}
        assert view["spent"]["runs"] == len(counted) <= self.project.calls(model)

        def judged():
            return sorted(event["run"] for event in self.events("judged") if event["bisection"] == number)

        wait_for(lambda: len(judged()) >= len(counted), "the workers' logs")
        assert judged() == [run["id"] for run in counted]
        wait_for(lambda: not self.hold.is_running(), "the held command and its child to end")
        assert all(is_running(process.pid) for process in (self.api, *self.workers.values()))
