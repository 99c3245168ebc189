"""Tables within a log or a report: CSV with commas or semicolons, Markdown, and cells pasted from a spreadsheet."""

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
NAMELESS_HEADER = re.compile(r'"?dev"?[\t;,].*\b(?:accuracy|speedup)\b', re.IGNORECASE)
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
    # What stood above the latest Markdown rule, and the rule's line. The real header may stand below it.
    _top = "", -1

    def read(self, line: Line) -> bool:
        text, number = line.text.strip(" "), line.number
        if self._table and (text == self._header or RULE.match(text)):
            # A blank line ends a Markdown table, but not a CSV.
            if not text and self._delimiter == "|" and not line.whole:
                self._table = None
        elif self._table and self._delimiter != "|" and text.startswith("#"):
            # A comment, or the heading of what follows. Either way the next line shows whether the table goes on.
            pass
        elif KEY_COLUMN.search(text) and self._open(text, number):
            line.claimed = True
        elif self._table and self._is_row(self._table, text):
            self._table.read_row(self._cells(text), number)
            line.claimed = self._is_understood(self._table)
        elif SEPARATOR_ROW.match(text):
            top = line.previous.text.strip()
            # Without outer bars, an empty first cell looks like one.
            self._top = (
                f"|{top}" if top.startswith("|") and top.count("|") == text.count("|") and text[0] != "|" else top,
                number,
            )
            self._open(self._top[0], number)
        elif BENCHMARK_ROW.match(text):
            Table(BENCHMARK_HEADER, self.notes).read_row(text.split(","), line.number)
            line.claimed = True
        else:
            self._table = None
            if NAMELESS_HEADER.match(text):
                self.notes.left_out = f"The table at line {number} was skipped: it has no column called name."
        return self._table is not None

    def _open(self, header: str, line: int) -> bool:
        if not (delimiter := next((delimiter for delimiter in DELIMITERS if delimiter in header), None)):
            return False
        before, self._delimiter = self._delimiter, delimiter
        table = Table(
            self._cells(header), self.notes, above=self._cells(self._top[0]) if self._top[1] == line - 1 else ()
        )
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
        return next(csv.reader([text], delimiter=self._delimiter, skipinitialspace=True))
