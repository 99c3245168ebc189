"""GoogleTest's output."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind
from lastgood.logs.subjects import subject_of_test

EVENT = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([\w/]{1,200}\.[\w/]{1,200})")
FAILURE = re.compile(r"\S:\d+: Failure$")


class GoogleTest(Reader):
    turn = Turn.CASES
    cues = ("[ run      ]", "[       ok ]", "[  failed  ]", "[  skipped ]", "0: failure\n")

    def read(self, line: Line) -> bool:
        if event := EVENT.search(line.text):
            line.claimed = True
            if event[1] == "RUN" or self.notes.running.test_id != event[2]:
                self.notes.begin(subject_of_test(event[2]), line.number)
            if event[1] == "SKIPPED":
                self.notes.current = None
            elif event[1] != "RUN" and self.notes.current:
                self.notes.current.passed = event[1] == "OK"
                self.notes.end()
        elif FAILURE.search(line.above):
            self.notes.add(Clue(message=line.text.strip(), line=line.number, stated_kind=FailureKind.ASSERTION))
        return bool(FAILURE.search(line.text))
