import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lastgood.fleet.commands.running import Command, StoppedError, Transcript
from tests.support.processes import is_running, wait_for

# One child stays in the process group, one leaves it, and one is orphaned as a daemon is.
SPAWN = """
sleep 600 & echo $! >> children
setsid sleep 600 & echo $! >> children
(setsid sleep 600 & echo $! >> children)
echo $PPID > guard; mv children pids
"""
WORKER = """
import os, pathlib, sys
from lastgood.fleet.commands.running import Command
from lastgood.fleet.commands.running import Transcript
Command(line=sys.argv[1], folder=pathlib.Path(sys.argv[2]), environment=os.environ, timeout=600).run(Transcript())
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans back to the guard")


def command(line, folder, timeout=600, **more):
    return Command(line=line, folder=folder, environment=os.environ, timeout=timeout, **more)


def children(folder):
    wait_for((folder / "pids").exists, "the children to start")
    pids = (folder / "pids").read_text().split()
    assert len(pids) == 3
    return pids


def test_status_and_both_streams_come_back(tmp_path):
    output = Transcript()
    ending = command("echo one; echo two >&2; echo three > /dev/stdout; exit 3", tmp_path).run(output)
    assert (ending.status, ending.timed_out, output.whole()) == (3, False, b"one\ntwo\nthree\n")


def test_crash_has_the_status_that_a_shell_gives(tmp_path):
    assert command("kill -KILL $$", tmp_path).run(Transcript()).status == 128 + signal.SIGKILL


def test_command_that_asks_a_question_gets_no_input(tmp_path):
    assert command("read answer", tmp_path).run(Transcript()).status == 1


@on_linux
def test_children_end_with_their_command(tmp_path):
    assert command(SPAWN, tmp_path).run(Transcript()).status == 0
    assert not any(map(is_running, children(tmp_path)))


@on_linux
def test_timeout_ends_the_children(tmp_path, monkeypatch):
    # The time is up once the children are there, however long that takes.
    monkeypatch.setattr("lastgood.fleet.commands.running.monotonic", lambda: 1000.0 * (tmp_path / "pids").exists())
    assert command(f"{SPAWN}\nwait", tmp_path).run(Transcript()).timed_out
    assert not any(map(is_running, children(tmp_path)))


def test_timeout_ends_a_command_that_never_stops_printing(tmp_path):
    assert command("yes", tmp_path, timeout=0.2).run(Transcript(100, 2**20)).timed_out


@on_linux
def test_stopped_command_has_no_result(tmp_path):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        ending = pool.submit(command(f"{SPAWN}\nwait", tmp_path, stop=stop).run, Transcript())
        pids = children(tmp_path)
        stop.set()
    assert isinstance(ending.exception(), StoppedError)
    assert not any(map(is_running, pids))


@on_linux
def test_command_ended_by_a_shutdown_is_not_taken_for_a_failure(tmp_path):
    with ThreadPoolExecutor() as pool:
        ending = pool.submit(command(f"{SPAWN}\nwait", tmp_path).run, Transcript())
        pids = children(tmp_path)
        os.kill(int((tmp_path / "guard").read_text()), signal.SIGTERM)
    assert isinstance(ending.exception(), ChildProcessError)
    assert not any(map(is_running, pids))


@on_linux
def test_children_die_with_a_worker_that_is_killed(tmp_path, pytestconfig):
    arguments = [sys.executable, "-c", WORKER, f"{SPAWN}\nwait", tmp_path]
    with subprocess.Popen(arguments, cwd=pytestconfig.rootpath) as worker:
        try:
            pids = children(tmp_path)
            assert all(map(is_running, pids))
        finally:
            worker.kill()
    wait_for(lambda: not any(map(is_running, pids)), "the children to die")


def test_long_output_keeps_its_start_and_its_end():
    output = Transcript(head_bytes=20, tail_bytes=50)
    for number in range(1000):
        output.write(b"line %d\n" % number)
    lines = output.whole().decode().splitlines()
    assert lines[:2] == ["line 0", "line 1"]
    assert lines[-6:] == ["[lastgood left out the middle of this log]", *(f"line {n}" for n in range(995, 1000))]
    assert output.end(20) == b"line 998\nline 999\n"
