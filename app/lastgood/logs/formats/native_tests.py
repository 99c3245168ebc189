"""The output of GoogleTest, CTest and oneDNN's benchdnn."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lastgood.logs import statuses
from lastgood.logs.errors import LONGEST_CAUSE, Error, Weight, with_assertions
from lastgood.logs.events import Began, Event, Mark, Outcome, Within
from lastgood.logs.lines import Line
from lastgood.logs.records import FailureKind, NotRun, Subject, Totals, Unrun
from lastgood.logs.scanner import Reader
from lastgood.logs.subjects import subject_of_test

EVENT = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([\w/]{1,200}\.[\w/]{1,200})")
RAN = re.compile(r"\[=+\] (\d{1,9}) tests? from \d+ test \w+ ran\.")
PASSED = re.compile(r"\[  PASSED  \] (\d{1,9}) tests?\.")
FAILURE = re.compile(r"(?:\S:\d+|unknown file): Failure$")
# In its XML and JSON, the place is the first line of a failure.
GOOGLETEST_FAILURE = re.compile(r"(?:\S+:\d+|unknown file)\n(.+)")
INEQUALITY = "Expected equality of these values:"
STATUSES = {"OK": statuses.PASS, "FAILED": statuses.FAIL}


class GoogleTest(Reader):
    cues = ("[ run      ]", "[       ok ]", "[  failed  ]", "[  skipped ]", "[  passed  ]", ": failure\n", ": failure ")
    # An error whose values are still to come.
    _inequality: Error | None = None

    def read(self, line: Line) -> Iterator[Event]:
        # CTest puts the test's number in front of each line, with -V.
        text = re.sub(r"^\d+: ", "", line.text)
        if inequality := self._inequality:
            self._inequality = None
            yield with_assertions(inequality, [text.strip()[:LONGEST_CAUSE]])
        elif event := EVENT.search(line.text):
            subject = subject_of_test(event[2])
            if event[1] == "RUN":
                yield Began(subject, line.number)
            else:
                yield Outcome(subject=subject, line=line.number, status=STATUSES.get(event[1], event[1]))
            if event[1] == "SKIPPED":
                yield Unrun(NotRun.SKIPPED, line.text, event[2])
        elif passed := PASSED.search(line.text):
            # The others were skipped, or failed and are listed below.
            others = max(0, int((RAN.search(line.above) or passed)[1]) - int(passed[1]))
            yield Totals(passed[0], line.number, int(passed[1]), skipped=others)
        elif self.follows and text.strip() == INEQUALITY:
            self._inequality = googletest_error(text, line.number)
        elif self.follows:
            yield googletest_error(text, line.number)
        self.follows = bool(self._inequality or FAILURE.search(line.text))

    def finish(self) -> Iterator[Event]:
        if self._inequality:
            yield self._inequality


def googletest_error(message: str, line: int) -> Error:
    """From the line below the one that has the place."""
    return Error(message.strip()[:LONGEST_CAUSE], line, stated_kind=FailureKind.ASSERTION)


STARTED = re.compile(r" *Start +\d+: (.{1,400})$")
ENDED = re.compile(
    r" *\d+/\d+ +Test +#\d+: (?P<name>.{1,400}?) \.*+ *(?:\*\*\*)?(?:Exception: )?"
    r"(?P<status>Passed|Failed|Timeout|Skipped|Not Run(?: \(Disabled\))?|SegFault|Illegal|Numerical|Bus error"
    r"|(?:Subprocess|Child) \w+|Other|Interrupt|Exit code)"
)
LISTED = re.compile(r"\s*\d+ - (?P<name>.{1,400}?) \((?P<status>[A-Za-z_ ]{3,30}|Exit code \w+\W*)\)(?: +[\w ,.-]*)?$")
LIST = re.compile(r"The following tests (?:FAILED|did not run):")
TOTAL = re.compile(r"\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of (\d{1,9})|No tests were found!!!")
# LastTest.log says "Test Passed." of skipped and missing tests too, so only its failures are read.
LOGGED = re.compile(r"(\d+/\d+) Test: (.{1,400})$")
# Its own lines repeat a test's name and command, whose words are no errors.
BOOKKEEPING = re.compile(r'\d+/\d+ Testing: |Command: "|".{1,400}" (?:start time|end time|time elapsed):')
LOGGED_FAILURE = ("Test Failed.", "Test Fail Reason:")
NOT_RUN = ("skipped", "disabled", "not run (disabled)")
DEATHS = {
    "segfault": "SIGSEGV",
    "illegal": "SIGILL",
    "numerical": "SIGFPE",
    "bus error": "SIGBUS",
    "subprocess aborted": "SIGABRT",
    "child aborted": "SIGABRT",
    "subprocess killed": "SIGKILL",
}


class CTest(Reader):
    """A line for each test that ends, the lists that it closes with, and its LastTest.log."""

    cues = (
        *(" #0", " start ", "the following tests ", "% tests passed", "no tests were found"),
        *("0 testing: ", "0 test: ", '\ncommand: "', "\ntest fail", '" end time', '" time elapsed'),
    )
    _logged: str | None = None
    _skipped = 0
    _running = 0

    def read(self, line: Line) -> Iterator[Event]:
        if started := STARTED.match(line.text):
            self._running += 1
            # With -V its output follows, mixed with that of any other that is running.
            yield Within(started[1] if self._running == 1 else None)
        elif test := ENDED.match(line.text):
            self._running = max(0, self._running - 1)
            self._skipped += test["status"] == "Skipped"
            # With --output-on-failure, its output follows.
            yield Within(test["name"])
            yield from _ended(test["name"], test["status"].lower(), line)
        elif self.follows and (test := LISTED.match(line.text)):
            yield from _ended(test["name"], test["status"].lower(), line)
        elif (test := LOGGED.match(line.text)) and line.previous.text == f"{test[1]} Testing: {test[2]}":
            self._logged = test[2]
            yield from (Within(test[2]), Mark.UNDERSTOOD)
        elif self._logged and BOOKKEEPING.match(line.text):
            yield Mark.UNDERSTOOD
        elif self._logged and line.text in LOGGED_FAILURE and line.previous.text.startswith("-----"):
            yield from _ended(self._logged, statuses.FAIL, line)
        elif total := TOTAL.match(line.text):
            yield Within(None)
            failed, listed = (int(count or 0) for count in total.groups())
            yield Totals(total[0], line.number, max(0, listed - self._skipped), failed, self._skipped)
            self._skipped = self._running = 0
        elif line.text:
            if self.follows and line.text.startswith("Errors while running CTest"):
                yield Mark.ENDED_BADLY
            self.follows = bool(LIST.search(line.text))


def _ended(name: str, word: str, line: Line) -> Iterator[Event]:
    errors: tuple[Error, ...] = ()
    if word in NOT_RUN:
        yield Unrun(NotRun.SKIPPED, line.text, name)
    elif word == "timeout":
        errors = (Error("Timeout", line.number, stated_kind=FailureKind.TIMEOUT),)
    elif word in DEATHS:
        errors = (Error(f"killed by {DEATHS[word]}", line.number, Weight.WRAPPER),)
    status = word if word in NOT_RUN else statuses.PASS if word == "passed" else statuses.FAIL
    yield Outcome(subject=Subject(test_id=name), line=line.number, status=status, errors=errors)


PROBLEM = re.compile(r"(?<!\S)\d+:(?P<state>[A-Z_]+)(?P<detail>(?: \([^()]*\))*) __REPRO: (?P<id>\S.{0,999})")
RUNNING = re.compile(r"run: (--\S.{0,997})")
SUMMARY = re.compile(r"tests:\d+ passed:(\d{1,9}) skipped:(\d{1,9}) .*\bfailed:(\d{1,9})")
# A mistrusted result had too many zeros to show anything.
NOT_CHECKED = ("SKIPPED", "MISTRUSTED", "LISTED", "INITIALIZED")


class Benchdnn(Reader):
    """A problem's test id is the arguments that run it again."""

    cues = (" __repro: ", "run: --", "0 passed:0")

    def read(self, line: Line) -> Iterator[Event]:
        if problem := PROBLEM.search(line.text):
            state, subject = problem["state"], Subject(test_id=problem["id"].rstrip("` "))
            status = statuses.PASS if state in ("PASSED", "EXECUTED") else statuses.FAIL
            if state in NOT_CHECKED:
                status = state
                yield Unrun(NotRun.SKIPPED, line.text, subject.test_id)
            if "errors:" in problem["detail"]:
                error = Error("The result differs from the reference", line.number, stated_kind=FailureKind.ASSERTION)
            else:
                error = Error(state, line.number, Weight.WRAPPER)
            yield Outcome(subject=subject, line=line.number, status=status, errors=(error,))
        elif running := RUNNING.match(line.text):
            yield Began(Subject(test_id=running[1]), line.number)
        elif summary := SUMMARY.search(line.text):
            passed, skipped, failed = map(int, summary.groups())
            yield Totals(summary[0], line.number, passed + failed, failed, skipped)
