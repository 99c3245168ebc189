"""Runs the code under test, and says how it ended in the words that CI's log would have."""

from __future__ import annotations

import shlex
import signal
import subprocess
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from .commands import Word, setting
from .environments import Environment

# Scripts for the pair's own Python.
IN_PAIR = Path(__file__).with_name("in_pair")
# The statuses of coreutils' `timeout` and of a shell.
EXIT_TIMED_OUT, SIGNALLED = 124, 128
# Compile workers can outlive a crash, and hold its output open.
LAST_OUTPUT_SECONDS = 5


class Ending(NamedTuple):
    status: int
    log: str


@dataclass(frozen=True)
class Program:
    environment: Environment
    # Python's.
    arguments: Sequence[Word]
    cwd: Path | None = None
    limited: bool = True

    def under(self, script: str) -> Program:
        """The same, started by one of the scripts in `in_pair`."""
        return replace(self, arguments=[IN_PAIR / script, *self.arguments])

    def run(self) -> Ending:
        command = [str(word) for word in (self.environment.python, *self.arguments)]
        print("+", shlex.join(command), flush=True)
        variables = self.environment.variables() | {"PYTHONUNBUFFERED": "1", "PYTHONFAULTHANDLER": "1"}
        process = subprocess.Popen(
            command, cwd=self.cwd, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        )
        lines: list[str] = []
        shower = threading.Thread(target=show, args=(process.stdout, lines), daemon=True)
        shower.start()
        limit = float(setting("TEST_SECONDS")) if self.limited and setting("TEST_SECONDS") else None
        try:
            status = process.wait(limit)
            last_words = f"{signal.strsignal(-status)} (signal {-status})" if status < 0 else ""
        except subprocess.TimeoutExpired:
            process.kill()
            status, last_words = EXIT_TIMED_OUT, f"Test timed out after {limit:g} s."
        shower.join(LAST_OUTPUT_SECONDS)
        if last_words:
            print(f"\n{last_words}", flush=True)
        return Ending(SIGNALLED - status if status < 0 else status, "".join(lines))


def show(output: Iterable[str], lines: list[str]) -> None:
    for line in output:
        print(line, end="", flush=True)
        lines.append(line)


def records_use() -> bool:
    """Whether to tell lastgood what the test used. A measurement is left undisturbed."""
    return bool(setting("LASTGOOD_USED")) and setting("LASTGOOD_KIND") != "performance"
