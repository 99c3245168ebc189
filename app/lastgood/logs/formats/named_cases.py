"""Models and tests that a report names without an outcome: in its title, in a list, beside a word such as `fails`."""

from __future__ import annotations

import re
from dataclasses import replace

from lastgood.logs.lines import Line
from lastgood.logs.model_names import TEST, cases_in
from lastgood.logs.notes import Certainty
from lastgood.logs.prose import clauses
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import Subject
from lastgood.logs.subjects import MODEL, subject_in

LISTED = re.compile(r"\s*(?:[-*|]|\d+[.)]) |.* \| |\S+$")
TROUBLE = re.compile(r"fail|regress|slower|drop|crash|hang|error|\boom\b|out of memory", re.IGNORECASE)
EXCUSED = re.compile(r"\b(?:pass(?:e[sd])?|fine|works?|ok|except|unaffected|not|no)\b", re.IGNORECASE)
ENDS_IN_TEST = re.compile(rf"(?:^|\] ){TEST.pattern}`?$")
SCRIPT = re.compile(r"\W*(?:ba)?sh \S*inductor\S*\.sh ")
MODELS = re.compile(r"models?(?: name)?", re.IGNORECASE)
TORCHBENCH = re.compile(rf"TorchBenchModelConfig\(name='({MODEL})', (test='\w+', device='\w+')")
LONGEST_READ = 500


class NamedCases(Reader):
    turn = Turn.LEFTOVERS
    reads_prose = True
    cues = ("torchbenchmodelconfig(",)
    _column: int | None = None

    def read(self, line: Line) -> None:
        text = line.text[:LONGEST_READ]
        if config := TORCHBENCH.search(text):
            self.notes.hint(replace(subject_in(f"torchbench {config[2]}"), model=config[1]), Certainty.IMPLIED)
        elif line.is_plain and not line.is_remark:
            is_listed = line.is_title or LISTED.match(text)
            if (model := self._listed_model(text)) and not EXCUSED.search(text):
                self._accuse([Subject(model=model)], text)
            elif not self.notes.in_block and (is_listed or TROUBLE.search(text)):
                for clause in clauses(text):
                    if not EXCUSED.search(clause) and (is_listed or TROUBLE.search(clause)):
                        self._accuse(cases_in(clause), clause)
            elif ENDS_IN_TEST.search(text) or SCRIPT.match(text):
                self._accuse(cases_in(text), text)

    def _listed_model(self, text: str) -> str | None:
        """From a table that has a column of models, and none of outcomes."""
        cells = [cell.strip(" `*") for cell in text.strip().removeprefix("|").split("|")]
        if len(cells) == 1:
            self._column = None
        elif self._column is None:
            self._column = next((index for index, cell in enumerate(cells) if MODELS.fullmatch(cell)), None)
        elif self._column < len(cells) and re.fullmatch(MODEL, cells[self._column]):
            return cells[self._column]
        return None

    def _accuse(self, subjects: list[Subject], words: str) -> None:
        for subject in subjects:
            self.notes.accuse(subject)
        if subjects:
            self.notes.hint(subject_in(words), Certainty.IN_PASSING)
