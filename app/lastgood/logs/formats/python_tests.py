"""Python's tests: the output of pytest, unittest and PyTorch's run_test.py, lists of tests, and their commands."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from lastgood.logs import statuses
from lastgood.logs.errors import EXCEPTION, UNEXPECTED_SUCCESS, WORKER_CRASHED, Error, Weight, error_of
from lastgood.logs.events import Began, Event, Mark, Named, Outcome, Passed, Withdrawn
from lastgood.logs.lines import Line
from lastgood.logs.records import MAX_RESULTS, NotRun, Rules, Subject, Totals, Unrun
from lastgood.logs.scanner import Reader
from lastgood.logs.signatures import is_generic
from lastgood.logs.subjects import subject_of_test
from lastgood.logs.unit_tests import FILE, NODE_ID, function_of, pytest_id

OUTCOME = r"PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN|SUBFAIL(?:ED)?"
OUTCOME_FIRST = re.compile(
    rf"[\s`*-]*(?P<worker>\[gw\d+\] )?(?:\[ *\d+(?:%|/\d+)\] )?(?P<outcome>{OUTCOME})(?:[(\[].{{0,200}}?[)\]])?"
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
    r"_++ (?:(?:ERROR (?:at \w+ of|collecting)|(?P<doctest>\[doctest\])) (?P<other>\S{1,400})"
    r"|(?P<name>(?:\w{1,200}\.){0,3}test\w{0,300}(?:\[.{0,400}\])?)(?: [(\[].{0,200})?|\S{1,300}\.py) _+$",
    re.IGNORECASE,
)
# The lists that PyTorch's run_test.py closes with, once it has tried each failing test again.
RETRIED = re.compile(r"The following tests failed (consistently|and then succeeded)")
QUOTED_ID = re.compile(rf"""['"]({NODE_ID})(?=['"])""")
SECTION = re.compile(r"=+ ([A-Za-z][A-Za-z \d]{3,40}) =+$")
HARMLESS_SECTIONS = frozenset({"passes", "xfailures", "xpasses", "reruns", "warnings summary"})
CRASHED = re.compile(rf"worker '?gw\d+'? crashed while running '({NODE_ID})'")
COUNTED = r"\d{1,9} (?:subtests )?(?:x?passed|x?failed|skipped|deselected|errors?|warnings?|rerun)"
TOTALS = re.compile(rf"[= ]*+({COUNTED}(?:, \d{{1,9}} [a-z ]+){{0,9}}|no tests ran) in [\d.,]+ ?s", re.IGNORECASE)
COUNT = re.compile(r"(\d+) (\w+)")
NOT_RUN = {"SKIPPED": NotRun.SKIPPED, "XFAIL": NotRun.EXPECTED_TO_FAIL}
PROGRESS_CUES = (".py::", "\npassed", "z passed")
RESULT_CUES = (
    *(f"{before}{word}" for word in ("failed ", "error ") for before in ("\n", "z ", "%] ")),
    *(f"{word}{after}" for word in ("failed", "error") for after in (" [", "  ", "\n")),
    *("_ test", "_ error ", " ___", " __\n", ".test_", "= test session", "= failures", "= errors", "= short test"),
    *("subfail", "[doctest]", "\n[xpass(", "\nunexpected success", "the following tests failed"),
    *(f"= {section}" for section in HARMLESS_SECTIONS),
    *("0 passed", "0 failed", "0 error", "0 skipped", "0 xfailed", "0 xpassed", "0 deselected", "0 warning"),
    *("no tests ran", "crashed while running"),
)


def _failed(test_id: str, line: Line, *errors: Error) -> Outcome:
    return Outcome(subject=subject_of_test(test_id), line=line.number, status=statuses.FAIL, errors=errors)


class Pytest(Reader):
    """With or without xdist: progress lines, failure sections and the summary."""

    cues: tuple[str, ...] = (*PROGRESS_CUES, *RESULT_CUES)
    _section = ""
    _is_parallel = False
    _running: str | None = None
    # A summary's line whose message goes on below: its test, and the start of the message.
    _open: tuple[str, str] | None = None

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._passed: set[str] = set()

    def read(self, line: Line) -> Iterator[Event]:
        text = line.text
        unfinished, self._open = self._open, None
        if match := OUTCOME_FIRST.match(text):
            self._is_parallel |= bool(match["worker"])
            yield from self._outcome(match["id"], match["outcome"].upper(), line, match["message"])
        elif match := ID_FIRST.match(text):
            if match["outcome"]:
                yield from self._outcome(match["id"], match["outcome"].upper(), line)
            # With several workers, nothing tells whose output follows.
            elif not self._is_parallel and self._section not in HARMLESS_SECTIONS:
                self._running = match["id"]
                yield Began(subject_of_test(match["id"]), line.number)
        elif (match := OUTCOME_ALONE.match(text)) and self._running:
            yield from self._outcome(self._running, match[1], line)
        elif match := FAILURE.match(text):
            yield from self._failure_section(match, line)
        elif match := CRASHED.search(text):
            yield _failed(match[1], line, error_of(WORKER_CRASHED, line.number))
        elif match := RETRIED.match(text):
            for test_id in QUOTED_ID.findall(text):
                yield _failed(test_id, line) if match[1] == "consistently" else Withdrawn(test_id)
        elif match := TOTALS.match(text):
            yield self._totals(match[1], line)
        elif (match := SECTION.match(text)) and _is_pytests(match[1].lower()):
            self._section, self._running = match[1].lower(), None
            yield Mark.CASE_ENDED
        elif self._section in HARMLESS_SECTIONS:
            yield Mark.UNDERSTOOD
        elif text.startswith(("[XPASS(strict)]", UNEXPECTED_SUCCESS)):
            yield error_of(text, line.number)
        elif unfinished and text.strip(" `"):
            whole = text if EXCEPTION.match(text) else f"{unfinished[1]} {text.strip()}"
            yield _failed(unfinished[0], line, error_of(whole, line.number - 1, Weight.WRAPPER))
        self.follows = bool(self._open) or (self._section in HARMLESS_SECTIONS and "```" not in text)

    def skim(self, raw: str, number: int) -> Event | None:
        if self._running or not (plain := PLAIN_PASS.fullmatch(raw)):
            return None
        self._is_parallel |= bool(plain["worker"])
        if plain["worker"] or plain["passed"]:
            return self._pass(plain["id"], number)
        return Mark.UNDERSTOOD if self._is_parallel else None

    def _pass(self, test_id: str, number: int) -> Passed:
        if len(self._passed) <= MAX_RESULTS:
            self._passed.add(test_id)
        else:
            self.cues = RESULT_CUES
        return Passed(test_id, number)

    def _outcome(self, test_id: str, word: str, line: Line, message: str | None = None) -> Iterator[Event]:
        self._running = None
        if word in ("PASSED", "XPASS"):
            yield self._pass(test_id, line.number)
        elif word in (*NOT_RUN, "RERUN"):
            yield Outcome(subject=Subject(test_id=test_id), line=line.number, status=word)
            if word in NOT_RUN:
                yield Unrun(NOT_RUN[word], line.text, test_id)
        elif not message or is_generic(message):
            yield _failed(test_id, line)
        else:
            # Summaries show the outermost error, cut short.
            self._open = (test_id, message) if message.endswith(":") else None
            weight = Weight.VERDICT if self._open else Weight.WRAPPER
            yield _failed(test_id, line, error_of(message, line.number, weight))

    def _failure_section(self, heading: re.Match[str], line: Line) -> Iterator[Event]:
        self._running = None
        yield Mark.CASE_ENDED
        if (name := heading["name"] or heading["other"]) and self._section not in HARMLESS_SECTIONS:
            path, bracket, parameters = name.partition("[")
            is_whole = path.endswith(".py") or heading["doctest"]
            test_id = name if is_whole else path.replace(".", "::") + bracket + parameters
            # xdist heads a crash with the name of the file.
            if not (heading["name"] and path.endswith(".py")):
                yield Began(subject_of_test(test_id), line.number, has_failed=True)
        yield Mark.UNDERSTOOD

    def _totals(self, words: str, line: Line) -> Totals:
        self._section, self._is_parallel, self._running = "", False, None
        counts = Counter({word.lower(): int(count) for count, word in COUNT.findall(words)})
        ran = counts["passed"] + counts["xpassed"] + counts["failed"]
        failed = counts["failed"] + counts["error"] + counts["errors"]
        return Totals(words, line.number, ran, failed, counts["skipped"], counts["xfailed"], counts["deselected"])


def _is_pytests(section: str) -> bool:
    return section in HARMLESS_SECTIONS or section.startswith(("failures", "errors", "short test", "test session"))


TEST = r"(?P<name>\w{1,300}) \((?P<place>[\w.-]{1,400})\)"
HEADING = re.compile(rf"\W*(?:(?:FAIL|ERROR|(?P<success>UNEXPECTED SUCCESS))(?: \[[\d.]+s\])?:|DISABLED) {TEST}", re.I)
PROGRESS = re.compile(rf"\s*(?=test){TEST}(?: \.\.\.|$)", re.IGNORECASE)
ENDING = re.compile(r"(?:^|\.\.\. )(ok|FAIL|ERROR|skip|expected failure|unexpected success)(?:$|ped| \(|: )", re.I)
RAN = re.compile(r"Ran (\d{1,9}) tests? in ", re.IGNORECASE)
TALLY = re.compile(r"(\w[a-z ]*)=(\d{1,9})")
NOT_ENDED = {"skip": NotRun.SKIPPED, "expected failure": NotRun.EXPECTED_TO_FAIL}


class Unittest(Reader):
    cues = (
        *("fail: ", "error: test", "s]: test", "disabled test", "unexpected success: "),
        *(") ...", "(__main__.", "0 test in ", "0 tests in "),
    )
    # How many tests ran, while the verdict on them is still to come.
    _total: int | None = None
    # Its outcome may come on any later line.
    _running: str | None = None

    def read(self, line: Line) -> Iterator[Event]:
        if heading := HEADING.match(line.text):
            self._running = None
            yield Began(subject_of_test(_test_id(heading)), line.number, has_failed=True)
            yield error_of(UNEXPECTED_SUCCESS, line.number) if heading["success"] else Mark.UNDERSTOOD
        elif ran := RAN.match(line.text):
            self._total, self._running = int(ran[1]), None
            yield Mark.CASE_ENDED
        elif self._total is not None and line.text.upper().startswith(("OK", "FAILED", "NO TESTS RAN")):
            yield _verdict(self._total, line)
            self._total = None
        else:
            yield from self._progress(line)
        self.follows = self._total is not None or self._running is not None

    def _progress(self, line: Line) -> Iterator[Event]:
        if progress := PROGRESS.match(line.text):
            self._running = _test_id(progress)
            yield Began(subject_of_test(self._running), line.number)
        if not (self._running and (ending := ENDING.search(line.text))):
            return
        test_id, word, self._running = self._running, ending[1].lower(), None
        if word == "ok":
            yield Passed(test_id, line.number)
        elif word in NOT_ENDED:
            yield Outcome(subject=Subject(test_id=test_id), line=line.number, status=word)
            yield Unrun(NOT_ENDED[word], line.text, test_id)
        elif word == "unexpected success":
            yield _failed(test_id, line, error_of(UNEXPECTED_SUCCESS, line.number))
        else:
            yield _failed(test_id, line)


def _verdict(total: int, line: Line) -> Totals:
    counts = Counter({word: int(count) for word, count in TALLY.findall(line.text)})
    skipped, expected = counts["skipped"], counts["expected failures"]
    failed = int(line.text.upper().startswith("FAILED"))
    ran = max(0, total - skipped - expected)
    return Totals(f"Ran {total}: {line.text[:200]}", line.number, ran, failed, skipped, expected)


def _test_id(match: re.Match[str]) -> str:
    """Since Python 3.11 the place ends with the test's name."""
    return pytest_id(match["place"].removesuffix(f".{match['name']}"), match["name"])


COMMAND = re.compile(
    rf"(?:python[\d.]*|pytest) (?:-\S+ ){{0,6}}(?:pytest (?:-\S+ ){{0,6}})?"
    rf"(?:(?P<id>{NODE_ID})(?: -k [\"']?(?P<chosen>test_\w{{1,300}})[\"'`]*$)?|(?P<file>{FILE}) (?:-\w+ ){{0,3}}"
    r"[\"']?(?P<name>(?:\w{1,200}\.)?test_\w{1,300})[\"'`]*(?:$| -|\\n))"
)


class TestCommands(Reader):
    """A command that runs one test, as PyTorch's tests print below their error."""

    cues = ("pytest ", "python ", "python0 ")

    def read(self, line: Line) -> Iterator[Event]:
        if command := COMMAND.search(line.text):
            test_id = command["id"] or f"{command['file']}::{command['name'].replace('.', '::')}"
            if command["chosen"] and not function_of(test_id).startswith("test"):
                test_id += f"::{command['chosen']}"
            yield Named(subject_of_test(test_id))


TRIPLE = r"\w{1,40}[,;](?P<place>[\w./-]{0,400})[,;](?P<name>test\w{1,300}(?:\[.{0,400}\])?)"
NAME = rf"(?P<id>{NODE_ID}|(?:[\w-]{{1,100}}(?:\.|::)){{0,9}}test_\w{{1,300}}(?:\[.{{0,400}}\])?)"
ANYWHERE = re.compile(rf"[\s~`*#-]*+{TRIPLE}[\s~`]*$", re.IGNORECASE)
LISTED = re.compile(rf"[\s~`*-]*+(?:\d+\. |\[ \] )?[~`]*+{NAME}[\s~`,]*$", re.IGNORECASE)
LIST_HEADING = re.compile(
    r"\W*(?:cases|(?:new(?:ly)? )?(?:failed|failing|affected) (?:unit )?(?:tests?|(?:test ?)?cases?|uts?))\W*$",
    re.IGNORECASE,
)


class CaseList(Reader):
    """Failing tests as `category,class,test` lines, or by any names under a heading that says they fail."""

    cues = (",test", ";test", "cases:", "cases\n", "failed test", "failing test", "affected test", "failed ut")

    def read(self, line: Line) -> Iterator[Event]:
        # Struck-out entries are gone from the text, so they are matched on the whole line.
        entry = line.text if line.text.strip(" -*") else line.whole
        is_struck = entry is not line.text or "~" in entry
        if listed := ANYWHERE.match(entry) or (self.follows and LISTED.match(entry)):
            test_id = listed["id"] if listed.re is LISTED else pytest_id(listed["place"], listed["name"])
            yield Withdrawn(test_id) if is_struck else _failed(test_id, line)
        elif entry and not entry.startswith("```"):
            self.follows = bool(LIST_HEADING.match(entry))
