"""Measures the service as real processes, on a PostgreSQL and a Redis server that it starts on loopback.

    python -m benchmarks.fleet reports    1,000 reports from 32 clients: none refused, none lost
    python -m benchmarks.fleet workers    40 unrelated bisections of sleeping commands, by 8 workers

It needs the `dev` extra, and the programs of PostgreSQL and Redis.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import func, select

from lastgood.store.tables import Bisection, Report, ReportLink, Run
from tests.fleet.servers import Postgres, Redis
from tests.support.processes import Processes, wait_for
from tests.support.project import Project, failure_log

REPORTS, CLIENTS, MODELS = 1000, 32, 250
BISECTIONS, WORKERS, LEAST_SPEED_UP = 40, 8, 6.0
# Each bisection has commits of its own. Only the ends of neighbouring ranges are shared.
COMMITS_EACH = 2
LOOK_SECONDS = 0.25


@contextmanager
def deployment() -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, Redis() as redis:
        project = Project(Path(folder), postgres.url)
        with closing(project), closing(Processes(project)) as processes:
            processes.variables["LASTGOOD_BROKER_URL"] = redis.url
            yield processes


def take_reports() -> bool:
    """Every report is new, and four of them race for each bisection."""
    with deployment() as processes:
        project = processes.project.history(size=200)
        server = processes.serve()

        def send(number: int) -> tuple[int, int | None, float]:
            log = f"job {number}\n{failure_log(f'model_{number * MODELS // REPORTS}')}"
            began = time.monotonic()
            answer = processes.http.post("/api/v1/reports", json=project.report(log=log, bad=project.head))
            return answer.status_code, answer.json().get("id"), time.monotonic() - began

        began = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as clients:
            statuses, numbers, waits = zip(*clients.map(send, range(REPORTS)), strict=True)
        seconds = time.monotonic() - began
        # What was answered for must be there even so.
        processes.kill(server)
        with project.service.database.read() as session:
            kept = set(session.scalars(select(Report.id).join(ReportLink)))
            bisections = session.scalar(select(func.count()).where(Bisection.joined_id.is_(None)))
    lost = REPORTS - len(kept.intersection(numbers))
    percentiles = statistics.quantiles(waits, n=100)
    print(f"{REPORTS:,} reports from {CLIENTS} clients in {seconds:.0f} s ({REPORTS / seconds:.0f} a second)")
    print(f"statuses {dict(Counter(statuses))}, lost {lost}, bisections {bisections} of {MODELS}")
    print(f"answered in {percentiles[49]:.2f} s at the median and {percentiles[94]:.2f} s at the 95th percentile")
    return set(statuses) == {201} and not lost and bisections == MODELS


def bisect_all(workers: int, sleep: float) -> tuple[float, float]:
    """The seconds from the first report to the last verdict, and the seconds that the commands slept."""
    with deployment() as processes:
        project = processes.project
        culprits = [COMMITS_EACH * number + 1 + number % COMMITS_EACH for number in range(BISECTIONS)]
        project.history({place: {f"marks/bug-model_{place}": ""} for place in culprits}, size=COMMITS_EACH * BISECTIONS)
        # Few repeats, to keep it to minutes.
        project.configure(search="confidence = 0.9", more='[store]\nurl = "store"')
        for script in ("build.sh", "test.sh"):
            project.before(script, f"sleep {sleep}")
        for number in range(workers):
            processes.start("worker", LASTGOOD_HOME=project.folder / f"machine-{number}")
        processes.serve()
        wait_for(lambda: len(processes.http.get("/api/v1/workers").json()["workers"]) == workers, "the workers")

        began = time.monotonic()
        expected = {}
        for number, place in enumerate(culprits):
            good, bad = (project.good | {"core": project.core.line[COMMITS_EACH * it]} for it in (number, number + 1))
            expected[processes.submit(project.report(f"model_{place}", good=good, bad=bad))] = project.core.line[place]
        while unfinished(project):
            time.sleep(LOOK_SECONDS)
        seconds = time.monotonic() - began
        with project.service.database.read() as session:
            right = sum(row.culprit == expected[row.id] for row in session.scalars(select(Bisection)))
            builds, runs = session.execute(select(func.sum(Run.builds), func.count(Run.outcome))).one()
    print(f"{workers} worker(s): {seconds:.0f} s, {builds} builds, {runs} tests, {right} of {BISECTIONS} right")
    if right < BISECTIONS:
        sys.exit("A verdict is wrong or missing.")
    return seconds, (builds + runs) * sleep


def unfinished(project: Any) -> bool:
    with project.service.database.read() as session:
        return bool(session.scalar(select(func.count(Bisection.id)).where(Bisection.finished_at.is_(None))))


def scale_out(sleep: float, also_one: bool) -> bool:
    """One worker cannot be quicker than the sleeps laid end to end, so those stand in for it unless it is timed."""
    together, slept = bisect_all(WORKERS, sleep)
    alone, what = (bisect_all(1, sleep)[0], "one worker") if also_one else (slept, "the sleeps alone")
    print(f"{alone / together:.1f} times as fast as {what} ({alone:.0f} s), with commands that sleep {sleep:g} s")
    return alone / together >= LEAST_SPEED_UP


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("reports", "workers"))
    parser.add_argument("--sleep", type=float, default=8.0, help="the seconds that a build or a test takes")
    parser.add_argument("--also-one", action="store_true", help="time one worker too, which takes half an hour")
    asked = parser.parse_args()
    met = take_reports() if asked.what == "reports" else scale_out(asked.sleep, asked.also_one)
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[1]:.1f}")
    sys.exit(not met)


if __name__ == "__main__":
    main()
