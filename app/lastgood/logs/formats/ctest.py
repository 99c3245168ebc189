"""CTest's output: a line for each test that ends, and the lists that it closes with."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind, NotRun, Subject, Totals

ENDED = re.compile(
    r" *\d+/\d+ +Test +#\d+: (?P<name>.{1,400}?) \.*+ *(?:\*\*\*)?(?:Exception: )?"
    r"(?P<status>Passed|Failed|Timeout|Skipped|Not Run(?: \(Disabled\))?|SegFault|Illegal|Numerical|Bus error"
    r"|(?:Subprocess|Child) \w+|Other|Interrupt|Exit code)"
)
LISTED = re.compile(r"\s*\d+ - (?P<name>.{1,400}?) \((?P<status>[A-Za-z_ ]{3,30}|Exit code \w+\W*)\)(?: +[\w ,.-]*)?$")
LIST = re.compile(r"The following tests (?:FAILED|did not run):")
TOTAL = re.compile(r"\d+% tests passed(?:, \d+ tests? failed)? out of (\d{1,9})|No tests were found!!!")
NOT_RUN = ("skipped", "disabled", "not run (disabled)")
SIGNALS = {
    "segfault": "SIGSEGV",
    "illegal": "SIGILL",
    "numerical": "SIGFPE",
    "bus error": "SIGBUS",
    "subprocess aborted": "SIGABRT",
    "child aborted": "SIGABRT",
    "subprocess killed": "SIGKILL",
}


class CTest(Reader):
    turn = Turn.CASES
    cues = (" #0", "the following tests ", "% tests passed", "no tests were found")
    _in_list = False
    _skipped = 0

    def read(self, line: Line) -> bool:
        if test := ENDED.match(line.text) or (self._in_list and LISTED.match(line.text)):
            self._end(test["name"], test["status"].lower(), line)
        elif total := TOTAL.match(line.text):
            self.notes.end()
            self.notes.totals.append(Totals(total[0], max(0, int(total[1] or 0) - self._skipped), self._skipped))
            self._skipped = 0
        elif line.text:
            self._in_list = bool(LIST.search(line.text))
        return self._in_list

    def _end(self, name: str, status: str, line: Line) -> None:
        line.claimed = True
        if status in NOT_RUN:
            self.notes.end()
            self.notes.did_not_run(NotRun.SKIPPED, " ".join(line.text.split()), name)
            self._skipped += status == "skipped" and not self._in_list
            return
        # With --output-on-failure, what the test printed follows.
        self.notes.begin(Subject(test_id=name), line.number, passed=status == "passed")
        if status == "timeout":
            self.notes.add(Clue(message="Timeout", line=line.number, stated_kind=FailureKind.TIMEOUT))
        elif status in SIGNALS:
            self.notes.add(Clue(message=f"killed by {SIGNALS[status]}", line=line.number, weight=Weight.WRAPPER))
        if status == "passed" or self._in_list:
            self.notes.end()
