"""Training that goes on below an error, which shows that a library only printed it."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind
from lastgood.logs.signals import signal_in

STEP = re.compile(
    r"(?:\b(?:step|epoch|iter|iteration)\W{0,3}\d|\b\d{1,9}/\d).{0,100}loss(?: is)?['\": =]{1,4}\d", re.IGNORECASE
)
# How far below an error the next step is looked for.
LINES_TO_WAIT = 50


class Progress(Reader):
    turn = Turn.LEFTOVERS
    only_adds_errors = True
    cues = ("error:", "[error]")
    _lines_left = 0

    def read(self, line: Line) -> bool:
        clues = self.notes.loose
        if clues and clues[-1].line == line.number and _may_be_printed(clues[-1]):
            self._lines_left = LINES_TO_WAIT
        elif self._lines_left and STEP.search(line.text):
            for clue in filter(_may_be_printed, clues):
                clue.weight = Weight.SURVIVED
            self._lines_left = 0
        # Another rank's steps, or those of a run that is quoted after a gap, show nothing.
        self._lines_left = self._lines_left - 1 if self._lines_left and line.text and not line.origin else 0
        return self._lines_left > 0


def _may_be_printed(clue: Clue) -> bool:
    """A whole traceback or a signal has ended its run, so the steps below are another's."""
    is_error = Weight.WRAPPER <= clue.weight <= Weight.ERROR and clue.kind is FailureKind.CRASH
    return is_error and len(clue.frames) <= 1 and not signal_in(clue.message)
