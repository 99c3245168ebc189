"""How fast a night is taken in, and how fast the ledger and the lists answer once a year is stored.

    python -m benchmarks.ledger [--server postgresql://postgres@127.0.0.1:5432/postgres]

It makes a database of its own on the server and drops it. Requests go through the whole API, but through no socket.
"""

# The tests' project has no annotations.
# mypy: allow-untyped-calls
from __future__ import annotations

import argparse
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
from lastgood.ledger.places import pair_at, place_of
from lastgood.store.tables import Bisection
from tests.support.project import BUG, Project, failure_log

CASES = 5000
NIGHTS = 200
BISECTIONS = 10_000
REQUESTS = 60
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


def night_of(project: Any, night: int, failing: float) -> dict[str, object]:
    dice = random.Random(night)
    results = []
    for number in range(CASES):
        model, suite = f"model_{number // 10}", (UNHAPPY_SUITE, "timm_models")[number // 10 % 2]
        dtype = ("float32", "float16", "bfloat16", "amp_fp16", "amp_bf16")[number % 5]
        case = {"model": model, "device": "xpu", "suite": suite, "dtype": dtype}
        case["mode"] = ("training", "inference")[number // 5 % 2]
        fails = dice.random() < failing * (1 if failing == 1 else 2 * (suite == UNHAPPY_SUITE))
        results.append(case | ({"status": "fail", "log": failure_log(model)} if fails else {"status": "pass"}))
    return {"commits": pair(project, night), "results": results}


def upload(project: Any, label: str, night: int, failing: float) -> None:
    body = night_of(project, night, failing)
    with project.client() as client:
        client.get("/api/v1/results/pending")
        wall, cpu = time.perf_counter(), time.process_time()
        answer = client.post("/api/v1/results", json=body).raise_for_status().json()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"| {label} | {wall:.2f} | {cpu:.2f} | {len(answer['bisections'])} |", flush=True)


def fill(project: Any, bisection: int, nights: range) -> None:
    """Copy the first night onto later ones and one finished bisection many times, in SQL."""
    service = project.service
    for night in nights:
        place = place_of(service.mirrors, pair(project, night))
        with service.database.write() as session:
            session.execute(
                text(
                    "INSERT INTO ledger_entries (case_id, pair_id, source, passed, failed, mark) "
                    "SELECT id, :pair, 0, NOT red, red, CASE WHEN red THEN 'failed' ELSE 'good' END FROM "
                    "(SELECT id, suite = :suite AND abs(hashint8(id * 1000 + :night)) % 1000 < :share AS red "
                    "FROM ledger_cases WHERE suite IS NOT NULL) AS cases"
                ),
                {"pair": pair_at(session, place).id, "night": night, "suite": UNHAPPY_SUITE, "share": 2000 * FAILING},
            )
    varied = {"identity": "md5(n::text)", "model": "'model_' || n % 500", "culprit": "md5((n / 4)::text)"}
    columns = [column.name for column in Bisection.__table__.columns if column.name != "id"]
    with service.database.write() as session:
        session.execute(
            text(
                f"INSERT INTO bisections ({', '.join(columns)}) "
                f"SELECT {', '.join(varied.get(name, name) for name in columns)} "
                "FROM bisections, generate_series(1, :count) AS n WHERE id = :id"
            ),
            {"count": BISECTIONS, "id": bisection},
        )
    with psycopg.connect(project.database_url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")


def read(project: Any, path: str) -> None:
    times = []
    with project.client() as client:
        client.get(f"/api/v1{path}")
        cpu = time.process_time()
        for _ in range(REQUESTS):
            began = time.perf_counter()
            client.get(f"/api/v1{path}").raise_for_status()
            times.append(1000 * (time.perf_counter() - began))
    cpu = 1000 * (time.process_time() - cpu) / REQUESTS
    print(f"| `{path}` | {median(times):.0f} | {quantiles(times, n=20)[-1]:.0f} | {cpu:.0f} |", flush=True)


def measure(project: Any) -> None:
    project.history(core={NIGHTS + 4: BUG}, size=NIGHTS + 4)
    bisection = project.bisect(good=pair(project, NIGHTS + 2)).id
    print(f"| {CASES:,} results, on PostgreSQL | seconds | CPU seconds | bisections |\n| --- | --- | --- | --- |")
    upload(project, "the first night", 0, 0)
    fill(project, bisection, range(1, NIGHTS - 1))
    upload(project, "a green night", NIGHTS, 0)
    upload(project, "1% turn red", NIGHTS + 1, FAILING)
    upload(project, "the same again", NIGHTS + 1, FAILING)
    upload(project, "a night that comes late", NIGHTS - 1, 0)
    with project.service.database.read() as session:
        stored = session.scalar(text("SELECT count(*) FROM ledger_entries"))
    print(f"\n| GET, with {stored:,} results | median ms | p95 ms | CPU ms |\n| --- | --- | --- | --- |")
    for path in READS:
        read(project, path)
    print()
    upload(project, "all turn red", NIGHTS + 2, 1)


def measure_sqlite(project: Any) -> None:
    project.history(size=4)
    print(f"| {CASES:,} results, on SQLite | seconds | CPU seconds | bisections |\n| --- | --- | --- | --- |")
    upload(project, "the first night", 0, 0)
    upload(project, "a green night", 2, 0)
    upload(project, "1% turn red", 3, FAILING)
    upload(project, "a night that comes late", 1, 0)
    upload(project, "all turn red", 4, 1)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--server", default="postgresql://postgres@127.0.0.1:5432/postgres")
    # As in every `lastgood` process.
    collect_seldom()
    with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder))) as project:
        measure_sqlite(project)
    with (
        scratch_database(parser.parse_args().server) as url,
        tempfile.TemporaryDirectory() as folder,
        closing(Project(Path(folder), url)) as project,
    ):
        measure(project)


if __name__ == "__main__":
    main()
