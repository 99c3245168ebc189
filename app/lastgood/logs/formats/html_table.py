"""HTML tables, as pandas and spreadsheets write them into reports."""

from __future__ import annotations

import re
from html.parser import HTMLParser

from lastgood.logs.columns import MOST_COLUMNS
from lastgood.logs.lines import Line
from lastgood.logs.masking import mask
from lastgood.logs.notes import Notes
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.tables import LONGEST_CELL, Table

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
    turn = Turn.TABLES
    cues = ("<table",)

    def __init__(self, notes: Notes) -> None:
        super().__init__(notes)
        self._parser = _Parser()
        self._table: Table | None = None
        self._row: list[str] = []
        self._in_cell = False
        self._lines_left = 0
        self._caption = ""

    def read(self, line: Line) -> bool:
        if "<table" in line.text.lower():
            caption = CAPTION.search(line.above[-LONGEST_CELL:] + line.text)
            self._caption = caption[1] if caption else ""
        line.claimed = self._in_cell
        self._lines_left = max(0, self._lines_left - 1)
        for tag, text in self._parser.events(line.text):
            if tag:
                self._lines_left = self._lines_left and LINES_TO_WAIT
                self._read_tag(tag, line)
            else:
                self._add_text(text)
        if not self._lines_left:
            self._in_cell = False
            self._parser.reset()
        return self._lines_left > 0

    def _read_tag(self, tag: str, line: Line) -> None:
        if tag in ("tr", "/tr", "/table"):
            self._end_row(line.number)
        if tag in ("table", "/table"):
            self._table, self._row, self._in_cell = None, [], False
            self._lines_left = LINES_TO_WAIT if tag == "table" else 0
        elif tag in ("td", "th") and self._lines_left and len(self._row) < MOST_COLUMNS:
            self._row.append("")
            self._in_cell = line.claimed = True
        elif tag in ("/td", "/th"):
            self._in_cell = False

    def _add_text(self, text: str) -> None:
        if self._in_cell:
            self._row[-1] = f"{self._row[-1]} {text}"[:LONGEST_CELL]

    def _end_row(self, line: int) -> None:
        # An entity can spell a secret that masking has not seen.
        cells = [" ".join(mask(cell).split()) for cell in self._row]
        self._row, self._in_cell = [], False
        is_open = self._table and any(cells[:1]) and not (self._table.columns.has_results and self._table.header[0])
        second = Table(cells, self.notes, self._caption, self._table.header) if self._table and is_open else None
        if second and second.columns.has_results:
            self._table = second
        elif self._table and cells:
            self._table.read_row(cells, line)
        # A row of one cell is a title.
        elif len(cells) > 1:
            self._table = Table(cells, self.notes, self._caption)
