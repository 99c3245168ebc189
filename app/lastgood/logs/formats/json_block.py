"""Results in JSON that a log prints, or a report quotes, over several lines."""

from __future__ import annotations

from lastgood.logs.documents.benchmark_json import read_document
from lastgood.logs.documents.json_file import parsed
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn

CLOSING = {"{": "}", "[": "]"}
MOST_LINES = 10_000


class JsonBlock(Reader):
    turn = Turn.TABLES
    cues = ("\n{\n", "\n[\n", "z {\n", "z [\n")
    _lines: list[str] | None = None

    def read(self, line: Line) -> bool:
        lines, self._lines = self._lines, None
        if line.text in CLOSING:
            self._lines = [line.text]
        elif lines and line.text == CLOSING[lines[0]]:
            read_document(parsed("".join([*lines, line.text])), self.notes)
        elif lines and line.text[:1] in " \t" and len(lines) < MOST_LINES:
            lines.append(line.text)
            self._lines = lines
        return self._lines is not None
