"""The stack that Python prints when it dies of a signal, innermost frame first."""

from __future__ import annotations

import re

from lastgood.logs.formats.python_traceback import MOST_FRAMES
from lastgood.logs.lines import Line
from lastgood.logs.notes import Notes
from lastgood.logs.reader import Reader

FRAME = re.compile(r'\s*File "([^"]{1,300})", line (\d{1,9}) in (\S{1,100})')


class Faulthandler(Reader):
    cues = ("current thread 0x",)

    def __init__(self, notes: Notes) -> None:
        super().__init__(notes)
        self._frames: list[dict[str, object]] = []

    def read(self, line: Line) -> bool:
        if line.text.startswith("Current thread") and self.notes.clues:
            self._frames = []
            self.notes.clues[-1].frames = self._frames
            return True
        if frame := FRAME.match(line.text):
            self._frames.insert(0, {"file": frame[1], "function": frame[3], "line": int(frame[2])})
        return bool(frame) and len(self._frames) < MOST_FRAMES
