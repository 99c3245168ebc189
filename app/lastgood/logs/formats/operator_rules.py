"""The failure patterns of the operator's config. Nothing is known of their cues, so they see every line."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.notes import Notes
from lastgood.logs.reader import Reader, Turn


class OperatorRules(Reader):
    turn = Turn.CASES

    def __init__(self, notes: Notes) -> None:
        super().__init__(notes)
        self._failures = [(re.compile(pattern), kind) for pattern, kind in notes.rules.failures]

    def read(self, line: Line) -> bool:
        for pattern, kind in self._failures:
            if pattern.search(line.text) or pattern.search(line.whole):
                self.notes.add(Clue(message=line.text.strip(), line=line.number, weight=Weight.RULED, stated_kind=kind))
                break
        return bool(self._failures)
