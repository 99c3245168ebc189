"""Watchdogs, schedulers and test runners that end a run for taking too long."""

from __future__ import annotations

import re

from lastgood.logs.clues import Weight
from lastgood.logs.reader import Message, MessageReader
from lastgood.logs.records import FailureKind


class Hangs(MessageReader):
    cues = (
        *("operation timeout", "watchdog got stuck", "+ timeout +", "timeout >", "timeout (", "timed out"),
        *("maximum execution time", "due to time limit", "timeout: sending signal", "timeout in ", "***timeout"),
        "ran time out",
    )
    messages = tuple(
        Message(re.compile(pattern), weight, FailureKind.TIMEOUT)
        for pattern, weight in (
            (r"Watchdog caught collective operation timeout|ProcessGroup\w+'s watchdog got stuck", Weight.ERROR),
            (r"Work ran time out after", Weight.ERROR),
            (r"\+{3} (Timeout) \+{3}|Failed: Timeout [>(]|Timeout \(\d+:\d\d:\d\d\)!", Weight.ERROR),
            (
                r"The (?:job|action|operation)\b.{0,200}has (?:exceeded the maximum execution time|timed out)",
                Weight.ERROR,
            ),
            (r"CANCELLED AT .{0,40} DUE TO TIME LIMIT|timeout: sending signal \w+ to command", Weight.ERROR),
            (r"\bTIMEOUT in [\d.]+s|\*{3}Timeout +[\d.]+ sec", Weight.ERROR),
            (
                r"(?i)^\W*((?:error: )?(?:command|test|process|job|build|run)\b.{0,100}timed out(?!.*retry).*)",
                Weight.WRAPPER,
            ),
        )
    )
