"""TensorFlow and XLA: fatal log lines, and the message that stands above a failed node."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader

NODE = re.compile(r"\s+\[\[(?:\{\{)?node ([\w/.-]{1,200})")


class TensorFlow(Reader):
    cues = ("[[{{node ", "[[node ", ": f ", "\nf0000 ", "\nf tensorflow/", "\nf external/")

    def read(self, line: Line) -> None:
        if line.level == "F" and line.text:
            self.notes.add(Clue(message=line.text, line=line.number))
        # Healthy logs hold such nodes too, when a dataset ends, so an exception must have come first.
        elif (node := NODE.match(line.text)) and any(clue.weight.proves_failure for clue in self.notes.clues):
            above = line.previous
            if above.text.strip() and not above.is_remark:
                details: dict[str, object] = {"operators": [node[1].rpartition("/")[2]]}
                self.notes.add(Clue(message=above.text.strip(), line=above.number, details=details))
