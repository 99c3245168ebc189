"""What shows that a person wrote the text. Only then is its first line a title, and a name in it an accusation."""

from __future__ import annotations

import re

from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn

MARK = re.compile(
    r"#{2,4} \S(?!.*#$)|```|<details|\W*Describe the (?:bug|issue)"
    r"|.{0,200}\b(?:(?:I|[Ww]e)(?: get| got| see| saw| ran| noticed| observed?| tried)|I(?:'m|'ve| am| have| found)"
    r"|[Mm]y (?:code|script|model))\b"
)
SENTENCE = re.compile(r"(?!\w+: )[A-Z`](?:.* .*[^.]|\w+,?)[.!?]|(?:Hi|Hello)\b.*")


class ReportMarks(Reader):
    turn = Turn.TABLES
    reads_prose = True
    _sentences = 0
    _is_all_sentences = True

    def finish(self) -> None:
        self.notes.is_report |= self._is_all_sentences and self._sentences > 1 and self.notes.rules.prose

    def read(self, line: Line) -> None:
        self.notes.in_block ^= line.text.count("```") == 1
        if line.text and self._is_all_sentences:
            self._sentences += 1
            self._is_all_sentences = line.is_plain and bool(SENTENCE.fullmatch(line.text) or line.is_title)
        self.notes.has_title |= line.is_title
        if self.notes.rules.prose and not self.notes.is_report and line.is_plain:
            self.notes.is_report = bool(MARK.match(line.text)) or (line.is_title and line.text.startswith("# "))
