"""Real `lastgood` processes, and waiting on conditions."""

import os
import signal
import socket
import subprocess
import sys
import time

import httpx

from tests.support.project import TOKEN

LASTGOOD = [sys.executable, "-m", "lastgood"]
PATIENCE_SECONDS = 120


def wait_for(condition, what="the condition", seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


class Processes:
    """Starts `lastgood` in a project's folder, and ends what it started."""

    def __init__(self, project):
        self.project = project
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False
        )
        # What every process gets. A value of None unsets a variable.
        self.variables = {
            "LASTGOOD_HOME": str(project.home),
            "LASTGOOD_DATABASE_URL": project.database_url,
            "LASTGOOD_TOKEN": TOKEN,
            "no_proxy": "127.0.0.1",
        }
        self._started = []

    def _environment(self, variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LASTGOOD_")}
        return {
            name: str(value) for name, value in (inherited | self.variables | variables).items() if value is not None
        }

    def run(self, *arguments, stdin=None, **variables):
        """Run a command to its end."""
        done = subprocess.run(
            [*LASTGOOD, *map(str, arguments)],
            cwd=self.project.folder,
            env=self._environment(variables),
            input=stdin or "",
            capture_output=True,
            text=True,
            timeout=3 * PATIENCE_SECONDS,
            check=False,
        )
        assert "Traceback (most recent call last)" not in done.stderr or "printed:" in done.stdout, done.stderr
        return done

    def start(self, *arguments, **variables):
        """Start a command. Its output goes to the file `process.log`."""
        log = self.project.folder / f"{arguments[0]}-{len(self._started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*LASTGOOD, *map(str, arguments)],
                cwd=self.project.folder,
                env=self._environment(variables),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.log = log
        self._started.append(process)
        return process

    def _started_up(self, process, words):
        wait_for(lambda: words in process.log.read_text() or process.poll() is not None, "the process to start")
        assert process.poll() is None, process.log.read_text()
        return process

    def serve(self, *arguments, **variables):
        return self._started_up(self.start("serve", "--port", self.port, *arguments, **variables), "listens on")

    def worker(self, *arguments, **variables):
        return self._started_up(self.start("worker", *arguments, **variables), "is ready")

    def kill(self, process, how=signal.SIGKILL):
        process.send_signal(how)
        return process.wait(PATIENCE_SECONDS)

    def submit(self, report):
        answer = self.http.post("/api/v1/reports", json=report)
        assert answer.is_success, answer.text
        return answer.json()["bisections"][0]["id"]

    def ended(self, number):
        """The bisection's JSON, once it has ended."""

        def look():
            answer = self.http.get(f"/api/v1/bisections/{number}")
            return answer.is_success and answer.json()["state"] not in ("queued", "running") and answer.json()

        return wait_for(look, f"bisection {number} to end")

    def close(self):
        self.http.close()
        for process in self._started:
            if process.poll() is None:
                self.kill(process)
