"""After each fault the verdict is right, no accepted report is lost, no run counts twice, no command runs on."""

import errno
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
import redis

from tests.fleet.fleet import ROLES, Fleet
from tests.support.processes import wait_for
from tests.support.project import failure_log
from tests.workers.runs import pass_time

pytestmark = [pytest.mark.xdist_group("faults"), pytest.mark.slow]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Fleet() as started:
        yield started.start(tmp_path_factory.mktemp("fleet"))


def kill_busy_worker(fleet):
    name = fleet.busy_worker()
    fleet.processes.kill(fleet.workers[name])
    wait_for(lambda: not fleet.hold.is_running(), "its command to die")
    return name


def test_worker_killed_in_a_build(fleet):
    with fleet.bisecting("killed_building", held_in="build"):
        name = kill_busy_worker(fleet)
        pass_time(fleet.project)
        wait_for(lambda: fleet.project.calls("killed_building"), "the other builder to take over")
        fleet.workers[name] = fleet.start_worker(name)


def test_worker_killed_in_a_test(fleet):
    with fleet.bisecting("killed_testing", held_in="test"):
        name = kill_busy_worker(fleet)
        fleet.workers[name] = fleet.start_worker(name)


def test_api_killed(fleet):
    with fleet.bisecting("api_killed", held_in="test"):
        report, culprit = fleet.land_bug("just_accepted")
        just_accepted = fleet.processes.submit(report)
        fleet.processes.kill(fleet.api)
        fleet.hold.release()
        fleet.api = fleet.processes.serve()
    fleet.expect_verdict(just_accepted, "just_accepted", culprit)


def test_redis_emptied(fleet):
    with fleet.bisecting("redis_emptied", held_in="build"):
        fleet.redis.client.flushall()


@contextmanager
def doubling(url):
    """Yields the messages that were put in their queue a second time."""
    seen, done = set(), threading.Event()

    def double():
        while not done.is_set():
            # The sweep's own message makes sure that there is always a next command.
            name, *rest = commands.next_command()["command"].split(" ", 2)
            if name == "LPUSH" and (message := rest[1].replace("\\\\", "\\")) not in seen:
                seen.add(message)
                client.lpush(rest[0], message)

    with redis.Redis.from_url(url) as client, client.monitor() as commands:
        thread = threading.Thread(target=double)
        thread.start()
        try:
            yield seen
        finally:
            done.set()
            thread.join()


def test_every_message_delivered_twice(fleet):
    with doubling(fleet.redis.url) as doubled, fleet.bisecting("doubled", held_in="build"):
        pass
    tasks = {json.loads(message)["headers"]["task"] for message in doubled}
    assert tasks >= {"lastgood.build", "lastgood.test", "lastgood.advance", "lastgood.sweep"}


def test_celery_shows_the_job_that_runs(fleet):
    with fleet.bisecting("inspected", held_in="test"):
        [run] = [slot["run"]["id"] for slot in fleet.slots() if slot["run"]]
        command = [sys.executable, "-m", "celery", "-A", "lastgood_workers", "inspect", "active", "--json", "-t", "3"]
        variables = os.environ | {"LASTGOOD_BROKER_URL": fleet.redis.url}
        active = json.loads(subprocess.run(command, env=variables, capture_output=True, check=True).stdout)
    assert len(active) == len(ROLES) + 1
    # A second offer of the same run may be waiting for the slot.
    tests = [task for tasks in active.values() for task in tasks if task["name"] == "lastgood.test"]
    assert {(*task["args"], task["delivery_info"]["routing_key"].partition(".")[0]) for task in tests} == {(run, "xpu")}


def test_redis_gone_and_back(fleet):
    with fleet.bisecting("redis_gone", held_in="build"):
        fleet.redis.crash()
    fleet.redis.start()
    wait_for(lambda: fleet.redis.listeners() == len(ROLES) + 1, "every process to listen again")


def test_postgresql_restarted(fleet):
    with fleet.bisecting("postgres_restarted", held_in="build") as number:
        fleet.postgres.crash()
        fleet.hold.release()
        wait_for(lambda: fleet.events("database_away"), "the builder to have its answer ready")
        assert fleet.processes.http.get("/healthz").status_code == 503
        fleet.postgres.start()
    first_run = fleet.processes.ended(number)["steps"][0]["id"]
    assert [event["run"] for event in fleet.events("built")].count(first_run) == 1


def test_corrupt_cached_build(fleet):
    report, culprit = fleet.land_bug("corrupt")
    fleet.processes.ended(fleet.processes.submit(report))
    for archive in (fleet.disk / "store/builds").glob("*.tar"):
        archive.write_bytes(archive.read_bytes()[:-1] + b"!")
    # Another case over the same range starts from those builds.
    number = fleet.processes.submit(report | {"dtype": "float16"})
    fleet.expect_verdict(number, "corrupt", culprit)
    assert number in [event["bisection"] for event in fleet.events("build_lost")]


def test_stale_git_locks(fleet):
    with fleet.bisecting("locked", held_in="build"):
        # A control has checkouts of its own, and so short a search may use no others.
        locks = [tree / "index.lock" for tree in fleet.disk.glob("*/slots/*/**/core/.git")]
        [mirror] = fleet.disk.glob("tester/mirrors/core-*.git")
        for lock in (*locks, mirror / "refs/heads/main.lock"):
            lock.touch()
    assert not (mirror / "refs/heads/main.lock").exists()
    assert not all(lock.exists() for lock in locks if lock.is_relative_to(fleet.disk / "tester"))


def test_branch_force_pushed(fleet):
    core = fleet.project.core
    with fleet.bisecting("force_pushed", held_in="build"):
        # The tester has not fetched these commits yet, and now no branch holds them.
        del core.line[-3:]
        core.commit({"rewritten": ""})
        assert core.git("rev-parse", "main^") == core.line[-2]


def test_full_disk(fleet):
    if not fleet.disk_is_small:
        pytest.skip("a small disk takes the right to mount a tmpfs")
    filler = fleet.disk / "filler"
    with fleet.bisecting("full_disk", held_in="build"):
        try:
            with pytest.raises(OSError, match=rf"\[Errno {errno.ENOSPC}\]"):
                filler.write_bytes(bytes(64 * 2**20))
            fleet.hold.release()
            wait_for(lambda: all(slot["trouble"] and not slot["run"] for slot in fleet.slots()), "all to pause")
            # Long enough not to fit in the little that the workers free.
            report = fleet.project.report(log=f"{'step ' * 40}\n" * 5000 + failure_log("no_room"))
            refused = fleet.processes.http.post("/api/v1/reports", json=report)
            assert (refused.status_code, "No space left" in refused.text) == (503, True)
        finally:
            filler.unlink()
