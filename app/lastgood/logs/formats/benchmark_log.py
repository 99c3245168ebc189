"""The output of PyTorch's dynamo benchmarks: a line that names the case, and later a status word or a speedup."""

from __future__ import annotations

import re

from lastgood.logs import statuses
from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.notes import Certainty, Episode
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import NotRun, Subject
from lastgood.logs.subjects import DEVICES, MODEL, NOBODY, WORDS, filled

PLAIN_WORDS = (*(status for status in statuses.ALL if status not in statuses.TELLING), "fail")
TELLING = "|".join(statuses.TELLING)
CASE = re.compile(
    rf"(?:^[>`*# -]*+|[\]:`] ?|  )({'|'.join(DEVICES)})(?::\d)? +(train|eval) +({MODEL})"
    rf"(?=`*$|  | ?[\[(]| (?-i:[A-Z])| \d| (?:{'|'.join(statuses.ALL)}|loading|running)\b)",
    re.IGNORECASE,
)
OUTCOME = re.compile(
    rf"(?:({'|'.join(statuses.ALL)}|fail)|(\d{{1,6}}[.,]\d{{1,6}})x(?: p=[\d.]+| SAME)?)`*$", re.IGNORECASE
)
# Progress bars and warnings leave their line open, and the status lands at its end.
TRAILING_OUTCOME = re.compile(rf"(?:^|[\s\]])`*({TELLING})`*$", re.IGNORECASE)
MODEL_AND_STATUS = re.compile(
    rf"\W*+(?:\d+[.)] +)?\W*+(?!(?:status|result|accuracy|error|output|got|with|no|still)\b)({MODEL})"
    rf"\W++(?:(?:got|gets)\W++)?({TELLING})\W*$",
    re.IGNORECASE,
)


class BenchmarkLog(Reader):
    turn = Turn.CASES
    cues = (
        *(f"{device}{gap}{mode} " for device in DEVICES for gap in (" ", "  ") for mode in ("train", "eval")),
        ":0 train ",
        ":0 eval ",
        *statuses.TELLING,
        *(f"{edge}{word}{end}" for word in PLAIN_WORDS for edge in "\n " for end in ("\n", " \n", "  ", "`")),
        *(f"{mark}{'0' * digits}x" for mark in ("0.", "0,") for digits in range(1, 7)),
    )

    def read(self, line: Line) -> None:
        text = line.text
        if case := CASE.search(text):
            subject = Subject(device=case[1].lower(), mode=WORDS["mode"][case[2].lower()], model=case[3])
            self.notes.begin(subject, line.number)
            self.notes.hint(subject, Certainty.STATED)
            self.notes.did_not_run(NotRun.UNFINISHED, case[0], case[3])
            text = text[case.end() :].lstrip()
        if self.notes.running.test_id:
            return
        if outcome := OUTCOME.match(text):
            self._conclude((outcome[1] or statuses.PASS).lower(), outcome[2], line)
        elif (outcome := TRAILING_OUTCOME.search(text)) and (self.notes.current or not text[: outcome.start()].strip()):
            self._conclude(outcome[1].lower(), None, line)
        elif row := MODEL_AND_STATUS.match(text):
            subject = filled(Subject(model=row[1]), self.notes.setting)
            self.notes.settle(Episode(subject=subject, line=line.number), row[2].lower())
            line.claimed = True

    def _is_in_benchmark(self) -> bool:
        return self.notes.current is not None or self.notes.setting != NOBODY

    def _conclude(self, status: str, speedup: str | None, line: Line) -> None:
        if status == "fail":
            # Older versions print this word for every failure.
            if self.notes.current:
                self.notes.current.passed = False
        elif status in PLAIN_WORDS and status != statuses.PASS and not self._is_in_benchmark():
            # Any program may print `Timeout` and go on.
            kind = statuses.FAILURES[status]
            self.notes.last_words = Clue(message=line.text, line=line.number, weight=Weight.LOGGED, stated_kind=kind)
            self.notes.add(self.notes.last_words)
        else:
            self.notes.conclude(status, line.number, float(speedup.replace(",", ".")) if speedup else None)
            line.claimed = True
