"""A message in no known form, which a person has introduced as the error: "It stops with this exception:"."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.notes import Notes
from lastgood.logs.prose import clauses, is_asserted
from lastgood.logs.reader import Reader, Turn

ERROR = r"\b(?:errors?|exception|assertion|(?:fail|crash|abort|die|stop)\w* with|throws)\b"
INTRODUCTION = re.compile(
    rf"{ERROR}[^:`]{{0,80}}:\**(?:$| +`+(?P<quoted>[^`]+)`)|^(?:#+ |\*\*)error\b.{{0,20}}$", re.IGNORECASE
)
# What is introduced may as well be the program, or a picture.
PROGRAM = re.compile(r"reproduc|\bcode\b|script|command|snippet|following (?!error|exception|message)", re.IGNORECASE)
NO_MESSAGE = re.compile(
    r"\W*(?:https?:|!\[|<|No response|Traceback|File \"|import |python |\$ |\| )|[#*-]+ |\S+(?: \S+)?$"
)
TROUBLE = re.compile(r"error|exception|fail|invalid|cannot|unable|unsupported|\bnot\b|out of", re.IGNORECASE)
MOST_LINES = 30


class QuotedErrors(Reader):
    turn = Turn.LEFTOVERS
    reads_prose = True

    def __init__(self, notes: Notes) -> None:
        super().__init__(notes)
        # The paragraph or block below an introduction, while it lasts.
        self._quoted: list[Line] | None = None

    def read(self, line: Line) -> None:
        is_gap = not line.text.strip() or line.text.lstrip().startswith("```")
        if self._quoted is not None and not is_gap:
            self._quoted = [*self._quoted, line] if len(self._quoted) < MOST_LINES else None
        elif self._quoted and not self.notes.in_block:
            self.finish()
        elif self.notes.rules.prose and line.is_plain and not self.notes.in_block and _introduces(line.text):
            introduction = INTRODUCTION.search(line.text)
            if introduction and introduction["quoted"]:
                self._add(introduction["quoted"], line.number)
            else:
                self._quoted = []

    def finish(self) -> None:
        lines, self._quoted = self._quoted or [], None
        messages = [
            line for line in lines if not (line.is_remark or line.text[0] == " " or NO_MESSAGE.match(line.text))
        ]
        if fitting := messages if len(lines) == 1 else [line for line in messages if TROUBLE.search(line.text)]:
            self._add(fitting[-1].text, fitting[-1].number)

    def _add(self, message: str, line: int) -> None:
        self.notes.quoted = self.notes.quoted or Clue(message=message.strip("` "), line=line, weight=Weight.VERDICT)


def _introduces(text: str) -> bool:
    if not INTRODUCTION.search(text):
        return False
    clause = clauses(text.partition("`")[0] if not text.rstrip("*").endswith(":") else text)[-1].lower()
    return is_asserted(clause, len(clause)) and not PROGRAM.search(clause[max(0, clause.find(" error")) :])
