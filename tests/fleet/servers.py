"""PostgreSQL and Redis servers of a test's own, which it may stop and empty."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
import redis
from sqlalchemy import make_url

from tests.support.processes import PATIENCE_SECONDS, free_port, wait_for


def program(name):
    """Debian keeps PostgreSQL's programs off the PATH."""
    debian = [*Path("/usr/sbin").glob(name), *sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))]
    return shutil.which(name) or (str(debian[-1]) if debian else pytest.skip(f"{name} is not installed"))


class _Server:
    _process = None

    def _start(self, command, **how):
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how)
        wait_for(lambda: self._answers() or self._process.poll() is not None, f"{command[0]} to start")
        assert self._process.poll() is None, f"{command[0]} ended at its start"

    def _stop(self, how):
        if self._process and self._process.poll() is None:
            self._process.send_signal(how)
            self._process.wait(PATIENCE_SECONDS)

    def __enter__(self):
        self.start()
        return self


class Postgres(_Server):
    def __init__(self):
        initdb, self._program = program("initdb"), program("postgres")
        self._port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        # It refuses to run as root, and no other user can reach pytest's own folders.
        self._folder = tempfile.mkdtemp(prefix="lastgood-postgres-")
        self._how = {"cwd": self._folder, "user": "nobody" if os.geteuid() == 0 else None}
        if self._how["user"]:
            shutil.chown(self._folder, self._how["user"])
        settings = ("--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C")
        subprocess.run([initdb, *settings, self._folder], check=True, capture_output=True, **self._how)

    def start(self):
        settings = ("-h", "127.0.0.1", "-p", str(self._port), "-k", self._folder, "-c", "fsync=off")
        self._start([self._program, "-D", self._folder, *settings], **self._how)

    def crash(self):
        """It ends without a checkpoint, and recovers at its next start."""
        self._stop(signal.SIGQUIT)

    def _answers(self):
        return _connects(self.url)

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)


class PgBouncer(_Server):
    """Lends each transaction the next of a few connections to the database at `url`."""

    def __init__(self, url, folder):
        self._program, self._settings, port = program("pgbouncer"), folder / "pgbouncer.ini", free_port()
        behind = make_url(url)
        self.url = behind.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
        place = f"host={behind.host} port={behind.port or 5432} user={behind.username}"
        self._settings.write_text(
            f"[databases]\n* = {place}{f' password={behind.password}' if behind.password else ''}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
        )

    def start(self):
        self._start([self._program, *(["--user", "nobody"] if os.geteuid() == 0 else []), self._settings])

    def _answers(self):
        return _connects(self.url)

    def __exit__(self, *_):
        self._stop(signal.SIGKILL)


def _connects(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


class Redis(_Server):
    def __init__(self):
        self._program = program("redis-server")
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        self._start([self._program, "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""])

    def crash(self):
        self._stop(signal.SIGKILL)

    def listeners(self):
        return sum(client["psub"] != "0" for client in self.client.client_list())

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def __exit__(self, *_):
        self.client.close()
        self.crash()
