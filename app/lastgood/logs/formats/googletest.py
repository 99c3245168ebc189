"""GoogleTest's output."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind, NotRun, Totals
from lastgood.logs.subjects import subject_of_test

EVENT = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([\w/]{1,200}\.[\w/]{1,200})")
TOTAL = re.compile(r"\[=+\] (\d{1,9}) tests? from \d+ test \w+ ran\.")
PASSED = re.compile(r"\[  PASSED  \] (\d{1,9}) tests?\.")
FAILURE = re.compile(r"\S:\d+: Failure$")


class GoogleTest(Reader):
    turn = Turn.CASES
    cues = ("[ run      ]", "[       ok ]", "[  failed  ]", "[  skipped ]", "0: failure\n", "[  passed  ]")

    def read(self, line: Line) -> bool:
        if event := EVENT.search(line.text):
            line.claimed = True
            if event[1] == "RUN" or self.notes.running.test_id != event[2]:
                self.notes.begin(subject_of_test(event[2]), line.number)
            if event[1] == "SKIPPED":
                self.notes.current = None
                self.notes.did_not_run(NotRun.SKIPPED, line.text, event[2])
            elif event[1] != "RUN" and self.notes.current:
                self.notes.current.passed = event[1] == "OK"
                self.notes.end()
        elif passed := PASSED.search(line.text):
            total = TOTAL.search(line.above) or passed
            self.notes.totals.append(Totals(passed[0], int(passed[1]), max(0, int(total[1]) - int(passed[1]))))
        elif FAILURE.search(line.above):
            self.notes.add(Clue(message=line.text.strip(), line=line.number, stated_kind=FailureKind.ASSERTION))
        return bool(FAILURE.search(line.text))
