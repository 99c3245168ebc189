"""How fast a night is taken in, and how fast the ledger and the lists answer once a year is stored.

    python -m benchmarks.ledger [--server postgresql://postgres@127.0.0.1:5432/postgres] [--only sqlite] [--once]

It makes a database of its own on the server and drops it. Requests go through the whole API, but through no socket.
"""

# The tests' project has no annotations.
# mypy: allow-untyped-calls
from __future__ import annotations

import argparse
import json
import os
import random
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import psycopg
from sqlalchemy import make_url, text

from lastgood.cli.main import collect_seldom
from lastgood.ledger.cases.places import pair_at, place_of
from lastgood.ledger.cases.thinning import thin_out
from lastgood.store.tables import Bisection
from lastgood.store.tables.ledger import UploadRecord, UploadState
from tests.ledger.nights import METRIC
from tests.support.project import BUG, Project, failure_log
from tests.support.repos import EPOCH
from tests.web.visitor import Visitor

CASES = 5000
NIGHTS = 365
DAY = 86_400
LARGE = 50_000
NOISE = 0.01
BISECTIONS = 10_000
REQUESTS = 30
# The share of results that fail. Each night they are other cases, which is the hardest for the all-green pair.
FAILING = 0.01
UNHAPPY_SUITE = "torchbench"
READS = (
    "/last-known-good",
    "/last-known-good?model=model_250&device=xpu",
    "/last-known-good?device=xpu&mode=training&status=failing",
    "/last-known-good?offset=4500",
    "/last-known-good/2500/history",
    "/last-known-good/all-green?suite=timm_models",
    "/last-known-good/all-green",
    "/bisections",
    "/bisections?q=model_77",
    "/culprits",
)
PAGES = ("/last-known-good", "/last-known-good/2500", "/last-known-good.csv", "/uploads")


@contextmanager
def scratch_database(server_url: str) -> Iterator[str]:
    name = f"lastgood_benchmark_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def pair(project: Any, night: int) -> dict[str, str]:
    return {"core": project.core.line[night], "ops": project.ops.line[0]}


def night_of(project: Any, night: int, failing: float, cases: int, hardware: str | None) -> dict[str, object]:
    dice = random.Random(night)
    results = []
    for number in range(cases):
        model, suite = f"model_{number // 10}", (UNHAPPY_SUITE, "timm_models")[number // 10 % 2]
        dtype = ("float32", "float16", "bfloat16", "amp_fp16", "amp_bf16")[number % 5]
        case = {"model": model, "device": "xpu", "suite": suite, "dtype": dtype, "test": "speed", "hardware": hardware}
        case["mode"] = ("training", "inference")[number // 5 % 2]
        fails = dice.random() < failing * (1 if failing == 1 else 2 * (suite == UNHAPPY_SUITE))
        passed = {"status": "pass", "value": round(dice.gauss(2, 2 * NOISE), 4)}
        results.append(case | ({"status": "fail", "log": failure_log(model)} if fails else passed))
    return {"commits": pair(project, night), "results": results}


def post(project: Any, label: str | None, path: str, body: object = None) -> Any:
    content = json.dumps(body)
    with project.client() as client:
        client.get("/api/v1/results/pending")
        wall, cpu = time.perf_counter(), time.process_time()
        answer = client.post(f"/api/v1{path}", content=content, headers={"Content-Type": "application/json"})
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if label:
        print(f"| {label} | {wall:.2f} | {cpu:.2f} | {os.getloadavg()[0]:.1f} |", flush=True)
    return answer.raise_for_status().json()


def upload(
    project: Any, label: str | None, night: int, failing: float = 0, cases: int = CASES, hardware: str | None = None
) -> Any:
    return post(project, label, "/results", night_of(project, night, failing, cases, hardware))


def execute(project: Any, statement: str, **values: object) -> None:
    with project.service.database.write() as session:
        session.execute(text(statement), values)


def fill(project: Any, bisection: int, nights: range) -> None:
    """Copy the first night onto later ones and one finished bisection many times, in SQL."""
    service = project.service
    for night in nights:
        place = place_of(service.mirrors, pair(project, night))
        with service.database.write() as session:
            row = UploadRecord(key=str(night), state=UploadState.ENTERED, commits=place.commits, results=CASES)
            row.pair_id, row.created_at, row.sent_at = pair_at(session, place).id, 0, 0
            session.add(row)
        execute(
            project,
            "INSERT INTO ledger_entries (case_id, pair_id, source, passed, failed, mark, value, checkpoint) "
            "SELECT id, :pair, :source, NOT red, red, CASE WHEN red THEN 'failed' ELSE 'good' END, "
            "1.98 + (id * 3 + :night) % 41 / 1000.0, checkpoint FROM "
            "(SELECT id, checkpoint, suite = :suite AND (id * 7 + :night) * (:night * 13 + 1) % 997 < :share AS red "
            "FROM ledger_cases JOIN ledger_entries ON case_id = id WHERE source = -1) AS cases",
            pair=row.pair_id,
            source=row.source,
            night=night,
            suite=UNHAPPY_SUITE,
            share=2000 * FAILING,
        )
    varied = {"identity": "'copy ' || n", "model": "'model_' || (n % 500)", "culprit": "'commit ' || (n / 4)"}
    columns = [column.name for column in Bisection.__table__.columns if column.name != "id"]
    execute(
        project,
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count) "
        f"INSERT INTO bisections ({', '.join(columns)}) SELECT {', '.join(varied.get(it, it) for it in columns)} "
        "FROM bisections, numbers WHERE id = :id",
        count=BISECTIONS,
        id=bisection,
    )
    if not service.database.is_sqlite:
        with psycopg.connect(project.database_url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")


def read(client: Any, path: str) -> None:
    times = []
    client.get(path)
    cpu = time.process_time()
    for _ in range(REQUESTS):
        began = time.perf_counter()
        client.get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - began))
    cpu = 1000 * (time.process_time() - cpu) / REQUESTS
    print(f"| `{path}` | {median(times):.0f} | {quantiles(times, n=20)[-1]:.0f} | {cpu:.0f} |", flush=True)


def megabytes(project: Any) -> float:
    on_sqlite = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with project.service.database.read() as session:
        size = on_sqlite if project.service.database.is_sqlite else "SELECT pg_database_size(current_database())"
        return float(session.scalar(text(size))) / 1e6


def measure(project: Any, name: str, once: bool) -> None:
    project.configure(more=f'[tests.speed]\ncommand = "true"\n{METRIC}')
    project.ops.grow(1)
    project.core.grow(NIGHTS + 13, {0: {"ops.txt": project.ops.line[0]}, NIGHTS + 12: BUG}, every=DAY)
    bisection = project.bisect(good=pair(project, NIGHTS + 10)).id
    print(f"\n| {CASES:,} results with values, on {name} | seconds | CPU seconds | load |\n| --- | --- | --- | --- |")
    upload(project, "the first night", 0)
    fill(project, bisection, range(1, NIGHTS - 4))
    for night in range(NIGHTS - 4, NIGHTS - 1):
        upload(project, None, night)
    upload(project, "a green night", NIGHTS)
    red = upload(project, "1% turn red", NIGHTS + 1, FAILING)
    upload(project, "the same again", NIGHTS + 1, FAILING)
    post(project, "retracting it", f"/uploads/{red['id']}/retract")
    upload(project, "a night that comes late", NIGHTS - 1)
    print(f"\n| GET, with {NIGHTS} nights stored | median ms | p95 ms | CPU ms |\n| --- | --- | --- | --- |")
    with project.client() as client:
        for path in READS:
            read(client, f"/api/v1{path}")
    for path in PAGES:
        read(Visitor(project.service).http, path)
    print(f"\nThe database takes {megabytes(project):,.0f} MB.\n")
    upload(project, f"{LARGE:,} results, of which most are new", NIGHTS + 2, cases=LARGE)
    upload(project, f"{LARGE:,} results, a green night", NIGHTS + 3, cases=LARGE)
    post(project, None, f"/uploads/{upload(project, 'all turn red', NIGHTS + 4, 1)['id']}/retract")
    if once:
        upload(project, "all gain a hardware", NIGHTS + 5, hardware="pvc")
    began = time.perf_counter()
    removed = thin_out(project.service.database, EPOCH + (NIGHTS - 30) * DAY)
    print(f"\nThinning all but 30 nights removed {removed:,} passes in {time.perf_counter() - began:.0f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--server", default="postgresql://postgres@127.0.0.1:5432/postgres")
    parser.add_argument("--only", choices=["sqlite", "postgresql"])
    parser.add_argument("--once", action="store_true", help="also time the one upload that hands a year's history on")
    asked = parser.parse_args()
    # As in every `lastgood` process.
    collect_seldom()
    if asked.only != "postgresql":
        with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder))) as project:
            measure(project, "SQLite", asked.once)
    if asked.only != "sqlite":
        with (
            scratch_database(asked.server) as url,
            tempfile.TemporaryDirectory() as folder,
            closing(Project(Path(folder), url)) as project,
        ):
            measure(project, "PostgreSQL", asked.once)


if __name__ == "__main__":
    main()
