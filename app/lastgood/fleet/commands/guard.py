"""Runs one shell command, and ends all that it started when it exits or our standard input closes.

The input is a pipe from the worker, so the kernel closes it even after `kill -9`. This file is run by path, and
imports little because it starts once for every command.
"""

import os
import select
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
# A shell gives a death by signal as this plus the signal's number.
SIGNALLED = 128
# A process that is stuck in the driver of a hung device cannot be killed, and must not hold its run for ever.
_GIVE_UP_SECONDS = 30
_KILL_AGAIN_SECONDS = 0.005


def _adopt_orphans() -> None:
    """On Linux, become the parent of orphans, so that those outside the process group (torchrun's) die too."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _children() -> list[int]:
    found = []
    for entry in os.scandir("/proc") if sys.platform == "linux" else ():
        if entry.name.isdigit():
            try:
                with open(f"{entry.path}/stat", "rb") as stat:  # noqa: PTH123
                    parent = int(stat.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue
            if parent == os.getpid():
                found.append(int(entry.name))
    return found


def _end_all(group: int) -> None:
    try:  # noqa: SIM105
        os.killpg(group, signal.SIGKILL)
    except OSError:
        pass
    deadline = time.monotonic() + _GIVE_UP_SECONDS
    try:
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child in _children():
                    os.kill(child, signal.SIGKILL)
                time.sleep(_KILL_AGAIN_SECONDS)
    except (ChildProcessError, PermissionError):
        return


def main(command: str) -> int | None:
    """The exit status, or None if the guard itself was told to end."""
    _adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    shell = os.posix_spawn(
        "/bin/sh",
        ["sh", "-c", command],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
        setpgroup=0,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
    )
    try:
        while True:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == shell:
                    status = os.waitstatus_to_exitcode(ended[1])
                    return status if status >= 0 else SIGNALLED - status
            if 0 in select.select([0, woken], [], [])[0]:
                return SIGNALLED + signal.SIGTERM
            if signal.SIGTERM in os.read(woken, 4096):
                return None
    finally:
        _end_all(shell)


if __name__ == "__main__":
    if (exit_status := main(sys.argv[1])) is None:
        # Dying by the signal tells the worker that this is no result of the command.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
    sys.exit(exit_status)
