"""CMake's errors: a line with the place, and the message indented below it."""

from __future__ import annotations

import re

from lastgood.logs.clues import LONGEST_CAUSE, Clue
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader
from lastgood.logs.records import FailureKind

ERROR = re.compile(r"CMake Error(?: at (.{1,300}?):(\d{1,9})(?: \((\w{1,80})\))?| in [^:]{1,300})?:(.*)")


class CMake(Reader):
    cues = ("cmake error",)
    _open: Clue | None = None

    def read(self, line: Line) -> bool:
        if error := ERROR.search(line.text):
            self._open = Clue(message=f"CMake Error:{error[4]}", line=line.number, stated_kind=FailureKind.BUILD)
            if error[1]:
                self._open.frames = [{"file": error[1], "function": error[3], "line": int(error[2])}]
            self.notes.add(self._open)
        elif self._open and line.text.startswith(" ") and len(self._open.message) < LONGEST_CAUSE:
            self._open.message += " " + " ".join(line.text.split())
        elif self._open and (line.text or not self._open.message.endswith(":")):
            self._open = None
        return self._open is not None
