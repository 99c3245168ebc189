"""Runs a command under its guard, with a time limit, and collects what it prints."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

from lastgood.fleet.commands.guard import SIGNALLED
from lastgood.logs.masking import hide

_GAP = b"\n[lastgood left out the middle of this log]\n"
_GUARD = Path(__file__).with_name("guard.py")
_STOP_CHECK_SECONDS = 0.1
_BLOCK_BYTES = 2**16
# At shutdown a command can get SIGTERM before its worker does. Wait this long, so that it is not taken for a crash.
_SHUTDOWN_SECONDS = 1.0


class Transcript:
    """Of a long output, the start and the end are kept. It gives out none of `secrets`."""

    def __init__(self, head_bytes: int = 4 * 2**20, tail_bytes: int = 60 * 2**20) -> None:
        self.secrets: tuple[str, ...] = ()
        self._head_bytes = head_bytes
        self._most_bytes = head_bytes + tail_bytes
        self._data = bytearray()
        self._has_gap = False

    def write(self, data: bytes) -> None:
        self._data += data
        # Cutting moves the whole tail, so it is done seldom.
        if len(self._data) > 2 * self._most_bytes:
            self._cut()

    def end(self, size: int) -> bytes:
        """The last whole lines within `size` bytes. Safe to call while another thread writes."""
        last = bytes(self._data[-size - 1 :])
        # Drop a partial first line: with its `token=` cut off, a secret in it would escape masking.
        return hide(self.secrets, last.partition(b"\n")[2] if len(last) > size else last)

    def whole(self) -> bytes:
        self._cut()
        if not self._has_gap:
            return hide(self.secrets, bytes(self._data))
        head, tail = self._data[: self._head_bytes], self._data[self._head_bytes :]
        return hide(self.secrets, b"".join((head.rpartition(b"\n")[0] or head, _GAP, tail.partition(b"\n")[2] or tail)))

    def _cut(self) -> None:
        if (excess := len(self._data) - self._most_bytes) > 0:
            del self._data[self._head_bytes : self._head_bytes + excess]
            self._has_gap = True


class StoppedError(Exception):
    """The command was ended from outside, so it has no result."""


@dataclass(frozen=True)
class Ending:
    status: int
    seconds: float
    timed_out: bool


@dataclass(frozen=True, kw_only=True)
class Command:
    line: str
    folder: Path
    environment: Mapping[str, str]
    timeout: float
    stop: threading.Event = field(default_factory=threading.Event)

    def run(self, output: Transcript, errors: Transcript | None = None) -> Ending:
        """Raises ChildProcessError when somebody killed the guard, which says nothing about the command."""
        began = monotonic()
        with subprocess.Popen(
            [sys.executable, "-I", "-S", str(_GUARD), self.line],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if errors else subprocess.STDOUT,
            start_new_session=True,
        ) as guard:
            timed_out = self._listen(guard, output, errors, began + self.timeout)
        seconds, status = monotonic() - began, guard.returncode
        signalled = status < 0 or (status == SIGNALLED + signal.SIGTERM and not timed_out)
        if self.stop.wait(_SHUTDOWN_SECONDS if signalled else 0):
            raise StoppedError
        if status < 0:
            raise ChildProcessError(f"The command was ended from outside ({signal.strsignal(-status)}).")
        return Ending(status, seconds, timed_out)

    def _listen(
        self, guard: subprocess.Popen[bytes], output: Transcript, errors: Transcript | None, deadline: float
    ) -> bool:
        """Collect the output until the guard has gone. True if the command had to be ended."""
        assert guard.stdin
        with selectors.DefaultSelector() as pipes:
            for pipe, transcript in ((guard.stdout, output), (guard.stderr, errors)):
                if pipe:
                    pipes.register(pipe, selectors.EVENT_READ, transcript)
            while pipes.get_map():
                # A process that cannot be killed keeps the pipes open after the guard.
                gone, ending = guard.poll() is not None, monotonic() > deadline or self.stop.is_set()
                if ending and not gone:
                    guard.stdin.close()
                ready = pipes.select(0 if gone else _STOP_CHECK_SECONDS)
                for key, _ in ready:
                    if data := os.read(key.fd, _BLOCK_BYTES):
                        key.data.write(data)
                    else:
                        pipes.unregister(key.fd)
                if gone and (ending or not ready):
                    break
        return guard.stdin.closed
