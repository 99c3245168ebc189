"""unittest's output, and the line in which PyTorch's tests say how to run them again."""

from __future__ import annotations

import re
from collections import Counter

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.notes import Certainty, Episode
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import NotRun, Totals
from lastgood.logs.subjects import subject_of_test
from lastgood.logs.unit_tests import FILE, NODE_ID, function_of, pytest_id

TEST = r"(?P<name>\w{1,300}) \((?P<place>[\w.-]{1,400})\)"
FAILURE = re.compile(rf"\W*(?:(?:FAIL|ERROR)(?: \[[\d.]+s\])?:|DISABLED) {TEST}", re.IGNORECASE)
PROGRESS = re.compile(rf"\s*(?=test){TEST}(?: \.\.\.|$)", re.IGNORECASE)
OUTCOME = re.compile(
    r"(?:^|\.\.\. )(ok|FAIL|ERROR|skip|expected failure|unexpected success)(?:$|ped| \(|: )", re.IGNORECASE
)
TOTAL = re.compile(r"Ran (\d{1,9}) tests? in ", re.IGNORECASE)
VERDICT = re.compile(r"(OK|FAILED|NO TESTS RAN)(?: \([a-z =\d,]+\))?$", re.IGNORECASE)
COUNT = re.compile(r"(\w[a-z ]*)=(\d{1,9})")
NOT_RUN = {"skip": NotRun.SKIPPED, "expected failure": NotRun.EXPECTED_TO_FAIL}
COMMAND = re.compile(
    rf"(?:python[\d.]*|pytest) (?:-\S+ ){{0,6}}(?:pytest (?:-\S+ ){{0,6}})?"
    rf"(?:(?P<id>{NODE_ID})(?: -k [\"']?(?P<chosen>test_\w{{1,300}})[\"'`]*$)?|(?P<file>{FILE}) (?:-\w+ ){{0,3}}"
    r"[\"']?(?P<name>(?:\w{1,200}\.)?test_\w{1,300})[\"'`]*(?:$| -|\\n))"
)


class UnittestOutput(Reader):
    turn = Turn.CASES
    cues = (
        "fail: ",
        "error: test",
        "s]: test",
        "disabled test",
        ") ...",
        "(__main__.",
        "0 test in ",
        "0 tests in ",
        "pytest ",
        "python ",
        "python0 ",
    )
    _awaits_verdict = False
    _total = 0
    _running: Episode | None = None

    def read(self, line: Line) -> bool:
        if failure := FAILURE.match(line.text):
            self.notes.begin(subject_of_test(_test_id(failure)), line.number, passed=False)
            line.claimed = True
        elif total := TOTAL.match(line.text):
            self.notes.end()
            self._total = int(total[1])
            self._awaits_verdict = True
        elif self._awaits_verdict and line.text:
            self._read_verdict(line)
        elif command := COMMAND.search(line.text):
            self._read_command(command)
        else:
            return self._read_progress(line) or self._awaits_verdict
        return self._awaits_verdict

    def _read_progress(self, line: Line) -> bool:
        """Returns whether a test is running, whose outcome may come on any later line."""
        if progress := PROGRESS.match(line.text):
            self.notes.begin(subject_of_test(_test_id(progress)), line.number)
            self._running = self.notes.current
        if not self._running or self._running is not self.notes.current:
            return False
        if outcome := OUTCOME.search(line.text):
            if (word := outcome[1].lower()) in ("ok", "fail", "error"):
                self._running.passed = word == "ok"
                self.notes.record(self._running)
            elif word in NOT_RUN:
                self.notes.did_not_run(NOT_RUN[word], line.text, self._running.subject.test_id)
            self.notes.current, line.claimed = None, True
        return not outcome

    def _read_verdict(self, line: Line) -> None:
        self._awaits_verdict = False
        counts = Counter({word: int(count) for word, count in COUNT.findall(line.text)})
        skipped, expected = counts["skipped"], counts["expected failures"]
        words = f"Ran {self._total}: {line.text[:200]}"
        self.notes.totals.append(Totals(words, max(0, self._total - skipped - expected), skipped, expected))
        if (verdict := VERDICT.match(line.text)) and verdict[1].upper() == "OK":
            self.notes.forgive()
        elif verdict and verdict[1].upper() == "FAILED":
            self.notes.add(Clue(message=line.text, line=line.number, weight=Weight.ECHO))
            self.notes.end_run()

    def _read_command(self, command: re.Match[str]) -> None:
        test_id = command["id"] or f"{command['file']}::{command['name'].replace('.', '::')}"
        if command["chosen"] and not function_of(test_id).startswith("test"):
            test_id += f"::{command['chosen']}"
        known = self.notes.hints["test_id"]
        if not any(function_of(test_id) == function_of(other) for other in known):
            self.notes.hint(subject_of_test(test_id), Certainty.IMPLIED)
            self.notes.accuse(subject_of_test(test_id))


def _test_id(match: re.Match[str]) -> str:
    """Since Python 3.11 the place ends with the test's name."""
    return pytest_id(match["place"].removesuffix(f".{match['name']}"), match["name"])
