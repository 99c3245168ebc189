"""What shows that a person wrote the text. Only then is its first line a title, and a name in it an accusation."""

from __future__ import annotations

import re

from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn

MARK = re.compile(
    r"#{2,4} \S(?!.*#$)|```|<details|\W*Describe the (?:bug|issue)"
    r"|.{0,200}\b(?:I(?:'m|'ve| am| have| get| got| see| ran| found| noticed| tried)|[Mm]y (?:code|script|model))\b"
)


class ReportMarks(Reader):
    turn = Turn.TABLES
    reads_prose = True

    def read(self, line: Line) -> None:
        self.notes.has_title |= line.is_title
        if self.notes.rules.prose and not self.notes.is_report and line.is_plain:
            self.notes.is_report = bool(MARK.match(line.text)) or (line.is_title and line.text.startswith("# "))
