"""The output of `collect_env`, and the blocks of versions that people write in its place."""

from __future__ import annotations

import re

from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader

START = re.compile(
    r"\W*(?:versions?|environment|system info\b.*|collecting environment information)\W*$", re.IGNORECASE
)
FIRST_FACT = re.compile(r"\W*pytorch version *:", re.IGNORECASE)
PACKAGE = re.compile(r"(?:\[pip3?\] )?([\w.-]{1,60})==(\S+)$")
FACT = re.compile(r"[\s*-]*+([A-Za-z][\w ()/.-]{0,60})\**(?::\** +|=)(\S.*)")
# The processor's flags and caches would crowd out what matters.
WORTH_KEEPING = re.compile(
    r"version|commit|driver|available|used to build|debug|platform|device|hardware|container|gpu|^os\b|^model name",
    re.IGNORECASE,
)
VERSION = re.compile(r"v?\d+\.\d+\S*$|[0-9a-f]{7,40}$", re.IGNORECASE)
PROCESSOR = re.compile(r"cpu|bogomips|vulnerab", re.IGNORECASE)
# Lines that are no facts, after which the block has ended.
LINES_TO_WAIT = 25


class Environment(Reader):
    cues = ("versions", "environment\n", "environment:", "environment info", "system info", "pytorch version")
    _lines_left = 0

    def read(self, line: Line) -> bool:
        if START.match(line.text) or FIRST_FACT.match(line.text):
            self._lines_left = LINES_TO_WAIT
        if self._lines_left and not line.level and (fact := PACKAGE.match(line.text) or FACT.match(line.text)):
            name, value = fact[1].strip(), fact[2].strip("` ")
            if WORTH_KEEPING.search(name) or (VERSION.match(value) and not PROCESSOR.search(name)):
                self.notes.describe(name, value)
        elif self._lines_left:
            self._lines_left -= 1
        return self._lines_left > 0
