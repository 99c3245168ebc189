"""Tables in plain text: CSV with commas or semicolons, Markdown, and cells pasted from a spreadsheet."""

from __future__ import annotations

import csv
import re

from lastgood.logs import statuses
from lastgood.logs.lines import Line
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.subjects import DEVICES
from lastgood.logs.tables import Table

DELIMITERS = ("|", "\t", ";", ",")
KEY_COLUMN = re.compile(
    r"(?:^|[|\t;,])[ *`\"]*(?:(?:model|test|case)[ _]?)?(?:name|models?|test|case|benchmark)[ *`\"]*(?:[|\t;,]|$)",
    re.IGNORECASE,
)
OPEN_CELL = re.compile(r'(?:^|[\t;,])"(?:[^"]|"")*+$')
NAMELESS_HEADER = re.compile(r'"?dev"?[\t;,].*\b(?:accuracy|speedup)\b', re.IGNORECASE)
CSV_HEADER = re.compile(r'"?dev"?[\t;,]', re.IGNORECASE)
MOST_ROW_LINES = 100
RULE = re.compile(r"[\s|:+=-]*$")
SEPARATOR_ROW = re.compile(r"[\s|:]*+-[\s:-]*+\|[\s|:-]*$")
BENCHMARK_HEADER = ["dev", "name", "batch_size", "accuracy"]
BENCHMARK_ROW = re.compile(rf"(?:{'|'.join(DEVICES)}),[^,\s]+,\d+,(?:{'|'.join(statuses.ALL)})(?:,|$)", re.IGNORECASE)


class DelimitedTable(Reader):
    turn = Turn.TABLES
    reads_prose = True
    cues = (
        *(f"{name}{end}" for name in ("name", "model") for end in (",", ";", " |", "|", '",', '";', "  ")),
        *(
            "dev name",
            "category model",
            "-|--",
            "- | -",
            "--|:",
            "-:|:",
            ",pass",
            *(f",{s}" for s in statuses.FAILURES),
        ),
    )
    _table: Table | None = None
    _delimiter = ","
    _header = ""
    # The start of a row whose quoted cell has a line break, and its line.
    _open_row: tuple[str, int] | None = None

    def read(self, line: Line) -> bool:
        text, number = line.text.strip(" "), line.number
        if self._open_row:
            text, number = f"{self._open_row[0]} {text}", self._open_row[1]
            self._open_row = None
        if self._breaks_off(text, number, line.number):
            self._open_row, line.claimed = (text, number), True
            return True
        if self._table and (text == self._header or RULE.match(text)):
            # A blank line ends a Markdown table, but not a CSV.
            if not text and self._delimiter == "|" and not line.whole:
                self._table = None
        elif KEY_COLUMN.search(text) and self._open(text):
            line.claimed = True
        elif self._table and self._is_row(self._table, text):
            self._table.read_row(self._cells(text), number)
            line.claimed = self._is_understood(self._table)
        elif SEPARATOR_ROW.match(text):
            self._open(line.previous.text.strip())
        elif BENCHMARK_ROW.match(text):
            Table(BENCHMARK_HEADER, self.notes).read_row(text.split(","), line.number)
            line.claimed = True
        else:
            self._table = None
            if NAMELESS_HEADER.match(text):
                self.notes.left_out = f"The table at line {number} was skipped: it has no column called name."
        return self._table is not None

    def _breaks_off(self, text: str, first: int, last: int) -> bool:
        """Whether the text is a header or a row of a CSV that ends inside a quoted cell."""
        if text.count('"') % 2 == 0 or not OPEN_CELL.search(text):
            return False
        if not (self._delimiter != "|" if self._table else CSV_HEADER.match(text)):
            return False
        if last - first >= MOST_ROW_LINES:
            self.notes.left_out = f"Lines {first} to {last} were skipped: a quoted cell does not end."
        return last - first < MOST_ROW_LINES

    def finish(self) -> None:
        if self._open_row:
            self.notes.left_out = f"From line {self._open_row[1]} on it was skipped: a quoted cell does not end."

    def _open(self, header: str) -> bool:
        if not (delimiter := next((delimiter for delimiter in DELIMITERS if delimiter in header), None)):
            return False
        before, self._delimiter = self._delimiter, delimiter
        table = Table(self._cells(header), self.notes)
        if not self._is_understood(table):
            self._delimiter = before
            return False
        self._table, self._header = table, header
        return True

    def _is_understood(self, table: Table) -> bool:
        return table.columns.has_results or bool(table.columns.versions and self._delimiter in "|\t")

    def _is_row(self, table: Table, text: str) -> bool:
        """Failed runs leave short rows, but a sentence with a comma is none."""
        return text.count(self._delimiter) >= min(3, len(table.columns.names) - 1) and self._delimiter in text

    def _cells(self, text: str) -> list[str]:
        if self._delimiter == "|":
            return text.removeprefix("|").removesuffix("|").split("|")
        return next(csv.reader([text], delimiter=self._delimiter)) if '"' in text else text.split(self._delimiter)
