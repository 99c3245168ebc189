"""HTML tables, as pandas and spreadsheets write them into reports."""

from __future__ import annotations

import html
import re

from lastgood.logs.columns import MOST_COLUMNS
from lastgood.logs.lines import Line
from lastgood.logs.masking import mask
from lastgood.logs.notes import Notes
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.tables import LONGEST_CELL, Table

TAG = re.compile(r"<(/?[a-z][a-z\d]*+)[^<>]*+>", re.IGNORECASE)
CAPTION = re.compile(r"<p>([^<]{1,200})</p>\s*<table", re.IGNORECASE)
# Lines without a tag, after which a table counts as cut off.
PATIENCE = 20


class HtmlTable(Reader):
    turn = Turn.TABLES
    cues = ("<table",)

    def __init__(self, notes: Notes) -> None:
        super().__init__(notes)
        self._table: Table | None = None
        self._row: list[str] = []
        self._in_cell = False
        self._patience = 0
        self._caption = ""

    def read(self, line: Line) -> bool:
        text, *rest = TAG.split(line.text)
        if "<table" in line.text.lower():
            caption = CAPTION.search(line.above[-LONGEST_CELL:] + line.text)
            self._caption = caption[1] if caption else ""
        line.claimed = self._in_cell
        self._add_text(text)
        for tag, text in zip(rest[::2], rest[1::2], strict=True):
            self._read_tag(tag.lower(), line)
            self._add_text(text)
        if self._patience:
            self._patience = PATIENCE if rest else self._patience - 1
        self._in_cell &= self._patience > 0
        return self._patience > 0

    def _read_tag(self, tag: str, line: Line) -> None:
        if tag in ("tr", "/tr", "/table"):
            self._end_row(line.number)
        if tag in ("table", "/table"):
            self._table, self._row, self._in_cell = None, [], False
            self._patience = PATIENCE if tag == "table" else 0
        elif tag in ("td", "th") and self._patience and len(self._row) < MOST_COLUMNS:
            self._row.append("")
            self._in_cell = line.claimed = True
        elif tag in ("/td", "/th"):
            self._in_cell = False

    def _add_text(self, text: str) -> None:
        if self._in_cell:
            self._row[-1] = f"{self._row[-1]} {text}"[:LONGEST_CELL]

    def _end_row(self, line: int) -> None:
        # An entity can spell a secret that masking has not seen.
        cells = [" ".join((mask(html.unescape(cell)) if "&" in cell else cell).split()) for cell in self._row]
        self._row, self._in_cell = [], False
        if self._table and cells:
            self._table.read_row(cells, line)
        # A row of one cell is a title.
        elif len(cells) > 1:
            self._table = Table(cells, self.notes, self._caption)
