"""Any program's error line. It explains a failure when nothing else does, but seldom proves one."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.machine import TROUBLE_CUES, is_trouble
from lastgood.logs.reader import Reader, Turn

ERROR = re.compile(
    r"\s*(?:(?:fatal|error|fatal error): |curl: \(\d+\) |(?:cp|mv|tar|mkdir|wget|ssh|dd): )", re.IGNORECASE
)
DEAD_WORKER = re.compile(r"died unexpectedly")
ENDING = re.compile(r"exit ?code|return code")
PASSING = re.compile(r"retry|ignor|fall\w* ?back|continuing|using|skip", re.IGNORECASE)


class LoggedErrors(Reader):
    turn = Turn.LEFTOVERS
    cues = (
        "\nerror: ",
        "z error: ",
        "\nfatal: ",
        "z fatal: ",
        "[error]",
        "died unexpectedly",
        "curl: (",
        *TROUBLE_CUES,
    )

    def read(self, line: Line) -> None:
        text = line.text.strip()
        weight = _weight(text, line)
        told = [clue.weight for clue in self.notes.clues if clue.line == line.number]
        if weight is not None and Weight.SURVIVED not in told:
            clue = Clue(message=text, line=line.number, weight=weight)
            self.notes.add(clue)
            if weight is Weight.LOGGED and not (told or line.level or PASSING.search(text)) and is_trouble(text):
                self.notes.last_words = clue


def _weight(text: str, line: Line) -> Weight | None:
    is_marked = bool(ERROR.match(text))
    if is_trouble(text):
        is_fatal = is_marked and not PASSING.search(text)
        return Weight.ERROR if is_fatal else Weight.SURVIVED if line.is_remark else Weight.LOGGED
    if line.level == "E" and DEAD_WORKER.search(text):
        return Weight.WRAPPER
    return Weight.LOGGED if text and (is_marked or line.level == "E") and not ENDING.search(text) else None
