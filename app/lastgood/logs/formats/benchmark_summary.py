"""The summary that follows a suite of benchmarks: lists of `['model', 'status']`, and counts."""

from __future__ import annotations

import re

from lastgood.logs import statuses
from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.notes import Episode
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind, Subject
from lastgood.logs.subjects import MODEL, filled

ENTRY = re.compile(rf"""[\[(]["']({MODEL})["'], ?["'](\w{{1,40}})["'][\])]""")
REAL = re.compile(r"real failed models", re.IGNORECASE)
# The other lists are of failures that were expected, or that have gone.
EXCUSED = re.compile(r"(?:expected|warning|known|new|passed|skipped)[\w ]{0,20} models", re.IGNORECASE)
COUNT = re.compile(r"num_failed: *[1-9]\d*", re.IGNORECASE)


class BenchmarkSummary(Reader):
    turn = Turn.TABLES
    cues = (" models:", "num_failed", *(f"'{status}'" for status in statuses.FAILURES))
    _has_listed = False

    def read(self, line: Line) -> None:
        if COUNT.match(line.text) and not self._has_listed:
            clue = Clue(message=line.text, line=line.number, weight=Weight.ECHO, stated_kind=FailureKind.ACCURACY)
            self.notes.add(clue)
        is_real = bool(REAL.search(line.text))
        self._has_listed |= is_real
        for model, status in ENTRY.findall(line.text):
            if status.lower() in statuses.FAILURES:
                line.claimed = True
                if is_real or not EXCUSED.search(line.text, 0, line.text.find("[")):
                    subject = filled(Subject(model=model), self.notes.setting)
                    self.notes.settle(Episode(subject=subject, line=line.number), status.lower())
