"""pytest's terminal output, with or without xdist: progress lines, failure sections and the summary."""

from __future__ import annotations

import re
from collections import Counter

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.exceptions import EXCEPTION, clue_of_error
from lastgood.logs.lines import Line
from lastgood.logs.notes import MAX_RESULTS, Episode
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import NotRun, Totals
from lastgood.logs.signals import WORKER_CRASHED
from lastgood.logs.subjects import subject_of_test
from lastgood.logs.unit_tests import FILE, NODE_ID

OUTCOME = r"PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN"
OUTCOME_FIRST = re.compile(
    rf"[\s`*-]*(?P<worker>\[gw\d+\] )?(?:\[ *\d+(?:%|/\d+)\] )?(?P<outcome>{OUTCOME})"
    rf"(?: CONSISTENTLY)?:? +(?:\[[\d.]+s\] )?(?P<id>{NODE_ID}|{FILE})(?: - (?P<message>.+)|`*$| )",
    re.IGNORECASE,
)
ID_FIRST = re.compile(rf"\s*(?P<id>{NODE_ID})(?: <- \S+)?(?: +(?P<outcome>{OUTCOME})\b| |$)", re.IGNORECASE)
# The usual lines of a test that passes, and the one in which a worker starts it.
PLAIN_PASS = re.compile(
    r"(?:[\d:.T-]{19,30}Z )?(?P<worker>\[gw\d+\] \[ *\d+%\] PASSED )?"
    r"(?P<id>[\w./-]{1,300}\.py(?:::\w{1,300}+){1,4}(?:\[[^\s\]]{0,400}\])?)"
    r"(?P<passed> PASSED(?: \[[\d.]+s\])? *\[ *\d+%\])? *",
    re.ASCII,
)
OUTCOME_ALONE = re.compile(rf"({OUTCOME})(?: +[\[(].*)?$")
FAILURE = re.compile(
    r"_++ (?:ERROR (?:at \w+ of|collecting) (?P<broken>\S{1,400})"
    r"|(?P<name>(?:\w{1,200}\.){0,3}test\w{0,300}(?:\[.{0,400}\])?)|\S{1,300}\.py) _+$",
    re.IGNORECASE,
)
SECTION = re.compile(r"=+ ([A-Za-z][A-Za-z \d]{3,40}) =+$")
HARMLESS_SECTIONS = frozenset({"passes", "xfailures", "xpasses", "reruns", "warnings summary"})
CRASHED = re.compile(rf"worker '?gw\d+'? crashed while running '({NODE_ID})'")
COUNTED = r"\d{1,9} (?:subtests )?(?:x?passed|x?failed|skipped|deselected|errors?|warnings?|rerun)"
TOTALS = re.compile(rf"[= ]*+({COUNTED}(?:, \d{{1,9}} [a-z ]+){{0,9}}|no tests ran) in [\d.,]+ ?s", re.IGNORECASE)
COUNT = re.compile(r"(\d+) (\w+)")
NOT_RUN = {"SKIPPED": NotRun.SKIPPED, "XFAIL": NotRun.EXPECTED_TO_FAIL}
FAILED_COUNT = re.compile(r"\b[1-9]\d* (?:failed|error)", re.IGNORECASE)
PROGRESS_CUES = (".py::", "\npassed", "z passed")
RESULT_CUES = (
    *(f"{before}{word}" for word in ("failed ", "error ") for before in ("\n", "z ", "%] ")),
    *(f"{word}{after}" for word in ("failed", "error") for after in (" [", "  ", "\n")),
    *("_ test", "_ error ", " ___", " __\n", ".test_", "= test session", "= failures", "= errors", "= short test"),
    *(f"= {section}" for section in HARMLESS_SECTIONS),
    *(
        "0 passed",
        "0 failed",
        "0 error",
        "0 skipped",
        "0 xfailed",
        "0 xpassed",
        "0 deselected",
        "0 warning",
        "no tests ran",
        "crashed while running",
    ),
)


class PytestOutput(Reader):
    turn = Turn.CASES
    cues: tuple[str, ...] = (*PROGRESS_CUES, *RESULT_CUES)
    _section = ""
    _is_parallel = False
    # A summary's error whose message is on the next line.
    _open: Clue | None = None

    def read(self, line: Line) -> bool:
        text = line.text
        unfinished, self._open = self._open, None
        if match := OUTCOME_FIRST.match(text):
            self._is_parallel |= bool(match["worker"])
            self._report(match["id"], match["outcome"].upper(), line, match["message"])
        elif match := ID_FIRST.match(text):
            self._start(match["id"], match["outcome"], line)
        elif (match := OUTCOME_ALONE.match(text)) and (test_id := self._running_test()):
            self._report(test_id, match[1], line)
        elif match := FAILURE.match(text):
            self._open_failure(match, line)
        elif match := CRASHED.search(text):
            self._report(match[1], "FAILED", line, WORKER_CRASHED)
        elif match := TOTALS.match(text):
            self._finish(match[1], line)
        elif (match := SECTION.match(text)) and self._is_pytests(match[1].lower()):
            self.notes.end()
            self._section = match[1].lower()
        elif self._section in HARMLESS_SECTIONS:
            line.claimed = True
        elif unfinished and text.strip(" `"):
            whole = text if EXCEPTION.match(text) else f"{unfinished.message} {text.strip()}"
            unfinished.message, line.claimed = clue_of_error(whole, line.number).message, True
        return bool(self._open) or (self._section in HARMLESS_SECTIONS and "```" not in text)

    def skim(self, raw: str, number: int) -> bool:
        if self.notes.current or not (plain := PLAIN_PASS.fullmatch(raw)):
            return False
        self._is_parallel |= bool(plain["worker"])
        if not (plain["worker"] or plain["passed"]):
            return self._is_parallel
        self._pass(plain["id"], number)
        return True

    def _pass(self, test_id: str, number: int) -> None:
        self.notes.record_passed_test(test_id, number)
        if self.notes.left_out and len(self.notes.passed_tests) >= MAX_RESULTS:
            self.cues = RESULT_CUES

    def _is_pytests(self, section: str) -> bool:
        return section in HARMLESS_SECTIONS or section.startswith(("failures", "errors", "short test", "test session"))

    def _running_test(self) -> str | None:
        current = self.notes.current
        return current.subject.test_id if current and current.passed is None else None

    def _start(self, test_id: str, outcome: str | None, line: Line) -> None:
        if outcome:
            self._report(test_id, outcome.upper(), line)
        # With several workers, nothing tells whose output follows.
        elif not self._is_parallel and self._section not in HARMLESS_SECTIONS:
            self.notes.begin(subject_of_test(test_id), line.number)

    def _report(self, test_id: str, outcome: str, line: Line, message: str | None = None) -> None:
        line.claimed = True
        clues = []
        if self._running_test() == test_id:
            clues, self.notes.current = self.notes.clues, None
        self.notes.end()
        if outcome in ("PASSED", "XPASS"):
            self._pass(test_id, line.number)
        elif outcome in NOT_RUN:
            self.notes.did_not_run(NOT_RUN[outcome], line.text, test_id)
        if outcome not in ("FAILED", "ERROR"):
            return
        if message:
            # Summaries show the outermost error, cut short.
            clues.append(clue_of_error(message, line.number))
            clues[-1].weight = Weight.WRAPPER
            self._open = clues[-1] if message.endswith(":") else None
        self.notes.record(Episode(subject=subject_of_test(test_id), line=line.number, passed=False, clues=clues))

    def _open_failure(self, heading: re.Match[str], line: Line) -> None:
        line.claimed = True
        self.notes.end()
        if (name := heading["name"] or heading["broken"]) and self._section not in HARMLESS_SECTIONS:
            path, bracket, parameters = name.partition("[")
            test_id = name if path.endswith(".py") else path.replace(".", "::") + bracket + parameters
            self.notes.begin(subject_of_test(test_id), line.number, passed=False)

    def _finish(self, totals: str, line: Line) -> None:
        self._section, self._is_parallel = "", False
        counts = Counter({word.lower(): int(count) for count, word in COUNT.findall(totals)})
        ran = counts["passed"] + counts["xpassed"] + counts["failed"]
        self.notes.totals.append(Totals(totals, ran, counts["skipped"], counts["xfailed"], counts["deselected"]))
        if FAILED_COUNT.search(totals):
            self.notes.end()
            self.notes.add(Clue(message=totals, line=line.number, weight=Weight.ECHO))
            self.notes.end_run()
        elif "passed" in totals.lower():
            self.notes.forgive()
            self.notes.end()
