"""The many ways to say that a process died of a signal."""

from __future__ import annotations

import re

# Linux's numbers, whatever machine reads the log.
SIGNALS = (
    ("SIGILL", 4, "Illegal instruction"),
    ("SIGABRT", 6, "Aborted"),
    ("SIGBUS", 7, "Bus error"),
    ("SIGFPE", 8, "Floating point exception"),
    ("SIGKILL", 9, "Killed"),
    ("SIGSEGV", 11, "Segmentation fault"),
)
SHELL_OFFSET = 128
# All that pytest-xdist knows of it.
WORKER_CRASHED = "worker crashed while running the test"
SPELLINGS = tuple(
    (
        name,
        re.compile(
            rf"\b{name}\b|(?:^|: |\d ){words}(?: +\(core dumped\)|: \d+|\.?$|  )"
            rf"|[`(]{words}[`)] is detected"
            rf"|(?i:\bsignal:? {number}\b"
            rf"|(?:exit|return) ?(?:code|status)[ :=]{{1,4}}(?:-{number}|{SHELL_OFFSET + number})\b)"
        ),
    )
    for name, number, words in SIGNALS
)


def signal_in(message: str) -> str | None:
    """The signal's name, if the message tells of a death by one."""
    return next((name for name, spelling in SPELLINGS if spelling.search(message)), None)
