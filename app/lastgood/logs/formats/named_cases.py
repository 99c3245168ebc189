"""Models and tests that a report names without an outcome: in its title, in a list, beside a word such as `fails`."""

from __future__ import annotations

import re
from dataclasses import replace

from lastgood.logs.lines import Line
from lastgood.logs.model_names import models_in
from lastgood.logs.notes import Certainty
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import Subject
from lastgood.logs.subjects import DEVICES, MODEL, subject_in, subject_of_test
from lastgood.logs.unit_tests import NODE_ID

# A bare function's name is left out, since the tests that are generated from it have longer ones.
TEST = re.compile(
    rf"(?<![\w./\\:+-])(?:{NODE_ID}|[A-Z]\w{{1,200}}(?:\.|::)test_\w++|test_\w+_(?:{'|'.join(DEVICES)})\w*+(?!\.py))"
)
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
    _in_block = False
    _column: int | None = None

    def read(self, line: Line) -> None:
        text = line.text[:LONGEST_READ]
        self._in_block ^= text.count("```") == 1
        if config := TORCHBENCH.search(text):
            self.notes.hint(replace(subject_in(f"torchbench {config[2]}"), model=config[1]), Certainty.IMPLIED)
        elif line.is_plain and not line.is_remark and not EXCUSED.search(text):
            is_prose = not self._in_block and (line.is_title or LISTED.match(text) or TROUBLE.search(text))
            if model := self._listed_model(text):
                self._accuse([Subject(model=model)], text)
            elif is_prose or ENDS_IN_TEST.search(text) or SCRIPT.match(text):
                tests = [subject_of_test(test_id.replace(".test_", "::test_")) for test_id in TEST.findall(text)]
                self._accuse(tests or [Subject(model=model) for model in models_in(text)], text)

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
