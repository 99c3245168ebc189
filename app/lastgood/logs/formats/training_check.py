"""The steps of lastgood's own training check, which ends in the same words as a benchmark but checks a loss."""

from __future__ import annotations

import re

from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader
from lastgood.logs.records import FailureKind

STEP = re.compile(r"step \d loss \S+")


class TrainingCheck(Reader):
    cues = ("\nstep 0 loss ", "z step 0 loss ")

    def read(self, line: Line) -> None:
        if self.notes.current and STEP.fullmatch(line.text):
            self.notes.current.check = FailureKind.DIVERGENCE
