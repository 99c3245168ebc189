"""What the service adds to each step: a real `lastgood serve` bisects 10,000 commits with commands that do nothing.

python -m benchmarks.step_overhead [LASTGOOD]

LASTGOOD is the path of another release's command, to compare with. Linux only.
"""

import itertools
import os
import statistics
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from tests.support.processes import LASTGOOD, Processes, wait_for
from tests.support.project import BUG, Project

COMMITS, CULPRIT = 10_000, 6_180
TARGET_SECONDS = 0.5
LOOK_SECONDS = 1.0


def cpu_seconds(pid: int) -> float:
    """Of the process and of the children that it has waited for."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def main() -> int:
    LASTGOOD[:] = sys.argv[1:] or LASTGOOD
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.ops.grow(1)
        changes = ({f"src/{n % 100}.py": str(n), **(BUG if n == CULPRIT else {})} for n in range(COMMITS + 1))
        project.core.commits([{"files": files} for files in changes])
        processes = Processes(project)
        try:
            server = processes.serve()
            at_start = cpu_seconds(server.pid)
            number = processes.submit(project.report())
            # From the first run's end, so that reading the history is left out.
            wait_for(lambda: '"judged"' in server.log.read_text())
            at_first = cpu_seconds(server.pid)
            while processes.http.get(f"/api/v1/bisections/{number}").json()["state"] == "running":
                time.sleep(LOOK_SECONDS)
            at_end = cpu_seconds(server.pid)
            done = processes.ended(number)
        finally:
            processes.close()
    assert done["verdict"]["commits"][0]["sha"] == project.core.line[CULPRIT]
    ends = [datetime.fromisoformat(run["finished_at"]).timestamp() for run in done["steps"]]
    steps = [later - earlier for earlier, later in itertools.pairwise(ends)]
    print(f"{len(steps)} steps, from one run's end to the next, checkouts and commands included:")
    print(f"mean {statistics.mean(steps):.2f} s, longest {max(steps):.2f} s (target {TARGET_SECONDS} s)")
    print(f"CPU: {(at_end - at_first) / len(steps):.2f} s a step, and {at_start:.2f} s to start")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    return int(statistics.mean(steps) > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
