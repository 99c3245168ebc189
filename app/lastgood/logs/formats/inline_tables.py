"""Tables and JSON within a log or a report."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from html.parser import HTMLParser

from lastgood.logs import statuses
from lastgood.logs.columns import MOST_COLUMNS
from lastgood.logs.events import Event, LeftOut, Mark
from lastgood.logs.formats.json_results import events_in_document, parsed
from lastgood.logs.lines import Line
from lastgood.logs.masking import mask
from lastgood.logs.records import Rules
from lastgood.logs.scanner import Reader
from lastgood.logs.subjects import DEVICES
from lastgood.logs.tables import DASHBOARD_SPEEDUPS, LONGEST_CELL, Table

DELIMITERS = ("|", "\t", ";", ",")
KEY_COLUMN = re.compile(
    r"(?:^|[|\t;,])[ *`\"]*(?:(?:model|test|case)[ _]?)?(?:name|models?|test|case|benchmark)[ *`\"]*(?:[|\t;,]|$)",
    re.IGNORECASE,
)
NAMELESS_HEADER = re.compile(r'"?dev"?[\t;,].*\b(?:accuracy|speedup)\b', re.IGNORECASE)
RULE = re.compile(r"[\s|:+=-]*$")
SEPARATOR_ROW = re.compile(r"[\s|:]*+-[\s:-]*+\|[\s|:-]*$")
# Rows that are known without their header: a benchmark's, and those of torch-xpu-ops's list of failing tests.
HEADLESS = {
    ("dev", "name", "batch_size", "accuracy"): re.compile(
        rf"({'|'.join(DEVICES)}),([^,\s]+),(\d+),({'|'.join(statuses.ALL)})(?:,|$)", re.IGNORECASE
    ),
    ("class", "test", "status", "message"): re.compile(
        r"\| \w+ \| ([\w.-]+) \| (test\S+) \| (failed|error) \| ([^|]*)"
    ),
}


class DelimitedTable(Reader):
    """CSV with commas or semicolons, Markdown, and cells pasted from a spreadsheet."""

    reads_opening = True
    cues = (
        *(f"{name}{end}" for name in ("name", "model") for end in (",", ";", " |", "|", '",', '";', "  ")),
        *("dev name", "category model", "speedup regressions"),
        *("-|--", "- | -", "--|:", "-:|:"),
        *("| failed |", ",pass", *(f",{status}" for status in statuses.FAILURES)),
    )
    _table: Table | None = None
    _delimiter = ","
    _header = ""
    # What stood above the latest Markdown rule, and the rule's line. The real header may stand below it.
    _top = "", -1
    # A dashboard's caption and its line. A fence and a rule stand between it and the header.
    _caption = "", -1

    def read(self, line: Line) -> Iterator[Event]:
        text, number = line.text.strip(" "), line.number
        if text == DASHBOARD_SPEEDUPS:
            self._caption, self._table = (text, number), None
        elif self._table and (text == self._header or RULE.match(text)):
            # A blank line ends a Markdown table, but not a CSV.
            if not text and self._delimiter == "|" and not line.whole:
                self._table = None
        elif self._table and self._delimiter != "|" and text.startswith("#"):
            # A comment, or the heading of what follows. Either way the next line shows whether the table goes on.
            pass
        elif KEY_COLUMN.search(text) and self._open(text, number):
            yield Mark.UNDERSTOOD
        elif self._table and self._is_row(self._table, text):
            yield from (*self._table.read_row(self._cells(text), number), Mark.UNDERSTOOD)
        elif SEPARATOR_ROW.match(text):
            top = line.previous.text.strip()
            # Without outer bars, an empty first cell looks like one.
            if top.startswith("|") and top.count("|") == text.count("|") and text[0] != "|":
                top = f"|{top}"
            self._top = top, number
            self._open(top, number)
        else:
            self._table = None
            for header, pattern in HEADLESS.items():
                if row := pattern.match(text):
                    yield from Table(list(header), self.rules).read_row(list(row.groups()), number)
            if NAMELESS_HEADER.match(text):
                yield LeftOut(number, "its table has no column called name")
        self.follows = self._table is not None

    def _open(self, header: str, line: int) -> bool:
        if not (delimiter := next((delimiter for delimiter in DELIMITERS if delimiter in header), None)):
            return False
        before, self._delimiter = self._delimiter, delimiter
        caption = self._caption[0] if line - self._caption[1] <= 3 else ""
        above = self._cells(self._top[0]) if self._top[1] == line - 1 else ()
        table = Table(self._cells(header), self.rules, caption, above)
        if not (table.columns.has_results or (table.columns.versions and delimiter in "|\t")):
            self._delimiter = before
            return False
        self._table, self._header = table, header
        return True

    def _is_row(self, table: Table, text: str) -> bool:
        """Failed runs leave short rows, but a sentence with a comma is none."""
        return text.count(self._delimiter) >= min(3, len(table.columns.names) - 1) and self._delimiter in text

    def _cells(self, text: str) -> list[str]:
        if self._delimiter == "|":
            return text.removeprefix("|").removesuffix("|").split("|")
        return next(csv.reader([text], delimiter=self._delimiter, skipinitialspace=True))


CAPTION = re.compile(r"<p>([^<]{1,200})</p>\s*<table", re.IGNORECASE)
# Lines without a tag, after which a table counts as cut off.
LINES_TO_WAIT = 20


class _Parser(HTMLParser):
    def events(self, line: str) -> list[tuple[str, str]]:
        """The tags and the texts that this line completes. An end tag starts with a slash."""
        self._events: list[tuple[str, str]] = []
        try:
            self.feed(line + "\n")
        except AssertionError:
            # Its answer to a malformed `<![`.
            self.reset()
        return self._events

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._events.append((tag, ""))

    def handle_endtag(self, tag: str) -> None:
        self._events.append((f"/{tag}", ""))

    def handle_data(self, data: str) -> None:
        self._events.append(("", data))


class HtmlTable(Reader):
    """As pandas and spreadsheets write them into reports."""

    cues = ("<table",)

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._parser = _Parser()
        self._table: Table | None = None
        self._row: list[str] = []
        self._in_cell = False
        self._lines_left = 0
        self._caption = ""

    def read(self, line: Line) -> Iterator[Event]:
        if "<table" in line.text.lower():
            caption = CAPTION.search(line.above[-LONGEST_CELL:] + line.text)
            self._caption = caption[1] if caption else ""
        if self._in_cell:
            yield Mark.UNDERSTOOD
        self._lines_left = max(0, self._lines_left - 1)
        for tag, text in self._parser.events(line.text):
            if tag:
                self._lines_left = self._lines_left and LINES_TO_WAIT
                yield from self._read_tag(tag, line)
            elif self._in_cell:
                self._row[-1] = f"{self._row[-1]} {text}"[:LONGEST_CELL]
        if not self._lines_left:
            self._in_cell = False
            self._parser.reset()
        self.follows = self._lines_left > 0

    def _read_tag(self, tag: str, line: Line) -> Iterator[Event]:
        if tag in ("tr", "/tr", "/table"):
            yield from self._end_row(line.number)
        if tag in ("table", "/table"):
            self._table, self._row, self._in_cell = None, [], False
            self._lines_left = LINES_TO_WAIT if tag == "table" else 0
        elif tag in ("td", "th") and self._lines_left and len(self._row) < MOST_COLUMNS:
            self._row.append("")
            self._in_cell = True
            yield Mark.UNDERSTOOD
        elif tag in ("/td", "/th"):
            self._in_cell = False

    def _end_row(self, line: int) -> Iterator[Event]:
        # An entity can spell a secret that masking has not seen.
        cells = [" ".join(mask(cell).split()) for cell in self._row]
        self._row, self._in_cell = [], False
        is_open = self._table and any(cells[:1]) and not (self._table.columns.has_results and self._table.header[0])
        second = Table(cells, self.rules, self._caption, self._table.header) if self._table and is_open else None
        if second and second.columns.has_results:
            self._table = second
        elif self._table and cells:
            yield from self._table.read_row(cells, line)
        # A row of one cell is a title.
        elif len(cells) > 1:
            self._table = Table(cells, self.rules, self._caption)


CLOSING = {"{": "}", "[": "]"}
MOST_LINES = 10_000


class JsonBlock(Reader):
    """Results in JSON that a log prints, or a report quotes, over several lines."""

    cues = ("\n{\n", "\n[\n", "z {\n", "z [\n")
    _lines: list[str] | None = None

    def read(self, line: Line) -> Iterator[Event]:
        lines, self._lines = self._lines, None
        if line.text in CLOSING:
            self._lines = [line.text]
        elif lines and line.text == CLOSING[lines[0]]:
            yield from events_in_document(parsed("".join([*lines, line.text])), self.rules) or ()
        elif lines and line.text[:1] in " \t" and len(lines) < MOST_LINES:
            lines.append(line.text)
            self._lines = lines
        self.follows = self._lines is not None
